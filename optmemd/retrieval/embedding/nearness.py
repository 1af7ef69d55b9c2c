"""How near notes are in meaning to a moment. Importing this needs the `semantic` extra."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
from numpy.typing import NDArray

from optmemd.machine.settings import Settings
from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding import model as embedder
from optmemd.retrieval.embedding.meaning import INLINE
from optmemd.retrieval.embedding.vectors import Vectors
from optmemd.retrieval.index.log_index import cache_folder
from optmemd.retrieval.memories import key_of, split_key


class Nearness:
    def __init__(self, model: embedder.Embedder, vectors: Sequence[Vectors]) -> None:
        self._model, self._vectors = model, vectors
        self._texts = np.zeros((0, model.dimensions), np.float32)
        self._read: dict[int, NDArray[np.float32]] = {}

    def nearest(self, texts: Sequence[str], most: int) -> list[int]:
        """The keys of the notes nearest to any of the texts."""
        self._texts = np.stack([self._model.embed(text) for text in texts])
        found: list[tuple[float, int]] = []
        for position, vectors in enumerate(self._vectors):
            products = vectors.products(self._texts).max(axis=0)
            best = np.argpartition(-products, most)[:most] if len(products) > most else None
            ids = range(len(products)) if best is None else best.tolist()
            found += [(products[note_id], key_of(position, note_id)) for note_id in ids]
        return [key for _, key in sorted(found, reverse=True)[:most]]

    def to_texts(self, key: int) -> list[float]:
        """A note's cosine with each text that `nearest` was given."""
        return list((self._texts @ self._vector(key)).tolist())

    def between(self, one: int, other: int) -> float:
        return float(self._vector(one) @ self._vector(other))

    def _vector(self, key: int) -> NDArray[np.float32]:
        if key not in self._read:
            position, note_id = split_key(key)
            self._read[key] = self._vectors[position].of(note_id)
        return self._read[key]


@contextmanager
def nearness_in(memories: Sequence[Memory], settings: Settings) -> Iterator[Nearness | None]:
    """None while a memory has more than a few notes to embed."""
    name = settings.text("search.model")
    model = embedder.load(name, False)
    with ExitStack() as stack:
        opened = [
            stack.enter_context(
                Vectors(memory, stack.enter_context(cache_folder(memory)), name, model)
            )
            for memory in memories
        ]
        missing = [(vectors, vectors.missing()) for vectors in opened]
        if sum(len(note_ids) for _, note_ids in missing) > INLINE:
            yield None
            return
        for vectors, note_ids in missing:
            for note_id in note_ids.tolist():
                vectors.add(note_id)
        yield Nearness(model, opened)
