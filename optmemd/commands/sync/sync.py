"""sync: replicate the memory through a synced folder."""

import os
from functools import partial
from typing import TextIO, TypedDict

from optmemd.commands.context import Context, confirm, progress
from optmemd.commands.reply import Wording, render_lines
from optmemd.commands.setup.daemon import reload_or_start
from optmemd.commands.sync.prompts import ask_for_key, have_saved, terminal_of
from optmemd.core.errors import MemoError
from optmemd.core.text import counted, harmless
from optmemd.machine import paths
from optmemd.machine.settings import Settings, SyncLink, change_link, load_settings
from optmemd.memory.memory import Memory
from optmemd.sync import encryption
from optmemd.sync import link as links
from optmemd.sync.encryption import plain_files
from optmemd.sync.format import keys
from optmemd.sync.format.folder import Folder
from optmemd.sync.preview import preview, removals
from optmemd.sync.replica.ledger import subfolders_of
from optmemd.sync.rounds import FullRound, full_round
from optmemd.sync.status import SyncStatus, sync_status


class Started(TypedDict):
    folder: str
    encrypted: bool
    key_file: str | None
    is_new: bool
    dry_run: bool
    round: FullRound


class Encrypted(TypedDict):
    folder: str
    key_file: str | None
    was_encrypted: bool
    had_plain_files: bool
    plain_files: int  # of other machines, which could not be taken in
    problems: list[str]


class Key(TypedDict):
    key: str | None  # None if it went to the file
    key_file: str | None


def init(
    context: Context,
    folder: str,
    key_file: str | None = None,
    plain: bool = False,
    encrypt: bool = False,
) -> Started:
    if plain and (encrypt or key_file):
        raise MemoError("--plain means no encryption. Leave it out, or --key-file and --encrypt.")
    memory, path, key_file = context.memory, _absolute(folder), _key_path(key_file)
    current = _require_settings().link(memory.path)
    if current and not paths.is_same(current.folder, path):
        raise MemoError(
            f"This store already syncs through {current.folder}. To start another folder, turn "
            "that off first; your other machines then have to join the new one.",
            "sync off",
        )
    new_key = None if plain else keys.new_key()
    links.require_room_for_folder(memory, path, new_key, key_file)
    if new_key and not key_file:
        or_plain = "--plain to publish your notes as plain text"
        have_saved(new_key, _terminal_for_new_key(context, or_plain))
        links.require_room_for_folder(memory, path, new_key, key_file)  # that may have taken long
    created = links.create_folder(memory, path, new_key, key_file)
    return _start(context, created, key_file, is_new=True)


def join(
    context: Context,
    folder: str,
    key_file: str | None = None,
    plain: bool = False,
    dry_run: bool = False,
    yes: bool = False,
) -> Started:
    memory, path, key_file = context.memory, _absolute(folder), _key_path(key_file)
    current = _require_settings().link(memory.path)
    links.require_apart(memory, path)
    marker = links.marker_to_join(path)
    if current and current.memory != marker.memory:
        raise MemoError(
            f"This store syncs another memory, through {current.folder}. To merge the two, turn "
            "that off first.",
            "sync off",
        )
    if marker.key_check:
        joined = links.encrypted_folder(
            memory, path, marker, key_file, partial(_ask, context, path)
        )
    elif key_file or (current and current.encrypted and not keys.is_encrypted(marker.memory)):
        raise MemoError(
            f"{path} is not encrypted. Check the folder. If it should be, wait for your sync tool, "
            "or run memo sync encrypt on a machine that has the key."
        )
    else:
        joined = links.plain_folder(memory, path, marker, is_meant=plain)
    if not dry_run:
        if not current and not yes:
            _confirm_removals(memory, joined)
        if joined.key:
            _adopt_key(memory, joined, joined.key, key_file)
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
    return Started(
        folder=path,
        encrypted=bool(joined.key),
        key_file=None,
        is_new=False,
        dry_run=True,
        round=round,
    )


def encrypt(context: Context, key_file: str | None = None) -> Encrypted:
    """Each step can be repeated, so running it again finishes an interrupted one."""
    memory, link, key_file = context.memory, _require_link(context), _key_path(key_file)
    links.require_safe_for_key(link.folder, key_file)
    folder = links.open_folder(link, memory.disk)
    if not (old_key := folder.key):
        _switch_to_new_key(context, folder, key_file)
        folder = links.open_folder(link, memory.disk)
    elif key_file:
        if keys.key_in(key_file) != old_key:  # else it repeats the run that wrote the file
            _refuse_agent(context)
        keys.save(link.memory, old_key, key_file, memory.disk)
    folder.mark_as_encrypted()
    had_plain_files = bool(plain_files(folder, memory.path))
    encryption.begin(folder.memory, (), memory.disk)
    started = _start(context, folder, key_file, is_new=False)
    problems = [*sync_status(memory)["problems"], *started["round"]["problems"]]
    return Encrypted(
        folder=folder.path,
        key_file=key_file,
        was_encrypted=bool(old_key),
        had_plain_files=had_plain_files,
        plain_files=len(plain_files(folder, memory.path)),
        problems=list(dict.fromkeys(problems)),
    )


def key(context: Context, key_file: str | None = None) -> Key:
    _refuse_agent(context)
    memory, link, key_file = context.memory, _require_link(context), _key_path(key_file)
    folder = links.open_folder(link, memory.disk)
    if not (own_key := folder.key):
        folder.require_mounted()  # offers sync join, if another machine has encrypted it
        raise MemoError(f"{link.folder} has no key here: it was joined as plain.", "sync encrypt")
    if key_file:
        links.require_safe_for_key(link.folder, key_file)
        keys.save(link.memory, own_key, key_file, memory.disk)
    elif not terminal_of(context.request):
        raise MemoError("The key is shown only in a terminal. To save it, add --key-file FILE.")
    return Key(key=None if key_file else keys.written(own_key), key_file=key_file)


def now(context: Context) -> FullRound:
    memory = context.memory
    return _run(memory, links.open_folder(_require_link(context), memory.disk))


def off(context: Context) -> list[str]:
    if not (link := load_settings().link(context.memory.path)):
        return ["Sync was off already."]
    change_link(context.memory.path, None)
    context.host.servers.reload_daemon()
    return [f"Sync is off. Nothing was deleted, here or in {link.folder}."]


def status(context: Context) -> SyncStatus:
    return sync_status(context.memory)


def _confirm_removals(memory: Memory, folder: Folder) -> None:
    """A repository's project has one id everywhere, so a removal also meets a newcomer's own."""
    if found := [each for each in removals(memory, folder) if each.unseen]:
        names = " and ".join(each.name for each in found)
        confirm(f"remove {names} from this machine", [each.warning for each in found])


def _refuse_agent(context: Context) -> None:
    """Comes before an existing key is shown or written out."""
    if context.request.harness or context.request.agent:
        raise MemoError(
            "An agent may not have the sync key. The user can run memo sync key in a terminal."
        )


def _switch_to_new_key(context: Context, plain: Folder, key_file: str | None) -> None:
    """Takes in the plain folder. Keeping the key is the switch, so the user has it before."""
    memory, new_key = context.memory, keys.new_key()
    plain.require_mounted()
    if key_file in keys.listed_files(plain.memory):  # an interrupted run may have written it
        new_key = keys.key_in(key_file) or new_key
    if key_file:
        keys.require_free(key_file, new_key)
    else:
        terminal = _terminal_for_new_key(context)
        _take_in(memory, plain)  # what would fail, fails before the user saves a key in vain
        have_saved(new_key, terminal)
    taken = _take_in(memory, plain)
    if key_file:
        keys.save(plain.memory, new_key, key_file, memory.disk)
    encryption.begin(plain.memory, taken, memory.disk)
    keys.keep(plain.memory, new_key, memory.disk)


def _take_in(memory: Memory, plain: Folder) -> set[str]:
    with progress("Taking in", None, " items") as advance:
        return encryption.take_in_everything(memory, plain, advance)


def _adopt_key(memory: Memory, folder: Folder, key: bytes, key_file: str | None) -> None:
    if keys.own_key(folder.memory) != key and subfolders_of(memory.path):  # it has synced before
        encryption.begin(folder.memory, (), memory.disk)
    keys.keep(folder.memory, key, memory.disk)
    if key_file:
        keys.list_file(folder.memory, key_file, memory.disk)


def _terminal_for_new_key(context: Context, alternative: str = "") -> TextIO:
    if terminal := terminal_of(context.request):
        return terminal
    raise MemoError(
        "The folder is to be encrypted, and there is no terminal in which to show you its key. "
        f"Add --key-file FILE to have the key written there{alternative and ', or '}{alternative}."
    )


def _ask(context: Context, folder: str) -> bytes:
    if terminal := terminal_of(context.request):
        return ask_for_key(folder, terminal)
    raise MemoError(
        f"{folder} is encrypted. Run this in a terminal to paste its key, or add --key-file FILE."
    )


def _start(context: Context, folder: Folder, key_file: str | None, is_new: bool) -> Started:
    memory = context.memory
    try:
        round = _run(memory, folder)
    finally:  # afterwards, so that the daemon leaves the first round and its report to us
        links.remember(memory, folder)
    reload_or_start(context.host.servers)
    round["problems"] += links.warnings_about(memory)
    return Started(
        folder=folder.path,
        encrypted=bool(folder.key),
        key_file=key_file,
        is_new=is_new,
        dry_run=False,
        round=round,
    )


def _run(memory: Memory, folder: Folder) -> FullRound:
    with progress("Syncing", None, " items") as advance:
        round = full_round(memory, folder, advance).round
        if folder.key and os.path.exists(paths.unfinished_encryption(folder.memory)):
            encryption.clean_up(memory, folder, advance)
            after = full_round(memory, folder, advance).round
            round["problems"] = after["problems"]  # the plain files were among them
        return round


def _require_link(context: Context) -> SyncLink:
    if link := _require_settings().link(context.memory.path):
        return link
    raise MemoError("Sync is off for this memory. Start it with sync init or sync join.", "sync -h")


def _require_settings() -> Settings:
    settings = load_settings()
    if settings.problem and not (settings.values or settings.links):
        raise settings.problem
    return settings


def _key_path(key_file: str | None) -> str | None:
    return key_file and os.path.abspath(os.path.expanduser(key_file))


def _absolute(folder: str) -> str:
    if not (path := os.path.realpath(os.path.expanduser(folder))).isprintable():
        raise MemoError("The sync folder's path must be printable UTF-8. Rename the folder.")
    return path


def _render_started(result: Started, wording: Wording) -> str:
    folder, round = result["folder"], result["round"]
    if result["dry_run"]:
        preview = (
            f"Joining {folder} would take in {counted(round['notes_in'], 'note')} and add "
            f"{counted(round['notes_out'], 'note')} to it. Nothing was changed."
        )
        return "\n".join([preview, *round["problems"]])
    lines = [
        f"{'Syncing through' if result['is_new'] else 'Joined'} {folder}.",
        render_now(round, wording),
    ]
    if result["is_new"]:
        option = " --key-file FILE" if result["key_file"] else ""
        lines.append(f"On each other machine, run: memo sync join FOLDER{option}")
        lines += _where_the_key_is(result["key_file"])
    elif not result["encrypted"]:
        lines.append("The folder is not encrypted. memo sync encrypt changes that.")
    return "\n".join(lines)


def render_encrypt(result: Encrypted, wording: Wording) -> str:
    state = "encrypted already, with the same key" if result["was_encrypted"] else "encrypted"
    lines = [f"{result['folder']} is {state}.", *_where_the_key_is(result["key_file"])]
    if result["was_encrypted"] and not result["had_plain_files"]:
        return "\n".join([*lines, *result["problems"]])
    if left := result["plain_files"]:
        lines.append(
            f"It still has {counted(left, 'plain file')} that this machine has not taken in. Each "
            "goes when the machine that wrote it runs memo sync join."
        )
    else:
        lines.append("Its plain files are deleted.")
    lines.append("Out of reach: the copies in your sync tool's trash and version history.")
    return "\n".join([*lines, *result["problems"]])


def render_key(result: Key, wording: Wording) -> str:
    return result["key"] or "\n".join(_where_the_key_is(result["key_file"]))


def _where_the_key_is(key_file: str | None) -> list[str]:
    if not key_file:
        return []
    return [
        f"The key is in {key_file}. Keep a copy away from this machine, outside the synced folder: "
        "without it nobody can read the folder."
    ]


def render_now(result: FullRound, wording: Wording) -> str:
    summary = (
        f"Took in {counted(result['notes_in'], 'note')} and "
        f"{counted(result['summaries_in'], 'summary', 'summaries')}. "
        f"Published {counted(result['notes_out'], 'note')}."
    )
    counts = _conflict_counts(result["conflicts"], result["project_conflicts"], wording)
    return "\n".join([summary, *result["problems"], *counts])


def render_status(result: SyncStatus, wording: Wording) -> str:
    if not result["enabled"]:
        return "\n".join(["Sync is off for this memory.", *result["problems"]])
    encrypted = ", encrypted" if result["encrypted"] else ""
    lines = [f"Syncing through {result['folder']}{encrypted}."]
    for machine in result["machines"]:
        state = f"last heard from {machine['last_heard']}"
        if machine["this_machine"]:
            state = f"this machine, {result['unpublished']} unpublished"
        elif machine["awaited"]:
            state += ", a segment awaited"
        notes = counted(machine["notes"], "note")
        lines.append(f"  {harmless(machine['name'])} ({machine['id']}): {notes}, {state}")
    if projects := result["projects"]:
        private = sum(project["private"] for project in projects)
        unpublished = counted(sum(project["unpublished"] for project in projects), "note")
        lines.append(
            f"Projects: {len(projects) - private} synced, {private} private, "
            f"{unpublished} unpublished."
        )
    in_projects = sum(project["conflicts"] for project in projects)
    counts = _conflict_counts(result["conflicts"], in_projects, wording)
    return "\n".join([*lines, *result["problems"], *counts])


def _conflict_counts(count: int, in_projects: int, wording: Wording) -> list[str]:
    lines = [f"{counted(count, 'conflict')}. {wording.run('conflicts')}"] if count else []
    if in_projects:
        advice = wording.run("conflicts --all")
        lines.append(f"{counted(in_projects, 'conflict')} in projects. {advice}")
    return lines


render_init = render_join = _render_started
render_off = render_lines
