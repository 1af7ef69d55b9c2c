"""Whether meaning can be used, and what it takes. This imports none of its libraries up front."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance
from optmemd.machine import install, paths
from optmemd.machine.settings import Settings
from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding import choice
from optmemd.retrieval.index.log_index import cache_folder

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning
    from optmemd.retrieval.embedding.model import Embedder

ON, OFF = "on", "off"
INLINE = 8  # notes that a call embeds on its way, so that a new one is found at once
INLINE_WITHOUT_DAEMON = 64  # since nothing embeds them in the background
STEP = 200
_SAVED = "meaning-2.json"
_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")

# In a worker of the daemon: sends a message to the process that has the model, and gives its reply.
ask_owner: Callable[[dict[str, Any]], dict[str, Any]] | None = None


def meaning_of(
    memories: Sequence[Memory],
    settings: Settings,
    lagging: set[str],
    has_daemon: bool = True,
    inline: int | None = None,
) -> tuple[Meaning | None, str]:
    """The vectors of the memories, and ON; or None, and why not. It never downloads.

    Up to `inline` missing vectors are made first. Stores that lack more are added to `lagging`.
    """
    if not settings.flag("search.semantic"):
        return None, OFF
    try:
        meaning = lazy_meaning(memories, settings)
        behind = meaning.catch_up(inline or _allowance(has_daemon))
    except (MemoError, OSError) as error:
        lagging.add(memories[0].path)
        if not has_libraries():
            return None, without_libraries()
        return None, _problem(memories[0], settings) or f"unavailable: {error}"
    lagging.update(behind)
    return (None, _catching_up(sum(behind.values()), has_daemon)) if behind else (meaning, ON)


def lazy_meaning(memories: Sequence[Memory], settings: Settings) -> Meaning:
    """For comparing given notes, which are embedded as they are asked for."""
    embedder = _embedder(settings, download=False)
    from optmemd.retrieval.embedding.meaning import Meaning

    return Meaning(memories, embedder)


def require_model(memory: Memory, settings: Settings) -> Embedder:
    """Chooses the model in view of the memory, and downloads it. A failure is saved for `state`."""
    if not has_libraries():  # not saved as a problem, since installing them ends it
        raise MemoError(f"Search by meaning is {without_libraries()}")
    with _saving_problem(memory, settings):
        if choice.is_due(memory, settings, _embedder(settings, download=True).knows):
            choice.switch(lambda name: _load(name, download=True))
        return _embedder(settings, download=True)


def embed_some(memory: Memory, settings: Settings, advance: Advance) -> bool:
    """Embeds the newest notes that lack a vector. True if more are left."""
    embedder = require_model(memory, settings)
    from optmemd.retrieval.embedding.vectors import CueVectors, Vectors

    with _saving_problem(memory, settings), Vectors(memory, embedder) as vectors:
        if vectors.problem:
            raise vectors.problem
        for name in os.listdir(folder := os.path.dirname(vectors.path)):  # those of other models
            if name.startswith("vectors-") and not name.startswith(vectors.family):
                memory.disk.remove(f"{folder}/{name}")
        vectors.drop_stale()
        left = vectors.add_newest(STEP, advance)
        with CueVectors(memory, embedder) as cues:
            left = left or cues.add_newest(STEP, advance)
    _save(memory, settings, embedded=memory.log.count - left)
    return left > 0


def state(memory: Memory, settings: Settings, has_daemon: bool) -> str:
    """What `meaning_of` would say, without loading the model."""
    if not settings.flag("search.semantic"):
        return OFF
    if not has_libraries():
        return without_libraries()
    saved = _saved(memory.path, settings)
    behind = memory.log.count - int(saved.get("embedded", 0))
    if saved and "problem" not in saved and behind <= _allowance(has_daemon):
        return ON
    return _problem(memory, settings) or _catching_up(behind, has_daemon)


def has_libraries() -> bool:
    from importlib.util import find_spec

    return all(find_spec(name) for name in _LIBRARIES)


def unfit_python() -> str | None:
    """Why the extra installs no ONNX Runtime on this Python, if so. It follows the markers."""
    system = os.uname()
    is_old_mac = sys.platform == "darwin" and (
        system.machine != "arm64" or system.release.startswith("22.")
    )
    newest_fit = (3, 13) if is_old_mac else (3, 14)
    if sys.version_info[:2] <= newest_fit or has_libraries():
        return None
    own, newest = (f"{major}.{minor}" for major, minor in (sys.version_info[:2], newest_fit))
    return f"unavailable on Python {own}: ONNX Runtime needs {newest} or older"


def without_libraries() -> str:
    if unfit := unfit_python():
        return unfit
    return f"unavailable: its extra is missing. Add it with {install.extra_command('semantic')}"


def _allowance(has_daemon: bool) -> int:
    return INLINE if has_daemon else INLINE_WITHOUT_DAEMON


def _catching_up(notes: int, has_daemon: bool) -> str:
    advice = "" if has_daemon else ", which memo index does"
    return f"catching up: {notes} notes to embed{advice}"


def _embedder(settings: Settings, download: bool) -> Embedder:
    return _load(choice.model_name(settings), download)


def _load(name: str, download: bool) -> Embedder:
    try:
        from optmemd.retrieval.embedding import loan, model

        return loan.borrow(name, download, ask_owner) if ask_owner else model.load(name, download)
    except ImportError as error:
        raise MemoError(f"a library cannot be loaded: {error}") from None


@contextmanager
def _saving_problem(memory: Memory, settings: Settings) -> Iterator[None]:
    try:
        yield
    except MemoError as error:
        _save(memory, settings, problem=f"unavailable: {error}")
        raise MemoError(f"Search by meaning is unavailable: {error}.") from None


def _problem(memory: Memory, settings: Settings) -> str | None:
    """A model that failed for the global memory is not tried for each project."""
    own = _saved(memory.path, settings).get("problem")
    return own or _saved(memory.root or memory.path, settings).get("problem")


def _saved(store: str, settings: Settings) -> dict[str, str]:
    path = f"{paths.store_cache(store)}/{_SAVED}"
    with suppress(OSError, ValueError, LookupError, TypeError), open(path) as file:
        return dict(json.load(file)[choice.model_name(settings)])
    return {}


def _save(memory: Memory, settings: Settings, **facts: object) -> None:
    if facts != _saved(memory.path, settings):
        content = json.dumps({choice.model_name(settings): facts}).encode()
        with cache_folder(memory) as folder:
            memory.disk.publish(f"{folder}/{_SAVED}", [content])
