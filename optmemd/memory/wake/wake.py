"""The global memory, and perhaps a team's and a project's, within one budget."""

from collections.abc import Sequence
from typing import NamedTuple

from optmemd.core.blocks import Block
from optmemd.core.errors import Busy, MemoError
from optmemd.core.lines import block_of, drift_bytes
from optmemd.core.results import Compression, Wake
from optmemd.core.text import counted
from optmemd.machine.settings import is_eager
from optmemd.memory.memory import Memory, Session
from optmemd.memory.wake.budget import Budget, fitting_pins, recent_budgets, remember_budget
from optmemd.memory.wake.layout import MIN_BYTES, Section, within_bytes, within_lines
from optmemd.memory.wake.parts import part_of

_GLOBAL_SHARE = 3  # a third
_TEAM_SHARE = 2  # half of what that leaves
_LABEL_BYTES = 220  # of the lines that tell the global memory and the project's apart
_TEAM_LABEL_BYTES = 80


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
    sections = _sections(memories, is_hook)
    if max_bytes is None:
        for section in sections:
            _fill(section, may_write=not session.readonly)
    else:
        _fill_within(sections, max_bytes)
    is_at_work = not (session.readonly or session.is_person)
    if is_at_work:
        _leave_hints(sections)
    lines, parts = [line for section in sections for line in section.lines], 1
    if max_bytes is None:
        is_continued = part > 1 and memories[-1].notes is not None
        lines, parts = part_of(sections, part, is_continued, session if is_at_work else None)
    if not 1 <= part <= parts:
        raise MemoError(f"There is no part {part}: this wake has {parts}.", "wake")
    is_last = part == parts
    notices = dict.fromkeys(notice for section in sections for notice in section.notices)
    asks = is_last and max_bytes is None and not session.readonly
    result: Wake = {
        "memories": sections[-1].count,
        "part": part,
        "parts": parts,
        "lines": lines,
        "notices": list(notices) if is_last else [],
        "request": _request(sections, session) if asks else None,
    }
    if len(sections) > 1:
        result["global_memories"] = sections[0].count
    if len(sections) > 2:
        result["team_memories"] = sections[1].count
    return result


def has_room_for_pin(memories: Sequence[AsOf], memory: Memory, pin: int, max_bytes: int) -> bool:
    """Whether a hook would show this pinned note of one of the memories, however old it is."""
    sections = _sections(memories, is_hook=True)
    _fill_within(sections, max_bytes)
    return any(each.memory is memory and Block(1, pin) in each.pins for each in sections)


def fits_global_share(memory: Memory, pin: int, max_bytes: int) -> bool:
    """Whether a global pin has room beside a project that takes all that it may."""
    share = (max_bytes - _LABEL_BYTES) // _GLOBAL_SHARE
    return Block(1, pin) in fitting_pins(memory, memory.corrections.pins, share)


def _sections(memories: Sequence[AsOf], is_hook: bool) -> list[Section]:
    """Shares the lines. Each may have what the others do not need, even if it has fewer notes."""
    budget = memories[0].memory.config.wake_lines
    sections = [Section(each.memory, _count(each), budget, is_hook) for each in memories]
    for at, section in enumerate(sections[:-1], 1):
        needed_later = sum(each.standing for each in sections[at:])
        section.most_lines = max(_share_of(section, budget), budget - needed_later)
        budget -= min(section.standing, section.most_lines)
    sections[-1].most_lines = budget
    return sections


def _share_of(section: Section, room: int) -> int:
    """What it is sure of, however much the sections after it need."""
    return room // (_TEAM_SHARE if section.memory.is_team else _GLOBAL_SHARE)


def _leave_hints(sections: list[Section]) -> None:
    is_shared = len(sections) > 1
    for section in sections:
        section.memory.store.dates.save()
        for_marks = sum(map(drift_bytes, section.lines)) if section.most_bytes else 0
        budget = Budget(section.most_lines, section.most_bytes - for_marks)
        if section.is_hook:
            remember_budget(section.memory, "shared-hook" if is_shared else "hook", budget)
        elif is_shared and not budget.bytes:
            remember_budget(section.memory, "shared-wake", budget)


def _count(as_of: AsOf) -> int:
    memory, count = as_of
    if count is not None and count > memory.log.count:
        notes = counted(memory.log.count, "memory", "memories")
        raise MemoError(f"There is no wake as of {count}: the log holds {notes}.", "wake")
    return memory.log.count if count is None else count


def _fill_within(sections: list[Section], max_bytes: int) -> None:
    labels = sum([_LABEL_BYTES, _TEAM_LABEL_BYTES][: len(sections) - 1])
    least = MIN_BYTES * _GLOBAL_SHARE + labels if labels else MIN_BYTES
    if max_bytes < least:
        raise MemoError(f"--bytes must be at least {least}, to leave room for one note.")
    _share_bytes(sections, max_bytes - labels)


def _share_bytes(sections: list[Section], room: int) -> None:
    first, *later = sections
    within_bytes(first, share := _share_of(first, room) if later else room)
    if not later:
        return
    # Else each summary that arrives in the first would change which of the others' are needed.
    _share_bytes(later, room - (first.bytes if first.is_whole else share))
    if all(each.is_whole for each in later):  # even if it is too: its later notes may have the room
        within_bytes(first, max(room - sum(each.bytes for each in later), share))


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

            stand_ins = list(due.shown_by_wakes(memory).stand_ins)  # a hook's
        if not stand_ins and not is_eager():
            continue
        from optmemd.memory.summaries.offers import Offers

        if request := Offers(memory, session).after_wake(stand_ins):
            return request
    return None
