"""Which memory an MCP call means, and the folder whose project is "here"."""

import os
from typing import Annotated
from urllib.parse import unquote, urlsplit

from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.types import ListRootsResult
from pydantic import Field

import optmem_client
from optmemd.core.names import SCOPES

Scope = Annotated[str, Field(description='"here" for this project, "global", or a project\'s name')]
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


def _roots(context: Context, scope: str) -> ListRootsResult | ListRoots:
    """The client is asked at each call that depends on them, since they can change."""
    capabilities = context.client_capabilities
    has_roots = capabilities is not None and capabilities.roots is not None
    return ListRoots() if has_roots and scope.lower() in ("", "here") else ListRootsResult(roots=[])


def _folder(listed: Annotated[ListRootsResult, Resolve(_roots)]) -> str:
    paths = (
        unquote(urlsplit(str(root.uri)).path, errors="surrogateescape") for root in listed.roots
    )
    return next(filter(os.path.isdir, paths), optmem_client.folder())


Folder = Annotated[str, Resolve(_folder)]  # filled in by the SDK, and hidden from the model
