"""view: the memory as a page, saved to a file or served live."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from optmemd.commands.context import Context, progress
from optmemd.commands.page import screens
from optmemd.commands.page.screens import in_memory
from optmemd.commands.page.wakes import wake_alone, wakes
from optmemd.commands.reply import Wording
from optmemd.commands.scope import all_projects, here_if_any, with_team
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL
from optmemd.core.progress import Advance
from optmemd.core.text import counted
from optmemd.machine import install, paths
from optmemd.page.contents import contents_of
from optmemd.page.document import Document, Viewed, chosen_path, default_path
from optmemd.projects.privacy import may_leave

MAX_NOTES = 500_000
_LAST_PORT = 65_535
_READY_MADE = ("summaries", "pins", "conflicts")


def view(
    context: Context, output: str = "", serve: bool = False, no_open: bool = False, port: int = 0
) -> Viewed:
    # The page shows what an agent gets from the client in its usual place.
    request = context.request._replace(
        voice="page",
        memo=paths.client(),
        harness="page",
        agent=context.request.may_be_an_agents,
        terminal=False,
    )
    if serve and output:
        raise MemoError("--serve writes no file. Leave out --output, or --serve.")
    if not serve and (no_open or port):
        raise MemoError("--no-open and --port go with --serve.")
    if not serve:
        return _save(context._replace(request=request._replace(cwd=""), place=None), output)
    if port > _LAST_PORT:
        raise MemoError(f"--port must be from 1 to {_LAST_PORT}.")
    if not (find_spec("hypercorn") and find_spec("starlette")):
        raise MemoError(f"--serve needs a web server. Add it with {install.extra_command('serve')}")
    start = context if context.scope.names else here_if_any(context)
    first_memory = start.project.name if start.project else GLOBAL
    context.host.servers.serve_page(request, first_memory, port, not no_open)
    return {"path": None, "memories": context.memory.log.count, "holds": []}


def _save(context: Context, output: str) -> Viewed:
    if context.scope.here and not context.project:
        raise MemoError(
            "This folder belongs to no project, so no page was saved. Name one with --project, or "
            "save the global memory with --global."
        )
    projects = all_projects(context) if context.scope.is_all else []
    names = [GLOBAL, *(each.name for each in projects)]
    if context.project:
        with_its_team = [context.project, *with_team(context, context.project)]
        names = list(dict.fromkeys(each.name for each in with_its_team))
    total = sum(in_memory(context, name).memory.log.count for name in names)
    if total > MAX_NOTES:
        message = f"A browser cannot hold over {MAX_NOTES:,} notes in one page."
        raise MemoError(message, "view --serve")
    root = context.library.root
    if private := [each.name for each in projects if not may_leave(each.store, root)]:
        print(f"This page holds private projects: {', '.join(private)}.", file=sys.stderr)
    if output == "-":
        if context.wants_json:
            raise MemoError("The page and --json cannot both go to stdout. Name a file.")
        _write(context, names, total, _print, can_repeat=False)
        return {"path": None, "memories": total, "holds": names}
    memory = context.memory
    path = chosen_path(memory, output) if output else default_path(memory, context.scope.is_all)
    _write(context, names, total, lambda page: memory.disk.publish(path, page), can_repeat=True)
    return {"path": path, "memories": total, "holds": names}


def _write(
    context: Context,
    names: list[str],
    total: int,
    put: Callable[[Iterator[bytes]], None],
    can_repeat: bool,
) -> None:
    """Makes the page and hands it to `put`; again if a note is redacted meanwhile."""
    while True:
        before = _erasures_in(context, names)
        with progress("Reading", total, " notes") as advance:
            memories = {name: _snapshot(in_memory(context, name), names, advance) for name in names}
        if _erasures_in(context, names) != before:
            continue
        try:
            data = {"made": context.request.today, "memories": memories}
            put(Document(is_live=False).chunks(data))
        except FileNotFoundError:  # a redaction deletes a page that is being written
            if _erasures_in(context, names) == before:
                raise
        if not can_repeat or _erasures_in(context, names) == before:
            return


def _print(page: Iterator[bytes]) -> None:
    with suppress(BrokenPipeError), open(1, "wb", closefd=False) as output:
        output.writelines(page)


def _erasures_in(context: Context, names: Sequence[str]) -> list[object]:
    """Changes when text that a snapshot may hold is erased."""
    memories = (in_memory(context, name).memory for name in names)
    return [(os.path.isdir(each.path), dict(each.corrections.redacted)) for each in memories]


def _snapshot(context: Context, names: Sequence[str], advance: Advance) -> dict[str, Any]:
    """One memory's data. It says nothing of a memory outside `names`, not even its name."""
    query = {} if GLOBAL in names else {"without_global": "1"}
    frame, fault = screens.frame(context, query), context.memory.state_fault
    ready_made = {
        "frame": {
            **frame,
            "memories": [each for each in frame["memories"] if each["name"] in names],
            "problems": [str(fault)] if fault else [],
            "readonly": True,
        },
        "wake": {"wakes": wakes(context) if GLOBAL in names else [wake_alone(context)]},
        **{name: screens.SCREENS[name](context, query) for name in _READY_MADE},
    }
    if context.project and context.project.has_team:
        ready_made["team"] = screens.team(context, {})
    if checkouts := context.library.checkouts:
        checkouts.mark_all(ready_made)
    return {
        "screens": ready_made,
        "chains": screens.chains_of(context.memory),
        **contents_of(context.memory, advance),
    }


def render(result: Viewed, wording: Wording) -> str:
    if not result["path"]:
        return ""
    notes = counted(result["memories"], "note")
    also = ""
    if result["holds"] == [GLOBAL]:
        also = " It holds the global memory. For one project's page, add --here or --project."
    return f"Wrote {notes} to {result['path']}. Open it in a browser.{also}"
