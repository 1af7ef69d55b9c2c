"""How close notes are in meaning. Importing this needs the libraries of the `semantic` extra."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from optmemd.machine.settings import Settings
from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding import model as embedder
from optmemd.retrieval.embedding.vectors import Vectors
from optmemd.retrieval.index.log_index import cache_folder


class Closeness:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    def notes_to_embed(self) -> int:
        return len(self._vectors.missing())

    def cosines(
        self, note_id: int, others: Sequence[int], deadline: float = float("inf")
    ) -> dict[int, float] | None:
        """Embeds the notes that lack a vector. None if that takes until the deadline."""
        rows = []
        for each in (note_id, *others):
            if time.monotonic() > deadline:
                return None
            rows.append(self._vectors.of(each))
        matrix = np.stack(rows)
        return dict(zip(others, (matrix[1:] @ matrix[0]).tolist(), strict=True))


@contextmanager
def closeness_in(memory: Memory, settings: Settings) -> Iterator[Closeness]:
    model = settings.text("search.model")
    loaded = embedder.load(model, False)
    with cache_folder(memory) as folder, Vectors(memory, folder, model, loaded) as vectors:
        yield Closeness(vectors)
