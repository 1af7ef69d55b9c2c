"""sync: replicate the memory through a synced folder."""

import os
import threading
import time
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.core.errors import MemoError
from optmemd.machine.settings import Settings, SyncLink, change_link, load_settings
from optmemd.store.store import Store
from optmemd.sync import link as links
from optmemd.sync.folder import Folder
from optmemd.sync.replica import Replica, Round, machine_name
from optmemd.sync.survey import unanswered

_FOLDER_ANSWER_SECONDS = 3


class Started(TypedDict):
    folder: str
    key_file: str | None
    is_new: bool
    dry_run: bool
    round: Round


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


def init(
    context: Context, folder: str, encrypt: bool = False, key_file: str | None = None
) -> Started:
    if encrypt != bool(key_file):
        raise MemoError("--encrypt and --key-file FILE go together. Give both, or neither.")
    _require_settings()
    key_file = key_file and os.path.expanduser(key_file)
    created = links.create_folder(context.store, _absolute(folder), key_file)
    return _start(context.store, created, key_file, is_new=True)


def join(
    context: Context, folder: str, key_file: str | None = None, dry_run: bool = False
) -> Started:
    store, key_file = context.store, key_file and os.path.expanduser(key_file)
    store.refresh()
    _require_settings()
    joined = links.existing_folder(store, _absolute(folder), key_file)
    current = load_settings().link(store.path)
    if current and current.memory != joined.memory:
        raise MemoError(
            f"This store syncs another memory, through {current.folder}. To merge the two, turn "
            "that off first.",
            "sync off",
        )
    if not dry_run:
        return _start(store, joined, key_file, is_new=False)
    notes_in, notes_out, problems = links.preview(store, joined)
    round: Round = {
        "notes_in": notes_in,
        "summaries_in": 0,
        "notes_out": notes_out,
        "conflicts": 0,
        "problems": problems + _warnings(store),
    }
    return {
        "folder": joined.path,
        "key_file": None,
        "is_new": False,
        "dry_run": True,
        "round": round,
    }


def now(context: Context) -> Round:
    store = context.store
    return _run(store, links.open_folder(_required_link(store), store.disk))


def off(context: Context) -> list[str]:
    if not (link := load_settings().link(context.store.path)):
        return ["Sync was off already."]
    change_link(context.store.path, None)
    return [f"Sync is off. Nothing was deleted, here or in {link.folder}."]


def status(context: Context) -> SyncStatus:
    store, state = context.store, context.store.state
    link = load_settings().link(store.path)
    published = min(state.get("notes_published") or 0, store.log.count)
    machines: list[Machine] = []
    problems = []
    if link:
        rows = state.rows(
            "SELECT id, name, heard, notes, waiting_since FROM machines ORDER BY name"
        )
        machines = [
            {
                "id": machine,
                "name": name,
                "this_machine": heard is None,
                "last_heard": heard and time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(heard)),
                "notes": notes,
                "awaited": waiting is not None,
            }
            for machine, name, heard, notes, waiting in [
                (state.get("machine") or "", machine_name(), None, published, None),
                *rows,
            ]
        ]
        problems = [
            *(f"{name} has yet to erase a redacted note." for name in unanswered(state)),
            *_folder_problems(link, store),
            *(state.get("sync_problems") or "").splitlines(),
        ]
    return {
        "enabled": bool(link),
        "folder": link.folder if link else None,
        "encrypted": bool(link and link.encrypted),
        "unpublished": store.log.count - published if link else 0,
        "conflicts": state.value("SELECT count(*) FROM conflicts") or 0,
        "machines": machines,
        "problems": list(dict.fromkeys(problems + _warnings(store))),
    }


def _start(store: Store, folder: Folder, key_file: str | None, is_new: bool) -> Started:
    try:
        round = _run(store, folder)
    finally:  # afterwards, so that the daemon leaves the first round and its report to us
        links.remember(store, folder, key_file)
    round["problems"] += _warnings(store)
    return {
        "folder": folder.path,
        "key_file": key_file,
        "is_new": is_new,
        "dry_run": False,
        "round": round,
    }


def _run(store: Store, folder: Folder) -> Round:
    with progress("Syncing", None, " items") as advance:
        return Replica(store, folder).run(advance)


def _folder_problems(link: SyncLink, store: Store) -> list[str]:
    problems = [f"{link.folder} does not answer."]

    def look() -> None:
        try:
            links.open_folder(link, store.disk).require_mounted()
            problems.clear()
        except (MemoError, OSError) as error:
            problems[0] = str(error)

    looking = threading.Thread(target=look, daemon=True)
    looking.start()
    looking.join(_FOLDER_ANSWER_SECONDS)
    return list(problems)


def _warnings(store: Store) -> list[str]:
    if not (folder := links.synced_ancestor(store)):
        return []
    return [
        f"Warning: the store itself seems to lie in a synced folder, {folder}. A sync tool that "
        "copies LOG.txt loses notes. Move the store out, or exclude it."
    ]


def _required_link(store: Store) -> SyncLink:
    if link := _require_settings().link(store.path):
        return link
    raise MemoError("Sync is off for this memory. Start it with sync init or sync join.", "sync -h")


def _require_settings() -> Settings:
    settings = load_settings()
    if settings.problem and not (settings.values or settings.links):
        raise settings.problem
    return settings


def _absolute(folder: str) -> str:
    if not (path := os.path.realpath(os.path.expanduser(folder))).isprintable():
        raise MemoError("The sync folder's path must be printable UTF-8. Rename the folder.")
    return path
