"""What a saved page holds: the screens that are short, and the contents for the rest."""

import os
from collections.abc import Sequence
from typing import Any

from optmemd.commands.context import Context
from optmemd.commands.page import screens
from optmemd.commands.page.wakes import wake_alone, wakes
from optmemd.core.names import GLOBAL
from optmemd.core.progress import Advance
from optmemd.core.words import STOP_WORDS, UNSPACED
from optmemd.page.contents import contents_of
from optmemd.page.surroundings import chains_of
from optmemd.retrieval.portable import portable_index

_READY_MADE = ("summaries", "pins", "conflicts")


def snapshot(context: Context, names: Sequence[str], advance: Advance) -> dict[str, Any]:
    """It says nothing of a memory that is not in `names`, not even its name."""
    memories = {name: _of_one(screens.in_memory(context, name), names, advance) for name in names}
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


def _of_one(context: Context, names: Sequence[str], advance: Advance) -> dict[str, Any]:
    frame, fault = screens.frame(context, {}), context.memory.state_fault
    ready_made = {
        "frame": {
            **frame,
            "memories": [each for each in frame["memories"] if each["name"] in names],
            "problems": [str(fault)] if fault else [],
            "readonly": True,
        },
        "wake": {"wakes": wakes(context) if GLOBAL in names else [wake_alone(context)]},
        **{name: screens.SCREENS[name](context, {}) for name in _READY_MADE},
    }
    return {
        "screens": ready_made,
        "chains": chains_of(context.memory),
        "index": portable_index(context.memory),
        **contents_of(context.memory, advance),
    }
