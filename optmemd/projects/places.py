"""Where a folder is, and the keys that it goes by. `resolution.py` leads on to its project."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from optmem_client import home
from optmemd.core.errors import UnknownPlace
from optmemd.projects.repository import Repository, first_commit, repository_around, require_trusted

_FS_IOC_GETVERSION = 0x80087601
_DEEPEST, _MOST_FOLDERS = 4, 20_000  # of a search for repositories
_CATCH_ALLS = ("~/Desktop", "~/Documents", "~/Downloads", "/tmp", "/var/tmp", "/private/tmp")


class Place(NamedTuple):
    folder: str  # its real path
    repository: Repository | None
    is_nowhere: bool  # the home folder, a repository rooted there, or `/`

    @property
    def root(self) -> str:
        return self.repository.root if self.repository else self.folder

    @property
    def checkout(self) -> str:
        """The root, or the top of the linked worktree that the folder lies in."""
        return self.repository.checkout if self.repository else self.folder

    @property
    def inner_path(self) -> str:
        """Within the repository. Empty at its top."""
        return self.folder.removeprefix(self.repository.checkout)[1:] if self.repository else ""


def place_of(folder: str) -> Place:
    """Raises `UnknownPlace` if the repository around the folder cannot be told."""
    folder = os.path.realpath(folder)
    repository = None if is_home_or_top(folder) else repository_around(folder)
    if is_home_or_top(repository.root if repository else folder):
        return Place(folder, None, is_nowhere=True)
    if repository:
        require_trusted(repository)
    return Place(folder, repository, is_nowhere=False)


def is_home_or_top(folder: str) -> bool:
    return folder in ("/", os.path.realpath(home() or "/"))


def own_key(place: Place) -> str:
    """What a folder is known by before anything is remembered of it."""
    if repository := place.repository:
        if repository.remote:
            return f"remote:{repository.remote}"
        if commit := first_commit(repository):
            return f"commit:{commit}"
    return path_key(place.root)


def path_key(folder: str, kind: str = "path") -> str:
    return f"{kind}:{portable(folder)}"


def portable(folder: str) -> str:
    """The path relative to the home folder, which differs between machines."""
    own_home = os.path.realpath(home() or "/")
    if folder.startswith(f"{own_home}/"):
        folder = "~" + folder.removeprefix(own_home)
    return os.fsencode(folder).decode(errors="backslashreplace")


def unicode_forms(key: str) -> list[str]:
    """The key itself first. A Mac may keep an accent in a folder's name apart from its letter."""
    if key.isascii():
        return [key]
    from unicodedata import normalize

    return list(dict.fromkeys([key, normalize("NFC", key), normalize("NFD", key)]))


def inode_key(folder: str, needs_birth: bool = False) -> str | None:
    """What a folder on this machine keeps when it is renamed.

    An inode's number alone is reused. With `needs_birth`, there is no key where that is all we get.
    """
    try:
        status = os.stat(folder)
    except OSError:
        return None
    birth: object = getattr(status, "st_birthtime", None)
    if sys.platform == "linux":
        with suppress(OSError):  # some file systems keep no generation
            fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                birth = fcntl.ioctl(fd, _FS_IOC_GETVERSION, bytes(8))
            finally:
                os.close(fd)
    if birth is None and needs_birth:
        return None
    return f"inode:{status.st_ino} {status.st_dev if birth is None else birth}"


def folder_stamp(folder: str) -> str:
    """Stays when it moves, and differs for a folder that is made in its place. Empty if unknown."""
    return inode_key(folder, needs_birth=True) or ""


def entry_stamp(folder: str) -> str:
    """Stays for a folder that is made in its place, but not on another disk or after a restore."""
    parent, name = os.path.split(folder)
    stamp = not os.path.ismount(folder) and folder_stamp(parent)
    return f"{stamp}/{name}" if stamp else ""


def holds_anything(folder: str) -> bool:
    """Whether unrelated things lie in it by custom, so that its project is not theirs."""
    is_above_home = os.path.realpath(home() or "/").startswith(f"{folder}/")
    return is_above_home or is_home_or_top(folder) or portable(folder) in _CATCH_ALLS


def repositories_in(folder: str) -> Iterator[Place]:
    """Those a few levels below a folder that is in none itself."""
    for top, names, _ in islice(os.walk(folder), _MOST_FOLDERS):
        is_repository = os.path.lexists(f"{top}/.git")
        if is_repository or top.removeprefix(folder).count("/") == _DEEPEST:
            names.clear()
        if is_repository and top != folder:
            with suppress(UnknownPlace):
                yield place_of(top)


def inner_key(repository_key: str, inner_path: str) -> str:
    """The key of a folder within a repository, or the repository's own at its top."""
    if not inner_path:
        return repository_key
    return f"{repository_key}//{os.fsencode(inner_path).decode(errors='backslashreplace')}"


def with_parents(path: str) -> Iterator[str]:
    while path.strip("/"):
        yield path
        path = os.path.dirname(path)
