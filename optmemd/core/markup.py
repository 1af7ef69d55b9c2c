"""Harnesses wrap a hook's output in tags, and a note must not close or imitate those."""

import re

_TAG = re.compile(
    r"<(?=\s*/\s*\w|\||[\w:-]*(?:system|reminder|hook|instruction|context|assistant|optmem)"
    r"|[\w:-]*(?:function_|tool_|user[_-](?:prompt|query|message)|invoke))([^<>\n]{0,99}>)?",
    re.IGNORECASE,
)


def inert(text: str) -> str:
    """Such tags get square brackets. A placeholder like `<id>` stays, and so does the length."""
    return _TAG.sub(lambda tag: f"[{tag[1][:-1]}]" if tag[1] else "[", text)
