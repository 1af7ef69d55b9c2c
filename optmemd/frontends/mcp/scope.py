"""Which memory an MCP call means, who makes it, and the folder whose project is "here"."""

import os
from typing import Annotated, NamedTuple
from urllib.parse import unquote, urlsplit

from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.types import ListRootsResult
from pydantic import Field

import optmem_client
from optmemd.core.names import GLOBAL, SCOPES
from optmemd.harnesses.registry import HARNESSES

Scope = Annotated[str, Field(description='"here" for this project, "global", or a project\'s name')]
AgentsScope = Annotated[
    str,
    Field(
        description='"here" for this project, "global" for what every project sees, or a '
        'project\'s name. Left out, it is "here" if memo setup has set up this harness, and else '
        '"global"'
    ),
]
SearchScope = Annotated[
    str,
    Field(
        description="Leave out for the global memory and this project's. "
        'Else "global", "all" or a project\'s name'
    ),
]


def flags_for(scope: str) -> list[str]:
    if not scope:
        return []
    return [f"--{scope.lower()}" if scope.lower() in SCOPES else f"--project={scope}"]


class Caller(NamedTuple):
    is_agent: bool  # the client is a harness that setup has set up
    folder: str = ""


def _caller(context: Context) -> Caller:
    """Who calls. Codex and pi give a server no variable of theirs, so the client's name counts."""
    client = context.session.client_params
    harnesses = optmem_client.harnesses_around()
    if client:
        harnesses |= {h.name for h in HARNESSES.values() if h.mcp_client == client.client_info.name}
    return Caller(any(map(optmem_client.is_set_up, harnesses)))


# These three are filled in by the SDK, and hidden from the model.
Anywhere = Annotated[Caller, Resolve(_caller)]


def _roots(context: Context, scope: str) -> ListRootsResult | ListRoots:
    """Asks the client for its roots, at each call that depends on them, since they can change."""
    capabilities = context.client_capabilities
    has_roots = capabilities is not None and capabilities.roots is not None
    return ListRoots() if has_roots and scope.lower() in ("", "here") else ListRootsResult(roots=[])


def _in_folder(caller: Anywhere, listed: Annotated[ListRootsResult, Resolve(_roots)]) -> Caller:
    paths = (
        unquote(urlsplit(str(root.uri)).path, errors="surrogateescape") for root in listed.roots
    )
    return caller._replace(folder=next(filter(os.path.isdir, paths), optmem_client.folder()))


InFolder = Annotated[Caller, Resolve(_in_folder)]


def _agents_roots(context: Context, caller: Anywhere, scope: str) -> ListRootsResult | ListRoots:
    return _roots(context, scope or ("here" if caller.is_agent else GLOBAL))


def _in_agents_folder(
    caller: Anywhere, listed: Annotated[ListRootsResult, Resolve(_agents_roots)]
) -> Caller:
    return _in_folder(caller, listed)


InAgentsFolder = Annotated[Caller, Resolve(_in_agents_folder)]  # no scope is global for others


def _roots_of_agent(context: Context, caller: Anywhere) -> ListRootsResult | ListRoots:
    return _agents_roots(context, caller, "")


def _beside_project(
    caller: Anywhere, listed: Annotated[ListRootsResult, Resolve(_roots_of_agent)]
) -> Caller:
    return _in_folder(caller, listed)


BesideProject = Annotated[Caller, Resolve(_beside_project)]  # whose ids a bare one may be taken for
