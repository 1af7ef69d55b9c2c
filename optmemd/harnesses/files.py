"""Applies an edit to one of a harness's files, with a backup."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal, TypedDict

from optmemd.harnesses.plan import Edit, FilePlan
from optmemd.machine.backups import back_up, backups_of
from optmemd.machine.disk import Disk

MAX_FILE_BYTES = 1 << 22
UNREADABLE = (ValueError, RecursionError, OSError)
_BOM = "\ufeff"


class FileChange(TypedDict):
    path: str
    purpose: str
    outcome: Literal["changed", "unchanged", "left alone"]
    detail: str | None  # the backup's path, or why it was left alone


def apply(file: FilePlan, *, remove: bool, dry_run: bool) -> FileChange:
    change = FileChange(path=file.path, purpose=file.purpose, outcome="unchanged", detail=None)
    try:
        before = read(file.path)
        if before.startswith(_BOM) and not remove and not file.allows_bom:
            raise ValueError("it starts with a byte order mark, so the harness cannot read it")
        after = edited(file.remove if remove else file.add, before)
        if after != before:
            change["outcome"] = "changed"
            if not dry_run:
                is_gone = is_blank(after) and not os.path.islink(file.path)
                change["detail"] = write(file.path, None if is_gone else after)
        if remove and not dry_run:
            drop_needless_backups(file, partial(is_only_ours, file))
            if change["detail"] and not os.path.exists(change["detail"]):
                change["detail"] = None
    except UNREADABLE as error:
        change["outcome"], change["detail"] = "left alone", str(error)
    return change


def read_if_possible(path: str) -> str:
    """A file's text, or nothing. `apply` reports the files that cannot be read."""
    try:
        return read(path).removeprefix(_BOM)
    except (ValueError, OSError):
        return ""


def is_same_file(first: str, second: str) -> bool:
    """Whether two paths are one file, by a hard link or a symbolic one, even a dangling one."""
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def read(path: str) -> str:
    if not os.path.exists(path):
        return ""
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE_BYTES:
        raise ValueError("it is not a file of at most 4 MiB")
    with open(path, encoding="utf-8", newline="") as file:
        return file.read()


def write(path: str, text: str | None) -> str | None:
    """Writes a file through any link, or removes it for None. Gives the path of its backup."""
    target, disk, backup, mode = os.path.realpath(path), Disk(), None, 0o600
    if os.path.exists(target):
        mode = stat.S_IMODE(os.stat(target).st_mode)
        backup = back_up(path, 0o600)
    if text is None:
        disk.remove(target)
    elif backup and os.stat(target).st_nlink > 1:  # a rename would split hard links
        with open(target, "wb") as file:
            file.write(text.encode())
    else:
        disk.make_folder(os.path.dirname(target))
        disk.publish(target, [text.encode()], mode)
    return backup


def is_blank(text: str) -> bool:
    return text.strip() in ("", "{}")


def edited(edit: Edit, text: str) -> str:
    """Keeps a byte order mark."""
    return (_BOM if text.startswith(_BOM) else "") + edit(text.removeprefix(_BOM))


def drop_needless_backups(file: FilePlan, is_needless: Callable[[str], bool]) -> None:
    for backup in backups_of(file.path):
        with suppress(*UNREADABLE):
            if is_needless(text := read(backup)) and not file.has_edits(text):
                Disk().remove(backup)


def leave_backups(file: FilePlan) -> None:
    """Takes this home's entries out of the backups too, or another would take them for a user's."""
    for backup in backups_of(file.path):
        with suppress(*UNREADABLE):
            text, status = read(backup), os.stat(backup)
            if (rest := edited(file.leave, text)) == text or file.has_edits(text):
                continue
            if is_blank(rest):
                Disk().remove(backup)
            else:
                Disk().publish(backup, [rest.encode()], stat.S_IMODE(status.st_mode))
                os.utime(backup, ns=(status.st_atime_ns, status.st_mtime_ns))  # their order counts


def is_only_ours(file: FilePlan, text: str) -> bool:
    return not is_blank(text) and is_blank(edited(file.remove, text))
