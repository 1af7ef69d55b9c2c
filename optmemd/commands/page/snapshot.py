"""What a saved page holds: the screens that are short, and the contents for the rest."""

import os
from collections.abc import Sequence
from typing import Any

from optmemd.commands.context import Context
from optmemd.commands.page import screens
from optmemd.core.progress import Advance
from optmemd.core.words import STOP_WORDS, UNSPACED
from optmemd.search.portable import portable_index
from optmemd.view.contents import contents_of
from optmemd.view.surroundings import chains_of

_READY_MADE = ("frame", "wake", "summaries", "pins", "conflicts")


def snapshot(context: Context, names: Sequence[str], advance: Advance) -> dict[str, Any]:
    memories = {name: _of_one(screens.in_memory(context, name), advance) for name in names}
    for each in memories.values():  # the page says nothing of other projects, not even a name
        frame = each["screens"]["frame"]
        frame["memories"] = [memory for memory in frame["memories"] if memory["name"] in names]
        frame["readonly"] = True
    return {
        "made": context.request.today,
        "memories": memories,
        "stop_words": sorted(STOP_WORDS),
        "unspaced": UNSPACED,
    }


def erasures_in(context: Context, names: Sequence[str]) -> list[object]:
    """Changes when text that a snapshot may hold is erased."""
    memories = (screens.in_memory(context, name).memory for name in names)
    return [(os.path.isdir(each.path), dict(each.corrections.redacted)) for each in memories]


def _of_one(context: Context, advance: Advance) -> dict[str, Any]:
    ready_made = {name: screens.SCREENS[name](context, {}) for name in _READY_MADE}
    return {
        "screens": ready_made,
        "chains": chains_of(context.memory),
        "index": portable_index(context.memory),
        **contents_of(context.memory, advance),
    }
