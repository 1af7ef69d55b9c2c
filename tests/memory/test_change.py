"""What a change that raises an exception takes back, and what it does not."""

import pytest

from optmemd.core.blocks import Block
from optmemd.core.details import Details
from optmemd.core.keys import digest_of
from optmemd.memory.change import changing
from optmemd.memory.details import details_of
from tests.support.inprocess import ok, opened
from tests.support.scenes import summarised_diary


@pytest.mark.parametrize("has_state", [False, True])
def test_nothing_since_the_last_commit_is_written(store, has_state):
    summarised_diary(store, 4)
    if has_state:
        ok(store, "pin", 3)
    with opened(store) as memory:
        with changing(memory) as change:
            change.append([b"2026-01-01 committed"])
        before = ok(store, "export", "--json")
        with pytest.raises(ZeroDivisionError), changing(memory) as change:
            change.mark("amend", 0, change.append([b"2026-01-01 new"]))
            change.set_details(1, Details([("cues", 0, "x")]))
            change.redact(2, digest_of(memory.log.body(2)))
            change.summarise({Block(2, 0): "another text"})
            change.apply_synced_summaries({Block(2, 2): "a synced text"})
            raise ZeroDivisionError
        assert ok(store, "export", "--json") == before and not details_of(memory, 1)


def test_a_commit_an_inner_change_a_forget_and_sizes_stay(store):
    summarised_diary(store, 4)
    with opened(store) as memory, pytest.raises(ZeroDivisionError), changing(memory) as change:
        change.append([b"2026-01-01 committed"]), change.commit()
        with changing(memory) as inner:
            inner.append([b"2026-01-01 inner"])
        change.forget(Block(4, 0)), change.configure({"WAKE_LINES": 7})
        raise ZeroDivisionError
    with opened(store) as memory:
        assert (memory.log.count, memory.config.wake_lines) == (6, 7)
        assert not memory.summaries.get(Block(4, 0))
