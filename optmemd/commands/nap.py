"""nap: ask for a summary to write, or store one."""

from typing import Literal, TypedDict

from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.text import checked_line
from optmemd.summaries import due
from optmemd.summaries.requests import Compression, next_single


class Answered(TypedDict):
    block: str
    outcome: Literal["saved", "settled"]


class Nap(TypedDict):
    answers: list[Answered]
    request: Compression | None


def nap(context: Context, answers: list[str]) -> Nap:
    store = context.store
    if not answers:
        return {"answers": [], "request": next_single(store)}
    if len(answers) != 2:
        raise MemoError('nap takes a block and one quoted line: nap a-b "<your line>".', "nap")
    block = Block.parse(answers[0])
    with context.writing():
        if store.summaries.get(block):
            request = next_single(store)
            settled: list[Answered] = [{"block": str(block), "outcome": "settled"}]
            return {"answers": settled if request else [], "request": request}
        if not due.can_build(store, block):
            if not store.summaries.missing_count():
                return {"answers": [], "request": None}
            raise MemoError(f"Wrong block: what {block} is built from does not exist yet.", "nap")
        text = checked_line(context.text(answers[1]), store.config.entry_chars, "summary")
        store.summaries.put({block: text})
        return {
            "answers": [{"block": str(block), "outcome": "saved"}],
            "request": next_single(store),
        }
