"""What is kept of the notes of a project whose store is gone. Each set only grows.

seen      Whoever removed the project knew of these, and of their texts. Any others were not meant.
days      The dates of the redacted ones among those, as YYYYMMDD in place of a digest.
carried   A merge took these to the survivor.
left      These had been moved to another memory before a merge or a removal.
withdrawn These were corrected here before a removal, or before a merge that did not take them.
came      This machine moved these here from another project.
went      This machine moved these away. This set and the last do not sync.
"""

from collections.abc import Set
from typing import Literal

from optmemd.core.keys import SHORT_BYTES, short_digest
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.memory.archive.transfer import late_corrections
from optmemd.memory.memory import Memory

DigestKind = Literal["seen", "days", "carried", "left", "withdrawn", "came", "went"]
SYNCED_KINDS: tuple[DigestKind, ...] = ("seen", "days", "carried", "left", "withdrawn")


def read_digests(root: str, project_id: str, kind: DigestKind) -> set[bytes]:
    try:
        with open(_path(root, project_id, kind), "rb") as file:
            return split(file.read())
    except FileNotFoundError:
        return set()


def add_digests(
    root: str, project_id: str, kind: DigestKind, digests: Set[bytes], disk: Disk
) -> None:
    """Under the catalog's lock, and before the record that calls for them is saved."""
    known = read_digests(root, project_id, kind)
    if not digests <= known:
        disk.publish(_path(root, project_id, kind), [joined(known | digests)])


def short_digest_at(memory: Memory, note_id: int) -> bytes:
    return short_digest(memory.log.body(note_id))


def moved_from(memory: Memory) -> set[bytes]:
    corrections = memory.corrections
    return {corrections.redacted[note_id].subject[:SHORT_BYTES] for note_id in corrections.moved}


def withdrawn_in(memory: Memory) -> set[bytes]:
    """Those that were retracted or replaced, and not by a move or an expiry."""
    ids = (n for n in memory.corrections.corrected if late_corrections(memory, n).is_withdrawn)
    return {short_digest_at(memory, note_id) for note_id in ids}


def joined(digests: Set[bytes]) -> bytes:
    return b"".join(sorted(digests))


def split(data: bytes) -> set[bytes]:
    starts = range(0, len(data) - SHORT_BYTES + 1, SHORT_BYTES)
    return {data[start : start + SHORT_BYTES] for start in starts}


def _path(root: str, project_id: str, kind: DigestKind) -> str:
    return f"{paths.projects(root)}/{project_id}.{kind}"
