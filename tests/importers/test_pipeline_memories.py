"""Where imported notes go, and what a second import leaves alone."""

import os
import pty
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.repositories import repository, texts_of

FACTS = ["Amend me", "Retract me", "Replace me", "Move me", "Erase me quokka", "Keep me"]
TWO_PROJECTS = "text,project\nAbout me,\nAbout billing,Billing\nAbout search,search\n"


def written(memo, name, content, time=1_750_000_000):
    file = memo.home / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)
    os.utime(file, (time, time))
    return file


def claude_memory(memo, folder, *facts):
    slug = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    bullets = "".join(f"- {fact}\n" for fact in facts)
    return written(memo, f".claude/projects/{slug}/memory/MEMORY.md", bullets).parent


def dated(memo, *flags):
    return memo("export", *flags).splitlines()


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def correct_each(memo):
    memo("amend", 0, "Amended")
    memo("retract", 1)
    memo("replace", 2, 5)
    memo("move", 3, "--here", cwd=repository(memo.home / "app"))
    memo("redact", 4, "--yes")


@pytest.mark.parametrize("dates", [("", ""), ("2026-01-01", "2026-02-02")])
def test_a_later_import_revives_nothing_on_either_machine(pair, dates):
    first, second = pair
    before, after = ("text,date\n" + "".join(f"{f},{date}\n" for f in FACTS) for date in dates)
    first("import", written(first, "notes.csv", before))
    correct_each(first)
    first("sync", "now"), second("sync", "now")
    for memo in pair:
        file = written(memo, "notes.csv", after + "New,\n", time=1_760_000_000)
        output = memo("import", file)
        assert output.startswith("Imported 1 memories") and "6 known already" in output
        assert memo.texts()[-1] == "New"
        assert not any(b"quokka" in (held or b"") for held in snapshot(memo.base).values())
    assert "imported from ~/notes.csv, line 7 (csv)" in second("show", 5)


def test_nothing_is_revived_in_another_memory(direct):
    file = written(direct, "notes.md", "".join(f"- {fact}\n" for fact in FACTS))
    direct("import", file)
    correct_each(direct)
    os.utime(file, (1_760_000_000,) * 2)
    direct("import", file, "--here", cwd=direct.home / "app")
    assert texts_of(direct, "--project", "app") == ["Move me", "Keep me"]


def test_a_note_moved_to_a_project_that_is_gone_stays_away(direct):
    file = written(direct, "notes.md", "- Move me\n")
    direct("import", file)
    direct("move", 0, "--here", cwd=repository(direct.home / "app"))
    direct("projects", "remove", "app", "--yes")
    os.utime(file, (1_760_000_000,) * 2)
    assert direct("import", file).startswith("Imported 0 memories")


def test_a_diary_may_say_the_same_on_another_day(direct):
    diary = "## 2026-01-01\n- Ran\n"
    direct("import", written(direct, "diary.md", diary))
    direct("import", written(direct, "diary.md", diary + "## 2026-01-02\n- Ran\n"))
    direct("import", written(direct, "other.md", "## 2026-01-03\n- Ran\n"))
    assert dated(direct) == [f"2026-01-0{day} Ran" for day in (1, 2, 3)]


def test_each_part_goes_to_its_project_and_none_to_the_global_memory(direct):
    app = repository(direct.home / "app")
    claude_memory(direct, app, "In app", "In both")
    claude_memory(direct, direct.home / "gone", "In gone", "In both")
    output = direct("import", "--find", "--yes")
    assert "into new project app: 2 new" in output and "project gone (no folder): 2 new" in output
    assert direct.texts() == []
    assert "In app" in direct("wake", "--here", cwd=app)
    direct("projects", "link", "gone", repository(direct.home / "back"))
    assert "In gone" in direct("wake", "--here", cwd=direct.home / "back")


def test_a_folder_that_comes_back_does_not_get_its_notes_again(direct):
    claude_memory(direct, direct.home / "gone", "One", "Two")
    direct("import", "--find", "--yes")
    direct("retract", "gone:0")
    repository(direct.home / "gone")
    assert direct("import", "--find", "--yes").startswith("Imported 0 memories")
    assert [project["name"] for project in direct.json("projects")] == ["gone"]


def test_a_flag_takes_all_of_one_project_but_only_its_part_of_several(direct):
    billing, other = repository(direct.home / "billing"), repository(direct.home / "other")
    file = written(direct, "two.csv", TWO_PROJECTS)
    assert "several projects" in direct.fails("import", file, "--here", cwd=other)
    output = direct("import", file, "--here", cwd=billing)
    assert "#billing:0" in output and "one memory: the global memory, search." in output
    direct("import", file, "--global")
    direct("import", written(direct, "one.csv", "text,project\nA,\nB,x\n"), "--project", "billing")
    assert direct.texts() == ["About me"]
    assert texts_of(direct, "--project", "billing") == ["About billing", "A", "B"]


def test_a_removed_project_stays_out_until_a_flag_asks_for_it(direct):
    app = repository(direct.home / "app")
    folder = claude_memory(direct, app, "In app")
    table = written(direct, "two.csv", TWO_PROJECTS + "By name,app\n")
    direct("import", folder), direct("import", table)
    for name in ("app", "billing"):
        direct("projects", "remove", name, "--yes")
    assert "Left out app, which was removed" in direct("import", folder)
    assert "Left out billing, which was removed" in direct("import", table)
    assert [project["name"] for project in direct.json("projects")] == ["search"]
    assert direct("import", folder, "--here", cwd=app).startswith("Imported 1 memories")


def test_a_private_project_keeps_its_imported_notes(pair, folder):
    memo, _ = pair
    app = repository(memo.home / "app")
    memo("projects", "private", cwd=app)
    source = claude_memory(memo, app, "Confidential")
    assert "app, which is private" in memo.fails("import", source, "--global")
    shutil.rmtree(app)
    memo("import", source)
    memo("sync", "now")
    assert texts_of(memo, "--project", "app") == ["Confidential"]
    assert not any(b"Confidential" in (held or b"") for held in snapshot(folder).values())


@pytest.mark.parametrize("kind", ["table", "lines", "export"])
def test_a_dry_run_creates_nothing_and_prints_what_is_then_saved(direct, new_machine, kind):
    content = TWO_PROJECTS + "Known,\n" + "Long one. " * 40 + ",search\n"
    file, flags = written(direct, "two.csv", content), []
    if kind == "lines":
        file, flags = written(direct, "h.txt", "2026-01-01 a\n2026-01-01 a\n"), ["--here"]
    elif kind == "export":
        (source := new_machine().init())("import", file)
        file = written(direct, "export", source.backup())
    direct.fill(["Known"], "2025-06-15")
    app, before = repository(direct.home / "app"), snapshot(direct.store)
    options = {"cwd": app, "env": {"OPTMEM_READONLY": "1"}}
    foreseen = direct("import", file, *flags, "--dry-run", **options)
    assert snapshot(direct.store) == before
    assert "may only read" in direct.fails("import", file, *flags, **options)
    direct("import", file, *flags, cwd=app)
    saved = [f"global: {text}" for text in dated(direct)[1:]]
    for name in ["app"] if kind == "lines" else ["billing", "search"]:
        saved += [f"{name}: {text}" for text in dated(direct, "--project", name)]
    assert len(saved) > 1 and foreseen.split("\nWould import")[0].splitlines() == saved


def test_find_saves_only_once_the_user_agrees(direct):
    assert "Found no other tool's memory" in direct("import", "--find")
    assert "import --find" not in direct("setup", "claude", "--dry-run", "--no-meaning")
    claude_memory(direct, repository(direct.home / "app"), "One", "Two")
    assert "import --find" in direct("setup", "claude", "--dry-run", "--no-meaning")
    listing = direct("import", "--find")
    assert "(claude): 2 items" in listing and "project app: 2 new" in listing and "--yes" in listing
    for answer, code in [(b"n\n", 1), (b"y\n", 0)]:
        assert not (direct.store / "projects").exists()
        leader, follower = pty.openpty()
        os.write(leader, answer)
        child = direct.spawn(direct.command("import", "--find"), stdin=follower)
        assert b"app: 2 new" in child.communicate(timeout=60)[0].split(b"[y/N]")[0]
        os.close(leader), os.close(follower)
        assert child.returncode == code
    assert texts_of(direct, "--project", "app") == ["One", "Two"]


def test_a_broken_source_does_not_stop_find(direct):
    claude_memory(direct, direct.home / "app", "One")
    written(direct, ".engram/engram.db", "SQLite format 3\0" + "x" * 200)
    output = direct("import", "--find", "--yes")
    assert output.startswith("Imported 1 memories") and "Skipped ~/.engram/engram.db" in output


def test_a_note_and_a_wake_load_no_importer(direct):
    for argv in (["note", "x"], ["wake"], ["show", "0"]):
        command = [sys.executable, "-v", direct.program, *argv]
        done = subprocess.run(command, env=direct.env, capture_output=True, text=True, check=True)
        assert "optmemd.commands.dispatch" in done.stderr and "optmemd.importers" not in done.stderr
