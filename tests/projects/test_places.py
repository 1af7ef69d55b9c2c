"""Which project a folder belongs to."""

import os
import shutil

import pytest

from optmemd.projects.repository import remote_of
from tests.support.pairs import contents
from tests.support.repositories import clone, commit, git, project_of, repository


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:acme/api.git",
        "example.com:/acme/api",
        "ssh://git@Example.COM:2222/Acme/API.git/",
        "https://user:p@ss:w0rd@example.com:8443/acme/api",
        "git+https://example.com//acme/api.git?token=abc",
    ],
)
def test_a_remote_is_its_host_and_path(url):
    assert remote_of(url) == "example.com/acme/api"


def test_every_way_into_a_repository_leads_to_its_project(direct, api, shop, tmp_path):
    (api / "src/deep").mkdir(parents=True)
    git(api, "worktree", "add", tmp_path / "feature")
    git(api, "submodule", "add", shop, "vendor/shop")
    (tmp_path / "feature/docs").mkdir()
    (tmp_path / "shortcut").symlink_to(api / "src")
    elsewhere = clone(api, tmp_path / "x/copy", "https://me:hunter2@EXAMPLE.com/acme/ledger-api")
    ways = ["feature/docs", "shortcut", api, api / "src/deep", api / "vendor/shop", elsewhere]
    assert {project_of(direct, tmp_path / way) for way in ways} == {"ledger-api"}
    assert project_of(direct, shop) == "shop"
    assert project_of(direct, repository(api / "unrelated")) == "unrelated"
    assert b"hunter2" not in b"".join(contents(direct.home).values())


def test_a_repository_stays_the_same_as_it_grows_moves_and_changes_its_remote(direct, tmp_path):
    folder = tmp_path / "idea"
    folder.mkdir()
    steps = [
        lambda: repository(folder, commits=False),
        lambda: commit(folder),
        lambda: git(folder, "remote", "add", "origin", "git@example.com:me/idea"),
        lambda: git(folder, "remote", "set-url", "origin", "git@example.org:team/product"),
    ]
    assert project_of(direct, folder) == "idea"
    for step in steps:
        step()
        assert project_of(direct, folder) == "idea"
    git(folder, "remote", "set-url", "origin", "git@example.net:a/third")
    moved = folder.rename(tmp_path / "moved")
    assert project_of(direct, moved) == "idea"
    assert project_of(direct, clone(moved, tmp_path / "b", "https://example.net/a/third")) == "idea"
    assert direct.json("projects")[0]["folder"] == str(moved)


def test_without_a_remote_the_first_commit_counts(direct, tmp_path):
    local = repository(tmp_path / "local")
    assert project_of(direct, local) == "local"
    commit(local)
    assert project_of(direct, clone(local, tmp_path / "copy")) == "local"
    git(local, "remote", "add", "origin", "git@example.com:me/x")
    assert project_of(direct, clone(local, tmp_path / "pushed", "git@example.com:me/x")) == "local"


def test_lookalikes_are_other_projects(direct, api, tmp_path):
    assert project_of(direct, api) == "ledger-api"
    fork = clone(api, tmp_path / "fork/ledger-api", "git@example.com:me/ledger-api")
    assert project_of(direct, fork) == "me-ledger-api"
    shutil.rmtree(api)
    assert project_of(direct, repository(api)) not in ("ledger-api", "me-ledger-api")
    for parent in ("a", "b"):
        (tmp_path / parent / "My Notes!").mkdir(parents=True)
    names = [project_of(direct, tmp_path / parent / "My Notes!") for parent in "ab"]
    assert names == ["my-notes", "b-my-notes"]


def test_the_home_folder_is_no_project(memo):
    (inside := memo.home / "dotfiles").mkdir()
    assert "belongs to no project" in memo("note", "--here", "x", cwd=memo.home)
    assert project_of(memo, memo.home.parents[-1]) is None
    repository(memo.home)
    assert project_of(memo, inside) is None and len(memo.texts()) == 3


def test_links_split_a_monorepo_and_join_a_fork(direct, api, tmp_path):
    (api / "web/src").mkdir(parents=True)
    project_of(direct, api)
    assert "new project frontend" in direct("projects", "link", "frontend", cwd=api / "web")
    other = clone(api, tmp_path / "other", "https://example.com/acme/ledger-api")
    (other / "web").mkdir()
    assert project_of(direct, api / "web/src") == project_of(direct, other / "web") == "frontend"
    assert project_of(direct, other) == "ledger-api"
    fork = clone(api, tmp_path / "fork", "git@example.com:me/fork")
    assert project_of(direct, fork) == "fork"
    assert "Did you mean ledger-api" in direct.fails("projects", "link", "ledgr-api", fork)
    assert "notes stay in fork" in direct("projects", "link", "ledger-api", fork)
    assert project_of(direct, fork) == "ledger-api"
    inner = repository(tmp_path / "client/tool", "git@example.com:client/tool")
    direct("projects", "link", "client", inner.parent)
    assert project_of(direct, inner) == "client"


def test_reading_creates_nothing_and_a_refused_note_starts_nothing(memo, api):
    memo("note", "global")
    for argv in (["wake", "--here"], ["hook", "session-start"], ["search", "x"], ["recall", "x"]):
        memo(*argv, cwd=api)
    assert "Too long" in memo.fails("note", "--here", "x" * 300, cwd=api)
    assert "no memory yet" in memo.fails("zoom", "0-1", "--here", cwd=api)
    assert not (memo.store / "projects").exists() and memo.json("projects") == []


def test_a_repository_is_never_written_and_runs_nothing(direct, tmp_path):
    local, ran = repository(tmp_path / "local"), tmp_path / "ran"
    for key in ("core.fsmonitor", "core.pager", "core.sshCommand", "alias.rev-list"):
        git(local, "config", key, f"touch {ran}")
    os.mkfifo(local / ".gitmodules")
    before = contents(local)
    assert project_of(direct, local) == project_of(direct, repository(local / "in").parent)
    assert project_of(direct, local / "in") == "in"
    assert not ran.exists() and contents(local).items() >= before.items()
    assert {path for path in contents(local) if local / "in" not in path.parents} == before.keys()


def test_a_plain_folder_keeps_its_project_when_a_repository_is_linked_to_it(direct, api, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    assert project_of(direct, notes) == "notes"
    direct("projects", "link", "notes", api)
    assert project_of(direct, notes) == project_of(direct, api) == "notes"
