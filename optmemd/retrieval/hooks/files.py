"""Finds the notes that name a file."""

import os
import re

from optmem_client import home
from optmemd.retrieval.corpus import Corpus
from optmemd.retrieval.features import Choice
from optmemd.retrieval.likeness import words_of

_MOST_WITH_A_BARE_NAME = 2  # more mean a name that is everywhere, or several files
_PARTS = re.compile(r"[\W_]+")


def notes_naming(corpus: Corpus, path: str) -> list[Choice]:
    """By the end of its path. The longest match comes first, then the newest note."""
    name = os.path.basename(path := os.path.normpath(path))
    words = words_of(_PARTS.sub(" ", name))
    counts = corpus.counts(words)
    if not words or not all(counts[word] for word in words):
        return []
    found: dict[int, tuple[int, str, int]] = {}
    holders = corpus.holders(min(words, key=counts.__getitem__))
    encoded_name = name.encode(errors="replace")
    for key in (key for key in holders if corpus.may_say(key, encoded_name)):
        if (note := corpus.note(key)) and (depth := _depth(note.text, path)):
            for standing in corpus.in_place_of(key):
                if current := corpus.note(standing):
                    found[standing] = max(
                        (depth, current.date, standing), found.get(standing, (0, "", 0))
                    )
    bare = [key for key, (depth, *_) in found.items() if depth == 1]
    if len(bare) > _MOST_WITH_A_BARE_NAME or _is_a_plain_word(name):
        found = {key: rank for key, rank in found.items() if key not in bare}
    best_first = sorted(found, key=found.__getitem__, reverse=True)
    return [Choice(key, frozenset(words), []) for key in best_first]


def _depth(text: str, path: str) -> int:
    """How many of the path's last parts the text gives. 0 if it names no such file."""
    parts = path.split("/")
    if parts[-1] not in text:
        return 0
    text = text.replace("~/", f"{home()}/")
    for depth in range(len(parts), 0, -1):
        end = re.escape("/".join(parts[-depth:]))
        if re.search(rf"(?<![\w./-])(?:\./)?{end}(?![\w/-]|\.\w)", text):
            return depth
    return 0


def _is_a_plain_word(name: str) -> bool:
    return name.isalpha() and name.islower()
