"""Joins a team, and sends it what the user has agreed to."""

import random
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.memory.memory import Memory
from optmemd.projects.repository import commit_of
from optmemd.team import remote
from optmemd.team.branch import Branch, branches_of
from optmemd.team.membership import Membership, read_listing, read_membership, save_membership
from optmemd.team.mirror import follow_remote
from optmemd.team.outbox import Step, files_of

_ATTEMPTS = 8


class Sent(NamedTuple):
    steps: list[Step]
    side_branch: str | None = None  # where they wait for a pull request
    side_remote: str | None = None
    refusal: str = ""  # why the branch itself did not take them


def join(team: Memory, branch: Branch) -> None:
    """A member whose remote has moved keeps the memory, which then follows the new one."""
    team.store.create()
    known = read_membership(team.path)
    if not known or known.address != branch.address:
        save_membership(team.path, Membership(branch.address), team.disk)
        paths.ring_bell(team.store_root)


def refresh(own: Memory, team: Memory, branch: Branch) -> None:
    """Mirrors what was just fetched. Nothing may be sent to a branch that cannot be read."""
    follow_remote(own, team, branch)
    if (membership := read_membership(team.path)) and membership.problem:
        raise MemoError(f"Nothing was sent. {membership.problem}")


def fork_beside(branch: Branch) -> Branch | None:
    """The user's own remote, if the team is at another."""
    origins = (each for each in branches_of(branch.repository) if each.remote == "origin")
    return next((each for each in origins if each.address != branch.address), None)


def send(own: Memory, team: Memory, branch: Branch, plan: Callable[[], list[Step]]) -> Sent:
    """`plan` is asked again whenever somebody else has pushed first. Fetch before calling this."""
    for attempt in range(_ATTEMPTS):
        refresh(own, team, branch)
        listing = read_listing(team.path)
        if not (steps := plan()):
            return Sent([])
        new = remote.commit(branch, listing.tip, files_of(steps))
        try:
            remote.push(branch, new)
        except remote.Refused as refusal:
            time.sleep(random.uniform(0, 0.1 * attempt))  # or a crowd would collide again
            remote.fetch(branch)
            if branch.tip() == listing.tip:
                return _send_aside(branch, new, steps, refusal)
            if branch.tip() != new:  # else only the answer was lost
                continue
        follow_remote(own, team, branch)
        return Sent(steps)
    raise MemoError("Others kept pushing to the branch, so nothing was sent. Try again.")


def _send_aside(branch: Branch, new: str, steps: Sequence[Step], refusal: MemoError) -> Sent:
    name = remote.side_name(files_of(steps))
    for target in filter(None, [branch, fork_beside(branch)]):
        try:
            if not commit_of(branch.repository, f"refs/remotes/{target.remote}/{name}"):
                remote.push(target, new, name)
            return Sent(list(steps), name, target.remote, str(refusal))
        except remote.Refused:
            continue
    raise MemoError(f"Nothing was sent, and a side branch was refused too. {refusal}")
