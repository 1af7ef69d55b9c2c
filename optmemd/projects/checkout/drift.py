"""What a checkout says of a text: which of the things that it names are gone or renamed."""

import os
import time
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from optmemd.machine.disk import signature
from optmemd.projects.checkout.branches import is_elsewhere
from optmemd.projects.checkout.history import SHORT, History, Loss
from optmemd.projects.checkout.names import identifiers_in, paths_in
from optmemd.projects.repository import GitFailed


class Claim(NamedTuple):
    """A text, and what is known of when it was written."""

    text: str
    date: str
    commit: str = ""
    branch: str = ""
    files: tuple[str, ...] = ()  # that it is bound to; a glob is no path that git has tracked


class Drift(NamedTuple):
    names: dict[str, str]  # those that are gone, each with its new path if it was renamed
    branch: str = ""  # the claim's, if its work is not here
    is_complete: bool = True  # or else git has failed or was too slow, and there may be more


def drift_of(history: History, claim: Claim) -> Drift:
    """Call `history.catch_up` first. What git cannot answer in time is left out."""
    repository, names, branch = history.repository, dict[str, str](), ""
    if claim.commit.strip("0123456789abcdef") or len(claim.commit) < SHORT:  # it goes to git
        claim = claim._replace(commit="")
    named = paths_in(claim.text, (repository.checkout, repository.root))
    bound = (file.removeprefix("./").rstrip("/") for file in claim.files)
    paths = dict.fromkeys([*named, *filter(None, bound)])
    open_questions = len(paths) + len(words := identifiers_in(claim.text)) + 2
    for path in paths:
        with suppress(GitFailed):
            if (fate := _fate_of(history, claim, path, path in named)) is not None:
                names[path] = fate
            open_questions -= 1
    with suppress(GitFailed):
        history.read_words_since(claim.commit if words else "")
        open_questions -= 1
    for word in words:
        with suppress(GitFailed):
            loss = history.last_loss("words", word)
            if loss and _is_since(history, claim, loss) and not history.has_word(word):
                names.setdefault(word, "")
            open_questions -= 1
    with suppress(GitFailed):
        if is_elsewhere(history, claim.branch, claim.commit, claim.date):
            branch = claim.branch
        open_questions -= 1
    return Drift(names, branch, not open_questions)


def former_paths(history: History, path: str) -> list[str]:
    """Those that were renamed to it, at once or by stages, and that no file has now."""
    paths = [path]
    with suppress(GitFailed):
        paths += [old for old, new in _staged_renames(history).items() if new == path]
    for each in paths:
        paths += [old for old in history.renamed_to(each) if old not in paths]
    return [old for old in paths[1:] if not history.exists(old)]


@lru_cache(maxsize=1024)
def start_of(date: str) -> float:
    """Of that day, on this machine's clock."""
    try:
        return time.mktime((int(date[:4]), int(date[5:7]), int(date[8:]), 0, 0, 0, 0, 0, -1))
    except (ValueError, OverflowError):
        return 0


def _fate_of(history: History, claim: Claim, name: str, is_in_text: bool) -> str | None:
    """Its new path; empty if it is gone; None if it is there, or if git never tracked it.

    A name can be the end of several paths. It is there if any of them is, unless the note gives
    the whole of a path that has gone since. An amendment inherits the files that a note is bound
    to, so those count only if they were lost after it.
    """
    losses = []
    for path in history.paths_ending_in(name):
        if history.exists(name) or history.exists(path):
            return None
        loss = history.last_loss("paths", path)
        if loss and _is_since(history, claim, loss) and path == name:
            return _new_path(history, loss)
        losses.append(loss or Loss(-1, 0, path, ""))
    for loss in sorted(losses):
        if (staged := _uncommitted(history, loss.name)) is not None:
            return staged
        if loss.age >= 0 and (
            (is_in_text and loss.name == name) or _is_since(history, claim, loss)
        ):
            return _new_path(history, loss)
    return None


def _is_since(history: History, claim: Claim, loss: Loss) -> bool:
    age = history.age_of(claim.commit[:SHORT])
    return loss.time >= start_of(claim.date) if age is None else loss.age < age


def _new_path(history: History, loss: Loss) -> str:
    """Follows renames to a path that exists. Empty if they lead to none."""
    while loss.successor and not history.exists(loss.successor):
        later = history.last_loss("paths", loss.successor)
        if not later or later.age >= loss.age:
            staged = _uncommitted(history, loss.successor)
            return loss.successor if staged is None else staged
        loss = later
    return loss.successor


def _uncommitted(history: History, path: str) -> str | None:
    """Like `_fate_of`, for a path that the commit may have although the disk has not."""
    if os.path.exists(f"{history.repository.git_folder}/info/sparse-checkout"):
        return None
    listing = ["ls-tree", "--full-tree", history.head, "--", f":(literal){path}"]
    if not history.answer((history.head, "has", path), lambda: history.git(*listing)):
        return None
    history.is_volatile = True
    for old, new in _staged_renames(history).items():
        rest = old.removeprefix(path)
        if f"{old}/".startswith(f"{path}/") and new.endswith(rest) and history.exists(new):
            return new.removesuffix(rest)
    return ""


def _staged_renames(history: History) -> dict[str, str]:
    question = history.head, "staged", signature(f"{history.repository.git_folder}/index")
    diff = ["diff-index", "--cached", "-M", "-z", "--name-status", "--diff-filter=R", history.head]
    fields = history.answer(question, lambda: history.git(*diff, "--")).split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=True))
