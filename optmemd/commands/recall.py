"""recall: the newest notes that match a regular expression."""

from optmemd.commands.context import Context
from optmemd.search import recalling


def recall(context: Context, regex: str) -> recalling.Recall:
    return recalling.recall(context.memory, regex, context.host.request_indexing)
