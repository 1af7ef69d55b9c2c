"""uninstall: undo all that connects optmemd to this machine, and keep what the user wrote."""

import os
import shlex
from collections.abc import Iterator
from glob import escape, glob
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.reply import Reply, Wording
from optmemd.commands.setup.setup import agents_access
from optmemd.core.errors import MemoError
from optmemd.harnesses.files import FileChange
from optmemd.harnesses.uninstall import Undone, undo_every_setup
from optmemd.machine import install, paths, service


class Kept(TypedDict):
    what: str
    path: str


class Uninstalled(TypedDict):
    dry_run: bool
    files: list[FileChange]
    steps: list[str]
    problems: list[str]
    kept: list[Kept]
    remove_package: str  # a shell command
    repeat: str  # this command, as it runs once the client is gone


def uninstall(context: Context, dry_run: bool = False) -> Uninstalled:
    # First the hooks and the service, or they would start the daemon again.
    undone = undo_every_setup(agents_access(context), dry_run=dry_run)
    steps: list[str] = []
    problems: list[str] = []
    for step in _remove_service, _stop_daemon, _remove_link, _remove_client:
        try:
            steps += step(context, dry_run)
        except (MemoError, OSError) as error:
            problems.append(str(error))
    return {
        "dry_run": dry_run,
        "files": undone.files,
        "steps": steps,
        "problems": problems,
        "kept": list(_kept(context.memory.path, undone)),
        "remove_package": install.removal_command(),
        "repeat": shlex.join([install.packaged_script(), "uninstall"]),
    }


def _remove_service(context: Context, dry_run: bool) -> list[str]:
    present = [path for path in service.service_files() if os.path.exists(path)]
    if present and not dry_run:
        return service.remove()
    return [f"Would remove {path}." for path in present]


def _stop_daemon(context: Context, dry_run: bool) -> list[str]:
    if dry_run:
        return ["Would stop the daemon."] if context.host.servers.ping_daemon() else []
    pid = context.host.servers.stop_daemon()
    return [f"Stopped the daemon, pid {pid}."] if pid else []


def _remove_link(context: Context, dry_run: bool) -> list[str]:
    if not install.has_link():
        return []
    if not dry_run:
        os.unlink(install.link_path())
    return [f"{'Would remove' if dry_run else 'Removed'} the link {install.link_path()}."]


def _remove_client(context: Context, dry_run: bool) -> list[str]:
    if not install.is_client(paths.client()):
        return []
    report = [f"{'Would remove' if dry_run else 'Removed'} the client {paths.client()}."]
    if install.displaced_client():
        report.append(f"{'Would put' if dry_run else 'Put'} back the file that init found there.")
    if not dry_run:
        install.remove_client()
    return report


def _kept(store: str, undone: Undone) -> Iterator[Kept]:
    stores = map(os.path.realpath, [store, f"{paths.base()}/memory", *undone.stores])
    candidates = {
        "the memory": dict.fromkeys(stores),
        "the settings": [paths.settings(), paths.variables()],
        "the sync key": sorted(glob(f"{escape(os.path.dirname(paths.sync_key('')))}/*.key")),
        "the indexes and models, which you may delete": [paths.cache()],
        "a backup with text that its file lacks": undone.backups,
    }
    for folder, harness in undone.shared.items():
        removal = shlex.join([install.packaged_script(), "setup", harness, "--remove"])
        yield Kept(what=f"a setup that another home uses, which `{removal}` ends", path=folder)
    for what, group in candidates.items():
        yield from (Kept(what=what, path=path) for path in group if os.path.exists(path))


def render(result: Uninstalled, wording: Wording) -> Reply:
    verb = "Would remove" if result["dry_run"] else "Removed"
    lines, errors = [], []
    for file in result["files"]:
        if file["outcome"] == "changed":
            lines.append(f"{file['path']}: {verb} {file['purpose']}.")
        elif file["outcome"] == "left alone":
            errors.append(f"{file['path']} was left alone: {file['detail']}.")
    lines += result["steps"]
    errors += result["problems"]
    if not lines and not errors:
        lines.append("Nothing was left to undo.")
    lines += [f"Kept {kept['what']}: {kept['path']}" for kept in result["kept"]]
    lines.append(f"To remove the package too, run: {result['remove_package']}")
    if errors:
        errors.append(f"Correct that before you remove the package, and run: {result['repeat']}")
    out, err = ("".join(f"{line}\n" for line in part) for part in (lines, errors))
    return Reply(1 if errors else 0, out, err)
