"""The notes that are bound to files or commands, and the store's list of those commands.

The list lets the client pass every other command by itself. It is a folder of empty files, one for
each command, named `MEMORY.HASH.HASH` after the runs of letters in its words. It may hold too much,
which only costs time: a command is listed before its note is written, and until that is erased.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

from optmem_client import COMMAND_LIST, word_hashes
from optmemd.core.details import parts_of
from optmemd.core.keys import digest_of
from optmemd.core.names import GLOBAL
from optmemd.machine.disk import Disk
from optmemd.memory.details import details_of
from optmemd.memory.identity import digest_at
from optmemd.memory.kept import while_unchanged
from optmemd.memory.memory import Memory


@while_unchanged
def bound_notes(memory: Memory, field: str) -> dict[int, list[str]]:
    """The items of `files` or `before`, for each standing note that has any. The newest first."""
    log, ids, strays = memory.log, set[int](), set[bytes]()
    for line in memory.store.details.lines_with(field):
        if line.note_id < log.count and digest_at(log, line.note_id) == line.digest:
            ids.add(line.note_id)
        else:  # a restore has taken the note away, and sync may have brought it back elsewhere
            strays.add(line.digest)
    if strays:
        ids.update(n for n, body in log.bodies(0, log.count) if digest_of(body) in strays)
    standing = (n for n in sorted(ids, reverse=True) if not memory.corrections.is_corrected(n))
    return {n: items for n in standing if (items := parts_of(details_of(memory, n).get(field)))}


def list_commands(memory: Memory, fields: Iterable[str]) -> None:
    """Adds those in these texts of `before`. If that fails, their notes come with the result."""
    folder = f"{memory.store_root}/{COMMAND_LIST}"
    for name in _entries(memory, fields):
        if not os.path.exists(f"{folder}/{name}"):
            with suppress(OSError):
                memory.disk.make_folder(folder)
                memory.disk.publish(f"{folder}/{name}", [])


def complete_command_list(memory: Memory) -> None:
    """Adds what the list lacks, as after a restore from a backup."""
    list_commands(memory, _stored(memory))


def prune_command_list(memory: Memory) -> None:
    """Takes out the commands of erased notes. Call it under the memory's lock."""
    unlist_commands(
        memory.store_root, _owner(memory), memory.disk, _entries(memory, _stored(memory))
    )


def unlist_commands(root: str, owner: str, disk: Disk, kept: Iterable[str] = ()) -> None:
    """`owner` is a project's id, or `global`."""
    if os.path.isdir(folder := f"{root}/{COMMAND_LIST}"):
        for name in set(os.listdir(folder)).difference(kept):
            if name.lstrip(".").partition(".")[0] == owner:
                disk.remove(f"{folder}/{name}")


@while_unchanged
def _stored(memory: Memory) -> list[str]:
    return [line.details.get("before") for line in memory.store.details.lines_with("before")]


def _owner(memory: Memory) -> str:
    return os.path.basename(memory.path) if memory.root else GLOBAL


def _entries(memory: Memory, fields: Iterable[str]) -> set[str]:
    entries = set()
    for command in {command for field in fields for command in parts_of(field)}:
        from optmemd.memory.triggers.shell import pattern_of

        if pattern := pattern_of(command):
            # Short options can be combined, and an event may escape what is not ASCII.
            words = " ".join(word for word in pattern if word.isascii() and word[:1] != "-")
            entries.add(".".join([_owner(memory), *sorted(word_hashes(words.encode()))[:8]]))
    return entries
