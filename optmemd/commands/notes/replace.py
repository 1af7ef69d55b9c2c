"""replace: say that one note outdates or repeats another."""

from collections.abc import Sequence
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.notes.correct import finder, mending
from optmemd.commands.reply import Wording, with_request
from optmemd.core.errors import MemoError
from optmemd.core.results import Compression
from optmemd.core.text import is_number, quoted
from optmemd.memory.change import changing
from optmemd.memory.marks import corrections


class IdPair(TypedDict):
    old: int
    new: int


class Replaced(TypedDict):
    replaced: list[IdPair]
    request: Compression | None


def replace(context: Context, ids: list[str]) -> Replaced:
    pairs = pairs_of("replace", ids)
    with changing(context.memory) as change:
        context.session.require_waiting()
        corrections.replace(change, pairs, finder(context))
    return {"replaced": as_results(pairs), "request": mending(context)}


def pairs_of(verb: str, words: Sequence[str]) -> list[tuple[int, int]]:
    for word in words:
        if not is_number(word.removeprefix("#")):
            raise MemoError(f"{quoted(word)} is not a note's id. Write: {verb} OLD NEW")
    if not words or len(words) % 2:
        raise MemoError(f"{verb} takes ids in pairs, the outdated note first: {verb} OLD NEW")
    ids = [int(word.removeprefix("#")) for word in words]
    return list(dict.fromkeys(zip(ids[::2], ids[1::2], strict=True)))


def as_results(pairs: Sequence[tuple[int, int]]) -> list[IdPair]:
    return [{"old": old, "new": new} for old, new in pairs]


def render(result: Replaced, wording: Wording) -> str:
    done = "\n".join(replacements(result["replaced"], wording))
    return with_request(done, result["request"], wording)


def replacements(pairs: list[IdPair], wording: Wording) -> list[str]:
    return [f"{wording.id(pair['new'])} replaces {wording.id(pair['old'])}." for pair in pairs]
