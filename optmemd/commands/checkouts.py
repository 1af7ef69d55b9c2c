"""The one place where a call's project lines are held against a checkout.

`mark_all` goes through whatever a command or a screen gives. Code that fits lines into a number of
bytes gets the same marks earlier, from `Memory.checked`. Lines that are hashed, stored or
summarised pass through neither.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from optmemd.commands.context import Context
from optmemd.commands.reply import Wording
from optmemd.commands.scope import checkout_of, memory_named
from optmemd.core.errors import MemoError
from optmemd.core.lines import has_drifted, name_of
from optmemd.core.results import Line
from optmemd.memory.memory import Memory

if TYPE_CHECKING:
    from optmemd.projects.checkout.inspector import Inspector

T = TypeVar("T")

_PLEA = (
    "A line marked gone, now or branch may not hold in this checkout. If it is wrong, correct it: "
    "{memo} amend {id} 'what is true', or retract {id}."
)


class Checkouts:
    """Those of one call. Git has `seconds` for them all, from when the first is needed."""

    def __init__(self, context: Context, seconds: float, stack: ExitStack) -> None:
        self._context, self._seconds, self._stack = context, seconds, stack
        self._deadline = 0.0
        self.inspectors: dict[str, Inspector | None] = {}  # by store

    def mark(self, memory: Memory, line: Line) -> None:
        if inspector := self._inspector(memory):
            inspector.mark(memory, line)

    def former_paths(self, memory: Memory, path: str) -> list[str]:
        inspector = self._inspector(memory)
        return inspector.former_paths(path) if inspector else []

    def mark_all(self, result: T) -> T:
        by_project: dict[str, list[Line]] = {}
        for line in _project_lines(result):
            by_project.setdefault(line["project"], []).append(line)
        for name, lines in by_project.items():
            with suppress(MemoError, OSError):
                memory = self._context.library.open(memory_named(self._context, name))
                memory.refresh()
                for line in lines:
                    self.mark(memory, line)
        return result

    def _inspector(self, memory: Memory) -> "Inspector | None":
        if memory.project and memory.path not in self.inspectors:
            from optmemd.projects.checkout.inspector import Inspector

            self.inspectors[memory.path] = None
            with suppress(MemoError, OSError):
                project = memory_named(self._context, memory.project)
                if repository := checkout_of(self._context, project):
                    inspector = Inspector(memory, repository, self._seconds_left())
                    self.inspectors[memory.path] = self._stack.enter_context(inspector)
        return self.inspectors.get(memory.path)

    def _seconds_left(self) -> float:
        self._deadline = self._deadline or time.time() + self._seconds
        left, expires = self._deadline - time.time(), self._context.request.expires
        if expires and self._context.library.is_hurried:  # a late hook would lose its notes
            return min(left, (expires / 1000 - time.time()) / 2)
        return left


@contextmanager
def checking(context: Context, seconds: float) -> Iterator[Checkouts]:
    """What git has no time for is left to the daemon."""
    library, outer = context.library, context.library.checkouts
    with ExitStack() as stack:
        library.checkouts = checkouts = Checkouts(context, seconds, stack)
        library.callers_repositories = {}
        try:
            yield checkouts
        finally:
            library.checkouts = outer
    for store, inspector in checkouts.inspectors.items():
        if inspector and not inspector.is_complete:
            context.host.request_indexing(store)


def former_paths(context: Context, files: Sequence[str]) -> list[str]:
    """What these files were called before, which is how older notes know them."""
    if not (checkouts := context.library.checkouts):
        return []
    paths = (os.path.join(context.request.cwd, file) for file in files)
    return [old for path in paths for old in checkouts.former_paths(context.memory, path)]


def plea_to_correct(lines: list[Line], wording: Wording) -> list[str]:
    """The line that ends a hook's notes if one of them is marked."""
    marked = list(filter(has_drifted, lines))
    if wording.request.readonly or not marked:
        return []
    name = name_of(marked[0]) if [line["kind"] for line in marked] == ["note"] else "ID"
    return [_PLEA.format(memo=wording.memo, id=name)]


def plea_bytes(context: Context) -> int:
    """The room to keep for it, whichever of the project's notes it comes to name."""
    if not context.project:
        return 0
    longest = _PLEA.format(
        memo=Wording(context.request).memo, id=context.memory.id_of(context.memory.log.count)
    )
    return len(os.fsencode(longest)) + 1


def _project_lines(value: Any) -> Iterator[Line]:
    if isinstance(value, dict) and "first" in value and "kind" in value:
        if "project" in value:
            yield value  # type: ignore[misc]
    elif isinstance(value, dict | list):
        # A summary that is written from marked lines would store the marks.
        inner = (
            (v for k, v in value.items() if k != "sources") if isinstance(value, dict) else value
        )
        for each in inner:
            if isinstance(each, dict | list):
                yield from _project_lines(each)
