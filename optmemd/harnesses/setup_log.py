"""Where `setup` has been, since `uninstall` may run without the variables that led it there."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from optmemd.machine import paths
from optmemd.machine.disk import Disk


class Visit(NamedTuple):
    harness: str
    folder: str
    store: str
    made: str  # the topmost folder that setup made on the way, if any


def visits() -> list[Visit]:
    """The recorded setups. None from a damaged record: the usual folders are searched anyway."""
    with suppress(OSError, ValueError, TypeError), open(_path(), "rb") as file:
        return [Visit(*map(str, row)) for row in json.load(file)]
    return []


def remember(store: str, folders: Mapping[str, str]) -> None:
    """Records a setup of the store in these folders, which are by harness."""
    known = visits()
    for harness, folder in folders.items():
        folder = os.path.abspath(folder)
        if all(visit[:3] != (harness, folder, store) for visit in known):
            known.append(Visit(harness, folder, store, _topmost_missing(folder)))
    keep(known)


def keep(remaining: list[Visit]) -> None:
    if not remaining:
        Disk().remove(_path())
    elif remaining != visits():
        Disk().make_folder(paths.base())
        Disk().publish(_path(), [json.dumps(remaining).encode()])


def _topmost_missing(folder: str) -> str:
    return "" if os.path.lexists(folder) else _topmost_missing(os.path.dirname(folder)) or folder


def _path() -> str:
    return f"{paths.base()}/setups-1.json"
