"""Keeps where the items lie that an import skipped and an agent could reword. It keeps no text."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from optmem_client import content
from optmemd.core.keys import hashed
from optmemd.importers.facts import Fact
from optmemd.importers.sources import Source
from optmemd.projects.library import Library, Project

_FOLDER = ".learned-1/skipped"
_VERSION = 1


class Offer(NamedTuple):
    """The skipped items of one source that were meant for one memory."""

    kind: str
    path: str
    project_id: str  # empty for the global memory
    sizes: dict[str, int]  # in bytes, by `Fact.key`


def keep_offers(library: Library, project: Project | None, facts: Sequence[Fact]) -> None:
    """Replaces what an earlier import of the same sources offered to this memory."""
    sizes = defaultdict[Source, dict[str, int]](dict)
    for fact in facts:
        sizes[fact.read_from][fact.key] = len(fact.note.encode())
    for source, each in sizes.items():
        offer = Offer(source.kind, str(source.path), project.id if project else "", each)
        name = hashed(b"offer", ascii(offer[:3]).encode()).hex()
        library.disk.make_folder(folder := f"{library.root}/{_FOLDER}")
        record = json.dumps({"version": _VERSION, **offer._asdict()})
        library.disk.publish(f"{folder}/{name}.json", [record.encode()])


def read_offers(store: str) -> Iterator[Offer]:
    """One that is damaged, or of another version, is passed over. Importing again renews it."""
    for file in sorted(Path(store, _FOLDER).glob("*.json")):
        with suppress(ValueError, TypeError, LookupError, AttributeError):
            record = json.loads(content(str(file)))
            if record["version"] == _VERSION:
                kind, path, project_id = (str(record[name]) for name in Offer._fields[:3])
                sizes = {key: int(size) for key, size in record["sizes"].items()}
                yield Offer(kind, path, project_id, sizes)
