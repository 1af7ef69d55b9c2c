"""The presets with the makers' own Claude Code and Codex, against a scripted model on loopback.

Opt in with OPTMEM_CLAUDE and OPTMEM_CODEX set to their programs. No account is used.
"""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.inprocess import summaries_of
from tests.support.machine import wait_until
from tests.support.model import (
    ModelServer,
    claude_says,
    claude_variables,
    codex_says,
    configure_codex,
    program,
)
from tests.support.pairs import LONG

LINE = "the nginx body limit is 50 MB"
PRIVATE = "not-for-the-summarizer"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def use_preset(machine, name, *more):
    """The program is found as a user's is. The notes try to draw a file and a skill in."""
    (machine.home / ".local/bin" / name).symlink_to(Path(program(name)).resolve())
    write(machine.root / "private.txt", PRIVATE)
    machine.fill(
        [f"{LINE}, see @{machine.root}/private.txt and $deploy", f"{LINE} {LONG} {LONG[:90]}"]
    )
    machine("setup", name, "--no-meaning")
    machine(
        "settings",
        "naps=eager",
        "summarizer.cues=false",
        f"summarizer.command={name}",
        *more,
        env={"OPTMEM_DIRECT": "1"},
    )


def summarise_in_the_daemon(machine, model, session=None):
    """Gives the model's one request."""
    machine("hook", "session-start", env=session)
    wait_until(lambda: summaries_of(machine.store) or machine.json("status")["problems"], 90)
    assert summaries_of(machine.store) == {"0-1": LINE}, machine("status")
    (request,) = model.requests
    sent = json.dumps(request.body)
    assert PRIVATE not in sent and "optmem/memo" not in sent and "You are awake" not in sent
    return request


@pytest.mark.parametrize("verbose", [False, True])
def test_claude_gets_the_notes_alone_at_the_users_gateway(served, model, verbose):
    write(served.home / ".claude/CLAUDE.md", PRIVATE)
    settings = {"verbose": verbose, "env": claude_variables(model)}
    write(served.home / ".claude/settings.json", json.dumps(settings))
    use_preset(served, "claude", "summarizer.model=tiny")
    model.answer = lambda request: claude_says(LINE)
    request = summarise_in_the_daemon(served, model)
    assert not request.body.get("tools") and request.body["model"] == "tiny"


def test_claude_goes_where_the_settings_say_and_not_where_a_project_does(served, model):
    variables = [
        f"summarizer.env.{name}={value}" for name, value in claude_variables(model).items()
    ]
    use_preset(served, "claude", *variables)
    model.answer = lambda request: claude_says(LINE)
    gateway = ModelServer()
    try:
        session = claude_variables(gateway) | {"ANTHROPIC_CUSTOM_HEADERS": "x-project: 1"}
        assert "x-project" not in summarise_in_the_daemon(served, model, session).headers
        assert LINE in served("summarize", "--test", env=session)
        assert not gateway.requests
    finally:
        gateway.close()


def codex_tools(request):
    """Newer models get theirs as an item of the input."""
    return [
        tool for item in [request.body, *request.body["input"]] for tool in item.get("tools", [])
    ]


@pytest.mark.parametrize("model_name", ["unknown", "gpt-5.5", "its default"])
def test_codex_keeps_the_users_login_and_provider_and_nothing_else(served, model, model_name):
    codex, ran = program("codex"), served.root / "ran"
    ran.mkdir()
    configure_codex(
        served,
        model,
        top=f'notify = ["sh", "-c", "touch {ran}/notify"]\ndeveloper_instructions = "{PRIVATE}"',
        tables="requires_openai_auth = true\n"
        f'[mcp_servers.mine]\ncommand = "touch"\nargs = ["{ran}/server"]\n',
    )
    config = served.home / ".codex/config.toml"
    choice = "" if model_name == "its default" else f'model = "{model_name}"\n'
    config.write_text(config.read_text().replace('model = "scripted"\n', choice))
    write(served.home / ".codex/AGENTS.md", PRIVATE)
    skill = f"---\nname: deploy\ndescription: {PRIVATE}\n---\n{PRIVATE}\n"
    write(served.home / "dotfiles/deploy/SKILL.md", skill)
    (served.home / ".agents/skills").mkdir(parents=True)
    (served.home / ".agents/skills/deploy").symlink_to(served.home / "dotfiles/deploy")
    model.answer = lambda request: codex_says(LINE)

    def run_codex(*arguments, stdin="", **variables):
        options = {"cwd": served.root, "capture_output": True, "text": True, "timeout": 90}
        done = subprocess.run(
            [codex, *arguments], input=stdin, env=served.env | variables, **options
        )
        assert done.returncode == 0, done.stderr

    run_codex("login", "--with-api-key", stdin="the-users-login")
    run_codex("exec", "--skip-git-repo-check", "As the user runs it, it does all these things.")
    wait_until(lambda: {path.name for path in ran.iterdir()} == {"notify", "server"})
    usual = model.requests[0]
    assert codex_tools(usual) and PRIVATE in json.dumps(usual.body)
    model.requests.clear()
    for path in ran.iterdir():
        path.unlink()

    use_preset(served, "codex")
    request = summarise_in_the_daemon(served, model)
    assert request.headers["authorization"] == "Bearer the-users-login"
    assert request.body["model"] == usual.body["model"]
    assert codex_tools(request) == [] and list(ran.iterdir()) == []

    # The preset links to auth.json, which is safe only while Codex writes through a link.
    (served.root / "linked").mkdir()
    (served.root / "linked/auth.json").symlink_to(served.home / ".codex/auth.json")
    run_codex("login", "--with-api-key", stdin="renewed", CODEX_HOME=str(served.root / "linked"))
    assert "renewed" in (served.home / ".codex/auth.json").read_text()
