"""Puts first the note that seems to update the best result, though nobody marked it so."""

import re
from collections.abc import Callable

from optmemd.core.dates import dates_in
from optmemd.core.records import Note
from optmemd.retrieval.embedding.meaning import Similar
from optmemd.retrieval.likeness import speaks_of_change

SAME_FACT = 0.75  # the cosine of two notes
SAME_SUBJECT = 0.45  # enough, if the later one speaks of a change
STANDS_OUT = 0.15  # above the median, since some models find all texts alike
_COMPARED = 40
_CROWD = 6  # fewer notes have no telling median
_ABOUT_THE_PAST = r"\b(?:did|was|were|had|used to|ago|before|old|original|previous|first)\b"


def latest_word(
    query: str, notes: list[Note], similar: Similar, date_of: Callable[[Note], str]
) -> list[Note]:
    """An update often has other words than the question, which the outdated note matches best."""
    if len(notes) < 2 or re.search(_ABOUT_THE_PAST, query.lower()) or dates_in(query):
        return notes
    compared = notes[:_COMPARED]
    cosines, dates = similar.cosines([note.id for note in compared]), list(map(date_of, compared))

    def margin(earlier: int, later: int) -> float:
        """Positive for an update: of all before the later note, the earlier is the closest."""
        row = cosines[later]
        if dates[later] <= dates[earlier] or row[earlier] < SAME_SUBJECT:
            return 0
        if any(c > row[earlier] and d < dates[later] for c, d in zip(row, dates, strict=True)):
            return 0
        if len(row) >= _CROWD and row[earlier] < sorted(row)[len(row) // 2] + STANDS_OUT:
            return 0
        tells_of_change = speaks_of_change(compared[later].text)
        return row[earlier] - (SAME_SUBJECT if tells_of_change else SAME_FACT)

    chain = [0]
    while (best := max((margin(chain[0], n), n) for n in range(len(compared))))[0] > 0:
        chain.insert(0, best[1])
    return [notes[n] for n in chain] + [note for n, note in enumerate(notes) if n not in chain]
