"""Recent means by date: in a wake, a hook, a request and `log`."""

import datetime
import json
import os
import re
import shutil
from functools import partial

import pytest

from optmemd.core.records import encode_note
from optmemd.store.recordfile import RecordFile
from tests.support.agent import obey
from tests.support.inprocess import ok, opened, run
from tests.support.machine import memory_lines

LATE = "later date wins"
HOOK = ("hook", "session-start")


def dated(count, start, per_day=2):
    first = datetime.date.fromisoformat(start)
    days = (first + datetime.timedelta(number // per_day) for number in range(count))
    return [
        f"{day} fact {number} since {start} ".ljust(170, "x") for number, day in enumerate(days)
    ]


def append(store, notes):
    """As another program does."""
    store.mkdir(exist_ok=True)
    with open(store / "LOG.txt", "ab") as log:
        numbered = enumerate(notes, log.tell() // 320)
        log.write(b"".join(encode_note(number, note.encode()) for number, note in numbered))


def imported(store, notes, *flags, **fields):
    file = store.parent / "history.txt"
    file.write_text("\n".join(notes))
    return ok(store, "import", file, *flags, **fields)


def newest_in_full(output, notes):
    newest_first = sorted(notes, key=lambda note: note[:10])[::-1]
    return next(rank for rank, note in enumerate(newest_first) if note not in output)


DECEMBER, OLDER = dated(40, "2025-12-01"), dated(400, "2024-01-01")
ARRIVALS = {
    "older ones last": DECEMBER + OLDER,
    "two machines": dated(300, "2025-01-01") + dated(151, "2025-01-02", per_day=1),
    "in the middle": OLDER[:203] + DECEMBER + OLDER[203:],
}


@pytest.mark.parametrize("notes", ARRIVALS.values(), ids=ARRIVALS)
def test_the_newest_by_date_are_in_full_wherever_they_lie(tmp_path, notes):
    append(tmp_path / "late", notes)
    append(tmp_path / "sorted", sorted(notes, key=lambda note: note[:10]))
    for argv in (["wake", "--bytes", 30_000], HOOK):
        late, in_order = (ok(tmp_path / name, *argv) for name in ("late", "sorted"))
        assert newest_in_full(late, notes) >= newest_in_full(in_order, notes) - 1 > 5
        assert LATE in late and LATE not in in_order
    for limit in (400, 900, 2000):
        output = ok(tmp_path / "late", "wake", "--bytes", limit)
        assert len(output.encode()) <= limit and newest_in_full(output, notes) >= 1


def test_parts_and_pins_hold_when_newer_and_older_notes_arrive(store):
    append(store, DECEMBER + OLDER)
    ok(store, "pin", 100)
    ok(store, "config", "PART_LINES=30")

    def parts():
        return [memory_lines(ok(store, "wake", n, 440, readonly=True)) for n in (1, 2, 3, 4)]

    before = parts()
    append(store, dated(30, "2026-01-01") + dated(30, "2020-01-01"))
    assert parts() == before
    assert sum(map(len, before)) == 96 and before[0][0] == f"#100 {OLDER[60]} [pinned]"


@pytest.mark.parametrize("summary_bytes", [20, 280])
def test_obeying_the_requests_clears_the_wake_and_the_hook(store, summary_bytes):
    append(store, DECEMBER + OLDER)
    assert "not compressed yet" in ok(store, *HOOK)
    memo = partial(ok, store)
    obey(memo, memo("note", "one more"), lambda block: f"of {block} ".ljust(summary_bytes, "y"))
    assert "not compressed yet" not in memo(*HOOK) + memo("wake", "--bytes", 40_000)
    with opened(store) as memory:
        assert memory.summaries.count_missing() > 100


def test_a_wake_without_stand_ins_asks_for_those_of_the_hook(store):
    append(store, DECEMBER + OLDER)
    memo = partial(ok, store)
    memo("config", "PART_CHARS=90000")
    obey(memo, memo("wake"), lambda block: "y" * 280)
    assert "not compressed yet" not in memo("wake") and "not compressed yet" in memo(*HOOK)
    assert obey(memo, memo("wake"), lambda block: "y" * 280)
    assert "not compressed yet" not in memo(*HOOK)


def test_a_project_and_the_global_memory_each_go_by_date(store, tmp_path):
    (tmp_path / "shop").mkdir()
    memo = partial(ok, store, cwd=str(tmp_path / "shop"))
    memo("config", "PART_CHARS=90000")
    memo("projects", "link", "shop", "--new")
    imported(store, DECEMBER, "--project", "shop")
    imported(store, OLDER[:150], "--project", "shop")
    imported(store, november := dated(20, "2025-11-01"))
    imported(store, OLDER[150:])
    for argv in (HOOK, ("wake", "--here")):
        output = memo(*argv, readonly=True)
        assert DECEMBER[-1] in output and november[-1] in output
    while obey(memo, memo("wake", "--here"), lambda block: "short"):
        pass
    assert "not compressed yet" not in memo("wake", "--here")
    assert memo("log", "--here", "--since", "2025-12-20").startswith(f"#shop:38 {DECEMBER[38]}")


def test_a_date_in_the_future_is_named_and_is_not_the_newest(store):
    typo = "2962-03-01 the typo"
    output = imported(store, [*OLDER[:63], typo])
    assert "1 note is dated in the future" in output and f"#63 {typo}" in output
    assert "future" not in imported(store, ["2024-03-01 the true newest".ljust(280, "x")])
    assert memory_lines(ok(store, "wake", "--bytes", 400))[-1].startswith("#64 2024-03-01")
    output = ok(store, "wake")
    assert "A date in the future is a mistake" in output and LATE not in output
    assert "2962" not in ok(store, "wake", 1, 64, "--bytes", 400)
    assert ok(store, "log", "--since", "2024-03").endswith(
        "1 note.\nLeft out 1 note dated in the future, which --until 9999 lists.\n"
    )
    assert ok(store, "log", "--since", "2962") == f"#63 {typo}\n1 note.\n"


def test_spans_and_the_notice_cover_the_middle_of_a_block(store):
    notes = dated(600, "2025-01-01")
    notes[5], notes[6] = "2019-07-04 late", "2962-01-01 typo"
    append(store, notes)
    assert LATE in ok(store, "wake", "--bytes", 3000)
    first = json.loads(ok(store, *HOOK, "--json"))["wake"]["lines"][0]
    last_month = notes[first["last"]][:7]
    assert first["last"] > 6 and first["months"] == ["2019-07", last_month]
    asked = json.loads(ok(store, "nap", "--batch", "--json"))["request"]["blocks"]
    assert {
        "block": "0-15",
        "halves": ["2019-07-04 to 2025-01-04", "2025-01-05 to 2025-01-08"],
    } in [{"block": each["block"], "halves": each["halves"]} for each in asked]


def test_only_a_hook_shows_months(store):
    append(store, dated(256, "2025-01-20"))
    memo = partial(ok, store)
    memo(*HOOK)
    obey(memo, memo("note", "one more"), lambda block: "gist ".ljust(270, "y"))
    output = memo(*HOOK)
    assert re.search(r"^#0-\d+ \(2025-01 to 2025-0[23]\) gist", output, re.M)
    assert re.search(r"^#\d+-\d+ \(2025-05\) gist", output, re.M)
    assert "(2025-" not in memo("wake") + memo("wake", "--bytes", 5000)


class TestTheIndex:
    NOTES = 20_000

    @pytest.fixture
    def records_read(self, store, monkeypatch):
        """Wakes, and gives how many records were read in bulk. Notes 9000-9009 are the newest."""
        notes = [f"2024-{1 + number // 2000:02}-01 n" for number in range(self.NOTES)]
        notes[9000:9010] = ["2025-06-01 newest"] * 10
        append(store, notes)
        chunks, read = RecordFile.chunks, []

        def counting(file, start, end):
            read.append(end - start)
            return chunks(file, start, end)

        def wake(newest=9009, **fields):
            read.clear()
            with monkeypatch.context() as patch:
                patch.setattr(RecordFile, "chunks", counting)
                output = ok(store, "wake", "--bytes", 400, **fields)
            assert f"#{newest} 20" in output
            return sum(read)

        assert wake(readonly=True) == self.NOTES and not (store / ".dates").exists()
        assert wake() == self.NOTES
        return wake

    def test_only_the_tail_is_read_whoever_appends(self, store, records_read):
        assert records_read() == 0
        (store / "LOG.txt").chmod(0o640)
        assert records_read(readonly=True) == 0
        append(store, ["2025-07-01 by another program"])
        assert records_read(newest=self.NOTES, readonly=True) == 1
        ok(store, "note", "ours")
        assert records_read(newest=self.NOTES + 1) == 2

    def test_an_import_leaves_it_ready(self, store, records_read):
        imported(store, [f"2023-01-01 old {number}" for number in range(1100)])
        assert records_read(readonly=True) == 0

    @pytest.mark.parametrize("damage", [b"", b"2 0 newer", None])
    def test_one_that_cannot_be_read_is_rebuilt(self, store, records_read, damage):
        index = store / ".dates"
        index.write_bytes(index.read_bytes()[:-1] + b"\x7f" if damage is None else damage)
        assert (records_read(), records_read()) == (self.NOTES, 0)

    @pytest.mark.parametrize("how", ["in place", "replaced and longer", "edited and longer", "cut"])
    def test_a_log_that_was_rewritten_is_read_again(self, store, records_read, how):
        log = store / "LOG.txt"
        content = log.read_bytes().replace(b"#777 2024", b"#777 2025")
        if how == "edited and longer":
            content = content.replace(b"2025-06-01", b"2024-05-01")
        else:
            content = content.replace(b"#777 2025-01", b"#777 2025-09")
        if how == "replaced and longer":
            (store / "new").write_bytes(content)
            shutil.move(store / "new", log)
        else:
            log.write_bytes(content)
        if how == "cut":
            os.truncate(log, 320 * 19_000)
        elif "longer" in how:
            append(store, ["2024-12-01 more"])
        assert records_read(newest=777) >= 19_000


class TestLog:
    def test_notes_come_by_date_with_their_marks(self, store):
        append(store, ["2025-12-31 c", "2025-12-25 b", "2025-12-24 a", "2025-12-25 b2"])
        ok(store, "amend", 1, "d")
        ok(store, "pin", 0)
        assert ok(store, "log", "--since", "7d").splitlines() == [
            "#1 2025-12-25 b [replaced by #4]",
            "#3 2025-12-25 b2",
            "#0 2025-12-31 c [pinned]",
            "#4 2026-01-01 d",
            "4 notes.",
        ]
        for flags, ids in {
            "": [2, 1, 3, 0, 4],
            "--since yesterday --until Yesterday": [0],
            "--since today": [4],
            "--until 1w": [2, 1, 3],
            "--since 2025/12/25 --until 2025-12": [1, 3, 0],
            "--until 2024": [],
        }.items():
            result = json.loads(ok(store, "log", "--json", *flags.split()))
            assert [line["first"] for line in result["lines"]] == ids, flags

    def test_following_its_commands_lists_each_note_once(self, store):
        append(store, DECEMBER + OLDER)
        ok(store, "config", "PART_CHARS=5000")
        output = ok(store, "log", "--since", "2024-02")
        assert "\nNewest 28 of 378 notes. Run: " in output
        lines = memory_lines(output)
        while more := re.search(r"Run: memo (.*)", output):
            output = ok(store, *more[1].split())
            lines = memory_lines(output) + lines
        assert [line.split(" ", 1)[1] for line in lines] == OLDER[62:] + DECEMBER

    @pytest.mark.parametrize("date", ["soon", "2025-02-30", "2025-13", "99999999999d", "0000"])
    def test_a_bad_date_is_named(self, store, date):
        reply = run(store, "log", "--since", date)
        assert reply.code == 1 and date in reply.err and "7d" in reply.err
