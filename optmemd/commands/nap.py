"""nap: ask for summaries to write, or store them."""

from typing import Literal, TypedDict

from optmemd.commands.context import Context
from optmemd.core.blocks import LARGEST_FROM_NOTES, Block
from optmemd.core.errors import MemoError
from optmemd.core.text import checked_line, quoted
from optmemd.memory.joining import joined
from optmemd.memory.leases import holder_of, open_leases
from optmemd.memory.offers import is_eager
from optmemd.memory.requests import Compression

_PLACEHOLDER = "<your line>"


class Answered(TypedDict):
    block: str
    outcome: Literal["saved", "settled", "refused"]
    error: str | None


class Nap(TypedDict):
    answers: list[Answered]
    request: Compression | None


def nap(
    context: Context, answers: list[str], batch: bool = False, allow_secret: bool = False
) -> Nap:
    store, asker = context.store, context.asker()
    if not answers:
        return {"answers": [], "request": asker.batch() if batch else asker.single()}
    pairs, is_single = _pairs(context, answers), len(answers) == 2
    with context.writing():
        results, blocks = _store_answers(context, pairs, is_single, allow_secret)
        with open_leases(store.path) as leases:
            was_batch = any(leases[block].kind == "batch" for block in blocks if block in leases)
            leases.release(blocks)
        if batch:
            request = asker.batch()
        elif (was_batch or not is_single) and not is_eager():
            request = asker.unprompted()
        else:
            request = asker.single(insist=False)
    return {"answers": results, "request": request}


def _pairs(context: Context, answers: list[str]) -> list[tuple[str, str]]:
    if answers == ["-"]:
        lines = [line.split(None, 1) for line in context.text("-").split("\n") if line.strip()]
        if not lines:
            raise MemoError("stdin is empty. Send one line per block: a-b, a space, the summary.")
        return [(name.removesuffix(":"), _unquoted("".join(text))) for name, *text in lines]
    if len(answers) % 2:
        raise MemoError('nap takes pairs of a block and one quoted line: a-b "<your line>".', "nap")
    return [
        (name, context.text(text)) for name, text in zip(answers[::2], answers[1::2], strict=True)
    ]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text.count('"') == 2 and text[0] == text[-1] == '"' else text


def _store_answers(
    context: Context, pairs: list[tuple[str, str]], is_single: bool, allow_secret: bool
) -> tuple[list[Answered], list[Block]]:
    """A bad pair fails alone."""
    store, results = context.store, list[Answered]()
    texts: dict[Block, str] = {}
    blocks, any_due = [], store.summaries.missing_count() > 0
    for name, text in pairs:
        try:
            blocks.append(block := Block.parse(name))
            stored = store.summaries.get(block)
            settled = block in texts or stored and stored != joined(store, block)
            if is_single and not any_due and (settled or block.end > store.log.count):
                continue
            if not settled:
                _require_answerable(context, block, text, texts)
                texts[block] = checked_line(text, store.config.entry_chars, "summary", allow_secret)
            outcome: Literal["saved", "settled"] = "settled" if settled else "saved"
            results.append({"block": str(block), "outcome": outcome, "error": None})
        except MemoError as error:
            if is_single:
                raise
            shown = quoted(name)[1:-1]
            results.append({"block": shown, "outcome": "refused", "error": str(error)})
    over_joins = {block: texts.pop(block) for block in list(texts) if store.summaries.get(block)}
    store.summaries.replace(over_joins)
    store.summaries.put(texts)
    return results, blocks


def _require_answerable(
    context: Context, block: Block, text: str, alongside: dict[Block, str]
) -> None:
    store = context.store
    halves = block.halves() if block.size > LARGEST_FROM_NOTES else ()
    if block.end > store.log.count or not all(
        half in alongside or store.summaries.get(half) for half in halves
    ):
        raise MemoError(f"Wrong block: what {block} is built from does not exist yet.", "nap")
    if text.strip() == _PLACEHOLDER:
        raise MemoError(f"Write your summary in place of {_PLACEHOLDER}.")
    if store.summaries.is_stale(block, holder_of(context.request.caller)):
        raise MemoError(
            f"Notes under {block} were corrected or erased since it was offered, so this answer "
            "is out of date. Ask for the block again.",
            "nap",
        )
