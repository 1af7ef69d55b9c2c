"""What a wake shows for a block that has no summary."""

from __future__ import annotations

from optmemd.core.blocks import Block
from optmemd.core.lines import STAND_IN_PREFIX, WITHDRAWN
from optmemd.core.results import Line
from optmemd.core.text import MAX_TEXT_BYTES, clipped
from optmemd.memory.lines import run_together, source_line, stored_line, texts_on_one_line
from optmemd.memory.memory import Memory
from optmemd.memory.summaries import outdated
from optmemd.state.summaries import Outdated

WARNING_BYTES = MAX_TEXT_BYTES + 60  # the most by which a stand-in is longer than a summary
_MOST_EXTRACTS = 4
_SHORTEST_EXTRACT = 40
_MOST_QUOTED = 5
_MOST_NEIGHBOURS = 64
_SEPARATOR_BYTES = len("; ")


def shown_line(memory: Memory, block: Block, limit: int) -> Line:
    """Like `stored_line`, with the outdated summary or extracts in place of a missing one."""
    line = stored_line(memory, block)
    if line["kind"] != "missing":
        return line
    line["kind"] = "stand-in"
    if old := outdated.kept(memory, block):
        if texts := texts_on_one_line(memory, block):
            line["text"] = run_together(texts)
            return line
        # The warning comes first, so that no cut can leave the old text without it.
        wrong = _said_in(memory, block, old)
        warning = f"[no longer true: {_quoted(memory, wrong)}] " if wrong else ""
        line["text"] = warning + old.text
        return line
    room = max(limit - len(STAND_IN_PREFIX), 0)
    most = min(max(room // _SHORTEST_EXTRACT, 1), _MOST_EXTRACTS)
    texts = list(dict.fromkeys(_extracts(memory, block, most)))
    line["text"] = run_together(_sharing(texts, room - _SEPARATOR_BYTES * (len(texts) - 1)))
    if not texts and memory.corrections.any_in(block):
        line["text"], line["withdrawn"] = WITHDRAWN, True
    return line


def _said_in(memory: Memory, block: Block, old: Outdated) -> list[int]:
    """The withdrawn notes that the block's old summary may repeat."""
    from optmemd.memory.echoes import Echoes

    echoes = Echoes(old.text, lambda: _extracts(memory, block, _MOST_NEIGHBOURS))
    withdrawn = filter(memory.corrections.is_corrected, old.notes)  # unless restored
    return [n for n in withdrawn if not (note := memory.log.note(n)) or echoes.may_say(note.text)]


def _quoted(memory: Memory, note_ids: list[int]) -> str:
    named = note_ids[-_MOST_QUOTED:]
    more = f" and {len(note_ids) - len(named)} more" if len(note_ids) > len(named) else ""

    def listed(texts: list[str]) -> str:
        pairs = zip(named, texts, strict=True)
        return ", ".join(f'#{memory.id_of(note_id)} "{text}"' for note_id, text in pairs) + more

    room = MAX_TEXT_BYTES - len(listed([""] * len(named)).encode())
    texts = [stored_line(memory, Block(1, note_id))["text"] for note_id in named]
    return clipped(listed(_sharing(texts, room)), MAX_TEXT_BYTES)


def _extracts(memory: Memory, block: Block, most: int) -> list[str]:
    """Up to `most` texts that stand, spread over the block, at a cost that follows its depth."""
    line = source_line(memory, block)
    if line["kind"] != "missing":
        return [] if line["kind"] == "damaged" or "withdrawn" in line else [line["text"]]
    older, newer = block.halves()
    from_older = _extracts(memory, older, most // 2) if most > 1 else []
    from_newer = _extracts(memory, newer, most - len(from_older))
    spare = most - len(from_newer)
    if spare > len(from_older) and _is_worth_another_look(memory, older, newer):
        from_older = _extracts(memory, older, spare)
    return from_older + from_newer


def _is_worth_another_look(memory: Memory, older: Block, newer: Block) -> bool:
    """The newer half fell short for its corrections, and a note in the older one stands."""
    corrections = memory.corrections
    return corrections.any_in(newer) and corrections.count_in(older) < older.size


def _sharing(texts: list[str], room: int) -> list[str]:
    """Short texts stay whole, and long ones share what is left."""
    shortest_first = sorted(range(len(texts)), key=lambda position: len(texts[position].encode()))
    for done, position in enumerate(shortest_first):
        texts[position] = clipped(texts[position], room // (len(texts) - done))
        room -= len(texts[position].encode())
    return texts
