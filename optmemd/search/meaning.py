"""Search by meaning, where it can be had. This module imports none of its libraries up front."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance
from optmemd.machine import install, paths
from optmemd.machine.settings import Settings
from optmemd.memory.memory import Memory

if TYPE_CHECKING:
    from optmemd.search.vectors import Vectors

ON, OFF = "on", "off"
INLINE = 8  # notes that a search embeds on its way, so that a new one is found at once
STEP = 200
_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")


def similar(
    memory: Memory, settings: Settings, query: str, most: int
) -> tuple[dict[int, float], str]:
    """Scores, and ON; or nothing, and why."""
    if not has_libraries():
        return {}, _without_libraries()
    try:
        with _vectors(memory, settings, download=False) as vectors:
            if len(missing := vectors.missing()) > INLINE:
                return {}, _catching_up(len(missing))
            for note_id in missing.tolist():
                vectors.add(note_id)
            return vectors.similar(query, most), ON
    except (MemoError, OSError) as error:
        return {}, _saved(memory, settings).get("problem") or f"unavailable: {error}"


def embed_some(memory: Memory, settings: Settings, advance: Advance) -> bool:
    """Embeds the newest notes that lack a vector. True if more are left."""
    if not has_libraries():  # not saved as a problem, since installing them ends it
        raise MemoError(f"Search by meaning is {_without_libraries()}")
    try:
        with _vectors(memory, settings, download=True) as vectors:
            missing = vectors.missing()
            for note_id in missing[:STEP].tolist():
                vectors.add(note_id)
                advance(1)
    except MemoError as error:
        _save(memory, settings, problem=f"unavailable: {error}")
        raise MemoError(f"Search by meaning is unavailable: {error}.") from None
    _save(memory, settings, embedded=memory.log.count - len(missing[STEP:]))
    return len(missing) > STEP


def state(memory: Memory, settings: Settings, has_daemon: bool) -> str:
    """What `similar` would say, without loading the model."""
    if not settings.flag("search.semantic"):
        return OFF
    if not has_daemon:
        return "unavailable: only the daemon runs the model"
    if not has_libraries():
        return _without_libraries()
    saved = _saved(memory, settings)
    behind = memory.log.count - int(saved.get("embedded", 0))
    return saved.get("problem") or (_catching_up(behind) if behind > INLINE or not saved else ON)


def has_libraries() -> bool:
    from importlib.util import find_spec

    return all(find_spec(name) for name in _LIBRARIES)


def _without_libraries() -> str:
    return f"unavailable: its extra is missing. Add it with {install.extra_command('semantic')}"


def _catching_up(notes: int) -> str:
    return f"catching up: {notes} notes to embed"


@contextmanager
def _vectors(memory: Memory, settings: Settings, download: bool) -> Iterator[Vectors]:
    model = settings.text("search.model")
    try:
        from optmemd.search import embedder, vectors

        loaded = embedder.load(model, download)
    except ImportError as error:
        raise MemoError(f"a library cannot be loaded: {error}") from None
    with vectors.Vectors(memory, model, loaded) as opened:
        opened.drop_stale()
        yield opened


def _saved(memory: Memory, settings: Settings) -> dict[str, str]:
    with suppress(OSError, ValueError, LookupError, TypeError), open(_path(memory)) as file:
        return dict(json.load(file)[settings.text("search.model")])
    return {}


def _save(memory: Memory, settings: Settings, **facts: object) -> None:
    if facts != _saved(memory, settings):
        memory.disk.make_folder(os.path.dirname(_path(memory)))
        memory.disk.publish(
            _path(memory), [json.dumps({settings.text("search.model"): facts}).encode()]
        )


def _path(memory: Memory) -> str:
    return f"{paths.store_cache(memory.path)}/meaning-1.json"
