"""config: the store's sizes."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.memory.change import changing
from optmemd.store.config import DESCRIPTIONS, parse_assignment


class Row(TypedDict):
    name: str
    value: str | int | bool
    description: str


def config(context: Context, assignments: list[str]) -> list[Row]:
    memory = context.memory
    if sizes := dict(map(parse_assignment, assignments)):
        with changing(memory, needs_state=False) as change:
            context.session.require_waiting()
            change.configure(sizes)
    return [
        {"name": name, "value": getattr(memory.config, name.lower()), "description": description}
        for name, description in DESCRIPTIONS.items()
    ]
