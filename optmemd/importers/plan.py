"""Works out what an import of facts would save, and where. It writes nothing."""

import os
from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from optmemd.core.archive import Archive
from optmemd.core.details import origin_of_import
from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance
from optmemd.importers.already_imported import Draft, Earlier, refreshed
from optmemd.importers.destinations import Destination, Placer, Removed, RemovedNotes, name_of
from optmemd.importers.facts import Fact, Reader, shown_path
from optmemd.importers.former_notes import former_notes
from optmemd.importers.pipeline import Import, Part, Target
from optmemd.importers.report import (
    Details,
    PartImported,
    SkippedItem,
)
from optmemd.store.config import Config


class _Drafts(NamedTuple):
    """What the facts of one memory come to."""

    whole: list[Draft]  # one for each statement
    unfit: dict[Draft, tuple[Fact, str]]  # those that cannot be notes, and why
    former: dict[Draft, list[list[Draft]]]  # each way in which an earlier release saved one
    quoted: dict[Draft, list[Draft]]  # former notes that are now in one's subject

    @property
    def former_notes(self) -> list[Draft]:
        ways = (way for each in self.former.values() for way in each)
        return list(dict.fromkeys(draft for way in ways for draft in way))


def import_of_facts(target: Target, reader: Reader, only_selects: bool, advance: Advance) -> Import:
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
        to: _drafts(group, _note_bytes(target, to), advance)
        for to, group in groups.items()
        if not isinstance(to, Removed)
    }
    wanted = {to: each.whole + each.former_notes for to, each in drafts.items()}
    earlier = Earlier(library, [None, *placer.existing], wanted, advance)
    parts = []
    for to, each in drafts.items():
        removed = RemovedNotes() if target.is_chosen else placer.removed_notes(to)
        unknown = _unknown(each, to, earlier, removed, target.is_chosen)
        new = [draft for draft in unknown if draft not in each.unfit]
        unfit = [each.unfit[draft] for draft in unknown if draft in each.unfit]
        details["skipped"] += (
            SkippedItem(file=fact.source.file, place=fact.source.spot, reason=reason)
            for fact, reason in unfit
        )
        # A stream cannot be read again, and no text is kept.
        offered = [fact for fact, _ in unfit if not fact.read_from.is_stream]
        counts = _described(placer, to, len(new), len(each.whole) - len(unknown), len(offered))
        parts.append(Part(to, _archive(new), counts, placer.is_new(to), offered))
        details["parts"].append(counts)
        details["undated"] += sum(draft.has_files_date for draft in new)
    left_out = [to for to in groups if isinstance(to, Removed)]
    return Import(target, parts, left_out, {"skipped": [], "details": details})


def _unknown(
    drafts: _Drafts, to: Destination, earlier: Earlier, removed: RemovedNotes, is_chosen: bool
) -> list[Draft]:
    """The statements that no import has brought, in this wording or in a former one."""
    former, texts = drafts.former_notes, {draft.text for draft in drafts.whole}
    erased = earlier.erased(to, former, removed)
    # A note that has the wording of a statement stands for that one alone.
    known = {note for note in former if note.text not in texts}
    known.difference_update(earlier.new(to, former, removed, is_chosen))
    return [
        draft
        for draft in earlier.new(to, drafts.whole, removed, is_chosen)
        if not any(map(earlier.was_redacted, drafts.quoted.get(draft, ())))
        and not any(
            known.issuperset(way) or not erased.isdisjoint(way)
            for way in drafts.former.get(draft, ())
        )
    ]


def _archive(drafts: list[Draft]) -> Archive:
    drafts = sorted(drafts, key=lambda draft: draft.date)
    origins = {position: draft.origin for position, draft in enumerate(drafts)}
    return Archive([draft.body for draft in drafts], [], {}, {}, origins)


def _described(
    placer: Placer, to: Destination, new: int, present: int, offered: int
) -> PartImported:
    counts: PartImported = {
        "project": name_of(to),
        "imported": new,
        "already_present": present,
        "offered": offered,
        "is_new": new + offered > 0 and placer.is_new(to),
        "needs_link": new + offered > 0 and placer.has_no_folder(to),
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


def _drafts(facts: deque[Fact], limit: int, advance: Advance) -> _Drafts:
    """Each statement once for each date that its source gives it, or else once."""
    machine = os.uname().nodename
    encoded = cache(str.encode)  # one copy of what many notes have in common
    drafts: dict[bytes | tuple[bytes, bytes], Draft] = {}
    result = _Drafts([], {}, {}, {})
    for fact in _taken_from(facts):
        advance(1)
        note, origin = fact.note, origin_of_import(machine, fact.source)
        is_fixed = fact.is_dated and not fact.is_revised
        draft = Draft(note.encode(), encoded(fact.date), is_fixed, origin, not fact.is_dated)
        draft = drafts.setdefault((draft.date, draft.text) if is_fixed else draft.text, draft)
        if fact.secret:
            result.unfit.setdefault(draft, (fact, f"it seems to hold {fact.secret}"))
        elif len(draft.text) > limit:
            result.unfit.setdefault(draft, (fact, "too long for one note"))
        for wording in fact.as_formerly if fact.former or len(draft.text) > limit else ():
            notes = former_notes(wording, limit)
            way = [draft._replace(text=each.encode(errors="replace")) for each in notes]
            if wording.is_label:
                result.quoted.setdefault(draft, []).extend(way)
            elif way and way != [draft]:
                result.former.setdefault(draft, []).append(way)
    dated = {draft.text for draft in drafts.values() if draft.is_dated}
    result.whole.extend(each for each in drafts.values() if each.is_dated or each.text not in dated)
    return result
