"""The notes and words of the memories that a session reads, as if they were one."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from optmemd.core.records import Note
from optmemd.memory.lines import is_erased
from optmemd.memory.memory import Memory
from optmemd.retrieval import features as relevance
from optmemd.retrieval.index.vocabulary import vocabulary_of
from optmemd.retrieval.memories import key_of, keys_of, split_key

_INDEXING_SECONDS = 0.4


class Corpus:
    """Notes go by their keys."""

    def __init__(self, stack: ExitStack, memories: Sequence[Memory]) -> None:
        self.memories = memories
        self._vocabularies = [
            stack.enter_context(vocabulary_of(memory, _INDEXING_SECONDS)) for memory in memories
        ]
        self.notes = sum(each.notes for each in self._vocabularies)
        self.weights: dict[str, float] = {}
        self._holders: dict[str, list[int]] = {}
        self._tomorrow = time.strftime("%Y-%m-%d", time.localtime(time.time() + 86_400))

    @property
    def lagging(self) -> list[str]:
        pairs = zip(self.memories, self._vocabularies, strict=True)
        return [memory.path for memory, vocabulary in pairs if vocabulary.index_lags]

    def counts(self, words: Iterable[str]) -> Counter[str]:
        wanted = set(words)
        counts = Counter[str]()
        for vocabulary in self._vocabularies if wanted else ():
            counts.update(vocabulary.counts(wanted))
        return counts

    def weigh(self, words: Iterable[str]) -> Counter[str]:
        """Adds them to `weights`. Gives the counts of those that were new there."""
        counts = self.counts(new := set(words) - self.weights.keys())
        self.weights |= {word: relevance.weight(word, counts[word], self.notes) for word in new}
        return counts

    def holders(self, word: str) -> list[int]:
        if word not in self._holders:
            keys = self._holders[word] = []
            for position, vocabulary in enumerate(self._vocabularies):
                keys += keys_of(position, vocabulary.holders(word))
        return self._holders[word]

    def note(self, key: int) -> Note | None:
        """Unless it is erased, or nothing stands in its place. A date to come counts as oldest."""
        position, note_id = split_key(key)
        memory = self.memories[position]
        if note_id in memory.corrections.redacted or not memory.corrections.latest(note_id):
            return None
        note = memory.log.note(note_id)
        if not note or is_erased(note):
            return None
        return note._replace(date="") if note.date > self._tomorrow else note

    def may_say(self, key: int, text: bytes) -> bool:
        """Unchecked, and much cheaper than the whole note."""
        position, note_id = split_key(key)
        return text in self.memories[position].log.file.read(note_id)

    def in_place_of(self, key: int) -> list[int]:
        """The note itself, or what has replaced it."""
        position, note_id = split_key(key)
        latest = self.memories[position].corrections.latest(note_id)
        return [key_of(position, each) for each in latest]


@contextmanager
def corpus_of(memories: Sequence[Memory]) -> Iterator[Corpus]:
    with ExitStack() as stack:
        yield Corpus(stack, memories)
