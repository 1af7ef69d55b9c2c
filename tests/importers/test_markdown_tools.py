"""The memories that tools keep in Markdown. The samples are model-written."""

import json
import re
from pathlib import Path

import pytest

from optmemd.importers.formats import chatgpt, claude, codex, gemini, openclaw
from optmemd.importers.items import Item, ProjectHint, Skip
from optmemd.importers.sources import GENERAL, TOOLS, recognised_kind

VARIABLES = """CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME OPENCLAW_HOME OPENCLAW_PROFILE
OPENCLAW_STATE_DIR OPENCLAW_CONFIG_PATH OPENCLAW_WORKSPACE_DIR"""

TOPIC = """---
name: feedback_test_database
description: Tests: use a real database
metadata:
  type: feedback
  modified: 2026-03-20T12:00:00
---
Never mock Postgres.

**Why:** a mock hid a broken migration.
"""
INDEX = """# Memory Index

## Feedback from the user on testing
- [Test database](feedback_test_database.md) — no mocks

## Hosts
- [Staging](gone.md) — is in Dublin

## The old host was retired
"""
HANDBOOK = """# Task Group: shop / releases

scope: Cutting releases.
applies_to: cwd={cwd}; reuse_rule=this checkout only

## Task 1: Cut 2.0, success

### rollout_summary_files

- rollout_summaries/a.md (cwd={ran_in}, rollout_path=/a.jsonl, updated_at=2026-03-20T12:00:00)

### keywords

- release, tag

## Task 2: Cut 2.1, success

### rollout_summary_files

- rollout_summaries/b.md (cwd={ran_in}, updated_at=2026-04-01T12:00:00, thread_id=7)

## User preferences

- ask before tagging [Task 1]

## Reusable knowledge

- `make ship` signs the wheel [Task 1][Task 2]
"""
SUMMARY = """v1

## User Profile

Writes Go at night.

## General Tips

- Run `make ship`.

## What's in Memory

### shop

- releases: tag
"""


@pytest.fixture
def home(scratch_home, monkeypatch):
    for name in VARIABLES.split():
        monkeypatch.delenv(name, raising=False)
    return scratch_home


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text if isinstance(text, str) else json.dumps(text))
    return file


def kind_of(path):
    return recognised_kind(path, (*TOOLS, *GENERAL))


def told(found):
    return [(item.date, item.subject, item.text) for item in found if isinstance(item, Item)]


def projects(found):
    return {item.project for item in found if isinstance(item, Item)}


def claude_memory(config, checkout):
    memory = config / "projects" / re.sub("[^A-Za-z0-9]", "-", str(checkout)) / "memory"
    write(memory / "feedback_test_database.md", TOPIC)
    return write(memory / "MEMORY.md", INDEX).parent


def test_claude_reads_topics_and_what_the_index_alone_says(home):
    (checkout := home / "my code/shop.v2").mkdir(parents=True)
    memory = claude_memory(home / ".claude", checkout)
    write(home / ".claude/CLAUDE.md", "- Be brief")
    (home / ".claude/projects/-empty/memory").mkdir(parents=True)
    assert list(claude.usual_places()) == [memory]
    for path in (memory, memory.parent, memory.parent.parent, home / ".claude"):
        assert kind_of(path) == "claude"
        assert told(claude.read(path)) == [
            ("", "Hosts", "Staging (gone.md) — is in Dublin"),
            ("", "", "The old host was retired"),
            ("2026-03-20", "test database", "Tests: use a real database"),
            ("2026-03-20", "test database", "Never mock Postgres."),
            ("2026-03-20", "test database", "Why: a mock hid a broken migration."),
        ]
    for path in (memory, *memory.iterdir()):
        assert kind_of(path) == "claude"
        assert projects(claude.read(path)) == {ProjectHint("shop.v2", checkout)}


def test_claude_settles_a_shared_slug_only_by_evidence(home):
    first, second = home / "shop-api", home / "shop/api"
    first.mkdir()
    (second / "src").mkdir(parents=True)
    memory = claude_memory(home / ".claude", first)
    assert projects(claude.read(memory)) == {ProjectHint("shop-api")}
    session = write(memory.parent / "1.jsonl", f'{{"a":1}}\n{{"cwd":"{second}/src"}}\n')
    assert projects(claude.read(memory)) == {ProjectHint("api", second)}
    write(home / ".claude.json", {"projects": {str(first): {}}})
    assert projects(claude.read(memory)) == {ProjectHint("shop-api")}
    session.unlink()
    assert projects(claude.read(memory)) == {ProjectHint("shop-api", first)}


def test_claude_names_a_project_that_is_gone(home):
    def project(checkout):
        return projects(claude.read(claude_memory(home / ".claude", checkout)))

    (home / "code/old/.git").mkdir(parents=True)
    assert project(home / "code/old-shop") == {ProjectHint("old-shop")}
    assert project("/Users/me/old-shop") == {ProjectHint("old-shop")}
    assert project(r"C:\Users\me\old-shop") == {ProjectHint("old-shop")}
    assert project(home) == {None}


def test_claude_follows_its_variable_and_settings(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(config := home / "config"))
    usual = claude_memory(config, home / "gone")
    write(config / "settings.json", {"autoMemoryDirectory": "~/shared"})
    write(config / ".claude.json", {"projects": {str(home / "shop"): {}}})
    write(home / "shop/.claude/settings.local.json", {"autoMemoryDirectory": "~/own"})
    for name in ("shared", "own"):
        write(home / name / "MEMORY.md", "- A fact")
    assert list(claude.usual_places()) == [usual, home / "shared", home / "own"]
    assert projects(claude.read(home / "shared")) == {ProjectHint("shared")}
    assert projects(claude.read(home / "own")) == {ProjectHint("shop", home / "shop")}


def test_claude_does_without_settings_that_cannot_be_read(home):
    memory = claude_memory(home / ".claude", home / "gone")
    write(home / ".claude/settings.json", "[" * 200_000)
    assert list(claude.usual_places()) == [memory]


def test_codex_reads_facts_and_the_profile(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "cx"))
    (shop := home / "shop").mkdir()
    memories = home / "cx/memories"
    write(memories / "MEMORY.md", HANDBOOK.format(cwd=shop, ran_in=shop))
    write(memories / "memory_summary.md", SUMMARY)
    for name in ("raw_memories.md", "rollout_summaries/a.md", "../AGENTS.md"):
        write(memories / name, "- Raw")
    assert list(codex.usual_places()) == [memories]
    assert kind_of(memories) == kind_of(memories.parent) == "codex"
    found = list(codex.read(memories))
    assert told(found) == [
        ("", "User Profile", "Writes Go at night."),
        ("2026-03-20", "shop / releases > User preferences", "ask before tagging"),
        ("2026-04-01", "shop / releases", "`make ship` signs the wheel"),
    ]
    assert [item.project for item in found] == [None, *[ProjectHint("shop", shop)] * 2]


@pytest.mark.parametrize(
    ("cwd", "ran_in", "name"),
    [
        ("/gone/my till", "/gone", "my till"),
        ("/gone/till and its worktrees", "unknown", "till"),
        ("/gone/other plus `/gone/till`", "/gone/till", "till"),
        ("any checkout", "/gone/till", "till"),
        (r"C:\code\till", r"\\?\C:\code\till", "till"),
        ("release workflows", "unknown", "shop"),
        ("release workflows", "~/", "shop"),
    ],
)
def test_codex_always_names_a_project(home, cwd, ran_in, name):
    file = write(home / "copy.md", HANDBOOK.format(cwd=cwd, ran_in=ran_in))
    assert kind_of(file) == "codex"
    (hint,) = projects(codex.read(file))
    assert hint == ProjectHint(name, Path("/gone", name) if "/gone" in cwd + ran_in else None)


def test_a_cut_character_costs_a_tools_file_one_item(home):
    file = home / "MEMORY.md"
    file.write_bytes(HANDBOOK.format(cwd="/a", ran_in="/a").encode().replace(b"ask b", b"\xe7\xbb"))
    skip, *_, item = codex.read(file)
    assert (skip.place.spot, skip.reason) == ("line 24", "text that is not UTF-8")
    assert item.text == "`make ship` signs the wheel"


def test_gemini_reads_only_what_it_added_to_instructions(home):
    text = "# Rules\n- Be brief\n\n## Gemini Added Memories\n* Has a cat\n\n## Style\n- Tabs\n"
    (home / "shop/.git").mkdir(parents=True)
    owners = {".gemini": None, "backup": None, "shop": ProjectHint("shop", home / "shop")}
    for folder, project in owners.items():
        file = write(home / folder / "GEMINI.md", text)
        assert kind_of(file) == "gemini"
        assert told(gemini.read(file)) == [("", "", "Has a cat")]
        assert projects(gemini.read(file)) == {project}
    assert list(gemini.usual_places()) == []


def test_gemini_finds_each_projects_private_memory(home, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "g"))
    (shop := home / "shop").mkdir()
    tmp = home / "g/.gemini/tmp"
    for name in "abc":
        write(tmp / name / "memory/MEMORY.md", "- Uses pnpm")
        write(tmp / name / "memory/skills/x/SKILL.md", "- Do this")
    write(tmp / "a/.project_root", f"{shop}\n")
    write(tmp.parent / "projects.json", {"projects": {"/gone/till": "b"}})
    places = list(gemini.usual_places())
    assert set(map(kind_of, places)) == {"gemini"}
    assert [(item.text, item.project) for place in places for item in gemini.read(place)] == [
        ("Uses pnpm", ProjectHint("shop", shop)),
        ("Uses pnpm", ProjectHint("till", Path("/gone/till"))),
        ("Uses pnpm", ProjectHint("c")),
    ]


def test_openclaw_reads_memories_and_no_chats(home):
    workspace = home / ".openclaw/workspace"
    write(workspace / "SOUL.md", "- Be kind")
    write(workspace / "MEMORY.md", "# MEMORY.md - Long-Term Memory\n## Garden\n- Clay soil")
    write(workspace / "memory/2026-03-20.md", "# 2026-03-20\n## Boiler\n- 03/02/2026: serviced")
    write(workspace / "memory/dreaming/light/2026-03-20.md", "- Candidate")
    chat = write(
        workspace / "memory/2026-03-21-hello.md",
        "# Session: 2026-03-21 10:00:00 UTC\n\n- **Session Key**: agent:main\n\nuser: hi",
    )
    assert list(openclaw.usual_places()) == [workspace]
    for path in (workspace, workspace.parent):
        assert kind_of(path) == "openclaw"
        found = list(openclaw.read(path))
        assert told(found) == [
            ("", "Garden", "Clay soil"),
            ("2026-03-20", "Boiler", "03/02/2026: serviced"),
        ]
        assert [skip.place.file for skip in found if isinstance(skip, Skip)] == [chat]


def test_openclaw_follows_its_variables_and_settings(home, monkeypatch):
    names = ["set", "listed", ".openclaw-work/workspace"]
    for name in (*names, ".openclaw/workspace"):
        write(home / name / "memory/2026-03-20.md", "- A fact")
    monkeypatch.setenv("OPENCLAW_PROFILE", "work")
    monkeypatch.setenv("OPENCLAW_WORKSPACE_DIR", "~/set")
    settings = "{ // mine\n agents: { list: [{ workspace: '~/listed', }] } }"
    write(home / ".openclaw-work/openclaw.json", settings)
    assert list(openclaw.usual_places()) == [home / name for name in names]


@pytest.mark.parametrize(
    "paste",
    [
        "# Model Set Context\n\n1. [2025-05-02]. User bakes.\n\n2. [2025-06-01]. User\nrows.\n",
        "[2025-05-02]. User bakes.\n[2025-06-01]. User rows.",
        "Sure:\n```markdown\n1. [2025-05-02]. User bakes.\n2. [2025-06-01]. User rows.\n```\nMore?",
        "Model Set Context\n```\n[2025-05-02] - User bakes.\n[2025-06-01] - User rows.\n```",
    ],
)
def test_chatgpt_as_recited(home, paste):
    file = write(home / "paste.txt", paste)
    assert kind_of(file) == "chatgpt"
    assert told(chatgpt.read(file)) == [
        ("2025-05-02", "", "User bakes."),
        ("2025-06-01", "", "User rows."),
    ]


def test_chatgpt_as_copied_from_its_settings(home):
    file = write(home / "chatgpt.txt", "Saved memories\nBakes bread\nRows on Sundays\n\nHas a cat")
    assert kind_of(file) == "chatgpt"
    assert [item.text for item in chatgpt.read(file)] == [
        "Bakes bread",
        "Rows on Sundays",
        "Has a cat",
    ]


def test_plain_dated_lines_are_no_tools(home):
    assert kind_of(write(home / "chatgpt.txt", "2025-05-02 User bakes.\n")) is None


def test_find_imports_each_tools_memory_into_its_project(direct):
    home = direct.home
    claude_memory(home / ".claude", "/Users/me/till")
    write(home / ".codex/memories/MEMORY.md", HANDBOOK.format(cwd="/gone/shop", ran_in="/gone"))
    write(home / ".gemini/tmp/kiosk/memory/MEMORY.md", "- Uses pnpm")
    write(home / ".gemini/GEMINI.md", "## Gemini Added Memories\n- Has a cat")
    write(home / ".openclaw/workspace/memory/2026-03-20.md", "## Boiler\n- Serviced")
    shown = direct("import", "--find", "--dry-run")
    assert "till: 2026-03-20 test database: Never mock Postgres.\n" in shown
    assert "shop: 2026-04-01 shop / releases: `make ship` signs the wheel\n" in shown
    assert re.search(r"kiosk: \S+ Uses pnpm\n", shown)
    assert "global: 2026-03-20 Boiler: Serviced\n" in shown
    assert "Has a cat" not in shown
