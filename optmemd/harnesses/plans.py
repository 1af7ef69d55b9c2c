"""What each harness needs in which file. An edit takes a file's text and gives the new one."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError

from optmem_client import home
from optmemd.core.text import shell_path
from optmemd.harnesses.jsonedit import with_item, without_items
from optmemd.harnesses.markdown import with_block, without_block
from optmemd.machine import paths

# Not all of memo: `settings` can name a command to run, and `redact` cannot be undone.
AGENT_COMMANDS = ("wake", "note", "nap", "search", "recall", "zoom", "show", "amend", "retract")
HOOK_SECONDS = 20
_WORD = r"""(?:'[^']*'|\\'|[^\s;&|'"])*"""
_OUR_HOOK = re.compile(rf"(MEMORY_DIR={_WORD} )?{_WORD}/memo hook [a-z-]+( --reply \w+)?")

Edit = Callable[[str], str]


class FilePlan(NamedTuple):
    path: str
    purpose: str
    add: Edit
    remove: Edit


class Plan(NamedTuple):
    folder: str
    files: list[FilePlan]
    left_to_do: list[str]


def claude(store: str) -> Plan:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or f"{home()}/.claude"
    guard = {"matcher": "Bash|mcp__.*", "hooks": [_hook("pre-tool-use", store)]}
    settings = _json_plan(
        f"{folder}/settings.json",
        "hooks, permission to run memo, and the store as a writable folder",
        {
            "hooks.SessionStart": [{"hooks": [_hook("session-start", store)]}],
            "hooks.PreToolUse": [guard],
            "permissions.allow": [f"Bash({command} *)" for command in _command_lines()],
            "sandbox.filesystem.allowWrite": [store],
        },
    )
    files = [_instructions(f"{folder}/CLAUDE.md"), settings]
    return Plan(folder, files, ["Start a new Claude Code session."])


def codex(store: str) -> Plan:
    folder = os.environ.get("CODEX_HOME") or f"{home()}/.codex"
    override = f"{folder}/AGENTS.override.md"
    overrides = os.path.isfile(override) and os.path.getsize(override) > 0
    hooks = {"hooks.SessionStart": [{"hooks": [_hook("session-start", store)]}]}
    rule = (
        f'prefix_rule(pattern={json.dumps([paths.client(), AGENT_COMMANDS])}, decision="allow")\n'
    )
    files = [
        _instructions(override if overrides else f"{folder}/AGENTS.md"),
        *[FilePlan(f"{folder}/AGENTS.md", "the instruction block", str, without_block)] * overrides,
        _json_plan(f"{folder}/hooks.json", "the session-start hook", hooks),
        FilePlan(
            f"{folder}/config.toml",
            "the store as a writable folder",
            partial(_edit_writable_roots, store, True),
            partial(_edit_writable_roots, store, False),
        ),
        FilePlan(
            f"{folder}/rules/optmem.rules",
            "permission to run memo",
            lambda text: text if rule in text else rule + text,
            lambda text: text.replace(rule, ""),
        ),
    ]
    return Plan(
        folder, files, ["Start Codex and trust the new hook in /hooks. Until then it is skipped."]
    )


def gemini(store: str) -> Plan:
    folder = f"{os.environ.get('GEMINI_CLI_HOME') or home()}/.gemini"
    hook = _hook("session-start --reply gemini", store) | {"timeout": HOOK_SECONDS * 1000}
    settings = _json_plan(
        f"{folder}/settings.json",
        "the hook, permission to run memo, and the store as a writable folder",
        {
            "hooks.SessionStart": [{"hooks": [hook]}],
            "tools.allowed": [f"run_shell_command({command})" for command in _command_lines()],
            "tools.sandboxAllowedPaths": [store],
        },
    )
    left_to_do = [
        "Start a new Gemini CLI session. Its hook does not fire after compaction.",
        "A container sandbox needs ~/.optmem and Python mounted (SANDBOX_MOUNTS), or use memo mcp.",
    ]
    return Plan(folder, [_instructions(f"{folder}/GEMINI.md"), settings], left_to_do)


HARNESSES = {"claude": claude, "codex": codex, "gemini": gemini}


def _instructions(path: str) -> FilePlan:
    return FilePlan(path, "the instruction block", with_block, without_block)


def _hook(arguments: str, store: str) -> dict[str, object]:
    """Without a matcher it fires at every start, compaction included."""
    is_default = store == os.path.realpath(f"{paths.base()}/memory")
    setting = "" if is_default else f"MEMORY_DIR={shell_path(store + '/')} "
    command = f"{setting}{shell_path(paths.client())} hook {arguments}"
    return {"type": "command", "command": command, "timeout": HOOK_SECONDS}


def _command_lines() -> list[str]:
    """As the instructions write them, and as `Run:` lines do."""
    programs = ("~/.optmem/memo", shell_path(paths.client()))
    return [f"{program} {command}" for program in programs for command in AGENT_COMMANDS]


def _json_plan(path: str, purpose: str, lists: Mapping[str, Sequence[object]]) -> FilePlan:
    def add(text: str) -> str:
        for key, items in lists.items():
            text = without_items(text, key.split("."), partial(_is_outdated_hook, items))
            for item in items:
                text = with_item(text, key.split("."), item)
        return text

    def remove(text: str) -> str:
        for key, items in lists.items():
            text = without_items(text, key.split("."), items.__contains__)
            text = without_items(text, key.split("."), partial(_is_outdated_hook, items))
        return text

    return FilePlan(path, purpose, add, remove)


def _is_outdated_hook(current: Sequence[object], item: Any) -> bool:
    """An entry that runs nothing but our hook, from another place or release."""
    hooks = item.get("hooks") if isinstance(item, dict) else None
    if item in current or not isinstance(hooks, list) or len(hooks) != 1:
        return False
    return isinstance(hooks[0], dict) and bool(_OUR_HOOK.fullmatch(str(hooks[0].get("command"))))


def _edit_writable_roots(store: str, wanted: bool, text: str) -> str:
    try:
        document = tomlkit.parse(text)
        table = document.get("sandbox_workspace_write", {})
        if (store in table.get("writable_roots", [])) == wanted:
            return text
        if wanted:
            table = document.setdefault("sandbox_workspace_write", {})
            if "writable_roots" in table:
                table["writable_roots"].append(store)
            else:
                table["writable_roots"] = [store]
            return tomlkit.dumps(document)
        roots = table["writable_roots"]
        roots.remove(store)
        if not roots and "#" not in roots.as_string() + roots.trivia.comment:
            del table["writable_roots"]
        if table or "#" in tomlkit.dumps(table):
            return tomlkit.dumps(document)
        del document["sandbox_workspace_write"]
        return re.sub(r"(?<=\n)\r?\n\Z", "", tomlkit.dumps(document))
    except (TOMLKitError, AttributeError, TypeError) as error:
        raise ValueError(str(error)) from None
