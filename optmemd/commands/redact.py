"""redact: erase a note's text for good."""

import sys
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.core.errors import MemoError
from optmemd.core.text import counted, quoted
from optmemd.memory import redacting
from optmemd.sync.upkeep import machines_yet_to_erase, publish_redaction


class Redacted(TypedDict):
    ids: list[int]
    unanswered: list[str]  # machines whose subfolder may still hold the text
    sync_problem: str | None
    unfinished: str | None  # why a file on this machine may still hold it


def redact(context: Context, id: int, yes: bool = False) -> Redacted:
    memory = context.memory
    plan = redacting.plan(memory, id)
    if not yes:
        _confirm(plan, memory.id_of(id))
    outcome = redacting.redact(memory, plan)
    sync_problem = publish_redaction(memory)
    return {
        "ids": outcome.ids,
        "unanswered": machines_yet_to_erase(memory),
        "sync_problem": sync_problem,
        "unfinished": str(outcome.unfinished) if outcome.unfinished else None,
    }


def _confirm(plan: redacting.Plan, name: str) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise MemoError(
            "Redacting cannot be undone. To confirm, add --yes.", f"redact {name} --yes"
        )
    others = len(plan.copies) - 1
    also = f" and {counted(others, 'identical copy', 'identical copies')}" if others else ""
    print(f"Erase #{name} {quoted(plan.text)}{also} for good? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MemoError("Nothing was erased.")
