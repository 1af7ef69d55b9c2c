"""From a text to scored notes: candidates, then named features, then the scorer.

`search` and the hooks differ only in their weights, and in what they do with the result.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from optmemd.retrieval import candidates, features, scoring
from optmemd.retrieval.candidates import Filter, Passage, Reach
from optmemd.retrieval.corpus import Candidate, Corpus
from optmemd.retrieval.scoring import Features, Scorer

if TYPE_CHECKING:
    from optmemd.retrieval.embedding.meaning import Meaning

LIKELY = 0.5  # more likely than not


class Question(NamedTuple):
    purpose: scoring.Purpose
    passages: Sequence[Passage]  # that have been looked up
    reach: Reach
    is_eligible: Filter | None = None
    names_date: Callable[[str], bool] = lambda date: False
    wants_latest: bool = True


class Verdict(NamedTuple):
    chance: float
    bar: float  # above which the pair is worth a hint


class Scored(NamedTuple):
    note: Candidate
    score: float
    features: Features
    passage: Passage  # that it fits best
    successors: list[Candidate]  # later notes that seem to outdate it
    has_copies: bool


def scorer_for(purpose: scoring.Purpose, meaning: Meaning | None, is_cued: bool = False) -> Scorer:
    return scoring.scorer(meaning.weights if meaning else scoring.BY_WORDS, purpose, is_cued)


def ranked(corpus: Corpus, meaning: Meaning | None, question: Question) -> list[Scored]:
    """The best first, and the newer among equals."""
    purpose, passages, reach, is_eligible, names_date, wants_latest = question
    by_words = candidates.by_words(corpus, passages, reach, is_eligible)
    embedded = candidates.worth_embedding(passages, by_words.values()) if meaning else []
    near = candidates.by_meaning(corpus, meaning, embedded, reach, is_eligible) if meaning else []
    leaders = [*by_words][: reach.leaders] + near[: reach.leaders]
    beside = candidates.neighbours_of(corpus, leaders, is_eligible) if reach.has_neighbours else []
    has_copies = without_copies([*by_words, *near, *beside], names_date)
    if not (notes := list(has_copies)):
        return []

    cosines = meaning.to_texts(notes) if meaning else [[]] * len(notes)
    pool, matched = dict[Candidate, Features](), dict[Candidate, Passage]()
    for note, own in zip(notes, cosines, strict=True):
        with_passage = dict(zip(embedded, own, strict=True))
        matches = {p: features.of_match(note, p, with_passage.get(p, {})) for p in passages}
        matched[note] = max(matches, key=lambda passage: matches[passage]["fit"])
        pool[note] = matches[matched[note]] | {"named_date": names_date(note.date)}
    features.add_of_pool(pool, matched, meaning)
    successors = _add_updates(corpus, meaning, pool, reach.leaders) if wants_latest else {}

    scored = []
    for (note, each), copied in zip(pool.items(), has_copies.values(), strict=True):
        score = scorer_for(purpose, meaning, bool(note.cues)).score(each)
        scored.append(Scored(note, score, each, matched[note], successors.get(note, []), copied))
    scored.sort(key=lambda each: (round(each.score, 4), each.note.age), reverse=True)
    return scored


def outdates(
    corpus: Corpus,
    meaning: Meaning | None,
    note: Candidate,
    others: Sequence[Candidate],
    only_later: bool = False,
) -> dict[Candidate, Verdict]:
    """The one judge: how likely the later of two notes is to repeat or outdate the earlier."""
    verdicts = {}
    for other, pair in features.of_pairs(corpus, note, others, meaning, only_later).items():
        judge = scorer_for("outdates", meaning, bool(note.cues and other.cues))
        if not is_part(judge, pair):
            chance = 1 if other.text == note.text else judge.probability(pair)
            verdicts[other] = Verdict(chance, judge.bars["similar"])
    return verdicts


def is_part(judge: Scorer, pair: Features) -> bool:
    """Notes that were saved together say different things, unless they have most words alike."""
    return bool(pair["may_be_part"]) and pair["root_overlap"] < judge.bars["reworded"]


def passed_over(scored: Sequence[Scored]) -> set[Candidate]:
    """The notes whose subject the text does not have, where it has that of a sibling."""
    asked = {e.note: e.note.subject.intersection(e.passage.words) for e in scored}
    named = [note for note, stems in asked.items() if stems]
    return {
        note
        for note, own in asked.items()
        for other in named
        if own <= other.text_stems
        and not asked[other] <= note.text_stems
        and note.is_sibling_of(other)
    }


def successors_first(scored: Sequence[Scored]) -> list[Scored]:
    """Moves each note above those that it seems to outdate."""
    order: dict[Candidate, Scored] = {}

    def place(each: Scored) -> None:
        for later in scored if each.successors else ():
            if later.note in each.successors and later.note not in order:
                place(later)
        order[each.note] = each

    for each in scored:
        place(each)
    return list(order.values())


def without_copies(
    notes: Iterable[Candidate], names_date: Callable[[str], bool]
) -> dict[Candidate, bool]:
    """The newest of each text, or the one of a day that is named; and whether it has copies."""
    copies: dict[Hashable, set[Candidate]] = {}
    for note in notes:
        copies.setdefault(candidates.identity(note), set()).add(note)
    return {
        max(same, key=lambda note: (names_date(note.date), note.age)): len(same) > 1
        for same in copies.values()
    }


def _add_updates(
    corpus: Corpus, meaning: Meaning | None, pool: dict[Candidate, Features], most: int
) -> dict[Candidate, list[Candidate]]:
    """The new wording of a fact often lacks the words by which it is asked for, so it inherits."""
    successors: dict[Candidate, list[Candidate]] = {}
    leaders = sorted(pool, key=lambda note: (pool[note]["fit"], note.age))[-most:]
    corpus.weigh(each for note in leaders for each in note.telling(with_cues=True))
    for old in sorted(leaders, key=lambda note: note.age):
        others, own = [note for note in pool if note is not old], pool[old]
        fit = own["fit"] + own.get("inherited", 0)
        for new, (chance, bar) in outdates(corpus, meaning, old, others, only_later=True).items():
            if new.stands:
                later, sureness = pool[new], chance / (chance + bar)
                later["inherited"] = max(later.get("inherited", 0), sureness * (fit - later["fit"]))
                own["outdated"] = max(own.get("outdated", 0), chance)
                says_so = new.speaks_of_change and later["coverage"] >= own["coverage"]
                if chance > (bar if says_so else LIKELY):
                    successors.setdefault(old, []).append(new)
    return successors
