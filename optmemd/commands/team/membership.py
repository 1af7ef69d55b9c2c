"""team, team join and team leave."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

from optmemd.commands.context import Context, confirm
from optmemd.commands.reply import Wording, render_lines
from optmemd.commands.scope import checkout_of, here, registered
from optmemd.commands.team.changes import Waiting, as_waiting, waiting_lines
from optmemd.commands.team.following import branch_of
from optmemd.core.errors import MemoError
from optmemd.core.text import counted, harmless, quoted
from optmemd.memory.memory import Memory
from optmemd.projects.apply_catalog import drop_team, reorganising
from optmemd.projects.library import Project
from optmemd.projects.privacy import may_leave
from optmemd.projects.repository import GitFailed, Repository
from optmemd.team import mirror, remote, sharing
from optmemd.team.branch import BRANCH, UNKNOWN_AUTHOR, Branch, Reader, branches_of, chosen_branch
from optmemd.team.copies import Copies, Copy
from optmemd.team.membership import read_listing, read_membership
from optmemd.team.news import require_our_format
from optmemd.team.outbox import Outbox

_MOST_LISTED = 20


class Team(TypedDict):
    project: str | None
    joined: bool
    remote: str | None  # its address, if the user has joined or the clone has the branch
    notes: int
    authors: dict[str, int]  # the most first
    waiting: list[Waiting]  # for the next share
    conflicts: list[str]  # the ids of the notes that were amended in two ways
    skipped: dict[str, str]  # files on the branch, and why
    problems: list[str]


def team(context: Context) -> Team:
    context = in_project(context)
    if not (context.project and context.project.has_team):
        repository = repository_of(context)
        fetched = [each for each in branches_of(repository) if each.tip()] if repository else []
        address = chosen_branch(repository).address if repository and fetched else None
        return _outside(context.project, address)
    own, theirs = context.memory, context.library.open(context.project.team)
    if not context.request.readonly:
        branch = branch_of(context.project, repository_of(context))
        mirror.follow(own, theirs, branch, mirror.PATIENT_SECONDS)
    return state_of(context, context.project)


def join(context: Context, remote: str = "") -> Team:
    require_a_person(context, "team join")
    if not os.path.isdir(context.library.root) and "MEMORY_DIR" not in os.environ:
        from optmemd.commands.setup.init import init

        init(context)  # so that a container needs one line
    context.memory.refresh()
    context = in_project(context)
    branch = branch_to_use(context, remote, may_change=True)
    if not (tip := branch.tip()):
        raise MemoError(
            f"This clone has no branch {BRANCH} from {harmless(branch.remote)}. If the team has "
            f"one, fetch it and join again:\n{_how_to_fetch(branch)}\nTo start one: memo share ID"
        )
    try:
        require_our_format(branch, Reader(branch.repository, mirror.PATIENT_SECONDS), tip)
    except GitFailed as error:
        raise MemoError(f"Git could not read the branch {BRANCH}: {error}. Fetch again.") from None
    context = registered(context)
    assert context.project
    own, theirs = context.memory, context.library.open(context.project.team)
    sharing.join(theirs, branch)
    mirror.follow(own, theirs, branch, mirror.PATIENT_SECONDS)
    return state_of(context, context.project)


def leave(context: Context, yes: bool = False) -> list[str]:
    require_a_person(context, "team leave")
    library, project = context.library, in_project(context).project
    if not (project and os.path.isdir(project.team.store)):
        raise MemoError("This project is in no team, so there is none to leave.", "team")
    if not yes:
        command = f"team leave --project {project.name} --yes"
        shown = ["Your own notes stay, and so does the branch, with all that you have shared."]
        with suppress(MemoError):  # leaving is how a damaged team is mended
            if waiting := state_of(context, project)["waiting"]:
                shown += ["The team will not get these:", *waiting_lines(waiting[:_MOST_LISTED])]
        confirm(f"delete this machine's copy of {project.team.name}", shown, command)
    with reorganising(library.root, library.disk):
        unsent = drop_team(library.root, project.team, project, library.disk)
    report = [f"Left the team of {project.name}. Your own notes stay, and so does the branch."]
    if unsent:
        report.append(
            f"Kept in {project.name}: {counted(unsent, 'amendment')} that you had not shared."
        )
    return report


def require_a_person(context: Context, command: str) -> None:
    if context.request.may_be_an_agents:
        raise MemoError(
            f"An agent may not run {command}: it is the user's decision. The user can run "
            f"`memo {command}` in a terminal of their own."
        )


def in_project(context: Context) -> Context:
    """The context of the project that the call names, or else of the caller's folder."""
    if context.scope.names and not context.project:
        raise MemoError("The global memory has no team. Only a project's notes can be shared.")
    if context.project:
        context = context._replace(project=context.project.own)
    elif not (context := here(context)).place:
        raise MemoError("This folder belongs to no project. Change to a clone of the repository.")
    if context.project:
        context.memory.refresh()
    return context


def repository_of(context: Context) -> Repository | None:
    if context.project:
        return checkout_of(context, context.project)
    return context.place.repository if context.place else None


def branch_to_use(context: Context, remote: str, may_change: bool = False) -> Branch:
    """A member's is that of the team. Only with `may_change` can another take its place."""
    if not (repository := repository_of(context)):
        raise MemoError("A team shares through a git remote. Change to a clone of the repository.")
    if not (context.project and context.project.has_team):
        return chosen_branch(repository, remote)
    joined = branch_of(context.project, repository)
    branch = joined if joined and not remote else chosen_branch(repository, remote)
    if not may_change and (not joined or branch.address != joined.address):
        raise MemoError(
            f"You are in the team of another remote than {harmless(branch.remote)}. To change to "
            f"this one, run: memo team join --remote {harmless(branch.remote)}"
        )
    return branch


def state_of(context: Context, project: Project) -> Team:
    own, theirs = context.library.open(project.own), context.library.open(project.team)
    own.refresh()
    theirs.refresh()
    membership, listing = read_membership(theirs.path), read_listing(theirs.path)
    if not membership:
        return _outside(project, None)
    outbox = Outbox(own, theirs, listing)
    if not may_leave(own.path, own.root):
        outbox.withhold(f"{project.own.name} is private, so your corrections stay here.")
    files = {outbox.copies.of_file(entry): entry for entry in listing.entries.values()}
    notes = [
        entry.author or outbox.copies.details_of(copy).get("author") or UNKNOWN_AUTHOR
        for copy, entry in files.items()
        if copy
    ]
    authors = Counter(notes)
    problems = [*filter(None, [membership.problem]), *outbox.held, *_in_doubt(own, theirs)]
    return {
        "project": project.own.name,
        "joined": True,
        "remote": membership.address,
        "notes": len(notes),
        "authors": dict(sorted(authors.items(), key=lambda each: (-each[1], each[0]))),
        "waiting": list(map(as_waiting, outbox.steps)),
        "conflicts": [copy.name for copy in outbox.conflicts],
        "skipped": listing.skipped,
        "problems": problems + problems_of_clone(branch_of(project, checkout_of(context, project))),
    }


def _in_doubt(*memories: Memory) -> Iterator[str]:
    for memory in memories:
        marks = memory.corrections
        later = set(marks.with_successors(marks.redacted.keys() - marks.moved))
        for name in map(memory.id_of, sorted(later & marks.retracted - marks.redacted.keys())):
            yield (
                f"#{name} amended a text that was erased, and is withdrawn. If it repeats the "
                f"secret: memo redact {name}. If not: memo restore {name}"
            )


def shared_notes(context: Context, project: Project) -> set[Copy]:
    """Those that stand for the branch's files, in either memory."""
    copies = Copies(context.library.open(project.own), context.library.open(project.team))
    return copies.of_files(read_listing(project.team.store))


def problems_of_clone(branch: Branch | None) -> list[str]:
    if not branch:
        return ["No remote of this clone is the team's. If it has moved, run: memo team join"]
    if not remote.is_fetched_by_default(branch):
        return [f"In this clone, git fetch leaves the branch out. Run:\n{_how_to_fetch(branch)}"]
    if not branch.tip():
        return [f"This clone has no branch {BRANCH}. Unless it was deleted, git fetch brings it."]
    return []


def _how_to_fetch(branch: Branch) -> str:
    from shlex import quote

    name = quote(harmless(branch.remote))
    if remote.is_fetched_by_default(branch):
        return f"  git fetch {name}"
    return f"  git remote set-branches --add {name} '{BRANCH}*' && git fetch {name}"


def _outside(project: Project | None, address: str | None) -> Team:
    return {
        "project": project.name if project else None,
        "joined": False,
        "remote": address,
        "notes": 0,
        "authors": {},
        "waiting": [],
        "conflicts": [],
        "skipped": {},
        "problems": [],
    }


def render_team(result: Team, wording: Wording) -> str:
    if result["joined"]:
        return _described(f"{result['project']} is in the team", result)
    if result["remote"]:
        return f"{harmless(result['remote'])} has a team's notes. To get them: memo team join"
    return (
        f"This project is in no team, and this clone has no branch {BRANCH}. To start one: "
        "memo share ID"
    )


def render_join(result: Team, wording: Wording) -> str:
    return _described(f"Joined the team of {result['project']}", result)


def _described(start: str, result: Team) -> str:
    names = [f"{harmless(name)} ({count})" for name, count in result["authors"].items()]
    by = f", by {', '.join(_first(names, 'other'))}" if names else ""
    notes = counted(result["notes"], "note")
    lines = [f"{start} at {harmless(str(result['remote']))}: {notes}{by}."]
    if waiting := result["waiting"]:
        lines += ["These wait for memo share:", *waiting_lines(waiting[:_MOST_LISTED])]
        lines += [f"  and {len(waiting) - _MOST_LISTED} more"] * (len(waiting) > _MOST_LISTED)
    lines += map(conflict_line, result["conflicts"])
    skipped = [f"Skipped {quoted(path)}. {why}" for path, why in result["skipped"].items()]
    return "\n".join([*lines, *_first(skipped, "more skipped file"), *result["problems"]])


def conflict_line(name: str) -> str:
    return (
        f"#{name} was amended in two ways. See memo conflicts, and settle it with: "
        f"memo resolve {name} --keep N"
    )


def _first(items: list[str], noun: str) -> list[str]:
    rest = len(items) - _MOST_LISTED
    return [*items[:_MOST_LISTED], f"and {counted(rest, noun)}"] if rest > 0 else items


render = render_lines
