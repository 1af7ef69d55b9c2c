"""The harnesses that we know. A new one is a module, a name here and a row in the client."""

from optmemd.harnesses.harness import Harness, WakeReply
from optmemd.harnesses.known import claude, codex, copilot, cursor, gemini, kilo, opencode, pi, qwen

_KNOWN = [claude, codex, gemini, opencode, pi, copilot, qwen, kilo, cursor]
HARNESSES: dict[str, Harness] = {each.HARNESS.name: each.HARNESS for each in _KNOWN}

WAKE_REPLIES = {
    "text": WakeReply(is_kept=True),
    **{name: each.wake_reply for name, each in HARNESSES.items() if each.wake_reply},
}
