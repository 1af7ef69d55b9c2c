"""search and index: find notes by words and meaning."""

from typing import NotRequired, TypedDict

from optmemd.commands.context import Context, progress
from optmemd.commands.reading import memories_to_index, memories_to_read
from optmemd.machine.settings import Settings, load_settings
from optmemd.memory.memory import Memory
from optmemd.search import meaning
from optmemd.search.finding import Found, find
from optmemd.search.query import parse_query


class Indexed(TypedDict):
    notes: int
    embedded: bool
    projects: NotRequired[int]  # beside the global memory
    notices: NotRequired[list[str]]


def search(
    context: Context, words: list[str], n: int = 10, since: str = "", until: str = ""
) -> Found:
    query, host = parse_query(words, n, since, until, context.request.today), context.host
    memories = memories_to_read(context)
    result = memories.with_the_readable(
        lambda: find(memories, query, host.keeps_model, host.request_indexing)
    )
    if memories.notices:
        result["notices"] = memories.notices
    return result


def index(context: Context, rebuild: bool = False) -> Indexed:
    memories, settings = memories_to_index(context), load_settings()
    counts: list[int] = []

    def index_the_rest() -> None:
        while len(counts) < len(memories):
            counts.append(_index(memories.at(len(counts)), settings, rebuild))

    memories.with_the_readable(index_the_rest)
    result: Indexed = {"notes": sum(counts), "embedded": settings.flag("search.semantic")}
    if len(counts) > 1:
        result["projects"] = len(counts) - 1
    if memories.notices:
        result["notices"] = memories.notices
    return result


def _index(memory: Memory, settings: Settings, rebuild: bool) -> int:
    from optmemd.search.indexing import drop_indexes, index_some

    if rebuild:
        drop_indexes(memory, ("trigrams", "stems", "keywords", "vectors-", "meaning"))
    with progress("Indexing", memory.log.count * 4 if rebuild else None, " items") as advance:
        while index_some(memory, advance):
            pass
    if settings.flag("search.semantic"):
        with progress("Embedding", memory.log.count if rebuild else None, " notes") as advance:
            while meaning.embed_some(memory, settings, advance):
                pass
    return memory.log.count
