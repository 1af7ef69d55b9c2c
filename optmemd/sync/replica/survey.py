"""What the folder holds. A file is read again only when it has changed."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgpack

from optmemd.core.text import harmless
from optmemd.state.folder import UNREAD, KnownFile
from optmemd.state.state import State
from optmemd.sync.format.folder import Folder, is_in_transit
from optmemd.sync.format.segments import SEGMENT_FORMAT, BadSegment, Header, Position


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

    def by_machine(self) -> dict[str, list[Found]]:
        streams: dict[str, list[Found]] = {}
        for found in self.segments:
            streams.setdefault(found.header.machine, []).append(found)
        return streams


def survey(folder: Folder, state: State | None) -> Survey:
    """Without a state it remembers nothing and writes nothing."""
    signatures, known = folder.files(), state.folder.files() if state else {}
    result = Survey([], {}, [])
    changed: dict[str, KnownFile] = {}
    for name, signature in signatures.items():
        if is_in_transit(name):
            result.in_transit.append(name)
            continue
        file = known.get(name)
        if not file or file.signature != signature:
            try:
                file = changed[name] = _examined(folder, name, signature)
            except FileNotFoundError:
                continue
            except OSError as error:  # not remembered: it may be readable next time
                result.rejected[name] = error.strerror or "it cannot be read"
                continue
        if file.problem:
            result.rejected[name] = file.problem
        elif file.segment_id and file.header:
            result.segments.append(Found(name, file.segment_id, _header(file.header), file.taken))
    if state:
        with state.transaction():
            state.folder.update_files(changed, gone=known.keys() - signatures.keys())
    result.segments.sort(key=lambda found: (sum(found.header.start), -found.header.items, found.id))
    return result


def reach(segments: Iterable[Found]) -> Position:
    """How far sorted segments go without a gap."""
    position = Position()
    for found in segments:
        if position.reaches(found.header.start):
            position = position.furthest(found.header.end)
    return position


def yet_to_erase(state: State) -> list[str]:
    """The other machines whose subfolders may still hold a redacted text, as last seen."""
    if not (redactions := state.marks.redaction_ids()):
        return []
    subfolders = {
        name[:16]
        for name, file in state.folder.files().items()
        if not file.header or _header(file.header).predates(redactions)
    }
    subfolders -= {state.meta.machine, *state.folder.former_subfolders()}
    return named(state, subfolders)


def named(state: State, subfolders: Collection[str]) -> list[str]:
    """Their machines, for a message. A name comes from the folder, so it can hold anything."""
    peers = state.folder.peers() if subfolders else {}
    names = {peer.id: harmless(peer.name) for peer in peers.values()}
    return [f"{names.get(subfolder, 'unknown')} ({subfolder})" for subfolder in sorted(subfolders)]


def yet_to_upgrade(state: State) -> set[str]:
    """The subfolders with segments, of which none is in today's format, as last seen."""
    headers = [_header(file.header) for file in state.folder.files().values() if file.header]
    upgraded = {header.machine for header in headers if header.format == SEGMENT_FORMAT}
    return {header.machine for header in headers} - upgraded


def _examined(folder: Folder, name: str, signature: str) -> KnownFile:
    try:
        segment_id, header = folder.header(name)
    except BadSegment as error:
        return KnownFile(signature, None, None, str(error))
    return KnownFile(signature, segment_id, msgpack.packb(header), None)


def _header(packed: bytes) -> Header:
    machine, name, time, start, end, redactions, *version = msgpack.unpackb(packed)
    return Header(
        machine, name, time, Position(*start), Position(*end), redactions, *version or [1]
    )
