"""How near in meaning the notes of any number of memories are, to a text or to each other."""

from collections.abc import Callable, Sequence

import numpy as np

from optmemd.memory.memory import Memory
from optmemd.retrieval.corpus import Candidate
from optmemd.retrieval.embedding.model import Embedder, Vector
from optmemd.retrieval.embedding.vectors import CueVectors, Vectors
from optmemd.retrieval.memories import by_memory, key_of, keys_of
from optmemd.retrieval.scoring import Features

_MEAN_SAMPLE = 600
_IMAGINED_NOTES = 20  # the mean of a few notes would be most of each of them


class Meaning:
    """Notes go by their keys."""

    def __init__(self, memories: Sequence[Memory], embedder: Embedder) -> None:
        self.weights, self.model = embedder.profile.weights, embedder.checksum
        self._memories, self._embedder = memories, embedder
        self._files: dict[tuple[int, type[Vectors]], Vectors] = {}
        self._read: dict[int, Vector] = {}
        self._mean = np.zeros(embedder.dimensions, np.float32)
        self._asked = np.zeros((0, embedder.dimensions), np.float32)

    def catch_up(self, most: int) -> dict[str, int]:
        """Embeds up to `most` notes and their cues. Gives the stores that lack more."""
        behind = {}
        for position in range(len(self._memories)):
            with self._vectors(position) as texts, self._vectors(position, CueVectors) as cues:
                texts.drop_stale()
                missing = {texts: texts.missing(most)}
                missing[cues] = cues.missing(most) if len(missing[texts]) <= most else []
                if (count := len(set().union(*missing.values()))) > most:
                    behind[texts.memory.path] = count
                    continue
                most -= count
                for vectors, note_ids in missing.items():
                    for note_id in note_ids:
                        vectors.add(note_id)
        return behind

    def expect(self, text: str, is_query: bool) -> None:
        """Has the model read the text while the caller looks up its words."""
        self._embedder.begin(text, is_query)

    def centre(self) -> None:
        """From now on, what all notes have in common, such as their owner's name, is taken out."""
        total, self._mean = sum(memory.log.count for memory in self._memories), self._mean * 0
        for position in range(len(self._memories)):
            with self._vectors(position) as vectors:
                share = -(-_MEAN_SAMPLE * vectors.memory.log.count // max(total, 1))
                self._mean += vectors.sum_of_newest(share)
        self._mean /= min(total, _MEAN_SAMPLE) + _IMAGINED_NOTES

    def nearest(
        self, texts: Sequence[str], weight_of: Callable[[str], float], most: int
    ) -> list[int]:
        """The notes whose text or cue is nearest to any of the texts, the nearest first."""
        self._asked = np.stack([self._embedder.embed_query(text, weight_of) for text in texts])
        probes = self._asked - self._mean
        found: list[tuple[float, int]] = []
        for position in range(len(self._memories)):
            with self._vectors(position) as own, self._vectors(position, CueVectors) as cues:
                products, of_cues = own.products(probes), cues.products(probes)
            np.maximum(products, of_cues, out=products, where=of_cues > 0)
            best = np.argpartition(-products, min(most, len(products)) - 1)[:most]
            found += zip(
                products[best].tolist(), (best + key_of(position, 0)).tolist(), strict=True
            )
        return [key for _, key in sorted(found, reverse=True)[:most]]

    def to_texts(self, notes: Sequence[Candidate]) -> list[list[Features]]:
        """Each note's cosines with each text that `nearest` was given."""
        matrix, asked = self._matrix(notes), self._asked
        plain = _wholes(matrix) @ asked.T
        centred = _unit(matrix - self._mean) @ _unit(asked - self._mean).T
        of_cues = (centred[:, 1:] * matrix[:, 1:].any(axis=2, keepdims=True)).max(axis=1)
        rows = np.stack([plain, centred[:, 0], of_cues], axis=2).tolist()
        return [
            [{"cosine": a, "centred_cosine": b, "cue_cosine": c} for a, b, c in row] for row in rows
        ]

    def to_the_rest(self, notes: Sequence[Candidate]) -> list[float]:
        """For each note, the sum of its cosines with the others."""
        wholes = _wholes(self._matrix(notes))
        return list((wholes @ wholes.sum(axis=0) - 1).tolist())

    def between(self, note: Candidate, others: Sequence[Candidate]) -> list[float]:
        """The cosines of one note with others. Cues count where both have some."""
        matrix = self._matrix([note, *others])
        cosines = matrix[:, 0] @ matrix[0, 0]
        if note.cues:
            wholes = _wholes(matrix)
            cosines = np.where(matrix[:, 1].any(axis=1), wholes @ wholes[0], cosines)
        return list(cosines[1:].tolist())

    def _matrix(self, notes: Sequence[Candidate]) -> Vector:
        """For each note the vector of its text, and then those of its cues."""
        unread = {note.key: note for note in notes if note.key not in self._read}
        for position, note_ids in by_memory(unread):
            keys = list(keys_of(position, note_ids))
            rows = np.zeros((len(keys), 1 + CueVectors.PER_ROW, len(self._mean)), np.float32)
            with self._vectors(position) as texts:
                rows[:, :1] = texts.of(note_ids)
            if cued := [at for at, key in enumerate(keys) if unread[key].cues]:
                with self._vectors(position, CueVectors) as cues:
                    rows[cued, 1:] = cues.of(note_ids[at] for at in cued)
            self._read.update(zip(keys, rows, strict=True))
        return np.array([self._read[note.key] for note in notes])

    def _vectors(self, position: int, kind: type[Vectors] = Vectors) -> Vectors:
        memory = self._memories[position]
        if (position, kind) not in self._files:
            self._files[position, kind] = kind(memory, self._embedder)
        self._files[position, kind].memory = memory  # it may have been opened anew
        return self._files[position, kind]


def _wholes(matrix: Vector) -> Vector:
    """One vector for each note, in which its cues together count as much as its text."""
    return _unit(matrix[:, 0] + _unit(matrix[:, 1:].sum(axis=1)))


def _unit(vectors: Vector) -> Vector:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))
