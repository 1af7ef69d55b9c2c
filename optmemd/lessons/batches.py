"""Ranks the excerpts of a project's past, and gives them out a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from math import log2
from typing import NamedTuple, TypedDict

from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance, unwatched
from optmemd.lessons.excerpts import Excerpt, excerpts_in
from optmemd.lessons.index import Entry, Index, key_of
from optmemd.lessons.masks import masked, quotes_any
from optmemd.lessons.passages import Part, lines_of
from optmemd.lessons.sessions import Past
from optmemd.lessons.steps import Session, Step

_MOST_OF_A_SESSION = 2000
HEADING_BYTES = 40
_GAIN_BY_REPEAT = 0.15  # for each doubling of the days on which it came up


class Candidate(NamedTuple):
    """An excerpt, which stands for its repeats too."""

    session: Session
    entry: Entry
    days: int  # on which it came up
    keys: list[str]  # of it and its repeats

    @property
    def rank(self) -> tuple[float, int]:
        return self.entry.worth + _GAIN_BY_REPEAT * log2(self.days), self.entry.day


class Shown(TypedDict):
    date: str
    source: str  # a harness, "git", or the kind of an import's source
    days: int
    lines: list[str]


class Batch(NamedTuple):
    excerpts: list[Shown]
    keys: list[str]  # of what it covers, be that shown or no longer to be had
    remaining: int


def scan(past: Past, index: Index, session: Session, advance: Advance) -> list[Entry]:
    """Reads a session through, and keeps where its excerpts are."""
    best: dict[tuple[str, int], Entry] = {}
    try:
        for entry in map(_entry, excerpts_in(past.steps(session, 0, advance))):
            best[entry.gist, entry.day] = entry
            if len(best) >= 2 * _MOST_OF_A_SESSION:
                best = dict(sorted(best.items(), key=lambda e: -e[1].worth)[:_MOST_OF_A_SESSION])
    except (MemoError, OSError) as error:  # it is tried again next time
        past.problems.append(str(error))
        return []
    index.keep(session, entries := list(best.values()))
    return entries


def ranked(found: Sequence[tuple[Session, list[Entry]]]) -> list[Candidate]:
    """The most promising first. Of repeats, the latest of the best is shown."""
    by_gist: dict[str, list[tuple[Session, Entry]]] = {}
    for session, entries in found:
        for entry in entries:
            by_gist.setdefault(entry.gist, []).append((session, entry))
    candidates = []
    for repeats in by_gist.values():
        best = max(repeats, key=lambda each: (round(each[1].worth, 1), each[1].day))
        days = len({entry.day for _, entry in repeats})
        candidates.append(Candidate(*best, days, sorted({key_of(*each) for each in repeats})))
    return sorted(candidates, key=lambda candidate: candidate.rank, reverse=True)


def next_batch(
    past: Past,
    candidates: Sequence[Candidate],
    room: int,
    is_redacted: Callable[[str], bool] | None,
) -> Batch:
    """As many of the first candidates as fit, read again from their sessions."""
    excerpts, keys = list[Shown](), list[str]()
    for taken, candidate in enumerate(candidates):
        try:
            parts = _read_again(past, candidate)
        except (MemoError, OSError) as error:
            past.problems.append(str(error))
            continue
        if parts and not (is_redacted and any(quotes_any(t, is_redacted) for t in _texts(parts))):
            lines = lines_of([Part(_masked(step), its_room) for step, its_room in parts])
            if (room := room - _size_of(lines)) < 0 and excerpts:
                return Batch(excerpts, keys, len(candidates) - taken)
            day, source = str(candidate.entry.day).zfill(8), candidate.session.harness
            date = f"{day[:4]}-{day[4:6]}-{day[6:]}"
            excerpts.append(Shown(date=date, source=source, days=candidate.days, lines=lines))
        keys += candidate.keys
    return Batch(excerpts, keys, 0)


def count_batches(sizes: Sequence[int], room: int) -> int:
    count = left = 0
    for size in sizes:
        if size > left:
            count, left = count + 1, room
        left -= size
    return count


def _entry(excerpt: Excerpt) -> Entry:
    return Entry(
        excerpt.gist[:16],
        round(excerpt.worth, 3),
        int(excerpt.date.replace("-", "")),
        _size_of(lines_of(excerpt.parts)),
        min(step.start for step, _ in excerpt.parts),
        [[step.checksum, room] for step, room in excerpt.parts],
    )


def _size_of(lines: list[str]) -> int:
    return HEADING_BYTES + sum(len(line.encode()) + 3 for line in lines)


def _read_again(past: Past, candidate: Candidate) -> list[Part]:
    """Empty if a step is no longer there, or no longer the project's."""
    entry = candidate.entry
    wanted, found = {checksum for checksum, _ in entry.parts}, {}
    for step in past.steps(candidate.session, entry.start, unwatched):
        if step.checksum in wanted:
            found[step.checksum] = step
            if len(found) == len(wanted):
                return [Part(found[checksum], room) for checksum, room in entry.parts]
    return []


def _texts(parts: list[Part]) -> Iterator[str]:
    """Also with their lines joined, as they will be shown."""
    for step, _ in parts:
        yield from {step.text, " ".join(step.text.split()), step.error or ""}


def _masked(step: Step) -> Step:
    return step._replace(text=masked(step.text), error=step.error and masked(step.error))
