"""redact: the one exception to append-only."""

import sys
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.correct import require_note
from optmemd.core.errors import MemoError
from optmemd.core.text import counted, quoted
from optmemd.machine.settings import load_settings
from optmemd.memory.marks import ids_containing, published_digest, redact_notes
from optmemd.store.store import Store
from optmemd.sync.link import open_folder
from optmemd.sync.replica import Replica
from optmemd.sync.survey import unanswered


class Redacted(TypedDict):
    ids: list[int]
    unanswered: list[str]  # machines whose subfolder may still hold the text
    sync_problem: str | None


def redact(context: Context, id: int, yes: bool = False) -> Redacted:
    store = context.store
    require_note(store, id)
    agreed = _copies(store, id)
    if not yes:
        _confirm(store, id, len(agreed) - 1)
    with context.writing():
        copies = _copies(store, id)
        if copies.get(id) != agreed.get(id):
            raise MemoError(f"The log was replaced meanwhile, and #{id} is another note now.")
        with store.state.transaction():
            redact_notes(
                store, {n: d for n, d in copies.items() if n not in store.corrections.redacted}
            )
        store.finish_changes()
    problem = _tell_other_machines(store)
    return {"ids": sorted(copies), "unanswered": unanswered(store.state), "sync_problem": problem}


def _copies(store: Store, note_id: int) -> dict[int, bytes]:
    """Every note with the same text, on any date."""
    note = store.log.note(note_id)
    text = note.text if note else ""
    return {
        other: published_digest(store, other)
        for other in ids_containing(store, f" {text}".encode(), store.log.count)
        if (copy := store.log.note(other)) and copy.text == text
    }


def _confirm(store: Store, note_id: int, copies: int) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise MemoError(
            "Redacting cannot be undone. To confirm, add --yes.", f"redact {note_id} --yes"
        )
    note = store.log.note(note_id)
    also = f" and {counted(copies, 'identical copy', 'identical copies')}" * (copies > 0)
    question = f"Erase #{note_id} {quoted(note.text if note else '')}{also} for good? [y/N] "
    print(question, end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MemoError("Nothing was erased.")


def _tell_other_machines(store: Store) -> str | None:
    if not (link := load_settings().link(store.path)):
        return (
            "Sync is off, so the old sync folder keeps it." if store.state.get("memory") else None
        )
    try:
        Replica(store, open_folder(link, store.disk)).run()
    except (MemoError, OSError) as error:
        return f"The sync folder keeps it until the next round. {error}"
    return None
