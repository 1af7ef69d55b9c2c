"""What goes to a team's branch, as it is shown."""

from collections.abc import Iterable
from shlex import quote
from typing import TypedDict

from optmemd.core.text import harmless
from optmemd.team.branch import BRANCH
from optmemd.team.outbox import Step


class Waiting(TypedDict):
    action: str  # add, change, delete or erase
    id: str | None  # an erased note has none
    path: str | None
    text: str | None
    fields: dict[str, str]  # all else that its file will hold
    replaces: str | None  # an id


def as_waiting(step: Step) -> Waiting:
    note = step.note or (step.source.as_team_note() if step.source else None)
    fields = step.note._asdict() if step.note else {}
    return {
        "action": step.action,
        "id": step.source.name if step.source else None,
        "path": step.path or None,
        "text": note.text if note else None,
        "fields": {name: text for name, text in fields.items() if text and name != "text"},
        "replaces": step.replaces.name if step.replaces else None,
    }


def waiting_lines(changes: Iterable[Waiting]) -> list[str]:
    lines = []
    for change in changes:
        if change["action"] == "erase":
            lines.append("  Erase a redacted text for every member. Only its hash is sent.")
            if path := change["path"]:
                lines.append(f"      To read it first: git show REMOTE/{BRANCH}:{quote(path)}")
            continue
        lines.append(f"  {change['action'].capitalize()} #{change['id']} {change['text']}")
        fields = [f"{name}: {text}" for name, text in change["fields"].items()]
        fields += [f"(in place of #{change['replaces']})"] * bool(change["replaces"])
        lines += [f"      {field}" for field in fields]
    return list(map(harmless, lines))
