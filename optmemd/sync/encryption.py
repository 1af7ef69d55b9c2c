"""Turns a plain folder into an encrypted one, in place.

The memory and the machines keep their ids. Each machine publishes all that it holds again under the
key, and deletes its own plain files. Another's go only if they were taken in before the switch:
afterwards, anyone could have written them.
"""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from optmemd.core.errors import Damaged
from optmemd.core.progress import Advance
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.lock import locked
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.projects.privacy import is_shared
from optmemd.sync.format.bulletins import NAME as BULLETINS
from optmemd.sync.format.bulletins import take_in_bulletins
from optmemd.sync.format.folder import Folder, is_in_transit, read_file
from optmemd.sync.format.segments import SEGMENT_FORMAT, BadSegment
from optmemd.sync.projects.journal import NAME as JOURNAL
from optmemd.sync.projects.rounds import ProjectsRound
from optmemd.sync.projects.shelf import NAME as SHELF
from optmemd.sync.projects.shelf import ProjectFolder, Shelf
from optmemd.sync.replica.ledger import own_subfolders
from optmemd.sync.replica.replica import ROUND_LOCK_SECONDS, Replica
from optmemd.sync.rounds import full_round

_ANY_SIZE = 1 << 30


class _Sparing(Disk):
    """Changes no file in one folder, so that a round there publishes no more plain text."""

    def __init__(self, folder: str) -> None:
        self._prefix = f"{folder}/"
        self.needless: set[str] = set()  # what the round would have deleted

    def publish(self, path: str, chunks: Iterable[bytes], mode: int = 0o600) -> None:
        # The journal would say that the folder has what was not written.
        if not path.startswith(self._prefix) and os.path.basename(path) != JOURNAL:
            super().publish(path, chunks, mode)

    def remove(self, path: str) -> None:
        if path.startswith(self._prefix):
            self.needless.add(path.removeprefix(self._prefix))
        else:
            super().remove(path)


def take_in_everything(memory: Memory, plain: Folder, advance: Advance) -> set[str]:
    """Gives the files of which this store now lacks nothing."""
    root, disk = memory.path, _Sparing(plain.path)
    folder = Folder(plain.path, plain.memory, None, disk)
    folder.require_mounted()
    segments = {f"{SHELF}/{file.name}" for file in Shelf(folder).all_files("segment")}
    beside_segments = set(plain_files(folder, root)) - segments - folder.files().keys()
    taken = {name for name in beside_segments if _is_whole(folder, name)}
    take_in_bulletins(root, folder)
    taken |= _take_in(memory, folder, advance)
    projects = ProjectsRound(memory, folder, advance)
    projects.run()
    for failure in projects.failures.values():
        raise failure
    shelf, catalog = Shelf(folder), read_catalog(root)
    for project in catalog.projects():
        if is_shared(catalog, project.id):
            with Memory(project.store, memory.disk, root) as its_memory:
                taken |= _take_in(its_memory, ProjectFolder(shelf, project.id), advance)
    return taken | disk.needless


def begin(memory_id: str, taken: Iterable[str], disk: Disk) -> None:
    """Records that plain files are to be cleaned up, and which of other machines may go."""
    disk.make_folder(paths.sync_keys())
    names = sorted({*taken, *_taken(memory_id)})
    disk.publish(paths.unfinished_encryption(memory_id), [json.dumps(names).encode()])


def clean_up(memory: Memory, folder: Folder, advance: Advance) -> None:
    """Publishes everything under the key, and only then deletes plain files."""
    root, disk = memory.path, folder.disk
    with locked(f"{root}/.sync-projects.lock", ROUND_LOCK_SECONDS):
        disk.remove(f"{root}/{JOURNAL}")  # it takes the plain listings for published
    for failure in full_round(memory, folder, advance).failures.values():
        raise failure
    taken, own = _taken(folder.memory), own_subfolders(memory)
    doomed = [name for name in plain_files(folder, root) if name in taken or is_of(own, name)]
    for name in doomed:
        folder.remove(name)
    for place in {os.path.dirname(name) for name in doomed}:
        disk.sync_folder(f"{folder.path}/{place}")
    for former in own - {memory.state.meta.machine}:
        with suppress(OSError):  # or other machines would wait for it to follow
            os.rmdir(f"{folder.path}/{former}")
    disk.remove(paths.unfinished_encryption(folder.memory))


def _take_in(memory: Memory, folder: Folder, advance: Advance) -> set[str]:
    replica = Replica(memory, folder)
    replica.run(advance, verify=True)
    if memory.state.meta.damaged:
        raise Damaged(f"A note in {memory.path} is damaged, and the plain files can restore it.")
    present = {name: folder.location(name) for name in folder.files() if not is_in_transit(name)}
    unread = set(replica.take_in_all(advance))
    return {location for name, location in present.items() if name not in unread}


def _is_whole(folder: Folder, name: str) -> bool:
    with suppress(BadSegment, FileNotFoundError):
        if (data := read_file(f"{folder.path}/{name}", _ANY_SIZE)).startswith(PLAIN):
            folder.codec.unwrap(data, _ANY_SIZE)
        return not is_in_transit(name)
    return False


def _taken(memory_id: str) -> set[str]:
    path = paths.unfinished_encryption(memory_id)
    with suppress(FileNotFoundError, ValueError, TypeError), open(path, "rb") as file:
        return set(json.load(file))
    return set()


_STARTS = [b"OPTMEMSG%c" % version for version in range(1, SEGMENT_FORMAT + 1)]
PLAIN, _SEALED = (tuple(start + kind for start in _STARTS) for kind in (b"P", b"E"))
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
            start = read_file(f"{folder.path}/{name}", len(PLAIN[0]))
            if start in PLAIN or (has_our_name and start not in _SEALED):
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
