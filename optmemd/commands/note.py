"""note: append to the log, exactly once."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypedDict

from optmemd.commands.context import Context, Expired
from optmemd.core.errors import MemoError
from optmemd.core.text import checked_line
from optmemd.memory.joining import extend_tree_by_joining
from optmemd.memory.offers import is_eager
from optmemd.memory.requests import Compression
from optmemd.store.store import Store


class Saved(TypedDict):
    id: int
    request: Compression | None


def note(context: Context, **arguments: Any) -> Saved:
    (outcome,) = save_notes([(context, arguments)])
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def save_notes(jobs: Sequence[tuple[Context, dict[str, Any]]]) -> list[Saved | Exception]:
    """Group commit: the notes of many callers to one store share a lock and an fsync."""
    store = jobs[0][0].store
    limit = store.config.entry_chars
    outcomes: dict[int, Saved | Exception] = {}
    texts: dict[int, str] = {}
    for number, (context, arguments) in enumerate(jobs):
        try:
            texts[number] = checked_line(
                context.text(arguments["text"]), limit, "note", "allow_secret" in arguments
            )
        except MemoError as error:
            outcomes[number] = error
    if texts:
        with store.writing():
            for number, text in list(texts.items()):
                if refusal := _refusal(jobs[number][0], text):
                    outcomes[number] = refusal
                    del texts[number]
            ids = append_once(store, [(jobs[number][0], text) for number, text in texts.items()])
            requests = _requests(store, {number: jobs[number][0] for number in texts})
        for number, note_id in zip(texts, ids, strict=True):
            outcomes[number] = {"id": note_id, "request": requests.get(number)}
    return [outcomes[number] for number in range(len(jobs))]


def checked_note(context: Context, text: str, allow_secret: bool) -> str:
    text = checked_line(context.text(text), context.store.config.entry_chars, "note", allow_secret)
    if refusal := _refusal(context, text):
        raise refusal
    return text


def _refusal(context: Context, text: str) -> Exception | None:
    if context.seconds_left() <= 0:
        return Expired()
    if context.store.corrections.redacted or text.startswith(("[redacted ", "[lost ")):
        from optmemd.core.keys import digest_of, why_without_text
        from optmemd.memory.marks import redacted_digests

        body = f"{context.request.today} {text}".encode()
        if why_without_text(body):
            return MemoError("This is the form of an erased record. Reword it.")
        if digest_of(body) in redacted_digests(context.store):
            return MemoError(
                "This text was redacted today, so it would be erased again. Reword it."
            )
    return None


def _requests(store: Store, contexts: dict[int, Context]) -> dict[int, Compression | None]:
    if is_eager():
        return {number: context.asker().unprompted() for number, context in contexts.items()}
    with suppress(MemoError, OSError):  # the notes are saved, whatever ails the summaries
        extend_tree_by_joining(store)
    # One batch covers what the whole group made due.
    return {number: contexts[number].asker().after_note() for number in list(contexts)[-1:]}


def append_once(store: Store, notes: Sequence[tuple[Context, str]]) -> list[int]:
    """Under the lock. A text that stands at or after what its caller saw is a repeat."""
    count = store.log.count
    seen = [count if c.request.seen is None else min(c.request.seen, count) for c, _ in notes]
    positions: dict[str, list[int]] = {text: [] for _, text in notes}
    for note_id, earlier in store.log.notes(min(seen, default=count), count):
        if earlier and earlier.text in positions:
            positions[earlier.text].append(note_id)
    ids, bodies = [], list[bytes]()
    for (context, text), start in zip(notes, seen, strict=True):
        repeats = [note_id for note_id in positions[text] if note_id >= start]
        ids.append(repeats[0] if repeats else count + len(bodies))
        if not repeats:
            positions[text].append(ids[-1])
            bodies.append(f"{context.request.today} {text}".encode())
    if ids:
        store.log.append(bodies)  # syncs even with none: a repeat's writer may have died before it
    return ids
