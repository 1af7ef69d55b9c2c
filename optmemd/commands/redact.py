"""redact: erase a note's text for good."""

import sys
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.core.errors import MemoError
from optmemd.core.lines import format_line
from optmemd.core.secrets import secret_in
from optmemd.core.text import counted
from optmemd.memory import redacting
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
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
        _confirm(memory, plan)
    outcome = redacting.redact(memory, plan)
    sync_problem = publish_redaction(memory)
    return {
        "ids": outcome.ids,
        "unanswered": machines_yet_to_erase(memory),
        "sync_problem": sync_problem,
        "unfinished": str(outcome.unfinished) if outcome.unfinished else None,
    }


def _confirm(memory: Memory, plan: redacting.Plan) -> None:
    name, line = memory.id_of(plan.note_id), marked_line(memory, plan.note_id)
    if kind := secret_in(line["text"]):  # it would reach one more transcript
        line["text"] = f"(not shown, since it holds {kind})"
    others = len(plan.copies) - 1
    also = f" and {counted(others, 'identical copy', 'identical copies')}" if others else ""
    if not (sys.stdin and sys.stdin.isatty()):
        raise MemoError(
            f"This would erase #{name}{also}:\n{format_line(line)}\n"
            "Redacting cannot be undone. To confirm, add --yes.",
            f"redact {name} --yes",
        )
    print(f"{format_line(line)}\nErase #{name}{also} for good? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MemoError("Nothing was erased.")
