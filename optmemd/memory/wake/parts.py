"""Cuts a long wake into parts, so that what others write between two of them makes it skip nothing.

New notes cannot move a cut, since a wake goes on as of a count. Nor can summaries, since each block
is given the room of the longest. A correction changes the tiles themselves, so each part leaves a
bookmark, and the next starts there.
"""

from __future__ import annotations

from optmemd.core.lines import DRIFT_BYTES, block_of, drift_bytes, line_bytes
from optmemd.core.results import Line
from optmemd.core.text import MAX_TEXT_BYTES
from optmemd.core.tiling import cut_into_parts
from optmemd.memory.memory import Memory, Session
from optmemd.memory.wake.layout import Section
from optmemd.memory.wake.stand_ins import WARNING_BYTES
from optmemd.store.hints import read_hint, write_hint

_MOST_BOOKMARKS = 5  # what fits in a hint

Place = tuple[int, ...]  # of a line: its section, whether it is past the pins, and its last note


def part_of(
    sections: list[Section], part: int, is_continued: bool, reader: Session | None
) -> tuple[list[Line], int]:
    """The lines of one part, and how many parts there are. Only a `reader` has bookmarks."""
    config = sections[0].memory.config
    lines = [line for section in sections for line in section.lines]
    fits = sum(map(line_bytes, lines)) <= config.part_chars and len(lines) <= config.part_lines
    if fits and not is_continued:
        return lines, 1
    sizes = [_most_bytes(section.memory, line) for section in sections for line in section.lines]
    places = [
        (position, int(at >= section.leading_pins), line["last"])
        for position, section in enumerate(sections)
        for at, line in enumerate(section.lines)
    ]
    bookmarks = _Bookmarks(sections, reader) if reader else None
    first_part = 1
    if is_continued and bookmarks and (end := bookmarks.end_of(part - 1)):
        read = sum(place <= end for place in places)
        first_part, lines, sizes, places = part, lines[read:], sizes[read:], places[read:]
    cuts = dict(enumerate(cut_into_parts(sizes, config.part_chars, config.part_lines), first_part))
    cut = cuts.get(part, range(0))
    if bookmarks and cut and part + 1 in cuts:
        bookmarks.leave(part, places[cut[-1]])
    return lines[cut.start : cut.stop], max(cuts)


class _Bookmarks:
    """Where the last part that each session read has ended."""

    def __init__(self, sections: list[Section], reader: Session) -> None:
        from optmemd.memory.summaries.leases import holder_of

        self._path = f"{sections[-1].memory.path}/.bookmarks"
        self._holder = holder_of(reader.name)
        self._as_of = "+".join(str(section.count) for section in sections)
        self._entries = [word.split(":") for word in read_hint(self._path)]

    def end_of(self, part: int) -> Place | None:
        """The reader's own, or else the latest: one known by a process id may have another now."""
        found = [entry for entry in self._entries if entry[1:3] == [self._as_of, str(part)]]
        found.sort(key=lambda entry: entry[0] == self._holder)
        try:
            return tuple(map(int, found[-1][3:])) if found else None
        except ValueError:
            return None

    def leave(self, part: int, end: Place) -> None:
        entries = [entry for entry in self._entries if entry[0] != self._holder]
        entries.append([self._holder, self._as_of, str(part), *map(str, end)])
        write_hint(self._path, *map(":".join, entries[-_MOST_BOOKMARKS:]))


def _most_bytes(memory: Memory, line: Line) -> int:
    block = block_of(line)
    spare = DRIFT_BYTES - drift_bytes(line) if memory.project else 0  # marks come and go too
    if block.size == 1:
        return line_bytes(line) + spare
    most = line_bytes({**line, "kind": "summary", "text": ""}) + MAX_TEXT_BYTES + spare
    return most + WARNING_BYTES if memory.corrections.any_in(block) else most
