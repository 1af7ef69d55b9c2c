"""Reads TOML. Importing `tomllib` would add half to a direct call, so plain files go without it."""

from __future__ import annotations

from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _NotPlain(Exception):
    pass


def parse_toml(text: str) -> dict[str, Any]:
    """Gives and raises what `tomllib.loads` does."""
    with suppress(_NotPlain):
        return _plain_document(text)
    import tomllib

    return tomllib.loads(text)


def _plain_document(text: str) -> dict[str, Any]:
    """As `memo settings` and `memo sync` write it: `[a]`, `[a."b"]` and `key = value`."""
    document: dict[str, Any] = {}
    table = document
    for line in text.split("\n"):
        if not line.isprintable():
            raise _NotPlain
        if line.startswith("[") and line.endswith("]"):
            outer, dot, inner = line[1:-1].partition(".")
            parent = document.setdefault(_key(outer), {}) if dot else document
            table = {}
            _add(parent, _key(inner if dot else outer), table)
        elif line and not line.startswith("#"):
            key, _, value = line.partition(" = ")
            _add(table, _key(key), _value(value))
    return document


def _add(table: object, key: str, value: object) -> None:
    if not isinstance(table, dict) or key in table:
        raise _NotPlain
    table[key] = value


def _key(text: str) -> str:
    return text if text.isascii() and text.isidentifier() else _string(text)


def _value(text: str) -> str | int | bool:
    if text in ("true", "false"):
        return text == "true"
    if text.isascii() and text.isdigit() and (text == "0" or not text.startswith("0")):
        return int(text)
    return _string(text)


def _string(text: str) -> str:
    content = text[1:-1]
    if text != f'"{content}"' or '"' in content or "\\" in content:
        raise _NotPlain
    return content
