"""Codex. A rule runs plain memo commands outside its sandbox; the rest need a writable store."""

import json
from collections.abc import Iterator
from functools import partial

from optmem_client import harness_folder
from optmemd.harnesses import codex_config
from optmemd.harnesses.files import read_if_possible
from optmemd.harnesses.instructions import can_name
from optmemd.harnesses.plan import (
    AGENT_COMMANDS,
    FIRST_COMMANDS,
    RECALL_SECONDS,
    FilePlan,
    Finding,
    Plan,
    common_hooks,
    hook,
    hooks_are_off,
    strict_json_file,
)
from optmemd.machine import paths


def plan(store: str, folder: str = "") -> Plan:
    folder = folder or harness_folder("codex")
    hooks = strict_json_file(
        f"{folder}/hooks.json",
        "the hooks that bring the wake and notes, and the subagent guard",
        {
            **common_hooks(store),
            "hooks.PostToolUse": [hook("tool", store, RECALL_SECONDS, "Bash|apply_patch")],
        },
        "Codex",
    )
    config = FilePlan(
        f"{folder}/config.toml",
        "the store as a writable folder, and env_vars for any MCP server of memo's",
        lambda text: codex_config.with_server_variables(codex_config.with_writable(store, text)),
        partial(codex_config.without_writable, store),  # the user's server still needs those
    )
    instructions, hidden = f"{folder}/AGENTS.md", []
    if read_if_possible(override := f"{folder}/AGENTS.override.md").strip():
        instructions, hidden = override, [instructions]
    return Plan(
        folder,
        instructions,
        [hooks._replace(allows_bom=False), config, _rule(f"{folder}/rules/optmem.rules")],
        ["Start Codex and trust the new hooks in /hooks. Until then they are skipped."],
        hidden_instructions=hidden,
        needs_full_path=True,
        limits=list(_limits(config.path, store)),
        harms=list(_harms(config.path)),
    )


def _rule(path: str) -> FilePlan:
    pattern = json.dumps([paths.client(), AGENT_COMMANDS], ensure_ascii=False)
    rule = f'prefix_rule(pattern={pattern}, decision="allow")\n'
    earlier_pattern = json.dumps([paths.client(), FIRST_COMMANDS])  # as 0.1.0 wrote it
    earlier_rule = rule.replace(pattern, earlier_pattern)

    def remove(text: str) -> str:
        return text.replace(rule, "").replace(earlier_rule, "")

    def add(text: str) -> str:
        return text if rule in text else rule + remove(text)

    return FilePlan(path, "permission to run memo", add, remove)


def _limits(config_path: str, store: str) -> Iterator[Finding]:
    config = codex_config.summary(read_if_possible(config_path))
    if config.hooks_are_off:
        yield hooks_are_off("features.hooks", config_path)
    if config.foreign_profile:
        yield Finding(
            "advice",
            f"Codex's profile {config.foreign_profile} is not defined in {config_path}, so the "
            "store cannot be added to it. In a pipe or with a heredoc, memo cannot write.",
            f'name your own profile in default_permissions, with extends = "'
            f'{config.foreign_profile}", then memo setup codex',
        )
    if not can_name(paths.client()):
        yield Finding(
            "advice",
            f"Codex's rule cannot match {paths.client()}, which is long or needs quotes. So memo "
            f"runs in the sandbox, and cannot write {store} in read-only mode.",
            "run Codex in workspace-write mode, or register memo mcp and run memo setup codex",
        )


def _harms(config_path: str) -> Iterator[str]:
    for name in codex_config.summary(read_if_possible(config_path)).servers_without_variables:
        yield (
            f"[mcp_servers.{name}] in {config_path} lacks env_vars = "
            f"{json.dumps(codex_config.MCP_VARIABLES)}, so it can write from a read-only session, "
            "or to the wrong memory."
        )
