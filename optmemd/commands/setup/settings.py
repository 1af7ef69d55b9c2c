"""settings and config: this machine's settings, and the store's sizes."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.reply import Wording, shown_value
from optmemd.commands.setup.daemon import hand_over_key, reload_or_start
from optmemd.core.errors import Unavailable
from optmemd.machine import environment
from optmemd.machine.settings import (
    SETTINGS,
    change_settings,
    is_variable,
    load_settings,
    parse_assignment,
)
from optmemd.memory.change import changing
from optmemd.store.config import DESCRIPTIONS, parse_size

_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL|HEADERS|=.*@", re.IGNORECASE)


class Row(TypedDict):
    name: str
    value: str | int | bool
    description: str


def settings(context: Context, assignments: list[str]) -> list[Row]:
    changes, servers = dict(map(parse_assignment, assignments)), context.host.servers
    if not changes:
        if problem := load_settings().problem:
            raise problem
        return _rows([*SETTINGS, *sorted(load_settings().values)])
    change_settings(changes)
    changed = list(changes)
    if changes.get("search.semantic"):
        changed += _keep_download_variables(changed)
    if changes.get("summarizer.key_env"):
        with suppress(Unavailable):  # status says if the summarizer lacks its key
            hand_over_key(servers)
    if load_settings().summarizer_backend:
        reload_or_start(servers)
    else:
        servers.reload_daemon()
    return _rows(changed)


def _keep_download_variables(assigned: list[str]) -> list[str]:
    """The shell that asks for the model knows the way to it. Gives the settings made from it."""
    kept = {
        f"search.env.{name}": value
        for name, value in sorted(environment.left_out_of_search(load_settings()).items())
        if value.isprintable() and f"search.env.{name}" not in assigned
    }
    change_settings(kept)
    return list(kept)


def _rows(keys: Collection[str]) -> list[Row]:
    values = load_settings().values
    rows = [
        Row(name=key, value=values.get(key, setting.default), description=setting.description)
        for key, setting in SETTINGS.items()
        if key in keys
    ]
    for key in filter(is_variable, keys):
        value = values.get(key, "")
        if value and _SECRET.search(f"{key}={value}"):
            value = "(hidden)"
        part = key.partition(".")[0]
        rows.append({"name": key, "value": value, "description": f"a variable for {part}"})
    return rows


def config(context: Context, assignments: list[str]) -> list[Row]:
    memory = context.memory
    if sizes := dict(map(parse_size, assignments)):
        with changing(memory, needs_state=False) as change:
            context.session.require_waiting()
            change.configure(sizes)
    return [
        {"name": name, "value": getattr(memory.config, name.lower()), "description": description}
        for name, description in DESCRIPTIONS.items()
    ]


def render(result: list[Row], wording: Wording) -> str:
    values = [shown_value(row["value"]) for row in result]
    name_width, value_width = max(len(row["name"]) for row in result), max(map(len, values))
    return "\n".join(
        f"{row['name']:<{name_width}}  {value:<{min(value_width, 12)}}  {row['description']}"
        for row, value in zip(result, values, strict=True)
    )
