"""The hints after a note."""

import fcntl
import shutil

import pytest
import trio

from optmemd.commands.arguments import parse
from optmemd.commands.context import Context, Request
from optmemd.commands.dispatch import execute_notes
from optmemd.frontends.daemon import retrieval as hinting
from optmemd.frontends.daemon.hosted_store import HostedStore
from optmemd.frontends.daemon.retrieval import Model
from optmemd.machine import paths
from optmemd.projects.library import Library
from optmemd.retrieval import similar
from tests.support.inprocess import ok, opened
from tests.support.repositories import repository
from tests.support.workdays import memories, shares

TUESDAY = "Production deploys go out on Tuesdays, after the settlement run."
MONDAY = "Production deploys go out on Mondays, after the settlement run."
OTHERS = ["The office cat is called Miso.", "Invoices are numbered by year."]


def filler(count):
    return [f"ticket{number} concerns part{number}" for number in range(count)]


def hinted(machine, text, *flags):
    return [line["first"] for line in machine.json("note", text, *flags).get("similar", [])]


def test_a_hint_names_the_note_and_a_command_that_works(memo):
    memo.fill([TUESDAY, *OTHERS])
    first, hint, advice = memo("note", MONDAY).splitlines()
    assert (first, hint) == ("Saved as #3.", f"Similar: #0 2026-01-01 {TUESDAY}")
    assert "Run:" not in advice
    assert memo.shell(advice.partition(": ")[2]).stdout == "#3 replaces #0.\n"
    assert hinted(memo, MONDAY.replace("Mondays", "Fridays")) == [3]
    assert memo("note", "Prefers tabs over spaces.") == "Saved as #5.\n"
    memo("settings", "naps=eager")
    assert "Similar" not in memo("note", MONDAY.replace("Mondays", "Sundays"))


def test_a_project_hints_at_its_own_notes_only(memo, tmp_path):
    folder = repository(tmp_path / "api", "git@example.com:acme/api.git")
    memo.fill([*OTHERS, TUESDAY])
    assert memo("note", "--here", TUESDAY, cwd=folder) == "Saved as #api:0.\n"
    memo("note", "--project", "api", OTHERS[0])
    _, hint, advice = memo("note", "--here", MONDAY, cwd=folder).splitlines()
    assert hint.startswith("Similar: #api:0 ") and advice.endswith(" replace api:0 api:2")


def test_at_most_two_and_none_that_is_withdrawn(direct):
    direct.fill([*(f"{TUESDAY} v{number}" for number in range(5)), *filler(40)])
    assert len(hinted(direct, MONDAY)) == 2
    direct("redact", 45, "--yes"), direct("redact", 4, "--yes"), direct("retract", 3)
    direct("replace", 2, 1, 0, 1)
    assert hinted(direct, f"{MONDAY} Really.") == [1]


def test_notes_without_spaces_between_words(direct):
    direct.fill(["本番環境へのデプロイは火曜日に行う", "猫の名前はミソ", "请求超时设置为三十秒"])
    assert hinted(direct, "本番環境へのデプロイは月曜日に行う") == [0]


def test_the_index_finds_old_notes_survives_damage_and_forgets_a_secret(direct):
    direct.fill([TUESDAY, "the vault word is xyzzyq", *filler(300)])
    assert hinted(direct, MONDAY) == [0]
    (index,) = direct.base.glob("cache/*/stems-1.db")
    index.write_bytes(b"rubbish")
    assert hinted(direct, MONDAY + " Again.") == [302, 0]
    assert b"xyzzyq" in index.read_bytes()
    direct("redact", 1, "--yes")
    assert hinted(direct, "the vault word is new") == []
    assert b"xyzzyq" not in index.read_bytes()


def test_a_log_that_was_exchanged_is_indexed_again(direct, new_machine):
    direct.fill([*filler(200), TUESDAY]), direct("index")
    other = new_machine().init()
    other.fill([TUESDAY, *filler(200)])
    shutil.copy(other.log, direct.log)
    assert hinted(direct, MONDAY) == [0]


def test_the_check_runs_after_the_write_without_the_lock_and_cannot_fail_it(store, monkeypatch):
    ok(store, "note", TUESDAY)
    seen = []

    def failing(memory, *_):
        with opened(store) as other, other.store.locked(0):
            seen.append(other.log.note(1).text)
        raise RuntimeError

    monkeypatch.setattr(similar, "similar_to", failing)
    assert ok(store, "note", MONDAY) == "Saved as #1.\n"
    assert seen == [MONDAY]


def test_a_busy_index_is_not_waited_for(direct, monkeypatch):
    direct.fill(filler(20)), direct("index")
    direct.fill([*OTHERS, TUESDAY, *filler(60)[20:]])
    monkeypatch.setenv("HOME", str(direct.home))
    with open(f"{paths.store_cache(str(direct.store))}/lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert hinted(direct, MONDAY) == [22]


def test_without_the_model_words_answer(served):
    served.fill([TUESDAY, *OTHERS])
    served("settings", "search.semantic=true", f"search.model={served.root}")
    assert hinted(served, MONDAY) == [0]


class HangingWorkers:
    asked = 0

    async def ask(self, message):
        self.asked += 1
        await trio.sleep_forever()


class HangingStore:
    path, load, asked = "", 1, 0

    async def hints(self, note):
        self.asked += 1
        await trio.sleep_forever()


def job(store, text):
    request = Request(["note", text], str(store), "2026-01-01")
    return parse(request.argv), request


async def test_the_daemon_answers_when_model_and_words_hang(store, nursery, autojump_clock):
    ok(store, "settings", "search.semantic=true")
    call, request = job(store, MONDAY)
    with Library(str(store)) as library:
        (note,) = execute_notes([(call, Context(request, library))])
    workers, hanging = HangingWorkers(), HangingStore()
    reply = await hinting.Hinter(Model(nursery, workers), print).reply(hanging, note)
    assert (reply.out, workers.asked, hanging.asked) == ("Saved as #0.\n", 1, 1)
    assert trio.current_time() < 3  # a client's patience


@pytest.mark.parametrize(("writers", "hints"), [(3, 3), (12, 0)])
async def test_the_daemon_drops_the_check_under_load(store, nursery, writers, hints):
    for text in (*OTHERS, *filler(10), TUESDAY):
        ok(store, "note", text)
    hosted, replies = HostedStore(str(store), Context._field_defaults["host"]), []
    hinter = hinting.Hinter(Model(nursery, HangingWorkers()), print)

    async def write(number):
        note = await hosted.write(*job(store, f"{MONDAY} v{number}"))
        replies.append((await hinter.reply(hosted, note)).out)

    async with trio.open_nursery() as serving:
        serving.start_soon(hosted.write_until_closed)
        async with trio.open_nursery() as writing:
            for number in range(writers):
                writing.start_soon(write, number)
        hosted.close()
    assert sum(reply.startswith("Saved as #") for reply in replies) == writers
    assert sum("Similar: " in reply for reply in replies) == hints


def test_the_workdays_notes_by_words(tmp_path):
    named, everything = {}, []
    for name, notes in memories().items():
        (store := tmp_path / name).mkdir()
        with opened(store) as memory:
            for position, note in enumerate(notes):
                with memory.store.writing():
                    memory.log.append([f"{note['date']} {note['text']}".encode()])
                lines = similar.similar_to(memory, position).lines
                named[note["id"]] = [notes[line["first"]]["id"] for line in lines]
        everything += notes
    outdated, repeats, false_hints = shares(everything, named)
    assert outdated >= 0.62 and repeats >= 0.88 and false_hints <= 0.15


async def test_through_mcp(direct):
    from tests.frontends.test_mcp import connected, text

    direct.fill([TUESDAY, *OTHERS])
    async with connected(direct) as client:
        first, hint, advice = (await text(client, "note", text=MONDAY)).splitlines()
    assert (first, hint) == ("Saved as #3.", f"Similar: #0 2026-01-01 {TUESDAY}")
    assert "replace" in advice
