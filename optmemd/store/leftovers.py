"""Our backups, and what interrupted writes have left: the places where an old text may linger."""

import os
import re
from collections.abc import Callable, Mapping, Set
from zlib import crc32

from optmemd.core.keys import digest_of, why_without_text
from optmemd.core.records import Body
from optmemd.machine.disk import signature
from optmemd.store.store import Store

_BACKUP = r"\d{8}-\d{6}-[0-9a-f]{4}-(LOG\.txt|TREE-\d+|STATE\.db(-journal)?)"
_UNFINISHED = r"\.({})\.[0-9a-f]{{8}}\.tmp"  # as `Disk.publish` names it
_OUR_BACKUP = re.compile(f"{_BACKUP}|{_UNFINISHED.format(_BACKUP)}")
_TEMPORARY = re.compile(_UNFINISHED.format(".+"))
_WINDOW = 16  # bytes of a text that identify a damaged copy of it
_ERASED = b"[redacted]"


def fingerprint(store: Store) -> str:
    """Changes whenever the leftovers do. It is empty if there are none."""
    signatures = [(os.path.basename(path), signature(path)) for path in _paths(store)]
    return f"{crc32(repr(signatures).encode()):x}" if signatures else ""


def scrub(store: Store, bodies: Mapping[int, Body], digests: Set[bytes]) -> None:
    """`bodies` are redacted notes as the log has them now. `digests` also name those it lacks.

    A copy of the log may hold other notes' last remains, so only lines go from it. Any other file
    goes whole, since nothing tells which summaries in it are clean.
    """
    clues = _clues(bodies)

    def is_secret(line: bytes, clues_nearby: list[bytes]) -> bool:
        claim, _, body = line.rstrip().removeprefix(b"#").partition(b" ")
        if why_without_text(body):
            return False
        if digest_of(body) in digests:
            return True
        if not any(clue in line for clue in clues_nearby):
            return False
        is_another_note = claim.isdigit() and len(claim) < 13 and int(claim) not in bodies
        return not (is_another_note and line.rstrip() == store.log.file.read(int(claim)).rstrip())

    paths = _paths(store)
    for path in paths:
        if path.endswith("LOG.txt"):
            _blank_lines(store, path, clues, is_secret)
        else:
            store.disk.remove(path)
    for folder in sorted(set(map(os.path.dirname, paths))):
        store.disk.sync_folder(folder)


def _paths(store: Store) -> list[str]:
    places = {store.backups: _OUR_BACKUP, store.path: _TEMPORARY, f"{store.path}/TREE": _TEMPORARY}
    return [
        f"{folder}/{name}"
        for folder, pattern in places.items()
        if os.path.isdir(folder)
        for name in sorted(filter(pattern.fullmatch, os.listdir(folder)))
    ]


def _clues(bodies: Mapping[int, Body]) -> list[bytes]:
    clues = []
    for note_id, body in bodies.items():
        clues.append(b"#%d %s" % (note_id, body.date))
        if not why_without_text(body):
            text = body.text
            starts = range(0, len(text) - _WINDOW + 1, 2)
            clues += [text[at : at + _WINDOW] for at in starts] or [b" " + text]
    return clues


def _blank_lines(
    store: Store, path: str, clues: list[bytes], is_secret: Callable[[bytes, list[bytes]], bool]
) -> None:
    """Blanks the secret lines in place, so that it works on a full disk."""
    offset = 0
    with open(store.disk.open_for_writing(path), "rb") as file:
        while lines := file.readlines(1 << 20):
            batch = b"".join(lines)
            clues_nearby = [clue for clue in clues if clue in batch]
            for line in lines:
                if is_secret(line, clues_nearby):
                    width = len(line.rstrip(b"\r\n"))
                    store.disk.write(file.fileno(), _ERASED[:width].ljust(width), offset)
                offset += len(line)
        store.disk.sync(file.fileno())
