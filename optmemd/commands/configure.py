"""config and settings: the store's sizes, and this machine's settings."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.machine import settings as machine
from optmemd.store.config import DESCRIPTIONS, change_config, parse_assignment


class Row(TypedDict):
    name: str
    value: machine.Value
    description: str


def config(context: Context, assignments: list[str]) -> list[Row]:
    store = context.store
    if changes := dict(map(parse_assignment, assignments)):
        with context.writing():
            change_config(f"{store.path}/config", changes, store.disk)
    return [
        {"name": name, "value": getattr(store.config, name.lower()), "description": description}
        for name, description in DESCRIPTIONS.items()
    ]


def settings(assignments: list[str]) -> list[Row]:
    if changes := dict(map(machine.parse_assignment, assignments)):
        machine.change_settings(changes)
    current = machine.load_settings()
    if current.problem and not changes:
        raise current.problem
    return [
        {"name": key, "value": current.values.get(key, default), "description": description}
        for key, (default, description, *_) in machine.SETTINGS.items()
        if key in changes or not changes
    ]
