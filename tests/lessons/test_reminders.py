"""When a hook asks whether something is worth a note."""

import json

import pytest

from tests.benchmarks.lessons import prompts, rates
from tests.support.leaks import SECRET, traces

RULE = "I told you before, never touch docs/ in a bugfix. Remember that"
TASK = "Add pagination to the list of orders."
START = "Worth a note?"


def prompt(machine, text=RULE, session="s", env=None, **fields):
    sent = json.dumps({"prompt": text, "session_id": session, **fields})
    return machine("hook", "prompt", "--reply", "text", stdin=sent, env=env or {})


def ran(machine, command, error="", output="ok", **fields):
    outcome = {"error": error} if error else {"tool_response": {"stdout": output}}
    event = {"tool_name": "Bash", "tool_input": {"command": command}, "session_id": "s"}
    return machine("hook", "tool", "--reply", "text", stdin=json.dumps(event | outcome | fields))


def test_a_rule_gets_one_line_three_times_at_most_and_no_text_is_kept(memo):
    assert prompt(memo, TASK) == ""
    first, second = prompt(memo, f"{RULE}, {SECRET}"), prompt(memo)
    memo("hook", "session-start", stdin=json.dumps({"session_id": "s", "source": "compact"}))
    assert first.startswith(START) and first.count("\n") == 1 and second == first == prompt(memo)
    assert prompt(memo) == "" and prompt(memo, session="another") == first
    assert traces(memo.base) == []


def test_a_command_that_failed_repeatedly_and_now_works(direct):
    assert ran(direct, "make build", "Exit code 1\nno") == ran(direct, "make build") == ""
    ran(direct, "make build", "Exit code 1"), ran(direct, "make build | tail", output="error: no")
    assert ran(direct, "make clean") == ran(direct, "cat Makefile") == ""
    assert ran(direct, "cd api && CC=clang make build -j1").startswith(START)
    assert ran(direct, "make build") == ""
    ran(direct, "grep x y", "Exit code 1"), ran(direct, "grep x z", "Exit code 1")
    assert ran(direct, "grep x w") == ""


def test_a_long_session_is_asked_once_unless_it_has_saved(direct):
    assert [START in prompt(direct, TASK) for _ in range(14)] == [False] * 11 + [True, False, False]
    prompt(direct, TASK, "saver"), direct("note", "a fact", env={"CLAUDE_CODE_SESSION_ID": "saver"})
    assert not any(START in prompt(direct, TASK, "saver") for _ in range(13))


@pytest.mark.parametrize("writer", ["s", "", "another"])
def test_a_session_that_has_just_saved_is_left_alone(direct, writer):
    direct("note", "an older fact"), prompt(direct, TASK)
    direct("note", "a fact", env={"CLAUDE_CODE_SESSION_ID": writer} if writer else {})
    assert (START in prompt(direct)) == (writer == "another")
    assert START in prompt(direct)


def test_who_cannot_save_is_not_asked_and_a_setting_turns_it_off(memo):
    assert prompt(memo, agent_id="a") == prompt(memo, is_subagent=True) == ""
    assert prompt(memo, env={"OPTMEM_READONLY": "1"}) == prompt(memo, permission_mode="plan") == ""
    memo("settings", "hooks.prompt=false")
    assert START in prompt(memo)
    memo("settings", "hooks.reminders=false")
    assert prompt(memo) == ""


def test_it_fits_beside_the_notes(direct):
    for number in range(8):
        direct("note", f"A bugfix must never touch docs, case {number}. ".ljust(280, "x"))
    direct.fill(f"Filler {number}" for number in range(200))
    *notes, last = (answer := prompt(direct)).splitlines()
    assert len(notes) > 4 and last.startswith(START) and len(answer.encode()) <= 2500


def test_the_judge_keeps_its_quality_on_unseen_prompts():
    caught, false_alarms = rates([each for each in prompts("unseen.jsonl") if len(each) == 2])
    assert caught >= 0.85 and false_alarms <= 0.03
