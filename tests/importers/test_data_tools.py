import copy
import gzip
import json
import zipfile

import pytest

from optmemd.core.errors import MemoError
from optmemd.importers.formats import claude_mem, engram, mcp, mem0
from optmemd.importers.items import ProjectHint
from optmemd.importers.sources import format_of
from tests.support.tool_data import (
    CLAUDE_MEM,
    ENGRAM,
    OLD_CLAUDE_MEM,
    OLD_ENGRAM,
    at_home_in_tokyo,  # noqa: F401
    database,
    found,
    kind_of,
    said,
    written,
)

EVENING, NEXT_DAY = "2026-03-20T18:30:00.000Z", "2026-03-21"

ENTITY = {"type": "entity", "name": "Billing", "entityType": "service", "observations": ["Is slow"]}
RELATION = {"type": "relation", "from": "Billing", "to": "Zürich", "relationType": "runs_in"}
OBSERVATION = {
    "project": "shop",
    "type": "bugfix",
    "title": "Cart rounding",
    "subtitle": "Totals round once",
    "facts": '["It is in __init__.py", "VAT is 19%"]',
    "narrative": "Totals were a cent off.",
    "created_at": EVENING,
    "created_at_epoch": 1774031400000,
}
SUMMARY = {"project": "shop", "request": "Fix the cart", "learned": "Floats drift."}
SESSION = {"id": "s1", "project": "shop", "directory": "/gone/shop", "started_at": "2026-03-20"}
DECISION = {
    "session_id": "s1",
    "type": "decision",
    "title": "Queue",
    "content": "It holds 8 MB.",
    "project": "shop",
    "created_at": "2026-03-20 18:30:00",
}
MEMORY = {"id": "a-1", "memory": "Likes tea", "user_id": "guest", "created_at": EVENING}


def as_json(path, value):
    text = json.dumps(value)
    return written(path, gzip.compress(text.encode()) if path.suffix == ".gz" else text)


def graph(path, *lines):
    return written(path, "\n".join(json.dumps(line, ensure_ascii=False) for line in lines))


def test_mcp_names_the_entity_and_spells_out_relations(tmp_path):
    bare = ENTITY | {"name": "Ledger", "observations": [], "createdAt": EVENING}
    items, skips = found("mcp", graph(tmp_path / "memory.json", ENTITY, RELATION, bare))
    assert said(items) == [
        ("Billing (service)", "Is slow"),
        ("", "Billing runs in Zürich"),
        ("Ledger", "service"),
    ]
    assert ([item.date for item in items], skips) == (["", "", NEXT_DAY], [])


def test_mcp_skips_bad_lines_by_place(tmp_path):
    path = graph(tmp_path / "m.jsonl", ENTITY | {"observations": [7, "Is slow"]}, [], RELATION)
    items, skips = found("mcp", written(path, path.read_bytes()[:-9]))
    assert len(items) == 1
    assert [spot for spot, _ in skips] == ["line 1, observation 1", "line 2", "line 3"]
    with pytest.raises(MemoError, match="one JSON object on each line"):
        list(mcp.read(written(path, json.dumps(ENTITY, indent=2))))


def test_mcp_is_found_beside_the_script_and_where_a_client_puts_it(tmp_path):
    dist = tmp_path / ".npm/_npx/15b0/node_modules/@modelcontextprotocol/server-memory/dist"
    files = [graph(path, ENTITY) for path in (dist / "memory.jsonl", tmp_path / "a", dist / "b")]
    names = [str(tmp_path / "a"), "b", str(tmp_path / "gone")]
    servers = {name: {"env": {"MEMORY_FILE_PATH": name}} for name in names}
    as_json(tmp_path / ".claude.json", {"mcpServers": servers | {"other": None}})
    written(tmp_path / ".cursor/mcp.json", "{ broken")
    assert list(mcp.usual_places()) == files


def test_claude_mem_gives_the_same_from_its_database_and_its_export(tmp_path):
    prompts = [{"prompt_text": "my prompt"}]
    tables = {"session_summaries": [SUMMARY | {"created_at_epoch": 1774031400000}]}
    path = tmp_path / ".claude-mem/claude-mem.db"
    database(path, CLAUDE_MEM, observations=[OBSERVATION], user_prompts=prompts, **tables)
    export = {"totalObservations": 1, "observations": [OBSERVATION], "prompts": prompts}
    export["summaries"] = tables["session_summaries"]
    for source in (path, path.parent, as_json(tmp_path / "out.json", export)):
        items, skips = found("claude-mem", source)
        assert said(items) == [
            ("Cart rounding", "Totals round once"),
            ("Cart rounding", "It is in __init__.py"),
            ("Cart rounding", "VAT is 19%"),
            ("Cart rounding", "Totals were a cent off."),
            ("Fix the cart (learned)", "Floats drift."),
        ]
        assert {(item.date, item.project) for item in items} == {(NEXT_DAY, ProjectHint("shop"))}
        assert (items[0].place.spot, skips) == ("observation 1", [])
    assert list(claude_mem.usual_places()) == [path]


def test_claude_mem_before_it_had_titles(tmp_path):
    row = {"project": "shop", "text": "VAT is 19%", "type": "decision", "created_at": EVENING}
    items, _ = found("claude-mem", database(tmp_path / "old", OLD_CLAUDE_MEM, observations=[row]))
    assert said(items) == [("", "VAT is 19%")]


def test_claude_mem_projects_and_odd_rows(tmp_path):
    (tmp_path / "shop").mkdir()
    manual = {"subtitle": "Manual memory", "title": "Ship on...", "narrative": "Ship on Monday"}
    rows = [
        {"title": "a", "project": "shop/fix-cart"},
        {"title": "b", "project": "fix-cart", "merged_into_project": "shop"},
        manual | {"project": ""},
        OBSERVATION | {"type": "sensitive"},
        OBSERVATION | {"facts": '["cut'},
        OBSERVATION | {"narrative": b"\0"},
    ]
    uses = [{"project": "shop", "cwd": cwd} for cwd in (None, str(tmp_path / "shop/src"))]
    path = database(tmp_path / "db", CLAUDE_MEM, observations=rows, tool_uses=uses)
    items, skips = found("claude-mem", path)
    assert said(items) == [("", "a"), ("", "b"), ("", "Ship on Monday")]
    shop = ProjectHint("shop", tmp_path / "shop")
    assert [item.project for item in items] == [shop, shop, ProjectHint("unknown-project")]
    assert [spot for spot, _ in skips] == ["observation 4", "observation 5", "observation 6"]


def test_data_folders_can_be_moved(tmp_path, monkeypatch):
    assert [*claude_mem.usual_places(), *engram.usual_places(), *mcp.usual_places()] == []
    moved = database(tmp_path / "data/claude-mem.db", CLAUDE_MEM)
    as_json(tmp_path / ".claude-mem/settings.json", {"CLAUDE_MEM_DATA_DIR": "~/data"})
    assert list(claude_mem.usual_places()) == [moved]
    monkeypatch.setenv("ENGRAM_DATA_DIR", str(moved.parent))
    moved = database(tmp_path / "data/engram.db", ENGRAM)
    assert list(engram.usual_places()) == [moved]


def test_engram_gives_the_same_from_each_of_its_forms(tmp_path):
    rows = [DECISION, DECISION | {"content": "Deleted.", "deleted_at": "2026-03-22 00:00:00"}]
    prompts = [{"session_id": "s1", "content": "my prompt"}]
    tables = {"sessions": [SESSION], "observations": rows}
    for source in (
        database(tmp_path / ".engram/engram.db", ENGRAM, user_prompts=prompts, **tables).parent,
        database(tmp_path / "old.db", OLD_ENGRAM, sessions=[SESSION], observations=[DECISION]),
        as_json(tmp_path / "export.json", {"version": "0.1.0", **tables, "prompts": prompts}),
        as_json(tmp_path / "1.jsonl.gz", tables | {"prompts": None}),
    ):
        (item,), skips = found("engram", source)
        assert (item.subject, item.text, item.date) == ("Queue", "It holds 8 MB.", NEXT_DAY)
        assert (item.project.name, str(item.project.folder), skips) == ("shop", "/gone/shop", [])


def test_engram_projects(tmp_path):
    first, second = tmp_path / "a/Shop", tmp_path / "b/shop"
    first.mkdir(parents=True), second.mkdir(parents=True)
    folders = [first, first, second, "", tmp_path, tmp_path, tmp_path]
    sessions = [SESSION | {"id": f"s{n}", "directory": str(at)} for n, at in enumerate(folders)]
    sessions.append(SESSION | {"id": "windows", "project": "", "directory": "D:\\code\\till"})
    cases = [
        ({"session_id": "s2"}, ProjectHint("shop", second)),
        ({"session_id": "s3"}, ProjectHint("shop", first)),
        ({"session_id": "s4", "project": None}, ProjectHint("shop", first)),
        ({"project": "blog"}, ProjectHint("blog")),
        ({"session_id": "windows", "project": None}, ProjectHint("till")),
        ({"session_id": "manual-save", "project": None}, ProjectHint("unknown-project")),
        ({"scope": "personal"}, ProjectHint("shop", first)),
        ({"scope": "personal", "project": None}, None),
        ({"scope": "global"}, None),
    ]
    rows = [DECISION | change for change, _ in cases]
    items, _ = found(
        "engram", database(tmp_path / "db", ENGRAM, sessions=sessions, observations=rows)
    )
    assert [item.project for item in items] == [project for _, project in cases]


def test_engram_chunks_revise_and_delete_and_belong_to_their_repository(tmp_path):
    def chunk(name, observations=None, mutations=()):
        content = {"sessions": None, "observations": observations, "prompts": None}
        as_json(
            tmp_path / f"repo/.engram/chunks/{name}.jsonl.gz", content | {"mutations": mutations}
        )

    def row(sync_id, content, **more):
        return (
            DECISION | {"sync_id": sync_id, "content": content, "updated_at": "2026-03-20"} | more
        )

    def mutation(operation, payload):
        key = {"entity": "observation", "entity_key": payload["sync_id"]}
        return key | {"op": operation, "payload": json.dumps(payload)}

    chunk("f", [row(key, "Outdated.") for key in "abc"])
    chunk("0", [row("a", "Revised.", updated_at="2026-04-01"), row("b", "", deleted_at="2026-04")])
    chunk("1", None, [mutation("delete", {"sync_id": "c"}), mutation("upsert", row("d", "New."))])
    items, skips = found("engram", tmp_path / "repo/.engram")
    assert (sorted(item.text for item in items), skips) == (["New.", "Revised."], [])
    assert {item.project for item in items} == {ProjectHint("shop", tmp_path / "repo")}


def test_engram_content_is_markdown(tmp_path):
    content = (
        "**What**: Moved the queue.\n\n## Next steps\n- Raise it\n\n```sh\nmake\nmake test\n```"
    )
    export = {"sessions": [SESSION], "observations": [DECISION | {"content": content}]}
    items, skips = found("engram", as_json(tmp_path / "export.json", export))
    assert [item.text for item in items] == [
        "What: Moved the queue.",
        "Raise it",
        "`make ⏎ make test`",
    ]
    assert items[1].subject.startswith("Queue") and items[1].subject.endswith("Next steps")
    assert skips == []


def test_mem0_results_and_bare_lists(tmp_path):
    rows = [
        MEMORY,
        MEMORY | {"created_at": "2026-03-20T08:30:00.123456-07:00", "app_id": "shop"},
        MEMORY | {"created_at": None, "metadata": {"project_id": "blog"}, "user_id": None},
    ]
    for value in (rows, {"results": rows}, {"count": 3, "next": None, "results": rows}):
        items, skips = found("mem0", as_json(tmp_path / "all.json", value))
        assert [(item.subject, item.date, item.project) for item in items] == [
            ("guest", NEXT_DAY, None),
            ("guest", NEXT_DAY, ProjectHint("shop")),
            ("", "", ProjectHint("blog")),
        ]
        assert ({item.text for item in items}, skips) == ({"Likes tea"}, [])
    _, skips = found("mem0", as_json(tmp_path / "all.json", {"next": "?page=2", "results": rows}))
    assert skips == [("later pages", "they are not in this file")]


def backup(path, states):
    rows = [
        {"user_id": "u-1", "app_id": "a-1", "content": state, "state": state} for state in states
    ]
    content = {"user": {"user_id": "guest"}, "apps": [], "categories": [], "memories": rows}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("memories.json", json.dumps(content))
        archive.writestr(
            "memories.jsonl.gz", gzip.compress("\n".join(map(json.dumps, rows)).encode())
        )
    return path


def test_openmemory_zipped_or_not(tmp_path):
    path = backup(tmp_path / "backup.zip", ["active", "deleted", "archived"])
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path / "backup")
    for source in (path, tmp_path / "backup", tmp_path / "backup/memories.json"):
        (item,), skips = found("mem0", source)
        assert (item.subject, item.text, item.project) == ("guest", "active", None)
        assert skips == [("memory 3", "it is archived")]


def test_the_mem0_plugins_markdown(tmp_path):
    block = "---\nid: a-1\ncreated_at: {}\ntype: \nconfidence: \nbranch: main\n---\n{}\n\n"
    text = (
        block.format(EVENING, "One.\n\n---\n\nTwo.") + block.format("", "Three.") + "---\nid: cut"
    )
    for name, project in [
        ("mem0-export-my-shop-2026-04-01 (1).md", "my-shop"),
        ("blog.md", "blog"),
    ]:
        items, skips = found(
            "mem0", written(tmp_path / name, "\ufeff" + text.replace("\n", "\r\n"))
        )
        dated = [(item.text, item.date) for item in items]
        assert dated == [("One.", NEXT_DAY), ("Two.", NEXT_DAY), ("Three.", "")]
        assert {item.project for item in items} == {ProjectHint(project)}
        assert skips == [("memory 3", "it is empty")]
    assert not mem0.recognises(written(tmp_path / "post.md", "---\nid: 1\n---\nHello"))


def test_the_limit_counts_unpacked_bytes_of_all_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("optmemd.importers.input.rows.MAX_JSON_BYTES", 1 << 20)
    for name in "ab":
        chunk = as_json(
            tmp_path / f"chunks/{name}.jsonl.gz", {"observations": [], "x": " " * 600_000}
        )
    assert list(engram.read(chunk)) == []
    for module, path in [(engram, chunk.parent), (mem0, backup(tmp_path / "z", [" " * 600_000]))]:
        assert path.stat().st_size < 100_000
        with pytest.raises(MemoError, match="over 1 MiB of JSON, unpacked"):
            list(module.read(path))


def test_files_that_are_cut_short_are_named(tmp_path):
    export = {"sessions": [SESSION], "observations": [DECISION]}
    for module, path in [
        (engram, as_json(tmp_path / "a.jsonl.gz", export)),
        (engram, as_json(tmp_path / "b.json", export)),
        (claude_mem, as_json(tmp_path / "c.json", {"observations": [OBSERVATION]})),
        (mem0, backup(tmp_path / "d.zip", ["active"])),
    ]:
        written(path, path.read_bytes()[:-30])
        with pytest.raises(MemoError, match=f"{path.name}.*cut short"):
            list(module.read(path))


def with_each_value_replaced(value, wrong):
    yield wrong
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for inner in with_each_value_replaced(value[key], wrong):
                changed = copy.copy(value)
                changed[key] = inner
                yield changed


MUTATION = {"entity": "observation", "entity_key": "a", "op": "upsert", "payload": "{}"}


@pytest.mark.parametrize(
    ("kind", "sample"),
    [
        ("mcp", ENTITY | {"createdAt": EVENING}),
        ("mcp", RELATION),
        ("claude-mem", {"observations": [OBSERVATION], "summaries": [SUMMARY]}),
        ("engram", {"sessions": [SESSION], "observations": [DECISION], "mutations": [MUTATION]}),
        ("mem0", {"user": {}, "results": [MEMORY | {"metadata": {"project": "a"}, "state": ""}]}),
    ],
)
def test_a_wrong_value_anywhere_gives_a_skip_or_a_message(tmp_path, kind, sample):
    for wrong in (None, 7, 10**400, float("nan"), True, "", "/\0\ud800", [[]], {"a": {}}):
        for value in with_each_value_replaced(sample, wrong):
            path = as_json(tmp_path / "sample.json", value)
            try:
                for result in format_of(kind).read(path):
                    assert result.place.spot
                    assert all(type(text) is str for text in getattr(result, "text", [""]))
            except MemoError as error:
                assert "sample.json" in str(error)


def test_other_json_is_not_claimed(tmp_path):
    for value in ({"name": "app", "memory": "512M"}, [{"role": "user", "content": "hi"}], []):
        assert kind_of(as_json(tmp_path / "memory.json", value)) is None
