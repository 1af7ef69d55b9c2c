"""Finds and mends what is amiss between the catalog of projects and their stores."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from optmemd.core.errors import Busy, Damaged, MemoError, explained
from optmemd.core.names import is_project_id, is_project_name
from optmemd.core.text import counted
from optmemd.machine import paths
from optmemd.machine.disk import Disk, signature
from optmemd.machine.lock import locked
from optmemd.projects.apply_catalog import is_tidy, tidy
from optmemd.projects.catalog import Catalog, editing, lock_path, overwrite, read_catalog
from optmemd.projects.privacy import is_private, make_private
from optmemd.projects.records import RECOVERED, Record, checked_record, tombstone
from optmemd.projects.stores import count_notes
from optmemd.store.recordfile import backup_name

_LOCK_SECONDS = 1


def catalog_damage(root: str) -> list[str]:
    if not os.path.isdir(paths.projects(root)) or not _damage(root):
        return []
    try:
        with locked(lock_path(root), _LOCK_SECONDS):  # a change that is under way looks the same
            return _damage(root)
    except (Busy, OSError):
        return _damage(root)


def mend_catalog(root: str, disk: Disk) -> list[str]:
    """Says what it did. No store is dropped unless the catalog says that it was removed."""
    if not catalog_damage(root):
        return []
    report: list[str] = []
    try:
        report += _replace_if_damaged(root, disk)
        with editing(root, disk) as catalog:
            adopted = [_adopt(catalog, project_id) for project_id in _orphans(catalog)]
            _restore_tombstones(catalog)
        report += adopted
        lost, was_unfinished = _without_store(catalog), _is_unfinished(catalog)
        tidy(root, disk)
        report += [f"Gave {name} an empty store. Import a backup of it, if any." for name in lost]
        if was_unfinished and not lost:
            report.append("Finished a change to the projects.")
    except (MemoError, OSError) as error:
        report.append(f"The projects could not be mended. {explained(error, root)}")
    return report


def _damage(root: str) -> list[str]:
    try:
        catalog = read_catalog(root)
        orphans, lost = _orphans(catalog), _without_store(catalog)
        found = [f"The store of {name} is missing." for name in lost]
        if _is_unfinished(catalog) and not lost:
            found.append(
                "A removal, merge or other change to the projects is unfinished. What was removed "
                "may still be on disk."
            )
    except (MemoError, OSError) as error:
        return [str(explained(error, root))]
    if orphans and not os.path.exists(paths.catalog(root)):
        stores = counted(len(orphans), "project")
        return [*found, f"{paths.catalog(root)} is missing, so {stores} cannot be found."]
    for store in (catalog.project(project_id).store for project_id in orphans):
        found.append(f"{store} holds {counted(count_notes(store), 'note')}, but is in no project.")
    return found


def _is_unfinished(catalog: Catalog) -> bool:
    return os.path.exists(paths.untidy_marker(catalog.root)) or not is_tidy(catalog)


def _without_store(catalog: Catalog) -> list[str]:
    return [project.name for project in catalog.projects() if not os.path.isdir(project.store)]


def _orphans(catalog: Catalog) -> list[str]:
    """An empty store is what a crash before a first note leaves, and that note will use it."""
    folder, listed = paths.projects(catalog.root), {each.id for each in catalog.projects()}
    return [
        name
        for name in sorted(filter(is_project_id, os.listdir(folder)))
        if name not in listed
        and (name not in catalog.records or catalog.survivor(name) == name)
        and (log := signature(f"{folder}/{name}/LOG.txt"))
        and log[1]
    ]


def _adopt(catalog: Catalog, project_id: str) -> str:
    record = catalog.records.get(project_id, Record(project_id))
    store = catalog.project(project_id).store
    catalog.put(record._replace(name=record.name or f"{RECOVERED}{project_id[:6]}"))
    if is_private(catalog, project_id):
        make_private(catalog, project_id)
    name, notes = catalog.project(project_id).name, counted(count_notes(store), "note")
    kind = "private project" if is_private(catalog, project_id) else "project"
    return f"Adopted {notes} as the {kind} {name}. To name it: memo projects rename {name} NEW"


def _restore_tombstones(catalog: Catalog) -> None:
    """What a removal leaves beside the catalog tells of it, so that no old copy comes back."""
    names = os.listdir(paths.projects(catalog.root))
    for project_id in (name.removesuffix(".seen") for name in names if name.endswith(".seen")):
        if is_project_id(project_id) and project_id not in (*catalog.records, *names):
            catalog.put(tombstone(project_id))


def _replace_if_damaged(root: str, disk: Disk) -> list[str]:
    with locked(lock_path(root), _LOCK_SECONDS):
        with suppress(Damaged):
            read_catalog(root)
            return []
        with open(paths.catalog(root), "rb") as file:
            content = file.read()
        backup = backup_name(paths.projects(root), "catalog.damaged")
        disk.publish(backup, [content])
        catalog = _salvaged(root, content.decode(errors="replace"))
        overwrite(catalog, disk)
    saved = counted(len(catalog.projects()), "project")
    return [f"Made the catalog anew, saving {saved}. The old one is {backup}."]


def _salvaged(root: str, text: str) -> Catalog:
    """This machine's names go first, so that no id comes to mean another project's note."""
    catalog, records = Catalog(root), {record.id: record for record in _readable_records(text)}
    for name, project_id in re.findall(r'\[\s*"([^"\\]+)",\s*"([0-9a-f]+)"\s*\]', text):
        has_store = is_project_id(project_id) and os.path.isdir(
            f"{paths.projects(root)}/{project_id}"
        )
        if is_project_name(name) and (project_id in records or has_store):
            catalog.names[name] = project_id
            records.setdefault(project_id, Record(project_id, name))
    catalog.is_spread = False
    for place, verdict in re.findall(r'"([0-9a-f]{32})":\s*(true|false)', text):
        catalog.private_places[place] = verdict == "true"
    for record in records.values():
        catalog.put(record)
    return catalog


def _readable_records(text: str) -> Iterator[Record]:
    for start in re.finditer(r'\{\s*"id":', text):
        with suppress(ValueError, RecursionError):
            fields, _ = json.JSONDecoder().raw_decode(text, start.start())
            if fields.keys() >= set(Record._fields) - {"given_up"}:
                yield checked_record(fields)
