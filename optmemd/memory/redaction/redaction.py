"""Erases a note's text for good: the one exception to append-only."""

from contextlib import ExitStack
from typing import NamedTuple

from optmemd.core.blocks import blocks_over
from optmemd.core.errors import MemoError, explained
from optmemd.core.keys import fact_digest, text_digest, why_without_text
from optmemd.memory.change import changing
from optmemd.memory.details import details_of
from optmemd.memory.identity import digest_at, published_digest
from optmemd.memory.marks.corrections import require_readable
from optmemd.memory.memory import Memory
from optmemd.store.erased import Erased, adding_erased


class Plan(NamedTuple):
    """Made without the lock, since the user may be asked."""

    digests: dict[int, bytes]  # of the note and its other versions, by id
    texts: set[str]
    erased: Erased

    def with_text(self, text: str) -> "Plan":
        hashes = {*self.erased.texts, text_digest(text.encode())}
        return Plan(self.digests, {*self.texts, text}, Erased(hashes))


class Outcome(NamedTuple):
    ids: list[int]
    unfinished: MemoError | None  # why the text is hidden, and not yet gone from every file


def plan(memory: Memory, note_id: int, with_versions: bool) -> Plan:
    require_readable(memory, note_id)
    corrections, ids = memory.corrections, {note_id}
    if with_versions:
        versions = corrections.with_predecessors(ids) + corrections.with_successors(ids)
        ids.update(n for n in versions if n not in corrections.redacted)
    texts, hashes = set(), set()
    for each in ids:
        if not why_without_text(body := memory.log.body(each)):
            texts.add(body.text.decode().lstrip(" "))
            hashes.add(text_digest(body.text))
            if details_of(memory, each).get("source"):
                hashes.update(filter(None, [fact_digest(body.text)]))
    return Plan({n: digest_at(memory.log, n) for n in sorted(ids)}, texts, Erased(hashes))


def redact(memory: Memory, plan: Plan) -> Outcome:
    """Erases the notes, with every copy in this memory. A redacted one is erased again."""
    with ExitStack() as until_marked, changing(memory) as change, memory.store.at_work():
        for note_id, digest in plan.digests.items():
            if digest_at(memory.log, note_id) != digest:
                raise MemoError(f"The log was replaced meanwhile, and #{note_id} is another note.")
        memory.state.begin()  # if it is locked, we fail here with nothing erased
        until_marked.enter_context(adding_erased(memory.store_root, plan.erased, memory.disk))
        log = memory.log
        copies = (n for text in plan.texts for n in log.ids_with_text(text, 0, log.count))
        ids = sorted({*plan.digests, *copies})
        for note_id in ids:
            digest = published_digest(log, memory.state, note_id)
            change.redact(note_id, digest, _clock(memory, note_id))
    problem = change.erasure_problem
    return Outcome(ids, explained(problem, memory.path) if problem else None)


def _clock(memory: Memory, note_id: int) -> int:
    """The redaction's clock. It rises if summaries were synced since, to outdate them."""
    earlier = memory.corrections.redacted.get(note_id)
    if not earlier:
        return 0
    blocks = blocks_over(memory.corrections.with_predecessors([note_id]), memory.state.meta.keyed)
    any_synced = any(v.text for block in blocks for v in memory.state.versions.of(block))
    return earlier.clock + 1 if any_synced else earlier.clock
