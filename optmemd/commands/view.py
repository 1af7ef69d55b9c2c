"""view: the memory as one HTML file."""

from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.sync.conflicts import conflicts
from optmemd.view.saving import save_page


class Viewed(TypedDict):
    path: str
    memories: int


def view(context: Context, output: str = "") -> Viewed:
    memory = context.memory
    with progress("Reading", memory.log.count, " notes") as advance:
        path = save_page(memory, output, context.request.today, conflicts, advance)
    return {"path": path, "memories": memory.log.count}
