"""Has the model write the cues that notes lack, a batch in each call."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from math import inf

import trio

from optmemd.core.blocks import Block
from optmemd.core.details import Details, checked_details, joined, parts_of
from optmemd.core.errors import MemoError
from optmemd.core.lines import name_of
from optmemd.core.results import Line
from optmemd.machine.summarizer_health import read_health
from optmemd.memory.change import changing
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.memory.triggers.cues import cue_task, lacks_cues, notes_without_cues
from optmemd.summarizer.backlog import LEFT_OVER_SECONDS, PUT_OFF_SECONDS, Backlog, require_sendable
from optmemd.summarizer.calls import ModelCalls
from optmemd.summarizer.grounding import Rejected, without_thinking

_MOST_GIVEN_UP = 48  # then the model cannot do this, and calls are better spent on summaries
_MOST_CUES = 3
_HOW = "Answer with one line for each note, in its language: its #id, a space, and its cues."
_ANSWER_LINE = re.compile(r"(?m)^[-*\s]{0,8}#?((?:[\w.-]+:)?\d+)[*:.]{0,3}[ \t]+(\S.*)")


async def write_cues(backlog: Backlog, calls: ModelCalls) -> int | None:
    """Asks for one batch. Gives how many notes it settled, or None if it asked for nothing.

    Raises `Halted`, or what ails the store.
    """
    memory, lines = backlog.memory, await trio.to_thread.run_sync(_batch, backlog, calls)
    if not lines:
        return None
    cues: dict[int, Details] = {}
    with suppress(Rejected):
        prompt = f"{cue_task(lines)}\n{_HOW}"
        cues = accepted_cues(await calls.answer(prompt, partial(require_sendable, memory)), lines)
    if cues:
        await calls.succeeded()
    left = [str(line["first"]) for line in lines if line["first"] not in cues]
    await calls.record(lambda health: health.put_off(_task_name(memory), left))
    return await trio.to_thread.run_sync(_save, memory, cues, lines)


def accepted_cues(answer: str, lines: list[Line]) -> dict[int, Details]:
    """By the note's id. A line that is malformed or holds a secret is left out, not the rest."""
    asked, cues = {name_of(line): line for line in lines}, {}
    for name, text in _ANSWER_LINE.findall(without_thinking(answer)):
        # An echo of the request starts with the note's date.
        if (line := asked.get(name)) and re.match(rf"(?!{line['date']})\W*\w", text):
            parts = [part.strip("`\"'. ") for part in parts_of(text)[:_MOST_CUES]]
            with suppress(MemoError):
                cues[line["first"]] = checked_details({"when": joined(parts)})
    return cues


def _batch(backlog: Backlog, calls: ModelCalls) -> list[Line]:
    memory, health = backlog.memory, read_health(calls.settings)
    given_up = set(map(int, health.given_up_in(_task_name(memory))))
    backlog.retry_seconds = LEFT_OVER_SECONDS
    if health.is_down_to_reserve(calls.settings) or len(given_up) >= _MOST_GIVEN_UP:
        return []
    if memory.is_team:  # they would go out with the next share, under the user's name
        return []
    require_sendable(memory)
    memory.refresh()
    lines = notes_without_cues(memory, given_up)
    if not (lines or given_up):
        backlog.retry_seconds = inf
    elif lines and not backlog.is_our_turn(Block(1, lines[-1]["first"])):
        backlog.retry_seconds = PUT_OFF_SECONDS
        return []
    return lines


def _task_name(memory: Memory) -> str:
    """Under which the notes that were given up are recorded, apart from its blocks."""
    return f"{memory.path}/cues"


def _save(memory: Memory, cues: Mapping[int, Details], lines: list[Line]) -> int:
    """With no clock, so that cues from an agent or a person win, on whichever machine."""
    if not cues:
        return 0
    texts, saved = {line["first"]: line["text"] for line in lines}, 0
    with changing(memory, needs_state=False) as change:
        for note_id, details in cues.items():
            is_wanted = note_id < memory.log.count and lacks_cues(memory, note_id)
            if is_wanted and marked_line(memory, note_id)["text"] == texts[note_id]:
                change.adopt_details(note_id, details)
                saved += 1
    return saved
