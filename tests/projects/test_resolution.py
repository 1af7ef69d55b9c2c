"""A folder gets its own notes or a line about the likely project, and never a stranger's."""

import json
import shutil
from unicodedata import normalize

import pytest

from optmemd.projects.places import folder_stamp
from optmemd.projects.repository import remote_of, spellings_of
from tests.support.leaks import SECRET, privacy, standing
from tests.support.pairs import settle
from tests.support.repositories import clone, commit, git, project_of, repository

pytestmark = pytest.mark.usefixtures("alone")
SPELLINGS = [
    [
        "https://me@dev.azure.com/acme/shop/_git/api",
        "git@ssh.dev.azure.com:v3/acme/shop/api",
        "https://acme.visualstudio.com/DefaultCollection/shop/_git/api",
        "acme@vs-ssh.visualstudio.com:v3/acme/shop/api",
    ],
    ["https://dev.azure.com/acme/_git/api", "git@ssh.dev.azure.com:v3/acme/api/api"],
    ["https://git.example.com/scm/acme/api.git", "ssh://git@git.example.com:7999/acme/api.git"],
    [
        "ssh://git@ssh.github.com:443/acme/api.git",
        "https://www.github.com/acme/api",
        "git@github.com:acme/api",
    ],
]


def made(folder):
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def on_disk(monkeypatch):
    """Scratch folders in memory have no stamps."""
    if not folder_stamp("/tmp"):
        pytest.skip("this file system cannot tell a folder from the next with its inode")
    monkeypatch.setenv("TMPDIR", "/tmp")


@pytest.fixture
def thesis(direct):
    folder = made(direct.home / "thesis")
    assert project_of(direct, folder) == "thesis"
    return folder


def assert_only_named(memo, folder, name):
    for argv in (["wake", "--here"], ["hook", "session-start"]):
        wake = memo(*argv, cwd=folder)
        assert f"projects link {name}`" in wake and "written in" not in wake


def test_only_a_projects_first_answer_says_that_it_starts(memo, api):
    assert "starts the project ledger-api" in memo("note", "--here", "one", cwd=api)
    assert "starts" not in memo("note", "--here", "two", cwd=api)


def test_an_import_and_a_move_say_that_they_start_a_project(direct, api, shop):
    (lines := direct.home / "lines.txt").write_text("2025-01-01 a fact\n")
    assert "starts the project ledger-api" in direct("import", lines, "--here", cwd=api)
    assert "starts the project shop" in direct("move", "ledger-api:0", "--here", cwd=shop)


def test_a_plain_subfolder_has_the_nearest_project_around_it(direct):
    deep = made(direct.home / "site/docs/deep")
    names = [project_of(direct, folder) for folder in (deep.parent, deep.parents[1], deep)]
    assert names == ["docs", "site", "docs"]
    assert project_of(direct, made(direct.home / "site/src/css")) == "site"
    assert direct.json("projects")[1]["folder"] == str(direct.home / "site")


def test_a_folder_for_anything_does_not_share_its_project(direct):
    project_of(direct, made(direct.home / "Documents"))
    assert project_of(direct, made(direct.home / "Documents/taxes")) == "taxes"
    project_of(direct, repository(direct.home / "dev/api")), project_of(direct, direct.home / "dev")
    assert_only_named(direct, made(direct.home / "dev/blog"), "dev")


def test_privacy_in_a_plain_subfolder_means_only_that(direct):
    project_of(direct, site := made(direct.home / "site"))
    assert "notes stay in site" in direct("projects", "private", cwd=made(site / "keys"))
    direct("projects", "private", "--off", cwd=made(site / "keys/public"))
    assert privacy(direct) == {"keys": True, "public": False, "site": False}


def test_a_parent_of_repositories_names_them_and_brings_a_files_own_notes(direct):
    dev = direct.home / "dev"
    for name in ("api", "web"):
        direct("note", "--here", f"deploy/ship.sh ships {name}.", cwd=repository(dev / name))
    assert "api, web" in direct("hook", "session-start", cwd=dev)
    assert "api, web" in direct("note", "--here", "deploy/ship.sh is in each.", cwd=dev)
    read = {"tool_name": "Read", "tool_input": {"file_path": f"{dev}/api/deploy/ship.sh"}}
    event = json.dumps({"cwd": str(dev), **read})
    brought = direct("hook", "tool", "--reply", "text", stdin=event, cwd=dev)
    assert "ships api" in brought and "in each" in brought and "ships web" not in brought


@pytest.mark.parametrize("is_used_first", [True, False])
@pytest.mark.usefixtures("on_disk")
def test_a_renamed_folder_keeps_its_notes_from_the_next_of_its_name(direct, thesis, is_used_first):
    moved = thesis.rename(direct.home / "book")
    if is_used_first:
        assert project_of(direct, made(moved / "figures")) == project_of(direct, moved) == "thesis"
    assert_only_named(direct, made(thesis), "thesis")
    new = project_of(direct, thesis)
    assert new != "thesis" and project_of(direct, moved) == "thesis"
    assert project_of(direct, thesis) == new


@pytest.mark.usefixtures("on_disk")
def test_a_folder_made_anew_stays_apart_on_every_machine(pair):
    first, second = pair
    project_of(first, ours := made(first.home / "thesis")), settle(*pair)
    assert project_of(second, theirs := made(second.home / "thesis")) == "thesis"
    ours.rmdir()
    first("note", "--here", SECRET, cwd=made(ours)), settle(*pair), settle(*pair)
    assert project_of(second, theirs) == "thesis"
    assert SECRET not in second("wake", "--here", cwd=theirs)
    assert len(standing(second, SECRET)) == 1


@pytest.mark.usefixtures("on_disk")
def test_a_clone_in_the_place_of_a_plain_folder_is_a_stranger_until_linked(direct, thesis, shop):
    thesis.rmdir()
    assert_only_named(direct, clone(shop, thesis, "git@example.com:a/b"), "thesis")
    direct("projects", "link", "thesis", cwd=thesis)
    assert project_of(direct, thesis) == "thesis"


@pytest.mark.usefixtures("on_disk")
def test_a_restored_disk_keeps_its_plain_folders_projects(direct):
    project_of(direct, notes := made(direct.home / "disk/notes"))
    shutil.rmtree(notes.parent)
    assert project_of(direct, made(notes)) == "notes"


@pytest.mark.usefixtures("on_disk")
def test_an_open_folder_that_is_moved_into_a_private_one_takes_no_note_out(direct, thesis):
    direct("projects", "private", cwd=(client := made(direct.home / "client")))
    moved = thesis.rename(client / "thesis")
    assert privacy(direct)[project_of(direct, moved)]
    direct("projects", "private", cwd=moved)
    assert project_of(direct, client) == "client"


@pytest.mark.usefixtures("on_disk")
def test_a_copy_of_a_folder_that_is_gone_is_told_of_its_project(direct):
    project_of(direct, old := made(direct.home / "thesis"))
    new = made(direct.home / "archive/thesis-2")
    assert "projects link" not in direct("wake", "--here", cwd=new)
    old.rmdir()
    assert_only_named(direct, new, "thesis")
    assert "(gone)" in direct("projects")


def test_a_folder_whose_git_folder_changed_is_told_of_its_project(direct):
    project_of(direct, api := repository(direct.home / "dev/api", "git@example.com:acme/api"))
    shutil.rmtree(api / ".git")
    assert_only_named(direct, made(api / "src"), "api")
    assert_only_named(direct, repository(api), "api")


def test_a_fork_is_told_of_its_upstream(direct, api):
    project_of(direct, api)
    fork = repository(direct.home / "mine", "git@example.com:me/fork")
    git(fork, "remote", "add", "upstream", "https://example.com/acme/ledger-api")
    assert_only_named(direct, fork, "ledger-api")


@pytest.mark.parametrize("urls", SPELLINGS)
def test_a_hosts_spellings_lead_to_one_project_and_its_links(direct, urls):
    remotes = list(map(remote_of, urls))
    assert all(set(remotes) <= set(spellings_of(remote)) for remote in remotes)
    project_of(direct, api := repository(direct.home / "api", urls[0]))
    direct("projects", "link", "frontend", made(api / "web"))
    for number, url in enumerate([*urls[1:], urls[0]]):
        copy = clone(api, direct.home / f"copy{number}", url)
        assert project_of(direct, copy) == "api"
        assert project_of(direct, made(copy / "web")) == "frontend"
    assert project_of(direct, repository(direct.home / "b", urls[0].replace("api", "b"))) == "b"


def test_two_spellings_that_each_have_a_project_stay_apart(pair):
    urls = SPELLINGS[-1][:2]
    for machine, name, url in zip(pair, "ab", urls, strict=True):
        project_of(machine, repository(machine.home / name, url))
    settle(*pair)
    clones = [repository(pair[0].home / f"copy{n}", url) for n, url in enumerate(urls)]
    assert [project_of(pair[0], each) for each in clones] == ["a", "b"]


def test_a_private_remote_is_private_in_a_shallow_clone_of_another_spelling(direct):
    https, ssh = SPELLINGS[0][:2]
    commit(api := repository(direct.home / "api", https))
    direct("projects", "private", cwd=api), direct("projects", "remove", "api", "--yes")
    git(direct.home, "clone", "--depth", 1, f"file://{api}", copy := direct.home / "copy")
    git(copy, "remote", "set-url", "origin", ssh)
    assert privacy(direct) == {} and project_of(direct, copy) and privacy(direct) == {"copy": True}


def test_a_remote_in_an_included_file_counts(direct, api):
    project_of(direct, api)
    other = repository(direct.home / "other")
    (other / "more #1").write_text(
        '[include]\npath = "more #1"\n[remote "origin"]\nurl = example.com:acme/ledger-api;why\n'
    )
    git(other, "config", "include.path", "../more #1")
    assert project_of(direct, other) == "ledger-api"


@pytest.mark.parametrize("path", ["vendor/shop", "a #b"])
def test_a_submodule_and_its_worktree_have_the_outer_project(direct, api, shop, path):
    git(api, "submodule", "add", shop, path)
    git(api / path, "worktree", "add", fix := direct.home / "fix")
    assert project_of(direct, fix) == project_of(direct, api / path) == "ledger-api"
    assert direct.json("projects")[0]["folder"] == str(api)


def test_a_private_submodules_worktree_stays_private(direct, api, shop):
    direct("projects", "private", cwd=shop), project_of(direct, api)
    git(api, "submodule", "add", shop, "vendor")
    git(api / "vendor", "worktree", "add", fix := direct.home / "fix")
    name = project_of(direct, fix)
    assert privacy(direct)[name] and not privacy(direct)["ledger-api"]


def test_a_shallow_clone_of_a_local_repository_has_its_project(direct):
    commit(local := repository(direct.home / "local"))
    project_of(direct, local)
    git(direct.home, "clone", "--depth", 1, f"file://{local}", copy := direct.home / "copy")
    assert project_of(direct, copy) == "local"


def test_a_decomposed_name_is_the_same_name(pair):
    first, second = pair
    for name in ("Übersicht", "ガイド"):
        assert project_of(first, made(first.home / normalize("NFD", name))) == name.lower()
        settle(*pair)
        assert project_of(second, made(second.home / name)) == name.lower()


@pytest.mark.parametrize("url", ["https://example.com/acme/ledger-api", "work:acme/ledger-api", ""])
def test_a_shallow_fork_of_a_private_repository_is_private_until_it_is_opened(direct, api, url):
    direct("projects", "private", cwd=api), commit(api)
    git(direct.home, "clone", "--depth", 1, f"file://{api}", fork := direct.home / "fork")
    git(fork, "remote", "set-url", "origin", "git@example.com:me/fork.git")
    git(fork, "remote", "add", "upstream", url or api)
    assert "This place is private" in direct("note", "--here", SECRET, cwd=fork)
    assert privacy(direct) == {"fork": True, "ledger-api": True}
    direct("projects", "private", "fork", "--off")
    assert project_of(direct, fork) == "fork"
    assert privacy(direct) == {"fork": False, "ledger-api": True}


@pytest.mark.parametrize("argv", [["wake", "--here"], ["projects"]])
@pytest.mark.parametrize("make", [made, repository])
@pytest.mark.usefixtures("on_disk")
def test_a_moved_folder_is_listed_where_it_was_last_read(direct, make, argv):
    direct("projects", "private", cwd=(old := make(direct.home / "old")))
    project_of(direct, old)
    assert "gone" not in direct(*argv, cwd=(new := old.rename(direct.home / "new")))
    assert direct.json("projects")[0]["folder"] == str(new)
