"""Privacy belongs to a place: what is written there reaches no sync folder and no summarizer."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.release.record_4af56e9 import PRIVATE, make_folders
from tests.release.test_stored_4af56e9 import as_released
from tests.support.leaks import (
    SECRET,
    checkout,
    claude_memory,
    plain,
    privacy,
    standing,
    start,
    traces,
)
from tests.support.pairs import LONG, settle
from tests.support.repositories import clone, commit, git, project_of, repository
from tests.support.sandbox import linux_only, reading_by_file_modes

pytestmark = pytest.mark.usefixtures("alone")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to tell two users apart")
REMOTE = "git@example.invalid:corp/acme.git"


@pytest.fixture
def synced(direct, folder):
    direct("sync", "init", folder, "--plain")
    return direct


def private(machine, place):
    machine("projects", "private", cwd=place)
    return place


def confide(machine, *places):
    """Two notes in each place, so that a summary is due."""
    for place in places:
        for word in ("one", "two"):
            machine("note", "--here", f"{SECRET} {word} {place.name} {LONG}", cwd=place)


def assert_stays(machine, folder):
    machine("sync", "now")
    holders = {name for name, _ in standing(machine, SECRET)}
    assert holders and holders <= {name for name, is_so in privacy(machine).items() if is_so}
    assert traces(folder) == []


def worktree(source, path):
    git(source, "worktree", "add", path)
    return path


def ways_in(machine, source):
    """Checkouts of a repository, none of them below it."""
    home = machine.home
    shallow = clone_shallow(source, home / "shallow", "work:corp/acme.git")
    return [
        clone(source, home / "https", "https://me@Example.invalid/corp/acme"),
        clone(source, home / "alias", "work:corp/acme.git"),
        clone(source, home / "instead-of", "corp:acme"),
        clone(source, home / "local"),
        shallow,
        repository(home / "empty", REMOTE, commits=False),
        worktree(home / "alias", home / "tree"),
        repository(home / "https/vendor/lib", "git@example.invalid:other/lib.git"),
    ]


def clone_shallow(source, path, remote):
    commit(source)
    git(source, "clone", "--depth=1", source.as_uri(), path)
    git(path, "remote", "set-url", "origin", remote)
    return path


def test_all_below_a_private_folder_is_private_and_the_answer_says_so(synced, folder, model):
    private(synced, plain(synced, "acme"))
    (link := synced.home / "shortcut").symlink_to(plain(synced, "acme/deep/er"))
    nested = checkout(synced, "acme/lib", "other/lib")
    assert "private" in synced("note", "--here", SECRET, cwd=nested)
    outside = worktree(nested, synced.home / "lib-fix")
    confide(synced, plain(synced, "acme/docs"), link, nested, outside)
    for word in ("first", "second"):
        synced("note", "--here", f"neighbour {word} {LONG}", cwd=plain(synced, "acme-two"))
    assert_stays(synced, folder)
    synced("settings", f"summarizer.url={model.url}", "summarizer.model=m")
    synced("summarize")
    assert [SECRET in each.prompt for each in model.requests] == [False, False]  # then for cues
    assert traces(folder, word="neighbour")


@pytest.mark.parametrize("where", ["here", "another machine", "after a removal", "from an export"])
def test_every_checkout_of_a_private_repository_is_private(pair, folder, model, where):
    first, second = pair
    source = private(first, checkout(first, "acme", "corp/acme"))
    machine = first if where in ("here", "after a removal") else second
    if where in ("after a removal", "from an export"):
        first("note", "--here", "before", cwd=source), first("projects", "remove", "acme", "--yes")
    if where == "from an export":
        second("import", "-", stdin=first.backup())
    else:
        settle(first, second)
    for place in ways_in(machine, source):
        machine("note", "--here", f"{SECRET} {place.name} {LONG}", cwd=place)
    assert_stays(machine, folder)
    machine("settings", f"summarizer.url={model.url}", "summarizer.model=m")
    machine.run("summarize")
    assert model.requests == [] and traces(folder, word="acme") == []


@pytest.mark.parametrize("way", ["https", "alias", "shallow", "empty", "lib"])
def test_a_machines_first_checkout_is_private_whichever_it_is(pair, folder, way):
    first, second = pair
    source = private(first, checkout(first, "acme", "corp/acme"))
    first("sync", "now"), second("sync", "now")
    (place,) = (each for each in ways_in(second, source) if each.name == way)
    second("note", "--here", SECRET, cwd=place)
    assert_stays(second, folder)


def test_what_a_machine_published_before_it_heard_is_withdrawn(pair, new_machine, folder):
    first, second = pair
    source = private(first, checkout(first, "acme", "corp/acme"))
    confide(second, clone(source, second.home / "work", "work:corp/acme.git"))
    second("sync", "now")
    settle(first, second)
    assert_stays(second, folder)
    (third := new_machine().init())("sync", "join", folder)
    assert traces(third.home) == []


def test_private_takes_along_what_lies_in_the_folder_or_shares_its_history(synced, folder):
    acme = checkout(synced, "acme", "corp/acme")
    fork = clone(acme, synced.home / "fork", "git@example.invalid:me/fork.git")
    confide(synced, acme, fork, checkout(synced, "acme/vendor/lib", "other/lib"))
    start(synced, "open", "harmless")
    synced("sync", "now")
    assert traces(folder)
    answer = synced("projects", "private", "acme")
    assert "fork" in answer and "lib" in answer and "open," not in answer
    assert privacy(synced) == {"acme": True, "fork": True, "lib": True, "open": False}
    assert_stays(synced, folder)


def test_off_opens_one_project_on_one_machine(pair, folder):
    first, second = pair
    private(first, plain(first, "work"))
    lib = checkout(first, "work/lib", "other/lib")
    first("note", "--here", "harmless", cwd=lib), settle(*pair)
    first("projects", "private", "lib", "--off"), settle(*pair)
    assert privacy(first) == {"work": True, "lib": False} and traces(folder, word="harmless")
    assert privacy(second)["lib"] and traces(second.home, word="harmless") == []
    confide(first, checkout(first, "work/api", "corp/api"), plain(first, "work/docs"))
    confide(second, clone(lib, second.home / "work/lib", "git@example.invalid:other/lib.git"))
    assert_stays(first, folder), assert_stays(second, folder)


@pytest.mark.parametrize("link_comes", ["first", "last", "from another machine"])
def test_an_open_link_takes_over_no_private_repository(pair, folder, link_comes):
    first, second = pair
    linker = second if link_comes == "from another machine" else first
    source = checkout(first, "acme", "corp/acme")
    steps = [
        lambda: linker("projects", "link", "job", plain(linker, "work")),
        lambda: private(first, source),
    ]
    for step in steps if link_comes == "first" else reversed(steps):
        step(), settle(*pair)
    for machine in pair:
        confide(machine, clone(source, machine.home / "work/acme", REMOTE))
        assert project_of(machine, plain(machine, "work/docs")) == "job"
        assert_stays(machine, folder)
    assert privacy(first)["job"] is False


def test_a_private_place_cannot_be_linked_to_an_open_project(synced, folder):
    start(synced, "open", "harmless")
    private(synced, plain(synced, "acme"))
    assert "private" in synced.fails("projects", "link", "open", plain(synced, "acme/docs"))
    synced("projects", "link", "fresh", plain(synced, "acme/notes"), "--new")
    confide(synced, plain(synced, "acme/docs"), plain(synced, "acme/notes"))
    assert_stays(synced, folder)


def test_a_clone_of_an_open_repository_in_a_private_folder_has_its_own_project(synced, folder):
    lib = checkout(synced, "lib", "other/lib")
    assert project_of(synced, lib) == "lib"
    private(synced, plain(synced, "client"))
    confide(synced, clone(lib, synced.home / "client/lib", "git@example.invalid:other/lib.git"))
    confide(synced, worktree(lib, synced.home / "client/fix"))
    assert_stays(synced, folder)
    assert SECRET not in synced("wake", "--here", cwd=lib)


@pytest.mark.parametrize("kept", ["source", "target"])
@pytest.mark.parametrize("merger_syncs_first", [True, False])
def test_a_merge_that_crosses_privacy_leaves_nothing_in_the_folder(
    pair, new_machine, folder, kept, merger_syncs_first
):
    first, second = pair
    for name in ("source", "target"):
        start(first, name, SECRET if name == kept else "harmless")
    settle(*pair)
    first("projects", "private", kept), second("projects", "merge", "source", "target")
    settle(*(reversed(pair) if merger_syncs_first else pair)), settle(*pair)
    (third := new_machine().init())("sync", "join", folder)
    assert traces(folder, third.home) == []
    second("note", "--here", f"{SECRET} later", cwd=plain(second, kept))
    assert_stays(first, folder), assert_stays(second, folder)


def break_worktree(place):
    place.with_name("acme").rename(place.with_name("renamed"))


def prune_worktree(place):
    shutil.rmtree(place.with_name("acme") / ".git/worktrees")


@pytest.mark.parametrize("damage", [break_worktree, prune_worktree])
def test_a_broken_worktree_is_refused_and_its_hook_gives_the_global_wake(direct, damage):
    direct("note", "Prefers tabs.")
    place = worktree(private(direct, checkout(direct, "acme", "corp/acme")), direct.home / "fix")
    damage(place)
    for argv in (["note", SECRET], ["wake"], ["import", "-"]):
        refusal = direct.fails(*argv, "--here", cwd=place, stdin=f"2026-01-01 {SECRET}\n")
        assert "worktree repair" in refusal
    assert "worktree repair" in direct.fails("move", 0, "--here", cwd=place)
    wake = direct("hook", "session-start", cwd=place)
    assert "Prefers tabs." in wake and wake.count("worktree repair") == 1
    assert traces(direct.store) == [] and list(privacy(direct)) == ["acme"]


def test_a_deleted_folder_is_refused(memo):
    gone = plain(memo, "gone")
    done = memo.shell(f"cd {gone} && rmdir {gone} && {memo.client} note --here {SECRET}")
    assert done.returncode == 1 and "gone" in done.stderr and traces(memo.store) == []


def test_the_daemon_says_that_a_new_project_is_private(served):
    private(served, plain(served, "acme"))
    assert "private" in served("note", "--here", SECRET, cwd=checkout(served, "acme/lib"))


@linux_only
def test_a_repository_that_cannot_be_read_is_refused(direct):
    place = checkout(direct, "acme", "corp/acme")
    (place / ".git/config").chmod(0)
    refusal = direct.fails("note", "--here", SECRET, cwd=place, preexec_fn=reading_by_file_modes)
    assert "Permission denied" in refusal and traces(direct.store) == []


@linux_only
@as_root
def test_a_folder_that_only_the_daemon_cannot_read_finds_its_project(new_machine):
    machine, as_direct = new_machine("daemon"), {"OPTMEM_DIRECT": "1"}
    machine("init", env=as_direct)
    api = checkout(machine, "api", "corp/api")
    machine("note", "--here", "The port is 5432.", cwd=api, env=as_direct)
    guarded = clone(api, machine.home / "Documents/api", "git@example.invalid:corp/api.git")
    machine("daemon", "start", preexec_fn=reading_by_file_modes)
    daemon = machine.daemon_pid()
    for unreadable in (guarded / ".git/config", guarded.parent):
        unreadable.chmod(0)
        for argv in (["wake", "--here"], ["hook", "session-start"], ["search", "port"]):
            assert "5432" in machine(*argv, cwd=guarded), argv
        assert "#api:" in machine("note", "--here", f"past {unreadable.name}", cwd=guarded)
    assert list(privacy(machine)) == ["api"] and machine.daemon_pid() == daemon

    machine("setup", "claude", "--no-meaning"), machine("note", "The user likes tea.")
    as_agent = {"cwd": guarded, "env": {"CLAUDECODE": "1"}}
    assert "can mean two things" in machine.fails("amend", 0, "The port is 6432.", **as_agent)


@as_root
def test_another_users_repository_counts_only_if_git_trusts_it(direct):
    theirs = checkout(direct, "shared", "corp/api")
    assert project_of(direct, checkout(direct, "api", "corp/api")) == "api"
    place = plain(direct, "shared/mine")
    for path in (theirs, theirs / ".git"):
        os.chown(path, 12345, 12345)
    assert "safe.directory" in direct.fails("note", "--here", SECRET, cwd=place)
    assert "written in api" not in direct("hook", "session-start", cwd=place)
    (direct.home / ".gitconfig").write_text(f"[safe]\n\tdirectory = {theirs}\n")
    assert project_of(direct, place) == "api" and traces(direct.store) == []


@pytest.mark.parametrize("way_out", ["sync", "summarizer", None])
def test_a_move_out_of_a_private_project_asks_if_the_note_would_leave(
    direct, folder, model, way_out
):
    direct("note", "--here", SECRET, cwd=private(direct, plain(direct, "acme")))
    if way_out == "sync":
        direct("sync", "init", folder, "--plain")
    elif way_out:
        direct("settings", f"summarizer.url={model.url}", "summarizer.model=m")
    if way_out:
        assert "--yes" in direct.fails("move", "acme:0", "--global")
        assert standing(direct) == [("acme", SECRET)]
    assert "private" in direct("move", "acme:0", "--global", *["--yes"] * bool(way_out))
    assert standing(direct) == [("global", SECRET)]


@pytest.mark.parametrize("name", ["api", "API", "api-fix", "unheard-of"])
def test_an_import_that_has_only_a_name_leads_to_no_open_project(synced, folder, name):
    assert project_of(synced, checkout(synced, "oss/api", "me/api")) == "api"
    private(synced, checkout(synced, "corp/api", "corp/api"))
    (source := synced.root / "x.csv").write_text(f"date,project,text\n2026-03-01,{name},{SECRET}\n")
    synced("import", source)
    assert_stays(synced, folder)


def test_an_import_from_a_folder_that_is_gone_is_private(synced, folder):
    acme = private(synced, checkout(synced, "acme", "corp/acme"))
    start(synced, "fix", "harmless")
    for place in (synced.home / "trees/fix", acme / "old/part", synced.home / "acme-fix"):
        claude_memory(synced, place, f"The {place.name} supplier is {SECRET}.")
    synced("import", "--find", "--yes")
    assert len(standing(synced, SECRET)) == 3
    assert_stays(synced, folder)


def test_without_a_private_place_an_import_starts_open_projects(direct):
    (source := direct.root / "x.csv").write_text("date,project,text\n2026-03-01,api,harmless\n")
    direct("import", source)
    assert privacy(direct) == {"api": False}


@pytest.mark.parametrize(
    "name, text", [("notes.md", "- The supplier is {}.\n"), ("notes.txt", "2026-01-01 {}\n")]
)
def test_a_file_in_a_private_place_needs_a_flag_to_reach_an_open_memory(synced, folder, name, text):
    (source := private(synced, plain(synced, "acme")) / name).write_text(text.format(SECRET))
    synced.run("import", source), synced("sync", "now")
    assert traces(folder, synced.log.parent / "TREE") == [] and synced.texts() == []
    synced("import", source, "--global")
    assert "global" in dict(standing(synced, SECRET))


@pytest.mark.parametrize("is_private", [False, True])
def test_a_projects_export_goes_to_that_project(synced, new_machine, folder, is_private):
    origin = new_machine().init()
    acme = checkout(origin, "acme", "corp/acme")
    origin("note", "--here", SECRET, cwd=private(origin, acme) if is_private else acme)
    export = origin("export", "--json", "--here", cwd=acme)
    if is_private:
        start(synced, "open")
        for flags in (["--global"], ["--project", "open"]):
            assert "private" in synced.fails("import", "-", *flags, stdin=export)
    synced("import", "-", stdin=export), synced("import", "-", stdin=export), synced("sync", "now")
    assert standing(synced) == [("acme", SECRET)] and bool(traces(folder)) != is_private
    assert SECRET in synced("wake", "--here", cwd=clone(acme, synced.home / "other", REMOTE))


def test_an_export_from_when_it_was_open_opens_nothing(synced, folder):
    acme = checkout(synced, "acme", "corp/acme")
    synced("note", "--here", SECRET, cwd=acme)
    exports = [synced("export", "--json", "--here", cwd=acme), synced.backup()]
    private(synced, acme)
    assert "private" in synced.fails("import", "-", "--global", stdin=exports[0])
    for export in exports:
        synced("import", "-", stdin=export)
        assert_stays(synced, folder)


@pytest.mark.parametrize("is_removed", [False, True])
def test_what_4af56e9_made_private_is_a_private_place(new_machine, direct, is_removed):
    machine = as_released(new_machine())
    make_folders(machine.home)
    folder, clinic = machine.home / "sync", machine.home / "src/clinic"
    for name in PRIVATE if is_removed else ():
        machine("projects", "remove", name, "--yes")
    places = plain(machine, "diary/2026"), checkout(machine, "src/clinic/vendor", "other/lib")
    confide(machine, *places, clone(clinic, machine.home / "alias", "work:acme/clinic.git"))
    assert_stays(machine, folder)
    direct("sync", "join", folder)
    confide(direct, clone(clinic, direct.home / "c", "c:linic"), plain(direct, "diary/2025"))
    assert_stays(direct, folder)


@pytest.mark.parametrize("parent", ["home", "disk"])
def test_a_private_folder_stays_private_under_a_new_name(synced, folder, parent):
    with tempfile.TemporaryDirectory(dir=synced.home if parent == "home" else "/var/tmp") as top:
        (bank := Path(top, "bank")).mkdir()
        inner = repository(private(synced, bank) / "later")
        renamed = bank.rename(Path(top, "bank-2"))
        confide(synced, renamed, renamed / inner.name)
        assert_stays(synced, folder)


def test_a_new_folder_is_not_private_for_having_a_deleted_ones_inode(direct):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as top:
        (bank := Path(top, "bank")).mkdir()
        private(direct, bank).rmdir()
        (blog := Path(top, "blog")).mkdir()
        assert project_of(direct, blog) == "blog" and not privacy(direct)["blog"]


def test_a_repository_in_a_private_folder_is_private_in_its_other_clones(synced, folder):
    source = checkout(synced, "client/team/api", "corp/api")
    private(synced, synced.home / "client")
    confide(synced, clone(source, synced.home / "hotfix", "work-host:corp/api"))
    assert_stays(synced, folder)


def test_opening_a_folder_opens_the_repositories_in_it(direct):
    source = checkout(direct, "client/api", "corp/api")
    private(direct, direct.home / "client")
    direct("projects", "private", "client", "--off")
    name = project_of(direct, source)
    assert not privacy(direct)[name]


def test_a_private_projects_lines_need_a_flag_to_be_imported(synced, folder):
    confide(synced, private(synced, plain(synced, "bank")))
    (lines := synced.home / "lines.txt").write_text(synced("export", "--project", "bank"))
    assert "private" in synced.fails("import", lines)
    assert_stays(synced, folder)


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_place_that_was_opened_is_covered_by_a_later_one(synced, folder, is_removed):
    inner = private(synced, checkout(synced, "client/api", "corp/api"))
    synced("projects", "private", "api", "--off")
    if is_removed:
        synced("projects", "remove", "api", "--yes")
    private(synced, inner.parent)
    confide(synced, inner)
    assert_stays(synced, folder)


def test_making_a_place_private_again_ends_its_exceptions(synced, folder):
    outer = private(synced, plain(synced, "client"))
    assert project_of(synced, inner := private(synced, plain(synced, "client/docs"))) == "docs"
    synced("projects", "private", "docs", "--off")
    assert "docs" in synced("projects", "private", cwd=outer)
    confide(synced, inner)
    assert_stays(synced, folder)
