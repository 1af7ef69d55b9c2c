"""What a resumed session lacks: the notes and corrections since its wake."""

from collections.abc import Iterator, Mapping, Sequence

from optmemd.core.results import Line
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.retrieval.hooks.already_shown import Shown, Woken


def news(wake: Sequence[Line], memories: Mapping[str, Memory], shown: Shown) -> list[Line]:
    """The lines that bring an earlier wake up to this one."""
    lines: list[Line] = []
    for owner, memory in memories.items():
        own = [line for line in wake if line.get("project") == memory.project]
        due = {(each["first"], each["last"]): each for each in _due(own, owner, memory, shown)}
        lines += [due[block] for block in sorted(due)]
    return lines


def _due(wake: Sequence[Line], owner: str, memory: Memory, shown: Shown) -> Iterator[Line]:
    then, corrections = shown.woken.get(owner), memory.corrections
    if not then or then.notes > memory.log.count:  # a backup has taken the log's place
        then = Woken(0, [])

    def has(note_id: int) -> bool:
        return shown.has(owner, memory, note_id)

    for line in wake:
        first = line["first"] if "pinned" in line else max(line["first"], then.notes)
        if not all(map(has, range(first, line["last"] + 1))):
            yield line
    # Withdrawn or restored since. The session may know any earlier note from a summary.
    for changed in set(corrections.withdrawn).symmetric_difference(then.withdrawn):
        if changed < then.notes or has(changed):
            for note_id in (changed, *(n for n in corrections.latest(changed) if not has(n))):
                yield memory.checked(marked_line(memory, note_id))
