"""Any Markdown. The samples are model-written."""

import json
import re
import tracemalloc
from pathlib import Path

import pytest

from optmemd.core.errors import MemoError
from optmemd.harnesses.instructions import INSTRUCTIONS
from optmemd.importers.formats import claude, markdown
from optmemd.importers.items import Item, ProjectHint, Skip
from optmemd.importers.markdown import blocks, document
from tests.support.inprocess import ok


@pytest.fixture
def read(tmp_path):
    def read(text, name="notes.md"):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return list(markdown.read(file))

    return read


def told(found):
    return [(item.subject, item.text) for item in found if isinstance(item, Item)]


def dated(found):
    return [(item.date, item.subject, item.text) for item in found if isinstance(item, Item)]


def skipped(found):
    return [(skip.place.spot, skip.reason) for skip in found if isinstance(skip, Skip)]


def test_an_item_carries_its_headings_and_parents(read):
    found = read(
        "# Memory\n\n## 🚀 Billing\n\nInvoices go out\non the first.\n\n"
        "- Stripe\n  - keys rotate yearly\n  - Webhooks:\n    - retry thrice\n- No PayPal\n\n"
        "To release:\n\n1. Tag it\n2. Push it\n\n**Why:** speed\n**Who:** ops\n\n"
        "## Notes\n\n> Lunch is at noon.\n"
    )
    assert told(found) == [
        ("Billing", "Invoices go out on the first."),
        ("Billing > Stripe", "keys rotate yearly"),
        ("Billing > Stripe > Webhooks", "retry thrice"),
        ("Billing", "No PayPal"),
        ("Billing > To release", "1. Tag it"),
        ("Billing > To release", "2. Push it"),
        ("Billing", "Why: speed"),
        ("Billing", "Who: ops"),
        ("", "Lunch is at noon."),
    ]
    assert [item.place.spot for item in found[:2]] == ["line 5", "line 9"]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("**Never** run `rm -rf *` *here*", "Never run `rm -rf *` here"),
        ("See [the wiki](https://example.org/ü).", "See the wiki (https://example.org/ü)."),
        ("<https://example.org> and [top](#top)", "https://example.org and top"),
        ("Edit __init__.py, src/**/a/**, 2*3*4", "Edit __init__.py, src/**/a/**, 2*3*4"),
        (r"In C:\Users\me\.ssh, a\_b", r"In C:\Users\me\.ssh, a_b"),
        ("GET /users/<id> &amp; List<T><br>too", "GET /users/<id> & List<T> too"),
        ("~~MySQL~~ Postgres", "~~MySQL~~ Postgres"),
        ("[wiki]: https://example.org", "[wiki]: https://example.org"),
        ("<details><summary>Ports</summary> 80</details>", "Ports 80"),
        ("    - indented by a paste", "indented by a paste"),
        ("• typed by hand", "typed by hand"),
    ],
)
def test_markup_goes_and_meaning_stays(read, written, text):
    assert told(read(written)) == [("", text)]


def test_no_word_is_lost_from_long_headings_and_parents(read):
    def words(letter, count):
        return " ".join(f"{letter}word{number}" for number in range(count))

    text = (
        f"# {words('a', 20)}\n## {words('b', 7)}\n### {words('c', 7)}\n"
        f"- {words('d', 30)}\n  - {words('e', 7)}\n    - {words('f', 3)}\n## {words('g', 4)}\n"
    )
    found = told(read(text))
    assert set(re.findall(r"\w+", text)) == set(re.findall(r"\w+", str(found)))
    assert found[0][0].split(" > ") == [
        words(*each) for each in zip("abcde", (20, 7, 7, 30, 7), strict=True)
    ]


@pytest.mark.parametrize(
    "diary",
    [
        "# Diary 2026\n## 2026-03-20\n- Ate\n## 2026-04-01\nSlept\n",
        "## March 2026\n### Friday, 20 March 2026\n- Ate\n### April 1, 2026\n- Slept\n",
        "## 20/03/2026\n- Ate\n## 01/04/2026\n- Slept\n",
        "## Daily log 2026-03-20\n### 09:30\n- Ate\n\n2026-04-01\n---\n- Slept\n",
        "**2026-03-20**\n- Ate\n\n**2026-04-01**\nSlept\n",
        "2026-03-20 (Fri)\n- Ate\n2026-04-01\n- Slept\n",
        "- 2026-03-20\n  - Ate\n- [[2026-04-01]]\n  - Slept\n",
        "- **2026-03-20**: Ate\n- (2026-04-01) - Slept\n",
        "2026-03-20 Ate\n2026-04-01 Slept\n",
        "1. [2026-03-20]. Ate\n2. [2026-04-01]: Slept\n",
        "| Date | Note |\n|-|-|\n| 2026-03-20 | Ate |\n| 2026-04-01 | Slept |\n",
        "##\xa02026-03-20\n-\xa0Ate\n##\xa02026-04-01\n-\xa0Slept",
        "\ufeff## 2026-03-20\r\n* Ate\r\n\r\n## 2026-04-01\r\n+ Slept",
    ],
)
def test_the_forms_of_a_diary(read, diary):
    assert dated(read(diary)) == [("2026-03-20", "", "Ate"), ("2026-04-01", "", "Slept")]


@pytest.mark.parametrize(
    ("name", "start", "subject"),
    [
        ("2026-03-20.md", "", ""),
        ("2026/03/20.md", "", ""),
        ("20260320-harbour-trip.md", "", "harbour trip"),
        ("x.md", "---\ntitle: Harbour\ndate: 2026-03-20\n---\n", "Harbour"),
        ("x.md", "---\ntitle: Trip: day one\ndate: '2026-03-20'\n---\n", "Trip: day one"),
        ("x.md", "---\ntitle: Pier #4\ncreated: 2026-03-20 10:00\n---\n", "Pier #4"),
        ("x.md", "# 2026-03-20 — Harbour\n", "Harbour"),
    ],
)
def test_a_files_date_and_topic(read, name, start, subject):
    assert dated(read(f"{start}- Ate", name)) == [("2026-03-20", subject, "Ate")]


def test_what_only_looks_like_the_date_of_a_note_stays_in_it(read):
    text = "## 1.2.3\n- 2999-01-01: the lease ends\n\nWe moved on\n2026-03-20 by van.\n"
    assert dated(read(text)) == [
        ("", "1.2.3", "2999-01-01: the lease ends"),
        ("", "1.2.3", "We moved on 2026-03-20 by van."),
    ]


@pytest.mark.parametrize("text", ["2026-03-20 is the deadline", "2026-03-20 - 2026-03-27: leave"])
def test_a_date_that_the_sentence_needs_stays_in_it(read, text):
    assert dated(read(f"- {text}")) == [("2026-03-20", "", text)]


def test_code_and_tables(read):
    found = read(
        "Deploy with:\n```sh\nmake ship\n```\n\n# Hosts\n```\none\ntwo\n```\n\n"
        "| Host | Port |\n|-|-|\n| db | 5432 |\n| a | b | c |\n\n"
        f"{'| x ' * 9}|\n{'|-' * 9}|\n{'| 1 ' * 9}|\n\n## To do\n"
    )
    assert told(found) == [
        ("Deploy with", "`make ship`"),
        ("Hosts", "`one ⏎ two`"),
        ("Hosts", "Host: db; Port: 5432"),
        ("Hosts", "; ".join(["x: 1"] * 9)),
    ]
    assert skipped(found) == [
        ("line 15", "a row with too many cells"),
        ("line 21", "a title without a note"),
    ]


@pytest.mark.parametrize(
    "unwanted",
    [
        f"<!-- optmem:begin -->\n{INSTRUCTIONS}\n<!-- optmem:end -->",
        INSTRUCTIONS,
        "<!-- BEGIN BEADS INTEGRATION v:1 -->\n# Beads\n- Use bd\n<!-- END BEADS INTEGRATION -->",
        "<claude-mem-context>\n# Recent\n\n- Read a file\n</claude-mem-context>",
        "## Log\n**User:** hello\n\n**Assistant:** Try:\n\n### Steps\n- this",
    ],
)
def test_what_tools_manage_and_transcripts_stay_out(read, unwanted):
    found = read(f"- Before\n\n{unwanted}\n\n## Team\n- After\n")
    assert told(found) == [("", "Before"), ("Team", "After")]
    assert len(skipped(found)) == 1


def test_a_marker_without_its_end_hides_nothing(read):
    assert told(read("<!-- optmem:begin -->\n\nUser: a nurse\n")) == [("", "User: a nurse")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- a\n## 03/02/2026\n- b", "line 2: the date '03/02/2026' is ambiguous"),
        ("- 2026-02-30: b", "line 1: there is no date"),
        ("- Zürich".encode("latin-1"), "not UTF-8"),
        ("- Zurich".encode("utf-16"), "not UTF-8"),
        (">" * 200 + " deep", "nested too deeply"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(read, text, cause):
    with pytest.raises(MemoError, match=f"notes.md.*{cause}"):
        read(text)


def test_limits(read, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_BLOCK_LINES", blocks.WINDOW_LINES)
    with pytest.raises(MemoError, match="line 1: this bullet"):
        read("- a\n" + "  - b\n" * 1100)
    with (tmp_path / "big.md").open("wb") as file:
        file.truncate(document.MAX_FILE_BYTES + 1)
    with pytest.raises(MemoError, match="over 64 MiB"):
        list(markdown.read(tmp_path / "big.md"))


@pytest.mark.parametrize("window", [1, 2, 3, 5, 8])
def test_where_a_window_ends_changes_nothing(read, monkeypatch, window):
    text = (
        "Title\n===\n\n- a\n  - b\n\n  c\nlazy\n- d\n\n```\n- x\n\n# y\n```\n\n\n\n\n"
        "text\n| k | v |\n|-|-|\n| 1 | 2 |\n\n> q\n> r\n\n1. one\n2. two\n3. three\n\nEnd\n---\nz\n"
    )
    whole = read(text)
    monkeypatch.setattr(blocks, "WINDOW_LINES", window)
    assert read(text) == whole
    assert len(whole) == 10


def test_a_long_list_is_not_held_as_tokens():
    lines = ["- a fact"] * 50_000
    tracemalloc.start()
    try:
        first = next(blocks.blocks(lines))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert first.children[0].text == "a fact"
    assert peak < 10 << 20


def test_a_folder(read, store, tmp_path):
    for name in ("people/ada.md", ".trash/old.md", "node_modules/a/b.md"):
        read("- likes tea", f"notes/{name}")
    (tmp_path / "notes/a.py").write_text("- likes tea")
    (tmp_path / "notes/bad.md").write_bytes(b"\0\1")
    result = json.loads(ok(store, "import", tmp_path / "notes", "--dry-run", "--json"))
    assert [note["text"] for note in result["would_save"]] == ["ada: likes tea"]
    assert [Path(skip["file"]).name for skip in result["details"]["skipped"]] == ["a.py", "bad.md"]


def test_a_tools_folder(read, tmp_path):
    for name in ("people/ada.md", ".trash/old.md", "node_modules/a/b.md", "a.py"):
        read("- likes tea", name)
    (tmp_path / "bad.md").write_bytes(b"\0\1")
    found = list(claude.read(tmp_path))
    assert told(found) == [("ada", "likes tea")]
    assert [skip.place.file.name for skip in found if isinstance(skip, Skip)] == ["bad.md"]


def test_instructions_belong_to_where_they_lie(read, tmp_path, scratch_home):
    assert read("- a", "shop/CLAUDE.md")[0].project == ProjectHint("shop", tmp_path / "shop")
    assert read("- a", scratch_home / ".claude/CLAUDE.md")[0].project is None


def test_a_secret_in_a_subject_stays_whole_and_so_can_be_told(read):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    found = told(read(f"# CI\n- The deploy bot logs in with {key}\n  - It is rotated yearly\n"))
    assert found == [(f"CI > The deploy bot logs in with {key}", "It is rotated yearly")]


def test_stdin_has_no_name_to_be_a_subject(direct):
    direct("import", "-", stdin=b"## 2026-03-20\n- Likes tea\n")
    assert direct.texts() == ["Likes tea"]
