"""The harnesses that we know. A new one is a module, a name here and a row in the client."""

import json

from optmemd.harnesses.harness import WakeReply
from optmemd.harnesses.known import claude, codex, gemini, opencode, pi

_KNOWN = [claude.HARNESS, codex.HARNESS, gemini.HARNESS, opencode.HARNESS, pi.HARNESS]
HARNESSES = {each.name: each for each in _KNOWN}

WAKE_REPLIES = {
    "text": WakeReply(is_kept=True),
    "cursor": WakeReply(wrap=lambda text: json.dumps({"additional_context": text})),
    **{name: each.wake_reply for name, each in HARNESSES.items() if each.wake_reply},
}
