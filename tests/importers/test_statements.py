"""A note is a whole statement, or its item is skipped and named. The samples are model-written."""

import io
import json

import pytest

from optmemd.importers.input.files import MAX_LINE_CHARS, File
from optmemd.importers.items import Refusal
from tests.support.inprocess import ok
from tests.support.repositories import repository
from tests.support.tool_data import written

NEVER = "Because of the outage in the spring, on the production cluster you must never"
ENTITY = {"type": "entity", "name": "Queue", "entityType": "", "observations": ["Holds 8 MB"]}


def planned(store, *argv):
    result = json.loads(ok(store, "import", *argv, "--dry-run", "--json"))
    return [(note["project"], note["text"]) for note in result["would_save"]]


def saved(store):
    return [line.split(" ", 1)[1].rstrip() for line in (store / "LOG.txt").read_text().splitlines()]


@pytest.fixture
def notes(store, tmp_path):
    def notes(text, name="notes.md"):
        return [text for _, text in planned(store, written(tmp_path / name, text))]

    return notes


@pytest.mark.parametrize(
    "form",
    [
        "{}:\n\n- a\n- b",
        "{}\n\n- a\n- b",
        "{}:\n• a\n• b",
        "{}:\n\n<!-- sic -->\n\n- a\n- b",
        "## {}\n- a\n- b",
        "- {}:\n  - a\n  - b",
        "- {}:\n- a\n- b",
        "• {}:\n  ◦ a\n  ◦ b",
        "> [!danger] {}\n> - a\n> - b",
    ],
)
def test_a_lead_in_stays_whole_with_each_item(notes, form):
    assert notes(form.format(NEVER)) == [f"{NEVER}: a", f"{NEVER}: b"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never do the following.\n\n- a", ["Never do the following: a"]),
        (
            "You must never:\n\nReboot it.\n\nTea is free.",
            ["You must never: Reboot it.", "Tea is free."],
        ),
        ("Never run it.\n```\nreboot\n```", ["Never run it.", "Never run it: `reboot`"]),
        ("## ❌ Patterns\n- a\n## ❌\n- b", ["❌ Patterns: a", "❌: b"]),
        ("- Always:\n- a\n- Never:\n- b", ["Always: a", "Never: b"]),
        ("1. Never:\n- a\n2. Rest", ["Never: a", "Rest"]),
        ("Never:\n1. Run:\n```\na\n```\n2. Halt", ["Never > 1. Run: `a`", "Never: 2. Halt"]),
        ("Never:\n**Push:** a\n**Pull:** b\n\nTea", ["Never: Push: a", "Never: Pull: b", "Tea"]),
        ("**Never**\n\na\n\nb\n\n**Do**\n\nc", ["Never: a", "Never: b", "Do: c"]),
        ("- Pronouns:\n- Zone: CET", ["Zone: CET"]),
        ("Error:\n```\nno pool\n  at boot\n```", ["Error: `no pool ⏎   at boot`"]),
        ("The layout of all the services is as follows:\n\n## Tea\n- a", ["Tea: a"]),
        ("> [!tip]\n> Rest.", ["Tip: Rest."]),
        ("Tea %%ask Kim%% is free.\n\n%%\none\n\ntwo\n%%\n\n![[a.png]]", ["Tea is free."]),
        ("Write `%%` and `%%`.", ["Write `%%` and `%%`."]),
        ("## Allergies\n- None\n## Index\n- _(none yet)_", ["Allergies: None"]),
    ],
)
def test_what_governs_an_item_is_kept_and_what_is_no_statement_is_not(notes, text, expected):
    assert notes(text) == expected


def test_an_item_that_does_not_fit_with_its_subject_is_named(store, tmp_path):
    file = written(tmp_path / "notes.md", f"{NEVER}:\n- reboot\n- {'Go on. ' * 32}\n")
    assert planned(store, file) == [(None, f"{NEVER}: reboot")]
    output = ok(store, "import", file)
    assert "line 3: too long for one note." in output and "reword 1 skipped item" in output


def test_an_instruction_files_name_and_first_sentence_are_no_memory(notes):
    start = "This file provides guidance to Claude Code when working with code in this repository."
    assert notes(f"# CLAUDE.md\n\n{start}\n\n## Build\n\nUse make.", "CLAUDE.md") == [
        "Build: Use make."
    ]


def test_each_pasted_memory_keeps_its_own_date_and_points(store, tmp_path):
    text = "• [2025-01-10]. User wants:\n  - tea\n• [2025-02-11]. User keeps bees.\n"
    ok(store, "import", written(tmp_path / "list.txt", text))
    assert saved(store) == ["2025-01-10 User wants: tea", "2025-02-11 User keeps bees."]


def test_an_edited_observation_adds_what_changed_under_the_later_date(store, tmp_path):
    for port, day in [(5432, "2026-05-01"), (6543, "2026-06-20")]:
        row = {"title": "DB", "content": f"- Is Postgres\n- Port {port}", "scope": "global"}
        row |= {"created_at": "2026-05-01 12:00:00", "updated_at": f"{day} 12:00:00"}
        export = json.dumps({"sessions": [], "observations": [row]})
        ok(store, "import", written(tmp_path / f"{port}.json", export))
    assert saved(store) == [
        "2026-05-01 DB: Is Postgres",
        "2026-05-01 DB: Port 5432",
        "2026-06-20 DB: Port 6543",
    ]


def test_a_promoted_line_comes_once_and_without_its_score(store, tmp_path):
    score = "[score=0.8 recalls=0 avg=0.6 source=memory/2026-06-0{}.md:4-4]"
    lines = ["Backups: On the NAS.", "Tea is free.", "Candidate: Reflections: Theme: `lunch`"]
    promoted = "".join(f"- {line} {score.format(day)}\n" for day, line in enumerate(lines, 4))
    written(tmp_path / "w/memory/2026-06-04.md", "## Backups\n- On the NAS.\n")
    written(
        tmp_path / "w/MEMORY.md", f"## Promoted From Short-Term Memory (2026-06-10)\n{promoted}"
    )
    ok(store, "import", tmp_path / "w")
    assert saved(store) == ["2026-06-04 Backups: On the NAS.", "2026-06-05 Tea is free."]


def test_a_task_group_of_the_home_and_a_repository_is_the_repositorys(store, scratch_home):
    folders = f"{scratch_home} and {repository(scratch_home / 'shop')}"
    text = f"# Task Group: tools\n\napplies_to: cwd={folders}; x\n\n## Learnings\n- Use Penpot\n"
    file = written(scratch_home / ".codex/memories/MEMORY.md", text)
    assert planned(store, file) == [("shop", "tools: Use Penpot")]


def test_find_takes_each_of_claudes_other_places_to_its_project(store, scratch_home):
    app, graph = repository(scratch_home / "app"), scratch_home / "graph.jsonl"
    servers = {"memory": {"env": {"MEMORY_FILE_PATH": str(written(graph, json.dumps(ENTITY)))}}}
    state = {"projects": {str(app): {"mcpServers": servers}}}
    written(scratch_home / ".claude.json", json.dumps(state))
    written(app / ".claude/settings.json", json.dumps({"autoMemoryDirectory": "~/moved"}))
    for folder, text in [
        (".claude/agent-memory/critic", "Mine"),
        ("app/.claude/agent-memory/critic", "Shared"),
        ("app/.claude/agent-memory-local/critic", "Local"),
        ("moved", "Moved"),
    ]:
        written(scratch_home / folder / "MEMORY.md", f"- {text}\n")
    in_app = {("app", text) for text in ("Shared", "Local", "Moved", "Queue: Holds 8 MB")}
    assert set(planned(store, "--find")) == {(None, "Mine"), *in_app}


def test_a_streams_endless_line_is_refused_before_it_is_held(tmp_path):
    file = File(str(written(tmp_path / "head", "a\n" * MAX_LINE_CHARS)))
    stream = io.BufferedReader(io.BytesIO(b"a" * 100 * MAX_LINE_CHARS))
    with pytest.raises(Refusal, match="Too long"):
        file._rest_of(stream)
    assert stream.tell() < 6 * MAX_LINE_CHARS
