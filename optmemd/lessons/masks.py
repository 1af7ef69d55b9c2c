"""Takes secrets out of a transcript's text, and finds redacted notes in it.

Both go by whole texts, so they come before any clipping: half of a secret is not recognised.
"""

import re
from collections.abc import Callable, Iterator

from optmemd.core.secrets import secret_in
from optmemd.core.text import MAX_TEXT_BYTES

MASK = "[masked]"
_KEPT, _MARGIN = 4000, 400  # characters at each end of a long text, and beyond those
_GAP = "\n\0\n"
_WIDEST = 20  # words from a credential's name or command to its value
_KEYS_END = r"END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-*"
_PRIVATE_KEY = re.compile(rf"(?s)-{{0,5}}BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:{_KEYS_END}|\Z)")
_REST_OF_A_KEY = re.compile(rf"(?s)\A.*{_KEYS_END}")  # in output that begins inside one
_URLS_PASSWORD = re.compile(r"(://[^\s:/@]*:)[^\s/]+(?=@[\w\[])")
_NAME = re.compile(r"[A-Za-z_-]+:?")
_ASSIGNED_NAME = re.compile(r"(?:[A-Z_]+|--[a-z-]+)=(?=[^=])")
_EDGE = re.compile(r"\w+|\S")


def bounded(text: str) -> str:
    """The text without private keys; if it is long, its two ends, with margins for `masked`."""
    if "PRIVATE KEY" in text:
        text = _REST_OF_A_KEY.sub(MASK, _PRIVATE_KEY.sub(MASK, text))
    text, end = text.replace("\0", " "), _KEPT + _MARGIN
    return text if len(text) <= 2 * end else text[:end] + _GAP + text[-end:]


def masked(text: str) -> str:
    """For a text from `bounded`. A margin may hold the rest of a secret, so it goes."""
    head, gap, tail = text.partition(_GAP)
    if not gap:
        return _without_secrets(text)
    return f"{_without_secrets(head)[:-_MARGIN]}\n…\n{_without_secrets(tail)[_MARGIN:]}"


def quotes_any(text: str, is_redacted: Callable[[str], bool]) -> bool:
    """Whether any run of words in a line is such a text. Only their hashes are known."""
    for line in text.splitlines():
        edges = [word.span() for word in _EDGE.finditer(line)]
        for position, (start, _) in enumerate(edges):
            for _, end in edges[position : position + MAX_TEXT_BYTES]:
                if end - start > MAX_TEXT_BYTES:
                    break
                if any(map(is_redacted, _as_notes(line[start:end]))):
                    return True
    return False


def _as_notes(words: str) -> set[str]:
    """The words, also as the sentence that an agent would make of them."""
    starts = {words, words[0].upper() + words[1:], words[0].lower() + words[1:]}
    return starts | {f"{each}." for each in starts}


def _without_secrets(text: str) -> str:
    text = _URLS_PASSWORD.sub(rf"\1{MASK}", text)
    if not secret_in(" ".join(text.split())):
        return text
    pieces, done = [], 0
    for start, end in _secret_spans(text):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = end
    lines = "".join([*pieces, text[done:]]).split("\n")
    return "\n".join(MASK if secret_in(line) else line for line in lines)


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    """The shortest runs of words that hold a secret, less the name that they begin with."""
    recent: list[re.Match[str]] = []
    for word in re.finditer(r"\S+", text):
        recent = [*recent[-_WIDEST:], word]
        words = [each[0] for each in recent]
        if not secret_in(" ".join(words)):
            continue
        first = next(at for at in reversed(range(len(words))) if secret_in(" ".join(words[at:])))
        if first + 1 < len(words) and _NAME.fullmatch(words[first]):
            first += 1  # it stays among the recent words, since a second value may follow
        name = _ASSIGNED_NAME.match(words[first])
        yield recent[first].start() + (name.end() if name else 0), word.end()
        del recent[first:]
