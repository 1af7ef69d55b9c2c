"""Claude Code and Codex as plain models: the user's login and provider, and nothing else."""

import json
import os
import shlex
import shutil
import tomllib
from glob import escape, glob
from pathlib import Path
from typing import Any

import tomlkit

from optmem_client import home
from optmemd.machine.settings import Settings
from optmemd.summarizer.command import CommandModel, Exit, run_script
from optmemd.summarizer.model import ModelError, require_finished

_SYSTEM_PROMPT = "You compress notes into one line."

# What says where a request goes and who pays. Any other key could bring a tool or an instruction.
_CODEX_KEYS_KEPT = (
    "model",
    "model_provider",
    "model_providers",
    "model_catalog_json",
    "oss_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
)
_CODEX_FILES_SHARED = ("auth.json", ".env")
_CODEX_FEATURES_OFF = (
    "apps",
    "goals",
    "hooks",
    "image_generation",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "view_image",
)
_CODEX_BARE = {
    "cli_auth_credentials_store": "file",
    "check_for_update_on_startup": False,
    "notify": [],
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "project_root_markers": [],
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "agents": {"enabled": False},
    "analytics": {"enabled": False},
    "features": dict.fromkeys(_CODEX_FEATURES_OFF, False),
    "tools": {
        "experimental_request_user_input": {"enabled": False},
        "update_plan": {"enabled": False},
    },
}
# Codex's catalog gives each model tools of its own, which no setting takes away.
_CODEX_MODEL_WITHOUT_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


class _Preset(CommandModel):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        model = settings.text("summarizer.model")
        self._model_option = ["--model", model] if model else []

    def _environment(self) -> dict[str, str]:
        """The program's variables. Its folder leads PATH: a version manager keeps node there."""
        environment = super()._environment()
        program = shutil.which(self._command, path=environment["PATH"])
        if not program:
            advice = "name its folder with memo settings summarizer.env.PATH=FOLDER"
            raise ModelError(f"{self._command} is not in a usual place; {advice}", lasting=True)
        return environment | {"PATH": f"{os.path.dirname(program)}:{environment['PATH']}"}


class ClaudePreset(_Preset):
    async def _answer(self, prompt: str, folder: str) -> str:
        arguments = [
            *("claude", "-p", "--safe-mode", "--tools", "", "--strict-mcp-config"),
            *("--no-session-persistence", "--system-prompt", _SYSTEM_PROMPT),
            *("--output-format", "json", *self._model_option),
        ]
        # Otherwise a note that says @/some/file has that file sent along.
        environment = self._environment() | {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
        outcome = await run_script(shlex.join(arguments), prompt, folder, environment)
        result = _claude_result(outcome.output)
        if result is None:
            outcome.require_success()
            raise ModelError("claude printed no result")
        text = str(result.get("result") or "")
        if outcome.code or result.get("is_error"):
            Exit(outcome.code or 1, text, text or outcome.complaint).require_success()
        require_finished(result.get("stop_reason"))
        return text


def _claude_result(output: str) -> dict[str, Any] | None:
    """Finds the result in Claude's output, which with "verbose" holds all its messages."""
    try:
        printed = json.loads(output)
    except ValueError:
        return None
    for message in reversed(printed if isinstance(printed, list) else [printed]):
        if isinstance(message, dict) and "is_error" in message:
            return message
    return None


class CodexPreset(_Preset):
    """Runs in a CODEX_HOME of its own, since no flag keeps the user's AGENTS.md out."""

    async def _answer(self, prompt: str, folder: str) -> str:
        environment = self._environment()
        users_home = Path(environment.get("CODEX_HOME") or f"{environment['HOME']}/.codex")
        own_home = Path(folder, "codex")
        config = _make_codex_home(own_home, users_home.expanduser())
        environment["CODEX_HOME"] = str(own_home)

        listing = await run_script("codex debug models >codex/models.json", "", folder, environment)
        listing.require_success()
        _take_tools_away(own_home / "models.json")
        config["model_catalog_json"] = str(own_home / "models.json")
        (own_home / "config.toml").write_text(tomlkit.dumps(config), "utf-8")

        arguments = ["codex", "exec", "--skip-git-repo-check", "--ephemeral", "-s", "read-only"]
        script = shlex.join([*arguments, *self._model_option, "-"])
        outcome = await run_script(script, prompt, folder, environment)
        outcome.require_success()
        return outcome.output


def _make_codex_home(own_home: Path, users_home: Path) -> dict[str, Any]:
    """Fills a scratch home for Codex. Gives the configuration that it wrote."""
    own_home.mkdir()
    for name in _CODEX_FILES_SHARED:  # links, so that a refreshed token reaches the user's file
        if (users_home / name).exists():
            (own_home / name).symlink_to(users_home / name)
    instructions = own_home / "instructions.md"
    instructions.write_text(_SYSTEM_PROMPT)
    config = _codex_provider(users_home) | _CODEX_BARE
    config["skills"] = _no_skills()
    config["model_instructions_file"] = str(instructions)
    (own_home / "config.toml").write_text(tomlkit.dumps(config), "utf-8")
    return config


def _no_skills() -> dict[str, object]:
    """Settings that turn off Codex's skills: it sends one whenever a note has $ and its name."""
    files = glob(f"{escape(home())}/.agents/skills/**/SKILL.md", recursive=True)
    return {
        "include_instructions": False,
        "bundled": {"enabled": False},
        "config": [{"path": file, "enabled": False} for file in files],
    }


def _codex_provider(users_home: Path) -> dict[str, Any]:
    path = users_home / "config.toml"
    try:
        config = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        if profile := config.get("profile"):
            config |= config["profiles"][profile]
    except (OSError, ValueError, LookupError, TypeError) as error:
        # Going on without it could send notes to another provider than the user's.
        raise ModelError(f"{path} cannot be read: {error}", lasting=True) from None
    uses_keyring = config.get("cli_auth_credentials_store") in ("keyring", "auto")
    needs_login = config.get("model_provider", "openai") == "openai"
    if uses_keyring and needs_login and not (users_home / "auth.json").exists():
        advice = "log in with another CODEX_HOME, and name it in summarizer.env.CODEX_HOME"
        raise ModelError(f"the preset cannot use a login in the keyring; {advice}", lasting=True)
    if catalog := config.get("model_catalog_json"):
        config["model_catalog_json"] = str(users_home / os.path.expanduser(str(catalog)))
    return {key: config[key] for key in _CODEX_KEYS_KEPT if key in config}


def _take_tools_away(catalog: Path) -> None:
    try:
        models = json.loads(catalog.read_bytes())["models"]
        bare = [model | _CODEX_MODEL_WITHOUT_TOOLS for model in models]
    except (ValueError, LookupError, TypeError):
        raise ModelError("codex debug models printed no catalog; update Codex", True) from None
    catalog.write_text(json.dumps({"models": bare}))
