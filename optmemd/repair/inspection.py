"""Looks at every part of a memory, and changes nothing."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal, TypedDict

from optmemd.core.blocks import level_sizes
from optmemd.core.errors import Busy, Damaged, MemoError
from optmemd.core.records import NOTE_WIDTH
from optmemd.core.secrets import secret_in
from optmemd.core.text import counted
from optmemd.machine import paths
from optmemd.machine.lock import locked
from optmemd.machine.settings import load_settings
from optmemd.repair.state import state_damage
from optmemd.repair.tree import unreadable_slots
from optmemd.search.keywords import KeywordIndex
from optmemd.search.trigrams import TrigramIndex
from optmemd.store.store import Store
from optmemd.sync.capture import mismatches
from optmemd.sync.folder import Folder
from optmemd.sync.ledger import Ledger
from optmemd.sync.link import open_folder
from optmemd.sync.segments import BadSegment
from optmemd.sync.survey import survey

_MOST_NAMED = 20

Part = Literal["log", "tree", "state", "cache", "sync"]


class Damage(TypedDict):
    part: Part
    message: str


class Secret(TypedDict):
    id: str  # a note's id, or a block
    kind: str


def named(ids: list[int]) -> str:
    more = f" and {len(ids) - _MOST_NAMED} more" * (len(ids) > _MOST_NAMED)
    return ", ".join(f"#{note_id}" for note_id in ids[:_MOST_NAMED]) + more


def sync_folder(store: Store) -> Folder | None:
    link = load_settings().link(store.path)
    return open_folder(link, store.disk) if link else None


def find_damage(store: Store, advance: Callable[[int], object]) -> list[Damage]:
    if store.log.fault and not isinstance(store.log.fault, Damaged):
        raise store.log.fault
    state = state_damage(store)
    if state:
        store.state.close()
    parts: dict[Part, Iterator[str]] = {
        "state": iter([state] if state else []),
        "log": _log_damage(store, advance),
        "tree": _tree_damage(store),
        "cache": _cache_damage(store),
        "sync": _sync_damage(store),
    }
    return [{"part": part, "message": text} for part, found in parts.items() for text in found]


def find_secrets(store: Store, advance: Callable[[int], object]) -> Iterator[Secret]:
    for note_id, note in store.log.notes(0, store.log.count):
        if note and (kind := secret_in(note.text)):
            yield {"id": str(note_id), "kind": kind}
        advance(1)
    for size in level_sizes(store.log.count):
        for block, text in store.summaries.of_size(size):
            if kind := secret_in(text):
                yield {"id": str(block), "kind": kind}


def _log_damage(store: Store, advance: Callable[[int], object]) -> Iterator[str]:
    log, unreadable = store.log, []
    if log.fault:
        yield str(log.fault).removesuffix(" Nothing was changed.")
        return
    for note_id, note in log.notes(0, log.count):
        if not note:
            unreadable.append(note_id)
        advance(1)
    if unreadable:
        yield f"LOG.txt has unreadable records: {named(unreadable)}."
    if log.file.size != log.count * NOTE_WIDTH:
        yield "LOG.txt has a torn or zero-filled end."
    if unerased := store.corrections.unerased:
        yield f"LOG.txt holds redacted text: {named(unerased)}."
    shortened_to = store.state.get("shortened_to")
    changed = set(mismatches(Ledger(store, ""))).difference(unreadable)
    if changed := {n for n in changed if shortened_to is None or n < shortened_to}:
        yield f"LOG.txt has notes that changed after they were synced: {named(sorted(changed))}."


def _tree_damage(store: Store) -> Iterator[str]:
    for size, level in sorted(store.tree.levels.items()):
        if size in store.tree.out_of_step:
            yield f"TREE/{size} is out of step, as after CRLF, trimmed padding or lost bytes."
        elif unreadable := unreadable_slots(store, size):
            yield f"TREE/{size} has {counted(len(unreadable), 'unreadable record')}."
        elif level.size != level.count * level.width:
            yield f"TREE/{size} has a torn or zero-filled end."
        elif level.count > store.log.count // size and not store.log.fault:
            yield f"TREE/{size} has summaries past the end of the log."


def _cache_damage(store: Store) -> Iterator[str]:
    """One that lags is not damaged."""
    with suppress(Busy, OSError), locked(f"{paths.store_cache(store.path)}/lock", 5):
        for kind in () if store.log.fault else (TrigramIndex, KeywordIndex):
            with kind(store) as index:
                try:
                    is_sound = index.rows("PRAGMA quick_check(1)") == [("ok",)]
                except sqlite3.Error:
                    is_sound = False
                if os.path.exists(index.path) and not is_sound:
                    yield f"The index {index.path} is corrupt, and is not used."


def _sync_damage(store: Store) -> Iterator[str]:
    try:
        if not (folder := sync_folder(store)):
            return
        folder.require_mounted()
        seen = survey(folder, None)
        for found in seen.segments:
            try:
                folder.content(found.name, found.id)
            except BadSegment as error:
                seen.rejected[found.name] = str(error)
            except FileNotFoundError:
                continue
    except (MemoError, OSError) as error:
        yield str(error)
        return
    for name, why in sorted(seen.rejected.items())[:_MOST_NAMED]:
        yield f"{folder.path}/{name}: {why}. Its machine publishes it again; you may delete it."
