import json

from hypothesis import given
from hypothesis import strategies as st

from optmemd.core.tiling import cut_into_parts, tiling
from optmemd.core.timeline import Timeline
from tests.support.machine import DATA


def test_tilings_are_the_originals():
    cases = json.loads((DATA / "cover.json").read_text())
    assert len(cases) == 83
    for case in cases:
        sizes = [tile.size for tile in tiling(case["notes"], case["budget"])]
        assert sizes == case["tile_sizes_oldest_first"], case


@given(st.integers(0, 10**9), st.integers(1, 300))
def test_tiles_are_aligned_cover_the_log_and_use_the_budget(count, budget):
    tiles = tiling(count, budget)
    assert [tile.first for tile in tiles] + [count] == [0] + [tile.end for tile in tiles]
    assert all(tile.first % tile.size == 0 for tile in tiles)
    assert len(tiles) == max(min(count, budget), count.bit_count())


@given(st.lists(st.integers(1, 400)), st.integers(1, 2000), st.integers(1, 10))
def test_parts_hold_every_line_once_within_the_limits(sizes, max_bytes, max_lines):
    parts = cut_into_parts(sizes, max_bytes, max_lines)
    assert [position for part in parts for position in part] == list(range(len(sizes)))
    for part in parts:
        assert len(part) <= max_lines
        assert len(part) <= 1 or sum(sizes[position] for position in part) <= max_bytes


@given(st.lists(st.integers(1, 12), max_size=150), st.integers(1, 60))
def test_tiles_by_date_cover_the_log_and_know_their_ages(days, budget):
    count = len(days)
    starts = [n for n in range(count) if n == 0 or days[n] != days[n - 1]]
    timeline = Timeline(starts, [days[n] for n in starts], count, horizon=10)
    tiles = timeline.tiling(budget)
    assert [tile.first for tile in tiles] + [count] == [0] + [tile.end for tile in tiles]
    assert len(tiles) == max(min(count, budget), count.bit_count())
    newest_first = sorted(range(count), key=lambda n: (days[n] if days[n] <= 10 else 0, n))[::-1]
    for tile in tiles:
        assert timeline.age(tile) == min(map(newest_first.index, range(tile.first, tile.end)))
