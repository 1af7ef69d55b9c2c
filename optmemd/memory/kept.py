"""What a process keeps of a memory from one call to the next.

There is one rule: a result is kept while the memory's files have the same signatures.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from optmemd.machine import paths
from optmemd.machine.disk import signature

if TYPE_CHECKING:
    from optmemd.memory.memory import Memory

P = ParamSpec("P")
T = TypeVar("T")

# A file system's clock may tick this slowly, and two writes in one tick can leave one signature.
SETTLED_SECONDS = 2.0
_MOST_RESULTS = 1000


class Kept:
    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._basis: object = None  # of the results. None while they cannot be kept
        self._is_compared = False
        self._refreshed_at = 0.0  # 0 while the memory is closed

    def refresh(self) -> None:
        """Call it before the memory reads its files again."""
        self._is_compared, self._refreshed_at = False, time.time()

    def close(self) -> None:
        self._results, self._basis, self._refreshed_at = {}, None, 0

    def results(self, memory: Memory) -> dict[Hashable, Any]:
        """Those that hold for the memory as it was last refreshed."""
        if memory.store.is_writing or memory.state.fault:
            return {}
        if not self._is_compared:
            basis, self._is_compared = self._basis_of(memory), True
            if basis != self._basis or len(self._results) > _MOST_RESULTS:
                self._results, self._basis = {}, basis
        return self._results if self._basis else {}

    def _basis_of(self, memory: Memory) -> object:
        held = memory.log.file, memory.store.marks.file, *memory.tree.levels.values()
        others = [f"{memory.path}/{name}" for name in ("STATE.db", "DETAILS.txt", "config")]
        try:
            files = [*map(signature, [*others, paths.erased(memory.store_root)])]
        except OSError:
            return None
        files += [file.signature for file in held]
        last_write = max((found[2] for found in files if found), default=0) / 1e9
        is_settled = last_write < self._refreshed_at - SETTLED_SECONDS
        return (files, memory.project, memory.corrections.today) if is_settled else None


def while_unchanged(
    read: Callable[Concatenate[Memory, P], T],
) -> Callable[Concatenate[Memory, P], T]:
    """Keeps what `read` gives until the memory or the day changes. Nobody may modify a result."""

    @wraps(read)
    def keeping(memory: Memory, /, *args: P.args, **kwargs: P.kwargs) -> T:
        results, key = memory.kept.results(memory), (read, *args, *kwargs.items())
        if key not in results:
            result = read(memory, *args, **kwargs)
            if memory.state.fault:  # it failed halfway
                return result
            results[key] = result
        return results[key]  # type: ignore[no-any-return]

    return keeping
