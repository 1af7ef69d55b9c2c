"""The harnesses that we know. A new one is a module, a name here and a row in the client."""

import json

from optmemd.harnesses import claude, codex, gemini, opencode, pi
from optmemd.harnesses.harness import WakeReply

HARNESSES = {each.HARNESS.name: each.HARNESS for each in (claude, codex, gemini, opencode, pi)}

WAKE_REPLIES = {
    "text": WakeReply(),
    "cursor": WakeReply(wrap=lambda text: json.dumps({"additional_context": text})),
    **{name: each.wake_reply for name, each in HARNESSES.items() if each.wake_reply},
}
