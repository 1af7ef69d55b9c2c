"""Finds the notes that name a file."""

import os
import re

from optmem_client import home
from optmemd.retrieval.corpus import Corpus
from optmemd.retrieval.hooks.prompt import Choice
from optmemd.retrieval.memories import key_of
from optmemd.retrieval.text.words import stems_of

_MOST_WITH_A_BARE_NAME = 2  # more mean a name that is everywhere, or several files
_MOST_READ = 200
_PARTS = re.compile(r"[\W_]+")


def notes_naming(corpus: Corpus, path: str) -> list[Choice]:
    """By the end of its path. The longest match comes first, then the newest note."""
    name = os.path.basename(path := os.path.normpath(path))
    if not (stems := frozenset(stems_of(_PARTS.sub(" ", name)))):
        return []
    keys = [
        key_of(position, note_id)
        for position, lexicon in corpus.lexicons()
        for note_id in lexicon.holders_with(stems, (), _MOST_READ)
    ]
    found: dict[int, tuple[int, tuple[str, int]]] = {}
    for note in corpus.read(keys):
        if depth := _depth(note.text, path):
            for each in corpus.read(note.standing):
                found[each.key] = max((depth, each.age), found.get(each.key, (0, each.age)))
    bare = [key for key, (depth, _) in found.items() if depth == 1]
    if len(bare) > _MOST_WITH_A_BARE_NAME or (name.isalpha() and name.islower()):
        found = {key: rank for key, rank in found.items() if key not in bare}
    return [Choice(key, stems) for key in sorted(found, key=found.__getitem__, reverse=True)]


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
