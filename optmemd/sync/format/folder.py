"""The synced folder. Its files come late, shuffled, cut short and renamed: only content counts."""

import json
import os
import re
import shlex
import stat
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.machine.disk import Disk, signature_of
from optmemd.sync.format.segments import (
    MACHINE_ID,
    MAX_SEGMENT_BYTES,
    BadSegment,
    Codec,
    Content,
    Header,
    derived_key,
    parse_content,
)

MARKER = "optmem-sync.json"
FORMAT_VERSION = 1  # of the folder's layout
MAX_FILES = 100_000
_MARKER_BYTES = 4096
_MEMORY_ID = re.compile("[0-9a-f]{32}")

ENCRYPTED_ELSEWHERE = "is encrypted now"  # doctor finds this among the stored problems


class Paused(MemoError):
    """The folder cannot be used for now. Nothing is changed, here or there."""


class Marker(NamedTuple):
    memory: str
    key_check: str | None  # tells a wrong key from damage; None without encryption


def key_check(key: bytes | None) -> str | None:
    return derived_key(key, b"check")[:8].hex() if key else None


def is_in_transit(name: str) -> bool:
    """Sync tools, and we, write under such names before renaming."""
    return os.path.basename(name).startswith((".", "~")) or name.endswith((".tmp", ".partial"))


def write_marker(path: str, marker: Marker, disk: Disk) -> None:
    content = json.dumps({"format": FORMAT_VERSION, **marker._asdict()}) + "\n"
    disk.publish(f"{path}/{MARKER}", [content.encode()])


def read_markers(path: str) -> list[Marker]:
    """The marker first, then any conflict copies of it."""
    return list(_markers_by_name(path).values())


def _markers_by_name(path: str) -> dict[str, Marker]:
    names, markers = [], {}
    with suppress(FileNotFoundError, NotADirectoryError), _pausing_if_refused():
        names = [name for name in os.listdir(path) if name.startswith(MARKER.split(".")[0])]
    for name in sorted(names, key=lambda name: (name != MARKER, name)):
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            with _pausing_if_refused() if name == MARKER else nullcontext():
                fields = json.loads(read_file(f"{path}/{name}", _MARKER_BYTES))
            if fields["format"] > FORMAT_VERSION:
                raise Paused(f"{path} has a newer sync format. Upgrade optmemd on this machine.")
            if _MEMORY_ID.fullmatch(fields["memory"]):
                markers[name] = Marker(fields["memory"], fields["key_check"])
    return markers


@contextmanager
def _pausing_if_refused() -> Iterator[None]:
    """Keeps a folder that this process may not read from passing for one that is gone."""
    try:
        yield
    except PermissionError as error:
        raise Paused(
            f"Sync is paused: {error.filename}: {error.strerror}. Allow reading it. On macOS, the "
            "daemon's Python may need Full Disk Access."
        ) from None


class Folder:
    def __init__(
        self, path: str, memory: str, key: bytes | None, disk: Disk, project_id: str = ""
    ) -> None:
        self.path = path
        self.memory = memory
        self.key = key
        self.codec = Codec(memory + project_id, key)
        self._marker = Marker(memory, key_check(key))
        self.disk = disk

    def require_mounted(self) -> None:
        """Pauses unless the folder is this memory's, with our key or with none on either side."""
        if not self._is_marked_as_encrypted() and self.key:
            raise Paused(
                f"Sync is paused: {self.path} is marked as plain, and this machine publishes only "
                "encrypted files. Run memo sync encrypt to mark it as encrypted."
            )

    def mark_as_encrypted(self) -> None:
        """Replaces each plain marker, since one could let a machine go on publishing plainly."""
        self._is_marked_as_encrypted()
        markers = _markers_by_name(self.path)
        plain = [name for name, marker in markers.items() if marker == (self.memory, None)]
        if plain:
            write_marker(self.path, self._marker, self.disk)
        for name in set(plain) - {MARKER}:
            self.remove(name)

    def _is_marked_as_encrypted(self) -> bool:
        """Pauses if the folder is missing, another memory's, or under a key that we lack."""
        markers = read_markers(self.path)
        if not markers:
            raise Paused(
                f"Sync is paused: {self.path} has no readable {MARKER}, so it counts as unmounted. "
                "Mount it; or, if it is gone for good, start again with memo sync off and then "
                "memo sync init."
            )
        if not (ours := [marker for marker in markers if marker.memory == self.memory]):
            raise Paused(
                f"Sync is paused: {self.path} holds another memory. Put the right folder back; or, "
                "if you started it anew, run memo sync off and then memo sync join."
            )
        checks = [marker.key_check for marker in ours if marker.key_check]
        if checks and self._marker.key_check not in checks:
            cause = "has another encryption key" if self.key else ENCRYPTED_ELSEWHERE
            raise Paused(
                f"Sync is paused: {self.path} {cause}. Nothing here is lost. To go on, run "
                f"memo sync join {shlex.quote(self.path)} and give it the key, which memo sync key "
                "shows on the machine that encrypted it."
            )
        return bool(checks)

    def files(self) -> dict[str, str]:
        """The path of each file in the machines' subfolders, and a signature of its state."""
        found, key = {}, self._marker.key_check or ""  # under another key, each is read anew
        for name, entry in self._entries():
            with suppress(FileNotFoundError):
                if entry.is_file(follow_symlinks=False):
                    found[name] = f"{signature_of(entry.stat(follow_symlinks=False))}{key}"
            if len(found) > MAX_FILES:
                raise Paused(f"Sync is paused: {self.path} has over {MAX_FILES} files. Clear it.")
        return found

    def location(self, name: str) -> str:
        """Where one of `files` lies, from the top of the folder."""
        return name

    def header(self, name: str) -> tuple[str, Header]:
        return self._open(name)[:2]

    def content(self, name: str, segment_id: str) -> Content:
        found, header, content = self._open(name)
        if found != segment_id:
            raise FileNotFoundError(name)  # replaced since it was listed
        return parse_content(content, header.format)

    def write(self, machine: str, segment_id: str, data: bytes) -> None:
        self.publish(machine, f"{segment_id}.seg", data)

    def publish(self, place: str, name: str, data: bytes) -> None:
        """Writes a file in a subfolder, which is made if need be."""
        self.require_mounted()
        subfolder = f"{self.path}/{place}"
        with suppress(FileExistsError):
            os.mkdir(subfolder, 0o700)
            self.disk.sync_folder(self.path)
        if os.path.islink(subfolder):
            raise Paused(f"Sync is paused: {subfolder} is a link. Remove it.")
        self.disk.publish(f"{subfolder}/{name}", [data])

    def remove(self, name: str) -> None:
        self.disk.remove(f"{self.path}/{name}")

    def _open(self, name: str) -> tuple[str, Header, bytes]:
        try:
            return self.codec.open(
                read_file(f"{self.path}/{self.location(name)}", MAX_SEGMENT_BYTES + 1)
            )
        except IsADirectoryError:
            raise BadSegment("it is not a file") from None

    def _entries(self) -> Iterator[tuple[str, os.DirEntry[str]]]:
        for subfolder in list(os.scandir(self.path)):
            if MACHINE_ID.match(subfolder.name) and subfolder.is_dir(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    for entry in list(os.scandir(subfolder.path)):
                        if (name := f"{subfolder.name}/{entry.name}").isprintable():
                            yield name, entry


def read_file(path: str, limit: int) -> bytes:
    """Follows no link, and does not hang on a pipe."""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        return file.read(min(status.st_size, limit)) if stat.S_ISREG(status.st_mode) else b""
