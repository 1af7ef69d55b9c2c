"""Which of the chosen notes a hook gives: those that fit, and that the session does not have."""

from collections.abc import Mapping, Sequence

from optmemd.core.lines import line_bytes
from optmemd.core.results import Line
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.retrieval.hooks.already_shown import Added, Shown
from optmemd.retrieval.hooks.prompt import MOST_NOTES, Choice
from optmemd.retrieval.memories import split_key
from optmemd.retrieval.text.words import stems_of

_MOST_NOTES = MOST_NOTES | {"file": 8}
_ROOM = 1500 - 150  # bytes for lines, beside the label


def to_deliver(
    choices: Sequence[Choice], memories: Mapping[str, Memory], kind: str, shown: Shown
) -> list[tuple[Line, Added]]:
    """`memories` goes by the project's id, or "", and is in the order of the choices' keys."""
    for memory in memories.values():
        memory.refresh()  # one may have been redacted meanwhile
    delivered, room, left_out = list[tuple[Line, Added]](), _ROOM, set[int]()
    for choice in choices:
        position, note_id = split_key(choice.key)
        project, memory = list(memories.items())[position]
        line = marked_line(memory, note_id)
        if (
            line_bytes(line) > room
            or memory.corrections.is_corrected(note_id)
            or "redacted" in line
            or shown.has(project, memory, note_id)
            or left_out & choice.successors  # without those, it could pass for the latest word
        ):
            left_out.add(choice.key)
            continue
        room -= line_bytes(line)
        words = enumerate(line["text"].split())
        places = [at for at, word in words if not choice.matched.isdisjoint(stems_of(word))]
        delivered.append((line, Added(project, note_id, places)))
        if len(delivered) == _MOST_NOTES[kind]:
            break
    return delivered
