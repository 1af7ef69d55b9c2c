"""What is amiss with a memory's corrections, for status and check to report."""

import os
from contextlib import suppress

from optmemd.core.errors import Busy
from optmemd.core.text import counted
from optmemd.machine import paths
from optmemd.memory.memory import Memory


def problems_with_corrections(memory: Memory) -> list[str]:
    found = _marks_missing_from_state(memory), _unfinished_erasure(memory)
    return [problem for problem in found if problem]


def _marks_missing_from_state(memory: Memory) -> str | None:
    if memory.state.fault or not memory.marks.known.unrecorded:
        return None
    with suppress(Busy, OSError), memory.store.locked(1):  # a correction may be under way
        memory.refresh(despite_damage=True)
    if not (missing := len(memory.marks.known.unrecorded)):
        return None
    return (
        f"STATE.db lacks {counted(missing, 'correction or pin', 'corrections or pins')}: it was "
        "deleted, restored from an older copy, or could not be written. They still apply, from "
        "MARKS.txt. The next write puts them back, as does memo check --repair."
    )


def _unfinished_erasure(memory: Memory) -> str | None:
    is_unswept = not memory.root and os.path.exists(paths.unswept_marker(memory.path))
    if not memory.marks.known.erased_digests and not is_unswept:
        return None
    from optmemd.memory.redaction.erasure import is_unfinished

    if not is_unswept and not is_unfinished(memory):
        return None
    return (
        "An erasure is unfinished: a redacted text is hidden, but may still be on disk. Each write "
        "tries to finish it, which needs free space of twice the size of STATE.db. "
        "memo check --repair tries now, and names what is in the way."
    )
