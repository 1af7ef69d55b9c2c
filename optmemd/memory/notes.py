"""Saves notes, each exactly once."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.details import NO_DETAILS, Details
from optmemd.core.errors import Expired, MemoError
from optmemd.core.records import Body
from optmemd.core.results import Compression, Saved
from optmemd.core.text import checked_line
from optmemd.machine import paths
from optmemd.machine.settings import is_eager
from optmemd.memory.change import Change, changing
from optmemd.memory.memory import Memory, Session
from optmemd.memory.summaries.joins import extend_tree_by_joining
from optmemd.memory.summaries.offers import Offers


class Draft(NamedTuple):
    session: Session
    text: str
    details: Details = NO_DETAILS
    last_day: str = ""
    date: str = ""  # if it is not today

    @property
    def body(self) -> Body:
        return Body(f"{self.date or self.session.today} {self.text}".encode())


def drafted(memory: Memory, session: Session, text: str, allow_secret: bool) -> Draft:
    return Draft(session, checked_line(text, memory.config.entry_chars, "note", allow_secret))


def save(memory: Memory, drafts: Sequence[Draft]) -> list[Saved | MemoError | Expired]:
    """Saves many sessions' notes under one lock and one fsync. Each gets its own outcome."""
    with changing(memory, needs_state=any(draft.last_day for draft in drafts)) as change:
        refusals = [refusal_of(memory, draft) for draft in drafts]
        accepted = [draft for draft, refusal in zip(drafts, refusals, strict=True) if not refusal]
        ids = append_once(change, accepted)
        for note_id, draft in zip(ids, accepted, strict=True):
            if draft.last_day:
                change.expire(note_id, draft.last_day)
        change.commit()
        requests = _requests(memory, [draft.session for draft in accepted])
    saved: Iterator[Saved] = (
        {"id": note_id, "request": asked} for note_id, asked in zip(ids, requests, strict=True)
    )
    return [refusal or next(saved) for refusal in refusals]


def refusal_of(memory: Memory, draft: Draft) -> MemoError | Expired | None:
    """Why the draft cannot be saved, as far as that can be told only under the lock."""
    if draft.session.has_expired:
        return Expired()
    erased = memory.marks.known.erased_digests
    has_erasures = erased or os.path.exists(paths.erased(memory.store_root))
    if not has_erasures and not draft.text.startswith(("[redacted ", "[lost ")):
        return None
    from optmemd.core.keys import digest_of, why_without_text
    from optmemd.store.erased import read_erased

    if why_without_text(draft.body):
        return MemoError("This is the form of an erased record. Reword it.")
    if read_erased(memory.store_root).holds(draft.body):
        return MemoError("This text was redacted, and stays out of every memory. Reword it.")
    if digest_of(draft.body) in erased:
        return MemoError("This text was moved away or redacted today. Reword it.")
    return None


def append_once(change: Change, drafts: Sequence[Draft]) -> list[int]:
    """Appends the drafts, and gives their ids.

    A text that stands at or after what its session has seen is a repeat. It gets that note's id,
    and gives it the details that were typed.
    """
    log, ids = change.memory.log, []
    appended: dict[str, int] = {}
    for draft in drafts:
        seen = log.count if draft.session.seen is None else min(draft.session.seen, log.count)
        details, repeats = draft.details, log.ids_with_text(draft.text, seen, log.count)
        if repeats or draft.text in appended:
            change.append([])  # its writer may have died before the fsync
            ids.append(repeats[0] if repeats else appended[draft.text])
            details = details.where(lambda field: not field.is_origin)
        else:
            appended[draft.text] = change.append([draft.body])
            ids.append(appended[draft.text])
        if details:
            change.set_details(ids[-1], details)
    return ids


def _requests(memory: Memory, sessions: Sequence[Session]) -> list[Compression | None]:
    if is_eager():
        return [Offers(memory, session).unprompted() for session in sessions]
    requests: list[Compression | None] = [None] * len(sessions)
    if sessions:
        with suppress(MemoError, OSError):  # the notes are saved, whatever ails the summaries
            extend_tree_by_joining(memory)
        requests[-1] = Offers(memory, sessions[-1]).after_note()  # one batch covers the group
    return requests
