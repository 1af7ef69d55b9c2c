"""What `redact` does about a text that a team has."""

from collections.abc import Set
from contextlib import suppress

from optmemd.commands.context import Context
from optmemd.commands.scope import all_projects
from optmemd.core.errors import MemoError, explained
from optmemd.projects.library import Project
from optmemd.team.membership import read_listing


def teams_with(context: Context, text_hashes: Set[bytes]) -> list[Project]:
    """Those whose branch has one of the texts, or once had."""
    found, hashes = [], {each.hex() for each in text_hashes}
    with suppress(MemoError, OSError):  # nothing may stop an erasure on this machine
        for team in (each for each in all_projects(context) if each.is_team):
            with suppress(MemoError, OSError):
                found += [team] * (not hashes.isdisjoint(read_listing(team.store).ever_shared))
    return found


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
