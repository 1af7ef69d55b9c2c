"""Blocks that two machines summarised differently, and notes that they amended differently."""

from typing import NotRequired, TypedDict

from optmemd.core.blocks import Block
from optmemd.core.errors import MemoError
from optmemd.memory.details import details_of
from optmemd.memory.lines import marked_line
from optmemd.memory.memory import Memory
from optmemd.sync.replica.capture import Capture
from optmemd.sync.replica.ledger import Events, Ledger
from optmemd.sync.replica.replica import machine_name


class Candidate(TypedDict):
    number: int
    text: str
    machine: str
    shown: bool
    which: NotRequired[str]  # tells machines of one name apart


class Conflict(TypedDict):
    block: str  # or a note's id
    versions: list[Candidate]


def conflicts(memory: Memory) -> list[Conflict]:
    ledger, events = Ledger(memory, machine_name()), Events(memory)
    found: list[Conflict] = []
    for block in memory.state.versions.conflicts():
        competing = ledger.standing(block, events)
        # A block that was just forgotten or rewritten stays flagged until the next round.
        if len(competing) > 1 and competing[0].text == memory.summaries.get(block):
            candidates = [
                Candidate(number=n, text=version.text or "", machine=version.author, shown=n == 1)
                for n, version in enumerate(competing, 1)
            ]
            _tell_apart(memory, candidates, list(map(memory.state.versions.seq_of, competing)))
            found.append({"block": memory.id_of(block), "versions": candidates})
    return found + [_rival_amendments(memory, note_id) for note_id in memory.corrections.rivals]


def _rival_amendments(memory: Memory, note_id: int) -> Conflict:
    candidates, rivals = [], memory.corrections.rivals[note_id]
    for number, rival in enumerate(rivals, 1):
        text = marked_line(memory, rival)["text"]
        details = details_of(memory, rival)
        machine = details.get("author") or details.get("machine") or "unknown"
        candidates.append(Candidate(number=number, text=text, machine=machine, shown=True))
    are_direct = set(rivals) == set(memory.corrections.successors[note_id])
    _tell_apart(memory, candidates, rivals, may_be_ours=are_direct)
    return {"block": memory.id_of(note_id), "versions": candidates}


def _tell_apart(
    memory: Memory, candidates: list[Candidate], arrivals: list[int], may_be_ours: bool = True
) -> None:
    """Our own text arrived first: written later, it would have replaced the others."""
    in_order = sorted(candidates, key=lambda each: arrivals[each["number"] - 1])
    for name in {each["machine"] for each in candidates}:
        namesakes = [each for each in in_order if each["machine"] == name]
        peers = sum(peer.name == name for peer in memory.state.folder.peers().values())
        one_is_ours = may_be_ours and name == machine_name() and 0 < peers < len(namesakes)
        for position, each in enumerate(namesakes if len(namesakes) > 1 else [], 1):
            if one_is_ours and position == 1:
                each["which"] = "this machine"
            elif one_is_ours and len(namesakes) == 2:
                each["which"] = "the other machine"
            else:
                each["which"] = f"{position} of {len(namesakes)} to arrive here"


def resolve(memory: Memory, block: Block, choice: int | str) -> str:
    """`choice` is a candidate's number, or a new text. Gives the text that now stands.

    The summaries above it go, since any machine may have written them from a rejected text.
    """
    no_conflict = MemoError(f"{memory.id_of(block)} has no conflict.", "conflicts")
    if block not in memory.state.versions.conflicts():
        raise no_conflict
    ledger = Ledger(memory, machine_name())
    with Capture(ledger).caught_up() as change:
        events = Events(memory)
        texts = [version.text or "" for version in ledger.standing(block, events)]
        if len(texts) < 2:
            raise no_conflict
        if isinstance(choice, int) and not 1 <= choice <= len(texts):
            raise MemoError(f"--keep must be from 1 to {len(texts)}.", "conflicts")
        chosen = texts[choice - 1] if isinstance(choice, int) else choice
        ledger.add_version(block, chosen, events)
        ledger.show_winners(change, [block])
        if block.parent.end <= memory.log.count:
            change.forget(block.parent)
    return chosen
