"""An erasure is of a text: it holds in every memory, under every date, and however it returns."""

import hashlib
import os
import re
import shutil
from unittest import mock

import pytest

from optmemd.machine.lock import locked
from optmemd.store.sweeps import Sweeps
from tests.release.record_4af56e9 import ERASED, FIXTURE
from tests.release.test_stored_4af56e9 import as_released
from tests.support.economy import extent
from tests.support.fakedisk import each_fault
from tests.support.inprocess import ok, run
from tests.support.leaks import (
    SECRET,
    checkout,
    claude_memory,
    entries,
    plain,
    standing,
    start,
    traces,
)
from tests.support.pairs import LONG, settle

pytestmark = pytest.mark.usefixtures("alone")
TEXT = f"The door code is {SECRET}."


def dated(machine, date, *flags, text=TEXT):
    return machine.run("import", "-", *flags, stdin=f"{date} {text}\n{date} kept {date}\n")


def test_every_copy_in_every_memory_goes_and_longer_notes_are_named(direct):
    start(direct, "api"), start(direct, "hush", f"Ada said: {TEXT}")
    direct("projects", "private", "hush")
    for date, name in ("2026-01-01", "global"), ("2026-02-02", "api"), ("2026-03-03", "hush"):
        dated(direct, date, "--project", name)
    question = direct.fails("redact", "api:0")
    assert "#0" in question and "#hush:1" in question and len(standing(direct, SECRET)) == 4
    answer = direct("redact", "api:0", "--yes")
    assert "#api:0, #0, #hush:1" in answer and "redact hush:0" in answer
    assert standing(direct, SECRET) == [("hush", f"Ada said: {TEXT}")]
    direct("redact", "hush:0", "--yes")
    assert traces(direct.home) == [] and len(standing(direct, "kept")) == 3
    assert direct.json("check")["damage"] == []


@pytest.mark.parametrize("named", [0, 1, 2])
def test_any_version_takes_its_whole_chain_along(pair, folder, named):
    first, second = pair
    first("note", TEXT), first("amend", 0, f"It is {SECRET} now."), settle(*pair)
    second("amend", 1, "The door code is in the vault."), second("note", "kept"), settle(*pair)
    question = first.fails("redact", named)
    assert all(word in question for word in (TEXT, "now.", "vault", "--only"))
    assert first.json("redact", named, "--yes")["ids"] == [0, 1, 2]
    settle(*pair)
    assert traces(folder, first.home, second.home) == []
    assert standing(first) == standing(second) == [("global", "kept")]


def test_only_keeps_the_other_versions(direct):
    direct("note", TEXT), direct("amend", 0, "The door code is in the vault.")
    direct("redact", 0, "--only", "--yes")
    assert traces(direct.home) == []
    assert standing(direct) == [("global", "The door code is in the vault.")]


WAYS = {
    "moved": [["move", 0, "--project", "api"]],
    "moved twice": [["move", 0, "--project", "api"], ["move", "api:0", "--project", "web"]],
    "moved back": [["move", 0, "--project", "api"], ["move", "api:0", "--global"]],
    "then merged": [["move", 0, "--project", "api"], ["projects", "merge", "api", "web"]],
    "then amended": [["move", 0, "--project", "api"], ["amend", "api:0", f"Now {SECRET}."]],
    "then private": [["move", 0, "--project", "api"], ["projects", "private", "api"]],
}


@pytest.mark.parametrize("way", WAYS)
def test_a_moved_id_is_erased_where_it_now_lies(direct, way):
    start(direct, "api"), start(direct, "web"), direct("note", TEXT)
    for argv in WAYS[way]:
        direct(*argv)
    assert "Redacted" in direct("redact", 0, "--yes") and traces(direct.home) == []


def test_a_moved_id_is_refused_where_its_new_memory_is_missing(pair):
    first, second = pair
    start(first, "hush"), first("projects", "private", "hush"), first("note", TEXT), settle(*pair)
    first("move", 0, "--project", "hush"), settle(*pair)
    assert "Nothing was erased" in second.fails("redact", 0, "--yes")
    assert standing(first) == [("hush", TEXT)]


@pytest.mark.parametrize("flags", [[], ["--project", "api"], ["--here"]])
def test_an_erased_text_is_not_saved_again(direct, flags):
    start(direct, "api"), direct("note", TEXT), direct("redact", 0, "--yes")
    place = plain(direct, "new")
    direct("note", *flags, "The door is blue.", cwd=place)
    for text in (TEXT, f"  {TEXT} "):
        assert re.search("erased|redacted", direct.fails("note", *flags, text, cwd=place))
    name = dict(map(reversed, standing(direct)))["The door is blue."]
    direct.fails("amend", f"{name}:{int(name == 'global')}", TEXT)
    direct("import", "-", *flags, stdin=f"2020-02-02 {TEXT}\n2020-02-02 kept\n", cwd=place)
    assert traces(direct.home) == []
    assert standing(direct) == [(name, "The door is blue."), (name, "kept")]


@pytest.mark.parametrize("of", [["--all"], ["--project", "api"]])
@pytest.mark.parametrize(
    "after",
    [[], [["projects", "merge", "api", "web"]], [["projects", "remove", "api", "--yes"]]],
    ids=["nothing", "a merge", "a removal"],
)
def test_an_old_export_brings_nothing_back(direct, of, after):
    start(direct, "api", TEXT, "kept"), start(direct, "web", "other")
    export = direct("export", "--json", *of)
    for argv in (["move", "api:0", "--global"], ["redact", 0, "--yes"], *after):
        direct(*argv)
    direct.run("import", "-", stdin=export)
    assert traces(direct.home) == []


@pytest.mark.parametrize("old_comes_first", [True, False])
def test_an_export_of_all_carries_the_erasures(direct, new_machine, old_comes_first):
    start(direct, "api", TEXT)
    direct("redact", "api:0", "--yes"), direct("projects", "remove", "api", "--yes")
    export, other = direct.backup(), new_machine().init()
    assert entries(export)[0]["version"] == 2 and entries(export)[0]["erased"]
    steps = [lambda: dated(other, "2020-02-02"), lambda: other("import", "-", stdin=export)]
    for step in steps if old_comes_first else reversed(steps):
        step()
    assert traces(other.home) == [] and standing(other) == [("global", "kept 2020-02-02")]


@pytest.mark.parametrize("erasure", ["redact", "remove", "both"])
def test_a_source_that_has_grown_brings_nothing_back(direct, erasure):
    acme = checkout(direct, "acme", "me/acme")
    os.utime(claude_memory(direct, acme, TEXT), (1_700_000_000, 1_700_000_000))
    direct("import", "--find", "--yes")
    assert standing(direct, SECRET)
    if erasure != "remove":
        direct("redact", "acme:0", "--yes")
    if erasure != "redact":
        direct("projects", "remove", "acme", "--yes")
    direct("note", "--here", "fresh start", cwd=acme)
    claude_memory(direct, acme, TEXT, "Builds need Bazel.")
    direct("import", "--find", "--yes")
    assert traces(direct.base) == [] and standing(direct, "Bazel")


def test_an_imported_item_stays_erased_under_another_heading(direct):
    source = direct.root / "notes.md"
    source.write_text(f"# Office\n\n## Doors\n\n- {TEXT}\n")
    direct("import", source), direct("redact", 0, "--yes")
    source.write_text(f"# Office\n\n## Access\n\n- {TEXT}\n- Badges are green.\n")
    direct("import", source)
    assert traces(direct.home) == [] and standing(direct, "Badges")


@pytest.mark.parametrize("eraser_syncs_first", [True, False])
@pytest.mark.parametrize("meanwhile", ["move", "move to a private one", "merge", "write again"])
def test_what_another_machine_did_meanwhile_keeps_no_copy(
    pair, folder, meanwhile, eraser_syncs_first
):
    first, second = pair
    start(first, "api", TEXT, "kept"), start(first, "web"), settle(*pair)
    if meanwhile == "move to a private one":
        second("projects", "private", "web")
    if meanwhile == "merge":
        second("projects", "merge", "api", "web")
    elif meanwhile == "write again":
        dated(second, "2020-02-02")
    else:
        second("move", "api:0", "--project", "web")
    if not eraser_syncs_first:
        second("sync", "now")
    first("redact", "api:0", "--yes"), settle(*pair)
    assert traces(folder, first.home, second.home) == []
    assert standing(first, "kept") == standing(second, "kept") != []


def test_an_erasure_reaches_another_machines_copy_of_a_private_project(pair, folder):
    first, second = pair
    start(first, "api", TEXT, "kept"), settle(*pair)
    first("projects", "private", "api"), settle(*pair)
    assert standing(second, SECRET)
    first("redact", "api:0", "--yes"), settle(*pair)
    assert traces(folder, first.home, second.home) == [] and standing(second) == [("api", "kept")]


def test_a_projects_folder_from_a_backup_is_erased_again_by_its_next_write(direct):
    start(direct, "api", TEXT), direct("note", TEXT)
    store = direct.store / "projects" / os.path.basename(direct.json("projects")[0]["store"])
    backup = shutil.copytree(store, direct.root / "backup")
    direct("redact", 0, "--yes")
    shutil.rmtree(store), shutil.copytree(backup, store)
    direct("note", "--project", "api", "later")
    assert traces(direct.home) == []


SAVED_AS = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "a BOM": lambda data: b"\xef\xbb\xbf" + data,
    "no last newline": bytes.rstrip,
    "stray spaces": lambda data: b"".join(b"  %s \n\n" % line for line in data.splitlines()),
    "tabs": lambda data: data.replace(b" ", b"\t"),
    "junk around": lambda data: b"\xff\x00junk\n1 text zz\n1 text\n" + data + b"1 text 0a",
    "a later release's line": lambda data: b"2 text whatever it holds\n" + data,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_list_of_erasures_holds_however_it_was_saved(direct, form):
    start(direct, "api", TEXT), direct("note", "second")
    direct("redact", "api:0", "--yes"), direct("projects", "remove", "api", "--yes")
    path = direct.store / "ERASED.txt"
    path.write_bytes(SAVED_AS[form](path.read_bytes()))
    direct.fails("note", TEXT)
    direct("redact", 0, "--yes")
    direct.fails("note", TEXT), direct.fails("note", "second")
    assert (b"2 text whatever" in path.read_bytes()) == (form == "a later release's line")


def test_the_list_holds_a_hash_of_the_text_without_a_date(direct):
    direct("note", TEXT), direct("redact", 0, "--yes")
    digest = hashlib.blake2b(f"0000-00-00 {TEXT}".encode(), digest_size=16, person=b"note")
    assert (direct.store / "ERASED.txt").read_text() == f"1 text {digest.hexdigest()}\n"


@pytest.mark.long
@pytest.mark.parametrize("aftermath", ["power cut", "kill", "full disk"])
def test_an_interrupted_erasure_happens_everywhere_or_nowhere(store, tmp_path, aftermath):
    (place := tmp_path / "api").mkdir()
    ok(store, "note", f"{TEXT} {LONG}"), ok(store, "note", f"kept {LONG}")
    ok(store, "nap", "0-1", f"about {SECRET}")
    ok(store, "note", "--here", f"{TEXT} {LONG}", cwd=str(place), today="2026-02-02")

    def redact(folder, disk):
        return run(folder, "redact", 0, "--yes", disk=disk).code == 0

    outcomes = set()
    for folder, is_done in each_fault(store, tmp_path, redact, aftermath, every=extent(3, 1)):
        shown = {SECRET in ok(folder, "show", note) for note in ("api:0", 0)}
        assert shown == {False} or (shown == {True} and not is_done), folder.name
        ok(folder, "note", "later")
        assert bool(traces(folder)) == (True in shown) and "kept" in ok(folder, "show", 1)
        outcomes |= shown
    assert outcomes == {True, False}


def test_what_4af56e9_redacted_stays_erased_in_every_memory(new_machine):
    machine = as_released(new_machine())
    text = f"The door code is {ERASED[0]}."
    for flags in ([], ["--project", "tools"]):
        dated(machine, "2026-02-02", *flags, text=text)
        assert traces(machine.home, word=ERASED[0]) == []


def test_a_note_that_4af56e9_moved_or_amended_is_erased_whole(new_machine, direct):
    machine = as_released(new_machine())
    machine("redact", 11, "--yes"), machine("redact", 15, "--yes")
    machine("import", FIXTURE / "export.jsonl"), machine("sync", "now")
    direct("sync", "join", machine.home / "sync")
    for word in ("kept in cents", "port 5432", "port 6543"):
        assert traces(machine.store, direct.home, word=word) == []


def test_a_removed_projects_notes_stay_out_of_the_project_that_its_folder_has_now(direct):
    place = checkout(direct, "work/api", "corp/api")
    (file := place / "CLAUDE.md").write_text(f"- Remember {SECRET} for later.\n")
    os.utime(file, (1_700_000_000, 1_700_000_000))
    direct("import", file), direct("projects", "remove", "api", "--yes")
    direct("projects", "link", "job", place.parent)
    file.write_text(f"{file.read_text()}- Deploy with make ship.\n")
    direct("import", file)
    assert standing(direct, "make ship") and not standing(direct, SECRET)


READS = [["wake"], ["show", 0], ["zoom", "0-3"], ["log"], ["search", "door"], ["recall", "door"]]
READS += [["export", "--json"], ["view", "--output", "-"], ["pins"], ["review"]]


def restored_from_before_an_erasure(memo):
    """The project's folder, with the text back in its log and in its summaries."""
    start(memo, "api", f"{TEXT} {LONG}", *(f"{word} {LONG}" for word in ("a", "b", "c")))
    memo("nap", "api:0-1", f"says {SECRET}", "api:2-3", "b, c", "api:0-3", f"also {SECRET}")
    memo("pin", "api:0")
    store, backup = memo.json("projects")[0]["store"], memo.root / "backup"
    shutil.copytree(store, backup)
    memo("redact", "api:0", "--yes")
    shutil.rmtree(store), shutil.copytree(backup, store)
    return store


def test_a_restored_memory_hides_erased_text_at_once_and_the_next_call_erases_it(memo):
    restored_from_before_an_erasure(memo)
    woken = memo("wake", "--project", "api")
    assert SECRET not in woken and "#api:3" in woken
    memo("wake")
    assert traces(memo.home) == []


@pytest.mark.parametrize("read", READS, ids=[read[0] for read in READS])
def test_a_reader_that_cannot_erase_hides_it(direct, read):
    store = restored_from_before_an_erasure(direct)
    with locked(f"{store}/.lock", 1):
        assert SECRET not in direct(*read, "--project", "api")
    assert traces(direct.store)


def test_a_reader_searches_each_log_only_once_after_an_erasure_elsewhere(direct):
    start(direct, "api", "kept"), direct("note", TEXT), direct("redact", 0, "--yes")
    with mock.patch.object(Sweeps, "search", autospec=True, side_effect=Sweeps.search) as search:
        for _ in range(3):
            assert "kept" in ok(direct.store, "wake", "--project", "api")
            ok(direct.store, "note", "--project", "api", "more")
    assert search.call_count == 2  # the project, and the global memory beside it


def test_an_erasure_reaches_the_dated_lines_that_a_release_set_aside(direct):
    (aside := direct.store / "set-aside/20260101-000000-abcd-0123456789abcdef.txt").parent.mkdir()
    aside.write_text(f"2026-01-01 {TEXT}\n2026-01-01 kept\n")
    direct("note", TEXT), direct("redact", 0, "--yes")
    assert aside.read_text() == "2026-01-01 kept\n" and str(aside) in direct("check")
