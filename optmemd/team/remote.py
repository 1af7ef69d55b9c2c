"""Fetches and pushes the branch, with the user's own git and credentials.

The work tree, the index and HEAD are left alone.
"""

import os
import re
import subprocess
from collections.abc import Mapping

from optmemd.core.errors import MemoError
from optmemd.core.keys import hashed
from optmemd.core.text import clipped, harmless
from optmemd.team.branch import BRANCH, VERSION_FILE, Branch, address_of
from optmemd.team.files import README, VERSION

_SECONDS = 300  # git may be asking for a password
_MESSAGE = "Update the team's notes [skip ci]"
_OF_ANOTHER_CHECKOUT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")

Files = Mapping[str, bytes | None]  # by path, with None for one to delete


class Refused(MemoError):
    """Git failed. The message has its own words."""


def fetch(branch: Branch) -> None:
    """The side branches too. A pattern is no error where nothing fits it."""
    options = ["--quiet", "--prune", "--no-tags", "--no-filter", "--no-write-fetch-head"]
    options += ["--no-recurse-submodules", "--no-auto-maintenance"]
    _git(branch, "fetch", *options, "--", branch.remote, f"+refs/heads/{BRANCH}*:{branch.ref}*")


def commit(branch: Branch, tip: str, files: Files) -> str:
    """A commit on top of `tip`, or the branch's first. No ref has it yet."""
    if not tip:
        files = {VERSION_FILE: b"%d\n" % VERSION, "README.md": README.encode(), **files}
    # It builds the tree without an index. Its own commit is only a step, and its ref is reset.
    script = [b"commit refs/optmem\nmark :1\ncommitter <> 0 +0000\ndata 0\n"]
    script += [f"from {tip}\n".encode()] * bool(tip)
    for path, content in files.items():
        if content is None:
            script.append(f"D {path}\n".encode())
        else:
            script.append(f"M 644 inline {path}\ndata {len(content)}\n".encode() + content + b"\n")
    script.append(b"\nget-mark :1\nreset refs/optmem\n\n")
    built = _git(branch, "fast-import", "--quiet", stdin=b"".join(script))
    is_signed = _git(branch, "config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
    options = ["-m", _MESSAGE, *["-p", tip] * bool(tip), *["--gpg-sign"] * is_signed]
    return _git(branch, "commit-tree", *options, f"{built}^{{tree}}")


def push(branch: Branch, new: str, name: str = BRANCH) -> None:
    """Never forced. A repository's pre-push hook is for its code, and may change the work tree."""
    options = ["--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    _git(branch, "push", *options, "--", branch.remote, f"{new}:refs/heads/{name}")
    _git(branch, "update-ref", f"refs/remotes/{branch.remote}/{name}", new)


def side_name(files: Files) -> str:
    """The same for the same changes, so that sharing again opens no second branch."""
    return f"{BRANCH}-{hashed(b'side', repr(sorted(files.items())).encode()).hex()[:8]}"


def push_addresses(branch: Branch) -> list[str]:
    """Where a push goes, which the user's settings may make another place than a fetch's."""
    urls = _git(branch, "remote", "get-url", "--push", "--all", "--", branch.remote).splitlines()
    return [address_of(url, branch.repository) for url in urls]


def is_fetched_by_default(branch: Branch) -> bool:
    """False in a single-branch clone."""
    fetched = rf"^remote\.{re.escape(branch.remote)}\.fetch=\+?(refs/heads/)?(\*|{BRANCH}\*?):"
    return bool(re.search(fetched, _git(branch, "config", "--list"), re.MULTILINE))


def _git(branch: Branch, *arguments: str, stdin: bytes = b"") -> str:
    variables = {
        name: text for name, text in os.environ.items() if name not in _OF_ANOTHER_CHECKOUT
    }
    try:
        done = subprocess.run(
            ["git", "-C", branch.repository.checkout, *arguments],
            input=stdin,
            env=variables,
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Refused(f"git {arguments[0]} gave no answer in {_SECONDS} s.") from None
    if done.returncode:
        said = re.sub(r"://[^/\s]*@", "://", done.stderr.decode(errors="replace"))
        lines = [f"  {clipped(harmless(line), 200)}" for line in said.splitlines() if line.strip()]
        raise Refused("\n".join([f"git {arguments[0]} failed:", *lines[-12:]]))
    return done.stdout.decode(errors="replace").strip()
