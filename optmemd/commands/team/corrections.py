"""Corrections that concern a team's note."""

from collections.abc import Sequence
from contextlib import suppress

from optmemd.commands.context import Context
from optmemd.core.errors import MemoError
from optmemd.memory.marks.corrections import require_readable, require_standing
from optmemd.projects.library import Project
from optmemd.projects.privacy import may_leave
from optmemd.team.copies import Copy, take_over
from optmemd.team.membership import read_listing


def is_shared(context: Context, project: Project, note_ids: Sequence[int]) -> bool:
    """Whether a correction of one of these notes of the call's memory goes to the team."""
    memory = context.memory
    versions = memory.corrections.with_predecessors(note_ids)
    with suppress(MemoError, OSError):  # the correction is saved all the same
        on_branch = read_listing(project.team.store).text_hashes
        is_there = any(Copy(memory, note_id).text_hash in on_branch for note_id in versions)
        return is_there and may_leave(project.own.store, context.library.root)
    return False


def as_own_pairs(context: Context, project: Project, ids: Sequence[str]) -> list[tuple[int, int]]:
    """For `replace` between the project and its team, since no mark leads to another memory."""
    own, team = context.memory, context.library.open(project.team)
    if len(names := context.scope.names) != len(ids):
        raise MemoError(f"Write each id in full, as {project.name}:1 or {project.team.name}:1.")
    team.refresh()
    notes = [
        Copy(team if name == project.team.name else own, int(word.removeprefix("#")))
        for name, word in zip(names, ids, strict=True)
    ]
    for note in notes:
        require_readable(*note)
        require_standing(*note)
    moved = take_over(own, team, [note.id for note in notes if note.memory is team])
    own_ids = [moved[note.id] if note.memory is team else note.id for note in notes]
    return list(dict.fromkeys(zip(own_ids[::2], own_ids[1::2], strict=True)))
