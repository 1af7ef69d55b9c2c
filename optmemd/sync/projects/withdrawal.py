"""Takes a project's segments out of the folder once they must not be there."""

import os

from optmemd.core.text import harmless
from optmemd.memory.memory import Memory
from optmemd.sync.projects.shelf import File, ProjectFolder, Shelf
from optmemd.sync.replica.ledger import subfolders_of
from optmemd.sync.replica.survey import survey


def erase_removed(shelf: Shelf, project_id: str, global_memory: Memory) -> list[str]:
    """Once its store here is gone. Gives the machines that have yet to erase theirs."""
    ours = {shelf.owner, *subfolders_of(global_memory.path)}
    segments = shelf.files_of(project_id, "segment")
    marked = {file.owner for file in shelf.files_of(project_id, "held")}
    for owner in sorted({file.owner for file in segments} - marked - ours):
        shelf.write(f"{shelf.tag(project_id)}.{owner}.held", b"")
    for file in segments:
        shelf.remove(file)
    holders = set()
    for file in shelf.files_of(project_id, "held"):
        if file.owner in ours:
            shelf.remove(file)
        elif not is_retired(shelf, file.owner):
            holders.add(file.owner)
    return _named(holders, global_memory)


def erase_left_behind(
    shelf: Shelf, folder: ProjectFolder, memory: Memory, global_memory: Memory
) -> list[str]:
    """Segments from before a redaction, of machines that are retired or were this one.

    Gives the other machines that have such segments.
    """
    if not (redactions := {mark.id for mark in memory.state.marks.redactions()}):
        return []
    ours, seen = {shelf.owner, *subfolders_of(global_memory.path)}, survey(folder, memory.state)
    outdated = [found for found in seen.segments if found.header.predates(redactions)]
    unread = {found.name for found in outdated if not found.taken}
    unread |= {name for name in seen.rejected if folder.file(name).owner not in ours}
    holders = set()
    for name in [*(found.name for found in outdated), *seen.rejected]:
        file = folder.file(name)
        is_abandoned = file.owner in ours or is_retired(shelf, file.owner)
        if is_abandoned and name not in unread and file.stream != memory.state.meta.machine:
            shelf.remove(file)
        elif file.owner not in ours:
            holders.add(file.owner)
    return _named(holders, global_memory)


def is_retired(shelf: Shelf, owner: str) -> bool:
    """The user says so by deleting its subfolder. If that is only late, it publishes again."""
    return not os.path.isdir(f"{shelf.folder.path}/{owner}")


def readable_segments(folder: ProjectFolder) -> list[File]:
    return [folder.file(found.name) for found in survey(folder, None).segments]


def withdraw(shelf: Shelf, project_id: str, root: str, taken_in: list[File]) -> list[str]:
    """What cannot be read may be on its way, so only its owner deletes it. Gives the problems."""
    ours, problems = {shelf.owner, *subfolders_of(root)}, []
    for file in shelf.files_of(project_id, "segment"):
        if file in taken_in or file.owner in ours:
            shelf.remove(file)
        else:
            problems.append(f"{shelf.path}/{file.name} cannot be read. If it stays, delete it.")
    return problems


def _named(owners: set[str], global_memory: Memory) -> list[str]:
    peers = global_memory.state.folder.peers() if owners else {}
    names = {peer.id: harmless(peer.name) for peer in peers.values()}
    return [f"{names.get(owner, 'unknown')} ({owner})" for owner in sorted(owners)]
