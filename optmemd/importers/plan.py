"""Works out what an import of facts would save, and where. It writes nothing."""

import os
from collections import deque
from collections.abc import Iterator
from functools import cache

from optmemd.core.archive import Archive
from optmemd.core.details import origin_of_import
from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance
from optmemd.core.secrets import secret_in
from optmemd.importers.already_imported import Draft, Earlier, refreshed
from optmemd.importers.destinations import Destination, Placer, Removed, RemovedNotes, name_of
from optmemd.importers.facts import Fact, Reader, reason_for_secret, shown_path
from optmemd.importers.long_texts import notes_from
from optmemd.importers.pipeline import Import, Part, Target
from optmemd.importers.report import (
    Details,
    PartImported,
    SkippedItem,
)
from optmemd.store.config import Config


def import_of_facts(
    target: Target, reader: Reader, only_selects: bool, allow_secret: bool, advance: Advance
) -> Import:
    """Empties `reader.facts`, so that a large import is not held twice.

    With `only_selects`, a flag takes only its own memory's part, even if there is no other.
    """
    library, placer = target.library, target.placer
    groups = _grouped(reader.facts, placer)
    details = Details(
        sources=reader.readings, parts=[], not_chosen=[], skipped=reader.skipped, undated=0
    )
    if target.is_chosen:
        chosen = _chosen(groups, target, only_selects)
        details["not_chosen"] = [name_of(to) for to in groups if to not in chosen]
        groups = {target.memory: deque(fact for to in chosen for fact in groups[to])}
    drafts = {
        to: _drafts(group, _note_bytes(target, to), allow_secret, reader.skipped, advance)
        for to, group in groups.items()
        if not isinstance(to, Removed)
    }
    earlier = Earlier(library, [None, *placer.existing], drafts, advance)
    parts = []
    for to, each in drafts.items():
        removed = RemovedNotes() if target.is_chosen else placer.removed_notes(to)
        new = earlier.new(to, each, removed, is_chosen=target.is_chosen)
        counts = _described(placer, to, len(new), len(each) - len(new))
        parts.append(Part(to, _archive(new), counts, placer.is_new(to)))
        details["parts"].append(counts)
        details["undated"] += sum(not draft.is_dated for draft in new)
    left_out = [to for to in groups if isinstance(to, Removed)]
    return Import(target, parts, left_out, {"skipped": [], "details": details})


def _archive(drafts: list[Draft]) -> Archive:
    drafts = sorted(drafts, key=lambda draft: draft.date)
    origins = {position: draft.origin for position, draft in enumerate(drafts)}
    return Archive([draft.body for draft in drafts], [], {}, {}, origins)


def _described(placer: Placer, to: Destination, new: int, present: int) -> PartImported:
    counts: PartImported = {
        "project": name_of(to),
        "imported": new,
        "already_present": present,
        "is_new": new > 0 and placer.is_new(to),
        "needs_link": new > 0 and placer.has_no_folder(to),
        "private": placer.is_private(to),
    }
    if counts["is_new"] and (folder := placer.folder_of(to)):
        counts["folder"] = shown_path(folder)
    return counts


_Groups = dict[Destination | Removed, deque[Fact]]


def _taken_from(facts: deque[Fact]) -> Iterator[Fact]:
    while facts:
        yield facts.popleft()


def _grouped(facts: deque[Fact], placer: Placer) -> _Groups:
    """The global memory's come first, and the others as their projects are to be started."""
    placed = placer.of_hints(list(dict.fromkeys(fact.project for fact in facts if fact.project)))
    groups: _Groups = {to: deque() for to in (None, *placed.values())}
    for fact in _taken_from(facts):
        groups[placed[fact.project] if fact.project else None].append(fact)
    return {to: each for to, each in groups.items() if each}


def _chosen(groups: _Groups, target: Target, only_selects: bool) -> list[Destination | Removed]:
    """A flag takes all of a source. From one with several projects, it takes only its own part."""
    placer, projects = target.placer, [to for to in groups if to]
    if only_selects or len(projects) > 1:
        if target.memory not in groups and not only_selects:
            raise MemoError(
                "Nothing was imported: this holds several projects, and a flag takes only the part "
                f"of the memory that it names. They are {', '.join(p.name for p in projects)}. "
                "Leave out the flag to import each into its own."
            )
        return [target.memory] if target.memory in groups else []
    for project in projects:
        is_private = not isinstance(project, Removed) and placer.is_private(project)
        if is_private and not placer.is_private(target.memory):
            raise MemoError(
                f"Nothing was imported: these notes belong to {project.name}, which is private, "
                "and the flag names a memory that is not. Leave out the flag."
            )
    return list(groups)


def _note_bytes(target: Target, to: Destination) -> int:
    config = Config() if target.placer.is_new(to) else refreshed(target.library, to).config
    return config.entry_chars


def _drafts(
    facts: deque[Fact], limit: int, allow_secret: bool, skipped: list[SkippedItem], advance: Advance
) -> list[Draft]:
    """Each text once for each date that its source gives it, or else once."""
    machine = os.uname().nodename
    encoded = cache(str.encode)  # one copy of what many notes have in common
    drafts: dict[bytes | tuple[bytes, bytes], Draft] = {}
    for fact in _taken_from(facts):
        advance(1)
        notes = notes_from(fact.text, fact.subject, limit)
        # A subject such as "token" can make a secret of the piece that it is put before.
        if not allow_secret and (secret := next(filter(None, map(secret_in, notes[1:])), None)):
            reason = reason_for_secret(secret)
            skipped.append({"file": fact.source.file, "place": fact.source.spot, "reason": reason})
            continue
        origin = origin_of_import(machine, fact.source)
        for note in notes:
            draft = Draft(note.encode(), encoded(fact.date), fact.is_dated, origin)
            drafts.setdefault((draft.date, draft.text) if fact.is_dated else draft.text, draft)
    dated = {draft.text for draft in drafts.values() if draft.is_dated}
    return [draft for draft in drafts.values() if draft.is_dated or draft.text not in dated]
