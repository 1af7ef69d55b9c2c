"""Adds and removes list items and members in JSON text, keeping its comments and layout."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|[][{{}}:,]|[^][{{}}:,\s]+")


class _Node(NamedTuple):
    start: int  # of its key, if it has one
    value: int
    end: int
    key: str | None
    children: list["_Node"]


def with_item(text: str, path: Sequence[str], item: object) -> str:
    """Adds an item to the list at a path. Raises ValueError if the text or the path is unfit."""
    text = text if text.strip() else "{}\n"
    plain = _without_comments(text)
    *above, node = _descend(plain, path)
    if len(above) < len(path):
        return _with_child(text, node, path, len(above), [item])
    is_there = item in json.loads(plain[node.value : node.end])
    return text if is_there else _with_child(text, node, path, len(path), item)


def with_member(text: str, path: Sequence[str], value: object) -> str:
    """Gives a path a value, unless it has one. Raises ValueError as `with_item` does."""
    text = text if text.strip() else "{}\n"
    *above, node = _descend(_without_comments(text), path[:-1], "{")
    if len(above) == len(path) - 1 and any(child.key == path[-1] for child in node.children):
        return text
    return _with_child(text, node, path, len(above), value)


def _with_child(text: str, node: _Node, path: Sequence[str], depth: int, item: object) -> str:
    """Ends the node at that depth of the path with an item, inside the rest of the path."""
    for key in reversed(path[depth:]):
        item = {key: item}
    newline, step = "\r\n" if "\r\n" in text else "\n", _indent_step(_without_comments(text))
    lines = json.dumps(item, indent=step, ensure_ascii=False).split("\n")
    lines = [step + line for line in lines] if depth == len(path) else lines[1:-1]
    added = "".join(newline + step * depth + line for line in lines)
    at = len(text[: node.end - 1].rstrip())
    if "\n" not in text[at : node.end] and not node.children:
        added += newline + step * depth
    if not node.children:
        return text[:at] + added + text[at:]
    last = node.children[-1].end
    return f"{text[:last]},{text[last:at]}{added}{text[at:]}"


def without_items(text: str, path: Sequence[str], unwanted: Callable[[Any], bool]) -> str:
    """Removes the matching items from the list at a path, and whatever that leaves empty."""
    while text.strip():
        plain = _without_comments(text)
        trail = _descend(plain, path)
        items = trail[-1].children if len(trail) > len(path) else []
        found = [item for item in items if unwanted(json.loads(plain[item.value : item.end]))]
        if not found:
            break
        text = _without_child(text, plain, trail, found[0])
    return text


def without_member(text: str, path: Sequence[str]) -> str:
    """Removes the value at a path, which must exist, and whatever that leaves empty."""
    plain = _without_comments(text)
    trail = _descend(plain, path[:-1], "{")
    *_, member = (child for child in trail[-1].children if child.key == path[-1])
    return _without_child(text, plain, trail, member)


def _without_child(text: str, plain: str, trail: list[_Node], node: _Node) -> str:
    while (
        len(trail) > 1 and len(trail[-1].children) == 1 and _has_no_comment(text, plain, trail[-1])
    ):
        node = trail.pop()
    return _cut(text, plain, trail[-1], node)


def value_at(text: str, path: Sequence[str]) -> Any:
    """The value at a path. None if it is missing or the text is malformed, as the edits report."""
    try:
        value = json.loads(_without_comments(text))
        for key in path:
            value = value[key]
    except (ValueError, RecursionError, KeyError, TypeError):
        return None
    return value


def has_comments(text: str) -> bool:
    return _without_comments(text) != text


def _cut(text: str, plain: str, parent: _Node, node: _Node) -> str:
    start, position = len(text[: node.start].rstrip()), parent.children.index(node)
    is_last = position + 1 == len(parent.children)
    ends_line = re.match(r"[ \t]*\r?\n" if is_last else r",[ \t]*\r?\n", text[node.end :])
    if plain[start - 1] == " " and not ends_line:
        start = node.start  # a line comment before it must keep its line ending
    rest = text[node.end :]
    if not is_last:
        return (
            text[:start]
            + text[node.end : (comma := plain.index(",", node.end))]
            + text[comma + 1 :]
        )
    if position:
        comma = plain.index(",", parent.children[position - 1].end)
        return text[:comma] + text[comma + 1 : start] + rest
    return text[:start] + (rest.lstrip() if start == parent.value + 1 else rest)


def _has_no_comment(text: str, plain: str, node: _Node) -> bool:
    return text[node.start : node.end] == plain[node.start : node.end]


def _without_comments(text: str) -> str:
    """The text with blanks in place of comments, so that positions stay the same."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text)


def _descend(plain: str, path: Sequence[str], opening: str = "[") -> list[_Node]:
    """The root, and as much of the path as exists. `opening` is the bracket at its end."""
    json.loads(plain)
    tokens = _TOKEN.finditer(plain)
    trail = [_node(next(tokens), tokens, False)]
    for depth, key in enumerate([*path, None]):
        if plain[trail[-1].value] != (wanted := opening if key is None else "{"):
            name = ".".join(path[:depth]) or "the file"
            raise ValueError(f"{name} is not {'a list' if wanted == '[' else 'an object'}")
        if not (found := [child for child in trail[-1].children if key and child.key == key]):
            break
        trail.append(found[-1])
    return trail


def _node(token: re.Match[str], tokens: Iterator[re.Match[str]], has_key: bool) -> _Node:
    start, key, children = token.start(), None, []
    if has_key:
        key, _, token = json.loads(token[0]), next(tokens), next(tokens)
    value, opening = token.start(), token[0]
    while opening in ("{", "[") and (token := next(tokens))[0] not in ("}", "]"):
        if token[0] != ",":
            children.append(_node(token, tokens, opening == "{"))
    return _Node(start, value, token.end(), key, children)


def _indent_step(plain: str) -> str:
    match = re.search(r'\n([ \t]+)"', plain)
    return match[1] if match else "  "
