from hypothesis import assume, given
from hypothesis import strategies as st

from optmemd.core.errors import MemoError
from optmemd.core.records import (
    Note,
    decode_note,
    decode_summary,
    encode_note,
    encode_summary,
    is_valid_summary,
)
from optmemd.core.text import checked_line, clipped, harmless
from optmemd.importers.formats.dated_lines import parse_lines


@given(st.integers(0, 10**9), st.text(max_size=100))
def test_whatever_is_accepted_comes_back(note_id, typed):
    try:
        text = checked_line(typed, 280)
    except MemoError:
        assume(False)
    note = Note(note_id, "2026-01-02", text)
    assert decode_note(encode_note(note_id, note.body), note_id) == note
    assert decode_summary(encode_summary(text)) == text
    assert harmless(text) == text


@given(st.binary(min_size=305, max_size=305))
def test_any_record_decodes_to_one_line_or_to_nothing(content):
    note = decode_note(b"#7 2026-01-02 " + content + b"\n", 7)
    assert note is None or len(f"x{harmless(note.text)}x".splitlines()) == 1


@given(st.text(), st.integers(0, 60))
def test_output_never_grows_past_its_limit(text, limit):
    assert len(clipped(text, limit).encode()) <= limit
    assert len(harmless(text).encode()) <= len(text.encode())


@given(st.lists(st.text('0123456789-/T: #*,"x\t[]', max_size=30)))
def test_a_history_parses_or_is_refused(lines):
    try:
        history = parse_lines(lambda: lines, lambda text: checked_line(text, 280))
    except MemoError as error:
        assert "line " in str(error)
    else:
        assert len(history.entries) + len(history.skipped) == sum(map(bool, map(str.strip, lines)))


@given(st.sampled_from([0, 284, 286]), st.text("aé \r\n\t\0", max_size=4), st.booleans())
def test_a_summary_is_valid_if_its_record_gives_it_back(length, edge, is_at_start):
    text = edge + "x" * length if is_at_start else "x" * length + edge
    comes_back = len(text.encode()) < 288 and decode_summary(encode_summary(text)) == text
    assert is_valid_summary(text) == comes_back
