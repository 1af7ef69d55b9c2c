"""Output of the commands that set things up and report on them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optmemd.commands.render.wording import Reply, Wording
from optmemd.core.text import counted, harmless, shell_path
from optmemd.harnesses.instructions import INSTRUCTIONS

if TYPE_CHECKING:
    from optmemd.commands.lookup.search import Indexed
    from optmemd.commands.setup.init import Initialised
    from optmemd.commands.setup.settings import Row
    from optmemd.commands.upkeep.status import Status
    from optmemd.commands.upkeep.summarize import Summarized
    from optmemd.machine.link import Reach


def init(result: Initialised, wording: Wording) -> str:
    held = counted(result["memories"], "memory", "memories")
    lines = [
        f"Created a memory at {result['store']}."
        if result["created"]
        else f"Found {held} at {result['store']}.",
        f"The client is {result['client']}.",
    ]
    if result["client_backup"]:
        lines.append(f"The different file that was there is now {result['client_backup']}.")
    lines.append(_reach(result["command"], shell_path(result["client"])))
    lines.append(f"To connect the agents on this machine, run: {wording.memo} setup")
    lines.append("Paste this at the top of your agent's AGENTS.md, if setup does not know it:")
    return "\n".join([*lines, "", INSTRUCTIONS])


def _reach(command: Reach, client: str) -> str:
    path = command["path"]
    if command["state"] == "on PATH":
        return f"memo is on your PATH, as {path}."
    if command["state"] == "taken":
        return (
            f"{path} belongs to another program or installation, and was left alone. "
            f"Call this one as {client}, or link that under another name."
        )
    if command["state"] == "failed":
        return f"The link {path} could not be made: {command['cause']}. Call memo as {client}."
    return (
        f"memo is at {path}, but that folder is not on your PATH. Run this, and add it to your "
        'shell\'s profile: export PATH="$HOME/.local/bin:$PATH"'
    )


def rows(result: list[Row], wording: Wording) -> str:
    values = [_shown(row["value"]) for row in result]
    name_width, value_width = max(len(row["name"]) for row in result), max(map(len, values))
    return "\n".join(
        f"{row['name']:<{name_width}}  {value:<{min(value_width, 12)}}  {row['description']}"
        for row, value in zip(result, values, strict=True)
    )


def status(result: Status, wording: Wording) -> str | Reply:
    facts = [(key, value) for key, value in result.items() if key != "problems"]
    facts += [("problem", problem) for problem in result["problems"]]
    text = "\n".join(f"{key:<11}{_shown(value)}" for key, value in facts if value is not None)
    if result["projects"] and result["projects"]["damaged"]:
        return Reply(1, text + "\n", f"The projects are damaged. {wording.run('check --repair')}\n")
    return text


def summarized(result: Summarized, wording: Wording) -> str | Reply:
    if result["sample"]:
        return f"The summarizer works. Its line for the sample:\n  {result['sample']}"
    text = f"Settled {counted(result['settled'], 'block')}; {result['pending']} still due."
    if private := len(result["private"]):
        text += f" Left {counted(private, 'private project')} to agents."
    if not result["problem"]:
        return text
    return Reply(1, text + "\n", f"The summarizer stopped: {result['problem']}\n")


def indexed(result: Indexed, wording: Wording) -> Reply:
    verb = "Indexed and embedded" if result["embedded"] else "Indexed"
    projects = result.get("projects")
    where = f" in the global memory and {counted(projects, 'project')}" if projects else ""
    errors = "".join(f"{notice}\n" for notice in result.get("notices", []))
    return Reply(1 if errors else 0, f"{verb} {counted(result['notes'], 'note')}{where}.\n", errors)


def done(result: list[str], wording: Wording) -> str:
    return "\n".join(result)


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_shown(item)}" for key, item in value.items() if item is not None)
    return str(value).lower() if isinstance(value, bool) else harmless(str(value)) or '""'
