"""Puts the instruction block into an instructions file, and takes it out."""

import re

from optmemd.harnesses.instructions import INSTRUCTIONS

BEGIN, END = "<!-- optmem:begin -->", "<!-- optmem:end -->"
_MARKED = re.compile(rf"^{BEGIN}.*?^{END}[^\n]*\n?", re.MULTILINE | re.DOTALL)
_SECTION = re.compile(r"^## Memory[ \t]*\r?\n.*?(?=^##? |^<!--|\Z)", re.MULTILINE | re.DOTALL)
_ABOUT_MEMORY = re.compile(r"\bmemo\b|OptMem|[Ss]ubagent")


def with_block(text: str) -> str:
    """In place of an earlier block, marked or pasted, ours or the original's."""
    newline = "\r\n" if "\r\n" in text else "\n"
    block = f"{BEGIN}\n{INSTRUCTIONS}\n{END}\n".replace("\n", newline)
    marked = _marked(text)
    spans = sorted(marked + [s for s in _pasted(text) if not any(a <= s[0] < b for a, b in marked)])
    if not spans:
        return text + newline * (0 if not text else 1 if text.endswith("\n") else 2) + block
    for start, end in reversed(spans):
        text = text[:start] + (block if start == spans[0][0] else "") + text[end:]
    return text


def without_block(text: str) -> str:
    for start, end in reversed(_marked(text)):
        before = text[:start] if text[end:] else re.sub(r"(?<=\n)\r?\n\Z", "", text[:start])
        text = before + text[end:]
    return text


def _marked(text: str) -> list[tuple[int, int]]:
    spans = [match.span() for match in _MARKED.finditer(text)]
    if not len(spans) == text.count(BEGIN) == text.count(END):
        raise ValueError(f"{BEGIN} and {END} do not pair up")
    return spans


def _pasted(text: str) -> list[tuple[int, int]]:
    """A pasted block has no end marker. The user's own text may follow without a heading."""
    spans = []
    for section in _SECTION.finditer(text):
        if "Your memory is OptMem" not in section[0]:
            continue
        end = offset = section.start()
        for part in re.split(r"(?m)^(?=### )", section[0]):
            paragraphs = re.finditer(r"(?m)(?:^[ \t]*\S.*\n?)+", part)
            if not (ours := [p.end() for p in paragraphs if _ABOUT_MEMORY.search(p[0])]):
                break
            end, offset = offset + ours[-1], offset + len(part)
        spans.append((section.start(), end))
    return spans
