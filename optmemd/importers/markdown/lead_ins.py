"""Tells which texts govern the blocks after them, as `You must never:` does, and how far."""

import re
from typing import NamedTuple

from optmemd.importers.former_notes import LABEL_BYTES
from optmemd.importers.items import Skip
from optmemd.importers.markdown.blocks import Block

COLONS, _FULL_STOPS = (":", "："), (".", "。", "!")
FIELD = re.compile(r"\*\*[^*]{1,40}(?:[:：]\*\*|\*\*[:：])")  # as in **Why:** speed

_LISTED = ("bullet", "code", "table", "quote")
_POINTS_AHEAD = re.compile(r"(?i)\b(?:the following|as follows|these|below)\b[^.]*\.$")
_NAMED_VALUE = re.compile(r"[^:.]{1,40}:\**(?:\s|$)")
_BOLD_TITLE = re.compile(r"\*\*[^*\n]*[^*\n.。!:：]\*\*")


class LeadIn(NamedTuple):
    depth: int  # of the labels, without its own
    block: Block
    first: Block  # that it governs

    def covers(self, block: Block) -> bool:
        """Whether it still governs this block, given that it governs those in between."""
        if block.line <= self.first.last_line:
            return True
        if _is_bold_title(self.block) and self.first.kind == "paragraph":
            return block.kind != "heading" and not _is_bold_title(block)
        if self.block.kind == "paragraph" and self.first.kind != "paragraph":
            return block.kind in _LISTED
        return _is_one_list(self.first, block) and not (
            _is_bare(block) and _is_one_list(self.block, block)
        )


def is_clear_alone(text: str) -> bool:
    return text.endswith(_FULL_STOPS) and not _POINTS_AHEAD.search(text[-300:])


def introduces(block: Block, text: str, following: Block) -> bool:
    """Whether `text`, with which the block ends, is a lead-in."""
    if not any(char.isalnum() for char in text):
        return False
    if following.kind != "paragraph":
        return following.kind == "code" or (following.kind in _LISTED and not is_clear_alone(text))
    if _is_bold_title(following):
        return False
    is_empty_field = FIELD.match(block.text.rpartition("\n")[2]) and FIELD.match(following.text)
    return _is_bold_title(block) or (text.endswith(COLONS) and not is_empty_field)


def leads_its_siblings(block: Block, following: Block | Skip | None) -> bool:
    """Whether it is a bullet such as `Never:`, whose list is not indented, and no empty field."""
    if not (_is_bare(block) and isinstance(following, Block) and following.kind in _LISTED):
        return False
    first = following.children[0].text if following.children else ""
    return not (_is_one_list(block, following) and _NAMED_VALUE.match(first))


def was_taken_for_a_label(block: Block, text: str, following: Block) -> bool:
    """Whether earlier releases knew this lead-in for one."""
    is_short = len(text.encode()) <= LABEL_BYTES and not text.endswith(_FULL_STOPS)
    is_before_a_list = block.kind == "paragraph" and following.kind in _LISTED
    return is_before_a_list and (is_short or text.endswith(COLONS))


def _is_bold_title(block: Block) -> bool:
    return block.kind == "paragraph" and bool(_BOLD_TITLE.fullmatch(block.text))


def _is_one_list(one: Block, other: Block) -> bool:
    """Whether both are bullets, and both have a number or neither has."""
    return one.kind == other.kind == "bullet" and bool(one.text) == bool(other.text)


def _is_bare(block: Block) -> bool:
    """Whether it is a bullet that ends in a colon, with nothing within it."""
    if block.kind != "bullet" or len(block.children) != 1:
        return False
    only = block.children[0]
    return only.kind == "paragraph" and only.text.rstrip("*").endswith(COLONS)
