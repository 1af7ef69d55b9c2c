"""`set-aside/`: notes that no memory may keep, and that nobody meant to lose."""

import os
import time
from collections.abc import Callable, Sequence

from optmemd.core.text import harmless
from optmemd.machine.disk import Disk

MOVED = "moved"
_PRIVATE = "-private.txt"
_WHY = {
    False: "A project was removed on another machine, which had not seen some notes written here.",
    True: "This store was restored from before it moved some notes, and lacks their new memory.",
}


def save(root: str, label: str, bodies: Sequence[bytes], may_be_private: bool, disk: Disk) -> None:
    """In a form for `import`. `label` is a removed project's id, or `MOVED`."""
    if bodies:
        disk.make_folder(_folder(root))
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}-{label}"
        lines = (f"{harmless(body.decode())}\n".encode() for body in bodies)
        disk.publish(f"{_folder(root)}/{name}{_PRIVATE if may_be_private else '.txt'}", lines)


def notices(root: str) -> list[str]:
    """Until the user has dealt with each file."""
    return [
        f"{_WHY[_is_of_moves(path)]} They were set aside in {path}. Delete that file, or first "
        f"import it with --project NAME{', since they may be private' * path.endswith(_PRIVATE)}."
        for path in _files(root)
    ]


def may_be_private(root: str, path: str) -> bool:
    return path.endswith(_PRIVATE) and os.path.realpath(path) in map(os.path.realpath, _files(root))


def moved_bodies(root: str) -> list[bytes]:
    return [body for path in filter(_is_of_moves, _files(root)) for body in _bodies(path)]


def drop_lines(
    root: str, is_dropped: Callable[[bytes], bool], disk: Disk, only_moved: bool = False
) -> None:
    for path in filter(_is_of_moves if only_moved else None, _files(root)):
        bodies = _bodies(path)
        if not (kept := [body for body in bodies if not is_dropped(body)]):
            disk.remove(path)
        elif kept != bodies:
            disk.publish(path, (body + b"\n" for body in kept))


def remove_leftovers(root: str, disk: Disk) -> None:
    """What a crash left of a file."""
    for name in _names(root):
        if name.startswith(".") and name.endswith(".tmp"):
            disk.remove(f"{_folder(root)}/{name}")


def _bodies(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        return file.read().splitlines()


def _is_of_moves(path: str) -> bool:
    return path.endswith(MOVED + _PRIVATE)


def _files(root: str) -> list[str]:
    return [f"{_folder(root)}/{name}" for name in _names(root) if name.endswith(".txt")]


def _names(root: str) -> list[str]:
    return sorted(os.listdir(_folder(root))) if os.path.isdir(_folder(root)) else []


def _folder(root: str) -> str:
    return f"{root}/set-aside"
