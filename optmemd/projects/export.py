"""Projects as parts of an export."""

from collections.abc import Mapping

from optmemd.core.archive import ProjectEntry
from optmemd.projects.apply_catalog import reorganising
from optmemd.projects.catalog import Catalog, load_catalog
from optmemd.projects.library import Library, Project
from optmemd.projects.merge import mark_twins_merged
from optmemd.projects.privacy import adopt_places, is_private
from optmemd.projects.records import Record, checked_record


def entry_for(catalog: Catalog, project: Project) -> ProjectEntry:
    """Under its name here, and with the keys of those that were merged into it."""
    record = catalog.records[project.id]
    parts = catalog.parts_of(project.id)
    claims = sorted((each.keys[key], key) for each in parts for key in each.keys_in_force)
    record = record._replace(
        name=project.name,
        former_names=tuple(catalog.names_of(project.id)[:-1]),
        keys={key: clock for clock, key in claims},
        given_up={},
        merged_into="",
    )
    if is_private(catalog, project.id) and not record.is_private:
        record = record._replace(privacy_clock=record.privacy_clock + 1)
    return {
        "type": "project",
        "record": record._asdict(),
        "folder": catalog.folders.get(project.id),
        "merged": [
            Record(each.id, names[-1], former_names=tuple(names[:-1]))._asdict()
            for each in parts
            if each.id != project.id and (names := catalog.names_of(each.id))
        ],
    }


def adopt_entries(
    library: Library, entries: list[ProjectEntry], place_clocks: Mapping[str, int]
) -> list[Project | None]:
    """Gives each one's project here, or None if it was removed. Raises ValueError."""
    records, merged = _checked(entries)
    with reorganising(library.root, library.disk) as catalog:
        adopt_places(catalog, place_clocks)
        return _adopt(catalog, entries, records, merged)


def foresee_entries(library: Library, entries: list[ProjectEntry]) -> list[Project | None]:
    """What `adopt_entries` would give. Nothing is written."""
    return _adopt(load_catalog(library.root), entries, *_checked(entries))


def _checked(entries: list[ProjectEntry]) -> tuple[list[Record], list[Record]]:
    """Their records, and those of the projects that were merged into them."""
    records = [checked_record(entry["record"]) for entry in entries]
    if any(record.is_removed or record.merged_into or not record.name for record in records):
        raise ValueError("an export holds only projects that exist")
    return records, [
        checked_record(fields)._replace(merged_into=record.id, is_removed=False)
        for record, entry in zip(records, entries, strict=True)
        for fields in entry["merged"]
    ]


def _adopt(
    catalog: Catalog, entries: list[ProjectEntry], records: list[Record], merged: list[Record]
) -> list[Project | None]:
    for record, entry in zip(records, entries, strict=True):
        catalog.adopt(record)
        if isinstance(entry["folder"], str) and catalog.survivor(record.id):
            catalog.folders.setdefault(record.id, entry["folder"])
    for record in merged:
        if record.id not in catalog.records and catalog.survivor(record.merged_into):
            catalog.adopt(record)
    mark_twins_merged(catalog)
    survivors = [catalog.survivor(record.id) for record in records]
    return [catalog.project(survivor) if survivor else None for survivor in survivors]
