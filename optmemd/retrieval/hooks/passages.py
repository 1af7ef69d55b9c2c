"""Cuts a prompt or an error into pieces of about a note's length, each to be matched alone."""

import re
from functools import lru_cache

from optmemd.retrieval.text.english import TROUBLE

WHOLE_CHARS = 400  # a model reads about this much, so such a text is not cut
_PASSAGE_CHARS = 300  # about the longest note
_ENDS_CHARS = 2500  # of a long text, this much is kept from each end
_MOST_TROUBLE_LINES = 20  # and these from between them
_SHORTEST_TROUBLE = 30  # a shorter line says too little without its neighbours
_MOST_CHARS = 1 << 19  # bounds the time that a huge paste takes
_NUMBERS = str.maketrans("", "", "0123456789")
_SENTENCE = re.compile(
    rf"\S.{{0,{_PASSAGE_CHARS}}}?(?:[.?!](?= )|$)|\S.{{0,{_PASSAGE_CHARS}}}\b|\S+"
)


@lru_cache(maxsize=1)  # a hook asks twice
def passages_of(text: str) -> list[str]:
    if len(text := text.strip()) <= WHOLE_CHARS:
        return [text]
    if len(text) > _MOST_CHARS:
        text = f"{text[: _MOST_CHARS // 2]}\n{text[-_MOST_CHARS // 2 :]}"
    passages: list[str] = []
    is_open = False
    for line in _telling_lines(text):
        # A question and its paste are a blank line apart, and an error stands out from its log.
        stands_alone = not line or _is_trouble(line)
        is_open = is_open and not stands_alone
        for sentence in _SENTENCE.findall(line):
            if is_open and len(passages[-1]) + len(sentence) < _PASSAGE_CHARS:
                passages[-1] += f" {sentence}"
            else:
                passages.append(sentence[:WHOLE_CHARS])
            is_open = True
        is_open = is_open and not stands_alone
    return passages


def _telling_lines(text: str) -> list[str]:
    """Lines that differ only in their numbers count once. Blank ones stay."""
    seen, lines = set(), []
    for line in map(str.strip, text.splitlines()):
        if not line or (shape := line.translate(_NUMBERS)) not in seen:
            lines.append(line)
        if line:
            seen.add(shape)
    whole = "\n".join(lines)
    if len(whole) <= 2 * _ENDS_CHARS:
        return lines
    start, middle, end = whole[:_ENDS_CHARS], whole[_ENDS_CHARS:-_ENDS_CHARS], whole[-_ENDS_CHARS:]
    trouble = [line for line in middle.splitlines() if _is_trouble(line)]
    kept = [line[:WHOLE_CHARS] for line in trouble[:_MOST_TROUBLE_LINES]]
    return [*start.splitlines(), "", *kept, "", *end.splitlines()]


def _is_trouble(line: str) -> bool:
    return len(line) >= _SHORTEST_TROUBLE and bool(TROUBLE.search(line.lower()))
