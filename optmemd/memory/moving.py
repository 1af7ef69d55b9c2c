"""Takes notes from one memory to another, with their dates and marks.

They are safe in the other before they are erased here. Until then, doing it again adds no copy.
"""

from collections.abc import Collection

from optmemd.core.errors import MemoError, explained
from optmemd.core.progress import unwatched
from optmemd.machine.settings import is_eager
from optmemd.memory.change import changing
from optmemd.memory.exporting import archive_of
from optmemd.memory.identity import body_at, published_digest
from optmemd.memory.importing import add_archive, join_what_fits
from optmemd.memory.memory import Memory


def notes_to_move(memory: Memory, note_ids: Collection[int]) -> list[int]:
    """These, with all that replace them or that they replace, and every identical copy."""
    corrections, log = memory.corrections, memory.log
    found, searched = set(note_ids), set[bytes]()
    while True:
        chains = set(corrections.with_predecessors(corrections.with_successors(found)))
        bodies = {body_at(log, note_id) for note_id in chains} - searched
        if chains == found and not bodies:
            return sorted(found - corrections.moved)
        # An erasure reaches every copy, on any machine, so none may stay behind.
        found, searched = chains | _ids_with(memory, bodies), searched | bodies


def _ids_with(memory: Memory, bodies: set[bytes]) -> set[int]:
    records = memory.log.file.records(0, memory.log.count if bodies else 0)
    return {n for n, record in records if record.partition(b" ")[2].rstrip(b" \n") in bodies}


def move(source: Memory, target: Memory, note_ids: Collection[int]) -> dict[int, int]:
    """Gives each note's id in the target."""
    with changing(source) as change, source.store.at_work():
        moving = notes_to_move(source, note_ids)
        added = add_archive(target, archive_of(source, moving), unwatched, revives_moved=True)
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


def copy_all(source: Memory, target: Memory, without: Collection[int] = ()) -> list[int | None]:
    """Summaries too, where their notes still form a block. Gives each note's id in the target."""
    source.require_state()
    gone = {*source.corrections.moved, *without}
    staying = [n for n in range(source.log.count) if n not in gone]
    archive = archive_of(source, staying, with_summaries=len(staying) == source.log.count)
    added = add_archive(target, archive, unwatched, revives_moved=True)
    new_ids = dict(zip(staying, added.ids, strict=True))
    return [new_ids.get(note_id) for note_id in range(source.log.count)]
