"""What a person at a terminal sees, and that nobody else does."""

import os
import re
import subprocess
import sys

import pytest

from optmemd.commands.terminal.style import styled
from tests.support.inprocess import run
from tests.support.machine import PERSON, Terminal
from tests.support.repositories import repository

LONG = "Deploys go out on Tuesdays, after the release manager has signed off. " * 3
MARKUP = "Keep [bold red]this[/] and :smile: and [link=x]that[/link] \\[as] typed"
CODES = re.compile(r"\x1b\[[\d;]*m")


def seen(machine, *argv, env=None, **options):
    terminal = Terminal(machine, *argv, env=PERSON | (env or {}), **options)
    terminal.finish()
    return terminal.screen.replace("\r\n", "\n")


@pytest.fixture
def filled(direct):
    direct.fill([LONG, MARKUP])
    return direct


def test_a_bare_id_in_a_project_is_said_to_be_global(filled):
    folder = repository(filled.root / "shop")
    filled("note", "--here", "A fact.", cwd=folder)
    assert "as shop:ID" in seen(filled, "retract", "0", cwd=folder)
    assert "as shop:ID" not in seen(filled, "retract", "shop:0", cwd=folder)


def test_a_person_gets_the_same_words_coloured_wrapped_and_marked(filled):
    screen = seen(filled, "search", "deploying", "smile")
    plain = CODES.sub("", screen)
    assert plain.split() == filled("search", "deploying", "smile").split() and MARKUP[:40] in plain
    assert max(map(len, plain.split("\n"))) <= 80 < len(LONG)
    assert set(re.findall(r"\x1b\[1;4m(.*?)\x1b", screen)) == {"Deploys", "smile"}
    assert "\x1b[1;4mTues\x1b[0mdays" in seen(filled, "recall", "t.es")
    assert seen(filled, "search", "deploying", "smile", env={"NO_COLOR": "1"}) == plain


@pytest.mark.parametrize("argv", [["wake"], ["recall", "deploy"], ["serach"], ["--help"]])
def test_pipes_and_agents_get_the_commands_own_bytes(filled, argv):
    reply = run(filled.store, *argv, memo=str(filled.client))
    forcing = PERSON | {"FORCE_COLOR": "1", "COLUMNS": "40"}
    piped = filled.run(*argv, env=forcing)
    assert (piped.returncode, piped.stdout, piped.stderr) == reply
    for env in {"CLAUDECODE": "1"}, {"AI_AGENT": "other"}, {"TERM": "dumb"}:
        assert seen(filled, *argv, env=env) == reply.out + reply.err


def test_json_is_plain_in_a_terminal(filled):
    assert seen(filled, "log", "--json") == filled("log", "--json")


@pytest.mark.parametrize(
    ("has_terminal", "env", "is_loaded"),
    [(True, {}, True), (False, {}, False), (True, {"CODEX_THREAD_ID": "1"}, False)],
)
def test_only_a_person_loads_the_terminals_code(filled, has_terminal, env, is_loaded):
    ours, theirs = os.openpty()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-IS", filled.client, "show", "1"],
        env=filled.env | PERSON | env,
        stdin=theirs,
        stdout=theirs if has_terminal else subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        check=True,
    )
    os.close(ours), os.close(theirs)
    assert bool(re.search(r"\| +(rich|optmemd\.\w+\.terminal)\b", done.stderr)) == is_loaded


def test_another_python_hands_the_terminal_over(filled):
    source = filled.client.read_text()
    filled.client.write_text(source.replace(repr(sys.version), "'another'"))
    assert filled.client.read_text() != source and "\x1b[36m#1" in seen(filled, "show", 1)


def test_what_is_longer_than_the_screen_goes_to_the_pager(direct):
    direct.fill([f"fact {number}" for number in range(40)])
    pager = {"PAGER": "sed s/^/paged:/", "NO_COLOR": "1"}
    assert seen(direct, "log", env=pager).count("paged:") == 41
    for argv in ["show", 0], ["wake"]:
        assert "paged:" not in seen(direct, *argv, env=pager)
    for broken in "", "no-such-pager", "false":
        assert seen(direct, "log", env=pager | {"PAGER": broken}) == direct("log")


def test_what_may_be_copied_is_never_broken(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    command = "/home/a/.optmem/memo amend api:4 '" + "a long text " * 9 + "'"
    for line in f"Run: {command}", f"  {command}", f"store       /{'folder/' * 20}":
        assert styled(line, 80) == f"{line}\n"
    assert styled(f"To correct it: {command}", 80) == f"To correct it:\n  {command}\n"
    unspaced = styled("#0 2026-01-01 " + "字" * 90, 80).splitlines()  # each takes two columns
    assert [row.count("字") for row in unspaced] == [0, 38, 38, 14]


def test_log_gives_a_person_both_memories_and_a_program_one(memo):
    api = repository(memo.root / "api")
    memo("note", "a global fact", "--date", "2026-01-02")
    memo("note", "belongs to the project", "--date", "2026-01-01")
    memo("note", "a local fact", "--here", "--date", "2026-01-03", cwd=api)
    memo("move", 1, "--here", cwd=api)
    options = {"cwd": api, "env": {"NO_COLOR": "1"}}
    assert seen(memo, "log", **options).splitlines() == [
        "#api:1 2026-01-01 belongs to the project",
        "#0 2026-01-02 a global fact",
        "#api:0 2026-01-03 a local fact",
        "3 notes.",
    ]
    assert seen(memo, "log", "--skip", 2, **options).startswith("#api:1 ")
    assert seen(memo, "log", "--global", **options) == memo("log", cwd=api)
    assert "api:" not in memo("log", cwd=api)
