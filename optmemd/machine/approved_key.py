"""Which value of summarizer.key_env the user meant. Only its hash is stored.

The key lives in shells alone, so the daemon must get it from the session that starts it. A project
may set the same variable to another account's key, and the hash tells the two apart.
"""

import os
from contextlib import suppress

from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.settings import Settings

FORMAT_VERSION = 1


def in_this_process(settings: Settings) -> dict[str, str]:
    """The variable with its value, or nothing."""
    name = settings.text("summarizer.key_env")
    return {name: os.environ[name]} if os.environ.get(name) else {}


def approve(settings: Settings) -> bool:
    """Takes this process's value as the right one. False if it has none."""
    if (hashed := fingerprint(settings)) and not if_approved(settings):
        Disk().make_folder(paths.base())
        Disk().publish(_path(), [hashed.encode()])
    return bool(hashed)


def if_approved(settings: Settings) -> dict[str, str]:
    with suppress(OSError, ValueError), open(_path()) as file:
        if file.read() == fingerprint(settings):
            return in_this_process(settings)
    return {}


def fingerprint(settings: Settings) -> str:
    """A hash that is equal in two processes that hold the same key. Empty without one."""
    if not (key := in_this_process(settings)):
        return ""
    from hashlib import sha256

    ((name, value),) = key.items()
    return f"{FORMAT_VERSION} {sha256(os.fsencode(f'{name}={value}')).hexdigest()}"


def _path() -> str:
    return f"{paths.base()}/summarizer-key.sha256"
