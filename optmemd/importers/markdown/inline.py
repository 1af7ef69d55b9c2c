"""Turns a line of Markdown into plain text that keeps its code and its links' targets."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_PARSED_CHARS = 1 << 13  # longer text keeps its markup: parsing it is not linear

_MARKUP = re.compile(r"[*`\[<\\&]")
_ESCAPED_ON_PURPOSE = "*_`[]|#<>~"  # before others, a backslash is a path's or a regex's


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url


_PARSER = _Parser("commonmark").disable("text_join")


def plain(markdown: str, *, keep_tags: bool = True) -> str:
    """Tags are kept, since in prose most are placeholders such as `<id>`."""
    if len(markdown) <= MAX_PARSED_CHARS and _MARKUP.search(markdown):
        markdown = _text(_tokens(markdown), keep_tags)
    return " ".join(markdown.split())


def link_targets(markdown: str) -> list[str]:
    tokens = _tokens(markdown[:MAX_PARSED_CHARS])
    return [str(token.attrs["href"]) for token in tokens if token.type == "link_open"]


def _tokens(markdown: str) -> list[Token]:
    return _PARSER.parseInline(markdown)[0].children or []


def _text(tokens: list[Token], keep_tags: bool) -> str:
    text, link_start, target = "", 0, ""
    closers: list[str] = []
    for token in tokens:
        match token.type:
            case "softbreak" | "hardbreak":
                text += " "
            case "code_inline":
                pad = " " * ("`" in token.content)
                text += f"{token.markup}{pad}{token.content}{pad}{token.markup}"
            case "em_open" | "strong_open":
                # Not emphasis: __init__.py, src/**/tests/**, 2*3*4
                is_literal = "_" in token.markup or re.match(r"[A-Za-z0-9/]", text[-1:])
                closers.append(token.markup if is_literal else "")
                text += closers[-1]
            case "em_close" | "strong_close":
                text += closers.pop()
            case "link_open":
                link_start, target = len(text), str(token.attrs["href"])
            case "link_close":
                text += _target(target, text[link_start:])
            case "image":
                text += token.content + _target(str(token.attrs["src"]), token.content)
            case "html_inline":
                is_layout = token.content.lower().startswith(("<!--", "<br>", "<br/", "<br /"))
                text += token.content if keep_tags and not is_layout else " "
            case "text_special" if token.info == "escape":
                text += token.content if token.content in _ESCAPED_ON_PURPOSE else token.markup
            case _:
                text += token.content
    return text


def _target(target: str, label: str) -> str:
    says_nothing = target.removeprefix("mailto:") in label or target.startswith(("#", "data:"))
    return "" if says_nothing else f" ({target})"
