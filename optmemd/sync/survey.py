"""What the folder holds. A file is read again only when it has changed."""

from collections.abc import Iterable
from typing import NamedTuple

import msgpack

from optmemd.state.database import State
from optmemd.sync.folder import Folder, is_in_transit
from optmemd.sync.segments import BadSegment, Header, Position

UNREAD, READ_AHEAD, READ_IN_ORDER = range(3)


class Found(NamedTuple):
    name: str
    id: str
    header: Header
    taken: int = UNREAD


class Survey(NamedTuple):
    segments: list[Found]  # by where they start, longest first
    rejected: dict[str, str]  # name: why
    in_transit: list[str]

    def of(self, machine: str) -> list[Found]:
        return [found for found in self.segments if found.header.machine == machine]


def survey(folder: Folder, state: State | None) -> Survey:
    """Without a state it remembers nothing and writes nothing."""
    files = folder.files()
    known = {name: row for name, *row in state.rows("SELECT * FROM files")} if state else {}
    result, changed = Survey([], {}, []), []
    for name, signature in files.items():
        if is_in_transit(name):
            result.in_transit.append(name)
            continue
        if name not in known or known[name][0] != signature:
            try:
                segment_id, header = folder.header(name)
                known[name] = [signature, segment_id, msgpack.packb(header), None, UNREAD]
            except BadSegment as error:
                known[name] = [signature, None, None, str(error), UNREAD]
            except OSError as error:  # not remembered: it may be readable next time
                if not isinstance(error, FileNotFoundError):
                    result.rejected[name] = error.strerror or "it cannot be read"
                continue
            changed.append((name, *known[name]))
        _, segment_id, packed, problem, taken = known[name]
        if problem:
            result.rejected[name] = problem
        else:
            result.segments.append(Found(name, segment_id, _header(packed), taken))
    gone = [(name,) for name in known.keys() - files.keys()]
    if state and (changed or gone):
        with state.transaction():
            state.execute_many("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", changed)
            state.execute_many("DELETE FROM files WHERE name = ?", gone)
    result.segments.sort(key=lambda found: (sum(found.header.start), -found.header.items, found.id))
    return result


def reach(segments: Iterable[Found], start: Position | None = None) -> Position:
    """How far sorted segments go without a gap."""
    position = start or Position()
    for found in segments:
        if position.reaches(found.header.start):
            position = position.furthest(found.header.end)
    return position


def unanswered(state: State) -> list[str]:
    """The other machines whose subfolders may still hold a redacted text, as last seen."""
    redactions = {mark for (mark,) in state.rows("SELECT id FROM marks WHERE kind = 'redact'")}
    names = dict(state.rows("SELECT id, name FROM machines"))
    ours = {state.get("machine"), *(id for (id,) in state.rows("SELECT id FROM former_machines"))}
    files = state.rows("SELECT substr(name, 1, 16), header FROM files") if redactions else []
    holders = {id for id, packed in files if not packed or _header(packed).predates(redactions)}
    return [f"{names.get(id, 'unknown')} ({id})" for id in sorted(holders - ours)]


def _header(packed: bytes) -> Header:
    machine, name, time, start, end, redactions = msgpack.unpackb(packed)
    return Header(machine, name, time, Position(*start), Position(*end), redactions)
