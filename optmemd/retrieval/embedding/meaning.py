"""How near in meaning the notes of any number of memories are, to a text or to each other."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding.model import Embedder, Vector
from optmemd.retrieval.embedding.vectors import Vectors
from optmemd.retrieval.memories import key_of, split_key
from optmemd.retrieval.scoring import Features

_MEAN_SAMPLE = 600
_IMAGINED_NOTES = 20  # the mean of a few notes would be most of each of them


class Meaning:
    """Notes go by their keys."""

    def __init__(self, memories: Sequence[Memory], embedder: Embedder) -> None:
        self.weights = embedder.profile.weights
        self._memories, self._embedder = memories, embedder
        self._unsaved: list[dict[int, bytes]] = [{} for _ in range(len(memories))]
        self._read: dict[int, Vector] = {}
        self._mean = np.zeros(embedder.dimensions, np.float32)
        self._asked = np.zeros((0, embedder.dimensions), np.float32)

    def catch_up(self, most: int) -> dict[str, int]:
        """Embeds up to `most` notes, and finds the mean vector. Gives the stores that lack more."""
        total, behind = sum(memory.log.count for memory in self._memories), {}
        for position in range(len(self._memories)):
            with self._vectors(position) as vectors:
                vectors.drop_stale()
                if len(missing := vectors.missing()) > most:
                    behind[vectors.memory.path] = len(missing)
                    continue
                most -= len(missing)
                for note_id in missing.tolist():
                    vectors.add(note_id)
                share = -(-_MEAN_SAMPLE * vectors.memory.log.count // max(total, 1))
                self._mean += vectors.sum_of_newest(share)
        self._mean /= min(total, _MEAN_SAMPLE) + _IMAGINED_NOTES
        return behind

    def nearest(
        self, texts: Sequence[str], weight_of: Callable[[str], float], most: int
    ) -> list[int]:
        """The notes nearest to any of the texts, the nearest first."""
        self._asked = np.stack([self._embedder.embed_query(text, weight_of) for text in texts])
        probes = self._asked - self._mean
        found: list[tuple[float, int]] = []
        for position in range(len(self._memories)):
            with self._vectors(position) as vectors:
                products = vectors.products(probes).max(axis=0)
            best = np.argpartition(-products, min(most, len(products)) - 1)[:most]
            found += zip(
                products[best].tolist(), (best + key_of(position, 0)).tolist(), strict=True
            )
        return [key for _, key in sorted(found, reverse=True)[:most]]

    def to_texts(self, keys: Sequence[int]) -> list[list[Features]]:
        """Each note's cosines with each text that `nearest` was given."""
        both = [self._matrix(keys), self._asked]
        # Without what all notes have in common, such as their owner's name.
        moved = [each - self._mean for each in both]
        notes, asked = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in moved)
        rows = np.stack([both[0] @ both[1].T, notes @ asked.T], axis=2).tolist()
        return [[{"cosine": one, "centred_cosine": other} for one, other in row] for row in rows]

    def between(self, key: int, others: Sequence[int]) -> list[float]:
        """The cosines of one note with others."""
        matrix = self._matrix([key, *others])
        return list((matrix[1:] @ matrix[0]).tolist())

    def _matrix(self, keys: Sequence[int]) -> Vector:
        unread = sorted(set(keys).difference(self._read))
        for position, group in groupby(unread, lambda key: split_key(key)[0]):
            own = list(group)
            with self._vectors(position) as vectors:
                self._read.update(zip(own, vectors.of(split_key(k)[1] for k in own), strict=True))
        return np.array([self._read[key] for key in keys])

    def _vectors(self, position: int) -> Vectors:
        return Vectors(self._memories[position], self._embedder, self._unsaved[position])
