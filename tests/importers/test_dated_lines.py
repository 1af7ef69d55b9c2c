import os
import pty
import select
import termios

import pytest

from tests.support.inprocess import ok, run
from tests.support.machine import DATA

IMPORTS = DATA / "imports"
EXPECTED = (IMPORTS / "expected.txt").read_text().splitlines()


def dated(log):
    return [line.split(" ", 1)[1].rstrip() for line in log.read_text().splitlines()]


def test_every_ordinary_file_gives_the_same_notes_once(memo):
    files = [file for file in IMPORTS.iterdir() if not file.name.startswith("ambiguous")]
    assert len(files) == 9
    for file in files:
        memo.log.write_bytes(b"")
        assert memo("import", file).startswith("Imported 4 memories")
        assert memo("import", "-", stdin=file.read_bytes()).startswith("Imported 0 memories")
        assert dated(memo.log) == EXPECTED, file.name


def test_titles_are_named(memo):
    output = memo("import", IMPORTS / "title-and-blank-lines.txt")
    assert "Skipped line 1, a title: 'Project diary'" in output


def test_ambiguous_files_name_line_and_cause(memo):
    for name, cause in [
        ("day-month", "line 1: the date '03/02/2026' is ambiguous"),
        ("not-utf8", "line 1: this is not UTF-8"),
        ("undated-line", "line 2: it does not start with a date"),
    ]:
        assert cause in memo.fails("import", IMPORTS / f"ambiguous-{name}.txt")
    assert "no date '2026-02-30'" in memo.fails("import", "-", stdin="2026-02-30 x")
    assert "line 2: Too long" in memo.fails("import", "-", stdin="\n2026-02-03 " + "x" * 281)
    assert "Too long" in memo.fails("import", "/dev/zero")
    assert "No such file" in memo.fails("import", "absent.txt")
    assert memo.log.read_bytes() == b""


def test_older_dates_and_true_repeats_are_taken(memo):
    memo("note", "today")
    memo.fill(["twice", "twice"], "2001-01-01")
    memo.fill(["twice", "twice", "twice"], "2001-01-01")
    assert memo.texts() == ["today", "twice", "twice", "twice"]


@pytest.mark.parametrize(
    "form",
    [
        "{date} - {text}\n",
        "[{date} 09:30] {text}\r",
        "{date} 09:30:00 {text}\n",
        "* **{date}**: {text}  \n",
        '{date},"{text}"\r\n',
        "1. {date}\u00a0{text}\n",
    ],
)
def test_other_ways_to_write_a_history(store, tmp_path, form):
    lines = (form.format(date=line[:10], text=line[11:]) for line in EXPECTED)
    (tmp_path / "history").write_text("".join(lines))
    ok(store, "import", tmp_path / "history")
    assert dated(store / "LOG.txt") == EXPECTED


def test_text_that_only_looks_like_a_column_is_kept(store, tmp_path):
    lines = ["2026-01-01 09:30:00 is when it runs", "2026-01-01 - 5 degrees", '2026-01-01 "a"']
    (tmp_path / "history").write_text("\n".join(lines))
    ok(store, "import", tmp_path / "history")
    assert dated(store / "LOG.txt") == lines


def test_a_file_without_dates_is_not_taken_for_a_title(store, tmp_path):
    (tmp_path / "history").write_text("just\nwords\n")
    assert "no line has the form" in run(store, "import", tmp_path / "history").err


def test_a_terminal_sees_progress(direct):
    leader, follower = pty.openpty()
    os.set_blocking(leader, False)
    termios.tcsetwinsize(follower, (24, 80))
    child = direct.spawn(direct.command("import", "-"), stderr=follower)
    shown = b""
    for _ in range(2000):
        child.stdin.write(b"2026-01-01 line\n" * 1000)
        child.stdin.flush()
        if select.select([leader], [], [], 0.01)[0]:
            shown = os.read(leader, 4096)
            break
    os.close(leader), os.close(follower)
    assert b"Reading" in shown
