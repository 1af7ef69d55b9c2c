"""What any line that a regex matches must contain, as a query on a trigram index."""

import re
from collections.abc import Iterator

_MOST_TRIGRAMS = 12  # of one literal: more would narrow nothing further
_MOST_BRANCHES = 64
# Of a regex that compiles. Whatever is not known to stand for itself is "other".
_TOKEN = re.compile(
    r"""(?P<unknown>\(\?(?:[#(]|[a-zA-Z-]*x))  # comments, conditions and verbose mode
    | (?P<open>\((?:\?(?:[:=>]|P<\w+>))?(?!\?))
    | (?P<open_other>\(\?)
    | (?P<close>\)) | (?P<or>\|)
    | (?P<repeat>(?:\+|\{[1-9][0-9]*,?[0-9]*\})[?+]?)
    | (?P<optional>(?:[*?]|\{[0-9]*,?[0-9]*\})[?+]?)
    | (?P<other>\[\^?+\]?+(?:\\.|[^\]\\])*\] | [.^$] | \\?[\ud800-\udfff]
        | \\(?:x..|u....|U........|N\{[^}]*\}|[0-9]{1,3}|[a-zA-Z]))
    | (?P<literal>\\?.)""",
    re.VERBOSE | re.DOTALL,
)


def case_folded(text: str) -> str:
    """Characters that `re` takes as equal fold alike, wherever they stand."""
    return text.replace("İ", "i").replace("ı", "i").replace("\0", " ").casefold()


def trigram_query(regex: str) -> str | None:
    """None if the regex requires no three characters in a row."""
    tokens = list(_TOKEN.finditer(regex))
    return None if any(each["unknown"] for each in tokens) else _required(iter(tokens))


def plain_text(regex: str) -> str | None:
    """In lower case, if the regex is nothing but ASCII text."""
    literals = [each["literal"] for each in _TOKEN.finditer(regex)]
    is_plain = regex.isascii() and all(literals)
    return "".join(each[-1] for each in literals).lower() if is_plain else None


def _required(tokens: Iterator[re.Match[str]]) -> str | None:
    """Reads up to the end of the group. Each branch must require something."""
    branches: list[list[str | None]] = [[]]
    literal = ""
    for token in tokens:
        kind, needs = token.lastgroup, branches[-1]
        if kind == "close":
            break
        if kind == "literal":
            literal += token[0][-1]
            continue
        if kind == "optional" and not literal:
            needs[-1:] = [None]
        needs.append(_trigrams(literal[:-1] if kind == "optional" else literal))
        literal = ""
        inner = _required(tokens) if kind in ("open", "open_other") else None
        needs.append(inner if kind == "open" else None)
        if kind == "or":
            branches.append([])
    branches[-1].append(_trigrams(literal))
    queries = [" AND ".join(list(filter(None, each))[:_MOST_BRANCHES]) for each in branches]
    if not all(queries) or len(queries) > _MOST_BRANCHES:
        return None
    return "(" + " OR ".join(f"({each})" for each in queries) + ")" if queries[1:] else queries[0]


def _trigrams(literal: str) -> str | None:
    text = case_folded(literal)
    trigrams = list(dict.fromkeys(text[at : at + 3] for at in range(len(text) - 2)))
    spread = trigrams[:: len(trigrams) // _MOST_TRIGRAMS + 1]
    return " AND ".join('"' + trigram.replace('"', '""') + '"' for trigram in spread) or None
