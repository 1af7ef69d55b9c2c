"""search, recall and index: find notes by words, by meaning or by a regular expression."""

from collections.abc import Callable
from typing import NotRequired, TypedDict

from optmemd.commands.context import Context, progress
from optmemd.commands.scope import all_projects, here_if_any
from optmemd.core.errors import MemoError
from optmemd.machine.settings import Settings, load_settings
from optmemd.memory.memory import Memory
from optmemd.projects.library import Project
from optmemd.search import meaning, recalling
from optmemd.search.finding import Found, find
from optmemd.search.memories import Memories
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


def recall(context: Context, regex: str) -> recalling.Recall:
    memories, request_indexing = memories_to_read(context), context.host.request_indexing
    result = memories.with_the_readable(lambda: recalling.recall(memories, regex, request_indexing))
    if memories.notices:
        result["notices"] = memories.notices
    return result


def memories_to_read(context: Context) -> Memories:
    """Unless a flag says otherwise, the global memory and that of the caller's folder."""
    scope = context.scope
    if scope.is_all:
        return _global_and(context, lambda: all_projects(context))
    if scope.names:
        return Memories(context.library, [context.project])
    if scope.here:
        context.library.global_memory.refresh()
        return _global_and(context, lambda: _project_of(context))
    return _global_and(context, lambda: _project_of(here_if_any(context)))


def memories_to_index(context: Context) -> Memories:
    if context.scope.names or context.scope.here:
        return Memories(context.library, [context.project])
    return _global_and(context, lambda: all_projects(context))


def _project_of(context: Context) -> list[Project]:
    return [context.project] if context.project else []


def _global_and(context: Context, projects: Callable[[], list[Project]]) -> Memories:
    """The global memory answers even if the list of projects cannot be read."""
    try:
        return Memories(context.library, [None, *projects()])
    except (MemoError, OSError) as error:
        memories = Memories(context.library, [None])
        memories.notices.append(f"Projects were left out. {error}")
        return memories
