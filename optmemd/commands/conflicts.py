"""conflicts and resolve: blocks that two machines summarised differently."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.core.text import checked_line
from optmemd.sync.capture import Capture
from optmemd.sync.ledger import Ledger
from optmemd.sync.replica import machine_name


class Candidate(TypedDict):
    number: int
    text: str
    machine: str
    shown: bool


class Conflict(TypedDict):
    block: str
    versions: list[Candidate]


class Resolved(TypedDict):
    block: str
    text: str


def conflicts(context: Context) -> list[Conflict]:
    ledger = Ledger(context.store, machine_name())
    events = ledger.events()
    return [
        {
            "block": str(block),
            "versions": [
                {
                    "number": n,
                    "text": version.text or "",
                    "machine": version.author,
                    "shown": n == 1,
                }
                for n, version in enumerate(competing, 1)
            ],
        }
        for block in ledger.conflicts()
        # A block that was just forgotten or rewritten stays flagged until the next round.
        if len(competing := ledger.standing(block, events)) > 1
        and competing[0].text == context.store.summaries.get(block)
    ]


def resolve(
    context: Context,
    block: str,
    text: str | None = None,
    keep: int | None = None,
    allow_secret: bool = False,
) -> Resolved:
    store, target = context.store, Block.parse(block)
    if (text is None) == (keep is None):
        raise MemoError("resolve takes either --keep N or a new text.", "conflicts")
    if text is not None:
        text = checked_line(context.text(text), store.config.entry_chars, "summary", allow_secret)
    ledger = Ledger(store, machine_name())
    no_conflict = MemoError(f"{target} has no conflict.", "conflicts")
    if target not in ledger.conflicts():
        raise no_conflict
    with Capture(ledger).caught_up():
        events = ledger.events()
        texts = [version.text or "" for version in ledger.standing(target, events)]
        if len(texts) < 2:
            raise no_conflict
        if keep is not None and not 1 <= keep <= len(texts):
            raise MemoError(f"--keep must be from 1 to {len(texts)}.", "conflicts")
        chosen = text or texts[(keep or 0) - 1]
        with store.state.transaction():
            ledger.replace(target, chosen, events)
            ledger.show_winners([target])
        store.summaries.settle()
    return {"block": str(target), "text": chosen}
