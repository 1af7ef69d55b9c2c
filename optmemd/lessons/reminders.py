"""Tells when to ask the running agent whether something is worth a note.

A session's tally holds counts and hashes, never a text. It outlasts a compaction.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import Any, Literal

from optmemd.harnesses.events import Event
from optmemd.lessons.judge import calls_for_a_note, command_key
from optmemd.memory.details import details_of
from optmemd.memory.memory import Memory
from optmemd.retrieval.hooks.already_shown import AlreadyShown

Occasion = Literal["said", "fixed", "long"]

MOST_REMINDERS = 3
_FAILURES = 2
_STEPS_OF_A_PROMPT, _LONG_STEPS = 5, 60  # a tool call is one step
_LATEST_NOTES = 20  # of each memory, among which the session's own are looked for


class Tally:
    """What a session has done so far, and the reminder that this event calls for."""

    def __init__(
        self, kept: AlreadyShown, event: Event, memories: Callable[[], Mapping[str, Memory]]
    ) -> None:
        self._kept, self._event, self._memories = kept, event, memories
        self._seen: Counter[str] = Counter()
        self._counts_at_prompt: dict[str, int] = {}
        self._new: list[Any] = []
        for entry in kept.tally_of(event.session):
            self._count(entry)
        self.occasion: Occasion | None = None
        if self._seen["reminded"] < MOST_REMINDERS:
            self._take_event()

    def save(self) -> None:
        """Once the harness is sure to get the reminder."""
        if self._new and self._event.session:
            self._kept.add_to_tally(self._event.session, self._new)

    def _take_event(self) -> None:
        event, is_prompt = self._event, self._event.kind == "prompt"
        if self._is_counting_steps:
            self._add(["steps", _STEPS_OF_A_PROMPT if is_prompt else 1])
        occasion = self._occasion()
        if event.saved or ((occasion or is_prompt) and self._has_saved_in_this_turn()):
            self._add(["saved", 1], ["just saved", 1])
        if occasion and not self._seen["just saved"]:
            self.occasion = occasion
            self._add(["reminded", 1], [occasion, 1])
        if is_prompt:
            self._add({owner: memory.log.count for owner, memory in self._memories().items()})

    @property
    def _is_counting_steps(self) -> bool:
        return not (self._seen["saved"] or self._seen["long"])

    def _occasion(self) -> Occasion | None:
        event = self._event
        if event.kind == "prompt" and calls_for_a_note(event.text):
            return "said"
        if key := command_key(event.command):
            name = blake2b(f"{event.session} {key}".encode(errors="replace"), digest_size=4)
            failures = self._seen[name.hexdigest()]
            if event.has_failed or failures:
                self._add([name.hexdigest(), 1 if event.has_failed else -failures])
            if failures >= _FAILURES and not event.has_failed:
                return "fixed"
        is_long = self._is_counting_steps and self._seen["steps"] >= _LONG_STEPS
        return "long" if is_long and not event.has_failed else None

    def _has_saved_in_this_turn(self) -> bool:
        """A note that names no session counts too, if it is new: not every harness tells it."""
        session = self._event.session
        before = self._counts_at_prompt or self._kept.shown_to(session).counts_at_start
        writers = {session, ""} if before else {session} - {""}
        return any(
            (details := details_of(memory, note_id)).get("session") in writers
            and not details.get("author")
            for owner, memory in self._memories().items()
            for note_id in range(before.get(owner, 0), memory.log.count)[-_LATEST_NOTES:]
        )

    def _add(self, *entries: Any) -> None:
        for entry in entries:
            self._new.append(entry)
            self._count(entry)

    def _count(self, entry: Any) -> None:
        match entry:
            case [str(name), int(number)]:
                self._seen[name] += number
            case dict():  # a prompt begins a turn
                self._counts_at_prompt, self._seen["just saved"] = entry, 0
