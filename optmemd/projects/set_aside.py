"""`set-aside/`: notes that no memory may keep, and that nobody meant to lose."""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from optmemd.core.archive import FORMAT, VERSION
from optmemd.core.progress import unwatched
from optmemd.core.records import Body
from optmemd.machine.disk import Disk
from optmemd.memory.archive.export import entries_of
from optmemd.memory.memory import Memory

MOVED = "moved"
_PRIVATE, _EXPORT = "-private", ".jsonl"
_LINES = ".txt"  # dated lines, the earlier form
_WHY = {
    False: "A project was removed on another machine, which had not seen some notes written here.",
    True: "This store was restored from before it moved some notes, and lacks their new memory.",
}


def save(root: str, label: str, memory: Memory, ids: Sequence[int], is_private: bool) -> None:
    """As an export, with their pins and last days. `label` is a project's id, or `MOVED`."""
    if ids:
        memory.disk.make_folder(_folder(root))
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}-{label}"
        header = {"type": FORMAT, "version": VERSION, "config": {}, "set_aside": True}
        entries = [header, *entries_of(memory, ids, unwatched)]
        path = f"{_folder(root)}/{name}{_PRIVATE * is_private}{_EXPORT}"
        memory.disk.publish(path, (_encoded(entry) + b"\n" for entry in entries))


def notices(root: str) -> list[str]:
    """Until the user has dealt with each file."""
    return [
        f"{_WHY[_is_of_moves(path)]} They were set aside in {path}. Delete that file, or first "
        f"import it with --here or --project NAME{'. They may be private' * _is_private(path)}."
        for path in _files(root)
    ]


def may_be_private(root: str, path: str) -> bool:
    return _is_private(path) and os.path.realpath(path) in map(os.path.realpath, _files(root))


def moved_bodies(root: str) -> list[bytes]:
    lines = (line for path in filter(_is_of_moves, _files(root)) for line in _lines(path))
    return list(filter(None, map(_body_in, lines)))


def drop_lines(
    root: str, is_dropped: Callable[[Body], bool], disk: Disk, only_moved: bool = False
) -> None:
    for path in filter(_is_of_moves if only_moved else None, _files(root)):
        lines = _lines(path)
        kept = [line for line in lines if not ((body := _body_in(line)) and is_dropped(body))]
        if kept == lines:
            continue
        if path.endswith(_EXPORT):
            kept = list(_renumbered(kept))
        if kept:
            disk.publish(path, (line + b"\n" for line in kept))
        else:
            disk.remove(path)


def _body_in(line: bytes) -> Body:
    """The note that a line of either form holds. Empty for an export's other lines."""
    if not (entry := _entry_in(line)):
        return Body(line)
    return Body(f"{entry['date']} {entry['text']}".encode() if entry.get("type") == "note" else b"")


def _entry_in(line: bytes) -> dict[str, Any]:
    with suppress(ValueError, TypeError):  # the user may have edited the file
        return dict(json.loads(line))
    return {}


def _renumbered(lines: list[bytes]) -> Iterator[bytes]:
    """An export that has lost some notes. Nothing, if it has lost them all."""
    entries = list(map(_entry_in, lines))
    notes = (entry for entry in entries if entry.get("type") == "note")
    new = {entry["id"]: position for position, entry in enumerate(notes)}
    for line, entry in zip(lines, entries, strict=True) if new else ():
        if "id" in entry:
            if entry["id"] not in new:
                continue
            entry["id"] = new[entry["id"]]
        if "fine_beside" in entry:
            entry["fine_beside"] = [new[other] for other in entry["fine_beside"] if other in new]
        if "notes" in entry:
            entry["notes"] = len(new)
        yield _encoded(entry) if entry else line


def _encoded(entry: object) -> bytes:
    return json.dumps(entry, ensure_ascii=False).encode()


def remove_leftovers(root: str, disk: Disk) -> None:
    """What a crash left of a file."""
    for name in _names(root):
        if name.startswith(".") and name.endswith(".tmp"):
            disk.remove(f"{_folder(root)}/{name}")


def _lines(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        return file.read().splitlines()


def _is_of_moves(path: str) -> bool:
    return os.path.splitext(path)[0].endswith(MOVED + _PRIVATE)


def _is_private(path: str) -> bool:
    return os.path.splitext(path)[0].endswith(_PRIVATE)


def _files(root: str) -> list[str]:
    return [f"{_folder(root)}/{name}" for name in _names(root) if name.endswith((_LINES, _EXPORT))]


def _names(root: str) -> list[str]:
    return sorted(os.listdir(_folder(root))) if os.path.isdir(_folder(root)) else []


def _folder(root: str) -> str:
    return f"{root}/set-aside"
