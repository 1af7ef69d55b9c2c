"""Short samples in the shapes that the real harnesses send."""

import json

import pytest

from optmemd.harnesses.events import event_of


def moment(**fields):
    return event_of(json.dumps({"session_id": "s", "cwd": "/repo", **fields}).encode())


def after(tool, given, **fields):
    return moment(tool_name=tool, tool_input=given, **fields)


def after_gemini(lines):
    content = f"<untrusted_context>\n{lines}\nProcess Group PGID: 9\n</untrusted_context>"
    return after("run_shell_command", {"command": "make"}, tool_response={"llmContent": content})


def test_a_prompt_is_what_the_user_wrote():
    found = moment(hook_event_name="BeforeAgent", prompt="<hook_context>a\n</hook_context>\n\nGo")
    assert found[:6] == ("prompt", "Go", (), "s", "/repo", "BeforeAgent")
    assert moment(prompt="Go", source="sdk").text == "Go"
    assert moment(prompt="Go", source="system") is None
    assert moment(prompt="<task-notification>\n<status>completed</status>") is None


def test_each_subagent_has_a_session_of_its_own():
    agents = [{}, {"agent_id": "a"}, {"agent_id": "b"}]
    assert len({moment(prompt="Go", **agent).session for agent in agents}) == 3


def test_a_failure_in_claude_code():
    make = {"command": "make"}
    assert after("Bash", make, error="Exit code 2\nno rule")[:2] == ("error", "make\nno rule")
    assert after("Bash", make, error="Exit code 2").kind == "command"
    assert after("Bash", make, error="Interrupted", is_interrupt=True).kind == "command"
    assert (
        after("Bash", make, tool_response={"stdout": "error: none", "stderr": ""}).kind == "command"
    )


def test_a_failure_in_gemini_cli():
    assert after_gemini("Output: no\nrule\nExit Code: 2")[:2] == ("error", "make\nno\nrule")
    assert after_gemini("Output: (empty)\nExit Code: 1").kind == "command"
    assert after_gemini("Output: the log says\nExit Code: 2\nand no more").kind == "command"


def test_a_failure_in_codex_is_looked_up_in_its_transcript(tmp_path):
    def record(call, code, output):
        item = {"id": call, "aggregated_output": output, "exit_code": code}
        return json.dumps({"type": "event_msg", "payload": {"item": item}})

    def after_codex(call, path=tmp_path / "rollout.jsonl"):
        fields = {"tool_response": "no rule", "tool_use_id": call, "transcript_path": str(path)}
        return after("Bash", {"command": "make"}, **fields)

    lines = ["x" * 3_000_000, record("call_1", 2, ""), record("call_2", 0, "call_1"), '{"call_1']
    (tmp_path / "rollout.jsonl").write_text("\n".join(lines))
    assert after_codex("call_1")[:2] == ("error", "make\nno rule")
    others = after_codex("call_2"), after_codex("call_3"), after_codex("call_1", tmp_path)
    assert {each.kind for each in others} == {"command"}


def test_the_files_of_a_tool():
    assert after("Edit", {"file_path": "/else/a.py"})[:3] == ("file", "", ("/else/a.py",))
    assert after("read_file", {"file_path": "./src/a.py"}).files == ("/repo/src/a.py",)
    assert after("NotebookEdit", {"notebook_path": "/a.ipynb"}).files == ("/a.ipynb",)
    patch = "*** Update File: a b.py\n*** Move to: c.py\n+*** Add File: no\n*** Delete File: d\n"
    found = after("apply_patch", {"command": patch}, tool_response="Exit code: 0")
    assert found.files == ("/repo/a b.py", "/repo/c.py", "/repo/d")
    assert after("Glob", {"pattern": "*.py"}) is None


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("cat a.py 'b c.py'", ["a.py", "b c.py"]),
        ("sed -n '1,80p' a.py && head -n 20 b.py\ntail -n +3 c.py", ["a.py", "b.py", "c.py"]),
        ("nl -ba a.py | sed -n '5,9p'", ["a.py"]),
        ("cat a.py 2>/dev/null > b.py", ["a.py"]),
        ("cat $FILE *.py; echo cat a.py; sed s/a/b/ c.py", []),
        ("python <<END\ncat a.py\nEND", []),
        ("cat 'a.py", []),
        ("cd src && cat a.py", ["src/a.py"]),
    ],
)
def test_the_files_that_a_command_prints(command, names):
    found = after("Bash", {"command": command}, tool_response="text")
    assert list(found.files if found else []) == [f"/repo/{name}" for name in names]


@pytest.mark.parametrize(
    "event",
    [
        b"",
        b"\xff",
        b"[]",
        b"null",
        b"[" * 5000,
        b'{"prompt": 1}',
        b'{"prompt": "cut o',
        b'{"tool_name": "Read", "tool_input": {"file_path": 1}}',
        b'{"tool_name": "Bash", "tool_input": null, "error": "x"}',
    ],
    ids=lambda event: repr(event[:20]),
)
def test_what_cannot_be_read_is_no_moment(event):
    assert event_of(event) is None


@pytest.mark.parametrize(
    "prompt",
    [
        "<ide_opened_file>The user opened a.py.</ide_opened_file> round it",
        '<system-reminder a="b">x</system-reminder>\n<ide_selection>y</ide_selection>round it',
        "round it\n\n<environment_details>\n# Open tabs\n</environment_details>",
        "<additional_data>a.py</additional_data>\n<user_query>round it</user_query>",
        "<command-name>/fix</command-name><command-args>round it</command-args>",
        "# Context from my IDE setup:\n## Active file: a.py\n\n## My request for Codex:\nround it",
        "round it\n--- Content from referenced files ---\nContent from @a.py:\nx",
        'Sender (untrusted metadata):\n```json\n{"a": 1}\n```\n[Sat 2026-03-07 18:53 EST] round it',
        "[Image #1] round it [Pasted text #2 +40 lines]",
    ],
)
def test_what_a_harness_wraps_around_a_prompt_is_left_out(prompt):
    assert moment(prompt=prompt).text == "round it"


@pytest.mark.parametrize(
    "prompt",
    ["<div>a</div> is off", "is <my-tag>a</my-tag> valid?", "<order-form> hangs", "[WIP] 2 fixes"],
)
def test_what_the_user_quotes_stays(prompt):
    assert moment(prompt=prompt).text == prompt
    assert "disk full" in moment(prompt="<error_log>disk full</error_log> why?").text


@pytest.mark.parametrize(
    ("command", "output", "has_failed"),
    [
        ("pytest 2>&1 | tail -20", "E   ImportError: libzmq", True),
        ("cd api && (make; true) | head", "make: *** [all] Error 2", True),
        ("cargo build || true", "error[E0432]: unresolved import", True),
        ("npm test; echo done", "Tests: 2 failed, 9 passed", True),
        ("pytest | tail", "12 passed, 0 failed, no errors", False),
        ("cd api; grep -r Error . | head", "ImportError: libzmq", False),
        ("git log | cat", "Fix ImportError: libzmq", False),
        ("make && ./report", "ImportError: libzmq", False),
    ],
)
def test_a_failure_whose_exit_code_is_hidden(command, output, has_failed):
    found = [
        after("Bash", {"command": command}, tool_response={"stdout": output, "stderr": ""}),
        after("Bash", {"command": command}, tool_response=output),
        after(
            "run_shell_command",
            {"command": command},
            tool_response={"llmContent": f"Output: {output}\nProcess Group PGID: 9"},
        ),
    ]
    assert {each.text for each in found} == {f"{command}\n{output}" if has_failed else ""}
