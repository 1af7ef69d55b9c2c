"""Makes `memo` a command of the user's shell, by a link to the client. No profile is edited."""

import os
import shutil
from typing import Literal, TypedDict

from optmem_client import home
from optmemd.machine import install, paths


class Reach(TypedDict):
    state: Literal["on PATH", "not on PATH", "taken", "failed"]
    path: str
    cause: str | None  # of a failure


def link_path() -> str:
    return f"{home()}/.local/bin/memo"


def put_on_path() -> Reach:
    link, found = link_path(), shutil.which("memo")
    if found and not _leads_here(found):  # a link could hide it, or be hidden by it
        return Reach(state="taken", path=found, cause=None)
    # Without a manager, one that is found may be in an environment that is active only for now.
    if not os.path.lexists(link) and not (found and install.manager()):
        try:
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(paths.client(), link)
        except OSError as error:
            if not os.path.lexists(link):  # or another init was faster
                return Reach(state="failed", path=link, cause=error.strerror)
    if found := shutil.which("memo"):
        return Reach(state="on PATH", path=found, cause=None)
    return Reach(state="not on PATH" if _leads_here(link) else "taken", path=link, cause=None)


def has_link() -> bool:
    """Ours, and not that of pipx or uv, nor the user's to another program in the client's place."""
    if not os.path.islink(link_path()) or os.readlink(link_path()) != paths.client():
        return False
    return install.is_client(paths.client()) or not os.path.exists(paths.client())


def _leads_here(path: str) -> bool:
    ours = paths.client(), install.packaged_script()
    return os.path.realpath(path) in map(os.path.realpath, ours)
