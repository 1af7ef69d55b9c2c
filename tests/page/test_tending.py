"""The overview, adding notes, acting on many, and trying a prompt."""

import json

import pytest

from tests.support.browser import PageServer
from tests.support.leaks import files_holding, start
from tests.support.repositories import commit, git, repository

expect = pytest.importorskip("playwright.sync_api").expect


def standing(machine, *flags):
    lines = machine.run("export", *flags).stdout.splitlines()
    return sorted(line.split(None, 1)[1] for line in lines)


def test_the_overview_has_each_problem_with_its_fix_and_what_waits(pair, folder, page, open_live):
    first, second = pair
    first.fill(["Lunch is at noon.", "Backups are kept for 30 days in cold storage.", "spoilt"])
    first.fill(["Backups are kept for 90 days in cold storage."], "2026-02-01")
    first("sync", "now"), second("sync", "now")
    first("amend", 0, "Lunch is at one."), second("amend", 0, "Lunch is at two.")
    second("sync", "now"), first("sync", "now")
    start(first, "shop", "a fact")
    first("settings", "summarizer.backend=command", "summarizer.command=false")
    first.log.write_bytes(first.log.read_bytes().replace(b"#2 2026-01-01", b"?" * 13))
    folder.rename(folder.with_name("unmounted"))
    server = open_live(first)

    for area, message, fix in [
        ("store", "1 record is damaged in the global memory.", "memo check --repair"),
        ("sync", str(folder), "memo sync now"),
        ("summarizer", "no daemon runs it", "memo summarize"),
        ("harness", "No agent harness", "memo setup"),
    ]:
        finding = page.locator(".health > .finding", has_text=message).first
        expect(finding.locator(".tag")).to_have_text(area)
        expect(finding.locator("code").last).to_contain_text(fix)
    expect(page.locator(".verdict")).to_contain_text("problems need you")
    expect(page.locator(".week")).to_contain_text("1note saved")
    expect(page.locator(".projects tbody th")).to_have_text(["shop", "Global memory"])
    expect(page.locator(".waiting")).to_contain_text("to review")
    page.get_by_text("1 conflict to settle").click()
    expect(page.locator("#panel h2")).to_have_text("Conflicts")

    page.select_option("#memory", "shop")  # whose agents get that note too
    expect(page.locator(".card .tag")).to_have_text("global memory")
    page.keyboard.press("1")
    expect(page.locator(".empty")).to_have_text("No conflicts.")
    assert server.read("overview")["conflicts"] == {"global": 0, "shop": 0}


def test_a_note_is_added_with_its_details_which_can_be_edited(pair, page, open_live):
    first, second = pair
    open_live(first, at="view=notes")
    dialog, toast, press = page.locator("dialog"), page.locator("#toast"), page.keyboard.press

    def save(**fields):
        for name, text in fields.items():
            dialog.locator(f"[name={name}]").fill(text)
        dialog.get_by_role("button", name="Save").click()

    press("n")
    save(text="Plan first.", when="change the network", before="a | b", until="2999-01-01")
    expect(dialog).to_contain_text("one simple command")
    assert first.texts() == []
    save(before="terraform apply", files="infra/*.tf")
    expect(page.locator(".card dl")).to_contain_text("terraform apply")
    details = {"when": "change the network", "files": "infra/*.tf", "before": "terraform apply"}
    second("sync", "now")  # no daemon runs, so the page has published it
    assert second.json("show", 0)["details"] == details
    assert "[until 2999-01-01]" in second("show", 0)

    press("e"), save(when="open a port", files="")
    expect(toast).to_contain_text("Saved the details of #0.")
    expect(page.locator(".card dl")).to_contain_text("open a port")
    press("e"), save(when="add a subnet", until="")
    expect(page.locator("#panel h2")).to_have_text("Note #1")
    shown = first.json("show", 1)
    assert shown["details"] == {"when": "add a subnet", "before": "terraform apply"}
    assert "until" not in shown["lines"][-1] and standing(first) == ["Plan first."]


def test_many_notes_are_retracted_and_moved_and_that_is_undone(direct, page, open_live):
    start(direct, "shop", "of the shop")
    direct.fill(["junk one"], "2025-01-01")
    direct.fill(["junk one", "junk two", "junk three", "kept"])
    before = standing(direct)
    open_live(direct, at="view=notes")
    rows, toast, press = page.locator(".row"), page.locator("#toast"), page.keyboard.press
    page.get_by_label("Containing").fill("JUNK"), press("Enter")
    expect(rows).to_have_count(4)

    def select():
        boxes = rows.locator("input")
        boxes.first.click(), boxes.nth(2).click(modifiers=["Shift"])
        expect(page.locator(".selection")).to_contain_text("3 selected")

    select(), press("x")
    expect(rows.locator(".struck")).to_have_count(4)  # with the earlier copy
    assert standing(direct) == ["kept"]
    press("u")
    expect(rows.locator(".struck")).to_have_count(0)
    assert standing(direct) == before

    select(), press("m"), press("Enter")
    expect(toast).to_contain_text("Moved 3 notes to shop.")
    assert standing(direct, "--project", "shop")[:3] == ["junk one", "junk three", "junk two"]
    toast.get_by_text("Undo").click()
    expect(toast).to_contain_text("Moved 3 notes to the global memory.")
    assert standing(direct) == before and standing(direct, "--project", "shop") == ["of the shop"]

    page.get_by_text("Show all").click(), page.get_by_text("#4", exact=True).click()
    expect(page.locator("#panel h2")).to_have_text("Note #4")
    page.locator(".row .id", has_text="#5").focus(), press("x")
    expect(toast).to_contain_text("Retracted #5.")
    assert "kept" in standing(direct)


def test_the_filters_and_what_a_move_refuses(direct):
    code = repository(direct.root / "api")
    (code / "old.py").write_text("pass\n")
    git(code, "add", "."), commit(code)
    direct("note", "--here", "Run old.py nightly.", "--when", "the nightly job", cwd=code)
    direct("note", "--here", "by an agent", cwd=code, env={"CLAUDECODE": "1"})
    direct("note", "--here", "withdrawn", cwd=code), direct("retract", "api:2")
    git(code, "rm", "-q", "old.py"), commit(code)
    server = PageServer(direct)

    def ids(filters):
        return [line["first"] for line in server.read(f"notes?memory=api&{filters}")["lines"]]

    assert server.read("notes?memory=api")["authors"] == ["claude", "other"]
    assert ids("drifted=1") == [0] and ids("state=retracted") == [2]
    assert ids("author=claude") == ids("state=uncued") == [1]
    assert ids("author=other&state=standing") == ids("state=standing&skip=1") == [0]
    assert server.request("/api/1/notes?state=nice").status == 422

    stamps = server.read("notes?memory=api")["stamps"][1:]
    direct("amend", "api:0", "meanwhile")
    assert server.act("retract", 1, 0, memory="api", stamps=stamps).status == 409
    direct("projects", "private", "api")
    assert "Nothing was moved" in server.act("move", 1, memory="api", choice="global").text
    assert standing(direct, "--project", "api") == ["by an agent", "meanwhile"]


def test_a_prompt_is_tried_and_a_miss_mended(direct, page, open_live):
    start(direct, "shop", "Staging needs the wireguard tunnel.")
    direct.fill(["Invoices are rounded half to even.", "Lunch is at noon."])
    open_live(direct, at="memory=shop&view=trial")
    brought, press = page.locator(".brought .row"), page.keyboard.press
    page.get_by_label("Prompt").fill("the wireguard tunnel to staging is down"), press("Enter")
    expect(brought).to_contain_text("For: Staging, wireguard, tunnel")

    missed = "customer totals differ by one cent"
    page.get_by_label("Prompt").fill(missed), press("Enter")
    expect(page.locator(".empty")).to_have_text("No note.")
    assert direct.json("why", "--all") == [] and "cent" not in page.url
    assert not files_holding(direct.home, "one cent")
    assert direct.json("stats", "--all")["most_recalled"] == []

    page.get_by_label("Find the missing note").fill("invoices"), press("Enter")
    page.get_by_text("Add as its cue").click()
    expect(page.get_by_label("Cues")).to_be_focused()
    press("Enter")
    expect(brought).to_contain_text("Invoices are rounded")
    assert "half to even" in direct("hook", "prompt", stdin=json.dumps({"prompt": missed}))
