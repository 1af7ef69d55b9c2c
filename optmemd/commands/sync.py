"""sync: replicate the memory through a synced folder."""

import os
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.commands.daemon import reload_or_start
from optmemd.core.errors import MemoError
from optmemd.machine.settings import Settings, change_link, load_settings
from optmemd.memory.memory import Memory
from optmemd.sync import link as links
from optmemd.sync.folder import Folder
from optmemd.sync.preview import preview
from optmemd.sync.rounds import FullRound, full_round
from optmemd.sync.status import SyncStatus, sync_status


class Started(TypedDict):
    folder: str
    key_file: str | None
    is_new: bool
    dry_run: bool
    round: FullRound


def init(
    context: Context, folder: str, encrypt: bool = False, key_file: str | None = None
) -> Started:
    if encrypt != bool(key_file):
        raise MemoError("--encrypt and --key-file FILE go together. Give both, or neither.")
    _require_settings()
    key_file = key_file and os.path.expanduser(key_file)
    created = links.create_folder(context.memory, _absolute(folder), key_file)
    return _start(context, created, key_file, is_new=True)


def join(
    context: Context, folder: str, key_file: str | None = None, dry_run: bool = False
) -> Started:
    memory, key_file = context.memory, key_file and os.path.expanduser(key_file)
    current = _require_settings().link(memory.path)
    joined = links.existing_folder(memory, _absolute(folder), key_file)
    if current and current.memory != joined.memory:
        raise MemoError(
            f"This store syncs another memory, through {current.folder}. To merge the two, turn "
            "that off first.",
            "sync off",
        )
    if not dry_run:
        return _start(context, joined, key_file, is_new=False)
    notes_in, notes_out, problems = preview(memory, joined)
    problems += links.warnings_about(memory)
    round = FullRound(
        notes_in=notes_in,
        summaries_in=0,
        notes_out=notes_out,
        conflicts=0,
        problems=problems,
        project_conflicts=0,
    )
    return Started(folder=joined.path, key_file=None, is_new=False, dry_run=True, round=round)


def now(context: Context) -> FullRound:
    memory = context.memory
    if not (link := _require_settings().link(memory.path)):
        message = "Sync is off for this memory. Start it with sync init or sync join."
        raise MemoError(message, "sync -h")
    return _run(memory, links.open_folder(link, memory.disk))


def off(context: Context) -> list[str]:
    if not (link := load_settings().link(context.memory.path)):
        return ["Sync was off already."]
    change_link(context.memory.path, None)
    context.host.servers.reload_daemon()
    return [f"Sync is off. Nothing was deleted, here or in {link.folder}."]


def status(context: Context) -> SyncStatus:
    return sync_status(context.memory)


def _start(context: Context, folder: Folder, key_file: str | None, is_new: bool) -> Started:
    try:
        round = _run(context.memory, folder)
    finally:  # afterwards, so that the daemon leaves the first round and its report to us
        links.remember(context.memory, folder, key_file)
    reload_or_start(context.host.servers)
    round["problems"] += links.warnings_about(context.memory)
    return Started(folder=folder.path, key_file=key_file, is_new=is_new, dry_run=False, round=round)


def _run(memory: Memory, folder: Folder) -> FullRound:
    with progress("Syncing", None, " items") as advance:
        return full_round(memory, folder, advance).round


def _require_settings() -> Settings:
    settings = load_settings()
    if settings.problem and not (settings.values or settings.links):
        raise settings.problem
    return settings


def _absolute(folder: str) -> str:
    if not (path := os.path.realpath(os.path.expanduser(folder))).isprintable():
        raise MemoError("The sync folder's path must be printable UTF-8. Rename the folder.")
    return path
