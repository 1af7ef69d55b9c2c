"""Reads the JSON Lines that `export --json` writes."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from optmemd.core.archive import FORMAT, VERSION, Archive, ArchivedMark
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.keys import is_valid_body, why_without_text
from optmemd.core.records import is_valid_summary


def parse_archive(lines: Iterable[str], check_text: Callable[[str], object]) -> Archive:
    """Whatever a store can hold is taken, except what `check_text` refuses."""
    archive, previous = Archive([], [], {}, {}), None
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            if (previous is None) != (entry["type"] == FORMAT) or previous == "end":
                raise ValueError
            _add(archive, entry, check_text)
            previous = entry["type"]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _refusal(number, "this is not what memo export --json writes there.") from None
        except MemoError as error:
            raise _refusal(number, str(error)) from None
    if previous != "end":
        raise MemoError("Nothing was imported: the export is cut short. Export it again.")
    return archive


def _add(archive: Archive, entry: dict[str, Any], check_text: Callable[[str], object]) -> None:
    kind, count = entry["type"], len(archive.bodies)
    if kind == FORMAT:
        if entry["version"] != VERSION:
            raise MemoError("this export has a newer format. Upgrade optmemd.")
        archive.config.update(entry["config"].items())
    elif kind == "note":
        body = (entry["date"] + " " + entry["text"]).encode()
        _require(entry["id"] == count and len(entry["date"]) == 10 and is_valid_body(body))
        check_text(entry["text"])
        archive.bodies.append(body)
    elif kind == "summary":
        block = Block.parse(entry["block"])
        _require(block.end <= count and is_valid_summary(entry["text"]))
        check_text(entry["text"])
        archive.summaries[block] = entry["text"]
    elif kind == "end":
        _require(entry["notes"] == count)
    else:
        ids = [entry["id"], entry["by"]] if kind == "amend" else [entry["id"]]
        _require(kind in ("amend", "retract", "redact", "pin") and len(set(ids)) == len(ids))
        _require(all(type(note_id) is int and 0 <= note_id < count for note_id in ids))
        _require(kind != "redact" or why_without_text(archive.bodies[ids[0]]) == "redacted")
        archive.marks.append(ArchivedMark(kind, *ids))


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _refusal(line: int, cause: str) -> MemoError:
    return MemoError(f"Nothing was imported.\nline {line}: {cause}")
