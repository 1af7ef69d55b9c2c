"""Tells whether the work that a note was written beside has reached the caller's checkout."""

import re
from contextlib import suppress
from glob import escape, glob

from optmemd.projects.checkout.history import PATCH, SHORT, History
from optmemd.projects.repository import commit_of, default_branch

_TRUNKS = ("main", "master", "trunk", "develop")
_MOST_PATHS = 200
_REFLOG_ENTRY = re.compile(r"(?P<old>[0-9a-f]{40,64}) .* (?P<time>\d+) [+-]\d+")


def is_elsewhere(history: History, branch: str, commit: str, date: str) -> bool:
    """False if it cannot be told: of a deleted branch, git soon keeps nothing."""
    repository = history.repository
    if not branch or branch == history.branch:
        return False
    is_trunk = branch in _TRUNKS or branch == default_branch(repository)
    if is_trunk and history.age_of(commit[:SHORT]) is not None:
        return False
    refs = f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"
    tip = next(filter(None, (commit_of(repository, ref) for ref in refs)), "")

    history.is_volatile |= bool(tip)
    question = tip, commit, date, is_trunk
    if (
        not (tip or commit)
        or history.age_of(history.known(("arrived by", *question)) or "") is not None
    ):
        return False

    def ask() -> str:
        last = tip or _last_tip(history, branch)
        work = _work(history, last, commit, date, is_trunk)
        # The branch may have rewritten that commit before it was merged.
        stages = [work] if is_trunk else dict.fromkeys([work, last or work])
        if work and not any(_has_arrived(history, each, not tip) for each in stages):
            return "yes"
        if work:
            history.keep(("arrived by", *question), history.head[:SHORT])
        return ""

    return bool(history.answer((history.head, *question), ask))


def _last_tip(history: History, branch: str) -> str:
    """Of a deleted branch: where a worktree last left it. Empty if no reflog still tells."""
    folder = escape(history.repository.common_folder)
    departures: list[tuple[int, int, str]] = []
    for path in glob(f"{folder}/logs/HEAD") + glob(f"{folder}/worktrees/*/logs/HEAD"):
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as reflog:
            for line in reflog:
                entry, found, _ = line.partition(f"\tcheckout: moving from {branch} to ")
                if found and (fields := _REFLOG_ENTRY.fullmatch(entry)):
                    departures.append((int(fields["time"]), len(departures), fields["old"]))
    return _verified(history, max(departures)[2]) if departures else ""


def _verified(history: History, commit: str) -> str:
    """Its whole id, or nothing if git no longer has it."""
    return history.git("rev-parse", "--quiet", "--verify", f"{commit}^{{commit}}").strip()


def _work(history: History, tip: str, commit: str, date: str, is_trunk: bool) -> str:
    """The commit that stands for what the branch had when the note was written."""
    if commit:
        commit = _verified(history, commit)
    if tip and not commit:
        until = f"--until={date} 23:59:59"
        commit = history.git("rev-list", "-1", "--first-parent", until, tip, "--").strip()
    if tip and not is_trunk and history.age_of(commit[:SHORT]) is not None:
        # The branch had only just forked, and its work was not committed yet.
        own = history.git("rev-list", "--first-parent", "--parents", tip, f"^{history.head}", "--")
        if own and (first := own.splitlines()[-1].split())[1:2] == [commit]:
            return first[0]
    return commit


def _has_arrived(history: History, work: str, is_deleted: bool) -> bool:
    """By a merge; or by a squash or a rebase, which make most of its changes here too.

    A deleted branch may have been rewritten unseen, so any change to half of its files will do.
    """
    fork = history.git("merge-base", work, history.head).strip()
    if fork in (work, ""):  # a shallow clone may not reach back to it
        return True
    paths = history.git("diff-tree", "-r", "-z", "--name-only", fork, work).split("\0")[:-1]
    diff = ["diff-tree", "-r", *PATCH]
    only = ["--", *(f":(literal){path}" for path in paths[:_MOST_PATHS])]
    theirs = _changes(history.git(*diff, fork, work, *only))
    commits = history.git("rev-list", "--no-merges", history.head, f"^{fork}", *only)
    ours = _changes(history.git(*diff, "--stdin", *only, stdin=commits))
    if is_deleted:
        files = {file for file, _ in theirs}
        return 2 * len(files.intersection(file for file, _ in ours)) >= len(files)
    return 2 * len(theirs & ours) > len(theirs)


def _changes(patch: str) -> set[tuple[str, str]]:
    """Each file's added and removed lines. A file without any, such as a picture, counts as one."""
    changes = set()
    for diff in f"\n{patch}".split("\ndiff --git ")[1:]:
        file, *lines = diff.split("\n")
        changed = [line for line in lines if line[:1] in "+-" and line[:4] not in ("+++ ", "--- ")]
        telling = [line for line in changed if any(map(str.isalnum, line))]
        changes |= {(file, line) for line in telling or [""]}
    return changes
