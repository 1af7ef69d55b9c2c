"""Reads and edits the text of Codex's config.toml, leaving its comments and layout as they are."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table

from optmemd.harnesses.servers import NAME, NAME_IS_TAKEN, runs_memo

MCP_VARIABLES = ("MEMORY_DIR", "OPTMEM_READONLY")
_UNSANDBOXED_PROFILE = ":danger-full-access"


class Summary(NamedTuple):
    foreign_profile: str | None  # a sandbox that is in force, and built in or defined elsewhere
    servers_without_variables: list[str]  # that run `memo mcp`
    hooks_are_off: bool = False
    has_memories: bool = False


def summary(text: str) -> Summary:
    """What the config means for us. Nothing for a malformed file, which the edits report."""
    try:
        config = tomllib.loads(text)
        profile = config.get("default_permissions")
        is_ours_to_edit = profile in config.get("permissions", {})
        if is_ours_to_edit or profile == _UNSANDBOXED_PROFILE or "sandbox_mode" in config:
            profile = None
        servers = config.get("mcp_servers", {})
        lacking = [name for name in servers if _missing_variables(servers[name])]
        feature = config.get("features", {}).get
        return Summary(profile, lacking, feature("hooks") is False, feature("memories") is True)
    except (ValueError, AttributeError, TypeError):
        return Summary(None, [])


def with_writable(store: str, text: str) -> str:
    """Makes the store writable in both kinds of sandbox settings: `--sandbox` can pick either."""
    with _malformed_as_value_error():
        document = tomlkit.parse(text)
        profile = document.get("permissions", {}).get(document.get("default_permissions", ""))
        if profile is not None and store not in profile.get("filesystem", {}):
            _add_profile_entry(profile, store)
        table = document.get("sandbox_workspace_write")
        if table is None:
            document["sandbox_workspace_write"] = {"writable_roots": [store]}
        elif "writable_roots" not in table:
            table["writable_roots"] = [store]
        elif store not in table["writable_roots"]:
            table["writable_roots"].append(store)
        return tomlkit.dumps(document)


def with_server_variables(text: str) -> str:
    """Names our variables in each entry for `memo mcp`. Codex gives a server no others."""
    with _malformed_as_value_error():
        document = tomlkit.parse(text)
        servers = document.get("mcp_servers", {})
        for name, server in tomllib.loads(text).get("mcp_servers", {}).items():
            if (missing := _missing_variables(server)) and "env_vars" in server:
                servers[name]["env_vars"].extend(missing)
            elif missing:
                servers[name]["env_vars"] = missing
        return tomlkit.dumps(document)


def with_server(script: str, text: str) -> str:
    """Registers `memo mcp`, unless the user has. CODEX_HOME tells it which setup it belongs to."""
    with _malformed_as_value_error():
        servers = tomllib.loads(text).get("mcp_servers", {})
        if any(map(runs_memo, servers.values())):
            return text
        if NAME in servers:
            raise ValueError(NAME_IS_TAKEN)
        entry = {
            "command": "sh",
            "args": ["-c", script],
            "env_vars": [*MCP_VARIABLES, "CODEX_HOME"],
        }
        # At the end, so that the tables before it keep their blank lines when it is removed.
        text += f"\n{tomlkit.dumps({'mcp_servers': {NAME: entry}})}"
        tomllib.loads(text)  # an inline table of servers cannot be extended
        return text


def without_server(script: str, text: str) -> str:
    with _malformed_as_value_error():
        entry = tomllib.loads(text).get("mcp_servers", {}).get(NAME, {})
        if entry.get("args") != ["-c", script]:
            return text
        # By lines: tomlkit would regroup the user's servers, and move their comments.
        table = rf"(?m)(?:^\r?\n)?^\[mcp_servers\.{NAME}(?:\..*)?\].*\n(?:[^\[#\r\n].*\n?)*"
        rest = re.sub(table, "", text)
        if NAME in tomllib.loads(rest).get("mcp_servers", {}):
            raise ValueError(f"its server {NAME} has been rewritten, so remove that by hand")
        return rest


def without_writable(store: str, text: str) -> str:
    with _malformed_as_value_error():
        return _without_writable_root(store, _without_profile_entries(store, text))


def _without_profile_entries(store: str, text: str) -> str:
    """Takes the store out of every profile, since another may have become the default."""
    document = tomlkit.parse(text)
    for profile in document.get("permissions", {}).values():
        entries = profile.get("filesystem", {})
        if entries.get(store) == "write":
            del entries[store]
            if not entries and "#" not in entries.as_string() + entries.trivia.comment:
                del profile["filesystem"]
    return tomlkit.dumps(document)


def _without_writable_root(store: str, text: str) -> str:
    document = tomlkit.parse(text)
    table = document.get("sandbox_workspace_write", {})
    roots = table.get("writable_roots", [])
    if store not in roots:
        return text
    roots.remove(store)
    if not roots and "#" not in roots.as_string() + roots.trivia.comment:
        del table["writable_roots"]
    if table or "#" in tomlkit.dumps(table):
        return tomlkit.dumps(document)
    del document["sandbox_workspace_write"]
    return re.sub(r"(?<=\n)\r?\n\Z", "", tomlkit.dumps(document))


def _add_profile_entry(profile: Any, store: str) -> None:
    if "filesystem" in profile:
        profile["filesystem"][store] = "write"
        return
    # A profile of nothing but subtables has no header of its own to put a key under.
    has_only_subtables = all(isinstance(value, Table) for value in profile.values())
    entries = tomlkit.table() if profile and has_only_subtables else tomlkit.inline_table()
    entries[store] = "write"
    profile["filesystem"] = entries


def _missing_variables(server: dict[str, Any]) -> list[str]:
    if not runs_memo(server):
        return []
    entries = [*server.get("env_vars", []), *server.get("env", {})]
    passed = [entry.get("name") if isinstance(entry, dict) else entry for entry in entries]
    return [name for name in MCP_VARIABLES if name not in passed]


@contextmanager
def _malformed_as_value_error() -> Iterator[None]:
    try:
        yield
    except (TOMLKitError, AttributeError, TypeError) as error:
        raise ValueError(str(error)) from None
