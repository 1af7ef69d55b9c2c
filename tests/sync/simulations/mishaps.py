"""The simulation with full disks, a locked STATE.db, and restores of any subset of a store's files.

python -m tests.sync.simulations.mishaps FIRST_SEED SEEDS

Odd seeds run without sync. A restore can lose notes, so the properties are about what is withdrawn.
"""

from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.memory.lines import marked_line
from tests.support import faults
from tests.support.leaks import assert_erased, assert_never_unmarked, tags_in, write_export
from tests.sync.machine import Machine
from tests.sync.simulations import notes as simulation
from tests.sync.simulations.notes import PADDING, World

MARK_FILES = ("STATE.db", "MARKS.txt")


class Withdrawal(NamedTuple):
    tag: str
    is_redaction: bool
    note_id: int
    successor: str = ""  # its tag


class TroubledMachine(Machine):
    """Keeps its own account of what each of its files was told.

    Exempt is a withdrawal that no readable file knows: STATE.db and MARKS.txt are both from before
    it, or MARKS.txt is and STATE.db is locked against readers. A write must copy it from one file
    to the other, if the log holds its note. Once both have lost an amendment, nothing tells which
    summaries quote its successor, so that note is not withdrawn any more.
    """

    def __init__(self, root, name):
        super().__init__(root, name, faults.TroubledDisk())
        self.told = dict.fromkeys(MARK_FILES, frozenset())
        self.moments = []  # (files, told)
        self.unlinked = set()  # tags of successors whose amendment both files have lost

    def tell(self, withdrawals, files=MARK_FILES):
        self.told = self.told | {name: self.told[name] | withdrawals for name in files}

    @property
    def redacted(self):
        return {each.tag for told in self.told.values() for each in told if each.is_redaction}

    @property
    def successors(self):
        return {each.successor for told in self.told.values() for each in told}

    def tags(self):
        """Of each note."""
        return [tags_in(body.decode()) for body in self.log()]

    def can_tell(self, withdrawal):
        """Also exempt: a restored log has the note at a lower id, where it could be a twin."""
        is_lower = any(withdrawal.tag.encode() in body for body in self.log()[: withdrawal.note_id])
        return withdrawal.is_redaction or not is_lower

    def lines(self):
        self.store.refresh()
        return [marked_line(self.store, note_id) for note_id in range(self.count)]


class TroubledWorld(World):
    ACTIONS = {
        "note": 14,
        "nap": 12,
        "forget": 3,
        "amend": 6,
        "retract": 4,
        "pin": 2,
        "redact": 6,
        "describe": 4,
        "export": 3,
        "import_export": 5,
        "repair": 3,
        "round": 20,
        "restore": 14,
        "lose_state": 2,
    }
    TROUBLES = ["full disk", *faults.LOCKS]

    def __init__(self, root, seed):
        self.syncs = seed % 2 == 0
        self.exports, self.was_troubled = [], False
        self.tag_of = {}  # by the key of its note, which an erased record keeps
        super().__init__(root, seed)
        if not self.syncs:
            del self.machines[1:]

    def new_machine(self, name):
        return TroubledMachine(self.root, name)

    def fresh_note(self):
        return f"{self.fresh('note')} [s{self.serial}] {PADDING}"

    def attempt(self, machine, *argv):
        """Runs a write, perhaps in trouble. True if it was acknowledged."""
        before = machine.lines() if argv[0] in ("note", "amend", "retract", "redact") else None
        reply = self.in_trouble(machine, lambda: machine.reply(*argv))
        # A redaction that is made and not yet finished says so, and exits with 1.
        is_done = reply.code == 0 or argv[0] == "redact" and bool(reply.out)
        assert reply.code == 0 or self.was_troubled or argv[0] != "redact", reply.out + reply.err
        if not is_done and before is not None:
            assert machine.lines() == before, f"a failed {argv[0]} changed something"
        return is_done

    def in_trouble(self, machine, write):
        self.was_troubled = False
        if self.choose.random() < 0.65:
            return write()
        trouble = self.choose.choice([*self.TROUBLES, "full disk"])
        with machine.disk.troubled(machine.path, trouble, self.choose.choice([0, 0, *range(14)])):
            is_done = write()
            if self.choose.random() < 0.3:
                self.check_reads(machine, ["MARKS.txt"] if trouble == "exclusive" else MARK_FILES)
        if machine.disk.fired:
            self.was_troubled = True
            self.happened[trouble] += 1
        return is_done

    def after_a_write(self, machine):
        if self.was_troubled:
            return
        assert_erased(machine.path, machine.redacted)
        lines, keys, tags = machine.lines(), machine.note_keys(), machine.tags()
        for line, (digest, _) in zip(lines, keys, strict=True):
            is_marked = "replaced_by" in line or "retracted" in line
            is_redaction = line["first"] in machine.store.corrections.redacted
            # Whatever came by sync or import binds this machine from now on.
            if digest in self.tag_of and (is_marked or is_redaction):
                withdrawal = Withdrawal(self.tag_of[digest], is_redaction, line["first"])
                successors = [tag for n in line.get("replaced_by", ()) for tag in tags[n]] or [""]
                machine.tell({withdrawal._replace(successor=tag) for tag in successors})

    # What can happen. Each gives something true if it did.

    def note(self, machine):
        if is_done := self.attempt(machine, "note", self.fresh_note()):
            self.after_a_write(machine)
        return is_done

    def withdraw(self, machine, command, *rest):
        exempt = machine.redacted | machine.unlinked
        standing = [n for n, tags in enumerate(machine.tags()) if tags - exempt]
        if not standing:
            return False
        note_id = self.choose.choice(standing)
        (tag,) = machine.tags()[note_id]
        self.tag_of[machine.note_keys()[note_id][0]] = tag
        is_repeat = machine.store.corrections.is_corrected(note_id) and command != "redact"
        if is_repeat or not self.attempt(machine, command, note_id, *rest):
            return False
        successor = "".join(tags_in(rest[0])) if command == "amend" else ""
        machine.tell({Withdrawal(tag, command == "redact", note_id, successor)}, ["MARKS.txt"])
        self.after_a_write(machine)
        return True

    def amend(self, machine):
        return self.withdraw(machine, "amend", self.fresh_note())

    def retract(self, machine):
        return self.withdraw(machine, "retract")

    def redact(self, machine):
        return self.withdraw(machine, "redact", "--yes", "--only")

    def pin(self, machine):
        return self.attempt(machine, "pin", self.any_note(machine))

    def nap(self, machine):
        due = [block for block, _, text in machine.blocks() if not text]
        saved = 0
        for block in due[: self.choose.randint(1, 12)]:
            machine.store.refresh()
            text = self.fresh("summary") + machine.offer(block)
            saved += self.attempt(machine, "nap", block, text)
        return saved

    def forget(self, machine):
        blocks = [block for block, _, text in machine.blocks() if text]
        return blocks and self.attempt(machine, "forget", self.choose.choice(blocks))

    def export(self, machine):
        self.exports.append(self.root / f"export-{len(self.exports)}")
        write_export(machine.store, self.exports[-1])
        return True

    def import_export(self, machine):
        if self.exports and self.attempt(machine, "import", self.choose.choice(self.exports)):
            self.after_a_write(machine)
            return True
        return False

    def repair(self, machine):
        if is_done := self.attempt(machine, "check", "--repair"):
            self.after_a_write(machine)
        return is_done

    def round(self, machine):
        def run():
            try:
                return machine.sync(self.now)  # in trouble, it may leave an erasure unfinished
            except (MemoError, OSError):
                assert machine.disk.fired, "a round failed without a fault"

        if not self.syncs:
            return False
        self.transport.deliver_some(machine.folder)
        if result := self.in_trouble(machine, run):
            self.after_a_write(machine)
        return result

    def restore(self, machine):
        if not machine.moments:
            return False
        files, told = self.choose.choice(machine.moments)
        share = self.choose.choice([0.2, 0.5, 0.8])
        names = sorted(files.keys() | faults.snapshot(machine.path).keys())
        names = [name for name in names if self.choose.random() < share]
        return self.put_back(machine, files, told, names)

    def lose_state(self, machine):
        exists = (machine.path / "STATE.db").exists()
        return exists and self.put_back(machine, {}, {"STATE.db": frozenset()}, ["STATE.db"])

    def put_back(self, machine, files, told, names):
        if self.choose.random() < 0.5:  # or else as under a running daemon
            machine.store.close()
        faults.restore(machine.path, files, names)
        linked = machine.successors
        machine.told = machine.told | {name: told[name] for name in MARK_FILES if name in names}
        machine.unlinked |= linked - machine.successors
        return names

    def check_reads(self, machine, readable=MARK_FILES):
        def read(*argv):
            return machine.run(*argv, may_fail=True)

        def pick(ids):
            return self.choose.sample(ids, min(len(ids), 1))

        known = [each for name in readable for each in machine.told[name] if machine.can_tell(each)]
        redacted = {each.tag for each in known if each.is_redaction}
        assert_never_unmarked(read, machine.store, {each.tag for each in known}, redacted, pick)

    def check(self, machine):
        self.check_reads(machine)
        machine.moments.append((faults.snapshot(machine.path), machine.told))

    def settle(self):
        if self.syncs:
            super().settle()

    def check_outcome(self):
        self.was_troubled = False
        for machine in self.machines:
            machine.run("note", self.fresh_note())
            self.after_a_write(machine)
            self.check_reads(machine)
        if self.syncs:
            self.redacted = {tag.encode() for each in self.machines for tag in each.redacted}
            self.check_erasure()
            # Exempt: a restored log that differs in single records. Sync reports those as damage.
            sound = [each for each in self.machines if not each.store.state.meta.damaged]
            self.happened["reported as damage"] += len(self.machines) - len(sound)
            notes = [sorted(machine.note_keys()[:-1]) for machine in sound]
            assert all(each == notes[0] for each in notes), "notes differ"


def simulate(seed):
    with faults.short_waits():
        return simulation.simulate(seed, TroubledWorld)


if __name__ == "__main__":
    simulation.main(simulate)
