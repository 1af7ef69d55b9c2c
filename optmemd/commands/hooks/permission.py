"""hook permission: allow a plain call of memo, in a harness that has no lasting rules for that."""

import json
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.reply import Wording
from optmemd.commands.table import open_to
from optmemd.harnesses.guard import is_plain_call
from optmemd.harnesses.plan import Access


class Permission(TypedDict):
    is_allowed: bool  # if not, the harness decides as usual


def permission(context: Context) -> Permission:
    try:
        event = json.loads(context.request.stdin)
        script = event["toolInput"]["command"] if event["toolName"] == "bash" else ""
        allowed = Access("", open_to("agents"), ()).command_lines
        return {"is_allowed": is_plain_call(script, allowed)}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {"is_allowed": False}


def render(result: Permission, wording: Wording) -> str:
    return json.dumps({"behavior": "allow"}) if result["is_allowed"] else ""
