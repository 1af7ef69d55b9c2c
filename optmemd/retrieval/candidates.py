"""From a text to the notes that are worth scoring: those near it in words or in meaning."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence, Set
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from optmemd.core.words import STOP_WORDS
from optmemd.retrieval.corpus import Candidate, Corpus
from optmemd.retrieval.memories import keys_of, split_key
from optmemd.retrieval.text.stems import respellings, root, stem
from optmemd.retrieval.text.words import keywords_of, words_of

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

NEIGHBOURS = (-2, -1, 1, 2)
_MOST_WORDS_FOLLOWED = 48
_SHORTEST_START = 4  # of a word that also finds longer ones
_MOST_LONGER_WORDS = 12
_MOST_GUESSES = 4
_GUESSABLE = re.compile("[a-z]{5,20}")
_MOST_COPIES_READ = 2000
_MOST_EMBEDDED = 3

Filter = Callable[[int], bool]


class Reach(NamedTuple):
    """How far a policy looks. With limits, the work does not grow with the memory."""

    pool: int  # notes by words, and as many by meaning
    per_word: int = 200  # a word leads to this many of its newest notes; -1 to all
    in_all: int | None = 1500  # the commoner words are not followed after this many notes
    leaders: int = 4  # the best notes, for which a later word is sought
    has_neighbours: bool = False  # the leaders also bring those written with them


class Passage:
    """A text of about a note's length, with the stems by which it is matched."""

    def __init__(self, text: str, ignored: Set[str], words: Iterable[str] | None = None) -> None:
        self.text = text
        self.words = {stem(word): word for word in (keywords_of(text) if words is None else words)}
        self.ignored = ignored  # stems that lead to candidates, and are no evidence
        # The stems that a note may have for one of those asked, and how much of it each counts for.
        self.forms = {each: (each, 1.0) for each in self.words}
        self.rarity: dict[str, float] = {}  # by the stem that is asked for
        self._shared: dict[Candidate, dict[str, float]] = {}

    @cached_property
    def weight(self) -> float:
        return sum(self.rarity[each] for each in self.words) or 1

    @cached_property
    def telling_weight(self) -> float:
        """At least that of one rare word, or a common one alone would fit well wherever it is."""
        return max(sum(self.rarity[each] for each in self.words if each not in self.ignored), 1)

    def shared(self, stems: set[str]) -> dict[str, float]:
        """The weight of each stem asked for that a text with these has."""
        forms = sorted([self.forms[each] for each in stems & self.forms.keys()])
        return {asked: self.rarity[asked] * share for asked, share in forms}

    def shared_with(self, note: Candidate) -> dict[str, float]:
        if note not in self._shared:
            self._shared[note] = self.shared(note.stems)
        return self._shared[note]


def look_up(
    corpus: Corpus,
    passages: Sequence[Passage],
    is_typed: bool,
    prefixes: Collection[str] = (),
    dates: Collection[str] = (),
) -> None:
    """Weighs the passages' words. People type the start and the end, so those get variants."""
    corpus.weigh([*dates, *(each for passage in passages for each in passage.words)])
    for passage in passages:
        passage.forms |= {date: (date, 1.0) for date in dates}
        passage.rarity = {each: corpus.rarity[each] for each in passage.forms}
    for passage in dict.fromkeys([passages[0], passages[-1]]) if is_typed else ():
        _add_variants(corpus, passage, prefixes)


def _add_variants(corpus: Corpus, passage: Passage, prefixes: Collection[str]) -> None:
    """Longer words, as "authentication" for "auth". For an unknown word, typos and other forms."""
    words = {s: w for s, w in passage.words.items() if s not in passage.ignored or w in prefixes}
    unknown = [s for s, w in words.items() if not corpus.counts[s] and _GUESSABLE.fullmatch(w)]
    unknown = sorted(unknown, key=len, reverse=True)[:_MOST_GUESSES]
    starts = {s: s for s in words if len(s) >= _SHORTEST_START and s.isalpha()}
    starts |= {s: min(s, root(words[s]) or s, key=len) for s in unknown}
    starts |= {s: word for s, word in words.items() if word in prefixes}
    known = corpus.summed(lambda lexicon: lexicon.counts_starting(tuple(starts.values())))
    corpus.learn(known)
    shortest_first = sorted(sorted(known), key=len)
    for asked, start in starts.items():
        is_prefix = words[asked] in prefixes
        forms = [each for each in shortest_first if each.startswith(start)]
        forms = forms[: None if is_prefix else _MOST_LONGER_WORDS]
        if not forms and (is_prefix or asked in unknown):
            corpus.weigh(forms := _guess(corpus, words[asked], is_prefix))
        for form in forms:
            share = 1 if is_prefix else min(len(asked) / len(form), 1)
            passage.forms.setdefault(form, (asked, share))
        if forms and (is_prefix or not corpus.counts[asked]):
            passage.rarity[asked] = corpus.rarity_of(sum(corpus.counts[each] for each in forms))


def _guess(corpus: Corpus, word: str, is_prefix: bool) -> list[str]:
    """The known stem that a word is an unfinished or a misspelt form of, if any."""
    cuts = range(len(word) - 1, 2 if is_prefix else max(len(word) - 4, _SHORTEST_START), -1)
    starts = [word[:length] for length in cuts]
    guesses = [*starts, *(() if is_prefix else respellings(word))]
    counts = corpus.summed(lambda lexicon: lexicon.counts(guesses))
    known = [each for each in starts if each in counts]
    return (known or sorted(counts, key=lambda each: (-counts[each], each)))[:1]


def by_words(
    corpus: Corpus,
    passages: Sequence[Passage],
    reach: Reach,
    is_eligible: Filter | None = None,
    before: int = 1 << 62,
) -> dict[Candidate, Passage]:
    """The notes that share most of a passage's rarer words, the best first, with that passage."""
    forms = {form for each in passages for form in each.forms}
    followed, expected = list[str](), 0
    for form in sorted(forms, key=lambda form: (corpus.counts[form], form)):
        if reach.in_all and (expected >= reach.in_all or len(followed) == _MOST_WORDS_FOLLOWED):
            break
        if corpus.counts[form]:
            followed.append(form)
            expected += min(corpus.counts[form], reach.per_word)
    holders = _holders(corpus, followed, reach, before)
    best: dict[int, float] = {}
    passage_of: dict[int, Passage] = {}
    for passage in passages:
        sums: dict[int, float] = {}
        for form in followed:
            if form in passage.forms:
                asked, share = passage.forms[form]
                gains = dict.fromkeys(holders[form], passage.rarity[asked] * share)
                for key in gains.keys() & sums.keys():  # so most of the loop runs in C
                    gains[key] += sums[key]
                sums |= gains
        better = {k: s for k, s in sums.items() if s > best.get(k, 0)} if best else sums
        passage_of |= dict.fromkeys(better, passage) if passage is not passages[0] else {}
        best |= better
    keys = sorted(sorted(best, reverse=True), key=best.__getitem__, reverse=True)
    found = different(corpus, filter(is_eligible, keys) if is_eligible else keys, reach.pool)
    return {each: passage_of.get(each.key, passages[0]) for each in found}


def _holders(corpus: Corpus, stems: list[str], reach: Reach, before: int) -> dict[str, set[int]]:
    """Without a limit in all, a common word is also followed wherever it meets the others."""
    holders = {each: set[int]() for each in stems}
    for position, lexicon in corpus.lexicons() if stems else ():
        end = lexicon.memory.log.count if position else before
        found = lexicon.holders(stems, reach.per_word, end)
        common = [s for s in stems if not reach.in_all and len(found[s]) >= reach.per_word > 0]
        rare = [each for each in stems if found[each] and each not in common]
        with_all = lexicon.holders_with(common, (), reach.per_word) if len(common) > 1 else []
        for each in common:
            found[each] += with_all + (lexicon.holders_with([each], rare, -1) if rare else [])
        for each, note_ids in found.items():
            holders[each].update(keys_of(position, note_ids))
    return holders


def by_meaning(
    corpus: Corpus,
    meaning: Meaning,
    passages: Sequence[Passage],
    reach: Reach,
    is_eligible: Filter | None = None,
) -> list[Candidate]:
    """The nearest notes. A name that half of the notes have must not decide what a text means."""

    @cache
    def weight_of(word: str) -> float:
        stems = [stem(each) for each in words_of(word) if each not in STOP_WORDS]
        rarities = [corpus.rarity[each] for each in stems if each in corpus.rarity]
        return max(rarities) ** 2 if rarities else corpus.rarity_of(corpus.size // 2)

    most = corpus.size if reach.per_word < 0 else reach.pool * 4  # some are copies, or filtered
    keys = meaning.nearest([each.text for each in passages], weight_of, most)
    return different(corpus, filter(is_eligible, keys) if is_eligible else keys, reach.pool)


def neighbours_of(
    corpus: Corpus, notes: Sequence[Candidate], is_eligible: Filter | None
) -> list[Candidate]:
    """The notes that were written together with these, and so share a subject."""
    dates = {note.key + step: note.date for note in notes for step in NEIGHBOURS}
    keys = [key for key in dates if key >= 0 and (not is_eligible or is_eligible(key))]
    return [each for each in corpus.read(keys) if each.date == dates[each.key]]


def worth_embedding(passages: Sequence[Passage], favoured: Iterable[Passage]) -> list[Passage]:
    """The passage that words favour, the first and the last."""
    best, *others = [*favoured, passages[0]]
    return list(dict.fromkeys([best, passages[0], passages[-1], *others]))[:_MOST_EMBEDDED]


def different(corpus: Corpus, keys: Iterable[int], most: int) -> list[Candidate]:
    """The first notes, as far as it takes to have `most` that are not copies of each other."""
    keys, found, texts = iter(keys), list[Candidate](), set[Hashable]()
    while len(found) < most + _MOST_COPIES_READ and (batch := [*islice(keys, most - len(texts))]):
        found += (notes := corpus.read(batch))
        texts.update(map(identity, notes))
    return found


def identity(note: Candidate) -> Hashable:
    """The same for copies. A corrected note is no copy of one that stands, nor another memory's."""
    return split_key(note.key)[0], note.text.strip(), note.stands or tuple(note.standing)
