"""Takes a redacted text out of every file. Each step can be repeated, so any writer can finish."""

from collections.abc import Collection, Set
from contextlib import suppress

from optmemd.core.blocks import Block, blocks_over
from optmemd.core.errors import Busy, MemoError
from optmemd.core.keys import KEY_BYTES, body_without_text, digest_of, why_without_text
from optmemd.core.records import PLACEHOLDER, Body
from optmemd.machine.traces import remove_traces
from optmemd.memory.memory import Memory
from optmemd.memory.summaries import outdated
from optmemd.memory.triggers.bindings import prune_command_list
from optmemd.store import leftovers
from optmemd.store.erased import read_erased

_FILES_ARE_LEFT, _STATE_IS_LEFT = 1, 2


def begin(memory: Memory, secrets: Collection[int]) -> None:
    """Commits to an erasure, and removes the summary versions that may quote these notes."""
    state, corrections = memory.state, memory.corrections
    state.meta.erasing = _FILES_ARE_LEFT
    state.summaries.discard_past(memory.log.count)
    state.outdated.discard(outdated.over_secrets(memory))
    if not secrets:
        return
    for block in blocks_over(corrections.with_predecessors(secrets), state.meta.keyed):
        redactions = corrections.marks_under(block, ["redact"])
        versions = state.versions.of(block)
        state.versions.remove(v for v in versions if v.text and v.missed(redactions))
    state.meta.erasures += 1


def unerased_notes(memory: Memory) -> dict[int, Body]:
    """The body of each redacted note whose record still has its text."""
    bodies = {note_id: memory.log.body(note_id) for note_id in memory.corrections.redacted}
    return {n: body for n, body in bodies.items() if why_without_text(body) != "redacted"}


def is_unfinished(memory: Memory) -> bool:
    known = memory.marks.known
    if memory.state.meta.erasing:
        return True
    if known.is_checked:
        return False
    is_unrecorded = any(each.kind == "redact" for each in known.unrecorded)
    return (is_unrecorded and not memory.state.fault) or bool(unerased_notes(memory))


def known_to_be_clean(memory: Memory) -> set[Block]:
    """After a failed write, the blocks whose summaries STATE.db knows to postdate a redaction."""
    with suppress(MemoError, OSError):
        memory.state.roll_back()
        memory.marks.reload()
        memory.refresh_state(patience=0)
        return {
            block
            for block in blocks_over(memory.corrections.leading_to_secrets, memory.log.count)
            if memory.summaries.get(block) == memory.tree.get(block.size, block.slot)
        }
    return set()


def finish(memory: Memory, clean: Collection[Block] = ()) -> None:
    """Does what is left of any erasure. Call it between commits, once the tree is settled."""
    state = memory.state
    if not state.meta.erasing and memory.store.details.has_any_of(
        memory.marks.known.erased_digests
    ):
        with memory.store.at_work():
            _erase_details(memory)
    if state.fault:  # the log need not wait for it
        if unerased_notes(memory):
            _erase_files(memory)
        if not isinstance(state.fault, Busy):  # a lock soon passes, and most summaries are clean
            _blank_summaries(memory, clean)
        return
    if state.meta.erasing == _FILES_ARE_LEFT:
        with memory.store.at_work():
            _erase_files(memory)
        memory.tree.require_in_step()
        state.marks.set_all_erased()
        state.meta.erasing = _STATE_IS_LEFT
        state.commit()
    _scrub_new_leftovers(memory)
    if state.meta.erasing:
        with memory.store.at_work():
            state.vacuum()
        state.meta.erasing = None
        state.commit()


def _blank_summaries(memory: Memory, clean: Collection[Block]) -> None:
    """Blanks those over redacted notes. Without STATE.db, nothing tells which came after."""
    tree = memory.tree
    for block in blocks_over(memory.corrections.leading_to_secrets, memory.log.count):
        is_in_doubt = block not in clean and block.size not in tree.out_of_step
        if is_in_doubt and tree.get(block.size, block.slot):
            tree.overwrite(block.size, [(block.slot, PLACEHOLDER)])


def _erase_files(memory: Memory) -> None:
    redacted, bodies = memory.corrections.redacted, unerased_notes(memory)
    leftovers.scrub(memory.store, bodies, memory.marks.known.erased_digests)  # needs the text
    if edited := set(map(digest_of, bodies.values())) - memory.marks.known.erased_digests:
        _erase_details(memory, edited)  # nothing will tell of these digests afterwards
    if bodies:
        memory.store.start_log_epoch()
        erased = {
            note_id: body_without_text(body.date, "redacted", redacted[note_id].subject[:KEY_BYTES])
            for note_id, body in bodies.items()
        }
        memory.log.erase(erased)
    memory.store.migrate()
    _erase_details(memory)
    remove_traces(memory.path, list(redacted))


def _erase_details(memory: Memory, more: Set[bytes] = frozenset()) -> None:
    """Erases the details of redacted notes, and of erased texts that the log lacks."""
    digests = memory.marks.known.erased_digests | more
    texts = read_erased(memory.store_root).short_texts()
    memory.store.details.erase(lambda line: line.digest in digests or line.text_hash in texts)
    prune_command_list(memory)


def _scrub_new_leftovers(memory: Memory) -> None:
    """Scrubs the backups if they have changed: one may have been restored."""
    store, meta = memory.store, memory.state.meta
    if leftovers.fingerprint(store) == meta.leftovers_scrubbed:
        return
    bodies = {note_id: memory.log.body(note_id) for note_id in memory.corrections.redacted}
    with store.at_work():
        leftovers.scrub(store, bodies, memory.marks.known.erased_digests)
    meta.leftovers_scrubbed = leftovers.fingerprint(store)
    memory.state.commit()


def notes_to_erase(memory: Memory) -> list[int]:
    return [n for n in memory.sweeps.search() if n not in memory.corrections.redacted]
