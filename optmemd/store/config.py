"""The store's `config` file. The original stops on any name but these four."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.text import MAX_TEXT_BYTES, is_number, quoted
from optmemd.machine.disk import Disk

MAX_CONFIG_BYTES = 1 << 16

DESCRIPTIONS = {
    "WAKE_LINES": "memory lines in a wake",
    "ENTRY_CHARS": "bytes in a note or summary",
    "PART_CHARS": "bytes of memory lines in one part of a wake, or in a recall",
    "PART_LINES": "memory lines in one part of a wake",
}


class Config(NamedTuple):
    wake_lines: int = 96
    entry_chars: int = MAX_TEXT_BYTES
    part_chars: int = 20000
    part_lines: int = 500


def parse_size(assignment: str) -> tuple[str, int | None]:
    """`NAME = N`, or `NAME =` for the default."""
    name, equals, value = (part.strip() for part in assignment.partition("="))
    name = name.upper()
    if not equals:
        raise MemoError(f"{quoted(assignment)} is not of the form NAME=N. Try WAKE_LINES=96.")
    if name not in DESCRIPTIONS:
        raise MemoError(f"{quoted(name)} is not a size. Use one of {', '.join(DESCRIPTIONS)}.")
    if not value:
        return name, None
    if not is_number(value) or int(value) < 1:
        raise MemoError(f"{name} must be a whole number above 0, not {quoted(value)}.")
    if name == "ENTRY_CHARS" and int(value) > MAX_TEXT_BYTES:
        raise MemoError(
            f"ENTRY_CHARS can be at most {MAX_TEXT_BYTES}, which is what fits a record."
        )
    return name, int(value)


def read_config(path: str) -> Config:
    return _parse(path, _lines(path))


def create_config(path: str, disk: Disk) -> None:
    """Makes the file, which plugins expect. It has only comments, so the defaults hold."""
    if os.path.lexists(path):
        return
    lines = ["# This memory's sizes, at their defaults. Change one with: memo config NAME=N\n"]
    for name, default in zip(DESCRIPTIONS, Config(), strict=True):
        lines.append(f"# {name} = {default}  # {DESCRIPTIONS[name]}\n")
    disk.publish(path, ["".join(lines).encode()])


def change_config(path: str, changes: Mapping[str, int | None], disk: Disk) -> None:
    """Sets sizes, and keeps every other line. A bad line can be fixed by setting its name."""
    lines, remaining = [], dict(changes)
    for line in _lines(path):
        setting, mark, comment = line.partition("#")
        name = setting.partition("=")[0].strip().upper()
        if name not in changes:
            lines.append(line)
        elif value := remaining.pop(name, None):
            lines.append(f"{name} = {value}  {mark}{comment}".rstrip())
    lines += [f"{name} = {value}" for name, value in remaining.items() if value]
    _parse(path, lines)
    disk.publish(path, ["".join(f"{line}\n" for line in lines).encode()])


def _lines(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
    except FileNotFoundError:
        return []
    if len(content) > MAX_CONFIG_BYTES:
        raise MemoError(f"{path} is over {MAX_CONFIG_BYTES} bytes. Keep only its NAME = N lines.")
    return content.splitlines()


def _parse(path: str, lines: list[str]) -> Config:
    values = {}
    for number, line in enumerate(lines, 1):
        if setting := line.partition("#")[0].strip():
            try:
                name, value = parse_size(setting)
                if value is None:
                    raise MemoError(f"{name} has no value. Give it one, or remove the line.")
            except MemoError as error:
                raise MemoError(f"{path} line {number}: {error}") from None
            values[name.lower()] = value
    return Config(**values)
