import pytest

from optmemd.importers.formats import csv
from optmemd.importers.items import ProjectHint
from tests.support.inprocess import ok, run
from tests.support.tool_data import found, written

EXPECTED = ["2026-03-02 Deploy on Tuesday, not Friday", '2026-03-20 Say "CHF" in Zürich']
A, B = '"Deploy on Tuesday, not Friday"', '"Say ""CHF"" in Zürich"'


def imported(store, path):
    ok(store, "import", path)
    return [line.split(" ", 1)[1].rstrip() for line in (store / "LOG.txt").read_text().splitlines()]


@pytest.mark.parametrize(
    "content",
    [
        f"date,text,tags\n2026-03-02,{A},ops\n2026-03-20,{B},\n",
        f"2026-03-02,{A},\n2026-03-20,{B},\n",
        f"{A},2026-03-02\n{B},2026-03-20\n",
        'Deploy on Tuesday, not Friday,2026-03-02\nSay "CHF" in Zürich,2026-03-20',
        f'2026-03-02,"Deploy on Tuesday,\r\nnot Friday"\r\n2026-03-20,{B}\r\n',
        f"\ufeffsep=;\nNotes;;\n;;\nID;Note;Created At;\n1;{A};02/03/2026;\n2;{B};20/03/2026;\n",
        f"Exported,2026-05-01\n\nmemory\tlogged\n{A}\t2 March 2026\n{B}\tMarch 20, 2026\n",
        f"Notiz;Datum\n{A};02.03.2026\n{B};20.03.2026\n",
        f"text, date\n{A}, 2026-03-02\ntext, date\n{B}, 2026-03-20",
        f",2026-03-02,,{A}\n,2026-03-20,,{B}\n",
        f"2026-03-02 09:30,{A}\n2026-03-20 17:00,{B}\n",
    ],
)
def test_tables_as_they_are_saved(store, tmp_path, content):
    assert imported(store, written(tmp_path / "notes.csv", content)) == EXPECTED


@pytest.mark.parametrize("header", ["", "date,text\n"])
def test_a_date_and_a_text_keep_their_released_result(store, tmp_path, header):
    texts = [
        "plain",
        "tea, not coffee",
        "1,000 a day",
        "call f(a,b)",
        '"Foo" is it',
        '"open',
        "a;b",
    ]
    content = header + "".join(f"2026-03-20,{text}\n" for text in texts)
    notes = imported(store, written(tmp_path / "notes.csv", content))
    assert notes == [f"2026-03-20 {text}" for text in texts]


@pytest.mark.parametrize(
    "line", ["2026-03-20 Moved the launch, 2026-04-01", "2026-03-20 a,b,c", "2026-03-20\ta,b"]
)
def test_a_diary_is_no_table(tmp_path, line):
    assert not csv.recognises(written(tmp_path / "diary.csv", f"Notes, ideas\n{line}\n{line}"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("2026-03-20,tea,work\n", "line 1: it has 3 columns, and no header"),
        ("2026-03-20,tea\n" * 200 + "2026-03-20,tea,work\n", "line 201: it has 3 columns"),
        ("2026-03-20, tea, work\n2026-03-21, jam, home\n", "line 1: it has 3 columns"),
        ('2026-03-20,"tea", work\n', "line 1: it has 3 columns"),
        ("2026-03-20\ttea\twork\n", "line 1: it has 3 columns"),
        ("1,2026-03-20,tea\n", "line 1: it has 3 columns"),
        ("date,text\n2026-03-20,tea,work\n", "line 2: it has 3 columns, and the header has 2"),
        ("text,date\ntea, hot,2026-03-20\n", "line 2: it has 3 columns"),
        ('text,date\ntea,2026-03-20\n"jam,2026-03-21\nham,2026-03-22\n', "line 3: a quoted text"),
        ("text,date\ntea,03/02/2026\n", "line 2: the date '03/02/2026' is ambiguous"),
        ("text,date\ntea,soon\n", "line 2: 'soon' is not a date"),
        ("tea,2026-03-20\njam,2026-03-21\nham\n", "line 3: it has no date"),
        (b"text,date\nZ\xfcrich,2026-03-20\n", "line 2: this is not UTF-8"),
    ],
)
def test_what_cannot_be_understood_is_named_and_nothing_is_saved(store, tmp_path, content, cause):
    assert cause in run(store, "import", written(tmp_path / "notes.csv", content)).err
    assert not any(log.read_bytes() for log in store.rglob("LOG.txt"))


def test_subjects_projects_and_unused_columns(tmp_path):
    content = "Project,Title,Tags,Body,Date\nshop,Queue,ops,8 MB,2026-03-20\n,Tea,,,\n,,ops,,\n"
    items, skips = found("csv", written(tmp_path / "notes.csv", content))
    assert [(item.project, item.subject, item.text, item.date) for item in items] == [
        (ProjectHint("shop"), "Queue", "8 MB", "2026-03-20"),
        (None, "", "Tea", ""),
    ]
    assert [spot for spot, _ in skips] == ["column 'Tags'", "line 4"]


def test_a_table_needs_no_dates(tmp_path):
    (item,), _ = found("csv", written(tmp_path / "notes.csv", "fact,repo\nUses pnpm,shop\n"))
    assert (item.text, item.date, item.project) == ("Uses pnpm", "", ProjectHint("shop"))
