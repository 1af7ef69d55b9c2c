"""Which reader gets a file, and what becomes of its items."""

import io
import os
import sqlite3
import time
import zipfile
from contextlib import closing

import pytest

from optmemd.core.dates import read_date
from optmemd.core.errors import MemoError
from optmemd.importers import destinations, facts, sources
from tests.support.inprocess import ok, run

TOKEN = "ghp_" + "a1B2" * 9
TODAY = "2026-12-01"


@pytest.fixture
def imported(store, tmp_path):
    """Gives the reply, and the memory's notes with their dates."""

    def import_file(name, content, *flags):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(tmp_path / name, (time.mktime((2026, 2, 3, 12, 0, 0, 0, 0, -1)),) * 2)
        reply = run(store, "import", tmp_path / name, *flags, today=TODAY)
        log = (store / "LOG.txt").read_text() if (store / "LOG.txt").exists() else ""
        return reply, [line.split(" ", 1)[1].rstrip() for line in log.splitlines()]

    return import_file


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("day.txt", "03/02/2026 One\n20/03/2026 Two\n"),
        ("month.txt", "02/03/2026 One\n03/20/2026 Two\n"),
        ("dots.txt", "3.2.2026: One\n20.3.2026: Two\n"),
        ("named.txt", "3 February 2026 One\n20 March 2026 Two\n"),
        ("american.txt", "Tue, Feb 3rd, 2026 - One\nMarch 20, 2026 - Two\n"),
        ("recited.txt", "1. [2026-02-03]. One\n\n2. [2026-03-20]. Two\n"),
        ("fenced.txt", "```text\n2026-02-03 One\n2026-03-20 Two\n```\n"),
        ("diary.md", "## 2026-02-03\n\nOne\n\n## 2026-03-20\n\n- Two\n"),
        ("diary.txt", "## 2026-02-03\n\nOne\n\n## 2026-03-20\n\n- Two\n"),
        ("third.csv", "date,text,tags\n2026-02-03,One,a\n2026-03-20,Two,b\n"),
        ("third.txt", "date,text,tags\n2026-02-03,One,a\n2026-03-20,Two,b\n"),
        ("trailing.csv", "2026-02-03,One,\n2026-03-20,Two,\n"),
        ("trailing.txt", "2026-02-03,One,\n2026-03-20,Two,\n"),
        ("reversed.csv", "text,date\nOne,2026-02-03\nTwo,2026-03-20\n"),
        ("break.csv", 'date,text\n2026-02-03,"One\n"\n2026-03-20,Two\n'),
        ("break.txt", 'date,text\n2026-02-03,"One\n"\n2026-03-20,Two\n'),
    ],
)
def test_ways_to_date_a_note(imported, name, content):
    assert imported(name, content)[1] == ["2026-02-03 One", "2026-03-20 Two"]


@pytest.mark.parametrize("name", ["h.md", "h.txt", "h.csv"])
@pytest.mark.parametrize("title", ["March 1, 2026 onwards", "Food, drink, and more", "[] to buy"])
def test_a_history_keeps_its_reading_under_any_name(imported, name, title):
    reply, notes = imported(name, f"{title}\n2026-03-02,Milk, eggs, and tea\n")
    assert notes == ["2026-03-02 Milk, eggs, and tea"]
    assert reply.out == (f"Imported 1 memories, #0 to #0.\nSkipped line 1, a title: '{title}'\n")


@pytest.mark.parametrize("name", ["h.md", "h.txt", "h.csv"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("- no date", "it does not start with a date"),
        ("- 2026-02-30 x", "there is no date"),
        ("- 03/02/2026 x", "the date '03/02/2026' is ambiguous"),
        (f"- 2026-03-03 {TOKEN}", "Refused: this looks like a GitHub token"),
    ],
)
def test_a_history_with_one_bad_line_is_refused(imported, name, line, cause):
    reply, notes = imported(name, f"# Diary\n- 2026-03-02 One\n{line}\n")
    assert (reply.code, notes) == (1, [])
    assert f"line 3: {cause}" in reply.err


def test_prose_that_mentions_a_date_is_no_history(imported):
    _, notes = imported("notes.md", "We met.\n\nWe agreed.\n\n3 March 2026: the deadline.\n")
    assert notes == ["2026-02-03 We met.", "2026-02-03 We agreed.", "2026-03-03 the deadline."]


def test_dates_in_both_orders_settle_nothing(imported):
    reply, _ = imported("h.txt", "20/03/2026 a\n03/21/2026 b\n03/04/2026 c\n")
    assert "line 3: the date '03/04/2026' is ambiguous" in reply.err


def test_a_third_column_without_a_header_is_not_glued_to_the_note(imported):
    reply, notes = imported("h.csv", "2026-02-03,One,a\n2026-03-20,Two,b\n")
    assert "line 1: it has 3 columns" in reply.err and not notes


def test_a_time_with_a_zone_gives_the_local_date(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-9")
        time.tzset()
        dates = [read_date(f"2026-03-20 23:30:00{zone}") for zone in ("Z", "+09:00", "")]
        dates.append(read_date("2026-03-20 23:30:00", is_utc=True))
    time.tzset()
    assert dates == ["2026-03-21", "2026-03-20", "2026-03-20", "2026-03-21"]
    with pytest.raises(MemoError, match="ambiguous"):
        read_date("20/03/26")


def test_a_long_line_takes_split(imported):
    first, second = "One" + " word" * 40 + ".", "Two" + " more" * 40 + "."
    line = f"2026-03-20 {first} {second}\n"
    reply, notes = imported("h.txt", line)
    assert "line 1: Too long" in reply.err and "--split" in reply.err and not notes
    assert imported("h.txt", line, "--split")[1] == [f"2026-03-20 {first}", f"2026-03-20 {second}"]
    assert "GitHub token" in imported("h.txt", f"{line[:-1] * 20} {TOKEN}", "--split")[0].err


def zipped(member):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(member, "x")
    return content.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE bookmarks (url)")
        return connection.serialize()


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (database(), "a SQLite database of another program"),
        (zipped("notes.md"), "a zip archive"),
        (zipped("word/document.xml"), "a Word document"),
        (zipped("xl/workbook.xml"), "an Excel workbook"),
        (b"%PDF-1.7\n%\xe2\xe3\n1 0 obj\n", "a PDF"),
        (b"\x89PNG\r\n\x1a\n", "an image"),
        ("2026-01-01 x".encode("utf-16"), "UTF-16 text"),
        ("2026-01-01 x".encode("utf-16-le"), "UTF-16 text"),
        (b'{"colour": "red"}', "JSON of a shape"),
        (b'[\n  {"colour": "red"}\n]', "JSON of a shape"),
        (b"\x7fELF\2\1\1\0\0\0", "binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_is_named_for_what_it_is(imported, store, content, what):
    for name in ("notes", "notes.md"):
        reply, notes = imported(name, content)
        assert f"seems to be {what}" in reply.err and not notes
    assert not (store / "projects").exists()


def test_items_are_cleaned_dated_and_saved_once(imported):
    rows = 'text,date\nSame,\nSame,\n"A\x1b[31m red\x07\nword",\n'
    rows += "Ran,2026-01-01\nRan,2026-01-02\nRan,\nLater,2031-01-01\n"
    reply, notes = imported("n.csv", rows)
    assert notes == [
        *("2026-01-01 Ran", "2026-01-02 Ran", "2026-02-03 Same", "2026-02-03 A red word"),
        "2031-01-01 Later",
    ]
    assert "2 notes have no date of their own, and take their file's." in reply.out
    assert "1 note is dated in the future" in reply.out


@pytest.mark.parametrize("flags", [(), ("--dry-run",), ("--json",)])
def test_an_item_with_a_secret_is_named_by_place_alone(imported, flags):
    across_a_cut = "word " * 53 + "the password is " + "aB3" * 10
    rows = f"subject,text\n,Fine\n,use {TOKEN}\n,{across_a_cut}\nAPI key,{'aB3' * 10}\n"
    reply, notes = imported("n.csv", rows, *flags)
    assert notes == ([] if "--dry-run" in flags else ["2026-02-03 Fine"])
    assert all(f"line {number}" in reply.out for number in (3, 4, 5))
    assert "a1B2" not in reply.out and "aB3" not in reply.out


def test_show_gives_the_source(store, scratch_home):
    (scratch_home / "my notes.md").write_text("# Deploys\n\n- Never on a Friday.\n")
    ok(store, "import", scratch_home / "my notes.md")
    assert "imported from ~/my notes.md, line 3 (markdown)." in ok(store, "show", 0)


def test_every_note_of_a_long_import_has_its_own_source(imported, store, monkeypatch):
    monkeypatch.setattr("optmemd.store.details.RECORDS_PER_READ", 2)
    imported("n.csv", "text\na\nb\nc\nd\ne\n")
    assert all(f"line {n + 2} (csv)" in ok(store, "show", n) for n in range(5))


def test_a_mixed_folder_gives_what_can_be_read_and_names_the_rest(store, tmp_path):
    files = {
        "a.txt": "2026-01-01 From lines\n",
        "inner/notes.md": "## 2026-01-01\n- From Markdown\n",
        "c.csv": "text,date\nFrom a table,2026-01-01\n",
        "d.pdf": "%PDF-1.7",
        "e.txt": "2026-01-01 Held back\nby this line\n",
        ".hidden/f.txt": "2026-01-01 Hidden\n",
    }
    for name, content in files.items():
        (tmp_path / "mixed" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "mixed" / name).write_text(content)
    (tmp_path / "mixed/loop").symlink_to(tmp_path / "mixed")
    output = ok(store, "import", tmp_path / "mixed")
    texts = [line[14:].rstrip() for line in (store / "LOG.txt").read_text().splitlines()]
    assert texts == ["From lines", "From a table", "From Markdown"]
    assert "d.pdf: a PDF." in output and "e.txt: the whole file, for line 2: it does" in output
    (tmp_path / "empty").mkdir()
    assert "no notes were found" in run(store, "import", tmp_path / "empty").err


def test_stdin_takes_any_format(direct):
    direct("import", "-", stdin="text,date\nFrom a table,2026-01-01\n")
    direct("import", "-", "--from", "markdown", stdin="Plain words.\n")
    assert direct.texts() == ["From a table", "Plain words."]
    assert "imported from stdin, line 2 (csv)" in direct("show", 0)
    assert "\nstdin cannot be read" in direct.fails("import", "-", stdin="text,date\na,2026-02-30")
    assert "--from takes" in direct.fails("import", "-", "--from", "notion")
    assert "takes a PATH, or --find" in direct.fails("import")


def test_limits_are_refused_with_nothing_written(imported, store, tmp_path, monkeypatch):
    for name, size, cause in [("big.md", 129 << 20, "128 MiB"), ("big.txt", 2 << 30, "1 GiB")]:
        (tmp_path / name).write_text("- an item\n" * 10_000)
        os.truncate(tmp_path / name, size)
        assert cause in run(store, "import", tmp_path / name).err
    monkeypatch.setattr(sources, "MAX_FILES", 1)
    assert "over 1 files" in run(store, "import", tmp_path).err
    monkeypatch.setattr(destinations, "MAX_NEW_PROJECTS", 1)
    assert "over 1 projects" in imported("n.csv", "text,project\na,p\nb,q\n")[0].err
    monkeypatch.setattr(facts, "MAX_ITEMS", 2)
    reply, notes = imported("n.md", "- a\n- b\n- c\n")
    assert "takes 2 items" in reply.err and not notes and not (store / "projects").exists()
