"""Helpers for machines that share a sync folder."""

LONG = "." * 140  # two notes with this do not fit on one line


def settle(*machines):
    for machine in (*machines, *machines):
        machine("sync", "now")


def segments_of(machine, folder):
    (own,) = (m["id"] for m in machine.json("sync", "status")["machines"] if m["this_machine"])
    return sorted((folder / own).glob("*.seg"), key=lambda path: path.stat().st_mtime_ns)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
