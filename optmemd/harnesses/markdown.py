"""Puts the instruction block into an instructions file, and takes it out."""

import re
from itertools import dropwhile, takewhile

from optmemd.harnesses.instructions import (
    EARLIER_PARAGRAPHS,
    INSTRUCTIONS,
    PORTABLE_PATH,
    SPELL_OUT,
)

BEGIN, END = "<!-- optmem:begin -->", "<!-- optmem:end -->"
_MARKED = re.compile(rf"^{BEGIN}.*?^{END}[^\n]*\n?", re.MULTILINE | re.DOTALL)
_SECTION = re.compile(r"^## Memory[ \t]*\r?\n.*?(?=^##? |^<!--|\Z)", re.MULTILINE | re.DOTALL)
_PARAGRAPH = re.compile(r"(?:^[ \t]*\S.*\n?)+", re.MULTILINE)
_NAMES_MEMO = re.compile(r"Your memory is OptMem|[/`]memo\b|\bmemo (?:wake|note|nap|zoom|recall)\b")
_OUR_PARAGRAPHS = [
    paragraph.split()
    for paragraph in _PARAGRAPH.findall(f"{INSTRUCTIONS}\n\n{SPELL_OUT}\n\n{EARLIER_PARAGRAPHS}")
]
_SUBSECTIONS = 4  # in the original's block


def with_block(instructions: str, text: str) -> str:
    """Adds the block, in place of any earlier one: marked or pasted, ours or the original's."""
    newline = "\r\n" if "\r\n" in text or text.endswith("\r") else "\n"
    block = f"{BEGIN}\n{instructions}\n{END}\n".replace("\n", newline)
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


def has_edited_block(full_path: str, text: str) -> bool:
    """Whether the user has changed a block. `full_path` is how a block may name the client."""
    blocks = "\n\n".join(text[start:end] for start, end in _marked(text))
    blocks = blocks.replace(BEGIN, "").replace(END, "").replace(full_path, PORTABLE_PATH)
    blocks = re.sub(r"(?<![^\s`])/[^\s`]*/\.optmem/memo", PORTABLE_PATH, blocks)  # another home's
    return any(each.split() not in _OUR_PARAGRAPHS for each in _PARAGRAPH.findall(blocks))


def _marked(text: str) -> list[tuple[int, int]]:
    spans = [match.span() for match in _MARKED.finditer(text)]
    if not len(spans) == text.count(BEGIN) == text.count(END):
        raise ValueError(f"{BEGIN} and {END} do not pair up")
    return spans


def _pasted(text: str) -> list[tuple[int, int]]:
    """The spans of pasted blocks. They have no end marker, and the user's text may follow."""
    return [
        (section.start(), section.start() + _block_length(section[0]))
        for section in _SECTION.finditer(text)
        if "Your memory is OptMem" in section[0]
        and text.count("\n```", 0, section.start()) % 2 == 0
    ]


def _block_length(section: str) -> int:
    """How much of a section is the block. In doubt, less: a leftover line does little harm."""
    ours = list(takewhile(lambda p: p[0].split() in _OUR_PARAGRAPHS, _PARAGRAPH.finditer(section)))
    if len(ours) > 1:
        return ours[-1].end()
    parts = re.split(r"(?m)^(?=### )", section)[: 1 + _SUBSECTIONS]
    *whole, last = parts[:1] + list(takewhile(_NAMES_MEMO.search, parts[1:]))
    paragraphs = dropwhile(lambda p: not _NAMES_MEMO.search(p[0]), _PARAGRAPH.finditer(last))
    ends = [
        paragraph.end() for paragraph in takewhile(lambda p: _NAMES_MEMO.search(p[0]), paragraphs)
    ]
    return sum(map(len, whole)) + max(ends, default=len(last.partition("\n")[0]) + 1)
