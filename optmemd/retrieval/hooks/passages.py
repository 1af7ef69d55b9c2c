"""Cuts a prompt or an error into pieces of about a note's length, each to be matched alone."""

import re
from string import ascii_lowercase

from optmemd.retrieval.likeness import STEM_LETTERS, stems_of

WHOLE_CHARS = 400
_PASSAGE_CHARS = 300
_ENDS_CHARS = 2500  # of a long text, this much is kept from each end
_MOST_TROUBLE_LINES = 20  # and these from between them
_SHORTEST_TROUBLE = 30  # a shorter line says too little without its neighbours
_MOST_CHARS = 1 << 19
_TROUBLE = re.compile(r"error|exception|fail|fatal|panic|denied|refused|cannot|not found")
_NUMBERS = str.maketrans("", "", "0123456789")
_SENTENCE = re.compile(
    rf"\S.{{0,{_PASSAGE_CHARS}}}?(?:[.?!](?= )|$)|\S.{{0,{_PASSAGE_CHARS}}}\b|\S+"
)
_SHORTEST_MISSPELT = 5
_SHORTEST_WITH_A_WRONG_LETTER = 7  # one other letter in a short word makes another word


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
    return len(line) >= _SHORTEST_TROUBLE and bool(_TROUBLE.search(line.lower()))


def respellings(word: str) -> list[str]:
    """The stems of what a word may have been before one slip of the fingers."""
    if len(word) < _SHORTEST_MISSPELT or not (word.isascii() and word.isalpha()):
        return []
    spellings = []
    for at in range(1, min(len(word), STEM_LETTERS)):
        start, end = word[:at], word[at:]
        spellings.append(start + end[1:2] + end[0] + end[2:])
        spellings += [start + letter + end for letter in ascii_lowercase]
        if len(word) >= _SHORTEST_WITH_A_WRONG_LETTER or start[-1] == end[0]:
            spellings.append(start + end[1:])
        if len(word) >= _SHORTEST_WITH_A_WRONG_LETTER:
            spellings += [start + letter + end[1:] for letter in ascii_lowercase]
    return stems_of(spellings)
