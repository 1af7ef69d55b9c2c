"""Codex. A rule runs plain memo commands outside its sandbox; the rest need a writable store."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.harness import Event, Harness
from optmemd.harnesses.instructions import can_name
from optmemd.harnesses.plan import (
    RECALL_SECONDS,
    Access,
    FilePlan,
    Finding,
    Plan,
    common_hooks,
    hook,
    hooks_are_off,
    strict_json_file,
)
from optmemd.harnesses.servers import PURPOSE, server_script
from optmemd.machine import paths

PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
_TRANSCRIPT_TAIL_BYTES = 1 << 21  # a command's record holds up to 1 MiB of its output


def plan(access: Access, folder: str) -> Plan:
    from optmemd.harnesses.known import codex_config

    store = access.store
    hooks = strict_json_file(
        f"{folder}/hooks.json",
        "the hooks that bring the wake and notes, and the subagent guard",
        {
            **common_hooks(access),
            "hooks.PostToolUse": [hook("tool", access, RECALL_SECONDS, "Bash|apply_patch")],
        },
        "Codex",
    )
    config = FilePlan(
        f"{folder}/config.toml",
        "the store as a writable folder, and env_vars for any MCP server of memo's",
        lambda text: codex_config.with_server_variables(codex_config.with_writable(store, text)),
        partial(codex_config.without_writable, store),  # the user's server still needs those
        leave=partial(codex_config.without_writable, store),
    )
    found = codex_config.summary(read_if_possible(config.path))
    instructions, hidden = f"{folder}/AGENTS.md", []
    if read_if_possible(override := f"{folder}/AGENTS.override.md").strip():
        instructions, hidden = override, [instructions]
    return Plan(
        folder,
        instructions,
        [hooks._replace(allows_bom=False), config, _rule(f"{folder}/rules/optmem.rules", access)],
        ["Start Codex and trust the new hooks in /hooks. Until then they are skipped."],
        hidden_instructions=hidden,
        needs_full_path=True,
        server=FilePlan(
            config.path,
            PURPOSE,
            partial(codex_config.with_server, server_script(access)),
            partial(codex_config.without_server, server_script(access)),
        ),
        own_memory=f"set memories = false under [features] in {config.path}" * found.has_memories,
        limits=list(_limits(config.path, store, found.hooks_are_off, found.foreign_profile)),
        harms=[
            f"[mcp_servers.{name}] in {config.path} lacks env_vars = "
            f"{json.dumps(codex_config.MCP_VARIABLES)}, so it can write from a read-only session, "
            "or to the wrong memory."
            for name in found.servers_without_variables
        ],
    )


def _rule(path: str, access: Access) -> FilePlan:
    pattern = json.dumps([paths.client(), access.commands], ensure_ascii=False)
    rule = f'prefix_rule(pattern={pattern}, decision="allow")\n'
    # That of any release, whatever its commands. The first escaped what is not ASCII.
    clients = {re.escape(json.dumps(paths.client(), ensure_ascii=each)) for each in (True, False)}
    ours = rf'prefix_rule\(pattern=\[(?:{"|".join(clients)}), \["wake", "note", .*"allow"\)\n'

    def remove(text: str) -> str:
        return re.sub(ours, "", text)

    def add(text: str) -> str:
        return text if rule in text else rule + remove(text)

    return FilePlan(path, "permission to run memo", add, remove, leave=remove)


def _limits(
    config_path: str, store: str, lacks_hooks: bool, profile: str | None
) -> Iterator[Finding]:
    if lacks_hooks:
        yield hooks_are_off("features.hooks", config_path)
    if profile:
        yield Finding(
            "advice",
            f"Codex's profile {profile} is not defined in {config_path}, so the "
            "store cannot be added to it. In a pipe or with a heredoc, memo cannot write.",
            f'name your own profile in default_permissions, with extends = "'
            f'{profile}", then memo setup codex',
        )
    if not can_name(paths.client()):
        yield Finding(
            "advice",
            f"Codex's rule cannot match {paths.client()}, which is long or needs quotes. So memo "
            f"runs in the sandbox, and cannot write {store} in read-only mode.",
            "run Codex in workspace-write mode, or register memo mcp and run memo setup codex",
        )


def read_event(event: Any) -> Event | None:
    tool, output = event.get("tool_name"), event.get("tool_response")
    if tool == "apply_patch":
        return Event(files=re.findall(PATCHED_FILE, event["tool_input"]["command"]))
    if tool == "Bash" and isinstance(output, str) and not event.get("error"):
        command = event["tool_input"]["command"]
        return Event(command=command, output=output, has_failed=bool(_exit_code(event)))
    return None


def _exit_code(event: Any) -> int | None:
    """Reads it from the transcript, since the event leaves it out."""
    path, call = event.get("transcript_path"), event.get("tool_use_id")
    if not (call and isinstance(path, str) and os.path.isfile(path)):
        return None
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TRANSCRIPT_TAIL_BYTES))
        wanted = call.encode()
        for line in reversed(file.read(_TRANSCRIPT_TAIL_BYTES).split(b"\n")):
            if wanted in line:
                with suppress(ValueError, LookupError, TypeError):
                    item = json.loads(line)["payload"]["item"]
                    if item["id"] == call:
                        return int(item["exit_code"])
    return None


HARNESS = Harness("codex", "codex-mcp-client", plan, read_event)
