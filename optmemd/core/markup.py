"""Harnesses wrap a hook's output in tags, and a note must not close or imitate those."""

import re

_GAP = r"[\s\xad\u200b-\u200f\u2060-\u2064\ufeff]*"
_TAG = re.compile(
    rf"[<＜](?={_GAP}(?:[/／]{_GAP}\w|\|)|(?!\s){_GAP}[\w:-]*(?:system|reminder|hook|instruction"
    r"|context|assistant|optmem|function_|tool_|user[_-](?:prompt|query|message)|invoke))"
    r"([^<>＞\n]{0,99}[>＞])?",
    re.IGNORECASE,
)


def inert(text: str) -> str:
    """Such tags get square brackets. A placeholder like `<id>` stays, and so does the length."""
    return _TAG.sub(lambda tag: f"[{tag[1][:-1]}]" if tag[1] else "[", text)
