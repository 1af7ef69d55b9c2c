"""The files of counts: their bounds, damage, and writers that run at once."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

from optmemd.machine import usage
from optmemd.machine.usage import FOLD_AT_BYTES, MOST_SESSIONS, Usage

DAY, MONDAY, PROJECT = "2026-01-07", "2026-01-05", "0123456789abcdef"


def test_heavy_use_stays_bounded_and_keeps_its_totals(store):
    counts, largest = Usage(str(store)), 0
    for batch in range(200):
        numbers = range(batch * 100, batch * 100 + 100)
        entries = [{"wake": 9000, f"@{n:08x}": n % 2, f"#{n + 1}": 1, "#0": 1} for n in numbers]
        counts.add(DAY, [(PROJECT, each) for each in entries])
        largest = max(largest, os.path.getsize(counts.path(DAY)))
    assert largest < FOLD_AT_BYTES
    week = counts.weeks(DAY)[MONDAY]
    total = week.counts[PROJECT]
    assert total["wake"] == 9000 * 20_000 and week.recalled[PROJECT, 0] == 20_000
    assert total["sessions"] + len(week.sessions) == 20_000 and len(week.sessions) >= MOST_SESSIONS
    assert total["silent"] + sum(not each.saved for each in week.sessions.values()) == 10_000


def test_53_weeks_are_kept_and_past_ones_are_summed(store):
    counts = Usage(str(store))
    days = [str(date(2026, 1, 5) + timedelta(weeks=n)) for n in range(60)]
    for day in days:
        counts.add(day, [("global", {"notes": 1})] * 3)
    files = sorted(Path(counts.path(DAY)).parent.iterdir())
    assert [path.name for path in files] == list(counts.weeks(days[-1])) == days[-53:]
    assert {path.read_text() for path in files[:-1]} == {"global notes=3\n"}


def test_damaged_lines_are_skipped(store):
    counts = Usage(str(store))
    counts.add(DAY, [("global", {"notes": 1})])
    with open(counts.path(DAY), "ab") as file:
        file.write(b"\0\0\xff\n\nglobal notes=-4\nglobal notes=x\nnobody notes=1\nglobal =1 #x=1\n")
        file.write(b"global notes=2\nglobal notes=7")
    week = counts.weeks(DAY)[MONDAY]
    assert week.counts == {"global": {"notes": 3}} and not week.recalled


def test_an_interrupted_fold_loses_nothing(store, monkeypatch):
    counts = Usage(str(store))
    counts.add(DAY, [("global", {"notes": 1})])
    os.rename(counts.path(DAY), f"{counts.path(DAY)}.0badf00d")
    counts.add(DAY, [("global", {"notes": 1})])
    assert counts.weeks(DAY)[MONDAY].counts["global"]["notes"] == 2
    monkeypatch.setattr(usage, "_ABANDONED_SECONDS", -1)
    counts.add("2026-01-12", [("global", {"notes": 1})])
    assert sorted(os.listdir(os.path.dirname(counts.path(DAY)))) == [MONDAY, "2026-01-12"]
    assert counts.weeks(DAY)[MONDAY].counts["global"]["notes"] == 2


def test_writers_at_once_lose_nothing(store):
    counts = Usage(str(store))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: counts.add(DAY, [("global", {"notes": 1})]), range(2000)))
    assert counts.weeks(DAY)[MONDAY].counts["global"]["notes"] == 2000
