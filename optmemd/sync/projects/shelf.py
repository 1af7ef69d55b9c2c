"""`projects-1/` in the sync folder: all projects' files, side by side, so that one watch serves.

A project's files start with its tag, a keyed hash of its id. OWNER is the subfolder in which the
same machine publishes the global memory.

    TAG.STREAM.SEGMENT.OWNER.seg   a segment; STREAM is what a subfolder is to the global memory
    TAG.OWNER.RANDOM.rec           a listing: what the project is
    TAG.OWNER.held                 that machine has yet to erase this removed project
"""

import os
import re
from contextlib import suppress
from typing import Literal, NamedTuple

from optmemd.machine.disk import signature, signature_of
from optmemd.sync.format.folder import MAX_FILES, Folder, Paused, is_in_transit

NAME = "projects-1"

Kind = Literal["segment", "listing", "held"]

# Sync tools add to both ends of a name.
_ID, _HASH = "[0-9a-f]{16}", "[0-9a-f]{32}"
_PATTERNS: dict[Kind, re.Pattern[str]] = {
    "segment": re.compile(rf"(?P<tag>{_ID})\.(?P<stream>{_ID})\.{_HASH}\.(?P<owner>{_ID})"),
    "listing": re.compile(rf"(?P<tag>{_ID})\.(?P<owner>{_ID})\.[0-9a-f]{{8}}(?![0-9a-f])"),
    "held": re.compile(rf"(?P<tag>{_ID})\.(?P<owner>{_ID})(?![0-9a-f])"),
}


class File(NamedTuple):
    name: str
    kind: Kind
    tag: str
    owner: str
    stream: str
    signature: str


class Shelf:
    """Listed once. After that it knows only of its own changes."""

    def __init__(self, folder: Folder, owner: str = "") -> None:
        self.folder, self.owner = folder, owner
        self.path = f"{folder.path}/{NAME}"
        self._files: dict[str, dict[str, File]] = {}  # by tag, then by name
        if os.path.islink(self.path):
            raise Paused(f"Sync of projects is paused: {self.path} is a link. Remove it.")
        entries = list(os.scandir(self.path)) if os.path.lexists(self.path) else []
        if len(entries) > MAX_FILES:
            raise Paused(f"Sync of projects is paused: {self.path} has over {MAX_FILES} files.")
        for entry in entries:
            with suppress(FileNotFoundError):
                if entry.name.isprintable() and entry.is_file(follow_symlinks=False):
                    self._add(entry.name, str(signature_of(entry.stat(follow_symlinks=False))))

    def tag(self, project_id: str) -> str:
        return self.folder.codec.disguised(project_id)

    def knows(self, project_id: str) -> bool:
        return bool(self._files.get(self.tag(project_id)))

    def files_of(self, project_id: str, kind: Kind) -> list[File]:
        files = self._files.get(self.tag(project_id), {}).values()
        return sorted(file for file in files if file.kind == kind)

    def all_files(self, kind: Kind) -> list[File]:
        files = (file for of_tag in self._files.values() for file in of_tag.values())
        return sorted(file for file in files if file.kind == kind)

    def write(self, name: str, data: bytes) -> None:
        self.folder.publish(NAME, name, data)
        self._add(name, str(signature(f"{self.path}/{name}")))

    def remove(self, file: File) -> None:
        self.folder.disk.remove(f"{self.path}/{file.name}")
        self._files[file.tag].pop(file.name, None)

    def _add(self, name: str, found: str) -> None:
        for kind, pattern in _PATTERNS.items():
            if match := pattern.search(name):
                tag, stream = match["tag"], match.groupdict().get("stream", "")
                file = File(name, kind, tag, match["owner"], stream, found)
                self._files.setdefault(tag, {})[name] = file
                return


class ProjectFolder(Folder):
    """One project's segments, as if they lay in a folder of their own."""

    def __init__(self, shelf: Shelf, project_id: str) -> None:
        parent = shelf.folder
        super().__init__(parent.path, parent.memory, parent.key, parent.disk, project_id)
        self._shelf, self._project_id = shelf, project_id
        self._by_name: dict[str, File] = {}

    def files(self) -> dict[str, str]:
        files = self._shelf.files_of(self._project_id, "segment")
        self._by_name = {_name_in_subfolder(file): file for file in files}
        return {name: file.signature for name, file in self._by_name.items()}

    def file(self, name: str) -> File:
        return self._by_name[name]

    def location(self, name: str) -> str:
        if name not in self._by_name:
            raise FileNotFoundError(name)
        return f"{NAME}/{self.file(name).name}"

    def write(self, machine: str, segment_id: str, data: bytes) -> None:
        shelf = self._shelf
        shelf.write(f"{shelf.tag(self._project_id)}.{machine}.{segment_id}.{shelf.owner}.seg", data)

    def remove(self, name: str) -> None:
        self._shelf.remove(self.file(name))


def _name_in_subfolder(file: File) -> str:
    before, _, rest = file.name.partition(f"{file.tag}.{file.stream}.")
    hidden = "." if is_in_transit(file.name) else ""
    return f"{file.stream}/{hidden}{rest}{before}"
