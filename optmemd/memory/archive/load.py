"""Adds an archive to a memory: its notes and marks all at once, then its summaries in steps."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import accumulate, islice, pairwise
from typing import NamedTuple, TypeVar

from optmemd.core.archive import Archive
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.keys import KEY_BYTES, SHORT_BYTES, digest_of, why_without_text
from optmemd.core.marks import any_within
from optmemd.core.progress import Advance
from optmemd.core.records import Body, is_valid_body
from optmemd.machine.lock import give_way
from optmemd.memory.change import Change, changing
from optmemd.memory.identity import digest_at
from optmemd.memory.memory import Memory
from optmemd.memory.summaries.joins import extend_tree_by_joining
from optmemd.state.summaries import Outdated
from optmemd.store.config import Config, parse_size

_SUMMARIES_AT_ONCE = 16_384  # per hold of the lock

T = TypeVar("T")
_Copies = dict[bytes, list[int]]  # the ids of the notes here, by digest


class Added(NamedTuple):
    first_id: int
    notes: int
    ids: list[int]  # of each of the archive's notes, new or not


def add_archive(
    memory: Memory, archive: Archive, advance: Advance, carried: Set[bytes] | None = None
) -> Added:
    """Notes that are here already, redacted ones included, are not added again.

    For a move or a merge, `carried` has the short digests of those that were brought here before.
    Any other with the date and text of a note here is its twin: it stands if either does. And one
    that was moved away from here comes back.
    """
    epoch = memory.refresh_between_writes().log
    if carried is not None:
        memory.require_state()
        archive = archive._replace(bodies=unlike_those_moved_away(memory, archive.bodies))
    sizes = dict(parse_size(f"{name}={value}") for name, value in archive.config.items())
    sizes = {name: n for name, n in sizes.items() if n != getattr(Config(), name.lower())}
    digests = list(map(digest_of, archive.bodies))
    wanted = set(digests)
    # The long comparison runs before the lock is taken, and only the newest notes under it.
    copies: _Copies = {}
    compared = memory.log.count
    _find_copies(memory, wanted, 0, copies, advance)
    needs_state = bool(archive.marks or archive.summaries or carried is not None)
    with changing(memory, needs_state=needs_state) as change, memory.store.at_work():
        if memory.store.epochs().log != epoch:
            compared, copies = 0, {}
        _find_copies(memory, wanted, compared, copies, advance)
        if archive.summaries:
            memory.tree.require_in_step()
        first_id = memory.log.count
        ids = _append_missing(change, archive.bodies, digests, copies)
        twins = set() if carried is None else _twins(memory, ids, digests, carried)
        _add_marks(change, archive, ids, digests, twins)
        _add_details(change, archive, ids, digests)
        if sizes and first_id == 0:
            change.configure(sizes)
    added = Added(first_id, memory.log.count - first_id, ids)
    _add_summaries(memory, archive, ids, digests)
    _add_outdated(memory, archive, ids, digests)
    return added


def join_what_fits(memory: Memory) -> None:
    with suppress(MemoError, OSError):  # the notes are saved, whatever ails the summaries
        while extend_tree_by_joining(memory):
            give_way()


def unlike_those_moved_away(memory: Memory, bodies: list[Body]) -> list[Body]:
    """The bodies, with a space before any that was moved away, or sync would erase it again."""
    corrections = memory.corrections
    gone = {corrections.redacted[note_id].subject[:KEY_BYTES] for note_id in corrections.moved}
    unlike = []
    for body in bodies:
        while digest_of(body) in gone and not why_without_text(body):
            body = Body.of(body.date, b" " + body.text)
        if not is_valid_body(body):
            raise MemoError("A note was moved to and fro too often. Save it anew instead.")
        unlike.append(body)
    return unlike


def _find_copies(
    memory: Memory, wanted: set[bytes], start: int, copies: _Copies, advance: Advance
) -> None:
    for note_id, body in memory.log.bodies(start):
        digest = digest_of(body)
        if digest in wanted:
            copies.setdefault(digest, []).append(note_id)
        advance(1)


def _append_missing(
    change: Change, bodies: Sequence[Body], digests: Sequence[bytes], copies: _Copies
) -> list[int]:
    """Gives the id that each body has here."""
    unused = {digest: iter(ids) for digest, ids in copies.items()}
    first_id = change.memory.log.count
    ids: list[int] = []
    missing: list[Body] = []
    for body, digest in zip(bodies, digests, strict=True):
        note_id = next(unused[digest], None) if digest in unused else None
        if note_id is None:
            note_id = first_id + len(missing)
            missing.append(body)
        ids.append(note_id)
    change.take_in(missing)
    return ids


def _add_details(change: Change, archive: Archive, ids: list[int], digests: list[bytes]) -> None:
    memory = change.memory
    here = [at for at in archive.details if ids[at] < memory.log.count]
    found = memory.store.details.of_notes((ids[at], digests[at]) for at in here)
    known = dict(zip(here, found, strict=True))
    for at, details in archive.details.items():
        change.adopt_details(ids[at], details.news_to(known[at]) if at in known else details)


def _twins(memory: Memory, ids: list[int], digests: list[bytes], carried: Set[bytes]) -> set[int]:
    """The positions of those that were here already, and not from an earlier or a torn attempt."""
    torn = {record.subject for record in memory.store.marks.read() if record.is_tentative}
    here = (at for at, n in enumerate(ids) if n < memory.log.count and n not in torn)
    return {position for position in here if digests[position][:SHORT_BYTES] not in carried}


def _add_marks(
    change: Change, archive: Archive, ids: list[int], digests: list[bytes], twins: Set[int]
) -> None:
    corrections = change.memory.corrections
    retracted = corrections.retracted - corrections.expired
    moved = {mark.subject for mark in archive.marks if mark.kind == "moved"}
    clocks = {mark.subject: mark.clock for mark in archive.marks if mark.kind == "restore"}
    withdrawn = {mark.subject for mark in archive.marks if mark.kind in ("amend", "retract")}
    for position in twins - withdrawn:
        if corrections.is_corrected(ids[position]) and ids[position] not in corrections.redacted:
            change.mark("restore", ids[position])
    for kind, position, successor, last_day, _ in dict.fromkeys(archive.marks):
        note_id, clock = ids[position], clocks.get(position, 0)
        restored = corrections.restored.get(note_id, 0)
        if position in moved and successor is None:
            # A copy that has its text may be the very note, at the place that it was moved to.
            if kind == "moved" and note_id >= change.memory.log.count:
                change.erase_as_moved(note_id, digests[position])
        elif kind == "redact":
            if note_id not in corrections.redacted:
                change.redact(note_id, digests[position])
        elif kind == "dismiss" and successor is not None:
            change.dismiss(note_id, ids[successor])
        elif kind == "pin":
            if note_id not in corrections.pins:
                change.mark(kind, note_id)
        elif (
            kind == "expired" or position in twins or clock < restored
        ):  # an older export must not undo a restore
            continue
        elif kind == "expire":
            if note_id not in corrections.last_days:
                change.expire(note_id, last_day)
        elif successor is not None:
            if clock > restored or ids[successor] not in corrections.successors.get(note_id, ()):
                change.mark("amend", note_id, ids[successor], clock)
        elif clock > restored or (kind == "retract" and note_id not in retracted):
            change.mark(kind, note_id, clock=clock)


def _add_summaries(memory: Memory, archive: Archive, ids: list[int], digests: list[bytes]) -> None:
    fitting = _lined_up(archive.summaries, ids)
    their_marks = _their_marks(archive, ids)
    while step := dict(islice(fitting, _SUMMARIES_AT_ONCE)):
        give_way()
        try:
            with changing(memory) as change:
                if digest_at(memory.log, ids[-1]) != digests[-1]:
                    raise MemoError("The log was replaced meanwhile.")
                outdated = _corrected_only_here(memory, their_marks)
                blocks = [block for block in step if not any_within(outdated, block)]
                change.summarise({b: step[b] for b in blocks if not memory.summaries.get(b)})
        except (MemoError, OSError) as error:
            raise MemoError(
                f"The notes and marks are imported, but not all summaries: {error} "
                "Import the file again to add the rest."
            ) from None


def _add_outdated(memory: Memory, archive: Archive, ids: list[int], digests: list[bytes]) -> None:
    by_block = {Block.parse(entry["block"]): entry for entry in archive.outdated}
    if not (fitting := dict(_lined_up(by_block, ids))):
        return
    with suppress(MemoError, OSError), changing(memory) as change:  # stand-ins do without them
        if digest_at(memory.log, ids[-1]) != digests[-1]:
            return
        unseen = _corrected_only_here(memory, _their_marks(archive, ids))
        change.keep_outdated(
            {
                block: Outdated(entry["text"], [ids[position] for position in entry["notes"]], "")
                for block, entry in fitting.items()
                if not any_within(unseen, block) and not memory.summaries.get(block)
            }
        )


def _their_marks(archive: Archive, ids: list[int]) -> set[tuple[str, int]]:
    return {
        ("retract" if kind in ("moved", "expired") else kind, ids[position])
        for kind, position, *_ in archive.marks
    }


def _lined_up(summaries: Mapping[Block, T], ids: list[int]) -> Iterator[tuple[Block, T]]:
    """The summaries whose notes form a block here too, under that block."""
    if not summaries:
        return
    breaks_before = [0, *accumulate(later != earlier + 1 for earlier, later in pairwise(ids))]
    for block, summary in summaries.items():
        is_unbroken = breaks_before[block.first] == breaks_before[block.end - 1]
        if is_unbroken and ids[block.first] % block.size == 0:
            yield Block(block.size, ids[block.first]), summary


def _corrected_only_here(memory: Memory, their_marks: set[tuple[str, int]]) -> list[int]:
    """The notes over which the archive's summaries are out of date."""
    corrections = memory.corrections
    ours = {
        "amend": corrections.successors,
        "retract": corrections.retracted,
        "redact": corrections.redacted,
        "restore": corrections.restored,
    }
    early = [n for kind, n in their_marks if kind == "retract" and n not in corrections.retracted]
    unseen = early + [
        n for kind, marked in ours.items() for n in marked if (kind, n) not in their_marks
    ]
    return sorted(corrections.with_predecessors(unseen))
