"""`review` for a person: one key for each pair or marked note, and then the commands they chose."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import optmem_client
from optmemd.commands.arguments import Call
from optmemd.commands.context import Scope
from optmemd.commands.notes.drifted import with_new_paths
from optmemd.commands.notes.review import Review, ShownPair
from optmemd.commands.reply import Reply
from optmemd.commands.terminal.keys import SKIP, Question, walk
from optmemd.commands.terminal.style import size_of, styled
from optmemd.core.lines import format_line, name_of
from optmemd.core.results import Line
from optmemd.core.text import counted

_ALL = "-n=1000000"


class Verdict(NamedTuple):
    label: str
    argv: list[str]
    withdraws: str = ""  # a note's id


class Item(NamedTuple):
    question: str
    lines: list[Line]
    verdicts: dict[str, Verdict]  # by key


def work_through(call: Call, argv: list[str], fields: dict[str, Any]) -> Reply:
    """With no flag, it covers the global memory and this folder's project."""
    items: list[Item] = []
    for flags in ([], ["--here"]) if call.scope == Scope() else ([],):
        reply = Reply(*optmem_client.run([argv[0], "--json", _ALL, *flags, *argv[1:]], **fields))
        if reply.code:
            return reply
        listed: Review = json.loads(reply.out)
        if not flags or "project" in listed:
            items += [*map(_of_marked, listed["marked"]), *map(_of_pair, listed["pairs"])]
    if not items:
        return Reply(0, "Nothing to review.\n")

    def question_after(keys: list[str]) -> Question | None:
        for number, item, key in _in_turn(items, keys):
            if key is None:
                title = f"{number} of {len(items)}. {item.question}"
                text = styled("\n".join([title, *map(format_line, item.lines)]), size_of(1).columns)
                return Question(text, {key: each.label for key, each in item.verdicts.items()})
        return None

    print("Your verdicts are saved when you are done. Ctrl-C drops them.")
    answers = list(_in_turn(items, walk(question_after)))
    chosen = [item.verdicts[key] for _, item, key in answers if key and key != SKIP]
    replies = [Reply(*optmem_client.run(verdict.argv, **fields)) for verdict in chosen]
    saved = counted(sum(not reply.code for reply in replies), "verdict")
    out = "".join(["\n", *(reply.out for reply in replies), f"Saved {saved}.\n"])
    return Reply(any(reply.code for reply in replies), out, "".join(each.err for each in replies))


def _in_turn(items: list[Item], keys: Sequence[str]) -> Iterator[tuple[int, Item, str | None]]:
    """Each item's number and key, without the items about a note that an earlier key withdraws."""
    withdrawn, answers = set[str](), iter(keys)
    for number, item in enumerate(items, 1):
        if withdrawn.isdisjoint(map(name_of, item.lines)):
            yield number, item, (key := next(answers, None))
            if key in item.verdicts:
                withdrawn.add(item.verdicts[key].withdraws)


def _of_pair(pair: ShownPair) -> Item:
    old, new = name_of(pair["old"]), name_of(pair["new"])
    return Item(
        "Does the second note outdate or repeat the first?",
        [pair["old"], pair["new"]],
        {
            "y": Verdict("yes", ["replace", old, new], old),
            "o": Verdict("the other way round", ["replace", new, old], new),
            "f": Verdict("both are fine", ["review", "fine", old, new, "-n=0"]),
        },
    )


def _of_marked(line: Line) -> Item:
    name = name_of(line)
    verdicts = {
        "x": Verdict("retract", ["retract", name], name),
        "f": Verdict("it is fine", ["review", "fine", name, "-n=0"]),
    }
    if text := with_new_paths(line):
        verdicts["a"] = Verdict("amend its paths", ["amend", "--", name, text], name)
    return Item("This note may not hold in this checkout.", [line], verdicts)
