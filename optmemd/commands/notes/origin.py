"""Where the caller's note comes from."""

import os
from contextlib import suppress
from functools import lru_cache

from optmemd.commands.context import Context
from optmemd.commands.scope import here
from optmemd.core.details import Details, origin_of_caller
from optmemd.core.errors import MemoError
from optmemd.projects.repository import head_of


def origin_of_call(context: Context, is_backdated: bool = False) -> Details:
    """What is checked out now says nothing of a note from an earlier day."""
    head = ("", "") if is_backdated else _head(context)
    return _origin(os.uname().nodename, context.request.harness, *head)


@lru_cache(maxsize=256)
def _origin(machine: str, harness_and_session: str, branch: str, commit: str) -> Details:
    harness, _, session = harness_and_session.partition(" ")
    return origin_of_caller(machine, harness, session, branch, commit)


def _head(context: Context) -> tuple[str, str]:
    """Only for a note of the folder's own project: a branch's name may give a client away."""
    with suppress(MemoError, OSError):
        found = here(context) if context.project and not context.place else context
        if found.project == context.project and found.place and found.place.repository:
            return head_of(found.place.repository)
    return "", ""
