"""The makers' own harnesses, each run once without a terminal, against a scripted model."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from tests.support import model as scripted


def strings_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(strings_in, value))
    return value if isinstance(value, str) else ""


def offers_tools(request):
    """For its newer models, Codex lists them in the input."""
    kinds = (item.get("type") for item in request.body.get("input", ()))
    return bool(request.body.get("tools")) or "additional_tools" in kinds


class HarnessFailed(Exception):
    pass


class Harness:
    """Nobody is there to answer a prompt, so a command that needs one does not run."""

    name = ""
    folder = ""  # of its settings, in the home folder

    def __init__(self, machine, model):
        self.program = scripted.program(self.name)
        self.machine, self.model = machine, model
        self.settings = machine.home / self.folder
        self.settings.mkdir(parents=True, exist_ok=True)
        self.project = machine.root / "project"
        self.project.mkdir(exist_ok=True)
        # Anything that is not switched off goes to the scripted server, which refuses it.
        proxy = model.url.removesuffix("/v1")
        self.env = {"HTTPS_PROXY": proxy, "HTTP_PROXY": proxy, "NO_PROXY": "127.0.0.1"}
        self.env |= {"SHELL": "/bin/bash", "PWD": str(self.project)}
        if node := shutil.which("node"):
            self.env["PATH"] = f"{Path(node).parent}:{machine.env['PATH']}"
        self.configure()

    def session(self, *commands, flags=()):
        """The model runs these in turn. Gives what it was last sent, as text."""
        requests = self.play({"MAINTASK": [self.shell(command) for command in commands]}, flags)
        return strings_in(requests[-1].body)

    def play(self, scripts, flags=(), task="MAINTASK"):
        """Each agent answers with the script that its prompt names. Gives their requests."""
        requests = []

        def answer(request):
            if not offers_tools(request):  # for a title, say
                return self.says()
            requests.append(request)
            text = strings_in(request.body)
            script = next(steps for prompt, steps in scripts.items() if prompt in text)
            step = script.pop(0) if script else self.says()
            return step(text) if callable(step) else step

        self.model.answer = answer
        self.launch(*self.arguments(task, flags))
        assert not any(scripts.values())
        return requests

    def launch(self, *arguments):
        with subprocess.Popen(
            [self.program, *arguments],
            env=self.machine.env | self.env,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as child:
            try:
                out, err = child.communicate(timeout=120)
            except BaseException:
                os.killpg(child.pid, signal.SIGKILL)  # the program may be only a launcher
                raise
        if child.returncode:
            raise HarnessFailed(err + out)
        return out

    def write(self, name, content):
        path = self.settings / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content, indent=2) + "\n")


class Claude(Harness):
    name, folder = "claude", ".claude"
    says = staticmethod(scripted.claude_says)

    def configure(self):
        self.env |= scripted.claude_variables(self.model)

    def arguments(self, prompt, flags):
        return ["-p", prompt, "--permission-mode", "default", *flags]

    def shell(self, command):
        return scripted.claude_calls("Bash", command=command)

    def read(self, path):
        return scripted.claude_calls("Read", file_path=str(path))

    def create(self, path):
        return scripted.claude_calls("Write", file_path=str(path), content="new")


class Codex(Harness):
    name, folder = "codex", ".codex"
    says = staticmethod(scripted.codex_says)

    def configure(self, **more):
        scripted.configure_codex(self.machine, self.model, **more)

    def arguments(self, prompt, flags):
        """A user trusts the hooks in /hooks, which needs a terminal."""
        return ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", *flags, prompt]

    def shell(self, command):
        return scripted.codex_calls("exec_command", cmd=command, login=False)

    def read(self, path):
        return self.shell(f"sed -n '1,80p' {path.name}")

    def create(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path.name}\n+new\n*** End Patch"
        return self.shell(f"apply_patch <<'END'\n{patch}\nEND")


class Gemini(Harness):
    name, folder = "gemini", ".gemini"
    says = staticmethod(scripted.gemini_says)

    def configure(self):
        self.env |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url.removesuffix("/v1"),
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        self.write("settings.json", settings)

    def arguments(self, prompt, flags):
        return ["--model", "gemini-2.5-flash", *flags, "--prompt", prompt]

    def shell(self, command):
        return scripted.gemini_calls("run_shell_command", command=command)

    def read(self, path):
        return scripted.gemini_calls("read_file", file_path=path.name)

    def create(self, path):
        return scripted.gemini_calls("write_file", file_path=path.name, content="new")


class OpenCode(Harness):
    name, folder = "opencode", ".config/opencode"
    schema, plugin_types = "https://opencode.ai/config.json", "@opencode-ai/plugin"
    says = staticmethod(scripted.claude_says)

    def configure(self):
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.env[f"{self.name.upper()}_DISABLE_{feature}"] = "1"
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": self.model.url, "apiKey": "dummy"},
            "models": {"m": {}},
        }
        settings = {"$schema": self.schema, "share": "disabled"}
        settings |= {"model": "scripted/m", "provider": {"scripted": provider}}
        self.write(f"{self.name}.json", settings)
        # It downloads its plugin types unless they seem to be there.
        (self.settings / "node_modules").mkdir(exist_ok=True)
        installed = {"dependencies": {self.plugin_types: "*"}}
        self.write("package-lock.json", {"packages": {"": installed}})

    def arguments(self, prompt, flags):
        return ["run", *flags, prompt]

    def shell(self, command):
        return scripted.claude_calls("bash", command=command, description="a command")

    def read(self, path):
        return scripted.claude_calls("read", filePath=str(path))

    def create(self, path):
        return scripted.claude_calls("write", filePath=str(path), content="new")


class Pi(Harness):
    name, folder = "pi", ".pi/agent"
    says = staticmethod(scripted.claude_says)

    def configure(self):
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        provider = {
            "baseUrl": self.model.url.removesuffix("/v1"),
            "api": "anthropic-messages",
            "apiKey": "dummy",
            "models": [{"id": "m"}],
        }
        self.write("models.json", {"providers": {"scripted": provider}})

    def arguments(self, prompt, flags):
        return ["--model", "scripted/m", *flags, "--print", prompt]

    def shell(self, command):
        return scripted.claude_calls("bash", command=command)

    def read(self, path):
        return scripted.claude_calls("read", path=path.name)

    def create(self, path):
        return scripted.claude_calls("write", path=path.name, content="new")


class Kilo(OpenCode):
    name, folder = "kilo", ".config/kilo"
    schema, plugin_types = "https://app.kilo.ai/config.json", "@kilocode/plugin"

    def configure(self):
        super().configure()
        self.env["KILO_TELEMETRY_LEVEL"] = "off"

    def launch(self, *arguments):
        """It plays the whole script, and then fails if a command needed a prompt."""
        try:
            return super().launch(*arguments)
        except HarnessFailed as failure:
            if "run ended with an auto-rejected permission" not in str(failure):
                raise

    def ask_before_commands(self):
        """As a new user's does. One that finds settings at its first start allows all commands."""
        (self.settings / ".bash-permission-migrated").touch()
        self.env["KILO_CONFIG_CONTENT"] = '{"experimental": {"continue_loop_on_deny": true}}'


class Qwen(Harness):
    name, folder = "qwen", ".qwen"
    says = staticmethod(scripted.claude_says)

    def configure(self):
        self.env |= scripted.claude_variables(self.model) | {"ANTHROPIC_MODEL": "m"}
        settings = {
            "$version": 4,  # or it rewrites the file
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "anthropic"}},
            "memory": {"enableManagedAutoMemory": False},  # it has the model called again
        }
        self.write("settings.json", settings)

    def arguments(self, prompt, flags):
        mode = [] if "--yolo" in flags else ["--approval-mode", "default"]
        return [*mode, *flags, "--prompt", prompt]

    def shell(self, command):
        return scripted.claude_calls("run_shell_command", command=command)

    def read(self, path):
        return scripted.claude_calls("read_file", file_path=str(path))

    def create(self, path):
        return scripted.claude_calls("write_file", file_path=str(path), content="new")


class Copilot(Harness):
    name, folder = "copilot", ".copilot"
    says = staticmethod(scripted.claude_says)

    def configure(self):
        self.env |= {
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": self.model.url.removesuffix("/v1"),
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "m",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def arguments(self, prompt, flags):
        return [*flags, "--prompt", prompt]

    def shell(self, command):
        return scripted.claude_calls("bash", command=command, description="a command")

    def read(self, path):
        return scripted.claude_calls("view", path=str(path))

    def create(self, path):
        return scripted.claude_calls("create", path=str(path), file_text="new")
