"""Takes from a prompt what a harness or an editor has put around the user's words."""

import re

_MOST_BLOCKS = 64
# Harnesses name their tags in several words, as in <ide_opened_file>. HTML does not.
_NAME = r"[a-zA-Z]{1,30}(?:[-_][a-zA-Z]{1,30}){1,5}"
_OPENING = re.compile(rf"\s*<({_NAME})(?: [^<>\n]{{0,500}})?>")
_CLOSING = re.compile(rf"</({_NAME})>\Z")
# A tag with such a word holds what the user typed or pasted.
_THE_USERS = re.compile(
    r"(?i)(?<![a-z])(?:query|prompt|request|question|args|input|user.message|pasted?|errors?|logs?"
    r"|trace|output)(?![a-z])"
)
_EDITORS_CONTEXT = re.compile(r"(?s)\A\s*# [^\n]*\n.*?\n## My request[^\n]*:\n")  # Codex's
_ATTACHMENTS = re.compile(r"(?s)--- Content from referenced \w+ ---.*")  # Gemini CLI's
_METADATA = re.compile(  # OpenClaw's
    r"(?m)^[^\n]{0,80}\(untrusted[^()\n]{0,60}\):\n(?:```\w*\n[^`]*```|[{\[][^\n]*)"
)
_TIME = re.compile(r"\A\s*\[[^\[\]\n]{0,80}\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\[\]\n]{0,30}\]")
_PLACEHOLDER = re.compile(
    r"\[(?:Image|Pasted text|Pasted Content|media attached|message_id)(?::| #?\d)[^\[\]\n]{0,300}\]"
)


def users_words(prompt: str) -> str:
    for wrapper in (_EDITORS_CONTEXT, _ATTACHMENTS, _METADATA, _PLACEHOLDER):
        prompt = wrapper.sub("", prompt)
    return _TIME.sub("", _without_blocks(prompt.strip())).strip()


def _without_blocks(text: str) -> str:
    """Only those at either end: in the middle, it is the user who quotes one."""
    for _attempt in range(_MOST_BLOCKS):
        if (tag := _OPENING.match(text)) and (closing := f"</{tag[1]}>") in text:
            inner, _, rest = text[tag.end() :].partition(closing)
            text = f"{inner}\n{rest}" if _THE_USERS.search(tag[1]) else rest
        elif (tag := _CLOSING.search(text[-200:])) and f"<{tag[1]}" in text:
            rest, _, inner = text.removesuffix(tag[0]).rpartition(f"<{tag[1]}")
            text = f"{rest}\n{inner.partition('>')[2]}" if _THE_USERS.search(tag[1]) else rest
        else:
            break
        text = text.strip()
    return text
