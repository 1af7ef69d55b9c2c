"""Applies an edit to one of a harness's files, with a backup."""

import os
import stat
import time
from typing import Literal, TypedDict

from optmemd.harnesses.plan import FilePlan
from optmemd.machine.disk import Disk

MAX_FILE_BYTES = 1 << 22
_BOM = "\ufeff"


class FileChange(TypedDict):
    path: str
    purpose: str
    outcome: Literal["changed", "unchanged", "left alone"]
    detail: str | None  # the backup's path, or why it was left alone


def apply(file: FilePlan, *, remove: bool, dry_run: bool) -> FileChange:
    change: FileChange = {
        "path": file.path,
        "purpose": file.purpose,
        "outcome": "unchanged",
        "detail": None,
    }
    try:
        before = _read(file.path)
        bom = _BOM if before.startswith(_BOM) else ""
        if bom and not remove and not file.allows_bom:
            raise ValueError("it starts with a byte order mark, so the harness cannot read it")
        edit = file.remove if remove else file.add
        after = bom + edit(before.removeprefix(_BOM))
        if after != before:
            change["outcome"] = "changed"
            if not dry_run:
                change["detail"] = _write(file.path, before, after)
    except (ValueError, RecursionError, OSError) as error:
        change["outcome"], change["detail"] = "left alone", str(error)
    return change


def read_if_possible(path: str) -> str:
    """For a look at a file. `apply` reports the ones that cannot be read."""
    try:
        return _read(path).removeprefix(_BOM)
    except (ValueError, OSError):
        return ""


def is_same_file(first: str, second: str) -> bool:
    """Through hard links, and symbolic ones whose target does not exist yet."""
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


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
