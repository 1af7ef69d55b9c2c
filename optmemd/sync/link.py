"""Connects a store to a folder: the checks, the key, and this machine's settings."""

import os
from contextlib import suppress

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.settings import SyncLink, change_link
from optmemd.memory.memory import Memory
from optmemd.sync.folder import (
    MARKER,
    Folder,
    Marker,
    Paused,
    key_check,
    read_markers,
    write_marker,
)

_KEY_PREFIX = "optmem-sync-key-1:"
_KEY_BYTES = 32
_SYNC_TOOL_FILES = (".stfolder", ".dropbox.cache", ".nextcloudsync.log", ".tmp.drivedownload")
_SYNC_TOOL_FOLDERS = ("Dropbox", "OneDrive", "Google Drive", "Nextcloud", "Mobile Documents")


def open_folder(link: SyncLink, disk: Disk) -> Folder:
    try:
        key = read_key(paths.sync_key(link.memory)) if link.encrypted else None
    except (FileNotFoundError, MemoError):
        raise Paused("Sync is paused: its key is missing. Join again with --key-file.") from None
    return Folder(link.folder, link.memory, key, disk)


def create_folder(memory: Memory, path: str, key_file: str | None) -> Folder:
    _require_apart(memory, path, key_file)
    if read_markers(path) or os.path.exists(f"{path}/{MARKER}"):
        raise MemoError(f"{path} already holds a memory. Use memo sync join to merge with it.")
    if not os.path.isdir(os.path.dirname(path)):
        raise MemoError(f"{os.path.dirname(path)} does not exist. Is it mounted?")
    key = os.urandom(_KEY_BYTES) if key_file else None
    if key and key_file:
        if os.path.lexists(key_file):
            raise MemoError(f"{key_file} exists, and may be the key to something. Name a new file.")
        _write_key(key_file, key, memory.disk)
    memory.disk.make_folder(path)
    marker = Marker(os.urandom(16).hex(), key_check(key))
    write_marker(path, marker, memory.disk)
    return Folder(path, marker.memory, key, memory.disk)


def existing_folder(memory: Memory, path: str, key_file: str | None) -> Folder:
    _require_apart(memory, path, key_file)
    if not (markers := read_markers(path)):
        raise MemoError(
            f"{path} has no readable {MARKER}. Wait for your sync tool to deliver it, or start a "
            "new folder with memo sync init."
        )
    memory_id, expected = markers[0]
    key = read_key(key_file) if key_file else None
    if expected and not key:
        with suppress(OSError, MemoError):  # this machine may have joined before
            key = read_key(paths.sync_key(memory_id))
    if expected and not key:
        raise MemoError(f"{path} is encrypted. Add --key-file with the key from memo sync init.")
    if key_check(key) != expected:
        cause = "has a different key" if expected else "is not encrypted"
        raise MemoError(f"{path} {cause}. Check the folder and the key file.")
    return Folder(path, memory_id, key, memory.disk)


def remember(memory: Memory, folder: Folder, key_file: str | None) -> None:
    """Keeps a copy of the key, so that the user's file can go back in its safe."""
    if key_file:
        memory.disk.make_folder(os.path.dirname(paths.sync_key(folder.memory)))
        _write_key(paths.sync_key(folder.memory), read_key(key_file), memory.disk)
    change_link(memory.path, SyncLink(folder.path, folder.memory, bool(folder.key)))


def warnings_about(memory: Memory) -> list[str]:
    if not (folder := _synced_ancestor(memory)):
        return []
    return [
        f"Warning: the store itself seems to lie in a synced folder, {folder}. A sync tool that "
        "copies LOG.txt loses notes. Move the store out, or exclude it."
    ]


def _synced_ancestor(memory: Memory) -> str | None:
    """A folder around the store that a sync tool seems to manage."""
    path = os.path.realpath(memory.path)
    while path != "/":
        marked = any(os.path.exists(f"{path}/{name}") for name in _SYNC_TOOL_FILES)
        if marked or os.path.basename(path).startswith((*_SYNC_TOOL_FOLDERS, "CloudStorage")):
            return path
        path = os.path.dirname(path)
    return None


def read_key(path: str) -> bytes:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(1024).strip()
    with suppress(ValueError):
        if len(key := bytes.fromhex(text.removeprefix(_KEY_PREFIX))) == _KEY_BYTES:
            return key
    raise MemoError(f"{path} is not a sync key. Use the file that memo sync init wrote.")


def _write_key(path: str, key: bytes, disk: Disk) -> None:
    disk.publish(os.path.abspath(path), [f"{_KEY_PREFIX}{key.hex()}\n".encode()])


def _require_apart(memory: Memory, folder: str, key_file: str | None) -> None:
    if _is_inside(folder, memory.path) or _is_inside(memory.path, folder):
        raise MemoError(
            f"The sync folder {folder} and the store {memory.path} must not lie inside each other. "
            "Choose a separate folder: the sync tool must never touch the store itself."
        )
    if key_file and (_is_inside(key_file, folder) or _is_inside(paths.base(), folder)):
        raise MemoError("The key must not lie in the sync folder. Keep it somewhere else.")


def _is_inside(path: str, folder: str) -> bool:
    path, folder = os.path.realpath(path), os.path.realpath(folder)
    return os.path.commonpath([path, folder]) == folder
