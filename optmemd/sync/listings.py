"""Listings: the files in which the catalog travels, one for each project."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from optmemd.projects.digests import SYNCED_KINDS, DigestKind, joined, split
from optmemd.projects.records import Record, checked_record
from optmemd.sync.folder import is_in_transit
from optmemd.sync.segments import MAX_SEGMENT_BYTES, BadSegment
from optmemd.sync.shelf import File, Shelf

FORMAT_VERSION = 1
_MAX_BYTES = 8 * MAX_SEGMENT_BYTES  # 16 bytes for each note of a removed or merged project
_MALFORMED = "it is malformed"


class Listing(NamedTuple):
    record: Record
    digests: dict[DigestKind, set[bytes]]  # no set is empty
    was_cleaned: bool = False  # its file has credentials in a key, so it must be replaced


class Listings(NamedTuple):
    readable: dict[File, Listing]
    rejected: dict[File, str]


def read_listings(shelf: Shelf) -> Listings:
    found = Listings({}, {})
    for file in shelf.all_files("listing"):
        if not is_in_transit(file.name):
            try:
                with suppress(FileNotFoundError):
                    found.readable[file] = _read(shelf, file)
            except BadSegment as error:
                found.rejected[file] = str(error)
    return found


def write_listing(shelf: Shelf, listing: Listing) -> None:
    """Under a new name, so that no file is ever changed on two machines."""
    fields = {
        "version": FORMAT_VERSION,
        "record": listing.record._asdict(),
        "digests": {kind: joined(digests).hex() for kind, digests in listing.digests.items()},
    }
    name = f"{shelf.tag(listing.record.id)}.{shelf.owner}.{os.urandom(4).hex()}.rec"
    shelf.write(name, shelf.folder.codec.wrap(json.dumps(fields).encode()))


def _read(shelf: Shelf, file: File) -> Listing:
    payload = shelf.folder.codec.unwrap(shelf.read(file, _MAX_BYTES + 1), _MAX_BYTES)
    try:
        fields = json.loads(payload)
        if fields["version"] > FORMAT_VERSION:
            raise BadSegment("it has a newer format; upgrade optmemd on this machine")
        record = checked_record(fields["record"])
        given = [kind for kind in SYNCED_KINDS if fields["digests"].get(kind)]
        digests = {kind: split(bytes.fromhex(fields["digests"][kind])) for kind in given}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadSegment(_MALFORMED) from None
    if shelf.tag(record.id) != file.tag:
        raise BadSegment("it belongs to another project or memory")
    return Listing(record, digests, record.keys != fields["record"].get("keys", {}))
