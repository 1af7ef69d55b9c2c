"""A note's details go wherever it goes, and are erased with it."""

import itertools
import json
import shutil

import pytest

from optmemd.core.details import Details, checked_details, origin_of_caller
from optmemd.core.errors import MemoError
from optmemd.memory.change import changing
from optmemd.memory.details import details_of, with_details
from optmemd.memory.memory import Memory, Session
from optmemd.memory.notes import Draft, save
from optmemd.store import details as detail_file
from optmemd.sync.replica import publish
from tests.release.record_4af56e9 import FIXTURE
from tests.support.fakedisk import FakeDisk, each_fault
from tests.support.inprocess import ok, opened, run
from tests.support.leaks import files_holding
from tests.support.pairs import settle
from tests.support.repositories import repository
from tests.support.scenes import fill

TOKEN = "ghp_" + "a1B2" * 9
UNKNOWN = "from_a_later_release"


def field(text, name=UNKNOWN):
    return Details([(name, 0, text)])


def set_field(path, note_id, text, name=UNKNOWN, disk=None):
    with Memory(str(path), disk) as memory, changing(memory) as change:
        change.set_details(note_id, field(text, name))


def fields(path, name=UNKNOWN):
    """By each note's text, for those that have it."""
    with opened(path) as memory:
        notes = with_details(memory, 0, memory.log.count)
        return {body.text.decode().strip(): d.get(name) for _, body, d in notes if d.get(name)}


def store_of(machine, name):
    return next(each["store"] for each in machine.json("projects") if each["name"] == name)


def damage(store):
    return [each["message"] for each in json.loads(run(store, "check", "--json").out)["damage"]]


def test_an_unknown_field_takes_every_road_and_is_erased_with_its_note(pair, new_machine, folder):
    first, second = pair
    for name in "shop", "api":
        first("note", "--here", f"of {name}", cwd=repository(first.home / name))
    first("note", "the fact"), set_field(first.store, 0, "heron")
    carried = {"the fact": "heron"}
    settle(*pair)
    assert fields(second.store) == carried
    second("move", 0, "--project", "shop"), settle(second, first)
    assert fields(store_of(first, "shop")) == carried and fields(first.store) == {}
    first("projects", "merge", "shop", "api"), settle(*pair)
    assert fields(store_of(second, "api")) == carried
    export, third = second("export", "--json", "--all"), new_machine().init()
    third("import", "-", stdin=export)
    assert fields(store_of(third, "api")) == carried and "heron" not in third("show", "api:2")
    third("move", "api:2", "--global")
    assert fields(third.store) == carried

    first("redact", "api:2", "--yes"), settle(*pair)
    assert "heron" not in second("export", "--json", "--all")
    second("import", "-", stdin=export)
    assert not any(files_holding(place, "heron") for place in (first.home, second.home, folder))


def test_they_are_set_aside_with_their_note(pair):
    first, second = pair
    first("note", "--here", "seen", cwd=repository(first.home / "shop")), settle(*pair)
    for note_id, text in enumerate(["unseen", "also unseen"], 1):
        second("note", "--project", "shop", text)
        set_field(store_of(second, "shop"), note_id, f"heron {note_id}")
    first("projects", "remove", "shop", "--yes"), settle(*pair)
    (aside,) = (second.store / "set-aside").iterdir()
    second("import", aside, "--global")
    assert fields(second.store) == {"unseen": "heron 1", "also unseen": "heron 2"}
    second("redact", 0, "--yes")
    assert not files_holding(second.store, "heron 1") and files_holding(aside.parent, "heron 2")


def test_updates_converge_field_by_field(pair):
    first, second = pair
    first("note", "the fact"), settle(*pair)
    set_field(first.store, 0, "ours"), set_field(second.store, 0, "theirs")
    set_field(first.store, 0, "only here", "other")
    settle(*pair)
    assert fields(first.store) == fields(second.store) != {}
    assert fields(second.store, "other") == {"the fact": "only here"}
    set_field(second.store, 0, ""), settle(second, first)
    assert fields(first.store) == {}


def test_a_merge_does_not_depend_on_order():
    parts = [Details([("a", 1, "x"), ("b", 0, "y")]), Details([("a", 1, "z")]), field("w", "b")]
    for one, two, three in itertools.permutations(parts):
        assert one.merged(two).merged(three) == (("a", 1, "z"), ("b", 0, "y"))


def test_details_too_large_for_one_segment_arrive_and_rounds_come_to_rest(
    pair, folder, monkeypatch
):
    first, second = pair
    monkeypatch.setattr(publish, "_DETAIL_BYTES", 1500)
    first.fill(f"fact {number}" for number in range(12))
    for text in "a", "b":  # with their notes, and then as updates
        for note_id in range(12):
            set_field(first.store, note_id, text * 1000)
        settle(*pair), settle(*pair)
        assert list(fields(second.store).values()) == [text * 1000] * 12
    before = sorted(folder.rglob("*"))
    settle(*pair)
    assert sorted(folder.rglob("*")) == before


def test_a_declared_field_is_guarded_shown_and_inherited(store):
    for bad in "x" * 321, "two\nlines", TOKEN:
        with pytest.raises(MemoError):
            checked_details({"when": bad})
    fill(store, ["the port is 1"])
    set_field(store, 0, "which port", "when"), set_field(store, 0, "not inherited")
    ok(store, "amend", 0, "the port is 2")
    assert "When: which port" in ok(store, "show", 1) and "the port is 2" not in fields(store)


def test_the_secret_guard_sees_every_field(direct, new_machine):
    assert origin_of_caller("laptop", "", "", TOKEN).texts() == {"machine": "laptop"}
    direct("note", "the fact"), set_field(direct.store, 0, TOKEN)
    assert json.loads(direct.run("check", "--json").stdout)["secrets"][0]["id"] == "0"
    export = direct("export", "--json")
    assert "GitHub token" in new_machine().init().fails("import", "-", stdin=export)


def test_identical_notes_keep_their_own(store):
    fill(store, ["twin", "twin"])
    set_field(store, 1, "the second's")
    with opened(store) as memory:
        assert [details_of(memory, n).get(UNKNOWN) for n in (0, 1)] == ["", "the second's"]


def test_they_follow_their_note_through_a_restored_and_a_renumbered_log(store):
    fill(store, ["one"])
    older = (store / "LOG.txt").read_bytes()
    fill(store, ["two"]), set_field(store, 1, "of two")
    (store / "LOG.txt").write_bytes(older)
    fill(store, ["three"])
    assert fields(store) == {}
    fill(store, ["two"])
    assert fields(store) == {"two": "of two"} and damage(store) == []


def test_those_of_a_lost_note_are_erased_with_its_text_under_another_date(store):
    fill(store, ["the code"]), set_field(store, 0, "heron")
    (store / "LOG.txt").write_bytes(b"")
    ok(store, "note", "the code", today="2026-02-02"), ok(store, "redact", 0, "--yes")
    assert not files_holding(store, "heron")


def test_a_restored_file_is_erased_again(store):
    fill(store, ["the code"]), set_field(store, 0, "heron")
    older = (store / "DETAILS.txt").read_bytes()
    ok(store, "redact", 0, "--yes")
    (store / "DETAILS.txt").write_bytes(older)
    assert "heron" not in ok(store, "export", "--json") and "redacted notes" in damage(store)[0]
    ok(store, "note", "a write")
    assert not files_holding(store, "heron")


@pytest.mark.parametrize("aftermath", ["power cut", "zero fill", "kill", "error"])
def test_no_crash_leaves_a_note_without_what_was_typed(store, tmp_path, aftermath):
    def note(folder, disk=None):
        with Memory(str(folder), disk) as memory:
            try:
                return save(memory, [Draft(Session(today="2026-01-01", seen=1), "new", field("x"))])
            except OSError:
                return None

    ok(store, "note", "old")
    for folder, saved in each_fault(store, tmp_path, note, aftermath):
        with opened(folder) as memory:
            assert fields(folder) == ({"new": "x"} if saved or memory.log.count == 2 else {})
        note(folder)
        assert fields(folder) == {"new": "x"} and damage(folder) == []


def test_an_origin_costs_no_fsync(store):
    ok(store, "note", "o" * 280)  # too long to be joined into a summary
    disk, synced = FakeDisk(store), []
    disk.sync = synced.append
    ok(store, "note", "new", disk=disk), disk.close()
    assert len(synced) == 1 and "new" in fields(store, "machine")


@pytest.mark.parametrize("loss", ["deleted", "damaged"])
def test_sync_gives_back_what_the_file_lost(pair, loss):
    first, _ = pair
    first("note", "the fact"), set_field(first.store, 0, "heron"), first("sync", "now")
    path = first.store / "DETAILS.txt"
    if loss == "deleted":
        path.unlink(), first("sync", "now")
    else:
        path.write_bytes(path.read_bytes().replace(b"heron", b"herin"))
        assert fields(first.store) == {} and "1 unreadable line" in first.run("check").stdout
        first("check", "--repair")
    assert fields(first.store) == {"the fact": "heron"} and first.json("check")["damage"] == []


def test_the_index_is_disposable_and_checked(store, monkeypatch):
    monkeypatch.setattr(detail_file, "_WORTH_INDEXING", 1000)
    fill(store, [f"fact {number}" for number in range(40)])
    for note_id in range(40):
        set_field(store, note_id, f"cue {note_id}")
    index, expected = store / ".details", {f"fact {n}": f"cue {n}" for n in range(40)}
    whole = index.read_bytes()
    for content in whole, whole[:-8], b"":
        index.write_bytes(content)
        assert fields(store) == expected and damage(store) == []
    index.write_bytes(whole[:-8] + bytes(8))
    assert damage(store) == ["The index of DETAILS.txt is corrupt."]
    ok(store, "check", "--repair")
    path = store / "DETAILS.txt"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert fields(store) == expected and damage(store) == []


def test_a_reader_learns_whose_details_changed(store):
    fill(store, ["one", "two", "three"]), set_field(store, 0, "early")
    older = (store / "DETAILS.txt").read_bytes()
    with opened(store) as memory:
        file = memory.store.details
        cursor = file.cursor()
        set_field(store, 2, "late")
        assert list(file.changed_since("")) == [0, 2] and list(file.changed_since(cursor)) == [2]
        cursor = file.cursor()
        ok(store, "redact", 2, "--yes")
        assert list(file.changed_since(cursor)) == []
        (store / "DETAILS.txt").write_bytes(older), set_field(store, 1, "else")
        assert file.changed_since(cursor) is None


@pytest.mark.parametrize("aftermath", ["power cut", "error"])
def test_origins_move_over_whatever_interrupts_it(tmp_path, aftermath):
    def write(folder, disk=None):
        with Memory(str(folder), disk) as memory, changing(memory, needs_state=False):
            pass

    released = FIXTURE / "home/.optmem/memory"
    store = shutil.copytree(released, tmp_path / "store", ignore=shutil.ignore_patterns("projects"))
    origins = fields(store, "machine")
    assert len(origins) > 5
    for folder, _ in each_fault(store, tmp_path, write, aftermath):
        assert fields(folder, "machine") == origins
        write(folder)
        assert fields(folder, "machine") == origins and not (folder / "ORIGINS.dat").exists()
