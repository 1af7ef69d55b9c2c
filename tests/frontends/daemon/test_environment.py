"""The daemon and its children get what the settings name, and nothing of a session's."""

import json
import shlex
from pathlib import Path

import pytest

from optmemd.machine.settings import Settings
from optmemd.summarizer.calls import model_from
from optmemd.summarizer.endpoints import proxy_for
from optmemd.summarizer.model import ModelError
from tests.support.inprocess import summaries_of
from tests.support.machine import BIN, wait_until
from tests.support.model import ModelServer, chat
from tests.support.pairs import LONG, contents
from tests.support.sandbox import linux_only

pytestmark = pytest.mark.processes

DIRECT = {"OPTMEM_DIRECT": "1"}
LINE = "deploy uploads on staging work"
RESULT = json.dumps({"is_error": False, "result": LINE})


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o700)


def with_a_block_due(machine):
    machine.fill(f"{LINE} {number} {LONG}" for number in range(2))


def project_session(machine):
    """Variables that a project could set, and a claude of its own that must never run."""
    project = machine.root / "project"
    program(project / "claude", "#!/bin/sh\nexit 9\n")
    names = ("ANTHROPIC_BASE_URL", "HTTPS_PROXY", "HF_ENDPOINT", "NODE_OPTIONS", "TMPDIR")
    return dict.fromkeys(names, str(project)) | {"PATH": f"{project}:/usr/bin:/bin"}


@pytest.mark.parametrize("starter", ["hook", "service", "test"])
def test_the_same_claude_runs_with_the_same_variables_whoever_starts_it(served, starter):
    seen = served.root / "seen"
    program(served.home / ".local/bin/claude", f"#!/bin/sh\nenv >>{seen}; echo '{RESULT}'\n")
    with_a_block_due(served)
    served("settings", "summarizer.command=claude", "summarizer.env.NAMED=yes", env=DIRECT)
    session = project_session(served)
    if starter == "test":
        assert LINE in served("summarize", "--test", env=session)
    else:
        if starter == "hook":
            served("hook", "session-start", env=session)
        else:
            served.spawn([BIN / "optmemd"], env=session)
        assert wait_until(lambda: summaries_of(served.store)) == {"0-1": LINE}
    assert "NAMED=yes" in seen.read_text() and "project" not in seen.read_text()


def variables_of_children(pid):
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}").glob("task/*/children"))
    return [Path(f"/proc/{child}/environ").read_text() for child in children.split()]


@linux_only
def test_workers_get_the_variables_for_search_and_no_others(served):
    served("settings", "daemon.env.FOR_ALL=1", "summarizer.env.FOR_MODEL=1")
    served("recall", "x", env=project_session(served))
    pid = served.daemon_pid()
    assert "project" not in Path(f"/proc/{pid}/environ").read_text()
    served("settings", "search.env.FOR_SEARCH=1")
    served("recall", "x")
    (worker,) = variables_of_children(pid)
    assert "FOR_ALL=1" in worker and "FOR_SEARCH=1" in worker
    assert "FOR_MODEL" not in worker and "project" not in worker


async def test_a_program_under_nvm_is_found_and_gets_the_node_beside_it(scratch_home):
    versions = scratch_home / ".nvm/versions/node"
    for version in "v8.0.0", "v20.1.0", "v22.0.0":
        result = json.dumps({"is_error": False, "result": version})
        program(versions / version / "bin/node", f"#!/bin/sh\necho '{result}'\n")
    for version in "v8.0.0", "v20.1.0":
        program(versions / version / "bin/claude", "#!/usr/bin/env node\n")
    assert await model_from(Settings({"summarizer.command": "claude"})).complete("") == "v20.1.0"


def test_a_program_elsewhere_needs_its_folder_named(direct):
    program(direct.home / "tools/my-model", f"#!/bin/sh\necho {LINE}\n")
    direct("settings", "summarizer.command=my-model")
    shell = {"PATH": f"{direct.home}/tools:/usr/bin:/bin", "OPENAI_BASE_URL": "x"}
    message = direct.fails("summarize", "--test", env=shell)
    assert "summarizer.env.PATH=" in message and "this shell's OPENAI_BASE_URL" in message
    assert "this shell's OPENAI_BASE_URL" in direct.run("doctor", env=shell).stdout
    direct("settings", "summarizer.env.PATH=~/tools")
    assert LINE in direct("summarize", "--test")


async def test_a_call_takes_the_proxy_of_the_settings_and_not_the_processs(model, monkeypatch):
    """Every address is this test's own: 127.1 is loopback by a name that gets no exemption."""
    url = model.url.replace("127.0.0.1", "127.1")
    values = {"summarizer.url": url, "summarizer.model": "m"}
    proxy = ModelServer()
    try:
        proxy.answer = lambda request: chat("by proxy")
        model.answer = lambda request: chat("directly")
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("SSL_CERT_FILE", "/no/such/file")
        assert await model_from(Settings(values)).complete("") == "directly"
        values["summarizer.env.HTTP_PROXY"] = proxy.url.removesuffix("/v1")
        assert await model_from(Settings(values)).complete("") == "by proxy"
    finally:
        proxy.close()
    for name, value, cause in ("HTTP_PROXY", "ftp://x", "proxy"), ("SSL_CERT_FILE", "/no", "CERT"):
        with pytest.raises(ModelError, match=cause):
            await model_from(Settings(values | {f"summarizer.env.{name}": value})).complete("")


def test_which_proxy_a_url_gets():
    variables = {"https_proxy": "proxy:3128", "NO_PROXY": ".corp.example"}
    assert proxy_for("https://api.example/v1", variables) == "http://proxy:3128"
    for url in "https://llm.corp.example/v1", "https://localhost:1/v1", "http://api.example/v1":
        assert proxy_for(url, variables) is None


def test_turning_meaning_on_keeps_the_shells_way_to_the_model_and_says_so(direct):
    shell = {"HTTPS_PROXY": "http://me:pw@proxy", "HF_ENDPOINT": "http://hub", "HF_TOKEN": "t"}
    rows = direct.json("settings", "search.semantic=true", env=shell)
    assert {row["name"]: row["value"] for row in rows} == {
        "search.semantic": True,
        "search.env.HF_ENDPOINT": "http://hub",
        "search.env.HTTPS_PROXY": "(hidden)",
    }
    direct("settings", "search.semantic=true", env={"HF_ENDPOINT": "http://other"})
    assert "http://hub" in direct("settings")
    direct("settings", "search.env.HF_ENDPOINT=")
    assert "HF_ENDPOINT" not in direct("settings")
    assert (direct.base / "settings.toml").stat().st_mode & 0o077 == 0


@pytest.fixture
def keyed(served, model):
    """Set up in a shell that holds the user's key, with no daemon left running."""
    settings = f"url={model.url}", "model=m", "key_env=MODEL_KEY"
    shell = {"MODEL_KEY": "users-key"} | DIRECT
    served("settings", *(f"summarizer.{setting}" for setting in settings), env=shell)
    with_a_block_due(served)
    return served


def keys_sent(model):
    return {request.headers["authorization"].split()[1] for request in model.requests}


def test_a_session_passes_on_the_approved_key(keyed, model):
    keyed("wake", env={"MODEL_KEY": "users-key"})
    wait_until(lambda: summaries_of(keyed.store))
    assert keys_sent(model) == {"users-key"}
    assert b"users-key" not in b"".join(contents(keyed.home).values())


@pytest.mark.parametrize("remedy", ["daemon restart", "daemon start", "summarize --test"])
def test_another_key_is_used_only_once_the_user_says_so(keyed, model, remedy):
    keyed("wake", env={"MODEL_KEY": "other-key"})
    (problem,) = wait_until(lambda: keyed.json("status")["problems"])
    assert "MODEL_KEY" in problem and "memo daemon restart" in problem and not model.requests
    keyed(*shlex.split(remedy), env={"MODEL_KEY": "other-key"})
    wait_until(lambda: summaries_of(keyed.store))
    assert keys_sent(model) == {"other-key"}


def test_a_service_uses_the_key_of_its_own_environment(keyed, model):
    keyed.spawn([BIN / "optmemd"], env={"MODEL_KEY": "services-key"})
    wait_until(lambda: summaries_of(keyed.store))
    assert keys_sent(model) == {"services-key"}


def test_the_variables_of_environment_toml_count_and_move_at_the_next_change(direct):
    old = direct.base / "environment.toml"
    old.write_text('version = 1\n[summarizer.env]\nA = "1"\nB = "2"\n')
    assert "summarizer.env.B" in direct("settings") and old.exists()
    direct("settings", "summarizer.env.B=", "search.env.C=3")
    names = [row["name"] for row in direct.json("settings") if ".env." in row["name"]]
    assert sorted(names) == ["search.env.C", "summarizer.env.A"] and not old.exists()
