"""The makers' own Claude Code and Codex, against a scripted model on loopback.

Opt in with OPTMEM_CLAUDE and OPTMEM_CODEX set to their programs. No account is used.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.machine import Machine, memory_lines

NOTE = "~/.optmem/memo note - <<'END'\n{} `costs` $5\nEND"


def program(variable):
    if variable not in os.environ:
        pytest.skip(f"set {variable} to the program")
    return os.environ[variable]


@pytest.fixture
def user():
    """Outside /tmp, which the Codex sandbox may write anyway."""
    machine = Machine("daemon", parent="/var/tmp").init()
    machine.fill(f"{number:03} ".ljust(280, "x") for number in range(96))
    (machine.root / "project").mkdir()
    if node := shutil.which("node"):
        machine.env["PATH"] += f":{Path(node).parent}"
    yield machine
    machine.close()


def launch(machine, *command, **env):
    done = subprocess.run(
        command,
        env=machine.env | env,
        cwd=machine.root / "project",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr + done.stdout


def events(*items):
    stream = "".join(f"event: {item['type']}\ndata: {json.dumps(item)}\n\n" for item in items)
    return 200, {"content-type": "text/event-stream"}, stream.encode()


def assert_whole_wake(wake, request):
    assert len(memory_lines(wake)) > 30 and json.dumps(wake.strip())[1:-1] in json.dumps(
        request.body
    )


def claude_says(tool=None, **arguments):
    block = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "done"}
    if tool:
        block = {
            "type": "tool_use",
            "id": f"toolu_{os.urandom(6).hex()}",
            "name": tool,
            "input": {},
        }
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{os.urandom(6).hex()}", "type": "message", "role": "assistant"}
    return events(
        {
            "type": "message_start",
            "message": message | {"model": "m", "content": [], "usage": usage},
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if tool else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    )


def claude_variables(model):
    return {
        "ANTHROPIC_BASE_URL": model.url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def test_claude_gets_the_wake_and_its_subagent_cannot_write(user, model):
    claude, wake = program("OPTMEM_CLAUDE"), user("hook", "session-start")
    user("setup", "claude")
    delegate = {"description": "d", "prompt": "SUBTASK", "subagent_type": "general-purpose"}
    scripts = {
        "MAINTASK": [
            claude_says("Bash", command=NOTE.format("main")),
            claude_says("Agent", **delegate, run_in_background=False),
        ],
        "SUBTASK": [
            claude_says("Bash", command=NOTE.format("subagent")),
            claude_says("Bash", command="~/.optmem/memo recall costs"),
        ],
    }

    def answer(request):
        opening = json.dumps(request.body.get("messages", [])[:2])
        script = next((steps for name, steps in scripts.items() if name in opening), None)
        return script.pop(0) if script and request.body.get("tools") else claude_says()

    model.answer = answer
    launch(
        user, claude, "-p", "MAINTASK", "--permission-mode", "default", **claude_variables(model)
    )
    assert_whole_wake(
        wake, next(request for request in model.requests if request.body.get("tools"))
    )
    seen = json.dumps([request.body for request in model.requests])
    assert user.texts()[96:] == ["main `costs` $5"] and not any(scripts.values())
    assert "Subagents may read the memory but not write it" in seen and "1 match." in seen


def codex_says(command=None):
    item = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "done"}],
    }
    if command:
        item = {"type": "function_call", "name": "exec_command", "call_id": os.urandom(6).hex()}
        item["arguments"] = json.dumps({"cmd": command, "login": False})
    return events(
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    )


def configure_codex(user, model):
    (user.home / ".codex").mkdir()
    (user.home / ".codex/config.toml").write_text(
        'model = "scripted"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
        "[analytics]\nenabled = false\n"
        '[model_providers.scripted]\nname = "s"\n'
        f'base_url = "{model.url}"\nwire_api = "responses"\n'
    )


def test_codex_gets_the_wake_and_saves_a_note_from_its_sandbox(user, model):
    codex, wake = program("OPTMEM_CODEX"), user("hook", "session-start")
    configure_codex(user, model)
    user("setup", "codex")
    model.answer = lambda request: codex_says()
    model.script(codex_says(NOTE.format("sandboxed")), codex_says("~/.optmem/memo status"))
    flags = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-s", "workspace-write"]
    launch(user, codex, "exec", *flags, "task")
    assert_whole_wake(wake, model.requests[0])
    assert user.texts()[96:] == ["sandboxed `costs` $5"]
    assert "Operation not permitted" in json.dumps(model.requests[-1].body)  # it was sandboxed


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_summarizer_presets(user, model, name):
    folder, line = Path(program(f"OPTMEM_{name.upper()}")).parent, "nginx body limit is 50 MB"
    configure_codex(user, model)
    user("setup", name), user("settings", f"summarizer.command={name}", env={"OPTMEM_DIRECT": "1"})
    status, headers, stream = claude_says() if name == "claude" else codex_says()
    model.answer = lambda request: (
        status,
        headers,
        stream.replace(b'"done"', f'"{line}"'.encode()),
    )
    env = claude_variables(model) | {"PATH": f"{folder}:{user.env['PATH']}"}
    assert line in user("summarize", "--test", env=env)
    assert len(model.requests) == 1 and "You are awake.\\n" not in json.dumps(
        model.requests[0].body
    )
