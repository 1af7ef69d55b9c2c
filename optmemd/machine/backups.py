"""The copies that `init` and `setup` leave beside a file that they change."""

import glob
import os
import time

from optmemd.machine.disk import Disk

_SUFFIX = f".backup-{'[0-9]' * 8}-{'[0-9]' * 6}-{'[0-9a-f]' * 4}"


def back_up(path: str, mode: int) -> str:
    backup = f"{path}.backup-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    with open(path, "rb") as file:
        Disk().publish(backup, [file.read()], mode)
    return backup


def backups_of(*paths: str) -> list[str]:
    """The backups beside these files, the newest first."""
    found = {backup for path in paths for backup in glob.glob(glob.escape(path) + _SUFFIX)}
    return sorted(found, key=lambda backup: (os.lstat(backup).st_mtime_ns, backup), reverse=True)
