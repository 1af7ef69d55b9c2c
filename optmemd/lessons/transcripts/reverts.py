"""The commits that revert others, read as one session of the repository."""

import os
import re
from collections.abc import Iterator
from functools import partial
from zlib import crc32

from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance
from optmemd.lessons.masks import bounded
from optmemd.lessons.steps import Session, Step, moment
from optmemd.projects.places import Place
from optmemd.projects.repository import GitFailed, Repository, head_of, run_git

_MOST_REVERTS, _SECONDS = 1000, 30
_GITS_OWN_WORDS = re.compile(
    r"This reverts commit \w+(?:, reversing\s+changes made to \w+)?\.?"
    r"|(?m:^(?:[A-Z]\w*(?:-\w+)*-(?:[Bb]y|Id): |# ).*)"
)


def sessions(place: Place) -> Iterator[Session]:
    if place.repository and (commit := head_of(place.repository)[1]):
        read = partial(_steps, place.repository, commit, place.folder)
        # In place of a time of change. Each folder of a repository may be another project.
        state = crc32(os.fsencode(commit + place.folder))
        yield Session("git", place.root, place.folder, 0, state, read)


def _steps(
    repository: Repository, head: str, folder: str, start: int, advance: Advance
) -> Iterator[Step]:
    git = partial(run_git, f"--git-dir={repository.git_folder}", seconds=_SECONDS)
    wanted = ["-i", "--grep=^revert", "--grep=This reverts commit", f"-{_MOST_REVERTS}"]
    shown = ["--always", "--root", "-r", "-z", "--name-only", "--format=%x01%at%n%B%x02"]
    try:
        log = git("diff-tree", "--stdin", *shown, stdin=git("rev-list", *wanted, head, "--"))
    except GitFailed as error:
        raise MemoError(f"git could not list the reverts ({error}).") from None
    for time, message, names in re.findall(r"(?s)\x01(\d{1,11})\n(.*?)\x02([^\x01]*)", log):
        files = filter(None, names.lstrip("\0\n").split("\0"))
        folders = {os.path.dirname(f"{repository.checkout}/{name}") for name in files}
        text = bounded(_GITS_OWN_WORDS.sub("", message)).strip()
        yield Step("revert", text, *moment(int(time), folder, 0), paths=tuple(folders))
