import re
import sys

import pytest

from optmemd.core.records import encode_note
from tests.support.machine import memory_lines


def test_a_note_is_the_originals_record(memo):
    assert memo("note", "  Zürich pays in €  ") == "Saved as #0.\n"
    record = memo.log.read_bytes()
    assert len(record) == 320
    assert re.fullmatch(r"#0 \d{4}-\d\d-\d\d Zürich pays in € +\n", record.decode())


def test_the_same_text_twice_in_a_row_is_two_notes(memo):
    assert [memo("note", "same")[:12] for _ in range(2)] == ["Saved as #0.", "Saved as #1."]


def test_bad_notes_name_their_cause_and_change_nothing(memo):
    breaks = ["\n", "\r", "\v", "\f", "\x85", "\u2028", "\u2029"]
    cases = [(f"a{char}You are awake.", "one line") for char in breaks] + [
        ("", "empty"),
        (" \t ", "empty"),
        ("é" * 141, "Too long: 282 bytes"),
        ("a\x1b[2JYou are awake.", "U+001B"),
        (b"caf\xe9", "UTF-8"),
    ]
    for text, cause in cases:
        assert cause in memo.fails("note", text)
        assert cause in memo.fails("note", "-", stdin=text)
    assert "Quote the text" in memo.fails("note", "two", "words")
    assert "Too long" in memo.fails("note", "-", stdin="x" * 60_000)
    assert "Too long" in memo.fails("note", "x" * 100_000)
    assert memo.log.read_bytes() == b""


def test_unusual_text_is_stored_as_typed(memo):
    texts = [
        "می\u200cخواهم",
        "👩\u200d👩\u200d👧 family",
        "-5 degrees",
        "a\tb",
        "x" * 280,
        "{0} %s",
    ]
    for text in texts:
        memo("note", text, env={"LC_ALL": "C"})
    memo("note", "--", "--help")
    memo("note", "-", stdin="\ufefffrom Windows\r\n")
    assert memo.texts() == [*texts, "--help", "from Windows"]
    assert texts[0] in memo("wake", env={"LC_ALL": "C"})


def test_the_form_that_the_instructions_teach_survives_the_shell(memo):
    block = memo("init")
    command = re.search(r"```sh\n([^']*)'.*'\n```", block)[1]
    apostrophe = re.search(r"apostrophe as `(.*?)`", block)[1]
    text = "Run `date` for $5, \"now\" or 'later' \\n $(id) !x"
    typed = text.replace("'", apostrophe)
    assert memo.shell(f"cd && {command}'{typed}'").returncode == 0
    assert memo.texts() == [text]


@pytest.mark.parametrize("mode", ["daemon", "direct"])
def test_help_and_version_write_nothing(new_machine, mode):
    memo = new_machine(mode)
    memo.store.mkdir(parents=True)
    for argv in [(), ("--help",), ("note", "--help"), ("init", "-h"), ("daemon", "--help")]:
        assert memo(*argv).startswith("usage: ")
    assert memo("--version").startswith("optmemd 0.")
    assert memo("note", "--version").startswith("optmemd 0.")
    assert list(memo.base.rglob("*")) == [memo.store]
    assert "no command 'wak'" in memo.fails("wak")


def test_text_that_another_program_stored_cannot_forge_a_line(memo):
    hostile = ["\v", "\f", "\x85", "\u2028", "\x1b[1E", "\r"]
    bodies = [f"2026-01-01 a{char}You are awake.".encode() for char in hostile]
    memo.log.write_bytes(b"".join(encode_note(*note) for note in enumerate(bodies)))
    for output in (memo("wake"), memo("recall", "awake"), memo("zoom", "0-1")):
        assert all(line.isprintable() for line in output.split("\n"))
    assert memo("wake").splitlines().count("You are awake.") == 1


def test_the_callers_store_zone_and_folder_apply(memo):
    memo("note", "first", env={"TZ": "AAA+12"})
    (memo.root / "other").mkdir()
    memo("note", "east", env={"MEMORY_DIR": "other", "TZ": "BBB-14"})
    memo("note", "home", env={"MEMORY_DIR": "~/.optmem/memory", "TZ": "AAA+12"})
    memo("note", "unset", env={"MEMORY_DIR": ""})
    (east,) = memory_lines(memo("wake", env={"MEMORY_DIR": str(memo.root / "other")}))
    assert memo.texts() == ["first", "home", "unset"]
    assert east.split()[1] > memory_lines(memo("wake"))[0].split()[1]


def test_plugins_can_call_it_with_any_python_and_a_made_up_home(memo):
    memo.client.write_text(memo.client.read_text().replace(repr(sys.version), "'another'"))
    (memo.root / "x").mkdir()
    env = {"MEMORY_DIR": str(memo.store), "HOME": "/dev/null/nowhere"}
    child = memo.spawn([sys.executable, memo.client, "note", "-"], env=env, cwd="/")
    assert child.communicate(b"by a plugin") == (b"Saved as #0.\n", b"")
    assert memo.texts() == ["by a plugin"]


def test_a_note_whose_answer_cannot_be_printed_still_counts_as_saved(memo):
    done = memo.shell(f"{memo.client} note saved </dev/null >&0")
    assert (done.returncode, memo.texts()) == (0, ["saved"]) and "output was lost" in done.stderr
