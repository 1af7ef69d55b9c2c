"""Remembers the budgets of wakes that got less than a whole one. Their tiles need summaries too."""

from __future__ import annotations

from contextlib import suppress
from typing import Literal, NamedTuple

from optmemd.memory.memory import Memory

Reader = Literal["hook", "shared-hook", "shared-wake"]
_VERSION = "1"
_HINT_BYTES = 256


class Budget(NamedTuple):
    lines: int
    bytes: int  # 0 for any number


def remember_budget(memory: Memory, reader: Reader, budget: Budget) -> None:
    budgets = recent_budgets(memory)
    if budgets.get(reader) == budget:
        return
    budgets[reader] = budget
    entries = (f"{name}:{each.lines}:{each.bytes}" for name, each in budgets.items())
    with suppress(OSError), open(memory.disk.open_for_writing(_hint(memory)), "w") as file:
        file.write(" ".join([_VERSION, *entries]).ljust(_HINT_BYTES))


def recent_budgets(memory: Memory) -> dict[str, Budget]:
    """The last of each reader."""
    try:
        with open(_hint(memory), "rb", buffering=0) as file:
            version, *entries = file.read(_HINT_BYTES).decode().split()
        fields = [entry.split(":") for entry in entries]
        budgets = {name: Budget(int(lines), int(size)) for name, lines, size in fields}
    except (OSError, ValueError):
        return {}
    return budgets if version == _VERSION else {}


def _hint(memory: Memory) -> str:
    return f"{memory.path}/.budgets"
