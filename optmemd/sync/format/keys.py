"""The sync key: its written form, this machine's copy, and the key files that it knows of."""

import json
import os
import re
from contextlib import suppress

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.machine.disk import Disk

_PREFIX = "optmem-sync-key-1:"
_BARE_PREFIX = "optmemsynckey1"
_DIGITS = 64
_MOST_FILE_CHARS = 4096


class Mistyped(MemoError):
    """Never repeats the text."""


class Incomplete(Mistyped):
    """More text could make it a key."""


def new_key() -> bytes:
    return os.urandom(_DIGITS // 2)


def written(key: bytes) -> str:
    return _PREFIX + key.hex()


def parse(text: str) -> bytes:
    """Reads a key, whatever its spacing, punctuation and case, and with or without its prefix."""
    digits = re.sub(r"[\W_]", "", text.lower()).rpartition(_BARE_PREFIX)[2]
    if _BARE_PREFIX.startswith(digits):
        raise Incomplete(f"The key's {_DIGITS} digits are missing.")
    if stray := re.search("[^0-9a-f]", digits):
        raise Mistyped(f"The key has a typo: its digit {stray.end()} is none of 0-9 and a-f.")
    if len(digits) != _DIGITS:
        kind = Incomplete if len(digits) < _DIGITS else Mistyped
        raise kind(f"The key has a typo: it has {len(digits)} digits, not {_DIGITS}.")
    return bytes.fromhex(digits)


def read_key(path: str) -> bytes:
    with open(path, encoding="utf-8", errors="replace") as file:
        text = file.read(_MOST_FILE_CHARS)
    try:
        return parse(text)
    except Mistyped as error:
        raise MemoError(
            f"{path} is not a sync key. {error} Correct it, or save the key again with "
            "memo sync key on a machine that has it."
        ) from None


def key_in(path: str) -> bytes | None:
    with suppress(OSError, MemoError):
        return read_key(path) if os.path.isfile(path) else None
    return None


def own_key(memory_id: str) -> bytes | None:
    return key_in(paths.sync_key(memory_id))


def is_encrypted(memory_id: str) -> bool:
    """Whether this machine has a key to that memory, and so never publishes it as plain text."""
    return os.path.lexists(paths.sync_key(memory_id))


def keep(memory_id: str, key: bytes, disk: Disk) -> None:
    """Makes this machine's own copy, so that the user's can go back in its safe."""
    if own_key(memory_id) != key:
        disk.make_folder(paths.sync_keys())
        _write(paths.sync_key(memory_id), key, disk)


def require_free(path: str, key: bytes | None = None) -> None:
    """Refuses a place where a key file cannot go. One that holds `key` already will do."""
    if os.path.lexists(path) and not (key and key_in(path) == key):
        raise MemoError(f"{path} exists, and may be the key to something. Name a new file.")
    if not os.path.isdir(os.path.dirname(path)):
        raise MemoError(f"{os.path.dirname(path)} does not exist. Name a key file elsewhere.")


def save(memory_id: str, key: bytes, path: str, disk: Disk) -> None:
    """Writes a key file. It is listed first, so that a repeated command knows it for its own."""
    require_free(path, key)
    list_file(memory_id, path, disk)
    if not os.path.lexists(path):
        _write(path, key, disk)


def list_file(memory_id: str, path: str, disk: Disk) -> None:
    if path not in (listed := listed_files(memory_id)):
        disk.make_folder(paths.sync_keys())
        disk.publish(_list_of_files(memory_id), [json.dumps([*listed, path]).encode()])


def listed_files(memory_id: str) -> list[str]:
    with suppress(OSError, ValueError, TypeError), open(_list_of_files(memory_id), "rb") as file:
        return list(map(str, json.load(file)))
    return []


def files_with_key(memory_id: str) -> list[str]:
    """The listed files that still hold it. What lies among this machine's own files is no spare."""
    key = own_key(memory_id)
    spares = (path for path in listed_files(memory_id) if not paths.is_inside(path, paths.base()))
    return [path for path in spares if key and key_in(path) == key]


def _list_of_files(memory_id: str) -> str:
    return f"{paths.sync_keys()}/{memory_id}.files-1.json"


def _write(path: str, key: bytes, disk: Disk) -> None:
    disk.publish(path, [f"{written(key)}\n".encode()])
