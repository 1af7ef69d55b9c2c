"""Gemini CLI."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.harness import Event, Harness, WakeReply, as_hook_output
from optmemd.harnesses.jsonedit import value_at, without_items
from optmemd.harnesses.plan import (
    RECALL_SECONDS,
    WAKE_SECONDS,
    Access,
    FilePlan,
    Finding,
    Plan,
    hook,
    hooks_are_off,
    own_file,
    with_entries,
    without_entries,
    without_own_entries,
)
from optmemd.harnesses.servers import json_server
from optmemd.machine import paths

SHELL = "run_shell_command"
HOOKED_TOOLS = f"^({SHELL}|read_file|replace|write_file)$"
_RESULT = (
    r"(?s)(?:<untrusted_context>\n)?Output: (?:\(empty\))?(.*?)(\nExit Code: [1-9]\d*)?"
    r"(?:\n(?:Signal|Background PIDs|Process Group PGID): [^\n]*){0,3}(?:\n</untrusted_context>)?"
)


def plan(access: Access, folder: str) -> Plan:
    store = access.store
    lists: Mapping[str, Sequence[object]] = {
        "hooks.SessionStart": [hook("session-start --reply gemini", access, WAKE_SECONDS * 1000)],
        "hooks.BeforeAgent": [hook("prompt", access, RECALL_SECONDS * 1000)],
        "hooks.BeforeTool": [
            hook("pre-tool-use --reply gemini", access, RECALL_SECONDS * 1000, f"^{SHELL}$")
        ],
        "hooks.AfterTool": [hook("tool", access, RECALL_SECONDS * 1000, HOOKED_TOOLS)],
        # On macOS its sandbox holds the hooks too, which record in the cache what they have given.
        "tools.sandboxAllowedPaths": [store, paths.cache()],
    }
    settings = FilePlan(
        f"{folder}/settings.json",
        "hooks, and the store and the cache as writable folders",
        lambda text: with_entries(lists, _with_fitting_entries(access, text)),
        lambda text: without_entries(lists, _without_our_entries(access, text)),
        allows_bom=False,
        leave=lambda text: without_own_entries({**lists, **_allowed(access)}, text),
    )
    policy = own_file(
        f"{folder}/policies/optmem.toml", "permission to run memo", "#", "", _policy(access)
    )
    left_to_do = [
        "Start a new Gemini CLI session. No wake follows a compaction.",
        "A container sandbox needs ~/.optmem and Python mounted (SANDBOX_MOUNTS), or use memo mcp.",
    ]
    has_memory = value_at(read_if_possible(settings.path), ["experimental", "autoMemory"]) is True
    return Plan(
        folder,
        f"{folder}/GEMINI.md",
        [settings, policy],
        left_to_do,
        limits=list(_limits(settings.path)),
        harms=_harms(access, settings.path),
        own_memory=f"set experimental.autoMemory to false in {settings.path}" * has_memory,
        server=json_server(settings.path, access),
    )


def _policy(access: Access) -> str:
    import tomlkit  # too slow to load for a hook

    rule = {
        "toolName": SHELL,
        "commandPrefix": tomlkit.item(access.command_lines).multiline(True),
        "decision": "allow",
        "priority": 0,  # the user's own rules come first
        # Plan mode is to change nothing. In yolo mode, a rule would make a redirection ask.
        "modes": ["default", "autoEdit"],
    }
    return tomlkit.dumps({"rule": [rule]})


def _tools(text: str, key: str) -> list[str]:
    entries = value_at(text, ["tools", key])
    return list(map(str, entries)) if isinstance(entries, list) else []


def _is_our_entry(access: Access, entry: object) -> bool:
    return bool(re.fullmatch(rf"{SHELL}\(.*/memo (?:{'|'.join(access.commands)})\)", str(entry)))


def _user_lists_commands(access: Access, text: str) -> bool:
    own = [entry for entry in _tools(text, "allowed") if not _is_our_entry(access, entry)]
    return any(entry.startswith((f"{SHELL}(", "ShellTool(")) for entry in own)


def _core_leaves_memo_out(text: str) -> bool:
    core = _tools(text, "core")
    has_memo = any(entry in (SHELL, "ShellTool") or "/memo" in entry for entry in core)
    return bool(core) and not has_memo


def _with_fitting_entries(access: Access, text: str) -> str:
    """Puts memo in tools.allowed only beside the user's own commands.

    An entry there denies all commands that no entry names, whatever our policy says. Ours would
    also outrank tools.core, which is the user's to widen.
    """
    if not _user_lists_commands(access, text) or _core_leaves_memo_out(text):
        return _without_our_entries(access, text)
    return with_entries(_allowed(access), text)


def _allowed(access: Access) -> Mapping[str, Sequence[object]]:
    return {"tools.allowed": [f"{SHELL}({line})" for line in access.command_lines]}


def _without_our_entries(access: Access, text: str) -> str:
    return without_items(text, ["tools", "allowed"], lambda item: _is_our_entry(access, item))


def _limits(path: str) -> Iterator[Finding]:
    text = read_if_possible(path)
    if value_at(text, ["hooksConfig", "enabled"]) is False:
        yield hooks_are_off("hooksConfig.enabled", path)
    if _core_leaves_memo_out(text):
        yield Finding(
            "problem",
            f"tools.core in {path} leaves memo out, so Gemini CLI cannot save a note.",
            f'add "{SHELL}" to that list, then memo setup gemini',
        )


def _harms(access: Access, path: str) -> list[str]:
    text = read_if_possible(path)
    with suppress(ValueError, RecursionError):  # the edits report a malformed file
        if _without_our_entries(access, text) != text and not _user_lists_commands(access, text):
            return [f"The entries for memo in {path} make Gemini CLI deny other shell commands."]
    return []


def read_event(event: Any) -> Event | None:
    if event.get("tool_name") != SHELL:
        return None
    result = re.fullmatch(_RESULT, (event.get("tool_response") or {}).get("llmContent", ""))
    output, exit_code = result.groups() if result else ("", None)
    return Event(command=event["tool_input"]["command"], output=output, has_failed=bool(exit_code))


HARNESS = Harness(
    "gemini", "gemini-cli-mcp-client", plan, read_event, WakeReply(24_000, as_hook_output)
)
