"""share: publish notes and corrections on the team's branch."""

import re
import sys
from collections.abc import Callable, Sequence
from typing import TypedDict

from optmemd.commands.context import Context, confirm
from optmemd.commands.reply import Wording
from optmemd.commands.scope import here_if_any, means_a_private_memory
from optmemd.commands.team.changes import Waiting, as_waiting, waiting_lines
from optmemd.commands.team.following import catch_up
from optmemd.commands.team.membership import (
    branch_to_use,
    conflict_line,
    in_project,
    problems_of_clone,
    require_a_person,
)
from optmemd.core.errors import MemoError
from optmemd.core.lines import format_line
from optmemd.core.text import counted, harmless, is_number, quoted
from optmemd.memory.lines import marked_line
from optmemd.memory.marks.corrections import require_readable
from optmemd.memory.memory import Memory
from optmemd.team import remote as git
from optmemd.team import sharing
from optmemd.team.branch import BRANCH, UNKNOWN_AUTHOR, Branch, Reader
from optmemd.team.copies import Copy
from optmemd.team.membership import empty_listing, read_listing
from optmemd.team.mirror import PATIENT_SECONDS
from optmemd.team.news import require_our_format
from optmemd.team.outbox import Outbox, Step


class Shared(TypedDict):
    project: str
    dry_run: bool
    remote: str  # its address
    changes: list[Waiting]
    joins: bool
    side_branch: str | None  # where they went, if the branch is protected
    notices: list[str]


def share(
    context: Context, ids: list[str], remote: str = "", dry_run: bool = False, yes: bool = False
) -> Shared:
    if not dry_run:
        require_a_person(context, "share")
    named = _named(context, ids)
    context = in_project(context)
    if not (project := context.project):
        raise MemoError("This folder's project has no notes yet.", "note --here TEXT")
    own, team = context.memory, context.library.open(project.team)
    branch, is_member = branch_to_use(context, remote), project.has_team
    is_private = means_a_private_memory(context)
    if is_private and (named or not is_member):
        raise MemoError(f"{project.name} is private, so none of its notes leaves this machine.")

    def outbox() -> Outbox:
        found = Outbox(own, team, read_listing(team.path) if project.has_team else empty_listing())
        if is_private:
            found.withhold(f"{project.name} is private, so only erasures are sent.")
        for copy in named:
            found.add(copy)
        return found

    if is_member:
        catch_up(context, project, branch.repository)
    outbox()  # a note that cannot go is refused before any connection
    if not dry_run:
        _fetch(own, team, branch, is_member)
    if not (named or yes or dry_run or is_private or context.wants_json) and _has_terminal():
        named += _chosen_from(outbox().unshared(own), context.request.terminal)
    planned, side_branch = outbox(), None
    steps = planned.steps
    if context.agreed is not None and context.agreed != list(map(as_waiting, steps)):
        raise MemoError("The team's branch has changed, so nothing was shared. Look again.")
    notices = [*planned.held, *(conflict_line(each.name) for each in planned.conflicts)]
    if steps and dry_run:
        notices += _destination(branch, is_member)
    elif steps:
        steps, side_branch, outcome = _send(context, branch, steps, outbox, is_member, yes)
        notices += outcome
    return {
        "project": project.name,
        "dry_run": dry_run,
        "remote": branch.address,
        "changes": list(map(as_waiting, steps)),
        "joins": bool(planned.steps) and not is_member,
        "side_branch": side_branch,
        "notices": notices,
    }


def _named(context: Context, ids: Sequence[str]) -> list[Copy]:
    if ids and not context.project:
        name = project.name if (project := here_if_any(context).project) else "NAME"
        raise MemoError(
            "A bare id is a note of the global memory, and those are never shared. Write a "
            f"project's as {name}:{ids[0] if is_number(ids[0]) else 12}."
        )
    for word in ids:
        if not is_number(word.removeprefix("#")):
            raise MemoError(f"{quoted(word)} is not a note's id. A summary is never shared.")
        require_readable(context.memory, int(word.removeprefix("#")))
    return [Copy(context.memory, int(word.removeprefix("#"))) for word in ids]


def _fetch(own: Memory, team: Memory, branch: Branch, is_member: bool) -> None:
    try:
        git.fetch(branch)
    except git.Refused as error:
        raise MemoError(
            f"Nothing was shared, since {harmless(branch.remote)} cannot be reached. Your notes "
            f"and corrections stay: run this again later. {error}"
        ) from None
    if is_member:
        sharing.refresh(own, team, branch)
    elif tip := branch.tip():
        require_our_format(branch, Reader(branch.repository, PATIENT_SECONDS), tip)


def _chosen_from(unshared: list[Copy], is_styled: bool) -> list[Copy]:
    """Asks about each note, the newest first."""
    from optmemd.commands.terminal.keys import Question, walk

    offered = unshared[::-1]

    def question_after(keys: list[str]) -> Question | None:
        if "a" in keys or len(keys) == len(offered):
            return None
        line = format_line(marked_line(*offered[len(keys)]))
        text = f"{len(keys) + 1} of {len(offered)} not shared yet:\n{line}\n"
        if is_styled:
            from optmemd.commands.terminal.style import size_of, styled

            text = styled(text, size_of(1).columns)
        return Question(text, {"y": "share", "a": "share this and all older"})

    keys = walk(question_after)
    chosen = [copy for copy, key in zip(offered, keys, strict=False) if key in ("y", "a")]
    return [*chosen, *(offered[len(keys) :] if "a" in keys else ())][::-1]


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _destination(branch: Branch, is_member: bool) -> list[str]:
    addresses = harmless(" and ".join(git.push_addresses(branch)))
    lines = [
        f"To the branch {BRANCH} of {harmless(branch.remote)}, {addresses}, under your git name.",
        "Whoever can read that repository can read this, and git keeps it in its history.",
    ]
    if fork := sharing.fork_beside(branch):
        lines.append(f"If you may not push there, it goes to a branch of {harmless(fork.address)}.")
    if not is_member:
        lines.append("It also joins the team: your agents then read what its members share.")
    return lines


def _send(
    context: Context,
    branch: Branch,
    steps: list[Step],
    outbox: Callable[[], Outbox],
    is_member: bool,
    yes: bool,
) -> tuple[list[Step], str | None, list[str]]:
    """Gives what was sent, the side branch if any, and what the user should know."""
    assert context.project
    own, team = context.memory, context.library.open(context.project.team)
    destination = _destination(branch, is_member)
    if not yes:
        shown = [*waiting_lines(map(as_waiting, steps)), *destination]
        confirm(f"publish {counted(len(steps), 'change')}", shown, refusal="Nothing was shared.")
    sharing.join(team, branch)
    agreed = {step.gist for step in steps}
    sent = sharing.send(own, team, branch, lambda: [s for s in outbox().steps if s.gist in agreed])
    notices = [*destination[1:2] * (yes and bool(sent.steps)), *outcome_of(sent, branch)]
    if left_out := len(steps) - len(sent.steps):
        notices.append(
            f"Left out: {counted(left_out, 'change')} that the branch has, or that another "
            "member's has overtaken. See: memo team"
        )
    return (
        sent.steps,
        sent.side_branch,
        notices + problems_of_clone(branch) * (not sent.side_branch),
    )


def outcome_of(sent: sharing.Sent, branch: Branch) -> list[str]:
    lines = []
    if sent.side_branch:
        last = "Open a pull request from it" if branch.tip() else "An admin can push it"
        reason = re.search(r"rejected\].*\((.+)\)", sent.refusal)
        lines += [
            f"The branch {BRANCH} refused the push: {reason[1] if reason else sent.refusal}",
            f"So it went to the branch {sent.side_branch} of {harmless(str(sent.side_remote))}. "
            f"{last} to {BRANCH} of {harmless(branch.remote)}: the team gets it only then.",
        ]
    if any(step.action == "erase" for step in sent.steps):
        lines.append(how_to_purge(branch))
    return lines


def how_to_purge(branch: Branch) -> str:
    from shlex import quote

    name = quote(harmless(branch.remote))
    git = f"git -c 'user.name={UNKNOWN_AUTHOR}'"
    start = f"{git} commit-tree -m 'Start the history again [skip ci]' {name}/{BRANCH}:"
    return (
        "The branch's history still has the text, in every clone and fork. Once it is off the tip, "
        "this drops that history, and with it who wrote which note:\n"
        f"  git fetch {name} && git push --force-with-lease={BRANCH} {name} "
        f'"$({start}):refs/heads/{BRANCH}"\n'
        f"Delete the {BRANCH}-* side branches too, and ask the host to clear its caches."
    )


def render(result: Shared, wording: Wording) -> str:
    changes, where = result["changes"], harmless(result["remote"])
    if not changes:
        why = "" if result["notices"] else ": no note is named that it lacks, and none is corrected"
        lines = [f"Nothing to share with {where}{why}."]
    elif result["dry_run"]:
        lines = ["This would be published. Nothing was sent or fetched.", *waiting_lines(changes)]
    else:
        verb = "Proposed" if result["side_branch"] else "Published"
        what = counted(len(changes), "change")
        lines = [f"{verb} {what} for the branch {BRANCH} of {where}:", *waiting_lines(changes)]
    if result["joins"] and not result["dry_run"]:
        lines.append(f"{result['project']} has joined the team.")
    return "\n".join([*lines, *result["notices"]])
