import contextlib
from types import SimpleNamespace

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optmemd.core.records import body_of, encode_note, is_valid_body
from optmemd.core.versions import Version, standing, successor
from optmemd.sync.format.segments import (
    MAX_ITEMS,
    BadSegment,
    Codec,
    Content,
    Header,
    Position,
    parse_content,
)
from optmemd.sync.replica.publish import run_to_merge

KEY = bytes(16)
HEADER = Header("0" * 16, "laptop", 1, Position(), Position(1, 0, 1), b"")
CONTENT = Content([(b"2026-01-01 note", 0)], [], [Version(KEY, "text", b"", b"", "laptop")])
leaves = st.sampled_from([None, 0, -1, "", "a\nb", "x" * 300, b"", KEY, b"2026-01-01 a", 1.5])


@pytest.mark.parametrize("key", [None, bytes(32)])
def test_every_changed_or_missing_byte_is_noticed(key):
    codec = Codec("memory", key)
    segment_id, data = codec.seal(HEADER, CONTENT)
    opened_id, header, content = codec.open(data)
    assert (opened_id, header, parse_content(content)) == (segment_id, HEADER, CONTENT)
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(BadSegment):
                codec.open(damaged)
    with pytest.raises(BadSegment, match="another memory"):
        Codec("other", key).open(data)


@given(st.lists(st.lists(st.lists(leaves, max_size=6), max_size=2), min_size=3, max_size=4))
def test_whatever_content_is_accepted_fits_the_store(fields):
    with contextlib.suppress(BadSegment):
        content = parse_content(msgpack.packb(fields), version=len(fields) - 2)
        assert all(body_of(encode_note(7, body), 7) == body for body, _ in content.notes)
        assert all(version.text != "" and version.id for version in content.versions)


def test_content_that_would_explode_in_memory_is_refused():
    with pytest.raises(BadSegment):
        parse_content(msgpack.packb([[[[]] * 1000] * 1000, [], [], []]))


@given(st.binary(min_size=320, max_size=320), st.integers(0, 320))
def test_any_record_has_a_body_that_other_logs_can_hold(noise, kept):
    body = body_of(encode_note(3, b"2026-01-01 some note")[:kept] + noise[kept:], 3)
    assert is_valid_body(body) and body_of(encode_note(10**9, body), 10**9) == body


@given(st.lists(st.tuples(st.sampled_from(["a", "b", "c", None]), st.integers(0, 8))), st.randoms())
def test_the_standing_versions_do_not_depend_on_order(writes, shuffler):
    known = []
    for text, seen in writes:
        known.append(successor(KEY, text, known[:seen], set(), "machine"))
    shuffled = shuffler.sample(known, len(known))
    assert [v.text for v in standing(known, set())] == [v.text for v in standing(shuffled, set())]


def test_file_count_follows_the_logarithm_of_the_log():
    def segment(items):
        return SimpleNamespace(header=SimpleNamespace(items=items))

    chain, most = [], 0
    for _ in range(40_000):
        chain.append(segment(1))
        if run := run_to_merge(chain):
            chain[-len(run) :] = [segment(sum(found.header.items for found in run))]
        most = max(most, len(chain))
    assert most < 45 and max(found.header.items for found in chain) <= MAX_ITEMS
