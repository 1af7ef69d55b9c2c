"""The second half of a redaction. Every step can be repeated, so any writer can finish it."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from optmemd.core.keys import KEY_BYTES, body_of, body_without_text, why_without_text
from optmemd.core.records import encode_note
from optmemd.machine.traces import remove_traces

if TYPE_CHECKING:
    from optmemd.store.store import Store

_OUR_BACKUP = re.compile(r"\.?\d{8}-\d{6}-[0-9a-f]{4}-(LOG\.txt|TREE-|STATE\.db)")
_WINDOW = 16  # bytes of a text that identify a damaged copy of it


def erase(store: Store) -> None:
    """Under the lock, once the summaries are settled."""
    state, log = store.state, store.log
    query = (
        "SELECT redacted.id, subject FROM redacted JOIN marks ON marks.id = mark WHERE NOT erased"
    )
    pending = {
        n: key[:KEY_BYTES] for n, key in state.rows(query) if n in store.corrections.redacted
    }
    bodies = {note_id: body_of(log.file.read(note_id), note_id) for note_id in pending}
    plain = {n: body for n, body in bodies.items() if why_without_text(body) != "redacted"}
    _scrub_backups(store, plain)  # first, while the log still tells what to look for
    for folder in (store.path, f"{store.path}/TREE"):  # what an interrupted repair left
        for leftover in glob.glob(".*.tmp", root_dir=folder):
            store.disk.remove(f"{folder}/{leftover}")
    log.file.overwrite(
        (note_id, encode_note(note_id, body_without_text(body[:10], "redacted", pending[note_id])))
        for note_id, body in plain.items()
    )
    remove_traces(store.path, list(pending))
    state.vacuum()  # moving rows between pages leaves copies that secure_delete does not reach
    with state.transaction():
        state.execute("UPDATE redacted SET erased = 1")
        state.set("erasing", None)


def _scrub_backups(store: Store, bodies: dict[int, bytes]) -> None:
    """A copy of the log may hold other notes' last remains, so only lines go from it."""
    if not os.path.isdir(store.backups):
        return
    clues = [b"#%d %s" % (note_id, body[:10]) for note_id, body in bodies.items()]
    for text in (body[11:] for body in bodies.values()):
        starts = range(0, len(text) - _WINDOW + 1, 2)
        clues += [text[at : at + _WINDOW] for at in starts] or [b" " + text]

    def is_kept_anyway(line: bytes) -> bool:
        """Another note, which only shares some words with the secret."""
        claim = line[1:13].partition(b" ")[0]
        is_other = claim.isdigit() and int(claim) not in bodies
        return is_other and line.rstrip() == store.log.file.read(int(claim)).rstrip()

    for name in filter(_OUR_BACKUP.match, os.listdir(store.backups)):
        path = f"{store.backups}/{name}"
        if not name.endswith("LOG.txt"):
            store.disk.remove(path)  # nothing tells which summaries in it are clean
        elif clues:
            store.disk.publish(path, _without_lines(path, clues, is_kept_anyway))
    store.disk.sync_folder(store.backups)


def _without_lines(
    path: str, clues: Sequence[bytes], is_exempt: Callable[[bytes], bool]
) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while lines := file.readlines(1 << 20):
            batch = b"".join(lines)
            found = [clue for clue in clues if clue in batch]
            for at, line in enumerate(lines if found else ()):
                if any(clue in line for clue in found) and not is_exempt(line):
                    lines[at] = b"[redacted]\n"
            yield b"".join(lines)
