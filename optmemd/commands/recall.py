"""recall: the newest notes that match a regular expression."""

from optmemd.commands.context import Context
from optmemd.commands.reading import memories_to_read
from optmemd.search import recalling


def recall(context: Context, regex: str) -> recalling.Recall:
    memories, request_indexing = memories_to_read(context), context.host.request_indexing
    result = memories.with_the_readable(lambda: recalling.recall(memories, regex, request_indexing))
    if memories.notices:
        result["notices"] = memories.notices
    return result
