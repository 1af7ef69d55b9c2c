"""Bulletins: what holds for a whole store, whatever its memories. It is all hashes.

Each machine keeps one in `bulletins-1/`, with every erasure and private place that it knows of.
"""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.projects.apply_catalog import reorganising
from optmemd.projects.catalog import read_catalog
from optmemd.projects.privacy import adopt_places
from optmemd.projects.records import checked_clocks
from optmemd.store.erased import Erased, add_erased, erased_from, read_erased
from optmemd.sync.format.folder import Folder, Paused, is_in_transit, read_file
from optmemd.sync.format.segments import MAX_SEGMENT_BYTES, BadSegment
from optmemd.sync.replica.ledger import subfolders_of

NAME = "bulletins-1"
FORMAT_VERSION = 1
_OWNER = re.compile(r"([0-9a-f]{16})\.[0-9a-f]{8}")  # sync tools add to both ends of a name


class Bulletin(NamedTuple):
    erased: Erased
    place_clocks: Mapping[str, int]


class Posted(NamedTuple):
    name: str
    owner: str  # the subfolder of the machine that wrote it
    bulletin: Bulletin | None  # None if it cannot be read, as while it is on its way


def read_bulletins(folder: Folder) -> list[Posted]:
    path, found = f"{folder.path}/{NAME}", []
    if os.path.islink(path):
        raise Paused(f"Sync is paused: {path} is a link. Remove it.")
    for name in sorted(os.listdir(path)) if os.path.isdir(path) else ():
        if owner := _OWNER.search(name):
            bulletin = None if is_in_transit(name) else _read(folder, f"{path}/{name}")
            found.append(Posted(name, owner[1], bulletin))
    return found


def take_in_bulletins(root: str, folder: Folder) -> None:
    """Before anything is published. `finish_erasures` then erases what is new."""
    bulletins = [each.bulletin for each in read_bulletins(folder) if each.bulletin]
    for bulletin in bulletins:
        add_erased(root, bulletin.erased, folder.disk)
    for _, clocks in bulletins:
        known = read_catalog(root).place_clocks if clocks else {}
        if any(clock > known.get(place, 0) for place, clock in clocks.items()):
            with reorganising(root, folder.disk) as catalog:
                adopt_places(catalog, clocks)


def publish_bulletin(root: str, folder: Folder) -> None:
    """Even an empty one, which tells the others that this machine reads theirs."""
    if not (ours := subfolders_of(root)):
        return
    posted, clocks = read_bulletins(folder), {}
    with suppress(MemoError):  # with a damaged catalog, erasures must still get out
        clocks = read_catalog(root).place_clocks
    bulletin = Bulletin(read_erased(root), clocks)
    kept = next((each for each in posted if each[1:] == (ours[-1], bulletin)), None)
    if not kept:
        _write(folder, ours[-1], bulletin)
    for each in posted:
        is_outdone = not each.bulletin or _outdoes(bulletin, each.bulletin)
        if each != kept and each.owner == ours[-1] and is_outdone:
            folder.remove(f"{NAME}/{each.name}")


def owners_behind(root: str, folder: Folder, owners: list[str]) -> set[str]:
    """Those of the machines whose bulletins lack an erasure or a private place, or are missing."""
    posted = read_bulletins(folder)
    ours = Bulletin(read_erased(root), read_catalog(root).place_clocks)
    return set(owners) - {
        each.owner for each in posted if each.bulletin and _outdoes(each.bulletin, ours)
    }


def _outdoes(one: Bulletin, other: Bulletin) -> bool:
    clocks = other.place_clocks.items()
    has_places = all(one.place_clocks.get(place, 0) >= clock for place, clock in clocks)
    return has_places and one.erased.covers(other.erased)


def _write(folder: Folder, owner: str, bulletin: Bulletin) -> None:
    """Under a new name, so that no file is ever changed on two machines."""
    fields = {
        "version": FORMAT_VERSION,
        "memory": folder.memory,
        "erased": bulletin.erased.lines(),
        "private_places": bulletin.place_clocks,
    }
    name = f"{owner}.{os.urandom(4).hex()}.bul"
    folder.publish(NAME, name, folder.codec.wrap(json.dumps(fields).encode()))


def _read(folder: Folder, path: str) -> Bulletin | None:
    malformed = ValueError, LookupError, TypeError, AttributeError, RecursionError
    with suppress(BadSegment, OSError, *malformed):
        fields = json.loads(folder.codec.unwrap(read_file(path, MAX_SEGMENT_BYTES + 1)))
        if (fields["version"], fields["memory"]) == (FORMAT_VERSION, folder.memory):
            return Bulletin(erased_from(fields["erased"]), checked_clocks(fields["private_places"]))
    return None
