"""Expiry is computed from the reader's date, and never stored."""

import pytest

from tests.release.test_stored_4af56e9 import as_released
from tests.support.agent import asked_blocks, summarise_all
from tests.support.leaks import on, standing, start, summarizable
from tests.support.pairs import LONG, settle

pytestmark = pytest.mark.usefixtures("alone")
TODAY, LAST_DAY, NEXT_DAY, FAR_AHEAD = "2030-12-01", "2030-12-10", "2030-12-11", "2040-01-01"
FROZEN = "Deploys are frozen."


@pytest.fixture(autouse=True)
def today():
    with on(TODAY):
        yield


def stands_on(day, machine, word="frozen"):
    with on(day):
        return bool(standing(machine, word))


def last_day(machine, note):
    return machine.json("show", note)["lines"][-1].get("until")


def test_a_note_stands_through_its_last_day(direct):
    direct("note", FROZEN, "--until", LAST_DAY)
    assert [stands_on(day, direct) for day in (LAST_DAY, NEXT_DAY, TODAY)] == [True, False, True]


@pytest.mark.parametrize(
    "argv",
    [
        ["note", "other"],
        ["pin", 1],
        ["check", "--repair"],
        ["sync", "now"],
        ["move", 0, "--project", "api"],
    ],
    ids=lambda argv: argv[0],
)
def test_a_write_under_a_fast_clock_expires_nothing_on_any_machine(pair, argv):
    first, second = pair
    start(first, "api"), first("note", FROZEN, "--until", LAST_DAY), first("note", "kept")
    with on(FAR_AHEAD):
        first(*argv), first("sync", "now")
        assert not standing(first, "frozen")
    second("sync", "now")
    for machine in pair:
        assert stands_on(TODAY, machine) and not stands_on(NEXT_DAY, machine)


def test_an_export_under_a_fast_clock_keeps_the_last_day(direct, new_machine):
    direct("note", FROZEN, "--until", LAST_DAY)
    with on(FAR_AHEAD):
        export = direct("export", "--json")
    (other := new_machine().init())("import", "-", stdin=export)
    assert stands_on(TODAY, other) and not stands_on(NEXT_DAY, other)


def test_a_summary_is_asked_for_again_when_its_note_expires_or_comes_back(pair):
    first, second = pair
    first("note", f"{FROZEN} {LONG}", "--until", LAST_DAY)
    first.fill(summarizable("oak", "elm", "fir"), TODAY)
    summarise_all(first, lambda block: f"{block} frozen" if block[0] == "0" else block)
    settle(*pair)
    with on(FAR_AHEAD):
        assert "frozen" not in first("zoom", "0-3").replace(FROZEN, "")
        assert {"0-1", "0-3"} & {*asked_blocks(first("nap"))}
        summarise_all(first, lambda block: f"{block} thawed" if block[0] == "0" else block)
        first("sync", "now")
    second("sync", "now")
    assert "thawed" not in second("zoom", "0-3") + first("zoom", "0-3")
    assert "frozen" in first("zoom", "0-3") or asked_blocks(first("nap"))
    summarise_all(first, lambda block: f"{block} frozen again"), settle(*pair)
    for machine in pair:
        assert "frozen" in machine("zoom", "0-3") and machine.json("conflicts") == []


def test_the_summarizer_is_not_given_an_expired_note_and_gets_it_when_it_is_back(direct, model):
    direct("note", f"Frozen deploys {LONG}", "--until", LAST_DAY)
    direct.fill(summarizable("oak", "elm", "fir"), TODAY)
    direct("settings", f"summarizer.url={model.url}", "summarizer.model=m")
    for day, is_given in (FAR_AHEAD, False), (TODAY, True):
        with on(day):
            direct("summarize")
            assert ("Frozen" in direct("zoom", "0-3")) == is_given


@pytest.mark.parametrize(
    "flags, expected",
    [([], LAST_DAY), (["--until", "2031-06-01"], "2031-06-01"), (["--until", "never"], None)],
)
def test_an_amendment_keeps_the_last_day_unless_given_another(pair, flags, expected):
    first, second = pair
    first("note", FROZEN, "--until", LAST_DAY), settle(*pair)
    second("amend", 0, "All deploys are frozen.", *flags)
    second("amend", 1, "All releases are frozen."), settle(second, first)
    assert last_day(first, 2) == last_day(second, 2) == expected
    assert stands_on(NEXT_DAY, first) == (expected != LAST_DAY)


async def test_the_amend_tool_keeps_the_last_day_or_takes_another(direct):
    pytest.importorskip("mcp")
    from tests.frontends.test_mcp import connected, text

    async with connected(direct) as client:
        await text(client, "note", text=FROZEN, until="2099-01-01")
        assert "2099-01-01" in await text(client, "amend", id=0, text="Kept.")
        assert "2099-02-02" in await text(client, "amend", id=1, text="Later.", until="2099-02-02")
        assert "2099" not in await text(client, "amend", id=2, text="Lasting.", until="never")


def test_an_amendment_with_a_bad_last_day_changes_nothing(direct):
    direct("note", FROZEN, "--until", LAST_DAY)
    for day in ("2030-02-30", "1999-01-01", "soonish"):
        direct.fails("amend", 0, "All deploys are frozen.", "--until", day)
    assert standing(direct) == [("global", FROZEN)]


@pytest.mark.parametrize("retracted_on", [None, "2030-12-02", NEXT_DAY])
def test_a_restore_after_the_last_day_ends_the_expiry(pair, retracted_on):
    first, second = pair
    first("note", FROZEN, "--until", LAST_DAY)
    if retracted_on:
        with on(retracted_on):
            first("retract", 0)
        assert not stands_on(TODAY, first)
    with on("2030-12-20"):
        assert "Restored #0" in first("restore", 0) and "[expired" not in first("show", 0)
        settle(*pair)
    assert stands_on(FAR_AHEAD, first) and stands_on(FAR_AHEAD, second)


def test_a_restore_before_the_last_day_keeps_it(direct):
    direct("note", FROZEN, "--until", LAST_DAY), direct("retract", 0), direct("restore", 0)
    assert stands_on(LAST_DAY, direct) and not stands_on(NEXT_DAY, direct)


def test_what_4af56e9_expired_is_back_on_an_earlier_day(new_machine):
    machine = as_released(new_machine())
    for word in ("office is closed", "branch is frozen"):
        assert stands_on("2025-01-31", machine, word) and not stands_on(TODAY, machine, word)
    assert stands_on(TODAY, machine, "spare laptop")  # it was restored
    assert not stands_on("2025-01-31", machine, "printer")  # it was retracted


def test_notes_whose_day_has_passed_are_saved_and_joined(direct):
    direct("config", "WAKE_LINES=2")
    for n in range(8):
        assert "It expired on 2020-01-01." in direct("note", "--until", "2020-01-01", f"x{n}")
    assert "not compressed yet" not in direct("wake")
    direct("note", "a fact")
    assert "It expired on 2020-01-01." in direct("amend", 8, "--until", "2020-01-01", "an old one")
