"""Takes notes from one memory to another, with their dates and marks.

They are safe in the other before they are erased here. Until then, doing it again adds no copy.
"""

from collections.abc import Collection, Set
from typing import NamedTuple

from optmemd.core.archive import ArchivedMark
from optmemd.core.details import OF_THE_CHECKOUT
from optmemd.core.errors import MemoError, explained
from optmemd.core.keys import short_digests
from optmemd.core.progress import unwatched
from optmemd.core.records import Body
from optmemd.machine.settings import is_eager
from optmemd.memory.archive.export import archive_of
from optmemd.memory.archive.load import add_archive, join_what_fits
from optmemd.memory.change import changing
from optmemd.memory.identity import published_digest
from optmemd.memory.memory import Memory


def notes_to_move(memory: Memory, note_ids: Collection[int]) -> list[int]:
    """These, with all that replace them or that they replace, and every identical copy."""
    corrections, log = memory.corrections, memory.log
    found, searched = set(note_ids), set[Body]()
    while True:
        chains = set(corrections.with_predecessors(corrections.with_successors(found)))
        bodies = {log.body(note_id) for note_id in chains} - searched
        if chains == found and not bodies:
            return sorted(found - corrections.moved)
        # An erasure reaches every copy, on any machine, so none may stay behind.
        found, searched = chains | _ids_with(memory, bodies), searched | bodies


def _ids_with(memory: Memory, bodies: set[Body]) -> set[int]:
    return {n for n, body in memory.log.unchecked_bodies() if body in bodies} if bodies else set()


def move(source: Memory, target: Memory, note_ids: Collection[int]) -> dict[int, int]:
    """Copies the notes and erases them here. Gives each one's id in the target."""
    with changing(source) as change, source.store.at_work():
        moving = notes_to_move(source, note_ids)
        archive = archive_of(source, moving)
        if not target.root:  # every project sees it there
            archive.details.update(
                {at: d.without(*OF_THE_CHECKOUT) for at, d in archive.details.items()}
            )
        added = add_archive(target, archive, unwatched, carried=set())
        for note_id, new_id in zip(moving, added.ids, strict=True):
            if new_id < added.first_id:
                _keep_twin_standing(target, new_id, late_corrections(source, note_id))
        # Those that were asked for go last, so that asking again finishes a write that was torn.
        for note_id in sorted(moving, key=set(note_ids).__contains__):
            if note_id not in source.corrections.redacted:
                change.erase_as_moved(note_id, published_digest(source.log, source.state, note_id))
    if change.erasure_problem:
        cause = explained(change.erasure_problem, source.path)
        raise MemoError(f"The notes were moved, but a file of their old memory keeps them. {cause}")
    if not is_eager():
        join_what_fits(target)
    return dict(zip(moving, added.ids, strict=True))


def _keep_twin_standing(target: Memory, twin: int, withdrawal: "Late") -> None:
    """Outdoes what withdrew the moved note, or that would follow it as a late correction."""
    if withdrawal.is_withdrawn and not target.corrections.is_corrected(twin):
        with changing(target) as change:
            clock = max(target.corrections.clock_to_restore(twin), withdrawal.restored + 1)
            change.mark("restore", twin, clock=clock)


def copy_all(
    source: Memory, target: Memory, without: Collection[int], carried: Set[bytes]
) -> list[int | None]:
    """Copies every note, and the summaries that still fit. Gives each note's id in the target."""
    source.require_state()
    gone = {*source.corrections.moved, *without}
    staying = [n for n in range(source.log.count) if n not in gone]
    archive = archive_of(source, staying, with_summaries=len(staying) == source.log.count)
    added = add_archive(target, archive, unwatched, carried)
    new_ids = dict(zip(staying, added.ids, strict=True))
    return [new_ids.get(note_id) for note_id in range(source.log.count)]


class Late(NamedTuple):
    """What the old place of a moved note says of it, which the mover may not have known."""

    restored: int  # the clock of its latest restore
    is_withdrawn: bool
    successors: list[int]  # those that did not go with it


def late_corrections(source: Memory, note_id: int) -> Late:
    corrections = source.corrections
    successors = [n for n in corrections.successors.get(note_id, ()) if n not in corrections.moved]
    is_withdrawn = note_id in corrections.successors or note_id in corrections.retracted_by_hand
    return Late(corrections.restored.get(note_id, 0), is_withdrawn, successors)


def lacks(target: Memory, note_id: int, late: Late) -> bool:
    corrections = target.corrections
    if late.restored != (restored := corrections.restored.get(note_id, 0)):
        return late.restored > restored
    stands = not corrections.is_corrected(note_id) or note_id in corrections.expired
    return bool(late.successors) or (late.is_withdrawn and stands)


def correct_copy(source: Memory, target: Memory, note_id: int, late: Late, may_move: bool) -> None:
    """Gives a moved note its late corrections. With `may_move`, its successors come after it."""
    target.refresh()
    is_elsewhere = may_move and source.path != target.path
    following = notes_to_move(source, late.successors) if is_elsewhere else []
    archive, at = archive_of(source, following), len(following)
    archive.bodies.append(target.log.body(note_id))
    if late.restored:
        archive.marks.append(ArchivedMark("restore", at, clock=late.restored))
    for successor in (n for n in late.successors if n in following):
        archive.marks.append(ArchivedMark("amend", at, following.index(successor)))
    if late.is_withdrawn and not following:
        archive.marks.append(ArchivedMark("retract", at))
    add_archive(target, archive, unwatched, set[bytes]().union(*map(short_digests, archive.bodies)))
    if following:
        move(source, target, late.successors)
