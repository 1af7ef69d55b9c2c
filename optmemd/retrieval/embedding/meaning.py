"""Search by meaning, where it can be had. This module imports none of its libraries up front."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.progress import Advance
from optmemd.machine import install, paths
from optmemd.machine.settings import Settings
from optmemd.memory.memory import Memory
from optmemd.retrieval.index.log_index import cache_folder
from optmemd.retrieval.memories import Memories, split_key

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from optmemd.retrieval.embedding.model import Embedder
    from optmemd.retrieval.embedding.vectors import ReadOnlyVectors, Vectors

ON, OFF = "on", "off"
INLINE = 8  # notes that a search embeds on its way, so that a new one is found at once
INLINE_WITHOUT_DAEMON = 64  # since nothing embeds them in the background
STEP = 200
_SAVED = "meaning-1.json"
_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_NEWEST_PYTHON = (3, 14)  # as in the markers of the extra


class Similar(NamedTuple):
    scores: dict[int, float]  # by key, from 0 to 1
    best_cosine: float
    cosines: Callable[[Sequence[int]], list[list[float]]]  # of each of those notes with each


def similar(
    memories: Memories,
    settings: Settings,
    embed_query: Callable[[Embedder], NDArray[np.float32]],
    most: int,
    has_daemon: bool,
    request_indexing: Callable[[str], object],
) -> tuple[Similar | None, str]:
    """With ON; or None, and why. It never downloads, and writes only where it can."""
    memory = memories.at(0)
    if not has_libraries():
        request_indexing(memory.path)
        return None, without_libraries()
    try:
        embedder = _embedder(settings, download=False)
        from optmemd.retrieval.embedding.vectors import Comparison

        reader, total = _Reader(memories, settings, embedder), sum(m.log.count for m in memories)
        samples, allowance, behind = [], _allowance(has_daemon), 0
        for position, memory in enumerate(memories):
            with reader.vectors(position) as vectors:
                if len(missing := vectors.missing()) > allowance:
                    behind += len(missing)
                    request_indexing(memory.path)
                    continue
                allowance -= len(missing)
                for note_id in missing.tolist():
                    vectors.add(note_id)
                samples.append(vectors.sample(total))
        if behind:
            return None, _catching_up(behind, has_daemon)
        comparison = Comparison(embed_query(embedder), samples)
        for position in range(len(memories)):
            with reader.vectors(position) as vectors:
                comparison.add(vectors)
        return Similar(comparison.closest(most), comparison.best_cosine(), reader.cosines), ON
    except (MemoError, OSError) as error:
        request_indexing(memory.path)
        return None, _problem(memory, settings) or f"unavailable: {error}"


class _Reader:
    """Opens the vectors of one search's memories, each as often as it is asked for."""

    def __init__(self, memories: Memories, settings: Settings, embedder: Embedder) -> None:
        self._memories, self._settings, self._embedder = memories, settings, embedder
        self._read_only: dict[int, ReadOnlyVectors] = {}
        self._checked: set[int] = set()

    @contextmanager
    def vectors(self, position: int) -> Iterator[Vectors]:
        from optmemd.retrieval.embedding.vectors import ReadOnlyVectors

        memory = self._memories.at(position)
        with ExitStack() as stack:
            if position in self._read_only:
                yield stack.enter_context(self._read_only[position].again(memory))
                return
            try:
                vectors = stack.enter_context(_vectors(memory, self._settings, self._embedder))
                if position not in self._checked:
                    vectors.drop_stale()
                    self._checked.add(position)
            except OSError:  # as in a sandbox
                folder, model = paths.store_cache(memory.path), self._settings.text("search.model")
                self._read_only[position] = ReadOnlyVectors(memory, folder, model, self._embedder)
                vectors = stack.enter_context(self._read_only[position])
                vectors.drop_stale()
            yield vectors

    def cosines(self, keys: Sequence[int]) -> list[list[float]]:
        import numpy as np

        rows: dict[int, NDArray[np.float32]] = {}
        for position, own in groupby(sorted(keys), lambda key: split_key(key)[0]):
            with self.vectors(position) as vectors:
                rows |= {key: vectors.of(split_key(key)[1]) for key in own}
        matrix = np.stack([rows[key] for key in keys])
        return list((matrix @ matrix.T).tolist())


def require_model(memory: Memory, settings: Settings) -> Embedder:
    """Downloads it if need be. A failure is saved for `state`."""
    if not has_libraries():  # not saved as a problem, since installing them ends it
        raise MemoError(f"Search by meaning is {without_libraries()}")
    with _saving_problem(memory, settings):
        return _embedder(settings, download=True)


def embed_some(memory: Memory, settings: Settings, advance: Advance) -> bool:
    """Embeds the newest notes that lack a vector. True if more are left."""
    embedder = require_model(memory, settings)
    with _saving_problem(memory, settings), _vectors(memory, settings, embedder) as vectors:
        vectors.drop_stale()
        left = vectors.add_newest(STEP, advance)
    _save(memory, settings, embedded=memory.log.count - left)
    return left > 0


def state(memory: Memory, settings: Settings, has_daemon: bool) -> str:
    """What `similar` would say, without loading the model."""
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
    """Why the extra installs nothing on this Python, if so."""
    if sys.version_info[:2] <= _NEWEST_PYTHON or has_libraries():
        return None
    own, newest = (f"{major}.{minor}" for major, minor in (sys.version_info[:2], _NEWEST_PYTHON))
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
    try:
        from optmemd.retrieval.embedding import model as embedder

        return embedder.load(settings.text("search.model"), download)
    except ImportError as error:
        raise MemoError(f"a library cannot be loaded: {error}") from None


@contextmanager
def _vectors(memory: Memory, settings: Settings, embedder: Embedder) -> Iterator[Vectors]:
    from optmemd.retrieval.embedding.vectors import Vectors

    model = settings.text("search.model")
    with cache_folder(memory) as folder, Vectors(memory, folder, model, embedder) as opened:
        yield opened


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
        return dict(json.load(file)[settings.text("search.model")])
    return {}


def _save(memory: Memory, settings: Settings, **facts: object) -> None:
    if facts != _saved(memory.path, settings):
        content = json.dumps({settings.text("search.model"): facts}).encode()
        with cache_folder(memory) as folder:
            memory.disk.publish(f"{folder}/{_SAVED}", [content])
