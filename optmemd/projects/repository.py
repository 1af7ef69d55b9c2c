"""Reads a git repository. Nothing in one is written, and nothing in it is run."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from optmemd.core.errors import UnknownPlace
from optmemd.core.text import harmless, shell_path

_MOST_BYTES = 1 << 18
_MOST_PACKED_BYTES = 1 << 25
_WALK_SECONDS = 3
_DEEPEST_INCLUDE = 3
_HOST_PREFIXES = ("www.", "ssh.", "altssh.")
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


class GitFailed(Exception):
    def __init__(self, cause: str, output: bytes = b"") -> None:
        super().__init__(cause)
        self.output = output.decode(errors="replace")  # as far as it got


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
        if "/modules/" in common and (path := _values(f"{common}/config", "core", "worktree")):
            root = os.path.realpath(os.path.join(common, path.get("", "")))  # a submodule's
    url = _origin(_urls(common))
    return Repository(root, checkout, git_folder, common, remote_of(url), _stamp(common), bool(url))


def remotes_of(repository: Repository) -> dict[str, str]:
    """Their URLs, by name."""
    return _urls(repository.common_folder)


def _urls(common: str) -> dict[str, str]:
    urls = _values(f"{common}/config", "remote", "url", _DEEPEST_INCLUDE)
    return {name: url for name, url in urls.items() if name}


def _origin(urls: dict[str, str]) -> str:
    return urls.get("origin") or next(iter(urls.values()), "")


def require_trusted(repository: Repository) -> None:
    """Another user's repository must not choose the memory, unless git was told to trust it."""
    checkout = repository.checkout
    owners = {os.stat(path).st_uid for path in (checkout, repository.git_folder)}
    if owners != {os.geteuid()} and not _git("-C", checkout, "rev-parse", "--git-dir"):
        raise UnknownPlace(
            f"The repository around it belongs to another user. If you trust it, run: git config "
            f"--global --add safe.directory {shell_path(harmless(checkout))}\n"
        )


def head_of(repository: Repository) -> tuple[str, str]:
    """The branch and the commit. A detached HEAD has no branch, and a new repository no commit."""
    head = _read(f"{repository.git_folder}/HEAD").strip()
    if not head.startswith("ref: "):
        return "", _as_commit(head)
    ref = head.removeprefix("ref: ")
    if ref == "refs/heads/.invalid":  # the reftable format
        ref = _git(f"--git-dir={repository.git_folder}", "symbolic-ref", "-q", "HEAD").strip()
    return ref.removeprefix("refs/heads/"), commit_of(repository, ref or "HEAD")


def commit_of(repository: Repository, ref: str) -> str:
    """Empty if there is no such ref. Git is started only for the reftable format."""
    common = repository.common_folder
    if ".." in ref:
        return ""
    if loose := _read(f"{common}/{ref}"):
        return _as_commit(loose)
    if os.path.isdir(f"{common}/reftable"):
        return _as_commit(_git(f"--git-dir={repository.git_folder}", "rev-parse", "--verify", ref))
    packed = _read(f"{common}/packed-refs", _MOST_PACKED_BYTES)
    end = packed.find(f" {ref}\n")
    return _as_commit(packed[packed.rfind("\n", 0, end) + 1 : end]) if end > 0 else ""


def default_branch(repository: Repository) -> str:
    """Empty unless the repository is a clone."""
    head = _read(f"{repository.common_folder}/refs/remotes/origin/HEAD")
    return head.partition("ref: refs/remotes/origin/")[2].strip()


def _as_commit(text: str) -> str:
    text = text.strip()
    return text if len(text) in (40, 64) and not text.strip("0123456789abcdef") else ""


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


@lru_cache(maxsize=64)
def spellings_of(remote: str) -> tuple[str, ...]:
    """The remote itself, and then what its host may call the same repository over HTTPS or SSH."""
    host, *parts = remote.split("/")
    host = next((host.removeprefix(each) for each in _HOST_PREFIXES if host.startswith(each)), host)
    if host == "dev.azure.com" or host.endswith(".visualstudio.com"):
        others = _azure_spellings(host, parts)
    else:
        if len(parts) == 3 and parts[0] == "scm":  # Bitbucket Server, over HTTPS
            del parts[0]
        paths = ["/".join(parts), *["/".join(["scm", *parts])] * (len(parts) == 2)]
        others = [f"{prefix}{host}/{path}" for prefix in ("", *_HOST_PREFIXES) for path in paths]
    return tuple(dict.fromkeys([remote, *others]))


def _azure_spellings(host: str, parts: list[str]) -> list[str]:
    if parts[0] == "v3":
        parts = parts[1:]
    elif host != "dev.azure.com":
        parts = [host.partition(".")[0], *parts]
    parts = [part for part in parts if part not in ("_git", "defaultcollection")]
    if len(parts) not in (2, 3):
        return []
    owner, project, name = parts[0], parts[1], parts[-1]
    old_host = f"{owner}.visualstudio.com"
    https = [f"dev.azure.com/{owner}", old_host, f"{old_host}/defaultcollection"]
    paths = [f"{project}/_git/{name}", *[f"_git/{name}"] * (project == name)]
    ssh = ["ssh.dev.azure.com", "vs-ssh.visualstudio.com"]
    return [
        *(f"{start}/{path}" for start in https for path in paths),
        *(f"{start}/v3/{owner}/{project}/{name}" for start in ssh),
    ]


def first_commit(repository: Repository) -> str | None:
    """A shallow clone asks its origin, if that is on this machine. Else it gives its oldest."""
    commit = None
    with suppress(LookupError, UnknownPlace):  # not remembered: a commit may come at any moment
        commit = _first_commit(repository.git_folder, repository.stamp, "HEAD")
        if repository.has_origin and not repository.remote and is_shallow(repository):
            path = _origin(remotes_of(repository)).removeprefix("file://")
            origin = os.path.join(repository.root, path)
            git_folder = _git_folder(origin) if os.path.exists(f"{origin}/.git") else origin
            commit = _first_commit(git_folder, repository.stamp, commit)
    return commit


@lru_cache(maxsize=64)
def _first_commit(git_folder: str, stamp: str, start: str) -> str:
    walk = ["rev-list", "--first-parent", "--max-parents=0", start, "--"]
    return _git(f"--git-dir={git_folder}", *walk).split()[0]


def run_git(*arguments: str, seconds: float = _WALK_SECONDS, stdin: str = "") -> str:
    """What git prints. Status 1 is its way to say that it found nothing, and no failure.

    Give it only plumbing that leaves the work tree alone: the rest runs the programs that a
    repository's configuration names, such as filters and hooks.
    """
    if seconds <= 0:
        raise GitFailed("no time is left")
    import subprocess

    command, variables = plumbing(*arguments)
    try:
        done = subprocess.run(
            command,
            cwd="/",
            env=variables,
            input=stdin.encode(),
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired as error:
        raise GitFailed("too slow", error.stdout or b"") from None
    except OSError as error:
        raise GitFailed(str(error)) from None
    if done.returncode not in (0, 1) or (done.returncode and done.stderr):
        raise GitFailed(f"status {done.returncode}", done.stdout)
    return done.stdout.decode(errors="replace")


def plumbing(*arguments: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment for git. Even plumbing would run programs to fetch or watch."""
    from optmemd.machine.environment import for_daemon
    from optmemd.machine.settings import Settings

    variables = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
    settings = ["-c", "core.fsmonitor=false", "-c", "core.bigFileThreshold=1m"]
    command = ["git", "--no-pager", "--no-replace-objects", *settings, *arguments]
    return command, for_daemon(Settings({})) | variables


def _git(*arguments: str) -> str:
    """Empty if it fails."""
    with suppress(GitFailed):
        return run_git(*arguments)
    return ""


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


def _values(path: str, section: str, key: str, includes: int = 0) -> dict[str, str]:
    """From a file in git's config format: the key's first value in each section of that kind."""
    values: dict[str, str] = {}
    for name, value in _entries(path, section, key, includes):
        values.setdefault(name, value)
    return values


def _entries(path: str, section: str, key: str, includes: int) -> Iterator[tuple[str, str]]:
    """Each with its section's name. `include.path` is followed, `includes` files deep."""
    import re

    kind = name = ""
    for line in map(str.strip, _read(path).splitlines()):
        if line.startswith("[") and (header := re.match(_SECTION, line)):
            kind, name, line = header[1].lower(), header[2] or "", line[header.end() :]
        found, _, value = line.partition("=")
        if (setting := (kind, found.strip().lower())) == (section, key):
            yield name, _unquoted(value)
        elif setting == ("include", "path") and includes:
            included = os.path.join(os.path.dirname(path), os.path.expanduser(_unquoted(value)))
            yield from _entries(included, section, key, includes - 1)


def _unquoted(value: str) -> str:
    """Without its quotes and escapes, and without the comment that may follow it."""
    kept, is_quoted, chars = [], False, iter(value)
    for char in chars:
        if char == '"':
            is_quoted = not is_quoted
        elif char in "#;" and not is_quoted:
            break
        else:
            kept.append(next(chars, "") if char == "\\" else char)
    return "".join(kept).strip()


def _read(path: str, most_bytes: int = _MOST_BYTES) -> str:
    """Empty for anything but a plain file: a pipe must not hang us. A refusal is no absence."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return ""
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read(most_bytes)).replace("\0", "")
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return ""
    except OSError as error:
        raise UnknownPlace(f"{harmless(path)}: {error.strerror}. Allow reading it.") from None
