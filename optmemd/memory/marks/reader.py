"""The marks that count, as readers see them.

STATE.db is taken at its word while the store's files are as they were when the marks were last
checked. Otherwise they are worked out again from it and MARKS.txt, until a writer has checked.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.marks import CORRECTIONS, Corrections, Mark, Placed
from optmemd.core.timeline import day_of
from optmemd.state.state import State
from optmemd.store.markfile import MarkRecord
from optmemd.store.store import Store
from optmemd.store.sweeps import Sweeps


class KnownMarks(NamedTuple):
    corrections: Corrections
    is_checked: bool = True
    all_hold: bool = True  # the log has the notes of each mark in STATE.db, at the ids it says
    unrecorded: Sequence[MarkRecord] = ()  # those that count, and that STATE.db lacks
    outdated: Sequence[int] = ()  # notes whose summaries do not know of an unrecorded correction
    erased_digests: frozenset[bytes] = frozenset()  # of all redacted notes, here or not
    turned: frozenset[int] = frozenset()  # have expired, or ceased to, since the last write


class Marks:
    def __init__(self, store: Store, state: State, sweeps: Sweeps) -> None:
        self.today = ""  # the caller's date, if there is a caller
        self._store, self._state, self._sweeps = store, state, sweeps
        self._current: KnownMarks | None = None  # for this request
        self._kept: tuple[object, KnownMarks] | None = None  # across requests, with its basis

    def refresh(self) -> None:
        self._current = None

    def reload(self) -> None:
        """Forgets what was read, after this process has changed the marks."""
        self._current = self._kept = None

    @property
    def known(self) -> KnownMarks:
        if self._current is None:
            try:
                self._current = self._kept_or_loaded()
            except (MemoError, OSError) as error:
                self._state.give_up(error)
                self._current = self._kept_or_loaded()
            if self._sweeps.to_hide and not self._store.is_writing:
                self._current = _with_hidden(self._current, self._sweeps.to_hide)
        return self._current

    def set_checked(self, all_hold: bool) -> None:
        """Records, within a transaction, that STATE.db, MARKS.txt and TREE/ agree."""
        self._state.meta.marks_checked = self._fingerprint()
        self._state.meta.marks_all_hold = all_hold
        self.reload()

    def _kept_or_loaded(self) -> KnownMarks:
        store, state = self._store, self._state
        if not store.marks.file.size and not state.marks.any():
            return KnownMarks(Corrections())
        today = day_of(self.today) if self.today else self._today_without_a_caller()
        basis = state.generation(), store.epochs(), store.marks.file.signature, today
        if not self._kept or self._kept[0] != basis or not self._kept[1].all_hold:
            self._kept = basis, self._with_turned(self._load(today))
        return self._kept[1]

    def _today_without_a_caller(self) -> int:
        """The last caller's day if it is near ours, since it may be in another time zone."""
        days = (time.localtime(time.time() + days * 86_400) for days in (0, -1, 1))
        today, *neighbours = (int(time.strftime("%Y%m%d", day)) for day in days)
        last_used = self._state.meta.expiry_day
        return last_used if last_used in neighbours else today

    def _with_turned(self, known: KnownMarks) -> KnownMarks:
        corrections = known.corrections
        if not corrections.last_days:
            return known
        listed = self._state.meta.expired
        before = corrections.stored_as_expired if listed is None else set(map(int, listed.split()))
        standing = (n for n in before if not corrections.is_corrected(n))
        turned = frozenset({*(corrections.expired - before), *standing}) & {*corrections.last_days}
        outdated = sorted({*known.outdated, *corrections.with_predecessors(turned)})
        return known._replace(turned=turned, outdated=outdated)

    def _load(self, today: int) -> KnownMarks:
        state = self._state
        is_checked = state.meta.marks_checked == self._fingerprint()
        placed = state.marks.placed()
        erased = frozenset(mark.subject[:16] for mark in state.marks.redactions())
        if is_checked and state.meta.marks_all_hold:
            return KnownMarks(Corrections(placed, today), erased_digests=erased)

        from optmemd.memory.marks.reconcile import every_record, reconciled

        records = [] if is_checked else every_record(self._store, state, placed)
        found = reconciled(self._store.log, state, placed, records)
        corrections = Corrections(found.placed, today)
        corrected = [record.subject for record in found.unrecorded if record.kind in CORRECTIONS]
        return KnownMarks(
            corrections,
            is_checked,
            found.all_hold,
            found.unrecorded,
            outdated=sorted(corrections.with_predecessors(corrected)),
            erased_digests=erased | {r.subject_digest for r in records if r.kind == "redact"},
        )

    def _fingerprint(self) -> str:
        log, tree = self._store.epochs()
        return (
            f"2 {log} {tree} {self._store.marks.file.signature} {self._state.marks.count_placed()}"
        )


def _with_hidden(known: KnownMarks, digests: dict[int, bytes]) -> KnownMarks:
    """As if a writer had redacted these notes already."""
    from optmemd.core.keys import packed_key

    before = known.corrections
    ids = sorted(digests.keys() - before.redacted.keys())
    added = [Placed(Mark("redact", packed_key(digests[n], 0)), n) for n in ids]
    corrections = Corrections([*before.placed, *added], before.today)
    outdated = sorted({*known.outdated, *corrections.with_predecessors(ids)})
    return known._replace(corrections=corrections, outdated=outdated)
