"""Mends what an inspection found. Each file is copied to the store's backups first."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.text import counted
from optmemd.repair.inspection import Part, named, sync_folder
from optmemd.repair.log import rebuild_log
from optmemd.repair.state import rebuild_state, state_damage
from optmemd.repair.tree import rebuild_level, unreadable_slots
from optmemd.search.indexing import drop_indexes
from optmemd.store.store import Store
from optmemd.sync.publish import bodies_in
from optmemd.sync.replica import Replica
from optmemd.sync.survey import survey


def mend(store: Store, parts: set[Part]) -> Iterator[str]:
    """Says what it does."""
    with store.locked():
        store.refresh(despite_damage=True)
        if state_damage(store):
            backup, rows = rebuild_state(store)
            yield f"Made STATE.db anew, saving {counted(rows, 'row')}. The old one is {backup}."
        if "log" in parts:
            yield from _mend_log(store)
        store.refresh()
        past_gaps: dict[Block, str] = {}
        for size, level in sorted(store.tree.levels.items()) if "tree" in parts else ():
            if size in store.tree.out_of_step or unreadable_slots(store, size):
                backup = level.copy_to(store.backups)
                later, lost = rebuild_level(store, size)
                past_gaps |= later
                due = f"; {counted(lost, 'summary is', 'summaries are')} due again" * (lost > 0)
                yield f"Mended TREE/{size}{due}. The old file is {backup}."
        store.refresh()
        if past_gaps:
            with store.state.transaction():
                store.summaries.stage(
                    {b: t for b, t in past_gaps.items() if not store.summaries.get(b)}
                )
    with store.writing():  # sets torn ends aside, and settles
        pass
    if "cache" in parts:
        drop_indexes(store, ("trigrams", "keywords"))
        yield "Dropped the indexes, which are built again when needed."
    with suppress(MemoError, OSError):  # the inspection that follows names it
        if folder := sync_folder(store):
            Replica(store, folder).run(verify=True)


def _mend_log(store: Store) -> Iterator[str]:
    backup = store.log.file.copy_to(store.backups)
    outcome = rebuild_log(store, partial(_from_sync_folder, store))
    yield f"Mended LOG.txt. The old file is {backup}."
    for ids, what in [
        (outcome.restored, "Restored from the sync folder"),
        (outcome.doubtful, "Kept, though their records lost or gained bytes; read them"),
        (outcome.appended, "Readable, but their ids were taken; now"),
        (outcome.unrecovered, "Could not be recovered, and are marked as damaged or lost"),
    ]:
        if ids:
            yield f"{what}: {named(ids)}."


def _from_sync_folder(store: Store, digests: set[bytes]) -> dict[bytes, bytes]:
    with suppress(MemoError, OSError):
        if folder := sync_folder(store):
            return bodies_in(folder, survey(folder, None).segments, digests)
    return {}
