"""Commands on a project's memory."""

import json
import os
import re
import signal

import pytest

from tests.support.agent import asked_blocks, obey, whole_wake
from tests.support.machine import memory_lines, wait_until
from tests.support.pairs import LONG, contents
from tests.support.repositories import project_of, texts_of
from tests.support.sandbox import linux_only, obeying_file_modes, set_writable
from tests.support.wire import Wire


def fill(memo, folder, count, width=200):
    lines = "".join(f"2026-01-01 {f'{folder.name} {n} '.ljust(width, 'x')}\n" for n in range(count))
    return memo("import", "-", "--here", stdin=lines, cwd=folder)


def test_ids_carry_the_name_and_work_in_any_folder(memo, api, shop):
    assert (
        memo("note", "--here", "port 5432", cwd=api)
        == "Saved as #ledger-api:0. This starts the project ledger-api.\n"
    )
    assert memo("note", "plain", cwd=api) == "Saved as #0.\n"
    assert memo("note", "--project", "Ledger-API", "x") == "Saved as #ledger-api:1.\n"
    project_of(memo, shop)
    amended = memo("amend", "#ledger-api:0", "port 6543", cwd=shop)
    assert amended == "Saved as #ledger-api:2. It replaces #ledger-api:0.\n"
    assert memo("show", "ledger-api:2").splitlines()[0].endswith("[replaced by #ledger-api:2]")
    assert memo("pin", 2, "--here", cwd=api).startswith("Pinned #ledger-api:2.")
    assert memo("zoom", "ledger-api:0-1").startswith("#ledger-api:0 ")
    assert memo("retract", 0, cwd=api) == "Retracted #0.\n"
    assert "show ledger-api:0" in memo.fails("retract", "ledger-api:0")
    assert "Redacted #ledger-api:1" in memo("redact", "ledger-api:1", "--yes")
    assert "different memories" in memo.fails("show", "shop:0", "--here", cwd=api)
    assert "Did you mean ledger-api?" in memo.fails("note", "--project", "ledgr-api", "x")
    assert memory_lines(memo("wake", cwd=api)) == [] and len(memo.json("projects")) == 2
    assert memo.json("note", "--here", "y", cwd=api)["project"] == "ledger-api"


def test_a_wake_has_both_memories_in_one_budget(memo, api, shop):
    memo.fill(f"global {n} ".ljust(200, "x") for n in range(100))
    assert fill(memo, api, 200).startswith("Imported 200 memories, #ledger-api:0 to ")
    fill(memo, shop, 3)

    def shares(output):
        lines = memory_lines(output)
        own = [line for line in lines if not line[1].isdigit()]
        return len(lines) - len(own), len(own)

    first = memo("wake", "--here", cwd=api)
    following = re.search(r"Not awake yet\. Run: \S+ (.*)", first)[1].split()
    memo("note", "later"), memo("note", "--here", "later", cwd=api)
    both = first + memo(*following)
    assert shares(both) == (32, 64) and "shop" not in both and "later\n" not in both
    assert "Global memory" in both and "this project, ledger-api:" in both
    assert "\nYou are awake.\n" in both and asked_blocks(both)[0].startswith("ledger-api:")
    memo("config", "PART_CHARS=90000")
    assert shares(memo("wake", "--here", cwd=shop)) == (93, 3)
    assert shares(whole_wake(memo)) == (96, 0)


@pytest.mark.parametrize(
    ("global_notes", "own_notes", "least", "most"),
    [(90, 90, 0.55, 0.72), (90, 2, 0, 0.1), (2, 90, 0.85, 1)],
)
def test_the_hook_shares_its_bytes(direct, api, global_notes, own_notes, least, most):
    direct.fill(f"global {n} ".ljust(200, "x") for n in range(global_notes))
    fill(direct, api, own_notes)
    output = direct("hook", "session-start", cwd=api)
    own = sum(len(line) for line in memory_lines(output) if line.startswith("#ledger-api:"))
    assert 8000 < len(output.encode()) < 10_000 and least < own / len(output) < most
    assert direct("hook", "session-start", stdin=json.dumps({"cwd": str(api)})) == output
    assert "ledger-api" not in direct("hook", "session-start")


def test_a_damaged_catalog_leaves_the_global_memory(direct, api):
    direct("note", "still here"), project_of(direct, api)
    (direct.store / "projects/catalog.json").write_text("{")
    output = direct("hook", "session-start", cwd=api)
    assert "still here" in output and "project's memory was not loaded" in output
    assert "catalog.json cannot be read" in direct.fails("note", "--here", "x", cwd=api)


def test_an_agent_that_only_notes_here_is_asked_for_all_that_its_hook_shows(direct, api):
    direct.fill(f"global {n} ".ljust(200, "x") for n in range(60))
    for number in range(80):
        direct("hook", "session-start", cwd=api)
        saved = direct("note", "--here", f"{number} ".ljust(200, "x"), cwd=api)
        obey(direct, saved, lambda block: block.ljust(200, "s"))
    assert direct("hook", "session-start", cwd=api).count("not compressed yet") <= 2


def test_naps_name_their_project(memo, api):
    fill(memo, api, 4)
    assert asked_blocks(memo("nap", "--here", cwd=api)) == ["ledger-api:0-1"]
    assert memo("nap") == "Nothing left to compress.\n"
    assert memo("nap", "-", stdin="#ledger-api:0-1: first\n").startswith("ledger-api:0-1 saved.")
    assert "different memories" in memo.fails("nap", "ledger-api:2-3", "a", "0-1", "b")
    assert memo("forget", "ledger-api:0-1").endswith("nap --project ledger-api\n")


def test_a_request_without_a_folder_sees_no_project(served, api):
    project_of(served, api)
    with Wire(served) as wire:
        assert "ledger-api" not in wire.ask("hook", "session-start")["out"]
        assert "cannot be told" in wire.ask("note", "--here", "x")["err"]
        assert "ledger-api" in wire.ask("hook", "session-start", cwd=str(api))["out"]


@pytest.mark.parametrize("is_first", [True, False])
def test_a_note_is_stored_once_when_the_daemon_dies_before_answering(new_machine, api, is_first):
    machine = new_machine("daemon").init()
    before = [] if is_first else ["once"]
    for text in before:
        machine("note", "--here", text, cwd=api)
    machine("daemon", "stop")
    dies_after_writing = (
        "import os, optmemd.frontends.daemon.hosted_store as hosting;"
        "run = hosting._run; hosting._run = lambda jobs: (run(jobs), os._exit(9));"
        "from optmemd.frontends.daemon.main import main; main()"
    )
    daemon = machine.spawn([machine.program.with_name("python"), "-c", dies_after_writing])
    wait_until(machine.socket.exists)
    saved = machine("note", "--here", "once", cwd=api)
    assert daemon.wait(10) == 9 and saved.startswith(f"Saved as #ledger-api:{len(before)}.\n")
    assert texts_of(machine, "--project", "ledger-api") == [*before, "once"]


def test_a_frozen_daemon_does_not_repeat_a_note_that_went_direct(served, api):
    project_of(served, api)
    pid = served.daemon_pid()
    os.kill(pid, signal.SIGSTOP)
    served("note", "--here", "once", cwd=api)
    os.kill(pid, signal.SIGCONT)
    served("note", "--here", "next", cwd=api)
    assert texts_of(served, "--project", "ledger-api")[1:] == ["once", "next"]


@linux_only
def test_a_read_only_sandbox_reads_both(direct, api, shop):
    direct("note", f"global {LONG}"), fill(direct, api, 3)
    set_writable(direct.store, False)
    before, confined = contents(direct.store), {"preexec_fn": obeying_file_modes}
    for argv in (["wake", "--here"], ["hook", "session-start"]):
        assert len(memory_lines(direct(*argv, cwd=api, **confined))) == 4
    for folder in (api, shop):
        assert "writable" in direct.fails("note", "--here", "x", cwd=folder, **confined)
    assert contents(direct.store) == before


def test_the_original_can_use_a_projects_store(direct, api, original):
    project_of(direct, api)
    direct.env["MEMORY_DIR"] = direct.json("projects")[0]["store"]
    assert original(direct, "note", "by the original").stdout.startswith("Saved as #1.")
    del direct.env["MEMORY_DIR"]
    assert "#ledger-api:1" in direct("wake", "--here", cwd=api)
