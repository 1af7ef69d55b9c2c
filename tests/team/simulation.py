"""Three members who share, correct and erase notes through real git, and a person who edits.

python -m tests.team.simulation FIRST_SEED SEEDS
"""

import contextlib
import json
import os
import random
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from tests.support.economy import never_giving_way
from tests.support.inprocess import run
from tests.support.leaks import tags_in
from tests.support.teams import Member, Remote, all_objects
from tests.sync.machine import Killed
from tests.sync.simulations.notes import main
from tests.sync.simulations.projects import SharedDisk, tags_under


class Person(Member):
    """Runs the commands in this process, on a disk that can kill them."""

    def __init__(self, root, name, remote):
        self.store, self.disk = root / name / ".optmem/memory", SharedDisk()
        self.store.mkdir(parents=True)
        super().__init__(SimpleNamespace(home=root / name), name, remote)
        self("note", "--global", f"{name} likes tea.")

    def __call__(self, *argv, may_fail=False):
        os.environ["HOME"] = str(self.home)
        reply = run(self.store, *argv, disk=self.disk, cwd=str(self.clone))
        assert reply.code == 0 or (may_fail and "Internal" not in reply.err), (argv, reply.err)
        return reply.out

    def given(self):
        """The id and text of each note that a session here is given."""
        lines = (line for line in self.wake() if "project" in line)
        return [(f"{line['project']}:{line['first']}", line["text"]) for line in lines]


class World:
    def __init__(self, root, seed):
        self.choose, self.happened = random.Random(seed), Counter()
        self.remote = Remote(root / "api.git")
        self.people = [Person(root, name, self.remote) for name in ("Ada", "Bob", "Cy")]
        self.tags = 0
        self.authors = {}  # of each text that was saved as an own note
        self.may_leave = set()  # named to share, or a correction of such a note
        self.corrected, self.erased = set(), set()
        self.successors = []

    def new_text(self):
        self.tags += 1
        return f"[s{self.tags}]"

    def any_note(self, person, is_own=False):
        notes = [each for each in person.given() if not (is_own and "@" in each[0])]
        return self.choose.choice(notes or [None])

    def has_branch(self):
        return "optmem" in self.remote.branches()

    def sharing(self, person, *ids):
        return person("share", *ids, "--yes", may_fail=True)

    # What can happen. Each gives something true if it did.

    def note(self, person):
        self.authors[text := self.new_text()] = person
        return person.note(text)

    def note_the_same(self, person):
        if found := self.any_note(person):
            self.authors.pop(found[1], None)
        return found and person("note", "--here", found[1], may_fail=True)

    def share(self, person):
        if not (found := self.any_note(person, is_own=True)):
            return False
        self.may_leave.add(found[1])
        return self.sharing(person, found[0])

    def share_corrections(self, person):
        return self.sharing(person)

    def share_offline(self, person):
        away = shutil.move(self.remote.path, f"{self.remote.path}.away")
        refusal = person("share", "--yes", may_fail=True)
        shutil.move(away, self.remote.path)
        return not refusal

    def propose(self, person):
        """Its pull request is merged at once, or never."""
        if not (self.has_branch() and (found := self.any_note(person, is_own=True))):
            return False
        self.may_leave.add(found[1])
        hook = self.remote.protect()
        answer = person("share", found[0], "--yes", "--json", may_fail=True)
        hook.unlink()
        side = answer and json.loads(answer)["side_branch"]
        is_on_top = side and self.remote.git("rev-parse", f"{side}~", "optmem").split()
        if is_on_top and len(set(is_on_top)) == 1 and self.choose.random() < 0.7:
            self.remote.git("update-ref", "refs/heads/optmem", side)
        return side

    def amend(self, person):
        if found := self.any_note(person):
            self.succeeds(found[1], text := self.new_text())
            person("amend", found[0], text)
        return found

    def replace(self, person):
        old, new = self.any_note(person), self.any_note(person)
        if old == new:
            return False
        self.succeeds(old[1], new[1])
        return person("replace", old[0], new[0], may_fail=True)

    def succeeds(self, old, new):
        self.corrected.add(old)
        self.successors.append((old, new))
        if old in self.may_leave:
            self.may_leave.add(new)

    def retract(self, person):
        if found := self.any_note(person):
            self.corrected.add(found[1])
            person("retract", found[0])
        return found

    def redact(self, person):
        on_branch = self.remote.texts() if self.has_branch() else []
        if not (found := self.any_note(person)) or found[1] not in on_branch:
            return False
        if "off the tip" in person("redact", found[0], "--yes", "--only"):
            self.erased.add(found[1])
        self.corrected.add(found[1])
        return True

    def edit(self, person):
        if not (self.has_branch() and (files := self.remote.files())):
            return False
        path, text = self.choose.choice(sorted(files)), self.new_text()
        self.may_leave.add(text)
        self.remote.edit({path: self.choose.choice([None, text])})
        self.corrected |= tags_in(files[path])
        return True

    def force_push(self, person):
        """An erasure must have reached everybody, or rewinding takes it back."""
        if self.erased or not self.has_branch():
            return False
        _, *earlier = self.remote.git("rev-list", "optmem").split()
        target = [self.choose.choice(earlier)] if earlier and self.choose.random() < 0.7 else []
        self.remote.git("update-ref", *["-d"] * (not target), "refs/heads/optmem", *target)
        return True

    def fetch(self, person):
        return person.fetch().given()

    def join(self, person):
        return person.fetch()("team", "join", may_fail=True)

    def leave(self, person):
        return person("team", "leave", "--yes", may_fail=True)

    def crash(self, person):
        self.edit(person)  # so that there is something to write
        person.disk.steps_left = self.choose.randrange(20)
        with contextlib.suppress(Killed):
            for action in self.choose.sample([self.fetch, self.share_corrections, self.join], 3):
                action(person)
        died, person.disk.steps_left = person.disk.steps_left < 0, None
        return died

    ACTIONS = {
        "note": 12,
        "note_the_same": 2,
        "share": 14,
        "share_corrections": 7,
        "share_offline": 1,
        "propose": 3,
        "amend": 10,
        "replace": 3,
        "retract": 3,
        "redact": 3,
        "edit": 4,
        "force_push": 1,
        "fetch": 10,
        "join": 6,
        "leave": 1,
        "crash": 5,
    }

    def live(self):
        for person in self.people:
            self.note(person)
        self.share(self.people[0])
        for action in self.choose.choices(list(self.ACTIONS), self.ACTIONS.values(), k=30):
            self.happened[action] += bool(getattr(self, action)(self.choose.choice(self.people)))

    def settle(self):
        if not self.has_branch():
            self.remote.edit({})
        for _ in range(6):
            before = self.remote.git("rev-parse", "optmem")
            for person in self.people:
                person.join()
                while conflicts := person.json("team")["conflicts"]:
                    person("resolve", conflicts[0], "--keep", self.choose.randint(1, 2))
                    self.happened["conflict"] += 1
                self.sharing(person)
            if before == self.remote.git("rev-parse", "optmem"):
                return
        raise AssertionError("the members keep pushing")

    def check_outcome(self):
        on_branch, in_doubt = self.remote.texts(), set(self.erased)
        for old, new in self.successors:  # an erasure withdraws these, and `team` names them
            in_doubt |= {new} if old in in_doubt else set()
        for person in self.people:
            given, state = person.given(), person.json("team")
            texts = {text for _, text in given}
            named = (
                re.match(r"#(\S+) amended a text that was erased", p) for p in state["problems"]
            )
            withdrawn = {
                person.json("show", each[1])["lines"][-1]["text"] for each in named if each
            }
            assert not state["waiting"] and len(state["problems"]) == len(withdrawn), state
            assert set(on_branch) <= texts, f"{person.name} lacks {set(on_branch) - texts}"
            of_team = [text for name, text in given if "@" in name]
            of_own = {text for name, text in given if "@" not in name}
            assert set(of_team) <= set(on_branch), f"{person.name} has what the branch has not"
            assert len({*of_team} - of_own) == len(of_team), f"{person.name} has a note twice"
            left = self.erased & tags_under(person.home / ".optmem")
            assert not left, f"{person.name} has an erased text: {left}"
            own = {text for text, author in self.authors.items() if author is person}
            lost = own - self.corrected - texts - (withdrawn & in_doubt)
            assert not lost, f"{person.name} has lost {lost}"
        assert not self.erased & set(on_branch), "an erased text is on the branch"
        folders = [self.remote.path, *(person.clone / ".git" for person in self.people)]
        objects = "".join(map(all_objects, folders))
        assert "tea" not in objects.replace("team", "")
        leaked = tags_in(objects) - self.may_leave
        assert not leaked, f"an unshared text is in git: {leaked}"
        self.happened["unshared"] += self.tags - len(self.may_leave)


def simulate(seed):
    """Raises AssertionError if a property fails. Gives how often each thing took effect."""
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as root,
        mock.patch.dict(os.environ, {"HOME": root, "PATH": "/usr/bin:/bin"}, clear=True),
        never_giving_way(),
    ):
        world = World(Path(root), seed)
        world.live()
        world.settle()
        world.check_outcome()
    return world.happened


if __name__ == "__main__":
    main(simulate)
