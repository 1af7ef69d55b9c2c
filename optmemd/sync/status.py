"""How sync is doing, on this machine and as far as it knows of the others."""

import os
import threading
import time
from typing import TypedDict

from optmemd.core.errors import MemoError
from optmemd.core.text import harmless
from optmemd.machine import paths
from optmemd.machine.settings import SyncLink, load_settings
from optmemd.memory.memory import Memory
from optmemd.state.folder import Peer
from optmemd.sync.format.bulletins import owners_behind
from optmemd.sync.format.folder import Folder
from optmemd.sync.link import is_encrypted, open_folder, warnings_about
from optmemd.sync.projects.journal import SyncedProject, overview
from optmemd.sync.replica.ledger import other_machines, others_by_key
from optmemd.sync.replica.replica import machine_name
from optmemd.sync.replica.survey import yet_to_erase, yet_to_upgrade

_FOLDER_ANSWER_SECONDS = 3


class Machine(TypedDict):
    id: str
    name: str
    this_machine: bool
    last_heard: str | None
    notes: int
    awaited: bool


class SyncStatus(TypedDict):
    enabled: bool
    folder: str | None
    encrypted: bool
    unpublished: int
    conflicts: int
    machines: list[Machine]
    problems: list[str]
    projects: list[SyncedProject]


def sync_status(memory: Memory) -> SyncStatus:
    """For the global memory, with a line on each project."""
    state, link = memory.state, load_settings().link(memory.path)
    published = min(state.meta.notes_published, memory.log.count)
    machines: list[Machine] = []
    problems: list[str] = []
    projects: list[SyncedProject] = []
    if link:
        machines = [_this_machine(memory, published), *map(_other, state.folder.peers().values())]
        problems += [f"{name} has yet to erase a redacted note." for name in yet_to_erase(state)]
        problems += _folder_problems(link, memory)
        problems += state.meta.sync_problems.splitlines()
        listed = overview(memory.path, link.memory)
        problems += listed.unerased + listed.problems
        projects = listed.projects
    return {
        "enabled": bool(link),
        "folder": link.folder if link else None,
        "encrypted": bool(link and is_encrypted(link)),
        "unpublished": memory.log.count - published if link else 0,
        "conflicts": memory.count_conflicts(),
        "machines": machines,
        "problems": list(dict.fromkeys(problems + warnings_about(memory))),
        "projects": projects,
    }


def _this_machine(memory: Memory, published: int) -> Machine:
    return {
        "id": memory.state.meta.machine,
        "name": machine_name(),
        "this_machine": True,
        "last_heard": None,
        "notes": published,
        "awaited": False,
    }


def _other(peer: Peer) -> Machine:
    return {
        "id": peer.id,
        "name": peer.name,
        "this_machine": False,
        "last_heard": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(peer.heard)),
        "notes": peer.notes,
        "awaited": peer.waiting_since is not None,
    }


def _folder_problems(link: SyncLink, memory: Memory) -> list[str]:
    """On a thread, since a network folder can hang."""
    problems = [f"{link.folder} does not answer."]
    without_key = others_by_key(memory)[1] if is_encrypted(link) else []
    others = [peer for peer in other_machines(memory) if peer not in without_key]
    outdated = yet_to_upgrade(memory.state)

    def look() -> None:
        try:
            (folder := open_folder(link, memory.disk)).require_mounted()
            behind = _machines_behind(memory.path, folder, others, outdated)
            problems[:] = _encryption_problems(link, without_key) + behind
        except (MemoError, OSError) as error:
            problems[0] = str(error)

    looking = threading.Thread(target=look, daemon=True)
    looking.start()
    looking.join(_FOLDER_ANSWER_SECONDS)
    return list(problems)


def _machines_behind(root: str, folder: Folder, peers: list[Peer], outdated: set[str]) -> list[str]:
    names = {peer.id: peer.name for peer in peers if os.path.isdir(f"{folder.path}/{peer.id}")}
    behind = owners_behind(root, folder, list(names))
    return [
        f"{harmless(name)} ({owner}) runs an older optmemd, which cannot read what this machine "
        "publishes. Its own notes still arrive. Upgrade it, and it catches up; or, if it is "
        f"retired, delete {folder.path}/{owner}."
        if owner in outdated
        else f"{harmless(name)} ({owner}) has yet to hear of an erasure or a private place."
        for owner, name in names.items()
        if owner in outdated or owner in behind
    ]


def _encryption_problems(link: SyncLink, without_key: list[Peer]) -> list[str]:
    if is_encrypted(link) and os.path.exists(paths.unfinished_encryption(link.memory)):
        return ["The move to encryption was interrupted. Run memo sync encrypt to finish it."]
    return [
        f"{harmless(peer.name)} ({peer.id}) has yet to follow to encryption. Run memo sync join "
        f"there; or, if it is retired, delete {link.folder}/{peer.id}."
        for peer in without_key
        if os.path.isdir(f"{link.folder}/{peer.id}")
    ]
