"""The notes and words of the memories that a call reads, as if they were one."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self

from optmemd.core.details import Details
from optmemd.core.records import Note
from optmemd.core.timeline import date_of
from optmemd.memory.details import cues_in, details_of_all
from optmemd.memory.lines import is_erased
from optmemd.memory.memory import Memory
from optmemd.retrieval.index.lexicon import Effort, Lexicon
from optmemd.retrieval.memories import by_memory, key_of, keys_of, split_key
from optmemd.retrieval.text.english import CHANGE
from optmemd.retrieval.text.words import everyday_stems, names_in, stems_of, stop_stems

SUBJECT_SPAN = 5  # the ids of two parts of one subject differ by no more
_PHRASE = 4  # words, which two notes do not share by chance
_SUBJECT = 3  # words, within which a note says what it is about
_MOST_OPEN = 3  # the indexes of the global memory, a project and its team
IMAGINED_NOTES = 20  # in a memory of three notes, a word in all three is not yet common
_USUAL_EFFORT = Effort()


class Candidate:
    """A note as the pipeline sees it."""

    def __init__(
        self, key: int, note: Note, details: Details, horizon: str, standing: list[int], among: int
    ) -> None:
        self.key = key
        self.date = note.date
        self.text = note.text
        self.cues = cues_in(details)
        self.session = details.get("session")
        self.text_stems, self.cue_stems = stems_of(self.text), list(map(stems_of, self.cues))
        self.stems = self.text_stems.union(*self.cue_stems) if self.cues else self.text_stems
        telling = self.text_stems - everyday_stems()
        self._telling = telling, self.stems - everyday_stems() if self.cues else telling
        self.among = among  # the notes of its memory
        self.standing = standing  # the keys of what stands in its place: usually itself
        # Sorts the oldest first. A date to come is a mistake, and counts as the oldest.
        self.age = (note.date if note.date <= horizon else "", key)

    @property
    def stands(self) -> bool:
        return self.standing == [self.key]

    def telling(self, with_cues: bool) -> set[str]:
        """Its stems without the everyday ones."""
        return self._telling[with_cues]

    @cached_property
    def names(self) -> frozenset[str]:
        return names_in(self.text)

    @cached_property
    def phrases(self) -> set[tuple[str, ...]]:
        words = re.sub(r"\d+", "0", self.text.lower()).split()  # like facts differ in their numbers
        return {tuple(words[at : at + _PHRASE]) for at in range(len(words) - _PHRASE + 1)}

    @cached_property
    def subject(self) -> set[str]:
        """The stems with which it opens."""
        return stems_of(" ".join(self.text.split()[:_SUBJECT])) - stop_stems()

    def is_sibling_of(self, other: "Candidate") -> bool:
        """Whether they have one form and different subjects, and the later tells of no change."""
        return bool(
            self.subject - other.text_stems
            and other.subject - self.text_stems
            and self.phrases & other.phrases
            and not max(self, other, key=lambda note: note.age).speaks_of_change
        )

    def was_saved_with(self, other: "Candidate") -> bool:
        """By one session on one day, and with few notes between."""
        is_near = abs(self.key - other.key) <= SUBJECT_SPAN
        return is_near and (self.date, self.session) == (other.date, other.session)

    @cached_property
    def speaks_of_change(self) -> bool:
        return bool(CHANGE.search(self.text.lower()))


class Corpus:
    """Notes go by their keys. Each method visits the memories in turn, as only few may be open."""

    def __init__(self, memories: Sequence[Memory], effort: Effort = _USUAL_EFFORT) -> None:
        self.memories = memories
        self.size = sum(memory.log.count for memory in memories)
        self.lagging: set[str] = set()  # the stores whose indexes are behind
        self.counts: dict[str, int] = {}  # of the notes with each stem that was weighed
        self.rarity: dict[str, float] = {}
        self._effort = effort
        self._open: dict[int, Lexicon] = {}
        self._horizon = date_of(memories[0].store.dates.horizon())
        self._read: dict[int, Candidate | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for position in list(self._open):
            self._close(position)

    def lexicons(self) -> Iterator[tuple[int, Lexicon]]:
        for position, memory in enumerate(self.memories):
            if position in self._open and self._open[position].memory is not memory:
                self._close(position)
            if position not in self._open:
                if len(self._open) == _MOST_OPEN:
                    self._close(max(self._open))
                self._open[position] = Lexicon(memory, self._effort)
            yield position, self._open[position]

    def summed(self, counts_in: Callable[[Lexicon], Counter[str]]) -> Counter[str]:
        total = Counter[str]()
        for _, lexicon in self.lexicons():
            total.update(counts_in(lexicon))
        return total

    def weigh(self, stems: Iterable[str]) -> None:
        """Adds them to `counts` and `rarity`."""
        if new := set(stems).difference(self.counts):
            self.learn(dict.fromkeys(new, 0) | self.summed(lambda lexicon: lexicon.counts(new)))

    def learn(self, counts: Mapping[str, int]) -> None:
        self.counts |= counts
        self.rarity |= {stem: self.rarity_of(count) for stem, count in counts.items()}

    def rarity_of(self, holders: int) -> float:
        """The inverse document frequency, scaled so that a word in one note has 1."""
        notes = self.size + IMAGINED_NOTES
        return 1 - math.log(min(max(holders, 1), notes - 1), notes)

    def read(self, keys: Sequence[int]) -> list[Candidate]:
        """In the order given, without the notes that are erased or damaged."""
        for position, note_ids in by_memory(set(keys).difference(self._read)):
            memory = self.memories[position]
            corrections, among = memory.corrections, memory.log.count
            self._read |= dict.fromkeys(keys_of(position, note_ids))
            readable = [n for n in note_ids if n < among and n not in corrections.redacted]
            notes = [
                each for each in map(memory.log.note, readable) if each and not is_erased(each)
            ]
            found = details_of_all(memory, [(note.id, note.body) for note in notes])
            for note, details in zip(notes, found, strict=True):
                key = key_of(position, note.id)
                standing = list(keys_of(position, corrections.latest(note.id)))
                self._read[key] = Candidate(key, note, details, self._horizon, standing, among)
        return list(filter(None, map(self._read.__getitem__, keys)))

    def has_standing(self, key: int) -> bool:
        """Whether the note stands, or another does in its place."""
        position, note_id = split_key(key)
        return bool(self.memories[position].corrections.latest(note_id))

    def forget_notes(self) -> None:
        self._read.clear()

    def _close(self, position: int) -> None:
        (lexicon := self._open.pop(position)).close()
        if lexicon.lags:
            self.lagging.add(lexicon.memory.path)
