"""Reads the team's branch as a clone last fetched it. Nothing here opens a connection."""

import os
import re
import time
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.text import clipped, harmless, quoted
from optmemd.projects.repository import (
    GitFailed,
    Repository,
    commit_of,
    plumbing,
    remote_of,
    remotes_of,
)

BRANCH = "optmem"
VERSION_FILE = "OPTMEM"  # tells a team's branch from any other of that name
# A few small trees can hold a billion paths, and git gathers a whole diff before it prints any.
_MOST_BYTES = 1 << 25  # of its output
_FOR_DIFFS = {"GIT_ALLOC_LIMIT": "2m"}  # its list of changes then ends at about 200,000
_MOST_COMMITS = 100_000  # that are searched for authors
_AUTHOR_BYTES = 40
UNKNOWN_AUTHOR = "a member"
_CHANGE = re.compile(r":\d+ (\d+) \w+ (\w+) \w+\0([^\0]*)\0")
_COMMIT = re.compile(r"\0\0(\w{40,64}) (\S*) ([^\0]*)\0")


class Branch(NamedTuple):
    repository: Repository
    remote: str  # its name in this clone
    address: str  # the same in every clone, and without credentials

    @property
    def ref(self) -> str:
        return f"refs/remotes/{self.remote}/{BRANCH}"

    def tip(self) -> str:
        """Empty if the clone has not fetched the branch."""
        return commit_of(self.repository, self.ref)


def branches_of(repository: Repository) -> list[Branch]:
    """One for each remote, whether or not it has the branch."""
    urls = remotes_of(repository)
    return [Branch(repository, name, address_of(url, repository)) for name, url in urls.items()]


def branch_at(repository: Repository, address: str) -> Branch | None:
    return next((each for each in branches_of(repository) if each.address == address), None)


def chosen_branch(repository: Repository, remote: str = "") -> Branch:
    """The named remote's. Else one that has the branch, `upstream` first; or else `origin`."""
    branches = branches_of(repository)
    if not branches:
        raise MemoError("This repository has no remote. Add one with git remote add.")
    if remote and remote not in (names := [each.remote for each in branches]):
        raise MemoError(f"There is no remote {quoted(remote)}, only {harmless(', '.join(names))}.")

    def preference(branch: Branch) -> tuple[bool, ...]:
        has_it, name = bool(branch.tip()), branch.remote
        return name == remote, has_it, has_it and name == "upstream", name == "origin"

    return max(branches, key=preference)


def address_of(url: str, repository: Repository) -> str:
    if "::" in url and not remote_of(url):  # a command, which can hold anything
        return url.partition("::")[0] + "::"
    path = os.path.join(repository.root, os.path.expanduser(url.removeprefix("file://")))
    return remote_of(url) or os.path.realpath(path)


class File(NamedTuple):
    mode: str
    blob: str


class Commit(NamedTuple):
    author: str
    date: str


class Reader:
    """Git has `seconds` for all that it is asked. Then `GitFailed` is raised."""

    def __init__(self, repository: Repository, seconds: float) -> None:
        self._repository, self._deadline = repository, time.monotonic() + seconds
        self._git, self._variables = plumbing(f"--git-dir={repository.git_folder}")

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() >= self._deadline

    def descends(self, commit: str, ancestor: str) -> bool:
        """False too if the clone lacks the ancestor."""
        return bool(ancestor) and self._run("merge-base", "--is-ancestor", ancestor, commit)[0] == 0

    def has(self, name: str) -> bool:
        """Whether a commit has a file, given as COMMIT:PATH. A partial clone can tell too."""
        return self._run("rev-parse", "--quiet", "--verify", name)[0] == 0

    def users_name(self) -> str:
        """As the author of their commits."""
        return _as_author(self._run("config", "user.name")[1].decode(errors="replace"))

    def refs_with(self, texts: Collection[str]) -> list[str]:
        """The fetched branches, side branches too, whose tip has one of the texts."""
        pattern = f"refs/remotes/*/{BRANCH}*"
        refs = self._output("for-each-ref", "--format=%(refname)", pattern).decode().split()
        options = ["--fixed-strings", "--files-with-matches", "-f", "-", *refs, "--", "notes"]
        found = self._run("grep", *options, stdin=texts)[1] if refs and texts else b""
        return [ref for ref in refs if f"{ref}:".encode() in found]

    def time_of(self, commit: str) -> int:
        return int(self._output("rev-list", "--timestamp", "-1", commit).split()[0])

    def changes(self, base: str, tip: str) -> dict[str, File | None]:
        """By path, with None for a file that is gone. Without a base, all of the tip's files."""
        base = base or self._output("hash-object", "-t", "tree", "--stdin").decode().strip()
        status, listing = self._run("diff-tree", "-r", "-z", "--no-renames", base, tip)
        if status:
            raise MemoError(
                "Git cannot list the branch: it is too large, or this clone lacks parts."
            )
        return {
            path: File(mode, blob) if int(mode) else None
            for mode, blob, path in _CHANGE.findall(listing.decode(errors="replace"))
        }

    def contents(self, names: Collection[str], most_bytes: int) -> dict[str, bytes | None]:
        """Of these objects: None for one that is too large. One that is missing is left out."""
        answers = self._output("cat-file", "--batch-check", stdin=names).splitlines()
        kinds = zip(names, map(bytes.split, answers), strict=True)
        sizes = {name: int(words[-1]) for name, words in kinds if words[-2] == b"blob"}
        found: dict[str, bytes | None] = dict.fromkeys(sizes)
        small = [name for name, size in sizes.items() if size <= most_bytes]
        output, at = self._output("cat-file", "--batch", stdin=small) if small else b"", 0
        for name in small:
            start = output.index(b"\n", at) + 1
            found[name], at = output[start : start + sizes[name]], start + sizes[name] + 1
        return found

    def last_commits(self, base: str, tip: str, files: Mapping[str, File]) -> dict[str, Commit]:
        """For each file, the commit that gave it this content. Else the tip, with no author."""
        walk = ["--topo-order", f"-{_MOST_COMMITS}", tip, *[f"^{base}"] * bool(base)]
        commits = self._output("rev-list", *walk).decode().split()
        options = ["--stdin", "--root", "--always", "-r", "-z", "--no-renames", "--date=short"]
        options += ["--encoding=UTF-8", "--format=%x00%x00%H %ad %an"]
        log = self._run("diff-tree", *options, stdin=commits or [tip])[1]  # as far as it gets
        _, *parts = _COMMIT.split(log.decode(errors="replace"))
        found, cut_off = dict[str, Commit](), self._shallow_commits()
        for commit, date, author, diff in zip(*(parts[at::4] for at in range(4)), strict=True):
            made = Commit(UNKNOWN_AUTHOR if commit in cut_off else _as_author(author), date)
            for _, blob, path in _CHANGE.findall(diff):
                if path in files and files[path].blob == blob:
                    found.setdefault(path, made)
        unknown = Commit(UNKNOWN_AUTHOR, parts[1] if parts else "")
        return {path: found.get(path, unknown) for path in files}

    def _shallow_commits(self) -> list[str]:
        """Those at which a shallow clone ends. They seem to have added every file."""
        try:
            with open(f"{self._repository.common_folder}/shallow") as file:
                return file.read().split()
        except FileNotFoundError:
            return []

    def _output(self, *arguments: str, stdin: Iterable[str] = ()) -> bytes:
        status, output = self._run(*arguments, stdin=stdin)
        if status:
            raise GitFailed(f"git {arguments[0]} failed")
        return output

    def _run(self, *arguments: str, stdin: Iterable[str] = ()) -> tuple[int, bytes]:
        from subprocess import DEVNULL, PIPE, Popen
        from tempfile import TemporaryFile
        from threading import Timer

        command = [*self._git, *arguments]
        variables = self._variables | (_FOR_DIFFS if arguments[0] == "diff-tree" else {})
        with TemporaryFile("w+") as lines:
            lines.writelines(f"{line}\n" for line in stdin)
            lines.seek(0)
            git = Popen(command, stdin=lines, stdout=PIPE, stderr=DEVNULL, cwd="/", env=variables)
        (timer := Timer(self._deadline - time.monotonic(), git.kill)).start()
        try:
            assert git.stdout
            if len(output := git.stdout.read(_MOST_BYTES)) == _MOST_BYTES:
                raise MemoError(f"The branch is too large: git lists over {_MOST_BYTES >> 20} MB.")
            if (status := git.wait()) < 0:
                raise GitFailed("it took too long")
            return status, output
        finally:
            timer.cancel()
            with git:
                git.kill()


def _as_author(name: str) -> str:
    """A name that cannot pass for the end of a line's mark."""
    plain = "".join(char for char in name if char.isprintable() and char not in "[]")
    return clipped(plain.strip(), _AUTHOR_BYTES) or UNKNOWN_AUTHOR
