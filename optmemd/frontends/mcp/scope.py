"""Which memory an MCP call means, who makes it, and the folder whose project is "here"."""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple
from urllib.parse import unquote, urlsplit

from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.server.session import ServerSession
from mcp.types import ListRootsRequest, ListRootsResult
from pydantic import Field, ValidationError

import optmem_client
from optmemd.harnesses.registry import HARNESSES

_FIRST_STATELESS_PROTOCOL = "2026-07-28"  # from which a server sends no requests of its own

Scope = Annotated[
    str,
    Field(description='"here" for this project, "global", or a project\'s name or absolute path'),
]
AgentsScope = Annotated[
    str,
    Field(
        description='"here" for this project, "global" for what every project sees, or a '
        'project\'s name or absolute path. Left out, it is "here" if memo setup has set up this '
        'harness, and else "global"'
    ),
]
SearchScope = Annotated[
    str,
    Field(
        description="Leave out for the global memory and this project's. "
        'Else "global", "all", or a project\'s name or absolute path'
    ),
]


class Caller(NamedTuple):
    is_agent: bool  # the client is a harness that setup has set up
    folder: str


def _is_agent(context: Context) -> bool:
    """Whether an agent calls. Codex and pi give a server no variable, so their name counts."""
    client = context.session.client_params
    harnesses = optmem_client.harnesses_around()
    if client:
        name = client.client_info.name
        harnesses |= {h.name for h in HARNESSES.values() if fnmatchcase(name, h.mcp_client)}
    return any(map(optmem_client.is_set_up, harnesses))


_IsAgent = Annotated[bool, Resolve(_is_agent)]


def _caller_in_folder(needs_folder: Callable[..., bool]) -> Resolve:
    """Has the SDK fill in a tool's caller, hidden from the model.

    The client is asked for its roots at each call that `needs_folder`, since they can change.
    """

    async def roots(
        context: Context, is_needed: Annotated[bool, Resolve(needs_folder)]
    ) -> ListRootsResult | ListRoots:
        capabilities = context.client_capabilities
        has_roots = capabilities is not None and capabilities.roots is not None
        if not (has_roots and is_needed):
            return ListRootsResult(roots=[])
        if str(context.protocol_version) >= _FIRST_STATELESS_PROTOCOL:
            return ListRoots()
        session: ServerSession = context.session
        try:
            return await session.send_request(ListRootsRequest(), ListRootsResult)
        except ValidationError:  # the SDK refuses them all if one is no file: URI
            return ListRootsResult(roots=[])

    def caller(is_agent: _IsAgent, listed: Annotated[ListRootsResult, Resolve(roots)]) -> Caller:
        uris = (urlsplit(str(root.uri)) for root in listed.roots)
        paths = (unquote(uri.path, errors="surrogateescape") for uri in uris)
        return Caller(is_agent, next(filter(os.path.isdir, paths), optmem_client.folder()))

    return Resolve(caller)


def _means_here(scope: str) -> bool:
    return scope.lower() in ("", "here")


def _means_here_to_an_agent(is_agent: _IsAgent, scope: str) -> bool:
    return _means_here(scope) if scope else is_agent


InFolder = Annotated[Caller, _caller_in_folder(_means_here)]
InProject = Annotated[Caller, _caller_in_folder(lambda: True)]
InAgentsFolder = Annotated[Caller, _caller_in_folder(_means_here_to_an_agent)]
BesideProject = Annotated[Caller, _caller_in_folder(_is_agent)]  # whose ids a bare one may mean
