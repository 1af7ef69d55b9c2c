"""Repositories that began alike have a memory each once they differ."""

import json
import shutil

import pytest

from tests.support.leaks import SECRET, checkout, privacy, standing, traces
from tests.support.pairs import settle
from tests.support.repositories import clone, git, project_of, repository

pytestmark = pytest.mark.usefixtures("alone")
STARTER, SHOP = "git@example.invalid:me/starter.git", "git@example.invalid:client/shop.git"


def assert_apart(machine, origin, copy):
    """The copy is told how to link, and then neither sees what the other writes."""
    advice = f"projects link {origin.name}"
    for argv in (["wake", "--here"], ["hook", "session-start"]):
        wake = machine(*argv, cwd=copy)
        assert advice in wake and f"written in {origin.name}" not in wake
    assert advice in machine("note", "--here", SECRET, cwd=copy)
    assert project_of(machine, origin) == origin.name
    assert SECRET not in machine("hook", "session-start", cwd=origin)
    assert standing(machine, SECRET) == [(copy.name, SECRET)]


@pytest.mark.parametrize("before", [None, ["hook", "session-start"], ["note", "--here", "early"]])
@pytest.mark.parametrize("make", [clone, shutil.copytree])
def test_a_starters_copy_has_its_own_memory_once_its_remote_differs(direct, make, before):
    starter = checkout(direct, "starter", "me/starter")
    project_of(direct, starter)
    git(shop := make(starter, direct.home / "shop"), "remote", "set-url", "origin", STARTER)
    if before:
        direct(*before, cwd=shop)
    git(shop, "remote", "set-url", "origin", SHOP)
    assert_apart(direct, starter, shop)


@pytest.mark.parametrize("is_used_first", [False, True])
def test_a_template_without_a_remote_is_not_its_copy_that_has_one(direct, is_used_first):
    project_of(direct, template := checkout(direct, "template"))
    shop = shutil.copytree(template, direct.home / "shop")
    if is_used_first:
        direct("hook", "session-start", cwd=shop)
    git(shop, "remote", "add", "origin", SHOP)
    assert_apart(direct, template, shop)


@pytest.mark.parametrize("used_before", [[], ["shop"], ["shop", "template"]], ids="+".join)
def test_a_template_does_not_get_the_notes_of_a_copy_that_was_used_first(pair, used_before):
    first, second = pair
    template = checkout(first, "template")
    shop = shutil.copytree(template, first.home / "shop")
    for name in used_before:
        project_of(first, first.home / name)
    git(shop, "remote", "add", "origin", SHOP)
    first("note", "--here", SECRET, cwd=shop)
    wake = first("wake", "--here", cwd=template)
    assert SECRET not in wake and "projects link shop" in wake
    assert project_of(first, template) == "template"
    settle(*pair)
    assert list(privacy(second)) == ["shop", "template"] and project_of(first, shop) == "shop"


def test_the_printed_link_joins_them(direct):
    project_of(direct, starter := checkout(direct, "starter", "me/starter"))
    shop = clone(starter, direct.home / "shop", SHOP)
    direct("projects", "link", "starter", cwd=shop)
    assert project_of(direct, shop) == project_of(direct, starter) == "starter"


@pytest.mark.parametrize("home_is_used_first", [True, False])
def test_a_project_follows_its_home_and_a_clone_of_its_former_remote_starts_anew(
    direct, home_is_used_first
):
    project_of(direct, shop := checkout(direct, "shop", "me/starter"))
    git(shop, "remote", "set-url", "origin", SHOP)
    if home_is_used_first:
        assert project_of(direct, shop) == "shop"
    assert_apart(direct, shop, clone(shop, direct.home / "starter", STARTER))
    assert project_of(direct, clone(shop, direct.home / "again", SHOP)) == "shop"


def test_another_machines_checkout_keeps_the_project_through_a_renamed_remote(pair):
    first, second = pair
    project_of(first, ours := checkout(first, "api", "me/starter")), settle(*pair)
    assert project_of(second, theirs := clone(ours, second.home / "theirs", STARTER)) == "api"
    git(ours, "remote", "set-url", "origin", SHOP)
    assert project_of(first, ours) == "api"
    settle(*pair)
    assert project_of(second, theirs) == "api"
    git(theirs, "remote", "set-url", "origin", SHOP)
    assert project_of(second, theirs) == "api"
    settle(*pair)
    assert list(privacy(first)) == list(privacy(second)) == ["api"]


def test_a_starter_that_is_turned_into_a_shop_on_another_machine_stays_apart(pair):
    first, second = pair
    project_of(first, starter := checkout(first, "starter", "me/starter")), settle(*pair)
    second("hook", "session-start", cwd=(shop := clone(starter, second.home / "shop", STARTER)))
    git(shop, "remote", "set-url", "origin", SHOP)
    second("note", "--here", SECRET, cwd=shop), settle(second, first)
    assert SECRET not in first("hook", "session-start", cwd=starter)
    assert standing(first, SECRET) == [("shop", SECRET)]


@pytest.mark.parametrize("remote", ["me/starter", None])
def test_relatives_that_started_offline_are_not_merged(pair, remote):
    first, second = pair
    project_of(first, starter := checkout(first, "starter", remote))
    second("note", "--here", SECRET, cwd=clone(starter, second.home / "shop", SHOP))
    settle(*pair), settle(*pair)
    for machine in pair:
        assert standing(machine) == [("shop", SECRET), ("starter", "written in starter")]
    assert SECRET not in first("wake", "--here", cwd=starter)


@pytest.mark.parametrize("helper", ["hg::", "gcrypt::", "gcrypt::hg::"])
def test_a_helpers_remote_is_its_url_without_the_password(direct, folder, helper):
    direct("sync", "init", folder, "--plain")
    ours = repository(direct.home / "api", f"{helper}https://me:{SECRET}@example.invalid/me/api")
    assert project_of(direct, ours) == project_of(direct, checkout(direct, "b", "me/api")) == "api"
    direct("sync", "now")
    assert traces(direct.store, folder) == [] and SECRET not in direct.backup()


@pytest.mark.parametrize("git_folder", [".api.git", "store/api.git", "store/.git-api"])
def test_a_worktree_of_a_separate_git_folder_finds_its_project(direct, git_folder):
    api = checkout(direct, "api", "me/api")
    (direct.home / "store").mkdir()
    git(api, "init", "--separate-git-dir", direct.home / git_folder)
    git(api, "worktree", "add", fix := direct.home / "fix")
    name = project_of(direct, fix)
    assert name and project_of(direct, api) == name and direct.texts() == []


def test_the_catalog_has_version_2_and_no_private_place_by_name(direct):
    direct("projects", "private", cwd=checkout(direct, SECRET, f"me/{SECRET}"))
    direct("projects", "remove", SECRET, "--yes")
    (catalog,) = direct.store.rglob("catalog.json")
    assert json.loads(catalog.read_text())["version"] == 2 and traces(direct.store) == []


@pytest.mark.parametrize("changed", ["the first", "a later one"])
def test_a_change_of_remote_takes_the_project_from_no_other_checkout(direct, changed):
    project_of(direct, one := checkout(direct, "one", "me/starter"))
    two, three = (clone(one, direct.home / name, STARTER) for name in ("two", "three"))
    if changed == "a later one":
        shutil.rmtree(one)
    assert project_of(direct, two) == "one"
    git(moved := one if changed == "the first" else two, "remote", "set-url", "origin", SHOP)
    assert "written in one" in direct("wake", "--here", cwd=three)
    assert "projects link one`" in direct("note", "--here", SECRET, cwd=moved)
    wake = direct("wake", "--here", cwd=three)
    assert "written in one" in wake and SECRET not in wake
    stranger = repository(direct.home / "stranger", SHOP)
    assert "written in" not in direct("wake", "--here", cwd=stranger)
    direct("projects", "link", "one", cwd=moved)
    assert project_of(direct, moved) == project_of(direct, three) == "one"


def test_a_link_after_a_change_of_remote_leaves_the_other_checkouts_alone(direct):
    project_of(direct, one := checkout(direct, "one", "me/starter"))
    project_of(direct, two := clone(one, direct.home / "two", STARTER))
    git(two, "remote", "set-url", "origin", SHOP)
    direct("projects", "link", "shop", cwd=two)
    assert [project_of(direct, each) for each in (one, two)] == ["one", "shop"]
