"""Which of the chosen notes a hook gives: those that fit, and that the session does not have."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from optmemd.core.lines import has_drifted, line_bytes, name_of
from optmemd.core.results import Line
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.retrieval.hooks.already_shown import Added, Shown
from optmemd.retrieval.hooks.prompt import MOST_NOTES
from optmemd.retrieval.hooks.subjects import Choice
from optmemd.retrieval.memories import split_key
from optmemd.retrieval.text.words import stems_of

_ROOM = 2500 - 150  # bytes for lines, beside the label
_ROOM_FOR_IDS = 120  # of the notes that did not fit
_ROOM_FOR_ADVICE = 160  # on how to get those


class Delivery(NamedTuple):
    lines: list[Line]
    added: list[Added]
    more: list[str]  # the ids of the first notes that did not fit


def to_deliver(
    choices: Sequence[Choice],
    memories: Mapping[str, Memory],
    kind: str,
    shown: Shown,
    plea_bytes: int,
    reminder_bytes: int = 0,
) -> Delivery:
    """`memories` goes by the project's id, or "", and is in the order of the choices' keys.

    If the checkout has marked a line, `plea_bytes` are kept for asking to correct it.
    """
    for memory in memories.values():
        memory.refresh()  # one may have been redacted meanwhile
    due, subjects, left_out = dict[Choice, Line](), dict[int, int](), set[int]()
    for choice in choices:
        position, note_id = split_key(choice.key)
        project, memory = list(memories.items())[position]
        if choice.part_of is None and len(due) < MOST_NOTES[kind]:
            subjects[choice.key] = len(subjects)
        if _subject_of(choice) not in subjects:
            continue
        line = memory.checked(marked_line(memory, note_id))
        if (
            memory.corrections.is_corrected(note_id)
            or "redacted" in line
            or shown.has(project, memory, note_id)
            or left_out & choice.successors  # without those, it could pass for the latest word
        ):
            left_out.add(choice.key)
        else:
            due[choice] = line
    room = _ROOM - reminder_bytes - (plea_bytes if any(map(has_drifted, due.values())) else 0)
    fitting = sorted(_fitting(due, room), key=lambda choice: subjects[_subject_of(choice)])
    more = [name_of(line) for choice, line in due.items() if choice not in fitting]
    while sum(len(each.encode()) + 2 for each in more) > _ROOM_FOR_IDS and more[1:]:
        more.pop()
    added = [_added(choice, due[choice], list(memories)) for choice in fitting]
    return Delivery([due[choice] for choice in fitting], added, more)


def _subject_of(choice: Choice) -> int:
    return choice.key if choice.part_of is None else choice.part_of


def _fitting(due: Mapping[Choice, Line], room: int) -> list[Choice]:
    if sum(map(line_bytes, due.values())) <= room:
        return list(due)
    fitting, room, left_out = list[Choice](), room - _ROOM_FOR_IDS - _ROOM_FOR_ADVICE, set[int]()
    for choice, line in due.items():
        if line_bytes(line) > room or left_out & choice.successors:
            left_out.add(choice.key)
        else:
            room -= line_bytes(line)
            fitting.append(choice)
    return fitting


def _added(choice: Choice, line: Line, projects: Sequence[str]) -> Added:
    position, note_id = split_key(choice.key)
    words = enumerate(line["text"].split())
    places = [at for at, word in words if not choice.matched.isdisjoint(stems_of(word))]
    return Added(projects[position], note_id, places)
