"""Listings: the files in which the catalog travels, one for each project."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from optmemd.projects.apply_catalog import reorganising
from optmemd.projects.catalog import Catalog, read_catalog
from optmemd.projects.digests import (
    SYNCED_KINDS,
    DigestKind,
    add_digests,
    joined,
    read_digests,
    split,
)
from optmemd.projects.merge import mark_twins_merged
from optmemd.projects.privacy import is_private, is_shared, spread_privacy
from optmemd.projects.records import Record, checked_record
from optmemd.projects.removal import erase_earlier_copies, erase_what_merges_took, spread_removals
from optmemd.sync.format.folder import is_in_transit, read_file
from optmemd.sync.format.segments import MAX_SEGMENT_BYTES, BadSegment
from optmemd.sync.projects.shelf import NAME, File, Shelf

FORMAT_VERSION = 1
_MAX_BYTES = 8 * MAX_SEGMENT_BYTES  # 16 bytes for each note of a removed or merged project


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
    data = read_file(f"{shelf.path}/{file.name}", _MAX_BYTES + 1)
    payload = shelf.folder.codec.unwrap(data, _MAX_BYTES)
    try:
        fields = json.loads(payload)
        if fields["version"] > FORMAT_VERSION:
            raise BadSegment("it has a newer format; upgrade optmemd on this machine")
        record = checked_record(fields["record"])
        given = [kind for kind in SYNCED_KINDS if fields["digests"].get(kind)]
        digests = {kind: split(bytes.fromhex(fields["digests"][kind])) for kind in given}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadSegment("it is malformed") from None
    if shelf.tag(record.id) != file.tag:
        raise BadSegment("it belongs to another project or memory")
    return Listing(record, digests, record.keys != fields["record"].get("keys", {}))


def exchange_catalog(root: str, shelf: Shelf) -> list[str]:
    """Gives the problems. The folder may hang, so it is never touched under the catalog's lock."""
    found, disk = read_listings(shelf), shelf.folder.disk
    with reorganising(root, disk) as catalog:
        merged = (each for each in catalog.records.values() if each.merged_into)
        targets = {each.id: catalog.merge_targets(each.id) for each in merged}
        for record in (each.record for each in found.readable.values() if each.record.merged_into):
            targets.setdefault(record.id, set()).add(record.merged_into)
        for record, digests, _ in found.readable.values():
            for kind in digests:
                add_digests(root, record.id, kind, digests[kind], disk)
            if record.id not in catalog.records:
                catalog.adopted.append(record.id)
            catalog.adopt(record)
        spread_removals(catalog, disk)
        erase_what_merges_took(catalog, targets, disk)
        erase_earlier_copies(catalog, disk)
        mark_twins_merged(catalog)
        spread_privacy(catalog)
        known = {
            each for each in catalog.records if shelf.knows(each) or _is_to_be_listed(catalog, each)
        }
        catalog.published += sorted(known - set(catalog.published))
    catalog = read_catalog(root)
    for project_id in catalog.published:
        if listing := _to_publish(catalog, project_id):
            _replace_listings(shelf, listing, found)
    remaining = shelf.all_files("listing")
    rejected = [(file, why) for file, why in found.rejected.items() if file in remaining]
    return [f"Rejected {NAME}/{file.name}: {why}." for file, why in rejected]


def is_private_here_alone(catalog: Catalog, project_id: str) -> bool:
    """As after another machine has ended its privacy. The others go on syncing it."""
    survivor = catalog.survivor(project_id)
    if not survivor or catalog.records[survivor].is_private:
        return False
    return is_private(catalog, survivor)


def _is_to_be_listed(catalog: Catalog, project_id: str) -> bool:
    """A removal is, or another machine would start a project under the id that it erases."""
    if catalog.records[project_id].is_removed:
        return project_id not in catalog.removed_while_private
    return is_shared(catalog, project_id)


def _to_publish(catalog: Catalog, project_id: str) -> Listing | None:
    """None for one that is private on this machine alone: the others list it."""
    record, survivor = catalog.records[project_id], catalog.survivor(project_id)
    kinds: list[DigestKind]
    if record.is_removed:
        kinds = ["seen", "days", "left", "withdrawn"]
    elif survivor and catalog.records[survivor].is_private:
        record, kinds = Record(project_id, privacy_clock=record.privacy_clock), []
    elif is_shared(catalog, project_id):
        kinds = ["carried", "left", "withdrawn"] if record.merged_into else []
    else:
        return None
    digests = {kind: read_digests(catalog.root, project_id, kind) for kind in kinds}
    return Listing(record, {kind: each for kind, each in digests.items() if each})


def _replace_listings(shelf: Shelf, listing: Listing, found: Listings) -> None:
    """Any machine deletes a listing that it has merged into a later one."""
    files = shelf.files_of(listing.record.id, "listing")
    if listing not in map(found.readable.get, files):
        write_listing(shelf, listing)
    hides_name = not listing.record.name
    for file in files:
        if file in found.readable:
            if found.readable[file] != listing:
                shelf.remove(file)
        elif hides_name or file.owner == shelf.owner:  # torn, or left by a crash
            shelf.remove(file)
