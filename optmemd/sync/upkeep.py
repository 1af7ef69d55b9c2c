"""What sync does for a redaction, a check and a repair."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.records import Body
from optmemd.machine.disk import Disk
from optmemd.machine.settings import load_settings
from optmemd.memory.memory import Memory
from optmemd.projects.catalog import read_catalog
from optmemd.projects.privacy import may_leave
from optmemd.sync.format.folder import Folder
from optmemd.sync.format.segments import BadSegment
from optmemd.sync.link import open_folder
from optmemd.sync.projects.journal import Journal, Outcome
from optmemd.sync.projects.shelf import ProjectFolder, Shelf
from optmemd.sync.replica.ledger import other_machines
from optmemd.sync.replica.publish import bodies_in
from optmemd.sync.replica.survey import survey, yet_to_erase
from optmemd.sync.rounds import full_round

_MOST_NAMED = 20
_SYNC_IS_OFF = (
    "Sync is off, so the old sync folder keeps it. To take it out of that folder and the other "
    "machines, run memo sync join with the folder; or delete the folder."
)
_KEPT_FOR_NOW = "The sync folder keeps it until the next round."


class Withdrawal(NamedTuple):
    unanswered: list[str]  # machines that have yet to erase a removed project
    problem: str | None  # why the folder keeps it for now


def publish_redaction(memory: Memory) -> str | None:
    """Gives the reason if the folder keeps the text for now."""
    try:
        if folder := _linked_folder(memory.store_root, memory.disk):
            _run(memory, folder)
        elif memory.state.meta.memory:
            return _SYNC_IS_OFF
    except (MemoError, OSError) as error:
        return f"{_KEPT_FOR_NOW} {error}"
    return None


def machines_yet_to_erase(memory: Memory) -> list[str]:
    """Those whose part of the folder may still hold a redacted text, as last seen."""
    if not memory.root or not (link := load_settings().link(memory.root)):
        return memory.even_without_state(lambda: yet_to_erase(memory.state))
    project_id = os.path.basename(memory.path)
    if (
        not may_leave(memory.path, memory.root)
        and project_id in read_catalog(memory.root).published
    ):
        with Memory(memory.root, memory.disk) as global_memory:  # they keep copies of their own
            global_memory.refresh(despite_damage=True)
            return [f"{peer.name} ({peer.id})" for peer in other_machines(global_memory)]
    outcomes = Journal(memory.root, link.memory).projects
    return list(outcomes.get(project_id, Outcome()).unerased)


def sync_now(memory: Memory, verify: bool = False) -> None:
    """Runs a round, if sync is on. With `verify` it brings back what a repair has left out."""
    with suppress(MemoError, OSError):  # the next round does it, or says why not
        if folder := _linked_folder(memory.store_root, memory.disk):
            _run(memory, folder, verify)


def publish_withdrawal(global_memory: Memory, project_id: str) -> Withdrawal:
    """Of a project that was just removed or made private."""
    root = global_memory.path
    try:
        if not (folder := _linked_folder(root, global_memory.disk)):
            was_published = project_id in read_catalog(root).published
            return Withdrawal([], _SYNC_IS_OFF if was_published else None)
        _run_for_project(global_memory, folder, project_id)
    except (MemoError, OSError) as error:
        return Withdrawal([], f"{_KEPT_FOR_NOW} {error}")
    outcome = Journal(root, folder.memory).projects.get(project_id, Outcome())
    return Withdrawal(list(outcome.unerased), " ".join(outcome.problems) or None)


def folder_damage(memory: Memory) -> Iterator[str]:
    try:
        if not (folder := _folder(memory)):
            return
        folder.require_mounted()
        seen = survey(folder, None)
        for found in seen.segments:
            try:
                folder.content(found.name, found.id)
            except BadSegment as error:
                seen.rejected[found.name] = str(error)
            except FileNotFoundError:
                continue
    except (MemoError, OSError) as error:
        yield str(error)
        return
    for name, why in sorted(seen.rejected.items())[:_MOST_NAMED]:
        path = f"{folder.path}/{folder.location(name)}"
        yield f"{path}: {why}. Its machine publishes it again; you may delete it."


def published_bodies(memory: Memory, digests: set[bytes]) -> dict[bytes, Body]:
    with suppress(MemoError, OSError):
        if folder := _folder(memory):
            return bodies_in(folder, survey(folder, None).segments, digests)
    return {}


def _run(memory: Memory, folder: Folder, verify: bool = False) -> None:
    """A full round. Raises what went wrong for this memory."""
    if not memory.root:
        full_round(memory, folder, verify=verify)
        return
    with Memory(memory.root, memory.disk) as global_memory:
        _run_for_project(global_memory, folder, os.path.basename(memory.path), verify)
    memory.refresh()


def _run_for_project(
    global_memory: Memory, folder: Folder, project_id: str, verify: bool = False
) -> None:
    """Raises what went wrong for this project, or for one that was merged into it."""
    failures = full_round(global_memory, folder, verify=verify).failures
    catalog = read_catalog(global_memory.path)
    for failed_id, failure in failures.items():
        if not failed_id or catalog.survivor(failed_id) == catalog.survivor(project_id):
            raise failure


def _folder(memory: Memory) -> Folder | None:
    """The part of the folder that has this memory's segments."""
    folder = _linked_folder(memory.store_root, memory.disk)
    if folder and memory.root:
        return ProjectFolder(Shelf(folder), os.path.basename(memory.path))
    return folder


def _linked_folder(root: str, disk: Disk) -> Folder | None:
    link = load_settings().link(root)
    return open_folder(link, disk) if link else None
