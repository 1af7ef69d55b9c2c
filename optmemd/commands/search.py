"""search and index: find notes by words and meaning."""

from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.machine.settings import load_settings
from optmemd.search import meaning
from optmemd.search.finding import Found, find
from optmemd.search.query import parse_query


class Indexed(TypedDict):
    notes: int
    embedded: bool


def search(
    context: Context, words: list[str], n: int = 10, since: str = "", until: str = ""
) -> Found:
    query, host = parse_query(words, n, since, until), context.host
    return find(context.memory, query, host.keeps_model, host.request_indexing)


def index(context: Context, rebuild: bool = False) -> Indexed:
    from optmemd.search.indexing import drop_indexes, index_some

    memory, settings = context.memory, load_settings()
    if rebuild:
        drop_indexes(memory, ("trigrams", "keywords", "vectors-", "meaning"))
    with progress("Indexing", memory.log.count * 3 if rebuild else None, " items") as advance:
        while index_some(memory, advance):
            pass
    if embeds := settings.flag("search.semantic"):
        with progress("Embedding", memory.log.count if rebuild else None, " notes") as advance:
            while meaning.embed_some(memory, settings, advance):
                pass
    return {"notes": memory.log.count, "embedded": embeds}
