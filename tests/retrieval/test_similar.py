"""The similar notes after a note."""

import fcntl
import shutil

import pytest
import trio

from optmemd.commands.arguments import parse
from optmemd.commands.context import Context, Host, Request
from optmemd.commands.dispatch import execute_notes
from optmemd.frontends.daemon.hosted_store import HostedStore
from optmemd.frontends.daemon.retrieval import Retrieval
from optmemd.machine import paths
from optmemd.projects.library import Library
from optmemd.retrieval import similar
from tests.support.inprocess import ok, opened
from tests.support.repositories import repository

TUESDAY = "Production deploys go out on Tuesdays, after the settlement run."
MONDAY = "Production deploys go out on Mondays, after the settlement run."
OTHERS = ["The office cat is called Miso.", "Invoices are numbered by year."]


def filler(count):
    return [f"ticket{number} concerns part{number}" for number in range(count)]


def similar_ids(machine, text, *flags):
    return [line["first"] for line in machine.json("note", text, *flags).get("similar", [])]


def test_the_answer_names_the_note_and_a_command_that_works(memo):
    memo.fill([TUESDAY, *OTHERS])
    first, line, advice = memo("note", MONDAY).splitlines()
    assert (first, line) == ("Saved as #3.", f"Similar: #0 2026-01-01 {TUESDAY}")
    assert "Run:" not in advice
    assert memo.shell(advice.partition(": ")[2]).stdout == "#3 replaces #0.\n"
    assert similar_ids(memo, MONDAY.replace("Mondays", "Fridays")) == [3]
    assert memo("note", "Prefers tabs over spaces.") == "Saved as #5.\n"
    memo("settings", "naps=eager")
    assert "Similar" not in memo("note", MONDAY.replace("Mondays", "Sundays"))


def test_a_project_names_its_own_notes_only(memo, tmp_path):
    folder = repository(tmp_path / "api", "git@example.com:acme/api.git")
    memo.fill([*OTHERS, TUESDAY])
    assert (
        memo("note", "--here", TUESDAY, cwd=folder)
        == "Saved as #api:0. This starts the project api.\n"
    )
    memo("note", "--project", "api", OTHERS[0])
    _, line, advice = memo("note", "--here", MONDAY, cwd=folder).splitlines()
    assert line.startswith("Similar: #api:0 ") and advice.endswith(" replace api:0 api:2")


def test_at_most_two_and_none_that_is_withdrawn(direct):
    direct.fill([*(f"{TUESDAY} v{number}" for number in range(5)), *filler(40)])
    direct("redact", 4, "--yes"), direct("retract", 3)
    assert similar_ids(direct, MONDAY) == [2, 1]
    direct("redact", 45, "--yes"), direct("replace", 2, 1, 0, 1)
    assert similar_ids(direct, f"{MONDAY} Really.") == [1]


def test_among_many_facts_of_one_form_only_a_copy_is_named(direct):
    limit = "The queue of the {} service holds at most 500 messages."
    direct.fill(map(limit.format, ["import", "export", "billing", "search", "mail", "audit"]))
    assert similar_ids(direct, limit.format("payments")) == []
    assert similar_ids(direct, limit.format("billing"))[0] == 2


def test_copies_of_a_note_do_not_hide_it(direct):
    direct.fill([*[TUESDAY] * 8, *OTHERS])
    assert similar_ids(direct, MONDAY) == [7]


def test_notes_without_spaces_between_words(direct):
    direct.fill(["本番環境へのデプロイは火曜日に行う", "猫の名前はミソ", "请求超时设置为三十秒"])
    assert similar_ids(direct, "本番環境へのデプロイは月曜日に行う") == [0]


def test_the_index_finds_old_notes_survives_damage_and_forgets_a_secret(direct):
    direct.fill([TUESDAY, "the vault word is xyzzyq", *filler(300)])
    assert similar_ids(direct, MONDAY) == [0]
    (index,) = direct.base.glob("cache/*/words-2.db")
    index.write_bytes(b"rubbish")
    assert similar_ids(direct, MONDAY + " Again.") == [302, 0]
    assert b"xyzzyq" in index.read_bytes()
    direct("redact", 1, "--yes")
    assert similar_ids(direct, "the vault word is new") == []
    assert b"xyzzyq" not in index.read_bytes()


def test_a_log_that_was_exchanged_is_indexed_again(direct, new_machine):
    direct.fill([*filler(200), TUESDAY]), direct("index")
    other = new_machine().init()
    other.fill([TUESDAY, *filler(200)])
    shutil.copy(other.log, direct.log)
    assert similar_ids(direct, MONDAY) == [0]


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
        assert similar_ids(direct, MONDAY) == [22]


def test_without_the_model_words_answer(served):
    served.fill([TUESDAY, *OTHERS])
    served("settings", "search.semantic=true", f"search.model={served.root}")
    assert similar_ids(served, MONDAY) == [0]


class HangingWorkers:
    asked = 0

    async def ask(self, message):
        self.asked += 1
        await trio.sleep_forever()


class HangingStore:
    path, host, asked = "", Host(), 0

    async def on_thread(self, *_):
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
    reply = await Retrieval(nursery, workers, print).reply_to_note(hanging, note, 1)
    assert (reply.out, workers.asked, hanging.asked) == ("Saved as #0.\n", 1, 1)
    assert trio.current_time() < 3  # a client's patience


@pytest.mark.parametrize(("writers", "named"), [(3, 3), (12, 0)])
async def test_the_daemon_drops_the_check_under_load(store, nursery, writers, named):
    for text in (*OTHERS, *filler(10), TUESDAY):
        ok(store, "note", text)
    hosted, replies = HostedStore(str(store), Context._field_defaults["host"]), []
    retrieval = Retrieval(nursery, HangingWorkers(), print)

    async def write(number):
        note = await hosted.write(*job(store, f"{MONDAY} v{number}"))
        replies.append((await retrieval.reply_to_note(hosted, note, hosted.load)).out)

    async with trio.open_nursery() as serving:
        serving.start_soon(hosted.write_until_closed)
        async with trio.open_nursery() as writing:
            for number in range(writers):
                writing.start_soon(write, number)
        hosted.close()
    assert sum(reply.startswith("Saved as #") for reply in replies) == writers
    assert sum("Similar: " in reply for reply in replies) == named


async def test_through_mcp(direct):
    from tests.frontends.test_mcp import connected, text

    direct.fill([TUESDAY, *OTHERS])
    async with connected(direct) as client:
        first, line, advice = (await text(client, "note", text=MONDAY)).splitlines()
    assert (first, line) == ("Saved as #3.", f"Similar: #0 2026-01-01 {TUESDAY}")
    assert "replace" in advice
