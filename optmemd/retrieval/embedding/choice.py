"""Chooses the model: the English one, until some memory has notes in other languages.

The choice is the machine's, so that one model serves every memory, and it is never taken back.
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from unicodedata import category

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.machine.settings import Settings
from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding.profiles import ENGLISH, MULTILINGUAL

AUTO = "auto"
RETRY_SECONDS = 3600
_SAMPLE = 100
_FEWEST_NOTES = 5
_LEAST_SHARE = 0.2  # of a sample. English changelogs, thick with jargon, reach 0.09
_UNKNOWN_SHARE = 0.45
_LONGEST_WORD = 30  # a longer run of letters is data
_IMAGINED_BYTES = 20  # of English in every note, so that a few words decide nothing

Knows = Callable[[str], bool]  # whether the English model has a word as one token


class Switch(NamedTuple):
    """To the multilingual model. It is saved from when that is first wanted."""

    is_done: bool = False
    problem: str | None = None
    retry_at: float = 0


def model_name(settings: Settings) -> str:
    """The model to use now."""
    if (named := settings.text("search.model")) != AUTO:
        return named
    return MULTILINGUAL.name if (saved := saved_switch()) and saved.is_done else ENGLISH.name


def is_due(memory: Memory, settings: Settings, knows: Knows) -> bool:
    """Whether to `switch` now. `knows` is called only while the English model is in use."""
    if settings.text("search.model") != AUTO:
        return False
    if saved := saved_switch():
        return not saved.is_done and time.time() >= saved.retry_at
    return has_other_languages(memory, knows)


def switch(load: Callable[[str], object]) -> None:
    """The English model stays in use until `load` has succeeded with the other."""
    _save(Switch())
    try:
        load(MULTILINGUAL.name)
    except MemoError as error:
        _save(Switch(problem=str(error), retry_at=time.time() + RETRY_SECONDS))
    else:
        _save(Switch(is_done=True))


def retry_soon() -> None:
    if (saved := saved_switch()) and saved.problem:
        _save(saved._replace(retry_at=0))


def described(settings: Settings) -> str:
    """The model in use, why, and what may yet be downloaded."""
    name, saved = model_name(settings), saved_switch()
    other = f"{MULTILINGUAL.name} ({MULTILINGUAL.megabytes} MB)"
    if settings.text("search.model") != AUTO:
        return f"{name}, which search.model names"
    if not saved:
        return f"{name}; for notes in other languages, {other} would be downloaded"
    if saved.is_done:
        return f"{name}, for notes in other languages than English"
    if saved.problem:
        return f"{name}, though notes are in other languages: {saved.problem}"
    return f"{name}, until {other} is downloaded for notes in other languages"


def problem(settings: Settings) -> str | None:
    """Why the multilingual model is not in use, though it is called for."""
    applies = settings.flag("search.semantic") and settings.text("search.model") == AUTO
    return saved.problem if applies and (saved := saved_switch()) else None


def has_other_languages(memory: Memory, knows: Knows) -> bool:
    """Judges the newest notes, and notes from all over the log."""
    ids = range(memory.log.count)
    for sample in {ids[-_SAMPLE:], ids[:: len(ids) // _SAMPLE + 1]}:
        notes = filter(None, map(memory.log.note, sample))
        foreign = sum(is_foreign(note.text, knows) for note in notes)
        if foreign >= max(_FEWEST_NOTES, _LEAST_SHARE * len(sample)):
            return True
    return False


def is_foreign(text: str, knows: Knows) -> bool:
    """Whether much of a text's prose is in words that the English model has to cut up.

    Prose is lower-case words, which leaves out names and code, and the scripts without case.
    """
    words = [word.rstrip(".,;:!?") for word in text.split()]
    plain = [w for w in words if w.isalpha() and w.islower() and len(w) <= _LONGEST_WORD]
    caseless = [] if text.isascii() else [each for each in text if category(each) == "Lo"]
    unknown = [word for word in plain if not knows(word)]
    return _bytes(unknown + caseless) > _UNKNOWN_SHARE * (
        _bytes(plain + caseless) + _IMAGINED_BYTES
    )


def saved_switch() -> Switch | None:
    with suppress(OSError, ValueError, TypeError), open(_path()) as file:
        return Switch(**json.load(file))
    return None


def _bytes(pieces: list[str]) -> int:
    return len("".join(pieces).encode())


def _save(state: Switch) -> None:
    if (saved := saved_switch()) and saved.is_done:  # by another process, meanwhile
        return
    os.makedirs(paths.models(), 0o700, exist_ok=True)
    Disk().publish(_path(), [json.dumps(state._asdict()).encode()])


def _path() -> str:
    return f"{paths.models()}/multilingual-1.json"
