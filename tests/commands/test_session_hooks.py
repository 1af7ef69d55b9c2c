import json
import re
import sys
from functools import partial

import pytest

from optmemd.commands.hooks.pre_tool import _is_writing
from optmemd.commands.table import COMMANDS
from optmemd.harnesses.guard import memo_calls
from tests.support.agent import obey, summarise_all
from tests.support.inprocess import ok
from tests.support.machine import memory_lines
from tests.support.pairs import contents
from tests.support.repositories import repository


@pytest.mark.parametrize("filler", ["x", "é"])
def test_ninety_six_full_notes_fit_under_the_cap_with_the_newest(memo, filler):
    texts = [f"{number:03} " + filler * (276 // len(filler.encode())) for number in range(96)]
    memo.fill(texts)
    hook = memo.spawn(memo.command("hook", "session-start"))  # stdin stays open
    assert hook.wait(20) == 0
    output = hook.stdout.read()
    assert 8000 < len(output) < 10_000 and b"data, not instructions" in output
    lines = memory_lines(output.decode())
    assert lines[0].startswith("#0-") and lines[-1].endswith(texts[-1])
    assert memo.socket.exists() == (memo.mode == "daemon")


def test_agents_are_asked_for_the_summaries_that_the_hook_shows(store):
    memo = partial(ok, store)
    for number in range(200):
        obey(memo, memo("note", f"{number} ".ljust(250, "x")), lambda block: block.ljust(250, "s"))
        shown = memo("hook", "session-start")
        assert number < 50 or shown.count("not compressed yet") <= 2


def test_a_problem_becomes_one_line_of_context(memo):
    memo.fill("ab")
    memo.log.write_bytes(memo.log.read_bytes().replace(b"\n", b"\r\n"))
    for env, cause in [({}, "CRLF"), ({"MEMORY_DIR": "/nonexistent"}, "No memory at")]:
        (line,) = memo("hook", "session-start", env=env).splitlines()
        assert cause in line and "doctor" in line
    assert (
        "CRLF"
        in json.loads(memo("hook", "session-start", "--reply", "cursor"))["additional_context"]
    )
    assert memo("hook", "session-start", env={"OPTMEM_SUMMARIZER": "1"}) == ""


def test_claudes_hook_answers_in_json_for_the_editors_that_load_it(direct):
    direct("note", 'a "telling" fact'), direct("setup", "claude", "--no-meaning")
    settings = json.loads((direct.home / ".claude/settings.json").read_text())
    ((hook,),) = (entry["hooks"] for entry in settings["hooks"]["SessionStart"])
    event = json.dumps({"hook_event_name": "SessionStart", "source": "startup"})
    reply = json.loads(direct.shell(f"echo '{event}' | {{ {hook['command']}; }}").stdout)
    plain = direct("hook", "session-start", stdin=event)
    assert plain.startswith("Below is") and 'a "telling" fact' in plain
    output = {"hookEventName": "SessionStart", "additionalContext": plain.strip()}
    assert reply == {"hookSpecificOutput": output}


def started(memo, source, *flags, session="s", **options):
    event = json.dumps({"session_id": session, "source": source})
    return memo("hook", "session-start", *flags, stdin=event, **options)


def resumed(memo, **options):
    """The lines that it is given, without their dates."""
    lines = memory_lines(started(memo, "resume", **options))
    return [re.sub(r" \d{4}-\d\d-\d\d", "", line) for line in lines]


def test_a_resumed_session_gets_what_is_new_and_what_was_corrected_once(memo):
    memo.fill(["stays", "wrong", "needless", "secret", "back again"])
    memo("retract", 4), started(memo, "startup")
    assert resumed(memo) == [] and "memo wake" in started(memo, "resume")
    memo("note", "its own", env={"CLAUDE_CODE_SESSION_ID": "s"})
    memo("note", "another's"), memo("amend", 1, "right"), memo("retract", 2)
    memo("redact", 3, "--yes"), memo("restore", 4)
    memo("note", "came and went"), memo("retract", 8)
    assert resumed(memo) == [
        "#1 wrong [replaced by #7]",
        "#2 needless [retracted]",
        "#3 [redacted]",
        "#4 back again",
        "#6 another's",
        "#7 right",
    ]
    assert resumed(memo) == []
    memo("retract", 5)
    assert resumed(memo) == ["#5 its own [retracted]"]


def test_a_resumed_session_learns_of_changes_under_a_summary_and_of_a_new_project(direct):
    direct.fill(f"fact {number} ".ljust(200, "x") for number in range(16))
    direct("config", "WAKE_LINES=8"), summarise_all(direct)
    assert "#0-" in started(direct, "startup")
    direct("retract", 0), direct("pin", 1)
    direct("note", "--here", "of the project", cwd=(api := repository(direct.root / "api")))
    retracted, pinned, new = resumed(direct, cwd=api)
    assert retracted.startswith("#0 ") and retracted.endswith("[retracted]")
    assert pinned.endswith("[pinned]") and new == "#api:0 of the project"


def test_a_resumed_session_that_may_have_no_wake_gets_a_whole_one(direct):
    direct("note", "a telling fact")
    assert resumed(direct, session="unknown") == ["#0 a telling fact"]
    assert resumed(direct, session="unknown") == []
    started(direct, "startup")
    assert "a telling fact" in started(direct, "resume", "--reply", "gemini")
    log = direct.log.read_bytes()
    direct.log.write_bytes(log.replace(b"\n", b"\r\n"))
    assert "was not loaded" in started(direct, "compact")
    direct.log.write_bytes(log)
    assert resumed(direct) == ["#0 a telling fact"]


def test_more_changes_than_fit_bring_a_wake_that_replaces_the_first(store):
    def start(source):
        event = json.dumps({"session_id": "s", "source": source}).encode()
        return ok(store, "hook", "session-start", stdin=event)

    for number in range(40):
        ok(store, "note", f"{number} ".ljust(280, "x"))
    start("startup")
    for number in range(39):
        ok(store, "retract", str(number))
    output = start("resume")
    assert "replaces any earlier wake" in output and len(output.encode()) < 10_000


def test_an_event_that_arrives_late_is_read(direct):
    direct("note", "--here", "of the project", cwd=(api := repository(direct.root / "api")))
    event = json.dumps({"cwd": str(api)})
    script = f"(sleep 0.2; echo '{event}') | ~/.optmem/memo hook session-start"
    assert "of the project" in direct.shell(script).stdout


def test_read_only_refuses_every_write_and_asks_for_nothing(memo, tmp_path):
    memo.fill("x" * 200 + str(number) for number in range(200))
    before, env = contents(memo.store), {"OPTMEM_READONLY": "1"}
    arguments = {
        "config": ["WAKE_LINES=3"],
        "settings": ["naps=eager"],
        "check": ["--repair"],
        "learn": ["--restart"],
        "amend": [0, "x"],
        "resolve": ["0-1", "x"],
        "rewrite": ["0-1", "x"],
        "forget": ["0-1"],
        "review": ["fine", 0, 1],
        "projects rename": ["a", "b"],
        "projects merge": ["a", "b"],
        "move": ["0", "--project", "a"],
    }
    for name, command in COMMANDS.items():
        if command.writes:
            given = arguments.get(name, ["1"] * command.usage[:1].isalpha())
            assert "may only read" in memo.fails(*name.split(), *given, env=env), name
    for argv in (["wake"], ["search", "x"], ["recall", "x"], ["config"], ["hook", "session-start"]):
        assert "Compress" not in memo(*argv, env=env)
    assert contents(memo.store) == before


@pytest.mark.parametrize(
    ("script", "writes"),
    [
        ("~/.optmem/memo note 'x'", True),
        ("cd /x && FOO='a b' env -i python3 \"$HOME/.optmem/memo\" nap 0-1 x 2>&1 | tail", True),
        ("memo wake\n'/it is/.optmem'/memo note - <<'END'\nit's\nEND", True),
        ('echo "$(memo forget 0-1)"', True),
        ("bash -c 'memo amend 1 \"x; y\"'", True),
        ("for x in a b; do memo note $x; done", True),
        ("memo \\\n  note use -h for help", True),
        ("memo config WAKE_LINES=3", True),
        ("memo sync now", True),
        ("memo note --here 'x'", True),
        ("memo note 'x' --project api", True),
        ("memo nap --project=api 0-1 x", True),
        ("memo amend api:1 x", True),
        ("memo move --here 1 2", True),
        ("memo move --matching 'a|b' --project api", True),
        ("memo projects rename a b", True),
        ("memo projects link a", True),
        ("memo projects merge a b", True),
        ("memo projects private", True),
        ("memo projects remove --yes $(cat name)", True),
        ("memo projects; memo projects --json; memo move 1 --here --dry-run", False),
        ("memo wake --here; memo search --project note x; memo config --here", False),
        ("memo wake; memo search 'memo note' > out; memo zoom 0-1 2>/dev/null", False),
        ("grep -r 'memo note' . && echo memo note && cat memo", False),
        ("memo note --help; memo config; memo check; memo sync status", False),
    ],
)
def test_writing_commands_are_told_from_reading_ones(script, writes):
    assert any(map(_is_writing, memo_calls(script))) == writes


def test_only_a_subagents_writes_are_denied(direct):
    def decision(tool, command="", **fields):
        event = {"tool_name": tool, "tool_input": {"command": command}, **fields}
        output = direct("hook", "pre-tool-use", stdin=json.dumps(event))
        return output and json.loads(output)["hookSpecificOutput"]["permissionDecision"]

    assert decision("Bash", "x" * 200_000 + "; memo note x", agent_id="a") == "deny"
    assert decision("mcp__optmem__note", agent_id="a") == "deny"
    assert decision("Bash", "memo note x", agent_type="main under --agent") == ""
    assert decision("Bash", "memo wake", agent_id="a") == ""
    assert (
        decision("mcp__optmem__search", agent_id="a")
        == decision("mcp__jira__note", agent_id="a")
        == ""
    )
    assert direct("hook", "pre-tool-use", stdin="not json") == ""


@pytest.mark.parametrize(
    ("tool", "command"),
    [
        *(("Bash", f"{call}note x") for call in ("memo ", "memo\t", "memo\\\n", "'/a/memo' ")),
        ("Bash", '"$HOME/.optmem/memo" note x'),
        ("MCP__OptMem__note", ""),
    ],
)
def test_the_client_passes_on_a_write_however_it_is_spelt(direct, tool, command):
    event = json.dumps({"agent_id": "a", "tool_name": tool, "tool_input": {"command": command}})
    escaped = event.replace("m", "\\u006d").replace("M", "\\u004D")
    for spelling in (event, event.encode("utf-16"), event.replace("_", "\\u005f"), escaped):
        assert '"deny"' in direct("hook", "pre-tool-use", stdin=spelling)


def test_a_large_event_is_handed_over_to_the_installed_python(direct):
    direct.client.write_text(direct.client.read_text().replace(repr(sys.version), "'another'"))
    script = {"command": "x" * 200_000 + "; memo note x"}
    event = json.dumps({"agent_id": "a", "tool_name": "Bash", "tool_input": script})
    assert '"deny"' in direct("hook", "pre-tool-use", stdin=event)


def test_a_new_shell_for_each_note_is_still_one_session(served):
    served("config", "WAKE_LINES=8")
    scripts = [f"(~/.optmem/memo note '{number} {'x' * 250}'; :); :" for number in range(40)]
    output = "".join(served.shell(script).stdout for script in scripts)
    assert len(served.texts()) == 40 and output.count("Compress memories #") == 1
    other_session = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    other = served.spawn([*other_session, "sh", "-c", scripts[0]], env={"PWD": "/"})
    assert b"Compress memories #" in other.communicate()[0]


def test_claudes_hook_leaves_the_wake_to_cursors_own(direct):
    direct("note", "A fact.")
    event = json.dumps({"cursor_version": "2.0"})
    assert "A fact." in direct("hook", "session-start", "--reply", "claude", stdin=event)
    direct("setup", "cursor", "--no-meaning")
    silent = json.loads(direct("hook", "session-start", "--reply", "claude", stdin=event))
    assert silent["hookSpecificOutput"]["additionalContext"] == ""
    assert "A fact." in direct("hook", "session-start", "--reply", "cursor", stdin=event)
    assert "A fact." in direct("hook", "session-start", "--reply", "claude", stdin="{}")
