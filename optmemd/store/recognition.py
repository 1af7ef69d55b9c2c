"""Tells a store, even a damaged or half-made one, from a folder of other things."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Set
from contextlib import suppress

from optmemd.core.errors import MemoError
from optmemd.core.text import quoted
from optmemd.machine import paths
from optmemd.store.config import DESCRIPTIONS

_HEAD_BYTES = 1 << 16

# What operating systems, git and sync tools leave in a folder that its owner takes for empty.
_LITTER = re.compile(
    r"\.(DS_Store|_.*|localized|fseventsd|Spotlight-V100|TemporaryItems|Trash.*|directory|nfs\w+"
    r"|git|gitattributes|gitignore|gitkeep|keep|stfolder|stignore|stversions|dropbox.*)"
    r"|lost\+found|Icon\r|Thumbs\.db|desktop\.ini"
)
_OUR_NAME = re.compile(
    r"TREE|PRIVATE|(MARKS|ERASED|DETAILS)\.txt|ORIGINS\.dat|STATE\.db(-journal)?|\..+\.[0-9a-f]{8}\.tmp"
    r"|\.(lock|epochs|dates|leases|budgets|bookmarks|hook-lines)"
    r"|\.(subfolders|used|erasures-1|projects-(changed|synced))"
    r"|\.(details|commands-1|learned-1|swept|unswept|followed|(erased|summarize|sync|sync-projects)\.lock)"
)
_ANYONES_NAMES = {"LOG.txt", "config", "projects", "backups", "set-aside"}
_MAIN_NAMES = {
    "LOG.txt",
    "TREE",
    ".lock",
    ".epochs",
    "STATE.db",
    "MARKS.txt",
    "DETAILS.txt",
    "ORIGINS.dat",
}
_HEAD_OF_A_NEW_LOG = re.compile(rb"(#0?( [\d-]*)?)?\0*")  # empty, torn or zeroed
_TELLING_CONTENTS = {
    "LOG.txt": rb"#\d+ \d{4}-\d\d-\d\d ",
    "config": rb"(?im)^[#\s]*(%s)\s*=" % "|".join(DESCRIPTIONS).encode(),
    "projects/catalog.json": rb'"removed_while_private"',
}


def refuse_foreign_folder(path: str) -> None:
    if not (names := _names_in(path)) or _is_store(path, names):
        return
    inner = (f"{path}/{name}" for name in ("memory", ".optmem/memory"))
    meant = next((each for each in inner if _is_store(each, _names_in_if_any(each))), None)
    advice = (
        f"Set MEMORY_DIR to {meant}, which has one."
        if meant
        else "Set MEMORY_DIR to your memory's folder. For a new memory, name an empty or new "
        "folder and run memo init."
    )
    example = min(names, key=lambda name: (bool(_OUR_NAME.fullmatch(name)), name))
    raise MemoError(
        f"No memory at {path}: it holds other things, such as {quoted(example)}, and was left "
        f"untouched. {advice}"
    )


def _is_store(path: str, names: Set[str]) -> bool:
    """It holds only what a store does, or something that only a store does."""
    ours = set(filter(_OUR_NAME.fullmatch, names))
    return (
        bool(ours and names <= ours | _ANYONES_NAMES)
        or bool(names == {"LOG.txt"} and _HEAD_OF_A_NEW_LOG.fullmatch(_head(f"{path}/LOG.txt")))
        or len(names & _MAIN_NAMES) > 1
        or any(re.search(sign, _head(f"{path}/{name}")) for name, sign in _TELLING_CONTENTS.items())
        or _has_a_project(path)
        or paths.is_project_store(path)
    )


def _has_a_project(path: str) -> bool:
    folder = paths.projects(path)
    stores = filter(paths.is_project_store, (f"{folder}/{n}" for n in _names_in_if_any(folder)))
    return any(_names_in_if_any(store) & _MAIN_NAMES for store in stores)


def _names_in(folder: str) -> set[str]:
    return {name for name in os.listdir(folder) if not _LITTER.fullmatch(name)}


def _names_in_if_any(folder: str) -> set[str]:
    with suppress(OSError):
        return _names_in(folder)
    return set()


def _head(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES).removeprefix(BOM_UTF8)
