"""Reads what identifies a git repository. Nothing in one is written, and nothing in it is run."""

import os
import stat
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from optmemd.core.errors import UnknownPlace
from optmemd.core.text import harmless, shell_path

_MOST_BYTES = 1 << 18
_WALK_SECONDS = 3
_SECTION = r'\[\s*([\w.-]+)(?:\s+"([^"]*)")?\s*\]'
_HELPER = r"(?:[a-zA-Z][\w+.-]*::)*"  # as in gcrypt::URL
_URL = r"[a-zA-Z][\w+.-]*://(?:[^/]*@)?([^/:]+|\[[^/\]]+\])(?::\d*)?(/[^?#]*)"
_SCP_FORM = r"(?:[^/\s]*@)?([^/:\s]+):(?!//)(.+)"


class Repository(NamedTuple):
    root: str  # of the main checkout
    checkout: str  # the one that the folder lies in: the root, or a linked worktree
    git_folder: str  # that checkout's own
    common_folder: str  # the git folder that all its worktrees share
    remote: str | None  # host and path
    stamp: str  # stays when it moves or changes its remote, and differs for a clone or a copy
    has_origin: bool  # be it only a path on this machine


def repository_around(folder: str) -> Repository | None:
    """`folder` is a real path. A submodule counts as part of the repository around it."""
    checkout = _checkout_around(folder)
    if not checkout:
        return None
    with suppress(UnknownPlace):  # what lies around it need not be readable
        while checkout != "/" and (outer := _checkout_around(os.path.dirname(checkout))):
            paths = _values(f"{outer}/.gitmodules", "submodule", "path").values()
            if os.path.relpath(checkout, outer) not in paths:
                break
            checkout = outer
    git_folder = _git_folder(checkout)
    common = os.path.realpath(os.path.join(git_folder, _read(f"{git_folder}/commondir").strip()))
    root = checkout
    if common != os.path.realpath(git_folder):  # a worktree
        is_in_checkout = os.path.basename(common) in (".git", ".bare")
        root = os.path.dirname(common) if is_in_checkout else common
    urls = _values(f"{common}/config", "remote", "url")
    url = urls.get("origin") or next(iter(urls.values()), "")
    return Repository(root, checkout, git_folder, common, remote_of(url), _stamp(common), bool(url))


def require_trusted(repository: Repository) -> None:
    """Another user's repository must not choose the memory, unless git was told to trust it."""
    checkout = repository.checkout
    owners = {os.stat(path).st_uid for path in (checkout, repository.git_folder)}
    if owners != {os.geteuid()} and not _git("-C", checkout, "rev-parse", "--git-dir"):
        raise UnknownPlace(
            f"The repository around it belongs to another user. If you trust it, run: git config "
            f"--global --add safe.directory {shell_path(harmless(checkout))}\n"
        )


def branch_at(folder: str) -> str:
    """Empty outside a repository, and for a detached HEAD."""
    checkout = _checkout_around(os.path.abspath(folder))
    head = _read(f"{_git_folder(checkout)}/HEAD") if checkout else ""
    branch = head.partition("ref: refs/heads/")[2].strip()
    return "" if branch == ".invalid" else branch  # the reftable format keeps it elsewhere


def is_shallow(repository: Repository) -> bool:
    return os.path.exists(f"{repository.common_folder}/shallow")


def remote_of(url: str) -> str | None:
    """Without scheme, credentials, port, case or `.git`. None for a path on this machine."""
    import re

    if url.startswith("ext::"):  # a command, which can hold anything
        return None
    url = re.sub(_HELPER, "", url, count=1)
    match = re.match(_URL, url) or re.fullmatch(_SCP_FORM, url)
    if not match or url.startswith("file:"):
        return None
    path = "/".join(filter(None, match[2].lower().split("/"))).removesuffix(".git")
    return f"{match[1].lower()}/{path}"


def first_commit(repository: Repository) -> str | None:
    try:
        return _first_commit(repository.git_folder, repository.stamp)
    except LookupError:  # not remembered, since the first commit may come at any moment
        return None


@lru_cache(maxsize=64)
def _first_commit(git_folder: str, stamp: str) -> str:
    walk = ["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]
    return _git(f"--git-dir={git_folder}", *walk).split()[0]


def _git(*arguments: str) -> str:
    """What git prints. Empty if it fails."""
    import subprocess

    from optmemd.machine.environment import for_daemon
    from optmemd.machine.settings import Settings

    # A repository's config can name programs for fetching and for watching files. Neither is used.
    variables = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
    try:
        done = subprocess.run(
            ["git", "--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=false", *arguments],
            cwd="/",
            env=for_daemon(Settings({})) | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_WALK_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")


def _checkout_around(folder: str) -> str | None:
    while folder != "/":
        git_folder = _git_folder(folder)
        if _read(f"{git_folder}/HEAD"):
            return folder
        if git_folder != f"{folder}/.git":
            raise UnknownPlace(
                f"{harmless(folder)} is a worktree or submodule whose repository has moved or "
                "gone. Run git worktree repair in that repository."
            )
        folder = os.path.dirname(folder)
    return "/" if os.path.isfile("/.git/HEAD") else None


def _git_folder(checkout: str) -> str:
    """In a worktree or a submodule, `.git` is a file that names it."""
    path = os.path.join(checkout, ".git")
    target = _read(path).removeprefix("gitdir:").strip()
    return os.path.join(checkout, target) if target else path


def _stamp(common: str) -> str:
    """An inode number alone is soon used again. These two are made with the repository."""
    for name in ("description", "objects/info"):
        if os.path.exists(f"{common}/{name}"):
            return f"{os.stat(common).st_ino}:{os.stat(f'{common}/{name}').st_mtime_ns}"
    return common


def _values(path: str, section: str, key: str) -> dict[str, str]:
    """From a file in git's config format: the key's first value in each named section."""
    import re

    values: dict[str, str] = {}
    name = None
    for line in map(str.strip, _read(path).splitlines()):
        if line.startswith("[") and (header := re.match(_SECTION, line)):
            name = header[2] if header[1].lower() == section else None
            line = line[header.end() :]
        found, _, value = line.partition("=")
        if name is not None and found.strip().lower() == key:
            values.setdefault(name, re.split(r"\s[#;]", value)[0].strip().strip('"'))
    return values


def _read(path: str) -> str:
    """Empty for anything but a plain file: a pipe must not hang us. A refusal is no absence."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return ""
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read(_MOST_BYTES)).replace("\0", "")
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return ""
    except OSError as error:
        raise UnknownPlace(f"{harmless(path)}: {error.strerror}. Allow reading it.") from None
