"""setup: plug the memory into agent harnesses."""

from optmemd.commands.context import Context
from optmemd.core.errors import MemoError
from optmemd.core.text import quoted
from optmemd.harnesses.setup import HARNESSES, SetUp, found, plans_for, set_up
from optmemd.machine.install import install_client


def setup(
    context: Context, harness: str | None = None, dry_run: bool = False, remove: bool = False
) -> SetUp:
    known = ", ".join(HARNESSES)
    recipes = "docs/agents.md has recipes for other agents."
    if harness is not None and harness not in HARNESSES:
        raise MemoError(f"setup knows {known}, not {quoted(harness)}. {recipes}")
    names = [harness] if harness else found(plans_for(context.memory.path))
    if not names:
        raise MemoError(f"No harness was found. Install or name one of {known}. {recipes}")
    if not remove:
        context.memory.refresh()
    if not remove and not dry_run:
        install_client()
    return set_up(context.memory.path, names, dry_run=dry_run, remove=remove)
