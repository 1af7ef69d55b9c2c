"""Connects a store to a folder: the checks, the key, and this machine's settings."""

import os
from collections.abc import Callable, Iterator

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.settings import SyncLink, change_link
from optmemd.memory.memory import Memory
from optmemd.sync.format import keys
from optmemd.sync.format.folder import (
    MARKER,
    Folder,
    Marker,
    Paused,
    key_check,
    read_markers,
    write_marker,
)

_SYNC_TOOL_FILES = (".stfolder", ".dropbox.cache", ".nextcloudsync.log", ".tmp.drivedownload")
_SYNC_TOOL_FOLDERS = ("Dropbox", "OneDrive", "Google Drive", "Nextcloud", "Mobile Documents")


def is_encrypted(link: SyncLink) -> bool:
    """The key decides too, so that a daemon which has the link from before publishes no text."""
    return link.encrypted or keys.is_encrypted(link.memory)


def open_folder(link: SyncLink, disk: Disk) -> Folder:
    if not (key := keys.own_key(link.memory)) and is_encrypted(link):
        raise Paused("Sync is paused: its key is missing. Give it to memo sync join again.")
    return Folder(link.folder, link.memory, key, disk)


def require_room_for_folder(
    memory: Memory, path: str, key: bytes | None, key_file: str | None
) -> None:
    require_apart(memory, path)
    if key:
        require_safe_for_key(path, key_file)
    if read_markers(path) or os.path.exists(f"{path}/{MARKER}"):
        raise MemoError(f"{path} already holds a memory. Use memo sync join to merge with it.")
    if not os.path.isdir(os.path.dirname(path)):
        raise MemoError(f"{os.path.dirname(path)} does not exist. Is it mounted?")
    if key_file:
        keys.require_free(key_file)


def create_folder(memory: Memory, path: str, key: bytes | None, key_file: str | None) -> Folder:
    """The marker comes last, so that no encrypted folder exists before its key is on disk."""
    disk, marker = memory.disk, Marker(os.urandom(16).hex(), key_check(key))
    disk.make_folder(path)
    if key:
        if key_file:
            keys.save(marker.memory, key, key_file, disk)
        keys.keep(marker.memory, key, disk)
    write_marker(path, marker, disk)
    return Folder(path, marker.memory, key, disk)


def marker_to_join(path: str) -> Marker:
    """The folder's marker. Beside an encrypted one, a plain one does not count."""
    if not (markers := read_markers(path)):
        raise MemoError(
            f"{path} has no readable {MARKER}. Wait for your sync tool to deliver it, or start a "
            "new folder with memo sync init."
        )
    encrypted = (each for each in markers if each.memory == markers[0].memory and each.key_check)
    return next(encrypted, markers[0])


def encrypted_folder(
    memory: Memory, path: str, marker: Marker, key_file: str | None, ask: Callable[[], bytes]
) -> Folder:
    """Opens it with the key file; without one, with this machine's key or what `ask` gives."""
    _require_key_outside(path, key_file)
    key = keys.read_key(key_file) if key_file else keys.own_key(marker.memory)
    if not key_file and key_check(key) != marker.key_check:
        key = ask()
    if key_check(key) != marker.key_check:
        raise MemoError(
            f"{path} has a different key. The one given has a typo, or is another folder's. "
            "memo sync key shows the right one on a machine that has it."
        )
    return Folder(path, marker.memory, key, memory.disk)


def plain_folder(memory: Memory, path: str, marker: Marker, is_meant: bool) -> Folder:
    """Whoever can write a folder can replace its marker, so that alone ends no encryption."""
    if keys.is_encrypted(marker.memory):
        raise MemoError(
            f"{path} was encrypted, and is now marked as plain. Run memo sync encrypt on a machine "
            "that syncs through it, or start a new folder with memo sync init."
        )
    if not is_meant and keys.is_encrypted(memory.state.meta.memory):
        raise MemoError(
            f"{path} is not encrypted, and this store's last folder was. If you made it so "
            "yourself, add --plain to publish your notes there as plain text."
        )
    return Folder(path, marker.memory, None, memory.disk)


def remember(memory: Memory, folder: Folder) -> None:
    change_link(memory.path, SyncLink(folder.path, folder.memory, bool(folder.key)))


def warnings_about(memory: Memory) -> list[str]:
    if not (folder := next(_sync_roots(memory.path), None)):
        return []
    return [
        f"Warning: the store itself seems to lie in a synced folder, {folder}. A sync tool that "
        "copies LOG.txt loses notes. Move the store out, or exclude it."
    ]


def _sync_roots(path: str) -> Iterator[str]:
    """The folders around `path` that a sync tool seems to manage, nearest first."""
    path = os.path.realpath(path)
    while path != "/":
        parent, name = os.path.split(path)
        marked = any(os.path.exists(f"{path}/{sign}") for sign in _SYNC_TOOL_FILES)
        is_a_providers = os.path.basename(parent) == "CloudStorage"  # macOS has one for each
        if marked or is_a_providers or name.startswith(_SYNC_TOOL_FOLDERS):
            yield path
        path = parent


def shared_sync_root(folder: str, key_file: str) -> str | None:
    """The synced folder that holds both, and so gives its provider the key with the files."""
    return next((root for root in _sync_roots(key_file) if paths.is_inside(folder, root)), None)


def require_apart(memory: Memory, folder: str) -> None:
    if paths.is_inside(folder, memory.path) or paths.is_inside(memory.path, folder):
        raise MemoError(
            f"The sync folder {folder} and the store {memory.path} must not lie inside each other. "
            "Choose a separate folder: the sync tool must never touch the store itself."
        )


def require_safe_for_key(folder: str, key_file: str | None) -> None:
    """Refuses to write a key where the folder's provider would get it."""
    _require_key_outside(folder, key_file)
    if key_file and (root := shared_sync_root(folder, key_file)):
        raise MemoError(
            f"{root} seems to be synced, so its provider would get the key with the encrypted "
            "files. Name a key file outside it."
        )


def _require_key_outside(folder: str, key_file: str | None) -> None:
    if any(path and paths.is_inside(path, folder) for path in (key_file, paths.sync_keys())):
        raise MemoError("The key must not lie in the sync folder. Keep it somewhere else.")
