"""search and index: find notes by words and meaning."""

import datetime
from collections.abc import Callable
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.lines import Line, block_of
from optmemd.core.records import Note
from optmemd.core.text import quoted
from optmemd.machine.settings import load_settings
from optmemd.memory.lines import stored_line
from optmemd.search import meaning
from optmemd.search.matching import matches
from optmemd.search.ranking import ranked
from optmemd.search.terms import query_terms
from optmemd.store.store import Store

MAX_RESULTS = 500
MAX_QUERY_CHARS = 2000
MAX_SUMMARIES = 3
_SIMILAR_CANDIDATES = 1000


class Found(TypedDict):
    lines: list[Line]
    summaries: list[Line]
    semantic: bool
    meaning: str


class Indexed(TypedDict):
    notes: int
    embedded: bool


def search(
    context: Context, words: list[str], n: int = 10, since: str = "", until: str = ""
) -> Found:
    store, settings, query = context.store, load_settings(), _query(words)
    if not 1 <= n <= MAX_RESULTS:
        raise MemoError(f"-n must be from 1 to {MAX_RESULTS}.")
    first, last = _day("--since", since, "-01-01"), _day("--until", until, "-12-31") or "9"
    if first > last:
        raise MemoError("--since is after --until. Swap them.")

    def read(note_id: int) -> Note | None:
        in_range = first.encode() <= store.log.date(note_id) <= last.encode()
        is_erased = note_id in store.corrections.redacted
        return store.log.note(note_id) if in_range and not is_erased else None

    by_words = matches(store, query_terms(query), exhaustive=bool(since or until))
    similar, state = None, meaning.state(store, settings, context.host.keeps_model)
    if settings.flag("search.semantic") and context.host.keeps_model:
        most = store.log.count if since or until else _SIMILAR_CANDIDATES
        similar, state = meaning.similar(store, settings, query, most)
    if by_words.index_lags or state not in (meaning.ON, meaning.OFF):
        context.host.request_indexing()
    notes = ranked(by_words.notes, similar if state == meaning.ON else None, read, n)
    notes = _corrections_first(store, notes, read)[:n]
    best = max(by_words.notes.values(), default=0)
    blocks = [
        block
        for block, score in by_words.summaries.items()
        if score >= best / 2 and _overlaps(store, block, first, last)
    ]
    blocks.sort(key=lambda block: (-by_words.summaries[block], block.size, -block.first))
    return {
        "lines": [stored_line(store, Block(1, note.id)) for note in notes],
        "summaries": _telling_summaries(store, blocks, notes),
        "semantic": state == meaning.ON,
        "meaning": state,
    }


def index(context: Context, rebuild: bool = False) -> Indexed:
    from optmemd.search.indexing import drop_indexes, index_some

    store, settings = context.store, load_settings()
    if rebuild:
        drop_indexes(store, ("trigrams", "keywords", "vectors-", "meaning"))
    with progress("Indexing", store.log.count * 3 if rebuild else None, " items") as advance:
        while index_some(store, advance):
            pass
    if embeds := settings.flag("search.semantic"):
        with progress("Embedding", store.log.count if rebuild else None, " notes") as advance:
            while meaning.embed_some(store, settings, advance):
                pass
    return {"notes": store.log.count, "embedded": embeds}


def _corrections_first(
    store: Store, notes: list[Note], read: Callable[[int], Note | None]
) -> list[Note]:
    """A successor stands above what it replaces, even if it has none of the words."""
    corrections, ordered = store.corrections, dict[Note, None]()
    for note in notes:
        successors = map(read, reversed(corrections.descendants(note.id)[1:]))
        ordered |= dict.fromkeys([*filter(None, successors), note])
    return sorted(ordered, key=lambda note: not corrections.latest(note.id))


def _query(words: list[str]) -> str:
    query = " ".join(words).encode(errors="replace").decode().strip()
    if not query:
        raise MemoError("search needs some words or a question.", "search --help")
    if len(query) > MAX_QUERY_CHARS:
        raise MemoError(f"The query is over {MAX_QUERY_CHARS} characters. Shorten it.")
    return query


def _day(option: str, text: str, completion: str) -> str:
    """A year or a month stands for its first day, or for its last."""
    date = text.replace("/", "-")
    try:
        if date:
            datetime.date.fromisoformat(date + "-01-01"[len(date) - 4 :])
        if date and (len(date) not in (4, 7, 10) or "W" in date):
            raise ValueError(date)
    except ValueError:
        raise MemoError(
            f"{option} takes YYYY-MM-DD, YYYY-MM or YYYY, not {quoted(text)}."
        ) from None
    return date and date + completion[len(date) - 4 :]


def _overlaps(store: Store, block: Block, first: str, last: str) -> bool:
    oldest, newest = sorted(map(store.log.date, (block.first, block.end - 1)))
    return oldest <= last.encode() and first.encode() <= newest


def _telling_summaries(store: Store, blocks: list[Block], shown: list[Note]) -> list[Line]:
    """Leaves out those that only repeat a note that is shown, or overlap a better one."""
    lines: list[Line] = []
    for block in blocks:
        line = stored_line(store, block)
        repeats = any(block.contains(Block(1, n.id)) and n.text in line["text"] for n in shown)
        overlaps = any(block.contains(b) or b.contains(block) for b in map(block_of, lines))
        if not repeats and not overlaps and len(lines) < MAX_SUMMARIES:
            lines.append(line)
    return lines
