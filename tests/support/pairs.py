"""Machines that share a sync folder, and segments as another would have written them."""

from optmemd.machine.disk import Disk
from optmemd.sync.format.folder import Folder, read_markers
from optmemd.sync.format.segments import Content, Header, Position

LONG = "." * 140  # two notes with this do not fit on one line


def settle(*machines):
    for machine in (*machines, *machines):
        machine("sync", "now")


def segments_of(machine, folder):
    (own,) = (m["id"] for m in machine.json("sync", "status")["machines"] if m["this_machine"])
    return sorted((folder / own).glob("*.seg"), key=lambda path: path.stat().st_mtime_ns)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Stranger:
    """A machine that never merges its segments, and that may run a later release."""

    ID = "0123456789abcdef"

    def __init__(self, folder):
        self._codec = Folder(str(folder), read_markers(str(folder))[0].memory, None, Disk()).codec
        self._subfolder, self._position = folder / self.ID, Position()
        self._subfolder.mkdir()

    def publish(self, texts, marks=()):
        notes = [(f"2026-01-01 {text}".encode(), 0) for text in texts]
        start = self._position
        self._position = Position(start.notes + len(notes), start.marks + len(marks))
        header = Header(self.ID, "stranger", 1_800_000_000, start, self._position, b"")
        name, data = self._codec.seal(header, Content(notes, list(marks), []))
        (self._subfolder / f"{name}.seg").write_bytes(data)
