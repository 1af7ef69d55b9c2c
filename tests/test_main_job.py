"""The product's main job, from the README's command with pip on. See docs/testing.md."""

import json
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from tests.support.agent import summarise_all
from tests.support.installation import Installation, lowest_versions
from tests.support.machine import model_hub_variables, wait_until
from tests.support.model import chat
from tests.support.pairs import contents

pytestmark = pytest.mark.processes

mcp = pytest.importorskip("mcp")

OWN_PYTHON = f"{sys.base_prefix}/bin/python3"
PLUGINS_PYTHON = os.environ.get("OPTMEM_PLUGIN_PYTHON", OWN_PYTHON)
NEWEST_WITH_ONNXRUNTIME = (3, 14)


def installations():
    newest = os.environ.get("OPTMEM_PYTHONS", OWN_PYTHON).split(":")
    lowest = os.environ.get("OPTMEM_LOWEST_PYTHONS", "").split(":")
    for kind, pythons, pinned in ("newest", newest, {}), ("lowest", lowest, lowest_versions()):
        for python in filter(None, pythons):
            version = subprocess.check_output([python, "-V"], text=True).split()[1]
            yield pytest.param(python, version, pinned, id=f"{version}-{kind}")


@pytest.mark.timeout(600)  # with a cold cache, most of it is downloads
@pytest.mark.parametrize(("python", "version", "pinned"), list(installations()))
async def test_the_main_job(new_machine, model, python, version, pinned):
    served = new_machine("daemon")
    served.env |= model_hub_variables()
    installation = Installation(served, python, pinned)
    output = installation.install()
    assert "## Memory" in output and "You are awake." in output
    assert not (served.base / "cache/models").exists()
    assert installation.python("import platform; print(platform.python_version())") == version
    direct = new_machine("direct", program=installation.venv / "bin/memo").init()

    for memo in served, direct:
        remember_and_correct(memo)
        call_as_a_plugin(memo)
    assert served.daemon_pid() and not direct.socket.exists()
    sync_encrypted(served, direct)
    summarize(direct, model)

    for memo in served, direct:
        await serve_mcp(memo)
    search_by_meaning(installation, version)

    for name, bound in pinned.items():
        if name != "hatchling":  # it is only in the environment of the build
            found = installation.python(
                f"import importlib.metadata as m; print(m.version({name!r}))"
            )
            assert re.fullmatch(rf"{re.escape(bound)}(\.0)*", found), name
    assert "Traceback" not in (served.base / "run/daemon.log").read_text()
    for line in installation.warnings():
        assert "/site-packages/optmem" not in line
        warnings.warn(f"Python {version}: {line}", stacklevel=1)
    leave(installation)


def leave(installation):
    memo = installation.machine
    pid, log = memo.daemon_pid(), memo.log.read_bytes()
    output = installation.shell("~/.local/bin/memo uninstall")
    assert f"Stopped the daemon, pid {pid}." in output
    assert output.endswith(f"run: rm -r {installation.venv}\n")
    assert not (memo.home / ".claude").exists() and memo.log.read_bytes() == log


def remember_and_correct(memo):
    assert memo("note", "Deploys happen on Tuesday.").startswith("Saved as #0.")
    assert memo("note", "The door code is zebrafish.").startswith("Saved as #1.")
    memo.fill(f"Fact {number} of {memo.mode} ".ljust(200, "x") for number in range(6))
    assert "Deploys happen on Tuesday." in memo("wake")
    assert "Deploys happen on Tuesday." in memo("hook", "session-start")

    summarise_all(memo)
    assert "#4-7 summary of 4-7" in memo("zoom", "0-7")
    assert memo("amend", 0, "Deploys happen on Thursday.").startswith("Saved as #8.")
    memo("pin", 8)
    wake = memo("wake")
    assert "Tuesday" not in wake and "Thursday. [pinned]" in wake

    memo("index")
    assert "zebrafish" in memo("search", "door codes")
    memo("redact", 1, "--yes")
    assert not any(b"zebrafish" in data for data in files_of(memo))
    assert "Thursday" in memo.json("search", "when do we deploy")["lines"][0]["text"]
    assert memo("recall", r"fact \d").endswith("6 matches.\n")
    memo("check")
    exported = [json.loads(line) for line in memo("export", "--json").splitlines()]
    assert {"amend", "pin", "redact", "summary"} <= {record["type"] for record in exported}
    assert "Deploys happen on Thursday." in memo("export", "--current")


def files_of(memo):
    return [*contents(memo.store).values(), *contents(memo.base / "cache").values()]


def call_as_a_plugin(memo):
    for argv, expected in (["note", "From a plugin."], b"Saved as #9."), (["wake"], b"a plugin."):
        child = memo.spawn([PLUGINS_PYTHON, memo.client, *argv], cwd="/")
        out, err = child.communicate()
        assert (child.returncode, err) == (0, b"") and expected in out


def sync_encrypted(served, direct):
    folder, key = served.root / "synced", served.root / "memory.key"
    served("sync", "init", folder, "--encrypt", "--key-file", key)
    direct("sync", "join", folder, "--key-file", key)
    direct("note", "The laptop is called heron.")
    direct("sync", "now")
    wait_until(lambda: "The laptop is called heron." in served.texts())  # by the daemon alone
    served("note", "The desktop is called egret.")
    wait_until(lambda: direct("sync", "now") and "The desktop is called egret." in direct.texts())
    assert not re.search(b"heron|egret|Deploys", b"".join(contents(folder).values()))


def summarize(memo, model):
    line = "Uploads on staging work: the nginx body limit is 50 MB."
    model.script(chat(line))
    memo("settings", f"summarizer.url={model.url}", "summarizer.model=small")
    assert line in memo("summarize", "--test")


async def serve_mcp(memo):
    server = mcp.StdioServerParameters(command=str(memo.client), args=["mcp"], env=memo.env)
    async with mcp.Client(server) as client:
        saved = await client.call_tool("note", {"text": f"A tool call in {memo.mode} mode."})
        assert saved.content[0].text.startswith("Saved as #")
        woken = await client.call_tool("wake", {})
        assert f"A tool call in {memo.mode} mode." in woken.content[0].text


def search_by_meaning(installation, version):
    memo = installation.machine
    memo("note", "The office cat is called Miso.")
    if tuple(map(int, version.split(".")[:2])) > NEWEST_WITH_ONNXRUNTIME:
        search_by_words_alone(memo, version.rpartition(".")[0])
        return

    installation.shell(f"{installation.venv}/bin/pip uninstall -qy tokenizers")
    advice = re.search(r"Add it with (.*)", memo("setup", "claude"))[1]
    assert memo.json("status")["meaning"] == "off"
    installation.shell(advice)

    told = re.search(r"\((\d+) MB\) from \S+ to (\S+),", memo("setup", "claude"))
    wait_until(lambda: memo.json("status")["meaning"] == "on", 120)  # by the daemon alone
    files = {path.resolve() for path in Path(told[2]).rglob("*") if path.is_file()}
    assert round(sum(path.stat().st_size for path in files) / 1e6) == int(told[1])
    result = memo.json("search", "our pet")
    assert result["semantic"] and "Miso" in result["lines"][0]["text"]
    assert search_finding(memo)["level"] == "ok"


def search_by_words_alone(memo, python):
    reports = [memo("setup", "claude"), json.dumps(search_finding(memo))]
    assert memo.json("status")["meaning"] == "off"
    memo("settings", "search.semantic=true")
    found = memo.json("search", "office cat")
    assert "Miso" in found["lines"][0]["text"]
    for report in (*reports, found["meaning"], memo("status"), memo.fails("index")):
        assert f"unavailable on Python {python}" in report and "pip install" not in report


def search_finding(memo):
    findings = json.loads(memo.run("doctor", "--json").stdout)
    return next(finding for finding in findings if finding["area"] == "search")
