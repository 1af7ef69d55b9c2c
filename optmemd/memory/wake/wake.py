"""The global memory, and perhaps a project's, within one budget."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from optmemd.core.blocks import Block
from optmemd.core.errors import Busy, MemoError
from optmemd.core.lines import DRIFT_BYTES, block_of, drift_bytes, line_bytes
from optmemd.core.results import Compression, Line, Wake
from optmemd.core.text import MAX_TEXT_BYTES, counted
from optmemd.core.tiling import cut_into_parts
from optmemd.machine.settings import is_eager
from optmemd.memory.memory import Memory
from optmemd.memory.session import Session
from optmemd.memory.wake.budget import Budget, recent_budgets, remember_budget
from optmemd.memory.wake.layout import MIN_BYTES, Section, within_bytes, within_lines
from optmemd.memory.wake.stand_ins import WARNING_BYTES
from optmemd.store.config import Config

if TYPE_CHECKING:
    from optmemd.memory.wake.budget import Reader


_GLOBAL_SHARE = 3  # a third
_LABEL_BYTES = 220  # of the lines that tell the two memories apart


class AsOf(NamedTuple):
    memory: Memory
    notes: int | None = None  # None for all that it has


def wake(
    memories: Sequence[AsOf],
    session: Session,
    part: int = 1,
    max_bytes: int | None = None,
    is_hook: bool = False,
) -> Wake:
    """One part of a wake, the global memory first.

    With `max_bytes` it is whole, and asks nothing.
    """
    try:
        return _wake(memories, session, part, max_bytes, is_hook)
    except Busy as error:  # STATE.db was locked halfway through
        for memory, _ in memories:
            memory.give_up_state(error)
        return _wake(memories, session, part, max_bytes, is_hook)


def _wake(
    memories: Sequence[AsOf], session: Session, part: int, max_bytes: int | None, is_hook: bool
) -> Wake:
    config, counts = memories[0].memory.config, list(map(_count, memories))
    staying = [
        max(count - len(memory.corrections.moved), 1 if count else 0)
        for (memory, _), count in zip(memories, counts, strict=True)
    ]
    budgets = _shared_lines(config.wake_lines, staying)
    sections = [
        Section(memory, count, budget, is_hook)
        for (memory, _), count, budget in zip(memories, counts, budgets, strict=True)
    ]
    if max_bytes is None:
        for section in sections:
            _fill(section, may_write=not session.readonly)
    else:
        _fill_within(sections, max_bytes)
    is_at_work = not (session.readonly or session.is_person)
    if is_at_work:
        _leave_hints(sections)
    lines = [line for section in sections for line in section.lines]
    is_continued = part > 1 and memories[-1].notes is not None
    parts = _parts(config, sections, is_continued) if max_bytes is None else [lines]
    if not 1 <= part <= len(parts):
        raise MemoError(f"There is no part {part}: this wake has {len(parts)}.", "wake")
    is_last = part == len(parts)
    notices = dict.fromkeys(notice for section in sections for notice in section.notices)
    asks = is_last and max_bytes is None and is_at_work
    result: Wake = {
        "memories": counts[-1],
        "part": part,
        "parts": len(parts),
        "lines": parts[part - 1],
        "notices": list(notices) if is_last else [],
        "request": _request(sections, session) if asks else None,
    }
    if len(sections) > 1:
        result["global_memories"] = counts[0]
    return result


def _leave_hints(sections: list[Section]) -> None:
    is_shared = len(sections) > 1
    for section in sections:
        section.memory.store.dates.save()
        for_marks = sum(map(drift_bytes, section.lines)) if section.most_bytes else 0
        budget = Budget(section.most_lines, section.most_bytes - for_marks)
        if section.is_hook:
            reader: Reader = "shared-hook" if is_shared else "hook"
            remember_budget(section.memory, reader, budget)
        elif is_shared and not budget.bytes:
            remember_budget(section.memory, "shared-wake", budget)


def _count(as_of: AsOf) -> int:
    memory, count = as_of
    if count is not None and count > memory.log.count:
        notes = counted(memory.log.count, "memory", "memories")
        raise MemoError(f"There is no wake as of {count}: the log holds {notes}.", "wake")
    return memory.log.count if count is None else count


def _shared_lines(budget: int, counts: list[int]) -> list[int]:
    """Each memory's share of the lines. What one does not need goes to the other."""
    if len(counts) == 1:
        return [budget]
    global_count, project_count = counts
    for_global = min(global_count, max(budget // _GLOBAL_SHARE, budget - project_count))
    return [for_global, budget - for_global]


def _fill_within(sections: list[Section], max_bytes: int) -> None:
    least = MIN_BYTES if len(sections) == 1 else MIN_BYTES * _GLOBAL_SHARE + _LABEL_BYTES
    if max_bytes < least:
        raise MemoError(f"--bytes must be at least {least}, to leave room for one note.")
    if len(sections) == 1:
        within_bytes(sections[0], max_bytes)
        return
    world, project = sections
    room = max_bytes - _LABEL_BYTES
    within_bytes(world, room // _GLOBAL_SHARE)
    # Else each global summary that arrives would change which of the project's are needed.
    taken = world.bytes if world.is_whole else room // _GLOBAL_SHARE
    within_bytes(project, room - taken)
    if project.is_whole and not world.is_whole:
        within_bytes(world, max(room - project.bytes, room // _GLOBAL_SHARE))


def _fill(section: Section, may_write: bool) -> None:
    within_lines(section)
    memory, stand_ins = section.memory, _stand_ins(section)
    if not stand_ins or not may_write or memory.state.fault or is_eager():
        return
    from optmemd.memory.summaries.joins import join_any_of
    from optmemd.memory.summaries.offers import BRIEF_WAIT_SECONDS

    try:
        if join_any_of(memory, stand_ins, BRIEF_WAIT_SECONDS):
            within_lines(section)
    except (MemoError, OSError):  # the store is read-only or busy, and the stand-ins will do
        return


def _stand_ins(section: Section) -> list[Block]:
    return [block_of(line) for line in section.lines if line["kind"] == "stand-in"]


def _request(sections: list[Section], session: Session) -> Compression | None:
    """The one request for summaries that a wake may end with. The project's comes first."""
    for section in reversed(sections):
        memory, stand_ins = section.memory, _stand_ins(section)
        if not stand_ins and any(budget.bytes for budget in recent_budgets(memory).values()):
            from optmemd.memory.summaries import due

            stand_ins = due.needed_now(memory, due.wake_tiles(memory))  # a hook's
        if not stand_ins and not is_eager():
            continue
        from optmemd.memory.summaries.offers import Offers

        if request := Offers(memory, session).after_wake(stand_ins):
            return request
    return None


def _parts(config: Config, sections: list[Section], is_continued: bool) -> list[list[Line]]:
    """The lines in parts, cut where a summary that arrives in between cannot move the cut."""
    lines = [line for section in sections for line in section.lines]
    sizes = [line_bytes(line) for line in lines]
    if not is_continued and sum(sizes) <= config.part_chars and len(lines) <= config.part_lines:
        return [lines]
    sizes = [_most_bytes(section.memory, line) for section in sections for line in section.lines]
    cuts = cut_into_parts(sizes, config.part_chars, config.part_lines)
    return [lines[cut.start : cut.stop] for cut in cuts]


def _most_bytes(memory: Memory, line: Line) -> int:
    block = block_of(line)
    spare = DRIFT_BYTES - drift_bytes(line) if memory.project else 0  # marks come and go too
    if block.size == 1:
        return line_bytes(line) + spare
    most = line_bytes({**line, "kind": "summary", "text": ""}) + MAX_TEXT_BYTES + spare
    return most + WARNING_BYTES if memory.corrections.any_in(block) else most
