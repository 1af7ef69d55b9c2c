"""All pairs of similar notes in a memory, for `review`. They are remembered, as ids and numbers."""

from __future__ import annotations

import json
import math
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

from optmemd.core.timeline import day_of
from optmemd.machine import paths
from optmemd.machine.settings import Settings
from optmemd.memory.memory import Memory
from optmemd.retrieval import pipeline
from optmemd.retrieval.corpus import Corpus
from optmemd.retrieval.embedding.status import meaning_of
from optmemd.retrieval.index.lexicon import Effort
from optmemd.retrieval.index.log_index import cache_folder
from optmemd.retrieval.similar import likely_earlier

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

_FILE = "pairs-1.json"
_MOST_TO_EMBED = 500
_NOTES_AT_ONCE = 20_000  # that are gone through before those that were read are let go
_MOST_GROWTH = 1.02  # new notes change how rare each word is, and so every score a little


class Pair(NamedTuple):
    probability: float
    old: int
    new: int


class _Compared(NamedTuple):
    """The pairs among the first `notes` notes."""

    notes_at_start: int  # when all notes were last compared
    notes: int
    basis: int
    cursor: str  # into the details
    pairs: list[Pair]


def likely_pairs(memory: Memory, settings: Settings) -> tuple[list[Pair], bool]:
    """The surest first, and whether meaning was used. The note with the later date is the new."""
    meaning, _ = meaning_of([memory], settings, set(), inline=_MOST_TO_EMBED)
    epoch = memory.refresh_between_writes().log
    count, cursor = memory.log.count, memory.store.details.cursor()
    basis = _basis(memory, meaning, epoch, count)  # before the work, so a change meanwhile shows
    known = _remembered(memory, meaning, epoch) or _Compared(count, 0, basis, cursor, [])
    pairs = known.pairs + _pairs_with_earlier(memory, meaning, range(known.notes, count))
    if known.notes < count:
        content = json.dumps(_Compared(known.notes_at_start, count, basis, cursor, pairs))
        with suppress(OSError), cache_folder(memory) as folder:
            memory.disk.publish(f"{folder}/{_FILE}", [content.encode()])
    return sorted(pairs, reverse=True), meaning is not None


def _pairs_with_earlier(memory: Memory, meaning: Meaning | None, note_ids: range) -> list[Pair]:
    pairs = []
    with Corpus([memory], Effort(math.inf, math.inf, unindexed=note_ids.stop)) as corpus:
        for note_id in note_ids:
            if note_id % _NOTES_AT_ONCE == 0:
                corpus.forget_notes()
            for note in corpus.read([note_id]):
                for probability, other in likely_earlier(corpus, meaning, note):
                    old, new = sorted((other, note), key=lambda each: each.age)
                    pairs.append(Pair(probability, old.key, new.key))
    return pairs


def _remembered(memory: Memory, meaning: Meaning | None, epoch: str) -> _Compared | None:
    """None unless a few notes were added, and nothing else has changed."""
    path = f"{paths.store_cache(memory.path)}/{_FILE}"
    with suppress(OSError, ValueError, TypeError), open(path) as file:
        known = _Compared(*json.load(file))
        changed = memory.store.details.changed_since(str(known.cursor))
        if (
            known.notes <= memory.log.count <= known.notes_at_start * _MOST_GROWTH
            and known.basis == _basis(memory, meaning, epoch, known.notes)
            and changed is not None
            and all(note_id >= known.notes for note_id in changed)
        ):
            return known._replace(pairs=[Pair(*each) for each in known.pairs])
    return None


def _basis(memory: Memory, meaning: Meaning | None, epoch: str, count: int) -> int:
    """A checksum of what decides the pairs among the first notes, apart from their details."""
    dates = memory.store.dates
    to_come = dates.timeline().between(dates.horizon() + 1, day_of("9999-12-31"))
    facts = (
        epoch,
        [note_id for note_id in memory.corrections.withdrawn if note_id < count],
        [run.start for run in to_come if run.start < count],
        meaning and meaning.model,
        [pipeline.scorer_for("outdates", meaning, is_cued) for is_cued in (False, True)],
    )
    return crc32(repr(facts).encode())
