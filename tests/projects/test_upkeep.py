"""check, status, doctor and view, across projects."""

import json
import shutil
from pathlib import Path

import pytest

from optmemd.machine.disk import Disk
from optmemd.projects.catalog import editing
from optmemd.projects.removal import mark_removed
from tests.support.repositories import project_of, texts_of


@pytest.fixture
def stores(direct, api, shop):
    project_of(direct, api), project_of(direct, shop)
    return {each["name"]: Path(each["store"]) for each in direct.json("projects")}


def reports(machine, code):
    """What each of the three commands prints."""
    check, status, doctor = (machine.run(name) for name in ("check", "status", "doctor"))
    assert (check.returncode, status.returncode) == (code, code)
    assert ("problem  projects" in doctor.stdout) == bool(code) and doctor.returncode >= code
    return [check.stdout, status.stdout, doctor.stdout]


def test_sound_projects_share_a_line_and_leave_the_global_counts_alone(direct, stores):
    check, status, doctor = reports(direct, 0)
    assert check == "No damage in 0 memories, nor in 2 more in 2 projects.\n"
    assert "2, with 2 memories" in status and "2 memories in 2 projects" in doctor
    assert direct.json("check")["memories"] == direct.json("status")["memories"] == 0
    assert direct.json("status", "--project", "shop")["memories"] == 1
    assert direct.json("check", "--global")["projects"] == {}


def test_a_damaged_project_is_named_and_mended_by_the_printed_command(direct, stores):
    log = stores["shop"] / "LOG.txt"
    log.write_bytes(log.read_bytes().replace(b"\n", b"\r\n") + b"x" * 400)
    assert all("shop: " in report and "ledger" not in report for report in reports(direct, 1))
    direct("check", "--global"), direct("check", "--project", "ledger-api")
    advice = direct.fails("check").split("memo ")[-1]
    assert advice == "check --repair --project shop\n"
    direct(*advice.split())
    reports(direct, 0)
    assert texts_of(direct, "--project", "shop")[0] == "written in shop"


def test_a_secret_is_listed_under_an_id_that_works(direct, stores):
    direct("note", "--project", "ledger-api", "--allow-secret", "ghp_" + "a1B2c3D4e5F6" * 3)
    remedy = direct("check").splitlines()[0].split(": memo ")[1]
    assert remedy == "redact ledger-api:1"
    direct(*remedy.split(), "--yes")
    assert "seems" not in direct("check")


@pytest.mark.parametrize("harm", ["deleted", "zeroed", "cut", "older"])
def test_no_note_or_privacy_is_lost_with_the_catalog(direct, api, shop, harm):
    catalog = direct.store / "projects/catalog.json"
    project_of(direct, api)
    older = catalog.read_bytes()
    project_of(direct, shop), direct("projects", "private", "shop")
    whole = catalog.read_bytes()
    left = {"zeroed": bytes(len(whole)), "cut": whole[:-30], "older": older}.get(harm)
    catalog.write_bytes(left) if left else catalog.unlink()
    assert all(str(catalog.parent) in report for report in reports(direct, 1))
    direct("check", "--repair")
    reports(direct, 0)
    kept = [path.read_bytes() for path in catalog.parent.glob("*.damaged")]
    assert kept == ([left] if harm in ("zeroed", "cut") else [])
    for folder in (api, shop):
        assert f"written in {folder.name}" in direct("wake", "--here", cwd=folder)
    names = [project_of(direct, folder) for folder in (api, shop)]
    listed = {each["name"]: (each["notes"], each["private"]) for each in direct.json("projects")}
    assert listed == {names[0]: (2, False), names[1]: (2, True)}
    assert harm != "cut" or names == ["ledger-api", "shop"]


def test_a_newer_catalog_is_left_alone(direct, stores):
    catalog = direct.store / "projects/catalog.json"
    newer = json.dumps(json.loads(catalog.read_text()) | {"version": 99})
    catalog.write_text(newer)
    assert "Upgrade" in direct.run("check", "--repair").stdout
    assert catalog.read_text() == newer


def test_a_missing_store_is_reported(direct, stores):
    shutil.rmtree(stores["shop"])
    assert all("store of shop is missing" in report for report in reports(direct, 1))
    assert "Gave shop an empty store" in direct("check", "--repair")


def test_an_unfinished_removal_is_finished_and_what_it_set_aside_is_named(direct, stores):
    with editing(str(direct.store), Disk()) as catalog:
        mark_removed(catalog, catalog.named("shop"), Disk())
    direct("note", "unknown to the remover", env={"MEMORY_DIR": str(stores["shop"])})
    assert all("is unfinished" in report for report in reports(direct, 1))
    assert "Finished" in direct("check", "--repair") and not stores["shop"].exists()
    (aside,) = (direct.store / "set-aside").iterdir()
    assert all(str(aside) in report for report in reports(direct, 0))


def test_view_shows_the_project(direct, stores, shop):
    for flags in (["--here"], ["--project", "shop"]):
        page = Path(direct.json("view", *flags, cwd=shop)["path"]).read_text()
        assert '"project":"shop"' in page and "written in shop" in page and "ledger" not in page
    assert "in the store" in direct.fails("view", "--project=shop", "--output", direct.log)


def test_a_projects_sync_problem_is_reported_and_a_lost_folder_only_once(direct, stores, folder):
    direct("sync", "init", folder, "--plain")
    reports(direct, 0)
    for segment in folder.glob("projects-1/*"):
        segment.write_bytes(segment.read_bytes()[:-9] + bytes(9))
    assert "shop: " in direct.run("check").stdout
    (folder / "projects-1").rename(folder / "elsewhere"), (folder / "projects-1").touch()
    direct.run("sync", "now")
    assert "projects-1" in direct("status")
    shutil.rmtree(folder)
    assert direct.run("check").stdout.count("\n") == 1


def test_a_project_that_another_machine_keeps_private_is_not_taken_for_adopted(pair, api):
    first, second = pair
    project_of(first, api), first("sync", "now"), first("projects", "private", "ledger-api")
    first("sync", "now"), second("sync", "now")
    assert project_of(second, api) == "ledger-api"
    assert [each["private"] for each in second.json("projects")] == [True]
