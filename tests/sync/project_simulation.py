"""Machines that start, merge, remove and hide projects over a hostile folder.

python -m tests.sync.project_simulation FIRST_SEED SEEDS
"""

import contextlib
import os
import random
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from optmemd.machine.disk import Disk
from optmemd.machine.settings import SyncLink, change_link
from optmemd.projects.catalog import editing, read_catalog
from optmemd.projects.registering import add_project
from optmemd.projects.stores import is_private
from optmemd.sync.folder import Marker, write_marker
from tests.support.economy import never_giving_way
from tests.support.inprocess import run
from tests.support.leaks import tags_in
from tests.sync.machine import MEMORY, Killed, MortalDisk
from tests.sync.simulation import main
from tests.sync.transport import Transport, files_in


class SharedDisk(MortalDisk):
    def commit(self, database):
        """A command and the round that it starts each have a connection."""
        self._step()
        Disk.commit(self, database)


def tags_under(*places):
    files = [path for place in places for path in Path(place).rglob("*") if path.is_file()]
    return tags_in("".join(path.read_bytes().decode("latin-1") for path in files))


class Machine:
    def __init__(self, root, name):
        self.path, self.disk = root / name, SharedDisk()
        self.path.mkdir()

    def use(self, folder):
        self.folder = folder
        change_link(str(self.path), SyncLink(str(folder), MEMORY, False))

    def run(self, *argv, may_fail=False):
        reply = run(self.path, *argv, disk=self.disk)
        assert reply.code == 0 or (may_fail and "Internal" not in reply.err), reply.err
        return reply.out

    @property
    def catalog(self):
        return read_catalog(str(self.path))

    def notes(self, project):
        """The id of each tag whose text is there. None is the global memory."""
        log = Path(project.store if project else self.path, "LOG.txt")
        lines = log.read_text().splitlines() if log.exists() else []
        prefix = f"{project.name}:" if project else ""
        return {tag: f"{prefix}{n}" for n, line in enumerate(lines) for tag in tags_in(line)}


class World:
    def __init__(self, root, seed):
        self.root, self.choose = root, random.Random(seed)
        self.transport, self.happened = Transport(self.choose), Counter()
        self.machines = [Machine(root, f"m{n}") for n in range(self.choose.randint(2, 3))]
        for machine in self.machines:
            machine.use(self.new_folder(f"{machine.path.name}-folder"))
            self.transport.add(machine.folder)
            machine.run("sync", "now")
        self.homes = {}  # each note's tag: the ids of the projects that it was put in
        self.moved, self.redacted, self.confidential = set(), set(), set()
        self.removed = {}  # each tag that a remover had: the ids that it removed
        self.hidden, self.erased = set(), set()  # projects that were made private, or removed
        self.merges = set()  # every pair that any machine has merged

    def new_folder(self, name):
        (folder := self.root / name).mkdir()
        write_marker(str(folder), Marker(MEMORY, None), Disk())
        return folder

    def any_project(self, machine):
        return self.choose.choice(machine.catalog.projects() or [None])

    # What can happen. Each gives something true if it did.

    def create(self, machine, is_twin=False):
        """Machines that pick one name make one id. A twin has an id of its own."""
        name = self.choose.choice("abcd")
        with editing(str(machine.path), machine.disk) as catalog:
            if catalog.owner(key := f"name:{name}"):
                return False
            first_key = f"path:{machine.path.name}/{name}" if is_twin else key
            record = catalog.records[add_project(catalog, first_key, name, machine.disk).id]
            catalog.put(record._replace(keys={**record.keys, key: 0}))
        return True

    def create_twin(self, machine):
        return self.create(machine, is_twin=True)

    def note(self, machine):
        tag, project = f"[s{len(self.homes)}]", self.any_project(machine)
        machine.run("note", *(["--project", project.name] if project else []), tag)
        self.homes[tag] = {project.id} if project else set()
        if project and is_private(project.store):
            self.confidential.add(tag)
        return True

    def redact(self, machine):
        if notes := machine.notes(self.any_project(machine)):
            tag = self.choose.choice(sorted(notes))
            machine.run("redact", notes[tag], "--yes")
            self.redacted.add(tag)
        return notes

    def move(self, machine):
        source = self.choose.choice([None, *machine.catalog.projects()])
        target = self.choose.choice([None, *machine.catalog.projects()])
        notes = machine.notes(source)
        if source == target or not (tags := sorted(notes.keys() - self.moved - self.redacted)):
            return False
        tag = self.choose.choice(tags)
        machine.run("move", notes[tag], *(["--project", target.name] if target else ["--global"]))
        self.moved.add(tag)
        self.homes[tag] |= {target.id} if target else set()
        return True

    def merge(self, machine):
        if len(projects := machine.catalog.projects()) < 2:
            return False
        source, target = self.choose.sample(projects, 2)
        return machine.run("projects", "merge", source.name, target.name, may_fail=True)

    def remove(self, machine):
        if project := self.any_project(machine):
            catalog = machine.catalog
            ids = {each for each in catalog.records if catalog.survivor(each) == project.id}
            self.removed |= dict.fromkeys(machine.notes(project), ids)
            self.erased |= ids
            machine.run("projects", "remove", project.name, "--yes")
        return project

    def private(self, machine):
        if project := self.any_project(machine):
            machine.run("projects", "private", project.name)
            self.hidden.add(project.id)
        return project

    def reopen(self, machine):
        hidden = [each for each in machine.catalog.projects() if is_private(each.store)]
        if hidden:
            project = self.choose.choice(hidden)
            machine.run("projects", "private", project.name, "--off")
            self.confidential -= machine.notes(project).keys()
        return hidden

    def round(self, machine):
        self.transport.deliver_some(machine.folder)
        return machine.run("sync", "now")

    def crash(self, machine):
        machine.disk.steps_left = self.choose.randrange(60)
        with contextlib.suppress(Killed):
            self.round(machine)
        died, machine.disk.steps_left = machine.disk.steps_left < 0, None
        return died

    ACTIONS = {
        "create": 6,
        "create_twin": 4,
        "note": 24,
        "redact": 6,
        "move": 7,
        "merge": 7,
        "remove": 2,
        "private": 2,
        "reopen": 3,
        "round": 28,
        "crash": 5,
    }

    def live(self):
        self.create(self.machines[0])
        for action in self.choose.choices(list(self.ACTIONS), self.ACTIONS.values(), k=36):
            machine = self.choose.choice(self.machines)
            machine.run("retract", 10**6, may_fail=True)  # any write finishes what a crash left
            self.happened[action] += bool(getattr(self, action)(machine))
            self.transport.collect(machine.folder)
            self.check(machine)

    def check(self, machine):
        records = machine.catalog.records.values()
        self.merges |= {(each.id, each.merged_into) for each in records if each.merged_into}
        leaked = (self.confidential - self.moved) & tags_under(machine.folder)
        assert not leaked, f"a private note was published: {leaked}"

    def settle(self):
        self.transport.unite(shared := self.new_folder("shared"))
        for machine in self.machines:
            machine.use(shared)
        for _ in range(10):
            before = [machine.disk.writes for machine in self.machines], files_in(shared)
            for machine in self.machines:
                machine.run("sync", "now")
                self.check(machine)
            if before == ([machine.disk.writes for machine in self.machines], files_in(shared)):
                return
        raise AssertionError("rounds keep writing")

    def relatives(self, ids):
        """These projects, and all that any machine has merged with them."""
        while more := {id for pair in self.merges if ids & set(pair) for id in pair} - ids:
            ids = ids | more
        return ids

    def check_outcome(self):
        views = []
        for machine in self.machines:
            projects = machine.catalog.projects()
            open_ones = [each for each in projects if not self.relatives({each.id}) & self.hidden]
            views.append({each.id: set(machine.notes(each)) for each in open_ones})
            views[-1]["global"] = set(machine.notes(None))
            assert views[-1] == views[0], "machines disagree"
            keys = Counter(
                key for each in open_ones for key in machine.catalog.records[each.id].keys
            )
            assert set(keys.values()) <= {1}, "twins are left"
            assert not self.erased & {each.id for each in projects}, "a removed project is back"
        self.check_notes()

    def check_notes(self):
        """Erasing reaches one memory: not a copy that a move, a merge or privacy has set apart."""
        kept = set()
        for machine in self.machines:
            kept |= tags_under(machine.path / "set-aside")
            kept = kept.union(*map(machine.notes, [None, *machine.catalog.projects()]))
        lost = self.homes.keys() - kept - self.redacted - self.removed.keys()
        assert not lost, f"notes are lost: {lost}"
        anywhere = tags_under(self.root / "shared", *(machine.path for machine in self.machines))
        targets = Counter(source for source, _ in self.merges)
        forked = {source for source in targets if targets[source] > 1}  # into two at once
        for tag in self.redacted - self.moved:
            if not self.relatives(self.homes[tag]) & (self.hidden | self.erased | forked):
                self.happened["redaction checked"] += 1
                assert tag not in anywhere, f"a redacted text is left: {tag}"
        for tag, ids in self.removed.items():
            if tag not in self.moved and self.relatives(self.homes[tag]) <= ids:
                self.happened["removal checked"] += 1
                assert tag not in anywhere, f"a removed text is left: {tag}"


def simulate(seed):
    """Raises AssertionError if a property fails. Gives how often each action took effect."""
    in_memory = "/dev/shm" if os.path.isdir("/dev/shm") else None
    with (
        tempfile.TemporaryDirectory(dir=in_memory) as root,
        mock.patch("os.urandom", random.Random(seed).randbytes),
        never_giving_way(),
        mock.patch.dict(os.environ, HOME=root),
    ):
        world = World(Path(root), seed)
        world.live()
        world.settle()
        world.check_outcome()
    return world.happened


if __name__ == "__main__":
    main(simulate)
