"""A session's course in the makers' own harnesses: compaction, resuming and subagents.

Opt in with the variables that .ci/install-harnesses prints.
"""

import json
import re

import pytest

from tests.harnesses import test_real_harnesses as basics
from tests.harnesses.test_real_harnesses import (
    AWKWARD,
    NOTES,
    add_settings,
    arrivals,
    delegating,
    runs_unrelated,
    saves_a_note,
    taught_note,
    with_server,
)
from tests.support.agent import summarise_all
from tests.support.harnesses import Claude, Codex, Gemini, OpenCode, Pi, offers_tools, strings_in
from tests.support.model import codex_calls, codex_runs, with_full_context

user = basics.user

WAKE = "Below is this session's wake"
REMINDER = "Worth a note?"
KESTREL = "How do we rotate the kestrel webhook signing keys?"


class ScriptingCodex(Codex):
    """With a model that reaches its tools only through JavaScript, as most of Codex's do."""

    def arguments(self, prompt, flags):
        return super().arguments(prompt, ["--model", "gpt-6.3-astra", *flags])

    def calls(self, tool, argument):
        return codex_runs(f"text(await tools.{tool}({json.dumps(argument)}))")

    def shell(self, command):
        return self.calls("exec_command", {"cmd": command, "login": False})

    def create(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path.name}\n+new\n*** End Patch"
        return self.calls("apply_patch", patch)


def bury(user, notes):
    """Saves notes that the wake will not show."""
    user.fill([*notes, *(f"Filler {n} ".ljust(200, "x") for n in range(128 - len(notes)))])
    summarise_all(user)
    user("config", "WAKE_LINES=12")


def test_codex_in_javascript_mode_gets_the_wake_and_each_note(user, model):
    codex = ScriptingCodex(user, model)
    bury(user, NOTES.values()), user("setup", "codex")
    (codex.project / "ledger_totals.py").write_text("old\n")
    error = "echo 'ImportError: libzmq.so.5: cannot open shared object file'"
    steps = [
        (codex.shell(error), ""),
        (codex.shell(f"{error} >&2; exit 3"), "error"),
        (codex.read(codex.project / "ledger_totals.py"), "read"),
        (codex.create(codex.project / "invoice_schema.sql"), "edit"),
    ]
    script = {"kestrel": [step for step, _ in steps]}
    requests = codex.play(script, ["--sandbox", "workspace-write"], KESTREL)
    assert strings_in(requests[0].body).count(WAKE) == 1
    assert arrivals(requests) == ["prompt", *(name for _, name in steps)]


def test_codex_in_javascript_mode_may_save_a_note_and_no_more(user, model):
    codex = ScriptingCodex(user, model)
    user("setup", "codex")
    assert saves_a_note(codex) and not runs_unrelated(codex)
    codex.session(f"{user.client} redact 0 --yes")
    assert user.texts() == [AWKWARD]


def test_codex_in_javascript_mode_keeps_a_subagent_from_writing_through_mcp(user, model):
    codex = ScriptingCodex(user, model)
    with_server(codex), user("setup", "codex")

    def note(text):
        return codex.calls("mcp__optmem__note", {"text": text, "scope": "global"})

    scripts = {"MAINTASK": [*handing_over(codex), note("main")], "SUBTASK": [note("subagent")]}
    seen = strings_in([request.body for request in codex.play(scripts)])
    assert user.texts() == ["main"] and "may read the memory but not write it" in seen


def handing_over(harness):
    if not isinstance(harness, ScriptingCodex):
        return delegating(harness)
    task = {"task_name": "part", "message": "SUBTASK", "fork_turns": "none"}
    return [
        codex_calls("spawn_agent", "collaboration", **task),
        codex_calls("wait_agent", "collaboration", timeout_ms=60_000),
    ]


@pytest.mark.parametrize("kind", [Claude, Codex, ScriptingCodex, OpenCode])
def test_a_subagent_gets_notes_but_no_reminder_and_cannot_write(user, model, kind):
    harness = kind(user, model)
    bury(user, [NOTES["read"], "The old fact."]), user("setup", harness.name)
    (harness.project / "ledger_totals.py").write_text("old\n")

    def mending(name):
        (harness.project / f"{name}.sh").write_text(f"test -e {name} || {{ echo no; exit 1; }}\n")
        run = f"sh {name}.sh"
        return list(map(harness.shell, [run, run, f"touch {name}", run]))

    scripts = {
        "MAINTASK": [*handing_over(harness), *mending("mine"), taught_note(harness, "main")],
        "SUBTASK": [
            *mending("its"),
            harness.read(harness.project / "ledger_totals.py"),
            harness.shell(f"{user.client} recall 'old fact'"),
            taught_note(harness, "subagent"),
        ],
    }
    flags = ["--allowedTools", "Bash,Read"] if kind is Claude else []
    flags += ["--sandbox", "workspace-write"] if isinstance(harness, Codex) else []
    contexts = [strings_in(request.body) for request in harness.play(scripts, flags)]
    parents, subagents = contexts[-1], [each for each in contexts if "MAINTASK" not in each][-1]
    assert NOTES["read"] in subagents and "The old fact." in subagents
    assert re.search("may read the memory but not write it|may only read the memory", subagents)
    assert user.texts()[128:] == ["main"] and (harness.project / "its").exists()
    assert REMINDER in parents and REMINDER not in subagents


def resuming(harness):
    """The flags that go on with the latest session."""
    if isinstance(harness, Codex):
        return ["resume", "--last"]
    return ["--resume", "latest"] if isinstance(harness, Gemini) else ["--continue"]


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini, OpenCode, Pi])
def test_a_resumed_session_has_one_wake_and_what_has_changed(user, model, kind):
    harness = kind(user, model)
    user.fill(["It stays.", "It is wrong."]), user("setup", harness.name)
    harness.play({"MAINTASK": [harness.says("AN EARLIER ANSWER")]})
    user("note", "It is new."), user("amend", 1, "It is right.")
    context = harness.session(flags=resuming(harness))
    assert "AN EARLIER ANSWER" in context
    once = [WAKE, "It stays.", "It is new.", "It is right."]
    assert [context.count(text) for text in once] == [1] * len(once)
    assert ("It is wrong." in context) == ("It is wrong. [replaced by #3]" in context)


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_session_from_before_the_setup_wakes_when_it_is_resumed(user, model, kind):
    harness = kind(user, model)
    harness.play({"MAINTASK": [harness.says("AN EARLIER ANSWER")]})
    user("setup", harness.name)
    context = harness.session(flags=resuming(harness))
    assert "AN EARLIER ANSWER" in context and context.count(WAKE) == 1


@pytest.mark.parametrize("kind", [Claude, Codex, OpenCode, Pi])
def test_a_new_wake_follows_a_compaction(user, model, kind):
    harness, later = kind(user, model), []
    if kind is Codex:
        harness.configure(top="model_auto_compact_token_limit = 100000")
    elif kind is OpenCode:
        limited = {"models": {"m": {"limit": {"context": 100_000, "output": 1000}}}}
        harness.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"provider": {"scripted": limited}})
    elif kind is Pi:  # its system prompt changes only at a prompt
        add_settings(harness, {"compaction": {"keepRecentTokens": 1}})
        later = ["Go on."]
    bury(user, [NOTES["prompt"]]), user("setup", harness.name)
    note = harness.shell(f"{user.client} note --global 'It came later.'")
    steps = [harness.shell("echo one"), harness.shell("echo two"), with_full_context(note)]
    model.answer = lambda request: (
        steps.pop(0) if steps and offers_tools(request) else harness.says("THE GIST")
    )
    harness.launch(*harness.arguments(KESTREL, ()), *later)
    first, *_, last = (strings_in(each.body) for each in model.requests if offers_tools(each))
    assert WAKE in first and NOTES["prompt"] in first
    assert "THE GIST" in last and last.count(WAKE) == 1
    assert re.search(r"(?m)^#128 \S+ It came later\.$", last)
    if kind is OpenCode:  # another provider's model may compact
        others = strings_in([each.body for each in model.requests if not offers_tools(each)])
        assert "echo two" in others
        assert not any(text in others for text in (WAKE, "memory is OptMem", NOTES["prompt"]))
