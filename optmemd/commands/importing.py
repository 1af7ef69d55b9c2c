"""import: add a history of dated lines, or an export, all or nothing."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.keys import body_of, body_without_text, digest_of
from optmemd.core.text import checked_line, quoted, refuse_secret
from optmemd.importers.archive import Archive, parse_archive
from optmemd.importers.history import parse_history
from optmemd.memory.joining import extend_tree_by_joining
from optmemd.memory.marks import digest_at, mark_note, redact_notes, redacted_digests
from optmemd.memory.offers import is_eager
from optmemd.store.config import Config, change_config, parse_assignment
from optmemd.store.store import Store

MAX_FILE_BYTES = 1 << 30
MAX_LINE_CHARS = 1 << 16


class Skipped(TypedDict):
    line: int
    text: str


class Imported(TypedDict):
    imported: int
    first_id: int
    already_present: int
    skipped: list[Skipped]


def import_history(context: Context, file: str, allow_secret: bool = False) -> Imported:
    store, lines, skipped = context.store, _lines(file), list[tuple[int, str]]()
    limit, first = store.config.entry_chars, next(lines, "")
    if is_export := first.lstrip().startswith('{"'):
        archive = parse_archive(chain([first], lines), len if allow_secret else refuse_secret)
    else:
        entries, skipped = parse_history(
            chain([first], lines), lambda text: checked_line(text, limit, "note", allow_secret)
        )
        archive = Archive([f"{entry.date} {entry.text}".encode() for entry in entries], [], {}, {})
    sizes = dict(parse_assignment(f"{name}={value}") for name, value in archive.config.items())
    digests = list(map(digest_of, archive.bodies))
    # The long comparison runs before the lock is taken, and only the newest notes under it.
    present: dict[bytes, list[int]] = {}
    compared, epoch, wanted = store.log.count, store.epochs().log, set(digests)
    _find_copies(store, wanted, 0, present)
    with context.writing():
        if store.epochs().log != epoch:
            compared, present = 0, {}
        _find_copies(store, wanted, compared, present)
        if is_export:
            store.tree.require_in_step()
        first_id = store.log.count
        ids = _append_missing(store, archive.bodies, digests, present)
        if is_export:
            _restore(store, archive, ids, sizes if first_id == 0 else {})
        imported = store.log.count - first_id
    more = imported > 0 and not is_export and not is_eager()
    with suppress(MemoError, OSError):  # the notes are saved, whatever ails the summaries
        while more:
            with store.writing():
                more = extend_tree_by_joining(store)
    return {
        "imported": imported,
        "first_id": first_id,
        "already_present": len(ids) - imported,
        "skipped": [{"line": line, "text": quoted(text)[1:-1]} for line, text in skipped],
    }


def _lines(file: str) -> Iterator[str]:
    size = 0 if file == "-" else os.stat(file).st_size
    with (
        open(0 if file == "-" else file, "rb") as raw,
        io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape") as text,
        progress("Reading", size or None, "B") as advance,
    ):
        read = 0
        while line := text.readline(MAX_LINE_CHARS):
            read += len(line)
            if max(size, read) > MAX_FILE_BYTES:
                raise MemoError("Nothing was imported: the file is over 1 GiB. Split it.")
            if len(line) == MAX_LINE_CHARS:
                raise MemoError(
                    f"Nothing was imported. Too long: a line has over {MAX_LINE_CHARS} "
                    "characters. Give one note per line."
                )
            advance(len(line))
            yield line


def _find_copies(store: Store, wanted: set[bytes], start: int, ids: dict[bytes, list[int]]) -> None:
    """By digest, so that a redacted note still counts as present."""
    with progress("Comparing", store.log.count - start, " notes") as advance:
        for note_id, record in store.log.file.records(start, store.log.count):
            if (digest := digest_of(body_of(record, note_id))) in wanted:
                ids.setdefault(digest, []).append(note_id)
            advance(1)


def _append_missing(
    store: Store, bodies: Sequence[bytes], digests: Sequence[bytes], present: dict[bytes, list[int]]
) -> list[int]:
    """Gives the id that each body has here."""
    copies = {digest: iter(ids) for digest, ids in present.items()}
    ids, new, redacted = [], list[bytes](), redacted_digests(store)
    for body, digest in zip(bodies, digests, strict=True):
        note_id = next(copies[digest], None) if digest in copies else None
        ids.append(store.log.count + len(new) if note_id is None else note_id)
        if note_id is None:
            new.append(
                body_without_text(body[:10], "redacted", digest) if digest in redacted else body
            )
    store.log.append(new)
    return ids


def _restore(store: Store, archive: Archive, ids: list[int], sizes: dict[str, int | None]) -> None:
    """An export's sizes and marks, and those of its summaries whose notes line up here."""
    if sizes := {n: v for n, v in sizes.items() if v != getattr(Config(), n.lower())}:
        change_config(f"{store.path}/config", sizes, store.disk)
    if archive.marks:
        with store.state.transaction():
            for kind, position, successor in archive.marks:
                note_id = ids[position]
                if kind == "redact" and note_id not in store.corrections.redacted:
                    redact_notes(store, {note_id: digest_at(store, note_id)})
                elif kind != "redact" and (kind != "pin" or note_id not in store.corrections.pins):
                    mark_note(store, kind, note_id, None if successor is None else ids[successor])
        store.finish_changes()
    corrections, theirs = store.corrections, {(k, ids[at]) for k, at, _ in archive.marks}
    ours = {
        "amend": corrections.successors,
        "retract": corrections.retracted,
        "redact": corrections.redacted,
    }
    unseen = [n for kind, marked in ours.items() for n in marked if (kind, n) not in theirs]
    outdated = {carrier for note_id in unseen for carrier in corrections.carriers(note_id)}
    texts = {}
    for block, text in archive.summaries.items():
        here, under = Block(block.size, ids[block.first]), ids[block.first : block.end]
        lines_up = here.first % here.size == 0 and under == list(range(here.first, here.end))
        if lines_up and outdated.isdisjoint(under) and not store.summaries.has(here):
            texts[here] = text
    store.summaries.put(texts)
