"""The table of commands, and the flags that it allows."""

import pytest

import optmem_client
from optmemd.commands.table import COMMANDS
from optmemd.harnesses.registry import HARNESSES
from tests.support.inprocess import ok, run


def test_the_clients_lists_agree_with_the_table():
    assert set(optmem_client.SERVED) == {name for name, c in COMMANDS.items() if c.is_served}
    assert set(optmem_client.READING_STDIN) == {n for n, c in COMMANDS.items() if c.reads_stdin}
    assert optmem_client.HARNESSES.keys() == HARNESSES.keys()


@pytest.mark.parametrize(
    ("argv", "meant"),
    [
        (["note", "--pinn"], "--pin"),
        (["note", "a fact", "-pin"], "--pin"),
        (["note", "--glboal", "a fact"], "--global"),
        (["note", "--verbose"], None),
        (["note", "a fact", "-g"], "--global"),
        (["amend", 0, "--untill=2030-01-01"], "--until"),
        (["nap", "0-1", "--bacth"], "--batch"),
        (["rewrite", "0-1", "--allow_secret"], "--allow-secret"),
        (["recall", "--al"], "--all"),
        (["search", "x", "--sinse", "2030"], "--since"),
        (["search", "x", "--sinse=last week"], "--since"),
        (["search", "x", "-n5"], "-n"),
        (["search", "x", "--limit", "5"], "-n"),
    ],
)
def test_a_mistyped_flag_is_not_taken_for_text(store, argv, meant):
    ok(store, "note", "x one"), ok(store, "note", "x two")
    before = (store / "LOG.txt").read_bytes()
    reply = run(store, *argv)
    assert reply.code == 1 and "put -- before the text" in reply.err
    assert f"Did you mean {meant}?" in reply.err if meant else "Did you mean" not in reply.err
    assert ("stdin" in reply.err) == (argv[0] not in ("search", "recall"))
    assert (store / "LOG.txt").read_bytes() == before


def test_a_flag_is_no_value_and_a_long_dash_is_named(store):
    assert "--when needs a value" in run(store, "note", "a fact", "--when", "--pin").err
    assert "Write --here" in run(store, "note", "—here").err


@pytest.mark.parametrize(
    "words",
    [
        ["--force is never allowed on main"],
        ["--pinn is a typo"],
        ["--projects=a is the old way"],
        ["-5 degrees"],
        ["- a list item"],
        ["--", "--pinn"],
    ],
)
def test_text_may_start_with_dashes(store, words):
    assert ok(store, "note", *words).startswith("Saved as #0.")
    assert ok(store, "show", 0).splitlines()[0].endswith(f" {words[-1]}")


@pytest.mark.parametrize(
    "argv",
    [
        ["recall", "--force"],
        ["recall", "--force|--hard"],
        ["search", "--force"],
        ["search", "rm", "-rf"],
    ],
)
def test_another_programs_flag_can_be_looked_up(store, argv):
    ok(store, "note", "Never rm -rf or push --force here")
    assert ok(store, *argv).startswith("#0 ")
