"""Works out what an import of facts would save, and where. It writes nothing."""

import os
from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from optmemd.core.archive import Archive
from optmemd.core.errors import MemoError
from optmemd.core.origins import Origin, origin_of_import
from optmemd.core.progress import Advance
from optmemd.core.secrets import secret_in
from optmemd.importers.already_imported import Draft, Earlier
from optmemd.importers.destinations import Destination, Placer, Removed, RemovedNotes
from optmemd.importers.facts import Fact, Skipped, reason_for_secret
from optmemd.importers.long_texts import notes_from
from optmemd.projects.library import Library
from optmemd.store.config import Config


class Choice(NamedTuple):
    """The memory that a flag names."""

    memory: Destination
    only_selects: bool  # its own part, even if there is no other project's


class Part(NamedTuple):
    to: Destination
    new: list[Draft]  # by date
    already_present: int

    @property
    def archive(self) -> Archive:
        origins = {position: draft.origin for position, draft in enumerate(self.new)}
        return Archive([draft.body for draft in self.new], [], {}, {}, origins)


class Plan(NamedTuple):
    parts: list[Part]
    removed: list[str]  # the projects that stay out for that reason
    not_chosen: list[str | None]  # those that a flag leaves out
    skipped: list[Skipped]


def plan(
    library: Library,
    placer: Placer,
    facts: deque[Fact],
    choice: Choice | None,
    allow_secret: bool,
    advance: Advance,
) -> Plan:
    """Empties `facts`, so that a large import is not held twice."""
    groups = _grouped(facts, placer)
    not_chosen: list[str | None] = []
    if choice:
        chosen = _chosen(groups, choice, placer)
        not_chosen = [to.name if to else None for to in groups if to not in chosen]
        groups = {choice.memory: deque(fact for to in chosen for fact in groups[to])}
    skipped: list[Skipped] = []
    drafts = {
        to: _drafts(group, _note_bytes(library, placer, to), allow_secret, skipped, advance)
        for to, group in groups.items()
        if not isinstance(to, Removed)
    }
    earlier = Earlier(library, [None, *placer.existing], drafts, advance)
    parts = []
    for to, each in drafts.items():
        removed = RemovedNotes() if choice else placer.removed_notes(to)
        new = earlier.new(to, each, removed, is_chosen=choice is not None)
        parts.append(Part(to, sorted(new, key=lambda draft: draft.date), len(each) - len(new)))
    return Plan(parts, [to.name for to in groups if isinstance(to, Removed)], not_chosen, skipped)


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


def _chosen(groups: _Groups, choice: Choice, placer: Placer) -> list[Destination | Removed]:
    """A flag takes all of a source. From one with several projects, it takes only its own part."""
    projects = [to for to in groups if to]
    if choice.only_selects or len(projects) > 1:
        if choice.memory not in groups and not choice.only_selects:
            raise MemoError(
                "Nothing was imported: this holds several projects, and a flag takes only the part "
                f"of the memory that it names. They are {', '.join(p.name for p in projects)}. "
                "Leave out the flag to import each into its own."
            )
        return [choice.memory] if choice.memory in groups else []
    for project in projects:
        is_private = not isinstance(project, Removed) and placer.is_private(project)
        if is_private and not placer.is_private(choice.memory):
            raise MemoError(
                f"Nothing was imported: these notes belong to {project.name}, which is private, "
                "and the flag names a memory that is not. Leave out the flag."
            )
    return list(groups)


def _note_bytes(library: Library, placer: Placer, to: Destination) -> int:
    if placer.is_new(to):
        return Config().entry_chars
    memory = library.open(to)
    memory.refresh()
    return memory.config.entry_chars


def _drafts(
    facts: deque[Fact], limit: int, allow_secret: bool, skipped: list[Skipped], advance: Advance
) -> list[Draft]:
    """Each text once for each date that its source gives it, or else once."""
    machine = os.uname().nodename
    shared, encoded = cache(str), cache(str.encode)  # one copy of what many notes have in common
    drafts: dict[bytes | tuple[bytes, bytes], Draft] = {}
    for fact in _taken_from(facts):
        advance(1)
        notes = notes_from(fact.text, fact.subject, limit)
        # A subject such as "token" can make a secret of the piece that it is put before.
        if not allow_secret and (secret := next(filter(None, map(secret_in, notes[1:])), None)):
            skipped.append(Skipped(fact.source.file, fact.source.spot, reason_for_secret(secret)))
            continue
        host, harness, spot, file = origin_of_import(machine, fact.source)
        origin = Origin(shared(host), shared(harness), spot, shared(file))
        for note in notes:
            draft = Draft(note.encode(), encoded(fact.date), fact.is_dated, origin)
            drafts.setdefault((draft.date, draft.text) if fact.is_dated else draft.text, draft)
    dated = {draft.text for draft in drafts.values() if draft.is_dated}
    return [draft for draft in drafts.values() if draft.is_dated or draft.text not in dated]
