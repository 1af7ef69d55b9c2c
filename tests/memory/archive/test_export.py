import json

import pytest

from tests.support.agent import whole_wake
from tests.support.inprocess import summaries_of
from tests.support.leaks import start
from tests.support.machine import memory_lines


@pytest.fixture
def lived_in(direct):
    direct.use_fixture_store()
    direct("config", "WAKE_LINES=40")
    direct.fill(["arrived late", "twice", "twice"], "2001-01-01")
    (
        direct("amend", 7, 'corrected, with "quotes" and 検索'),
        direct("retract", 302),
        direct("pin", 7),
    )
    direct("pin", 100), direct("redact", 200, "--yes")
    return direct


def test_text_has_only_what_stands_and_is_what_import_reads(lived_in, memo):
    lived_in("note", "--until", "2100-01-01", "frozen")
    done = lived_in.run("export")
    assert done.stderr == "Left out: 4 withdrawn notes and 1 last day. --json keeps everything.\n"
    assert done.stdout == lived_in("export", "--current")
    memo("import", "-", stdin=done.stdout)
    standing = [text for n, text in enumerate(lived_in.texts()) if n not in (7, 200, 301, 302)]
    assert sorted(memo.texts()) == sorted(standing)
    assert lived_in("import", "-", stdin=done.stdout).startswith("Imported 0")


def test_an_export_of_everything_names_its_private_projects(direct):
    start(direct, "bank", "a fact"), start(direct, "shop", "another")
    assert "a fact" in direct("export", "--json", "--all")
    direct("projects", "private", "bank")
    done = direct.run("export", "--json", "--all")
    assert "a fact" in done.stdout and done.stderr == "This export holds private projects: bank.\n"


def test_json_gives_the_same_wake_in_an_empty_store(lived_in, memo):
    export = lived_in("export", "--json")
    assert memo("import", "-", stdin=export).startswith("Imported 304")
    assert memo("import", "-", stdin="\ufeff" + export.replace("\n", "\r\n")).startswith(
        "Imported 0"
    )
    assert memo("export", "--json") == export and memo.files() == lived_in.files()
    assert memory_lines(whole_wake(memo)) == memory_lines(whole_wake(lived_in))


def test_in_a_lived_in_store_no_summary_lands_on_other_notes(lived_in, new_machine):
    other = new_machine().init()
    other.fill(["x" * 200, "y" * 200])
    other("import", "-", stdin=lived_in("export", "--json"))
    theirs, ours = summaries_of(lived_in.store), summaries_of(other.store)
    assert ours["2-3"] == theirs["0-1"] and "4-7" not in ours
    assert "[replaced by #305]" in other("show", 9)


def test_a_bad_export_changes_nothing(lived_in, new_machine):
    other, lines = new_machine().init(), lived_in("export", "--json").splitlines(keepends=True)
    newer = json.dumps(json.loads(lines[0]) | {"version": 3}) + "\n"
    for content, cause in [
        (lines[:-1], "cut short"),
        (lines[:5] + lines[6:], "line 6"),
        ([newer, *lines[1:]], "Upgrade"),
        ([*lines[:-1], '{"type": "pin", "id": 9999}\n', lines[-1]], "is not what"),
    ]:
        assert cause in other.fails("import", "-", stdin="".join(content))
    assert other.texts() == []


def test_a_closed_pipe_ends_it_quietly(lived_in):
    done = lived_in.shell(f"{lived_in.client} export --json | head -1")
    assert (done.stderr, json.loads(done.stdout)["version"]) == ("", 1)
