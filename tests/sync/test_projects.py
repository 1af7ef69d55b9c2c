"""Projects between machines, through the commands."""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from optmemd.core.blocks import Block
from optmemd.memory.memory import Memory
from optmemd.sync.replica.ledger import subfolders_of
from optmemd.sync.replica.turns import Turns
from tests.support.inprocess import opened
from tests.support.machine import wait_until
from tests.support.pairs import LONG, contents, settle
from tests.support.repositories import clone, git, project_of, repository, texts_of

SECRET = "zebraquartz"


def start(machine, name, *texts):
    """Projects of one name are one project on every machine."""
    (machine.root / name).mkdir()
    machine("projects", "link", name, machine.root / name, "--new")
    for text in texts:
        machine("note", "--project", name, text)


def texts(machine, name):
    return sorted(texts_of(machine, "--project", name))


def names(machine):
    return [project["name"] for project in machine.json("projects")]


def holding(word, *places):
    files = {path: data for place in places for path, data in contents(place).items()}
    return [path for path, data in files.items() if word.encode() in data or word in path.name]


def problems(machine):
    return machine.json("sync", "status")["problems"]


def segments(folder):
    return sorted(folder.glob("projects-1/*.seg"))


@pytest.fixture
def shared(pair):
    start(pair[0], "api", SECRET, "kept")
    settle(*pair)
    return pair


def test_a_clone_finds_its_memory_and_an_encrypted_folder_names_nothing(new_machine, folder):
    first, second, key = new_machine().init(), new_machine().init(), folder.with_name("key")
    ours = repository(first.root / "ledger-api", "git@example.com:acme/ledger-api.git")
    theirs = clone(ours, second.root / "elsewhere/l", "https://me@Example.com/acme/ledger-api")
    first("note", "--here", SECRET, cwd=ours)
    assert "Published 1 note." in first("sync", "init", folder, "--encrypt", "--key-file", key)
    join = ["sync", "join", folder, "--key-file", key]
    assert "take in 1 note" in second(*join, "--dry-run") and names(second) == []
    assert "Took in 1 note" in second(*join)
    assert SECRET in second("wake", "--here", cwd=theirs)
    start(second, "later-one", "from the second")
    second("projects", "rename", "ledger-api", "books")
    settle(second, first)
    assert texts(first, "later-one") == ["from the second"] and project_of(first, ours) == "books"
    assert "Projects: 2 synced, 0 private, 1 note unpublished." in first("sync", "status")
    ids = [project["store"][-16:] for project in first.json("projects")]
    for word in (SECRET, "ledger", "example.com", "later-one", "books", first.root.name, *ids):
        assert holding(word, folder) == []


def test_one_project_started_twice_offline_ends_as_one(pair, folder):
    first, second = pair
    ours = repository(first.root / "api", "https://example.com/acme/api")
    theirs = clone(ours, second.root / "api")
    git(theirs, "remote", "remove", "origin")
    first("note", "--here", "ours", cwd=ours), second("note", "--here", "theirs", cwd=theirs)
    assert first.json("projects")[0]["store"][-16:] != second.json("projects")[0]["store"][-16:]
    git(theirs, "remote", "add", "origin", "git@example.com:acme/api")
    second("hook", "session-start", cwd=theirs)
    settle(first, second)
    for machine, checkout in zip(pair, (ours, theirs), strict=True):
        assert len(names(machine)) == 1 and problems(machine) == []
        assert sorted(texts_of(machine, "--project", names(machine)[0])) == ["ours", "theirs"]
        assert project_of(machine, checkout) == names(machine)[0]
    assert len({path.name[:16] for path in segments(folder)}) == 1


def test_a_merge_gets_the_notes_of_a_machine_that_never_returns(shared):
    first, second = shared
    start(first, "shop", "of the shop")
    second("note", "--project", "api", "published late"), second("sync", "now")
    first("projects", "merge", "api", "shop"), first("sync", "now")
    assert texts(first, "shop") == ["kept", "of the shop", "published late", SECRET]
    assert " kept\n" in first("show", "api:1") and problems(first) == []


@pytest.mark.parametrize("moves_first", [True, False])
def test_a_late_merge_brings_back_no_note_that_was_moved_away(shared, folder, moves_first):
    first, second = shared
    start(first, "shop")
    steps = [["move", "api:0", "--global"], ["projects", "merge", "api", "shop"]]
    for step in steps if moves_first else reversed(steps):
        first(*step)
    first("redact", 0, "--yes"), first("sync", "now")
    second("note", "--project", "api", "offline")
    settle(second, first)
    assert texts(first, "shop") == texts(second, "shop") and "offline" in texts(first, "shop")
    assert holding(SECRET, folder, first.home, second.home) == []


@pytest.mark.parametrize("moved", [0, 2], ids=["known to both", "new"])
def test_a_note_survives_a_move_to_a_project_that_is_being_merged_back(shared, moved):
    first, second = shared
    start(first, "web"), settle(*shared)
    second("note", "--project", "api", "new"), second("move", f"api:{moved}", "--project", "web")
    first("projects", "merge", "web", "api"), settle(*shared), settle(*shared)
    for machine in shared:
        assert sorted(texts_of(machine, "--project", "api", "--current")) == ["kept", "new", SECRET]


def test_a_note_that_left_a_removed_project_is_not_erased_with_it(shared):
    first, second = shared
    start(first, "web"), settle(*shared)
    first("move", "api:1", "--project", "web"), first("projects", "remove", "api", "--yes")
    second("projects", "merge", "web", "api"), settle(second, first), settle(*shared)
    assert names(first) == names(second) == holding(SECRET, first.home, second.home) == []
    assert {path.parent.name for path in holding("kept", first.store)} == {"set-aside"}


@pytest.mark.parametrize("command", [["redact", "api:0", "--yes"], ["move", "api:0", "--global"]])
def test_an_erasure_reaches_the_folder_at_once(shared, folder, command):
    first, second = shared
    ours, theirs = (subfolders_of(machine.store)[-1] for machine in shared)
    output = first(*command)
    assert all(theirs in path.name for path in holding(SECRET, folder / "projects-1"))
    assert theirs in (output if command[0] == "redact" else problems(first)[0])
    assert bool(holding(SECRET, folder / ours)) == (command[0] == "move")
    settle(second, first)
    assert holding(SECRET, folder / "projects-1", second.store / "projects") == []
    assert problems(first) == []


def test_deleting_a_retired_machines_subfolder_covers_its_projects(shared, folder):
    first, second = shared
    first("redact", "api:0", "--yes")
    shutil.rmtree(folder / subfolders_of(second.store)[-1])
    first("sync", "now")
    assert holding(SECRET, folder) == problems(first) == []


def test_a_removal_reaches_everything_but_notes_that_it_had_not_seen(shared, folder):
    first, second = shared
    second("note", "--project", "api", "written offline")
    output = first("projects", "remove", "api", "--yes")
    assert holding(SECRET, folder, first.home) == holding("api", folder) == []
    assert f"({subfolders_of(second.store)[-1]})" in output
    assert "has yet to erase a removed project" in problems(first)[0]
    assert "set aside" in second("sync", "now") and names(second) == []
    (aside,) = holding("written offline", second.home, folder)
    assert aside.read_text().count('"note"') == 1 and holding(SECRET, second.home) == []
    first("sync", "now")
    assert problems(first) == [] and len(list((folder / "projects-1").iterdir())) == 1
    second("import", aside, "--global"), aside.unlink()
    assert problems(second) == [] and second.texts() == ["written offline"]


def test_a_removal_says_when_the_folder_is_out_of_reach(shared, folder):
    folder.rename(away := folder.with_name("away"))
    assert "keeps it until the next round" in shared[0]("projects", "remove", "api", "--yes")
    away.rename(folder)
    shared[0]("sync", "now")
    assert holding(SECRET, folder) == []


def test_a_removal_from_before_sync_spares_a_project_that_starts_later(direct, new_machine, folder):
    other, remote = new_machine().init(), "https://example.com/team/api.git"
    ours, theirs = (repository(each.root / "api", remote) for each in (direct, other))
    direct("note", "--here", SECRET, cwd=ours)
    assert "Sync is off" not in direct("projects", "remove", "api", "--yes")
    direct("sync", "init", folder, "--plain"), other("sync", "join", folder)
    other("note", "--here", "written afterwards", cwd=theirs), settle(other, direct)
    assert texts(direct, "api") == texts(other, "api") == ["written afterwards"]
    assert problems(other) == holding(SECRET, folder) == []


def test_a_private_project_leaves_no_file_in_the_folder(pair, folder):
    (checkout := pair[0].root / "diary").mkdir()
    pair[0]("projects", "private", cwd=checkout), pair[0]("note", "--here", SECRET, cwd=checkout)
    settle(*pair)
    pair[0]("projects", "remove", "diary", "--yes")
    assert not (folder / "projects-1").exists() and names(pair[1]) == []


def test_privacy_travels_and_its_end_does_not(shared, folder):
    first, second = shared
    second("note", "--project", "api", "just published"), second("sync", "now")
    first("projects", "private", "api")
    assert segments(folder) == holding("api", folder) == []
    assert "just published" in texts(first, "api")
    second("note", "--project", "api", "never sent")
    settle(second, first)
    assert second.json("projects")[0]["private"] and segments(folder) == []
    first("projects", "private", "api", "--off"), first("note", "--project", "api", "open again")
    settle(first, second)
    assert holding("open again", folder) and holding("never sent", folder) == []
    second("projects", "private", "api", "--off")
    settle(second, first)
    assert texts(first, "api") == texts(second, "api") and len(texts(first, "api")) == 5


def test_a_merge_that_crosses_privacy_makes_the_survivor_private_everywhere(shared, folder):
    first, second = shared
    start(first, "shop"), start(first, "blog", "of the blog")
    settle(*shared)
    first("projects", "merge", "api", "shop"), first("sync", "off")
    second("sync", "off"), second("projects", "private", "api")
    second("note", "--project", "api", "never sent"), second("projects", "merge", "blog", "shop")
    first("sync", "join", folder), second("sync", "join", folder)
    settle(*shared)
    before = contents(folder)
    settle(*shared)
    assert contents(folder) == before and holding("never sent", folder) == []
    assert holding("of the blog", folder) == [] and "never sent" in texts(second, "shop")
    for machine in shared:
        assert all(project["private"] for project in machine.json("projects"))


def test_a_new_machine_starts_a_withdrawn_project_as_private(shared, new_machine, folder):
    shared[0]("projects", "private", "api")
    third = new_machine().init()
    third("sync", "join", folder)
    assert names(third) == []
    start(third, "api", "of the third"), third("sync", "now")
    assert third.json("projects")[0]["private"] and segments(folder) == []


def test_conflicts_and_turns_in_a_project(pair):
    first, second = pair
    start(first, "api", f"one {LONG}", f"two {LONG}")
    settle(*pair)
    first("nap", "api:0-1", "ours"), second("nap", "api:0-1", "theirs")
    settle(*pair)
    assert "1 conflict in projects." in first("sync", "status") and first.json("conflicts") == []
    for flags in (["--all"], ["--project", "api"]):
        assert [each["block"] for each in first.json("conflicts", *flags)] == ["api:0-1"]
    second("resolve", "api:0-1", "agreed")
    settle(second, first)
    assert first.json("conflicts", "--all") == [] and "Run:" not in first("sync", "status")
    assert "agreed" in first("export", "--json", "--project", "api")
    starts_at_once = []
    for machine in pair:
        with opened(machine.json("projects")[0]["store"]) as memory:
            starts_at_once.append(Turns(memory, 60).is_ours(Block.parse("0-1")))
    assert sorted(starts_at_once) == [False, True]


def test_damage_in_one_project_stops_no_other_and_is_repaired_from_the_folder(shared, folder):
    first, second = shared
    start(first, "shop", "of the shop")
    log = first.store / "projects" / first.json("projects")[0]["store"][-16:] / "LOG.txt"
    log.write_bytes(log.read_bytes().replace(b"zebra", b"cobra"))
    (listing,) = folder.glob("projects-1/*.rec")
    listing.write_bytes(listing.read_bytes()[:-3])
    assert "Rejected projects-1/" in second("sync", "now")
    assert "Rejected projects-1/" in second("status")
    assert "In project api: Damage" in first("sync", "now")
    first("check", "--repair", "--project", "api")
    settle(first, second)
    assert texts(second, "shop") == ["of the shop"] and SECRET in texts(first, "api")
    assert problems(first) == problems(second) == []


def test_status_names_a_damaged_listing_once(shared, folder):
    for listing in folder.glob("projects-1/*.rec"):
        listing.write_bytes(b"damaged")
    shared[1].run("sync", "now")
    named = [each for each in shared[1].json("status")["problems"] if "Rejected" in each]
    assert named and len(named) == len(set(named))


def test_a_lost_catalog_comes_back_from_the_folder(shared, new_machine, folder):
    first, second = shared
    (first.store / "projects/catalog.json").unlink()
    first("check", "--repair")
    settle(first, second)
    third = new_machine().init()
    third("sync", "join", folder)
    assert names(second) == names(third) == ["api"]
    assert texts(first, "api") == texts(third, "api") == ["kept", SECRET]


def test_a_round_opens_only_the_stores_that_changed(pair, folder, monkeypatch):
    first, second = pair
    for name in ("api", "shop", "blog"):
        start(first, name, "a note")
    settle(first, second)
    opened_stores, real = set(), Memory.__init__

    def counting(memory, path, *arguments):
        opened_stores.update([path[-16:]] if "/projects/" in path else [])
        real(memory, path, *arguments)

    monkeypatch.setattr(Memory, "__init__", counting)
    first.in_process = second.in_process = True
    before = contents(folder)
    settle(first, second)
    assert opened_stores == set() and contents(folder) == before
    first("note", "--project", "api", "news")
    settle(first, second)
    assert opened_stores == {first.json("projects")[0]["store"][-16:]}
    assert "news" in texts(second, "api")


def test_daemons_carry_projects_with_no_watch_for_each(new_machine, folder):
    first, second = new_machine("daemon").init(), new_machine("daemon").init()
    first("sync", "init", folder, "--plain"), second("sync", "join", folder)
    start(first, "p0", "a note")
    wait_until(lambda: [each["notes"] for each in second.json("projects")] == [1])
    before = watches_of(second.daemon_pid())
    for number in range(1, 6):
        start(first, f"p{number}")
    first("note", "--project", "p5", SECRET, env={"OPTMEM_DIRECT": "1"})
    wait_until(lambda: [each["notes"] for each in second.json("projects")] == [1, 0, 0, 0, 0, 1])
    assert watches_of(second.daemon_pid()) == before
    first("projects", "remove", "p5", "--yes")
    wait_until(lambda: "p5" not in names(second) and not problems(first))


def watches_of(pid):
    """0 where there is no /proc."""
    count = 0
    for path in Path(f"/proc/{pid}/fdinfo").glob("*"):
        with suppress(OSError):
            count += path.read_text().count("inotify wd:")
    return count


def test_a_join_asks_before_it_sets_notes_aside_and_they_come_back_whole(
    direct, new_machine, folder
):
    start(direct, "api", "theirs"), direct("sync", "init", folder, "--plain")
    direct("projects", "remove", "api", "--yes")
    joiner = new_machine().init()
    start(joiner, "api", "theirs", SECRET)
    joiner("note", "--project", "api", "--pin", "a rule")
    joiner("note", "--project", "api", "--until", "2999-01-01", "frozen")
    before = contents(joiner.store), contents(folder)
    for told in (joiner("sync", "join", folder, "--dry-run"), joiner.fails("sync", "join", folder)):
        assert "api was removed" in told and "3 notes that it had not seen" in told
    assert (contents(joiner.store), contents(folder)) == before
    assert "set aside" in joiner("sync", "join", folder, "--yes")
    (aside,) = holding("a rule", joiner.home)
    joiner("note", SECRET), joiner("redact", 0, "--yes")
    assert holding(SECRET, joiner.home) == []
    start(joiner, "again"), joiner("import", aside, "--project", "again")
    assert texts(joiner, "again") == ["a rule", "frozen"]
    assert "a rule" in joiner("pins", "--project", "again")
    assert "[until 2999-01-01]" in joiner("show", "again:1")
