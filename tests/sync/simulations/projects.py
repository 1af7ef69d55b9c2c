"""Machines that start, merge, remove and hide projects over a hostile folder.

python -m tests.sync.simulations.projects FIRST_SEED SEEDS
"""

import contextlib
import io
import json
import os
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from optmemd.commands.archive.export import export
from optmemd.commands.context import Context, Request, Scope
from optmemd.machine.disk import Disk
from optmemd.machine.settings import SyncLink, change_link
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import editing, read_catalog
from optmemd.projects.library import Library
from optmemd.projects.places import place_of
from optmemd.projects.privacy import is_private
from optmemd.projects.register import add_project
from optmemd.projects.resolution import is_linked, project_at
from optmemd.sync.format.folder import Marker, write_marker
from tests.support.economy import never_giving_way
from tests.support.inprocess import run
from tests.support.leaks import tags_in
from tests.sync.machine import MEMORY, Killed, MortalDisk
from tests.sync.simulations.folders import LINKABLE, PLACES, lay_out
from tests.sync.simulations.notes import main
from tests.sync.transport import Transport, files_in

TODAY, LAST_DAY, WRONG_DAYS = "2026-01-01", "2100-01-01", ["2101-06-01", "2020-02-02"]


class SharedDisk(MortalDisk):
    def commit(self, database):
        """A command and the round that it starts each have a connection."""
        self._step()
        Disk.commit(self, database)

    def sync_folder(self, path):
        pass


def tags_under(*places):
    paths = (
        f"{top}/{name}" for each in places for top, _, names in os.walk(each) for name in names
    )
    return tags_in("".join(Path(path).read_bytes().decode("latin-1") for path in paths))


class Machine:
    def __init__(self, root, name):
        self.home, self.disk, self.today = root / name, SharedDisk(), TODAY
        lay_out(self.home)
        self.path = self.home / ".optmem/memory"
        self.path.mkdir(parents=True)
        self.private_places = set()  # those that it has been told of

    def use(self, folder):
        self.folder = folder
        os.environ["HOME"] = str(self.home)
        change_link(str(self.path), SyncLink(str(folder), MEMORY, False))

    def run(self, *argv, may_fail=False, at=""):
        os.environ["HOME"] = str(self.home)
        reply = run(self.path, *argv, disk=self.disk, today=self.today, cwd=str(self.home / at))
        assert reply.code == 0 or (may_fail and "Internal" not in reply.err), (argv, reply.err)
        return reply.out

    @property
    def catalog(self):
        return read_catalog(str(self.path))

    @property
    def memories(self):
        """None is the global one."""
        return [None, *self.catalog.projects()]

    def is_private(self, project):
        return bool(project) and is_private(self.catalog, project.id)

    def notes(self, project):
        """The id of each tag whose text is there."""
        log = Path(project.store if project else self.path, "LOG.txt")
        lines = log.read_text().splitlines() if log.exists() else []
        prefix = f"{project.name}:" if project else ""
        return {tag: f"{prefix}{n}" for n, line in enumerate(lines) for tag in tags_in(line)}

    def standing(self, project):
        """As a reader with a right clock finds them."""
        with Memory(project.store if project else str(self.path)) as memory:
            memory.marks.today = TODAY
            memory.refresh()
            notes = memory.log.notes(0, memory.log.count)
            texts = [note.text for n, note in notes if not memory.corrections.is_corrected(n)]
        return tags_in(" ".join(texts))


class World:
    def __init__(self, root, seed):
        self.root, self.choose = root, random.Random(seed)
        self.transport, self.happened = Transport(self.choose), Counter()
        self.machines = [Machine(root, f"m{n}") for n in range(self.choose.randint(2, 3))]
        for machine in self.machines:
            machine.use(self.new_folder(f"{machine.home.name}-folder"))
            self.transport.add(machine.folder)
            machine.run("sync", "now")
        self.tags = 0
        self.homes = {}  # each note's tag: the ids of the projects that it was put in
        self.movers = {}  # each tag that was moved: the machine that did it
        self.destinations = {}  # each tag that was moved once: the id of its new project
        self.redacted, self.removed = set(), set()
        self.withdrawn = {}  # each tag: the machine that corrected it, and in which project
        self.kept_on_purpose = set()  # taken elsewhere by a user who may not know of a removal
        self.copied = set()  # saved again as another note, which only a redaction reaches too
        self.confidential = set()  # written where their machine knew it to be private
        self.secluded = set()  # published once, and in a private project since
        self.hidden, self.erased = set(), set()  # projects that were ever private, or removed
        self.merges = set()  # every pair that any machine has merged
        self.announced = {}  # each machine's private places that none has reopened since
        self.reopened = set()  # each machine that opened a project, with that one's id
        self.exports = []

    def new_folder(self, name):
        (folder := self.root / name).mkdir()
        write_marker(str(folder), Marker(MEMORY, None), Disk())
        return folder

    def new_tag(self):
        self.tags += 1
        return f"[s{self.tags}]"

    def any_project(self, machine):
        return self.choose.choice(machine.catalog.projects() or [None])

    def any_note(self, machine, but=frozenset()):
        """Its memory, tag and id."""
        notes = [(each, *note) for each in machine.memories for note in machine.notes(each).items()]
        return self.choose.choice([each for each in notes if each[1] not in but] or [None])

    def arrived(self, machine, tags, folder=None):
        """Takes note of where these new ones have landed."""
        for project in machine.memories:
            for tag in (tags - self.homes.keys()) & machine.notes(project).keys():
                self.homes[tag] = {project.id} if project else set()
                is_at_private_place = machine.private_places & set(PLACES.get(folder, ()))
                self.happened["noted at a private place"] += bool(is_at_private_place)
                if is_at_private_place or machine.is_private(project):
                    self.confidential.add(tag)
        return True

    # What can happen. Each gives something true if it did.

    def create(self, machine, is_twin=False):
        """Machines that pick one name make one id. A twin has an id of its own."""
        name = self.choose.choice("abcd")
        with editing(str(machine.path), machine.disk) as catalog:
            if catalog.owner(key := f"name:{name}"):
                return False
            first_key = f"name:{machine.home.name}/{name}" if is_twin else key
            record = catalog.records[add_project(catalog, first_key, name, machine.disk).id]
            catalog.put(record._replace(keys={**record.keys, key: 0}))
        return True

    def create_twin(self, machine):
        return self.create(machine, is_twin=True)

    def note(self, machine):
        tag, project = self.new_tag(), self.choose.choice(machine.memories)
        until = ["--until", LAST_DAY] if self.choose.random() < 0.3 else []
        machine.run("note", *(["--project", project.name] if project else []), tag, *until)
        return self.arrived(machine, {tag})

    def note_here(self, machine):
        private = [each for each in PLACES if machine.private_places & set(PLACES[each])]
        tag, folder = self.new_tag(), self.choose.choice([*PLACES, *private * 3])
        machine.run("note", "--here", tag, at=folder, may_fail=folder == "api-fix")
        return self.arrived(machine, {tag}, folder)

    def note_again(self, machine):
        """A copy in any memory and under another date, which an erasure must reach too."""
        if not (found := self.any_note(machine)):
            return False
        project = self.choose.choice(machine.memories)
        flags = ["--project", project.name] if project else []
        lines = json.loads(machine.run("show", found[2], "--json"))["lines"]
        (text,) = {line["text"] for line in lines if found[1] in line["text"]}
        self.copied.add(found[1])
        self.confidential.discard(found[1])
        with mock.patch.object(machine, "today", "2026-02-02"):
            machine.run("note", *flags, text, may_fail=True)
        return True

    def import_file(self, machine):
        """A tool's file that grows, and so has a new date each time."""
        folder = self.choose.choice(["work/api", "client/docs", "work/shop"])
        with open(path := machine.home / folder / "CLAUDE.md", "a") as file:
            file.write(f"- Remember {self.new_tag()} for later.\n")
        os.utime(path, (day := 1_700_000_000 + self.tags * 86_400, day))
        machine.run("import", path)
        return self.arrived(machine, tags_in(path.read_text()), folder)

    def export(self, machine):
        request = Request([], str(machine.path), machine.today)
        with Library(str(machine.path)) as library, contextlib.redirect_stderr(io.StringIO()):
            library.open(None).refresh()
            entries = export(Context(request, library, wants_json=True, scope=Scope(is_all=True)))
            text = "".join(f"{json.dumps(entry)}\n" for entry in entries)
        (path := self.root / f"{len(self.exports)}.jsonl").write_text(text)
        self.exports.append((machine, path))
        return True

    def import_export(self, machine):
        paths = [path for owner, path in self.exports if owner is machine]
        return paths and machine.run("import", self.choose.choice(paths))

    def link(self, machine):
        folder, project = self.choose.choice(LINKABLE), self.any_project(machine)
        name = project.name if project and self.choose.random() < 0.5 else "linked"
        return machine.run("projects", "link", name, machine.home / folder, may_fail=True)

    def break_worktree(self, machine):
        if (worktrees := machine.home / "work/api/.git/worktrees").exists():
            shutil.rmtree(worktrees)
            return True
        return False

    def correct(self, machine):
        if not (found := self.any_note(machine, but=self.withdrawn.keys() | self.redacted)):
            return False
        project, tag, name = found
        successor = self.choose.choice([None, self.new_tag()])
        argv = ["amend", name, successor] if successor else ["retract", name]
        if not machine.run(*argv, may_fail=True):  # by a wrong clock, it may have expired
            return False
        self.withdrawn[tag] = machine, project and project.id
        self.arrived(machine, {successor})
        if successor and tag in self.movers:  # it may follow that one
            self.homes[successor] |= self.homes[tag]
            self.kept_on_purpose.add(successor)
        return True

    def redact(self, machine):
        if found := self.any_note(machine):
            machine.run("redact", found[2], "--yes", "--only")
            self.redacted.add(found[1])
        return found

    def move(self, machine):
        found = self.any_note(machine, but=self.movers.keys() | self.redacted)
        target = self.choose.choice(machine.memories)
        if not found or found[0] == target:
            return False
        source, before = found[0], machine.notes(found[0]).keys()
        flags = ["--project", target.name] if target else ["--global"]
        machine.run("move", found[2], *flags, "--yes")
        for tag in before - machine.notes(source).keys():
            self.kept_on_purpose.add(tag)
            self.homes[tag] |= {target.id} if target else set()
            if not machine.is_private(target):
                self.confidential.discard(tag)
                self.secluded.discard(tag)
            elif tag not in self.movers:
                self.secluded.add(tag)
            self.destinations[tag] = target and tag not in self.movers and target.id
            self.movers[tag] = None if tag in self.movers else machine
        return True

    def merge(self, machine):
        if len(projects := machine.catalog.projects()) < 2:
            return False
        source, target = self.choose.sample(projects, 2)
        return machine.run("projects", "merge", source.name, target.name, may_fail=True)

    def remove(self, machine):
        if project := self.any_project(machine):
            tags = machine.notes(project).keys()
            self.removed |= tags
            ids = {record.id for record in machine.catalog.parts_of(project.id)}
            for tag in tags & self.movers.keys():  # unless it was moved on, unknown to the remover
                if self.movers[tag] is machine or self.destinations[tag] in ids:
                    self.kept_on_purpose.discard(tag)
            machine.run("projects", "remove", project.name, "--yes")
            self.erased |= ids & set(machine.catalog.published)  # no other machine had the rest
        return project

    def private(self, machine):
        if project := self.any_project(machine):
            machine.run("projects", "private", project.name)
            tags = machine.notes(project)
            self.secluded |= {tag for tag in tags if self.movers.get(tag, machine) is machine}
        return project

    def private_here(self, machine):
        folder = self.choose.choice(["work/api", "oss/lib", "client"])
        os.environ["HOME"] = str(machine.home)
        place = place_of(str(machine.home / folder))
        project = project_at(machine.catalog, place)
        if project and is_linked(machine.catalog, place, project):
            return False  # the command would mean the link's folder, and not the repository
        machine.run("projects", "private", at=folder)
        machine.private_places.add(PLACES[folder][0])
        self.announced.setdefault(machine, set()).add(PLACES[folder][0])
        return True

    def reopen(self, machine):
        if hidden := list(filter(machine.is_private, machine.memories)):
            project = self.choose.choice(hidden)
            if machine.run("projects", "private", project.name, "--off", may_fail=True):
                self.confidential -= machine.notes(project).keys()
            machine.private_places.clear()
            self.announced.clear()
            self.reopened.add((machine, project.id))
        return hidden

    def wrong_clock(self, machine):
        machine.today = self.choose.choice(WRONG_DAYS) if machine.today == TODAY else TODAY
        return True

    def round(self, machine):
        self.transport.deliver_some(machine.folder)
        return machine.run("sync", "now")

    def hear(self, machine):
        """A round with all that another machine has to say."""
        other = self.choose.choice([each for each in self.machines if each is not machine])
        other.run("sync", "now")
        self.transport.collect(other.folder)
        self.transport.deliver_all(machine.folder)
        if not self.reopened:
            machine.private_places |= self.announced.get(other, set())
        return machine.run("sync", "now")

    def crash(self, machine):
        machine.disk.steps_left = self.choose.randrange(60)
        with contextlib.suppress(Killed):
            self.round(machine)
        died, machine.disk.steps_left = machine.disk.steps_left < 0, None
        return died

    ACTIONS = {
        "create": 4,
        "create_twin": 3,
        "note": 14,
        "note_here": 16,
        "note_again": 3,
        "import_file": 4,
        "export": 4,
        "import_export": 5,
        "link": 3,
        "break_worktree": 1,
        "correct": 6,
        "redact": 6,
        "move": 7,
        "merge": 7,
        "remove": 3,
        "private": 2,
        "private_here": 3,
        "reopen": 2,
        "wrong_clock": 3,
        "round": 15,
        "hear": 8,
        "crash": 4,
    }

    def live(self):
        self.create(self.machines[0])
        actions = self.choose.choices(list(self.ACTIONS), self.ACTIONS.values(), k=36)
        if self.choose.random() < 0.4:  # early, so that much happens at a private place
            actions.insert(self.choose.randrange(10), "private_here")
        for action in actions:
            machine = self.choose.choice(self.machines)
            machine.run("retract", 10**6, may_fail=True)  # any write finishes what a crash left
            self.happened[action] += bool(getattr(self, action)(machine))
            self.transport.collect(machine.folder)
            self.check(machine)

    def check(self, machine):
        records = machine.catalog.records.values()
        self.merges |= {(each.id, each.merged_into) for each in records if each.merged_into}
        self.hidden |= {each.id for each in machine.memories if machine.is_private(each)}
        leaked = self.confidential and self.confidential & tags_under(machine.folder)
        assert not leaked, f"a private note was published: {leaked}"

    def settle(self):
        self.transport.unite(shared := self.new_folder("shared"))
        for machine in self.machines:
            machine.use(shared)
            machine.today = TODAY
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
            views.append({each.id: machine.standing(each) for each in open_ones})
            views[-1]["global"] = machine.standing(None)
            assert views[-1] == views[0], "machines disagree"
            records = [machine.catalog.records[each.id] for each in open_ones]
            keys = Counter(key for each in records for key in each.keys if not each.keys[key])
            assert set(keys.values()) <= {1}, "twins are left"
            assert not self.erased & {each.id for each in projects}, "a removed project is back"
        self.check_notes(set().union(*views[0].values()))

    def check_notes(self, standing_in_the_open):
        published = tags_under(self.root / "shared")
        anywhere = published | tags_under(*(each.home / ".optmem" for each in self.machines))
        standing = tags_under(*(machine.path / "set-aside" for machine in self.machines))
        for machine in self.machines:
            standing = standing.union(*map(machine.standing, machine.memories))
        lost = self.homes.keys() - standing - self.redacted - self.removed - set(self.withdrawn)
        assert not lost, f"notes are lost: {lost}"
        withdrawn, where_corrected = set(), set()
        for tag, (machine, project_id) in self.withdrawn.items():
            if not self.relatives({project_id}) & self.hidden:
                withdrawn.add(tag)
            elif survivor := machine.catalog.survivor(project_id):  # nothing leaves a private one
                where_corrected |= {tag} & machine.standing(machine.catalog.project(survivor))
        opened = self.relatives(
            {
                project_id
                for machine, project_id in self.reopened
                if (survivor := machine.catalog.survivor(project_id))
                and not is_private(machine.catalog, survivor)
            }
        )
        secluded = {tag for tag in self.secluded if not self.homes[tag] & opened}
        for kind, tags, where, symptom in [
            ("redaction", self.redacted, anywhere, "a redacted text is left"),
            ("removal", self.removed - self.kept_on_purpose, anywhere, "a removed text is left"),
            ("seclusion", secluded, published, "it is public"),
            ("correction", withdrawn - self.redacted, standing_in_the_open, "it still stands"),
        ]:
            tags = tags if kind == "redaction" else tags - self.redacted - self.copied
            self.happened[f"{kind} checked"] += len(tags)
            assert not tags & where, f"after a {kind}, {symptom}: {tags & where}"
        where_corrected -= self.copied
        assert not where_corrected, f"it stands where it was corrected: {where_corrected}"


def simulate(seed):
    """Raises AssertionError if a property fails. Gives how often each thing took effect."""
    in_memory = "/dev/shm" if os.path.isdir("/dev/shm") else None
    with (
        tempfile.TemporaryDirectory(dir=in_memory) as root,
        mock.patch("os.urandom", random.Random(seed).randbytes),
        mock.patch("optmemd.machine.paths._first_spelling", str),  # as in `simulation.py`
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
