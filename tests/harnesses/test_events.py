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
    assert found == ("prompt", "Go", (), "s", "/repo", "BeforeAgent")
    assert moment(prompt="Go", source="sdk").text == "Go"
    assert moment(prompt="Go", source="system") is None
    assert moment(prompt="<task-notification>\n<status>completed</status>") is None


def test_each_subagent_has_a_session_of_its_own():
    agents = [{}, {"agent_id": "a"}, {"agent_id": "b"}]
    assert len({moment(prompt="Go", **agent).session for agent in agents}) == 3


def test_a_failure_in_claude_code():
    make = {"command": "make"}
    assert after("Bash", make, error="Exit code 2\nno rule")[:2] == ("error", "make\nno rule")
    assert after("Bash", make, error="Exit code 2") is None
    assert after("Bash", make, error="Interrupted", is_interrupt=True) is None
    assert after("Bash", make, tool_response={"stdout": "error: none", "stderr": ""}) is None


def test_a_failure_in_gemini_cli():
    assert after_gemini("Output: no\nrule\nExit Code: 2")[:2] == ("error", "make\nno\nrule")
    assert after_gemini("Output: (empty)\nExit Code: 1") is None
    assert after_gemini("Output: the log says\nExit Code: 2\nand no more") is None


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
    assert after_codex("call_2") is after_codex("call_3") is after_codex("call_1", tmp_path) is None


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
