"""The entry that registers `memo mcp` in a harness. An entry that the user wrote stays theirs."""

import re
from collections.abc import Sequence
from typing import Any

from optmem_client import content
from optmemd.harnesses.guard import MEMO_MCP
from optmemd.harnesses.instructions import PORTABLE_PATH
from optmemd.harnesses.jsonedit import value_at, with_member, without_member
from optmemd.harnesses.plan import Access, FilePlan

NAME = "optmem"
PURPOSE = "the MCP server"
NAME_IS_TAKEN = f"another MCP server has the name {NAME}"


def server_script(access: Access) -> str:
    """For `sh -c`. As a hook does, it finds the client and the store of the home that it is in."""
    return f"OPTMEM_SETUP={access.harness} exec {PORTABLE_PATH} mcp"


def runs_memo(server: Any) -> bool:
    """Whether an entry with `command` and `args` starts our server."""
    try:
        return bool(re.search(MEMO_MCP, " ".join([server["command"], *server.get("args", [])])))
    except (LookupError, TypeError):
        return False


def json_server(path: str, access: Access, **more: object) -> FilePlan:
    """Our entry under `mcpServers`. `more` are the fields that only this harness has."""
    place, script = ["mcpServers", NAME], server_script(access)

    def add(text: str) -> str:
        servers = value_at(text, place[:1])
        if isinstance(servers, dict) and any(map(runs_memo, servers.values())):
            return text
        if value_at(text, place) is not None:
            raise ValueError(NAME_IS_TAKEN)
        return with_member(text, place, {"command": "sh", "args": ["-c", script], **more})

    def remove(text: str) -> str:
        is_ours = value_at(text, [*place, "args"]) == ["-c", script]
        return without_member(text, place) if is_ours else text

    return FilePlan(path, PURPOSE, add, remove)


def with_server(files: Sequence[FilePlan], server: FilePlan, access: Access) -> list[FilePlan]:
    """Adds the server to a plan's files, if it is asked for or an earlier setup registered it."""
    if not access.wants_server and server_script(access).encode() not in content(server.path):
        return list(files)
    if all(file.path != server.path for file in files):
        return [*files, server]
    return [_joined(file, server) if file.path == server.path else file for file in files]


def _joined(file: FilePlan, server: FilePlan) -> FilePlan:
    return file._replace(
        purpose=f"{file.purpose}, and {server.purpose}",
        add=lambda text: server.add(file.add(text)),
        remove=lambda text: file.remove(server.remove(text)),
    )
