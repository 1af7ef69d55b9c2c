"""What a process keeps of a memory from one call to the next.

There is one rule: a result is kept while the memory's files have the same signatures.
"""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from optmemd.machine import paths
from optmemd.machine.disk import signature
from optmemd.memory.memory import Kept, Memory

P = ParamSpec("P")
T = TypeVar("T")

# A file system's clock may tick this slowly, and two writes in one tick can leave one signature.
SETTLED_SECONDS = 2.0
_MOST_RESULTS = 1000


def while_unchanged(
    read: Callable[Concatenate[Memory, P], T],
) -> Callable[Concatenate[Memory, P], T]:
    """Keeps what `read` gives until the memory or the day changes. Nobody may modify a result."""

    @wraps(read)
    def keeping(memory: Memory, /, *args: P.args, **kwargs: P.kwargs) -> T:
        results, key = _results(memory), (read, *args, *kwargs.items())
        if key not in results:
            result = read(memory, *args, **kwargs)
            if memory.state.fault:  # it may have failed halfway
                return result
            results[key] = result
        return results[key]  # type: ignore[no-any-return]

    return keeping


def _results(memory: Memory) -> dict[Hashable, Any]:
    """Those that hold for the memory as it was last refreshed."""
    if memory.store.is_writing or memory.state.fault:
        return {}
    if not (kept := memory.kept).is_compared:
        basis = _basis_of(memory)
        holds = basis == kept.basis and len(kept.results) < _MOST_RESULTS
        memory.kept = kept = Kept(kept.results if holds else {}, basis, is_compared=True)
    return kept.results if kept.basis else {}


def _basis_of(memory: Memory) -> object:
    """None if nothing can be kept."""
    held = memory.log.file, memory.store.marks.file, *memory.tree.levels.values()
    others = [f"{memory.path}/{name}" for name in ("STATE.db", "DETAILS.txt", "config")]
    try:
        files = [*map(signature, [*others, paths.erased(memory.store_root)])]
    except OSError:
        return None
    files += [file.signature for file in held]
    last_write = max((found[2] for found in files if found), default=0)
    is_settled = last_write < memory.refreshed_at - SETTLED_SECONDS * 1e9
    return (files, memory.project, memory.corrections.today) if is_settled else None
