"""What `redact` does about a text that a team has."""

import shlex
from collections.abc import Collection, Iterable, Set
from contextlib import suppress

from optmemd.commands.context import Context
from optmemd.commands.scope import all_projects, checkout_of
from optmemd.core.errors import MemoError, explained
from optmemd.core.text import harmless
from optmemd.memory.marks.corrections import restore
from optmemd.memory.memory import Memory
from optmemd.projects.library import Project
from optmemd.projects.repository import GitFailed
from optmemd.team.branch import BRANCH, Reader
from optmemd.team.copies import Copy
from optmemd.team.membership import read_listing

_GIT_SECONDS = 20
_BY_JOINING = "memo team join && memo share"


def teams_with(context: Context, text_hashes: Set[bytes]) -> list[Project]:
    """Those whose branch has one of the texts, or once had."""
    found, hashes = [], {each.hex() for each in text_hashes}
    with suppress(MemoError, OSError):  # nothing may stop an erasure on this machine
        for team in (each for each in all_projects(context) if each.is_team):
            with suppress(MemoError, OSError):
                found += [team] * (not hashes.isdisjoint(read_listing(team.store).ever_shared))
    return found


def versions_with(team: Project, memory: Memory, note_ids: Iterable[int]) -> list[str]:
    """The ids of those notes whose text the team's branch has, or once had."""
    shared = read_listing(team.store).ever_shared
    return [copy.name for n in note_ids if (copy := Copy(memory, n)).text_hash in shared]


def restore_the_teams_version(context: Context, note_id: int) -> list[str]:
    """After an amendment that it never had is erased. Or the team would lose its note for that."""
    if not (context.project and context.project.has_team):
        return []
    memory, on_branch = context.memory, read_listing(context.project.team.store).text_hashes
    earlier = (Copy(memory, n) for n in memory.corrections.with_predecessors([note_id]))
    orphans = [
        each
        for each in earlier
        if each.text_hash in on_branch and not memory.corrections.latest(each.id)
    ]
    for each in orphans:
        restore(memory, context.session, each.id)
    return [f"The team's version, #{each.name}, stands again." for each in orphans]


def other_branches_with(context: Context, texts: Collection[str]) -> list[str]:
    """What to do about a text that went to a side branch, or to a team that the user has left."""
    refs: list[str] = []
    with suppress(MemoError, OSError, GitFailed):
        if context.project and (repository := checkout_of(context, context.project)):
            refs = Reader(repository, _GIT_SECONDS).refs_with(texts)
    advice = []
    for ref in refs:
        remote, _, name = harmless(ref).removeprefix("refs/remotes/").rpartition("/")
        is_side = name != BRANCH
        how = shlex.join(["git", "push", remote, "--delete", name]) if is_side else _BY_JOINING
        advice.append(f"The branch {name} of {remote} still has the text. To take it off: {how}")
    return advice


def erase_for(context: Context, team: Project) -> str:
    """Sends the erasures, and nothing else. Gives what became of that."""
    from optmemd.commands.team.membership import branch_to_use
    from optmemd.commands.team.share import outcome_of
    from optmemd.team import remote, sharing
    from optmemd.team.outbox import Outbox, Step

    advice = f"The team still has it, until you run: memo share --project {team.own.name}"
    if context.request.may_be_an_agents:
        return advice
    own, theirs = context.library.open(team.own), context.library.open(team)

    def erasures() -> list[Step]:
        steps = Outbox(own, theirs, read_listing(team.store)).steps
        return [step for step in steps if step.action == "erase"]

    try:
        remote.fetch(branch := branch_to_use(context._replace(project=team.own), ""))
        sent = sharing.send(own, theirs, branch, erasures)
    except (MemoError, OSError) as error:
        return f"{advice}\n{explained(error, team.store)}"
    done = f"It is off the tip of {team.name}, and each member's next fetch erases it for them."
    return "\n".join([*[done] * (not sent.side_branch), *outcome_of(sent, branch)])
