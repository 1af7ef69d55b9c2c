"""The paths and words that a checkout's history has lost, read from git once and then cached.

The cache is filled from the repository alone, so it holds no note's text. It is kept for each
step from a commit to its first parent, and so serves every branch and worktree. Only the steps
that lead to the caller's commit count.
"""

import os
import re
import sqlite3
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

from optmemd.machine.disk import signature
from optmemd.projects.checkout.names import WORD, spaced
from optmemd.projects.repository import GitFailed, Repository, head_of, run_git

SHORT = 12  # digits of a commit's id
_MOST_COMMITS = 30_000
_MOST_ANSWERS, _MOST_LONG_ANSWERS, _LONG = 20_000, 16, 2_000
_GRACE_SECONDS = 0.1  # for storing what git gave when the time was up
_MOST_CHANGED = 500  # files that are worth naming to git
_STEPS_AT_ONCE = {"paths": 500, "words": 50}
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS steps (kind, step, PRIMARY KEY (kind, step)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS tracked (backwards PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS losses (
    kind, name, step, time, successor, PRIMARY KEY (kind, name, step)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS renames ON losses (successor) WHERE successor != '';
CREATE TABLE IF NOT EXISTS answers (question UNIQUE, answer);
CREATE TABLE IF NOT EXISTS unfinished (checkout PRIMARY KEY) WITHOUT ROWID;
"""
# A changelog goes on naming what the code has lost.
_PROSE = ("*.md", "*.mdx", "*.rst", "*.adoc", "CHANGE[SL]*", "HISTORY*", "NEWS*")
NOT_PROSE = tuple(f":!{pattern}" for pattern in _PROSE)
PATCH = ("-p", "-U0", "--no-textconv", "--no-ext-diff")
_REMOVED = re.compile(
    r"\n-(?!-- (?:a/|/dev/null))(?![ \t]*(?:# |//|/?\* |/\*\*))(.*)"
)  # no comment
_ADDED = re.compile(r"\n\+(?!\+\+ (?:b/|/dev/null))(.*)")
_CHANGE = re.compile(r":(\d+) \d+ \w+ \w+ (?:([AD])\0([^\0]*)|R\d+\0([^\0]*)\0([^\0]*))\0")
_LITTER = ("__pycache__", "node_modules", ".DS_Store")  # keeps a deleted folder on the disk
_FOLDER_MODE = "040000"


class Loss(NamedTuple):
    age: int  # of its commit: 0 for the caller's, and more for each before it
    time: int
    name: str
    successor: str  # of a path that was renamed


class History:
    """For one call. Whatever asks git raises `GitFailed` once the time is up."""

    def __init__(self, repository: Repository, cache: sqlite3.Connection, seconds: float) -> None:
        self.repository, self._cache = repository, cache
        self.branch, self.head = head_of(repository)
        self._deadline = time.monotonic() + seconds
        self._steps_with_words = 0
        self._on_disk: dict[str, bool] = {}
        # What an answer rests on besides the commit: paths on the disk; the index or a branch.
        self.looked_for: dict[str, bool] = {}
        self.is_volatile = False

    def git(self, *arguments: str, stdin: str = "") -> str:
        seconds = self._deadline - time.monotonic()
        return run_git(
            f"--git-dir={self.repository.git_folder}", *arguments, seconds=seconds, stdin=stdin
        )

    def answer(self, question: tuple[object, ...], ask: Callable[[], str]) -> str:
        """What `ask` gave for this question before, or gives now."""
        if (known := self.known(question)) is None:
            self.keep(question, known := ask())
        return known

    def exists(self, path: str) -> bool:
        """On the disk, so that what is not committed counts too."""
        if path not in self._on_disk:
            self._on_disk[path] = _exists(f"{self.repository.checkout}/{path}")
        self.looked_for[path] = self._on_disk[path]
        return self._on_disk[path]

    def age_of(self, commits: str) -> int | None:
        """Of a commit or a step. None unless first parents lead to it from the caller's commit."""
        at = self._lineage.find(commits) if commits else -1
        return at // (SHORT + 1) if at >= 0 else None

    def paths_ending_in(self, name: str) -> Iterator[str]:
        """Files and folders that git has tracked, on any branch. An exact match comes first."""
        query = "SELECT backwards FROM tracked WHERE backwards >= ? || '/' AND backwards < ? || '0'"
        return (key[-2::-1] for (key,) in self._cache.execute(query, [name[::-1]] * 2))

    def last_loss(self, kind: str, name: str) -> Loss | None:
        query = "SELECT step, time, successor FROM losses WHERE kind = ? AND name = ?"
        losses = (
            Loss(age, when, name, successor)
            for step, when, successor in self._cache.execute(query, (kind, name))
            if (age := self.age_of(step)) is not None
        )
        return min(losses, default=None)

    def renamed_to(self, path: str) -> list[str]:
        query = "SELECT name, step FROM losses WHERE successor = ? AND successor != ''"
        rows = self._cache.execute(query, [path]).fetchall()
        return [old for old, step in rows if self.age_of(step) is not None]

    def has_word(self, word: str) -> bool:
        """Whether the code has it, at the caller's commit."""
        return bool(self.answer((self.head, "holder", word), lambda: self._holder_of(word)))

    def catch_up(self, since: float) -> None:
        """Reads the steps that are new, the latest first. Words are read only back to `since`."""
        question = *self.version, "read since", since
        self._steps_with_words = int(self.answer(question, lambda: str(self._read_since(since))))

    def read_words_since(self, commit: str) -> None:
        """A note can be much newer than its commit, as on a checkout that was yet to be pulled."""
        if (age := self.age_of(commit[:SHORT]) or 0) > self._steps_with_words:
            if not self.known(question := (*self.version, "read words", age)):
                self._read("words", self._steps[:age])
                self.keep(question, "yes")
            self._steps_with_words = age

    # The cache

    def known(self, question: tuple[object, ...]) -> str | None:
        query = "SELECT answer FROM answers WHERE question = ?"
        return next((str(each) for (each,) in self._cache.execute(query, [_key(question)])), None)

    def keep(self, question: tuple[object, ...], answer: str) -> None:
        with self._cache:
            insert = "INSERT OR REPLACE INTO answers VALUES (?, ?)"
            newest = self._cache.execute(insert, (_key(question), answer)).lastrowid or 0
            self._cache.execute("DELETE FROM answers WHERE rowid < ?", [newest - _MOST_ANSWERS])
            if len(answer) > _LONG:
                long = (
                    f"SELECT rowid FROM answers WHERE length(answer) > {_LONG} ORDER BY rowid DESC"
                )
                delete = f"DELETE FROM answers WHERE rowid IN ({long} LIMIT -1 OFFSET ?)"
                self._cache.execute(delete, [_MOST_LONG_ANSWERS])

    # The commits

    @cached_property
    def version(self) -> tuple[object, ...]:
        """A shallow clone can be deepened under the same commit."""
        return self.head, signature(f"{self.repository.common_folder}/shallow")

    @cached_property
    def _lineage(self) -> str:
        return self.answer(
            (*self.version, "lineage"), lambda: " ".join(c[:SHORT] for c, _ in self._commits)
        )

    @cached_property
    def _commits(self) -> list[tuple[str, int]]:
        """With their times, the latest first."""
        commits = self._listed("--first-parent", self.head)
        if not commits:
            raise GitFailed("git listed no commit")
        if self.version[1]:  # a shallow fetch cuts off the commits that were here before
            ref = f"refs/heads/{self.branch}" if self.branch else "HEAD"
            before = set(self._listed("--walk-reflogs", ref)) - set(commits)
            older = [each for each in before if each[1] <= commits[-1][1]]
            commits += sorted(older, key=lambda each: each[1], reverse=True)
        return commits

    def _listed(self, *walk: str) -> list[tuple[str, int]]:
        words = self.git("rev-list", "--timestamp", f"-{_MOST_COMMITS}", *walk, "--").split()
        return list(zip(words[1::2], map(int, words[::2]), strict=True))

    @cached_property
    def _steps(self) -> list["_Step"]:
        pairs = pairwise(self._commits)
        return [_Step(commit, parent, when) for (commit, when), (parent, _) in pairs]

    @cached_property
    def _done(self) -> set[tuple[str, str]]:
        return set(self._cache.execute("SELECT kind, step FROM steps"))

    def _read_since(self, since: float) -> int:
        """Gives the number of steps whose words are read."""
        self.age_of(self.head)  # while there is time, since no loss counts without the lineage
        # One listing and the steps around it give the paths of every commit with the same start.
        is_whole = len(self._commits) < _MOST_COMMITS
        start = self._commits[-1][0] if is_whole else self.repository.stamp
        if ("listing", start) not in self._done:
            listing = self.git("ls-tree", "-r", "-t", "-z", "--name-only", "--full-tree", self.head)
            with self._cache:
                self._track(listing.split("\0")[:-1])
                self._cache.execute("INSERT OR IGNORE INTO steps VALUES ('listing', ?)", [start])
        steps = self._steps
        recent = max((age + 1 for age, step in enumerate(steps) if step.time >= since), default=0)
        self._read("paths", steps[:recent])
        self._read("words", steps[:recent])
        self._read("paths", steps[recent:])
        return recent

    def _read(self, kind: str, steps: list["_Step"]) -> None:
        steps = [step for step in steps if (kind, step.name) not in self._done]
        for at in range(0, len(steps), _STEPS_AT_ONCE[kind]):
            self._read_some(kind, steps[at : at + _STEPS_AT_ONCE[kind]])

    def _read_some(self, kind: str, steps: list["_Step"]) -> None:
        """Keeps what git got through, so that short calls add up."""
        stdin = "".join(f"{step.commit} {step.parent}\n" for step in steps)
        options = (
            ["-z", "-t", "--diff-filter=ADR"] if kind == "paths" else [*PATCH, "--", *NOT_PROSE]
        )
        is_partial_clone = any(name.endswith(".promisor") for name in self._packs)
        if is_partial_clone and kind == "words":  # it lacks the old files' contents
            return
        renames = "-M100%" if is_partial_clone else "-M"
        failure = None
        try:
            output = self.git(
                "diff-tree", "--stdin", "--always", "-r", renames, *options, stdin=stdin
            )
        except GitFailed as error:
            failure, output = error, error.output
        diffs = re.split(
            r"(?:^|(?<=[\0\n]))[0-9a-f]{40,64}[\0\n](?=:|diff |[0-9a-f]{40}|$)", output
        )[1:]
        if not failure and len(diffs) != len(steps):
            raise GitFailed("git gave more or fewer diffs than it was asked for")
        for step, diff in zip(steps, diffs[:-1] if failure else diffs, strict=False):
            with self._cache:
                lost = self._lost_paths(diff) if kind == "paths" else _lost_words(diff)
                rows = [(kind, name, step.name, step.time, to) for name, to in lost.items()]
                self._cache.executemany("INSERT OR IGNORE INTO losses VALUES (?, ?, ?, ?, ?)", rows)
                self._cache.execute("INSERT OR IGNORE INTO steps VALUES (?, ?)", (kind, step.name))
            self._done.add((kind, step.name))
            if time.monotonic() > self._deadline + _GRACE_SECONDS:
                raise GitFailed("no time is left")
        if failure:
            raise failure

    @cached_property
    def _packs(self) -> list[str]:
        folder = f"{self.repository.common_folder}/objects/pack"
        return os.listdir(folder) if os.path.isdir(folder) else []

    def _lost_paths(self, diff: str) -> dict[str, str]:
        """Each with its successor, if any. A folder goes where most of its files went."""
        lost, folders, added = dict[str, str](), set[str](), list[str]()
        for mode, status, path, old, new in _CHANGE.findall(diff):
            added.append(new or path)
            if status != "A":
                lost[old or path] = new
                if mode == _FOLDER_MODE:
                    folders.add(old or path)
        votes = {folder: Counter[str]() for folder in folders}
        for old in lost.keys() - folders:
            folder, new = old, lost[old]
            while (folder := os.path.dirname(folder)) in folders:
                rest = old.removeprefix(folder)
                votes[folder][new.removesuffix(rest) if new.endswith(rest) else ""] += 1
        for folder, tally in votes.items():
            lost[folder] = next((to for to, n in tally.items() if 2 * n > tally.total()), "")
        self._track([*added, *lost])
        return lost

    def _track(self, paths: list[str]) -> None:
        keys = sorted((f"{path[::-1]}/",) for path in paths)
        self._cache.executemany("INSERT OR IGNORE INTO tracked VALUES (?)", keys)

    def _holder_of(self, word: str) -> str:
        """A file that has the word. Since the last search, only files that changed can differ."""
        searched, _, holder = (self.known(("last search", word)) or "").partition(" ")
        if searched and (changed := self._changed_since(searched)) is not None:
            if holder and holder not in changed:
                return holder
            found = self._search(word, [f":(literal){path}" for path in changed]) if changed else ""
            holder = found or (holder and self._search(word, ["."]))
        else:
            holder = self._search(word, ["."])
        self.keep(("last search", word), f"{self.head} {holder}")
        return holder

    def _changed_since(self, commit: str) -> list[str] | None:
        """None if they are many, or if that commit is no more."""

        def ask() -> str:
            if not self.git("rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}"):
                return "\0" * _MOST_CHANGED
            return self.git("diff-tree", "-r", "-z", "--name-only", commit, self.head)

        paths = self.answer((self.head, "changed", commit), ask).split("\0")
        return paths[:-1] if len(paths) <= _MOST_CHANGED else None

    def _search(self, word: str, paths: list[str]) -> str:
        options = ["-lzwF", "--no-color", "--no-textconv", "--no-recurse-submodules"]
        found = self.git("grep", *options, "-e", word, self.head, "--", *paths, *NOT_PROSE)
        return found.partition("\0")[0].partition(":")[2]


class _Step(NamedTuple):
    commit: str
    parent: str
    time: int

    @property
    def name(self) -> str:
        return f"{self.commit[:SHORT]} {self.parent[:SHORT]}"


def open_cache(path: str) -> sqlite3.Connection:
    cache = sqlite3.connect(path, timeout=0.2, check_same_thread=False)
    try:
        cache.executescript(_SCHEMA)
    except sqlite3.Error:
        cache.close()
        raise
    return cache


def _exists(path: str) -> bool:
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            return True
    except (FileNotFoundError, NotADirectoryError):
        return False
    has_litter = False
    for _, folders, files in os.walk(path):
        if any(name not in _LITTER for name in files):
            return True
        has_litter |= any(name in _LITTER for name in folders + files)
        folders[:] = [name for name in folders if name not in _LITTER]
    return not has_litter


def _lost_words(patch: str) -> dict[str, str]:
    """Those that it removes and does not add. Another file may still have them."""
    removed, added = (
        set(re.findall(WORD, spaced(" ".join(lines.findall(patch)))))
        for lines in (_REMOVED, _ADDED)
    )
    return dict.fromkeys(removed - added, "")


def _key(question: tuple[object, ...]) -> bytes:
    return blake2b(repr(question).encode(), digest_size=12).digest()
