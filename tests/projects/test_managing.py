"""Renaming, merging, removing, moving and exporting."""

import json
import shutil

import pytest

from tests.support.agent import summarise_all
from tests.support.economy import extent
from tests.support.fakedisk import each_fault
from tests.support.inprocess import ok, run
from tests.support.machine import memory_lines
from tests.support.pairs import LONG, contents
from tests.support.repositories import clone, project_of, texts_of

CLIENT = "zebraquartz"
AFTERMATHS = pytest.mark.parametrize("aftermath", ["kill", "error"])


def traces(folder, word=CLIENT):
    return [path for path, content in contents(folder).items() if word[:6].encode() in content]


def test_the_list_and_a_rename(direct, api, shop):
    project_of(direct, api), project_of(direct, api), project_of(direct, shop)
    direct("projects", "rename", "ledger-api", "Ledger")
    first, second = direct.json("projects", cwd=api)
    assert (first["name"], first["notes"], first["folder"]) == ("ledger", 2, str(api))
    assert first["here"] and not second["here"] and first["last_used"] in direct("projects")
    assert direct("show", "ledger-api:1").startswith("#ledger:1 ")
    assert "keep their meaning" in direct.fails("projects", "rename", "shop", "ledger-api")
    for bad in ("a b", "x:y", "global", "$(id)"):
        assert "cannot be a project's name" in direct.fails("projects", "rename", "shop", bad)
    direct("projects", "rename", "ledger", "ledger-api")
    assert project_of(direct, api) == "ledger-api"


def test_a_merge_keeps_notes_marks_names_and_ids(direct, api, shop):
    project_of(direct, api)
    direct("note", "--here", "old", cwd=shop)
    direct("amend", "shop:0", "new"), direct("pin", "shop:1")
    direct("projects", "merge", "shop", "ledger-api")
    assert [project["name"] for project in direct.json("projects")] == ["ledger-api"]
    marks = [line.split(" ", 2)[2] for line in memory_lines(direct("show", "shop:0"))]
    assert marks == ["old [replaced by #ledger-api:2]", "new [pinned]"]
    assert project_of(direct, shop) == "ledger-api"
    assert "was merged" in direct.fails("zoom", "shop:0-1")
    assert "one project already" in direct.fails("projects", "merge", "ledger-api", "shop")


def test_a_private_project_is_not_merged_into_an_open_one(direct, api, shop):
    assert "ledger-api is private" in direct("projects", "private", cwd=api)
    project_of(direct, api), project_of(direct, shop)
    assert "is private" in direct.fails("projects", "merge", "ledger-api", "shop")
    direct("projects", "private", "ledger-api", "--off")
    direct("projects", "merge", "ledger-api", "shop")


def test_a_removal_leaves_no_trace_and_a_new_note_starts_afresh(memo, api, shop):
    project_of(memo, shop)
    memo("note", "--here", f"{CLIENT} deploys on Friday", cwd=api)
    memo("index", "--here", cwd=api), memo("view", "--here", cwd=api)
    old = shutil.copytree(memo.json("projects")[0]["store"], memo.root / "old")
    store = memo.json("projects")[0]["store"]
    assert "with 1 note" in memo.fails("projects", "remove", "ledger-api") and traces(memo.home)
    memo("projects", "remove", "ledger-api", "--yes")
    assert traces(memo.home) == traces(memo.home, "ledger") == []
    assert "no project" in memo.fails("show", "ledger-api:0")
    shutil.copytree(old, store)
    assert (
        memo("note", "--here", "anew", cwd=api)
        == "Saved as #ledger-api:0. This starts the project ledger-api.\n"
    )
    assert CLIENT not in memo("wake", "--here", cwd=api)
    memo("projects", "private", "shop")
    assert traces(memo.home) == []


@AFTERMATHS
def test_an_interrupted_removal_or_merge_is_finished_by_the_next_write(
    direct, api, shop, tmp_path, aftermath
):
    direct("note", "--here", CLIENT, cwd=api), project_of(direct, shop)
    for action in (["remove", "ledger-api", "--yes"], ["merge", "ledger-api", "shop"]):
        outcomes = set()

        def act(store, disk, action=action):
            return run(store, "projects", *action, disk=disk)

        for store, _ in each_fault(direct.store, tmp_path / action[0], act, aftermath):
            ok(store, "note", "the next write")
            is_done = "ledger-api " not in ok(store, "projects")
            outcomes.add(is_done)
            if is_done and action[0] == "remove":
                assert traces(store) == []
            else:
                assert CLIENT in ok(store, "show", "ledger-api:0")
        assert outcomes == {True, False}


def sorted_out(memo):
    memo.fill([f"{CLIENT} uses port 1 {LONG}", f"I like tabs {LONG}"], "2025-03-01")
    memo.fill([f"{CLIENT} is wrong {LONG}", f"{CLIENT} has a rule {LONG}"], "2025-04-01")
    memo("amend", 0, f"now port 2 {LONG}"), memo("retract", 2), memo("pin", 3)
    summarise_all(memo, lambda block: f"{CLIENT} and tabs")


def test_a_move_takes_dates_and_corrections_and_leaves_no_text(memo, api):
    sorted_out(memo)
    before = contents(memo.store)
    preview = memo("move", "--matching", CLIENT, "--here", "--dry-run", cwd=api)
    assert len(memory_lines(preview)) == 4 and contents(memo.store) == before
    assert "#4 is now #ledger-api:3." in memo("move", "--matching", CLIENT, "--here", cwd=api)
    lines = [line.replace(f" {LONG}", "") for line in memory_lines(memo("log", "--here", cwd=api))]
    assert [line for line in lines if CLIENT in line][:3] == [
        f"#ledger-api:0 2025-03-01 {CLIENT} uses port 1 [replaced by #ledger-api:3]",
        f"#ledger-api:1 2025-04-01 {CLIENT} is wrong [retracted]",
        f"#ledger-api:2 2025-04-01 {CLIENT} has a rule [pinned]",
    ]
    assert memory_lines(memo("wake")) == [f"#1 2025-03-01 I like tabs {LONG}"]
    assert "#0 2025-03-01 [moved]" in memo("show", 0)
    assert "moved or erased" in memo.fails("move", 0, "--project", "ledger-api")
    memo("projects", "remove", "ledger-api", "--yes")
    assert traces(memo.home) == []


def test_a_note_can_go_to_and_fro_and_survives_a_merge_with_where_it_was(direct, api, shop):
    project_of(direct, api), project_of(direct, shop)
    direct("note", "wanders")
    direct("move", 0, "--project", "shop"), direct("move", "shop:1", "--global")
    assert " wanders\n" in direct("show", 1) and "  " not in direct("show", 1)
    direct("move", 1, "--project", "shop"), direct("move", "shop:2", "--project", "ledger-api")
    direct(
        "import",
        "-",
        "--project",
        "ledger-api",
        stdin=direct("export", "--json", "--here", cwd=shop),
    )
    assert texts_of(direct, "--project", "ledger-api").count("wanders") == 1
    direct("projects", "merge", "ledger-api", "shop")
    assert texts_of(direct, "--project", "shop").count("wanders") == 1


@pytest.mark.long
@pytest.mark.parametrize("aftermath", ["power cut", "kill", "error"])
def test_a_crash_during_a_move_loses_and_doubles_nothing(direct, api, tmp_path, aftermath):
    sorted_out(direct), project_of(direct, api)

    def move(store, disk=None):
        return run(store, "move", "--matching", CLIENT, "--project", "ledger-api", disk=disk)

    every = 1 if aftermath == "power cut" else extent(3, long=1)
    for store, _ in each_fault(direct.store, tmp_path / "faults", move, aftermath, every):
        both = ok(store, "log", "--global") + ok(store, "log", "--project", "ledger-api")
        assert all(text in both for text in ("port 1", "port 2", "is wrong", "has a rule"))
        assert move(store).code == 0
        assert "[moved]" not in ok(store, "wake", "--project", "ledger-api")
        both = ok(store, "recall", ".", "--all")
        assert both.count(CLIENT) == 3
        assert all("[moved]" in ok(store, "show", note_id) for note_id in (0, 2, 3, 4))
        assert (
            both.count("[replaced by") == both.count("[pinned]") == both.count("[retracted]") == 1
        )


def test_an_export_of_all_moves_everything(direct, new_machine, release, api, shop, tmp_path):
    sorted_out(direct)
    direct("move", 0, "--here", cwd=api), direct("projects", "rename", "ledger-api", "ledger")
    summarise_all(lambda *argv: direct(*argv, "--project", "ledger"))
    direct("projects", "private", cwd=shop), project_of(direct, shop)
    export, other = direct.backup(), new_machine().init()
    assert "cut short" in other.fails("import", "-", stdin=export.rsplit("\n", 2)[0])
    assert other.json("projects") == []
    assert "Imported 2 memories into ledger." in other("import", "-", stdin=export)
    assert "Imported 0 memories into ledger." in other("import", "-", stdin=export)
    assert other.backup() == export
    copy = clone(api, tmp_path / "elsewhere", "https://example.com/acme/ledger-api")
    assert other("wake", "--here", cwd=copy) == direct("wake", "--here", cwd=api)
    assert other("show", "ledger-api:0") and other.json("projects")[1]["private"]
    other("projects", "remove", "ledger", "--yes")
    assert "Left out ledger" in other("import", "-", stdin=export)
    assert "Upgrade" in new_machine(program=release).init().fails("import", "-", stdin=export)
    assert json.loads(direct("export", "--json").splitlines()[0])["version"] == 1


def test_a_merged_name_removes_nothing_and_stays_taken_after_an_import(
    direct, new_machine, api, shop
):
    project_of(direct, api), project_of(direct, shop)
    direct("projects", "merge", "shop", "ledger-api")
    assert "merged into ledger-api" in direct.fails("projects", "remove", "shop", "--yes")
    other = new_machine().init()
    other("import", "-", stdin=direct.backup())
    assert other.json("projects")[0]["former_names"] == ["shop"]
    assert "merged into ledger-api" in other.fails("show", "shop:0")
    assert "takes one of: rename" in other.fails("projects", "renam", "a", "b")


def test_a_link_keeps_a_private_folder_private(direct, api, shop):
    (api / "part").mkdir()
    direct("projects", "private", cwd=api), project_of(direct, shop)
    assert "is private" in direct.fails("projects", "link", "shop", api)
    assert "new private project" in direct("projects", "link", "billing", api / "part")
    assert "the new project" in direct("projects", "link", "work", api.parent)
    assert (project_of(direct, api), project_of(direct, shop)) == ("ledger-api", "work")


def test_moved_notes_leave_their_lines_to_those_that_stay(direct, api):
    direct.fill(f"{'mine' if number % 30 == 0 else 'svc'} {number} {LONG}" for number in range(300))
    direct("move", "--matching", "svc", "--here", cwd=api), direct("config", "WAKE_LINES=30")
    for argv in (["wake"], ["wake", "--here"], ["hook", "session-start"]):
        lines = memory_lines(direct(*argv, cwd=api))
        assert [line.split()[2] for line in lines if ":" not in line.split()[0]] == ["mine"] * 10
    assert "[withdrawn]" not in direct("nap")
