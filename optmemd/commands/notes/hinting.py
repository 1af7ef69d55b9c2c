"""Looks for notes like one that has been saved. Nothing here can fail the note."""

from __future__ import annotations

from optmemd.core.results import Line
from optmemd.machine.settings import is_eager, load_settings
from optmemd.memory.memory import Memory


def hints_for(memory: Memory, note_id: int, with_model: bool = False) -> tuple[list[Line], bool]:
    """The similar notes, and whether the index needs to catch up. Call it outside the lock."""
    try:
        if not note_id or is_eager():
            return [], False
        from optmemd.retrieval.similar import similar_to

        lines, lags = similar_to(memory, note_id, load_settings() if with_model else None)
        would_expire = memory.corrections.would_expire_with
        return [line for line in lines if not would_expire(line["first"], note_id)], lags
    except Exception:  # the note is saved, and its writer must hear so
        return [], False
