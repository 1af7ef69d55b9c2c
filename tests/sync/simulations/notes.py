"""Machines that run the real commands and sync code over a hostile folder.

python -m tests.sync.simulations.notes FIRST_SEED SEEDS
"""

import contextlib
import gc
import os
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from optmemd.core.details import Details
from optmemd.core.keys import body_without_text, digest_of, split_keys, why_without_text
from optmemd.core.lines import WITHDRAWN
from optmemd.machine.disk import Disk
from optmemd.memory.change import changing
from optmemd.memory.details import details_of
from optmemd.memory.summaries.joins import joined
from optmemd.sync.format.folder import Marker, write_marker
from optmemd.sync.replica.survey import yet_to_erase
from tests.support.economy import never_giving_way
from tests.support.leaks import tags_in
from tests.sync.machine import MEMORY, Killed, Machine, MortalDisk
from tests.sync.transport import Transport, files_in

PADDING = "." * 140  # so that no two notes fit on one line


def is_joined(text):
    """Once its other notes are withdrawn, a block is settled with what is left."""
    return text.endswith((PADDING, WITHDRAWN))


def own_summaries(machine):
    """Not those that a block borrowed from the half in which all its standing notes are."""
    return {b: text for b, under, text in machine.blocks() if text and text.startswith(under)}


def cue_of(machine, note_id):
    return details_of(machine.store, note_id).where(lambda field: not field.is_origin)


def earlier_copies(machine, note_id):
    """Those that stand, and so go with a correction of this note."""
    bodies, is_corrected = machine.log(), machine.store.corrections.is_corrected
    if note_id >= len(bodies) or is_corrected(note_id):
        return []
    same = [n for n, body in enumerate(bodies) if body[11:] == bodies[note_id][11:]]
    return [n for n in same if (bodies[n], n) < (bodies[note_id], note_id) and not is_corrected(n)]


class World:
    def __init__(self, root, seed):
        self.root, self.choose = root, random.Random(seed)
        self.transport = Transport(self.choose)
        self.now, self.serial = 1e9, 0
        self.happened = Counter()
        self.acknowledged = set()
        self.dropped = set()  # summaries that must never be shown again
        self.forgotten = set()  # likewise, unless a resolution that no forget knew of keeps one
        self.resolutions = set()
        self.corrected, self.redacted = set(), set()
        self.written_after_erasure = set()  # of a summary and a note's key
        self.cues = {}  # by a note's key, the (clock, text) of each that was set
        self.copied_unsynced = set()  # a copy of the store may offer these as its own
        first = self.new_machine("m0")
        first.path.mkdir()
        first.folder.mkdir()
        write_marker(str(first.folder), Marker(MEMORY, None), first.disk)
        self.transport.add(first.folder)
        self.machines = [first]
        for _ in range(self.choose.choice([0, 3, 7, 30])):
            self.note(first)
        for _ in range(self.choose.randint(1, 3)):
            self.add_machine(first, cloned=self.choose.random() < 0.3)

    def new_machine(self, name):
        return Machine(self.root, name, MortalDisk())

    def fresh(self, prefix):
        self.serial += 1
        return f"{prefix} <{self.serial}>"

    def add_machine(self, like, cloned):
        machine = self.new_machine(f"m{len(self.machines)}")
        self.transport.add(machine.folder, like.folder)
        if cloned:
            self.copy(like, machine.path)
            machine.unsynced = set(like.unsynced)
        else:
            machine.path.mkdir()
        self.machines.append(machine)

    def copy(self, machine, target):
        shutil.copytree(machine.path, target)
        self.copied_unsynced |= machine.unsynced

    def sync(self, machine):
        result = machine.sync(self.now)
        assert not machine.is_half_erased(), "a round left an erasure unfinished"
        return result

    # What can happen. Each gives something true if it did.

    def note(self, machine):
        text = "common" if self.choose.random() < 0.15 else self.fresh_note()
        machine.run("note", f"{text} {PADDING}")
        self.acknowledged.add(machine.note_keys()[-1])
        return True

    def fresh_note(self):
        text = self.fresh("note")
        return f"{text} [s{self.serial}]" if self.choose.random() < 0.3 else text

    def mark(self, machine, command, note_id, *rest):
        """Gives the note's key if the command was accepted."""
        before, copies = own_summaries(machine), earlier_copies(machine, note_id)
        if not machine.run(command, note_id, *rest, may_fail=True):
            return None
        key = machine.note_keys()[note_id]
        for copy in copies if command in ("amend", "retract") else ():
            self.corrected.add(machine.note_keys()[copy])
            self.drop_over(copy, before)
        if command == "redact":  # a summary can arrive ahead of the redaction that it followed
            before = {b: t for b, t in before.items() if (t, key) not in self.written_after_erasure}
        if command not in ("pin", "unpin"):
            self.drop_over(note_id, before)
        return key

    def drop_over(self, note_id, summaries):
        self.dropped |= {text for b, text in summaries.items() if b.first <= note_id < b.end}

    def any_note(self, machine):
        machine.store.refresh()
        standing = [
            n for n in range(machine.count) if not machine.store.corrections.is_corrected(n)
        ]
        return self.choose.choice(standing or [10**6])

    def amend(self, machine):
        text = f"{self.fresh_note()} {PADDING}"
        if key := self.mark(machine, "amend", self.any_note(machine), text):
            self.acknowledged.add(machine.note_keys()[-1])
            self.corrected.add(key)
        return key

    def retract(self, machine):
        if key := self.mark(machine, "retract", self.any_note(machine)):
            self.corrected.add(key)
        return key

    def pin(self, machine):
        machine.store.refresh()
        if (pins := machine.store.corrections.pins) and self.choose.random() < 0.4:
            return self.mark(machine, "unpin", self.choose.choice(pins))
        return self.mark(machine, "pin", self.any_note(machine))

    def describe(self, machine):
        """Sets a field, which repeats the note's secret. Clocks are often equal, or wrong."""
        if (note_id := self.any_note(machine)) >= machine.count:
            return False
        text = self.fresh("cue") + "".join(tags_in(machine.log()[note_id].decode()))
        clock = mock.patch("optmemd.memory.change.time", time=lambda: self.choose.randrange(3))
        with clock, changing(machine.store) as change:
            change.set_details(note_id, Details([("cue", 0, text)]))
        if not why_without_text(machine.log()[note_id]):
            ((_, clock, found),) = cue_of(machine, note_id)
            assert found == text, "a detail was not set"
            self.cues.setdefault(machine.note_keys()[note_id], []).append((clock, text))
        return True

    def redact(self, machine):
        found = [(n, re.search(rb"\[s\d+\]", body)) for n, body in enumerate(machine.log())]
        if secrets := [(note_id, match[0]) for note_id, match in found if match]:
            note_id, secret = self.choose.choice(secrets)
            self.corrected.add(self.mark(machine, "redact", note_id, "--yes", "--only"))
            self.redacted.add(secret)
        return secrets

    def nap(self, machine):
        due = [(block, under) for block, under, text in machine.blocks() if not text]
        notes = zip(machine.note_keys(), machine.log(), strict=True)
        erased = [key for key, body in notes if b"[redacted " in body]
        for block, under in due[: self.choose.randint(1, 40)]:
            leaks = machine.offer(block)
            machine.run("nap", block, text := self.fresh(under) + leaks)
            machine.unsynced.add(text)
            self.written_after_erasure |= {(text, key) for key in erased}
        return due

    def forget(self, machine):
        if blocks := [block for block, _, text in machine.blocks() if text]:
            block, before = self.choose.choice(blocks), own_summaries(machine)
            self.resolutions -= {version.id for version in machine.store.state.versions.of(block)}
            machine.run("forget", block)
            self.forgotten |= {before.get(block)} - {None}
            self.dropped |= {before.get(above) for above in block.ancestors(machine.count)} - {None}
        return blocks

    def resolve(self, machine):
        if conflicts := [
            line[1:] for line in machine.run("conflicts").split("\n") if line[0:1] == "#"
        ]:
            name = self.choose.choice(conflicts)
            if name.isdigit():
                return self.resolve_rivals(machine, int(name))
            block, under, _ = next(found for found in machine.blocks() if str(found[0]) == name)
            known = machine.store.state.versions.of(block)
            machine.run("resolve", name, *self.choose.choice([["--keep", 2], [self.fresh(under)]]))
            resolution = machine.winner(block)
            forgets = b"".join(version.replaces for version in known if version.text is None)
            kept = {version.id for version in known if version.text == resolution.text}
            if kept.isdisjoint(split_keys(forgets)):
                self.resolutions.add(resolution.id)
        return conflicts

    def resolve_rivals(self, machine, note_id):
        """Two machines amended the note differently. A new note replaces both successors."""
        before, rivals = own_summaries(machine), machine.store.corrections.rivals[note_id]
        machine.run("resolve", note_id, f"{self.fresh_note()} {PADDING}")
        keys = machine.note_keys()
        self.acknowledged.add(keys[-1])
        for rival in rivals:
            self.corrected.add(keys[rival])
            self.drop_over(rival, before)
        return True

    def round(self, machine):
        self.transport.deliver_some(machine.folder)
        return self.sync(machine)

    def crash(self, machine):
        machine.disk.steps_left = self.choose.randrange(12)
        with contextlib.suppress(Killed):
            self.round(machine)
        died, machine.disk.steps_left = machine.disk.steps_left < 0, None
        machine.store.close()
        return died

    def clone(self, machine):
        if has_room := len(self.machines) < 5:
            self.add_machine(machine, cloned=True)
        return has_room

    def restore(self, machine):
        if not machine.backup:
            machine.backup = self.root / self.fresh("backup")
            return self.copy(machine, machine.backup)
        self.sync(machine)  # what never left the machine cannot survive its disk
        machine.store.close()
        shutil.rmtree(machine.path)
        machine.backup.rename(machine.path)
        machine.backup, machine.earlier_log = None, []
        return True

    def wait(self, machine):
        self.now += 100
        return True

    ACTIONS = {
        "note": 25,
        "nap": 14,
        "round": 25,
        "forget": 4,
        "resolve": 6,
        "amend": 3,
        "retract": 1,
        "pin": 3,
        "redact": 3,
        "describe": 8,
        "crash": 7,
        "clone": 1,
        "restore": 6,
        "wait": 4,
    }

    def live(self):
        for action in self.choose.choices(list(self.ACTIONS), self.ACTIONS.values(), k=44):
            machine = self.choose.choice(self.machines)
            self.happened[action] += bool(getattr(self, action)(machine))
            self.transport.collect(machine.folder)
            self.check(machine)

    def check(self, machine):
        log = machine.log()
        assert len(log) >= len(machine.earlier_log), "a log was rewritten"
        for now, before in zip(log, machine.earlier_log, strict=False):
            if now != before:
                erased = body_without_text(before[:10], "redacted", digest_of(before))
                assert now == erased and any(s in before for s in self.redacted), (
                    "a log was rewritten"
                )
        machine.earlier_log = log
        for block, under, text in machine.blocks():
            if text and not is_joined(text) and not text.startswith(under):
                is_borrowed = text[: len(under)] in self.all_that_stands(machine, block)
                assert is_borrowed, f"a summary sits over other notes: {text}"

    def all_that_stands(self, machine, block):
        """The fingerprints of its parts beside which every note is withdrawn."""
        keys = machine.note_keys()
        standing = [n for n in range(block.first, block.end) if keys[n] not in self.corrected]
        return [
            under
            for part, under, _ in machine.blocks()
            if block.contains(part) and all(part.first <= n < part.end for n in standing)
        ]

    def settle(self):
        shared = self.root / "shared"
        shared.mkdir()
        write_marker(str(shared), Marker(MEMORY, None), Disk())
        self.transport.unite(shared)
        for machine in self.machines:
            machine.folder = shared
        for _ in range(12):
            self.now += 100
            before = [machine.disk.writes for machine in self.machines], files_in(shared)
            for machine in self.machines:
                self.sync(machine)
            if before == ([machine.disk.writes for machine in self.machines], files_in(shared)):
                return
        raise AssertionError("rounds keep writing")

    def check_erasure(self):
        """A restore can make a machine forget a subfolder. That is out of reach, and is named."""
        query = "SELECT id FROM former_machines UNION SELECT value FROM meta WHERE name = 'machine'"
        owned = {id for machine in self.machines for (id,) in machine.store.state.rows(query)}
        places = [self.root / "shared", *(machine.path for machine in self.machines)]
        for path in (path for place in places for path in place.rglob("*") if self.redacted):
            if path.is_file() and self.redacted & set(re.findall(rb"\[s\d+\]", path.read_bytes())):
                subfolder = path.parent.name
                is_named = all(subfolder in str(yet_to_erase(m.store.state)) for m in self.machines)
                is_named |= path.name.endswith(".tmp")  # a crash's leftover, which no one reads
                assert is_named and subfolder not in owned, f"a secret is left in {path.name}"

    def check_details(self):
        known = {}
        for machine in self.machines:
            for note_id, key in enumerate(machine.note_keys()):
                details = details_of(machine.store, note_id)
                assert known.setdefault(key, details) == details, "machines disagree on details"
                if note_id not in machine.store.corrections.redacted:
                    latest = sorted(self.cues.get(key, []))[-1:]
                    assert [cue[1:] for cue in cue_of(machine, note_id)] == latest, "a wrong detail"

    def check_outcome(self):
        shown, pins = {}, []
        self.check_erasure()
        for machine in self.machines:
            self.check(machine)
            assert sorted(machine.note_keys()) == sorted(self.acknowledged), "notes differ"
            keys, marks = machine.note_keys(), machine.store.corrections
            corrected = {key for n, key in enumerate(keys) if marks.is_corrected(n)}
            assert corrected == self.corrected, "corrections hit other notes"
            pins.append([keys[note_id] for note_id in marks.pins])
            assert pins[-1] == pins[0], "machines disagree on pins"
            conflicts = machine.run("conflicts")
            for block, under, text in machine.blocks():
                view = text, f"#{block}\n" in conflicts
                assert shown.setdefault(under, view) == view, "machines disagree on a block"
                if text and is_joined(text):
                    assert text == joined(machine.store, block), "a summary sits over other notes"
                elif text not in self.copied_unsynced:
                    assert text not in self.dropped, "a dropped summary is back"
                    if text in self.forgotten:
                        is_kept = machine.winner(block).id in self.resolutions
                        assert is_kept, "a dropped summary is back"
            for level in machine.path.glob("TREE/*"):
                assert all(map(bytes.strip, level.read_bytes().splitlines())), "a hole in the tree"
        self.check_details()


def scratch_folder():
    return tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None)


def simulate(seed, new_world=World):
    """Raises AssertionError if a property fails. Gives how often each action took effect."""
    seeded_ids = mock.patch("os.urandom", random.Random(seed).randbytes)
    # Its record depends on the scratch folders' inodes, and would use up some of those ids.
    one_spelling = mock.patch("optmemd.machine.paths._first_spelling", str)
    with scratch_folder() as root, seeded_ids, one_spelling, never_giving_way():
        world = new_world(Path(root), seed)
        try:
            world.live()
            world.settle()
            world.check_outcome()
        finally:
            for machine in world.machines:
                machine.store.close()
    return world.happened


def main(simulate):
    first, count = map(int, sys.argv[1:])
    total, failed = Counter(), 0
    gc.freeze()
    gc.set_threshold(50_000)
    for seed in range(first, first + count):
        try:
            with scratch_folder() as os.environ["HOME"]:  # each store leaves an index there
                total += simulate(seed)
        except Exception as failure:  # a long run goes on, whatever one seed does
            print(f"seed {seed}: {failure!r}", flush=True)
            failed += 1
    print(f"{count} seeds, {failed} failed: {dict(total)}")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main(simulate)
