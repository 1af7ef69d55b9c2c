"""The request for summaries that may end a command's output."""

from __future__ import annotations

from optmemd.commands.render.wording import Wording
from optmemd.core.results import Compression
from optmemd.core.text import counted


def compression(request: Compression, wording: Wording) -> str:
    from optmemd.memory.summaries import prompt

    lines = [prompt.task(request)]
    if remaining := request["remaining"]:
        count = counted(remaining, "compression remains", "compressions remain")
        only = " You will be asked only for what a wake needs." if request["rest_can_wait"] else ""
        lines.append(f"{count} after this.{only}")
    blank = wording.request.blank("your line")
    pairs = " ".join(f"{asked['block']} {blank}" for asked in request["blocks"])
    return "\n".join([*lines, wording.run(f"nap {pairs}")])


def with_request(text: str, request: Compression | None, wording: Wording) -> str:
    return f"{text}\n\n{compression(request, wording)}" if request else text
