"""Where `view` writes, and `rewrite`."""

from pathlib import Path

from tests.support.leaks import start
from tests.support.pairs import LONG, settle


def test_the_output_replaces_only_a_page(direct):
    direct("note", "kept")
    (thesis := direct.root / "thesis.html").write_text("<!doctype html><title>Memory</title>")
    assert "not a page that view wrote" in direct.fails("view", "--output", thesis)
    assert "in the store" in direct.fails("view", "--output", direct.log)
    assert "does not exist" in direct.fails("view", "--output", "pages/")
    assert direct.texts() == ["kept"] and thesis.stat().st_size < 100

    (direct.root / "pages").mkdir()
    direct("view", "--output", "pages/"), direct("view", "--output", "pages/memory.html")
    assert direct("view", "--output", "-") == (direct.root / "pages/memory.html").read_text()
    assert not (direct.root / "-").exists()


def test_a_page_of_the_release_is_replaced(new_machine, release, direct):
    path = direct.root / "page.html"
    new_machine(program=release).init()("view", "--output", path)
    direct("note", "zanzibar"), direct("view", "--output", path)
    assert "zanzibar" in path.read_text()


def test_an_erasure_in_any_of_its_memories_deletes_a_default_page(direct):
    (shop := direct.root / "shop").mkdir()
    direct("note", "everywhere"), direct("note", "--here", "one", cwd=shop)
    for flag, erasure in [
        ("--project=shop", ["redact", 0]),
        ("--all", ["redact", "shop:0"]),
        ("--all", ["projects", "remove", "shop"]),
    ]:
        page = Path(direct.json("view", flag)["path"])
        assert page.exists()
        direct(*erasure, "--yes")
        assert not page.exists()


def test_rewrite_replaces_a_summary_on_every_machine(pair):
    first, second = pair
    first.fill([f"note {number} {LONG}" for number in range(4)])
    first("nap", "0-1", "wrong", "2-3", "right", "0-3", "built on wrong")
    settle(first, second)
    assert "Too long" in first.fails("rewrite", "0-1", "x" * 281)
    assert "does not exist yet" in first.fails("rewrite", "4-5", "early")
    assert "Dropped 1 summary" in first("rewrite", "0-1", "-", stdin="mended")
    settle(first, second)
    for machine in pair:
        assert machine("zoom", "0-3") == "#0-1 mended\n#2-3 right\n"
        assert machine("zoom", "0-7") == "#0-3 not compressed yet\n"
        assert machine.json("conflicts") == []


def test_a_projects_page_has_nothing_of_any_other_memory(direct):
    for name in ("shop", "wombat"):
        (direct.root / name).mkdir()
        direct("note", "--here", f"apples of {name}", cwd=direct.root / name)
    direct.fill([f"zanzibar {number} {LONG}" for number in range(200)])
    direct.fill(["zanzibar, which arrived late"], "2020-01-01")
    direct("nap", "0-1", "quokka"), direct("pin", 3), direct("amend", 4, "zanzibar again")
    direct("note", "--project", "shop", "narwhal"), direct("move", "shop:1", "--project", "wombat")
    for flags in (["--project", "shop"], ["--here"]):
        page = direct("view", *flags, "--output", "-", cwd=direct.root / "shop")
        assert "apples of shop" in page
        for foreign in ("zanzibar", "quokka", "wombat", "narwhal", "arrived late"):
            assert foreign not in page
    page = direct("view", "--output", "-")
    assert "zanzibar" in page and "wombat" not in page and "apples" not in page
    assert direct.json("view", "--all")["holds"][0] == "global"
    assert "no page was saved" in direct.fails("view", "--here", cwd=direct.home)


def test_a_page_of_everything_names_its_private_projects(direct):
    start(direct, "bank", "a fact"), start(direct, "shop", "another")
    direct("projects", "private", "bank")
    done = direct.run("view", "--all")
    assert (done.returncode, done.stderr) == (0, "This page holds private projects: bank.\n")
