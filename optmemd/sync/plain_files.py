"""Finds the files that optmemd wrote to a sync folder without encryption."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from optmemd.projects.catalog import read_catalog
from optmemd.sync.bulletins import NAME as BULLETINS
from optmemd.sync.folder import Folder, read_file
from optmemd.sync.segments import FORMAT_VERSION
from optmemd.sync.shelf import NAME as SHELF

PLAIN, _SEALED = (b"OPTMEMSG" + bytes([FORMAT_VERSION]) + kind for kind in (b"P", b"E"))
_SEGMENT = re.compile(r"\.?[0-9a-f]{32}\.seg")
_ON_SHELF = re.compile(r"\.?([0-9a-f]{16})\.")
_SUBFOLDER = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])")


def plain_files(folder: Folder, root: str) -> list[str]:
    """Their paths from the top of the folder. A file is ours by its name, or by how it starts."""
    found = []
    projects = read_catalog(root).records if folder.key else ()
    sealed_tags = set(map(folder.codec.disguised, projects))  # a `.held` file has no content
    for name in [*folder.files(), *_files_in(folder, SHELF), *_files_in(folder, BULLETINS)]:
        place, _, file = name.partition("/")
        if place == SHELF:
            has_our_name = bool((tag := _ON_SHELF.match(file)) and tag[1] not in sealed_tags)
        else:
            has_our_name = bool((_ON_SHELF if place == BULLETINS else _SEGMENT).match(file))
        with suppress(FileNotFoundError, PermissionError):
            start = read_file(f"{folder.path}/{name}", len(PLAIN))
            if start == PLAIN or (has_our_name and start != _SEALED):
                found.append(name)
    return found


def is_of(subfolders: Collection[str], name: str) -> bool:
    """Whether that machine wrote the file. One that names no machine is every machine's."""
    place, _, file = name.partition("/")
    named = _SUBFOLDER.findall(file)
    owners = {SHELF: named[1:], BULLETINS: named}.get(place, [place[:16]])
    return not owners or any(owner in subfolders for owner in owners)


def _files_in(folder: Folder, place: str) -> Iterator[str]:
    if os.path.isdir(path := f"{folder.path}/{place}") and not os.path.islink(path):
        for entry in list(os.scandir(path)):
            if entry.is_file(follow_symlinks=False):
                yield f"{place}/{entry.name}"
