"""Where the caller's note comes from."""

import os
from contextlib import suppress
from functools import lru_cache

from optmemd.commands.context import Context
from optmemd.commands.scope import has_projects, here, means_a_private_memory
from optmemd.core.errors import MemoError
from optmemd.core.origins import Origin, origin_from
from optmemd.projects.repository import branch_at


def origin_of_call(context: Context) -> Origin:
    return _origin(os.uname().nodename, context.request.harness, _branch(context))


@lru_cache(maxsize=256)
def _origin(machine: str, harness_and_session: str, branch: str) -> Origin:
    harness, _, session = harness_and_session.partition(" ")
    return origin_from([machine, harness, session, branch])


def _branch(context: Context) -> str:
    """That of a private place is not recorded in another memory, which may sync."""
    with suppress(MemoError, OSError):
        branch = branch_at(context.request.cwd) if context.request.cwd else ""
        if not branch or context.place or not has_projects(context):
            return branch
        own = here(context._replace(project=None))
        if (own.project and own.project == context.project) or not means_a_private_memory(own):
            return branch
    return ""
