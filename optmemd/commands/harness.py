"""setup: plug the memory into an agent harness."""

import os
import stat
import time
from typing import Literal, TypedDict

from optmemd.commands.context import Context
from optmemd.core.errors import MemoError
from optmemd.core.text import quoted
from optmemd.harnesses.plans import HARNESSES, FilePlan
from optmemd.machine.install import install_client
from optmemd.machine.paths import base
from optmemd.store.disk import Disk

MAX_FILE_BYTES = 1 << 22
_BOM = "\ufeff"


class FileChange(TypedDict):
    path: str
    purpose: str
    outcome: Literal["changed", "unchanged", "left alone"]
    detail: str | None  # the backup's path, or why it was left alone


class SetUp(TypedDict):
    dry_run: bool
    remove: bool
    files: list[FileChange]
    left_to_do: list[str]


def setup(context: Context, harness: str, dry_run: bool = False, remove: bool = False) -> SetUp:
    if harness not in HARNESSES:
        raise MemoError(
            f"setup knows {', '.join(HARNESSES)}, not {quoted(harness)}. docs/agents.md has "
            "recipes for other agents."
        )
    if not remove:
        context.store.refresh()
    if not remove and not dry_run:
        install_client()
    plan = HARNESSES[harness](os.path.realpath(context.store.path))
    files = [_change(file, remove, dry_run) for file in plan.files]
    left_to_do = [] if remove else plan.left_to_do
    if not remove and os.path.realpath(context.store.path) != os.path.realpath(f"{base()}/memory"):
        left_to_do.append(
            "Export this MEMORY_DIR wherever you start the agent. Only the hook has it built in, "
            "so the agent's own commands would otherwise use the default memory."
        )
    return {"dry_run": dry_run, "remove": remove, "files": files, "left_to_do": left_to_do}


def _change(file: FilePlan, remove: bool, dry_run: bool) -> FileChange:
    change: FileChange = {
        "path": file.path,
        "purpose": file.purpose,
        "outcome": "unchanged",
        "detail": None,
    }
    try:
        before = _read(file.path)
        after = (file.remove if remove else file.add)(before.removeprefix(_BOM))
        if after != before.removeprefix(_BOM):
            change["outcome"] = "changed"
            if not dry_run:
                change["detail"] = _write(file.path, before, _BOM * before.startswith(_BOM) + after)
    except (ValueError, RecursionError, OSError) as error:
        change["outcome"], change["detail"] = "left alone", str(error)
    return change


def _read(path: str) -> str:
    if not os.path.exists(path):
        return ""
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE_BYTES:
        raise ValueError("it is not a file of at most 4 MiB")
    with open(path, encoding="utf-8", newline="") as file:
        return file.read()


def _write(path: str, before: str, after: str) -> str | None:
    """Through any link, which stays a link. Gives the backup's path."""
    target, disk, backup, mode = os.path.realpath(path), Disk(), None, 0o600
    if os.path.exists(target):
        mode = stat.S_IMODE(os.stat(target).st_mode)
        backup = f"{path}.backup-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        disk.publish(backup, [before.encode()])
    if after.strip() in ("", "{}") and not os.path.islink(path):
        disk.remove(target)
    elif backup and os.stat(target).st_nlink > 1:  # a rename would split hard links
        with open(target, "wb") as file:
            file.write(after.encode())
    else:
        disk.make_folder(os.path.dirname(target))
        disk.publish(target, [after.encode()], mode)
    return backup
