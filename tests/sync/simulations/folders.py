"""The folders that each simulated machine works in. Git makes them once, and they are copied."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from tests.support.repositories import commit, git

# Each folder, with the places that it lies in. The first is its own.
PLACES = {
    "work/api": ["api"],
    "work/api/src": ["api"],
    "work/api/vendor/lib": ["lib", "api"],
    "api-fix": ["api"],  # a worktree
    "aliased": ["api"],  # a clone through an SSH alias
    "work/shop": ["shop"],
    "oss/lib": ["lib"],
    "client": ["client"],  # no repository
    "client/docs": ["docs", "client"],
}
LINKABLE = ["work", "work/api/src", "client/docs", "work/shop"]


def lay_out(home):
    shutil.copytree(_template(), home)


@cache
def _template():
    home = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, home)
    for folder in ("work/api", "work/shop", "oss/lib"):
        (home / folder).mkdir(parents=True)
        git(home / folder, "init", "--template=")
        commit(home / folder)
        git(home / folder, "remote", "add", "origin", f"git@example.com:me/{Path(folder).name}")
    for source, folder, remote in [
        ("work/api", "aliased", "work-host:corp/api"),
        ("oss/lib", "work/api/vendor/lib", "git@example.com:me/lib"),
    ]:
        git(home, "clone", "--template=", source, folder)
        git(home / folder, "remote", "set-url", "origin", remote)
    git(home / "work/api", "worktree", "add", home / "api-fix")
    (home / "api-fix/.git").write_text("gitdir: ../work/api/.git/worktrees/api-fix\n")
    for folder in ("work/api/src", "client/docs"):
        (home / folder).mkdir(parents=True)
    for logs in list(home.rglob("logs")):
        shutil.rmtree(logs)
    return home
