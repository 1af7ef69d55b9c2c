"""search, recall and index: find notes by words, by meaning or by a regular expression."""

from collections.abc import Callable
from typing import NotRequired, TypedDict

from optmemd.commands.context import Context, progress
from optmemd.commands.reply import Reply, Wording
from optmemd.commands.scope import all_projects, here_if_any, with_team
from optmemd.core.errors import MemoError
from optmemd.core.lines import format_line
from optmemd.core.text import counted
from optmemd.machine.settings import Settings, load_settings
from optmemd.memory.memory import Memory
from optmemd.projects.library import Project
from optmemd.retrieval.embedding import choice
from optmemd.retrieval.embedding.status import embed_some
from optmemd.retrieval.memories import Memories
from optmemd.retrieval.query import parse_query
from optmemd.retrieval.regex.recall import Recall, newest_matches
from optmemd.retrieval.search import Found, find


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
            counts.append(_index(memories[len(counts)], settings, rebuild))

    choice.retry_soon()
    model = choice.model_name(settings)
    memories.with_the_readable(index_the_rest)
    if choice.model_name(settings) != model:  # for the memories that were done before the switch
        counts, rebuild = [], False
        memories.with_the_readable(index_the_rest)
    if problem := choice.problem(settings):
        memories.notices.append(f"Notes in other languages keep the English model: {problem}.")
    result: Indexed = {"notes": sum(counts), "embedded": settings.flag("search.semantic")}
    if len(counts) > 1:
        result["projects"] = len(counts) - 1
    if memories.notices:
        result["notices"] = memories.notices
    return result


def _index(memory: Memory, settings: Settings, rebuild: bool) -> int:
    from optmemd.retrieval.upkeep import drop_indexes, index_some

    if rebuild:
        drop_indexes(memory, ("trigrams", "words", "vectors-", "meaning", "pairs"))
    with progress("Indexing", memory.log.count * 3 if rebuild else None, " items") as advance:
        while index_some(memory, advance):
            pass
    if settings.flag("search.semantic"):
        with progress("Embedding", memory.log.count if rebuild else None, " notes") as advance:
            while embed_some(memory, settings, advance):
                pass
    return memory.log.count


def recall(context: Context, regex: str) -> Recall:
    memories, request_indexing = memories_to_read(context), context.host.request_indexing
    result = memories.with_the_readable(lambda: newest_matches(memories, regex, request_indexing))
    if memories.notices:
        result["notices"] = memories.notices
    return result


def memories_to_read(context: Context) -> Memories:
    """Unless a flag says otherwise, the global memory and that of the caller's folder."""
    scope = context.scope
    if scope.is_all:
        return _global_and(context, lambda: all_projects(context))
    if scope.names:
        projects = with_team(context, context.project)
        if not context.project or context.project.is_team:
            return Memories(context.library, [context.project])
        return Memories(context.library, projects[::-1])
    if scope.here:
        context.library.global_memory.refresh()
        return _global_and(context, lambda: _project_of(context))
    return _global_and(context, lambda: _project_of(here_if_any(context)))


def memories_to_index(context: Context) -> Memories:
    if context.scope.names or context.scope.here:
        return Memories(context.library, [context.project])
    return _global_and(context, lambda: all_projects(context))


def _project_of(context: Context) -> list[Project]:
    return with_team(context, context.project)


def _global_and(context: Context, projects: Callable[[], list[Project]]) -> Memories:
    """The global memory answers even if the list of projects cannot be read."""
    try:
        return Memories(context.library, [None, *projects()])
    except (MemoError, OSError) as error:
        memories = Memories(context.library, [None])
        memories.notices.append(f"Projects were left out. {error}")
        return memories


def render_recall(result: Recall, wording: Wording) -> str:
    matches, shown = result["matches"], len(result["lines"])
    total = f"{counted(matches, 'match', 'matches')}." if matches else "No match."
    if shown < matches:
        total = f"Newest {shown} of {matches} matches. Narrow the regex."
    return "\n".join([*map(format_line, result["lines"]), *result.get("notices", []), total])


def render_search(result: Found, wording: Wording) -> str:
    lines = list(map(format_line, result["lines"]))
    if result["summaries"]:
        project = result["summaries"][0].get("project")
        block = f"{project}:a-b" if project else "a-b"
        zoom = "the zoom tool" if wording.has_tools else f"{wording.memo} zoom {block}"
        lines.append(f"Summaries that match; open one with {zoom}:")
        lines += map(format_line, result["summaries"])
    remarks = search_remarks(result, wording)
    return "\n".join([*result.get("notices", []), *(lines or ["No match."]), *remarks])


def search_remarks(result: Found, wording: Wording) -> list[str]:
    remarks = []
    if repeated := result.get("repeated"):
        remarks.append(f"Copies of {', '.join(f'#{name}' for name in repeated)} are left out.")
    if days := result.get("days"):
        more = f" There are more: raise {'limit' if wording.has_tools else '-n'}."
        period = " to ".join(dict.fromkeys(days))
        remarks.append(f"Only notes of {period} were searched.{more * ('more' in result)}")
    if result.get("weak"):
        remarks.append("These are weak matches. The memory may hold nothing on this.")
    return remarks


def render_index(result: Indexed, wording: Wording) -> Reply:
    verb = "Indexed and embedded" if result["embedded"] else "Indexed"
    projects = result.get("projects")
    where = f" in the global memory and {counted(projects, 'project')}" if projects else ""
    errors = "".join(f"{notice}\n" for notice in result.get("notices", []))
    return Reply(1 if errors else 0, f"{verb} {counted(result['notes'], 'note')}{where}.\n", errors)
