"""--when, --file and --before: how they are stored, inherited, shown and erased."""

import json

import pytest

from tests.support.inprocess import ok, run
from tests.support.leaks import files_holding
from tests.support.repositories import git, repository

TOKEN = "ghp_" + "a1B2" * 9
FLAGS = ["--when", "ship it;deploy fails ", "--file", "*.tf", "--file=infra/", "--before", "tf up"]
DETAILS = {"when": "ship it; deploy fails", "files": "*.tf; infra/", "before": "tf up"}


def details(store, note_id):
    return json.loads(ok(store, "show", note_id, "--json"))["details"]


def test_they_are_saved_and_shown(memo):
    memo("note", "Plan first.", *FLAGS)
    assert memo.json("show", 0)["details"] == DETAILS
    shown = memo("show", 0)
    assert shown.endswith("When: ship it; deploy fails\nFiles: *.tf; infra/\nBefore: tf up\n")
    assert memo.texts() == ["Plan first."]


def test_an_amendment_keeps_what_it_does_not_change(store):
    ok(store, "note", "one", *FLAGS), ok(store, "amend", 0, "two")
    ok(store, "amend", 1, "three", "--when", "release", "--before", "none")
    ok(store, "amend", 2, "four")
    assert details(store, 1) == DETAILS
    assert details(store, 2) == details(store, 3) == {"when": "release", "files": "*.tf; infra/"}


def test_a_replacing_note_inherits_what_it_lacks(store):
    ok(store, "note", "one", *FLAGS), ok(store, "note", "two")
    ok(store, "note", "three", "--when", "its own")
    ok(store, "replace", 0, 1, 1, 2)
    assert details(store, 2) == DETAILS | {"when": "its own"}


def test_long_cues_do_not_cost_the_note(store):
    ok(store, "note", "one", "--when", cues := "; ".join(f"{n} {'x' * 50}" for n in range(4)))
    assert details(store, 0) == {"when": cues}
    assert "a list of cues holds" in run(store, "note", "two", "--when", "x" * 400).err


@pytest.mark.parametrize("flag", ["--when", "--file", "--before"])
def test_they_pass_the_secret_guard_and_are_erased_with_the_note(direct, flag):
    assert "GitHub token" in direct.fails("note", "one", flag, TOKEN)
    direct("note", "one", flag, "kestrelword")
    assert "GitHub token" in direct.fails("amend", 0, "two", flag, TOKEN)
    direct("amend", 0, "two"), direct("index"), direct("redact", 1, "--yes")
    assert not files_holding(direct.base, "kestrelword")


def test_a_glob_is_stored_from_the_root_of_the_checkout(direct):
    top = repository(direct.root / "api")
    git(top, "worktree", "add", worktree := direct.root / "branch")
    (folder := worktree / "svc").mkdir()
    (folder / "src").mkdir()
    typed = {
        f"{worktree}/svc/src/*.py": "svc/src/*.py",
        "src/a.py": "svc/src/a.py",
        "./b.py": "svc/b.py",
        "../Makefile": "./Makefile",
        "/svc/c.py": "./svc/c.py",
        "svc/**/d.py": "svc/**/d.py",
        "*.sql": "*.sql",
        f"{direct.home}/.ssh/config": "~/.ssh/config",
    }
    direct("note", "one", *(f"--file={glob}" for glob in typed), cwd=folder)
    assert direct.json("show", 0)["details"]["files"].split("; ") == list(typed.values())
