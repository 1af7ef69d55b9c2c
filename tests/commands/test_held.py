"""--before: a note that is held in front of a command."""

import json
import shutil

import pytest

from optmem_client import may_be_held
from tests.frontends.test_imports import imports_of
from tests.support.pairs import settle
from tests.support.repositories import repository

NOTE, APPLY = "Select the workspace first.", "cd infra\nterraform apply -auto-approve"


def event(command, session="s", **fields):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "session_id": session}
    return json.dumps(call | fields)


def refusal(machine, command=APPLY, session="s", **fields):
    sent = event(command, session, **fields)
    return machine("hook", "pre-tool-use", "--reply", "text", stdin=sent)


def with_result(machine, session):
    sent = event(APPLY, session, tool_response={"stdout": "ok"})
    return machine("hook", "tool", "--reply", "text", stdin=sent)


def is_listed(machine):
    return may_be_held(event(APPLY).encode(), str(machine.store))


def test_it_is_refused_once_in_each_session(memo):
    memo("note", NOTE, "--before", "terraform apply", "--before", "make ship")
    assert refusal(memo, "echo 'terraform apply'") == refusal(memo, "terraform plan") == ""
    assert f" {NOTE}\n" in refusal(memo) and "A command" in memo("why")
    assert refusal(memo) == refusal(memo, "make ship") == with_result(memo, "s") == ""
    output = json.loads(memo("hook", "pre-tool-use", stdin=event("make ship", agent_id="a")))
    assert output["hookSpecificOutput"]["permissionDecision"] == "deny"
    output = memo("hook", "pre-tool-use", "--reply", "gemini", stdin=event("make ship", "g"))
    assert json.loads(output)["decision"] == "deny"


def test_a_session_that_has_the_note_is_not_stopped(direct):
    direct("note", NOTE, "--before", "terraform apply", env={"CLAUDE_CODE_SESSION_ID": "writer"})
    direct("hook", "session-start", stdin=json.dumps({"session_id": "woken"}))
    assert refusal(direct, session="writer") == refusal(direct, session="woken") == ""


def test_a_second_try_passes_however_many_notes_there_are(direct):
    for number in range(22):
        direct("note", f"{number} ".ljust(280, "x"), "--before", "terraform apply")
    assert 6000 < len(refusal(direct)) < 9000 and refusal(direct) == ""


def test_what_cannot_be_refused_once_runs_and_gets_the_note_with_its_result(direct):
    direct("note", NOTE, "--before", "terraform apply")
    assert refusal(direct, session="") == "" and NOTE in with_result(direct, "")
    assert NOTE in with_result(direct, "never asked") and not with_result(direct, "never asked")
    shutil.rmtree(direct.base / "cache"), (direct.base / "cache").write_text("")
    assert refusal(direct) == "" and NOTE in with_result(direct, "s")
    (direct.base / "cache").unlink(), direct("settings", "hooks.commands=false")
    assert refusal(direct) == with_result(direct, "s") == ""


def test_the_client_alone_passes_other_commands(direct):
    direct("note", NOTE, "--before", "git push")
    sent = event("git status && ls").encode()
    loaded = imports_of(direct, direct.client, "hook", "pre-tool-use", stdin=sent)
    assert loaded - imports_of(direct, "-c", "import _socket, gc") == {"optmem_client"}


def test_it_follows_the_note_through_sync_corrections_and_erasure(pair):
    first, second = pair
    first("note", "old", "--before", "terraform apply"), first("amend", 0, NOTE), settle(*pair)
    assert NOTE in (reason := refusal(second, session="1")) and " old" not in reason
    first("retract", 1), settle(*pair)
    assert refusal(second, session="2") == ""
    first("restore", 1), settle(*pair)
    assert NOTE in refusal(second, session="3")
    first("redact", 1, "--yes"), settle(*pair)
    assert not is_listed(first) and not is_listed(second) and refusal(second, session="4") == ""
    first("note", "past", "--before", "terraform apply", "--until", "2001-01-01")
    assert refusal(first) == ""


def test_a_projects_note_holds_there_alone_and_goes_with_it(direct):
    api, shop = (repository(direct.root / name) for name in ("api", "shop"))
    direct("note", NOTE, "--before", "terraform apply"), direct("move", 0, "--here", cwd=api)
    assert refusal(direct, cwd=str(shop)) == "" and NOTE in refusal(direct, cwd=str(api))
    direct("projects", "remove", "api", "--yes")
    assert not is_listed(direct)


def test_a_lost_list_is_made_again(direct):
    direct("note", NOTE, "--before", "terraform apply")
    shutil.rmtree(direct.store / ".commands-1"), direct("hook", "session-start")
    assert NOTE in refusal(direct)


@pytest.mark.parametrize("command", ["a | b", "echo 'open", "# nothing"])
def test_only_a_simple_command_is_taken(direct, command):
    assert "one simple command" in direct.fails("note", NOTE, "--before", command)


def test_a_note_that_a_command_saved_does_not_come_back(direct):
    direct("note", NOTE, "--before", "terraform apply")
    saved = event("~/.optmem/memo note x", tool_response="Saved as #0.")
    direct("hook", "tool", stdin=saved)
    assert refusal(direct) == "" and refusal(direct, session="other")
