"""What other commands need of a team: its latest notes, and a word on it for the wake."""

from contextlib import suppress

from optmemd.commands.context import Context
from optmemd.core.errors import MemoError
from optmemd.core.text import clipped
from optmemd.projects.library import Project
from optmemd.projects.repository import GitFailed, Repository
from optmemd.team.branch import VERSION_FILE, Branch, Reader, branch_at, branches_of
from optmemd.team.membership import has_news, read_membership

_GIT_SECONDS, _HURRIED_GIT_SECONDS = 3, 1
_INVITATION = (
    "This repository's team shares notes, which are not shown. To get them, the user can run "
    "`memo team join` here."
)


def catch_up(context: Context, project: Project, repository: Repository | None) -> bool:
    """Takes in what the user's last fetch brought. False if the team's memory cannot be read."""
    own, team = context.library.open(project.own), context.library.open(project.team)
    own.refresh()
    may_write = not (context.request.readonly or own.store.is_writing or team.store.is_writing)
    with suppress(MemoError, OSError):  # `memo team` tells why
        if may_write and (membership := read_membership(team.path)):
            branch = branch_at(repository, membership.address) if repository else None
            if has_news(own, team, branch, membership):
                from optmemd.team.mirror import follow

                follow(own, team, branch, _HURRIED_GIT_SECONDS if own.is_hurried else _GIT_SECONDS)
    with suppress(MemoError, OSError):  # status tells why
        team.refresh()
        return True
    return False


def branch_of(project: Project, repository: Repository | None) -> Branch | None:
    """The one that the user has joined. None unless the checkout has that remote."""
    membership = read_membership(project.team.store)
    return branch_at(repository, membership.address) if membership and repository else None


def notice_on_team(context: Context) -> str:
    with suppress(MemoError, OSError, GitFailed):
        if context.project and (membership := read_membership(context.project.team.store)):
            if not membership.problem:
                return ""
            cause = clipped(membership.problem, 200)
            return f"The team's latest notes are missing. {cause} The user can run `memo team`."
        repository = context.place.repository if context.place else None
        for branch in branches_of(repository) if repository else ():
            version = f"{branch.tip()}:{VERSION_FILE}"
            if branch.tip() and Reader(branch.repository, _HURRIED_GIT_SECONDS).has(version):
                return _INVITATION
    return ""
