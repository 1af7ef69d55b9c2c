"""What an import says of a file that it cannot read, or may have read otherwise than was meant."""

import json
import re

import pytest

from tests.support.inprocess import ok, run
from tests.support.repositories import repository
from tests.support.tool_data import written

MEM0 = '{"results": [{"id": "1", "memory": "Likes tea"}]}'


def planned(store, path, *flags):
    result = json.loads(ok(store, "import", path, "--dry-run", "--json", *flags))
    return [(note["project"], note["text"]) for note in result["would_save"]]


def claude_file(home, checkout, content):
    folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(checkout)) / "memory"
    folder.mkdir(parents=True)
    return written(folder / "MEMORY.md", content)


@pytest.mark.parametrize("header", ["", "date,text\n"])
@pytest.mark.parametrize("row", [",Tea,ops", ";Tea;ops", "\tTea\tops", ',"Tea, hot",ops'])
def test_a_further_column_on_some_lines_is_named(store, tmp_path, header, row):
    file = written(tmp_path / "h.txt", f"{header}2026-03-02{row[0]}Jam\n2026-03-03{row}\n")
    line = 3 if header else 2
    assert f"further column stays in the note of line {line}." in ok(store, "import", file)


@pytest.mark.parametrize("rest", [",Tea, not jam", ",1,000 cups", ",f(a,b)", ',"a,b"', " a,b"])
def test_punctuation_is_no_further_column(store, tmp_path, rest):
    file = written(tmp_path / "h.txt", f"2026-03-02,Jam\n2026-03-03{rest}\n")
    assert ok(store, "import", file) == "Imported 2 memories, #0 to #1.\n"


def test_in_a_folder_a_line_with_a_further_column_is_skipped(store, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    written(folder / "h.txt", "2026-03-02,Jam\n2026-03-03,Tea,ops\n")
    assert planned(store, folder) == [(None, "Jam")]
    assert "line 2: it has a further column" in ok(store, "import", folder)


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
@pytest.mark.parametrize(
    "content",
    ["date,tags\n2026-03-02,a\n", "Category;Date\na;2026-03-02\n", "Day,ID,Tags\n2026-03-02,1,a\n"],
)
def test_a_table_without_a_text_is_refused(store, tmp_path, name, content):
    reply = run(store, "import", written(tmp_path / name, content))
    assert reply.code == 1 and "line 1 names no column for the text" in reply.err


def test_the_text_is_the_column_that_is_not_about_the_note(store, tmp_path):
    file = written(tmp_path / "t.csv", "date,tags,Notiz\n2026-03-02,ops,Tea\n")
    assert planned(store, file) == [(None, "Tea")]
    file = written(tmp_path / "t.csv", "date,tags\n2026-03-02,ops\n")
    assert planned(store, file, "--from", "lines") == [(None, "ops")]
    file = written(tmp_path / "t.csv", "Date, tags\n2026-03-02 Under a title\n")
    assert planned(store, file) == [(None, "Under a title")]


@pytest.mark.parametrize(
    ("name", "content", "kind", "cause"),
    [
        ("m.json", f"```json\n{MEM0}\n```\n", "", "seems to be JSON in a code fence"),
        ("m.txt", f"Here it is:\r\n```\r\n{MEM0}\r\n```\r\n", "", "JSON in a code fence"),
        ("m.json", f"// mine\n/* all */ {MEM0}", "", "seems to be JSON with comments"),
        ("m.json", "{ // mine\n" + MEM0[1:], "", "seems to be JSON with comments"),
        ("m.json", f"{MEM0[:-1]}\n// mine\n}}", "", "line 2: JSON cannot have comments"),
        ("m.json", f"{MEM0[:-2]},]}}", "", "a comma before a closing bracket"),
        ("m.json", f"```json\n{MEM0}\n```\n", "mem0", "line 1: the JSON is in a code fence"),
        ("m.json", "# Diary\n", "engram", "line 1: this is not JSON"),
        ("m.json", MEM0[:-2], "", "damaged or cut short"),
        ("t.csv", "Question,Answer\nWhere?,Here\n", "", "Call its column 'text'"),
        ("t.csv", "date,text\n3/24/26,Tea\n", "", "its year lacks four digits"),
        ("paste", "Is vegetarian.\nHas a dog.\n", "", "each line, add --from chatgpt"),
    ],
)
def test_a_refusal_names_its_cause(store, tmp_path, name, content, kind, cause):
    flags = ("--from", kind) if kind else ()
    assert cause in run(store, "import", written(tmp_path / name, content), *flags).err


def test_markdown_may_start_with_json(store, tmp_path):
    file = written(tmp_path / "notes.md", f"```json\n{MEM0}\n```\n\nThat is all.\n")
    assert (None, "That is all.") in planned(store, file)


def test_a_skipped_file_is_named_once(store, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    written(folder / "a.md", "Tea\n"), written(folder / "m.json", MEM0[:-2])
    assert ok(store, "import", folder).count("m.json") == 1


def test_dated_lines_of_a_project_stay_global_and_the_report_says_so(store, scratch_home):
    file = claude_file(scratch_home, repository(scratch_home / "app"), "2026-03-02 Port 80\n")
    assert planned(store, file) == [(None, "Port 80")]
    assert "--from claude reads it into that project" in ok(store, "import", file, "--dry-run")
    assert planned(store, file, "--from", "claude") == [("app", "Port 80")]
    assert "belongs to a project" not in ok(store, "import", file, "--global")
    diary = written(scratch_home / "diary.md", "2026-03-02 Tea\n")
    assert "belongs to a project" not in ok(store, "import", diary)


def test_in_a_folder_dated_instructions_go_to_their_project(store, scratch_home):
    app = repository(scratch_home / "app")
    written(app / "AGENTS.md", "2026-03-02 Port 80\n")
    assert planned(store, app) == [("app", "Port 80")]


def test_a_name_that_two_checkouts_have_is_given_to_neither(store, scratch_home):
    for parent in ("play", "work"):
        (scratch_home / parent).mkdir()
        written(repository(scratch_home / parent / "api") / "AGENTS.md", f"- For {parent}\n")
    written(scratch_home / "t.csv", "text,project\nFor one of them,api\n")
    output = ok(store, "import", scratch_home)
    assert "into new project api (no folder): 1 new\n" in output
    assert "into new project play-api: 1 new, for ~/play/api\n" in output
    assert "into new project work-api: 1 new, for ~/work/api\n" in output
    assert ok(store, "import", scratch_home).startswith("Imported 0 memories")


def engram_export(path, title, content):
    row = {"type": "session_summary", "title": title, "content": content, "scope": "global"}
    return written(path, json.dumps({"sessions": [], "observations": [row]}))


def test_equal_skips_are_counted_on_one_line(store, tmp_path):
    file = engram_export(tmp_path / "e.json", "Build", "- TBD\n" * 3)
    output = ok(store, "import", file)
    assert output.count("boilerplate") == 1 and "boilerplate (3 times)." in output


def test_of_a_session_summary_only_the_findings_are_kept(store, tmp_path):
    content = "## Goal\nAdd a feed.\n## Discoveries\n- Feeds need dates\n## Next Steps\n- Test\n"
    file = engram_export(tmp_path / "e.json", "Session summary: site", content)
    assert planned(store, file) == [(None, "Feeds need dates")]
    output = ok(store, "import", file)
    assert "a session's goal, instructions, steps and files" in output and "learn" not in output


def test_a_part_of_a_summary_that_says_none_is_no_note(store, tmp_path):
    row = {"project": "app", "request": "Fix it", "learned": "Lock rows", "next_steps": "None."}
    export = {"totalObservations": 0, "observations": [], "summaries": [row]}
    file = written(tmp_path / "c.json", json.dumps(export))
    assert planned(store, file) == [("app", "Fix it (learned): Lock rows")]


def test_a_pasted_memory_without_a_date_is_not_joined_to_the_one_above(store, tmp_path):
    file = written(tmp_path / "paste", "[2025-05-02] - Likes\ntea.\n[unknown] - Is tall.\n")
    texts = [text for _, text in planned(store, file, "--from", "chatgpt")]
    assert texts == ["Likes tea.", "[unknown] - Is tall."]
