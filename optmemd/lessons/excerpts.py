"""Finds the moments of a session that may hold a lesson, and rates each from 0 to 1."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from optmemd.core.keys import hashed
from optmemd.lessons.judge import command_key, worth_of
from optmemd.lessons.passages import (
    CHOICE,
    DISCOVERY,
    ENVIRONMENT,
    Part,
    error_lines,
    insight_of,
    main_words,
    sentences_of,
    words_of,
)
from optmemd.lessons.steps import Kind, Step

_LEAST_OF_A_FIX = 0.3
_LEAST_OF_A_REMARK = 0.2  # by the judge. A reader sorts out what a reminder must not bring up
_STRETCH, _LONGEST_STRETCH = 1000, 3000  # steps that are held at once
_REACH = 25  # steps from a failure to its next try
_FEW_WORDS = 6
_POINTS_BACK = re.compile(r"(?i)\W*(?:no|nope|yes|yeah|yep|ok|okay|right|that|this|it|option)\b")
_ASSENT = re.compile(
    r"(?i)\W*(?:yes|yeah|yep|ok|okay|agreed|fine|sure|right|good|fair|makes sense|sounds good"
    r"|do (?:it|that)|go|let'?s|option)\b"
)
_SLIP = re.compile(  # in the code, where its fix is plain to see
    r"(?i)assert|expected|syntax ?error|name ?error|type ?error|attribute ?error|reference ?error"
    r"|cannot import name"
    r"|undefined|not defined|unused|typo|mismatched types|\bTS\d{4}|\b[EFW]\d{3}\b|would reformat"
)
_SETTINGS_FILE = re.compile(
    r"(?i)(?:^|/)\.\w[^/]*$|\.(?:toml|ya?ml|ini|cfg|conf|env|lock|properties|gradle)$|config"
    r"|(?:docker|make|just)file|package\.json|requirements"
)
_WRITES = re.compile(r"\bsed -i|\b(?:cat|echo|printf)\b[^|;&]*[^2]> ?[\w.~]")
_CHANGES = re.compile(rf"\b(?:export|unset) |{_WRITES.pattern}")  # though it runs no program
_OPTION = re.compile(r"--?[A-Za-z].*|\w+=.*")
_ONLY_SELECTS = re.compile(r"-[qvxksn]+|--(?:verbose|quiet|tb|lf|fix|write|run)\b.*")


class Excerpt(NamedTuple):
    worth: float
    parts: list[Part]
    date: str
    gist: str  # the hash of its main words, which a repeat shares


def excerpts_in(steps: Iterable[Step]) -> Iterator[Excerpt]:
    for stretch in _stretches(steps):
        fixes = list(_fixes(stretch))
        told = {part.step for fix in fixes for part in fix.parts}
        yield from fixes
        for position, step in enumerate(stretch):
            found = None
            if step.kind == "user":
                found = _remark(stretch, position)
            elif step.kind == "agent" and (step not in told or CHOICE.search(step.text.lower())):
                found = _decision(stretch, position)
            elif step.kind == "revert":
                found = _revert(step)
            if found and not _was_noted(stretch, position):
                yield found


def _stretches(steps: Iterable[Step]) -> Iterator[list[Step]]:
    """Each begins with the last step of the one before, which may be what the user answers."""
    stretch: list[Step] = []
    for step in steps:
        if len(stretch) >= (_STRETCH if step.kind == "user" else _LONGEST_STRETCH):
            yield stretch
            stretch = stretch[-1:]
        stretch.append(step)
    yield stretch


def _rest_of_turn(steps: Sequence[Step], position: int) -> Iterator[Step]:
    for at in range(position + 1, len(steps)):
        if steps[at].kind == "user":
            return
        yield steps[at]


def _was_noted(steps: Sequence[Step], position: int) -> bool:
    """Whether the agent went on to save a note, or had just done so.

    The memory then has the lesson, or the user has since withdrawn or erased it.
    """
    just_before = steps[position - 1 : position] if steps[position].kind == "agent" else []
    return any(step.kind == "saved" for step in (*just_before, *_rest_of_turn(steps, position)))


def _first(kind: Kind, steps: Iterable[Step]) -> list[Step]:
    return next(([step] for step in steps if step.kind == kind), [])


def _excerpt(worth: float, parts: list[Part], main: Step, gist: str) -> Excerpt:
    words = " ".join(main_words(gist))  # in their order: "npm, not pnpm" can be turned round
    return Excerpt(min(worth, 1), parts, main.date, hashed(b"gist", words.encode()).hex())


def _remark(steps: Sequence[Step], position: int) -> Excerpt | None:
    """A user's correction, rule or fact. It may be one sentence of a long message."""
    message = steps[position]
    if (rating := worth_of(message.text)) < _LEAST_OF_A_REMARK:
        return None
    before = _first("agent", reversed(steps[max(position - 5, 0) : position]))
    is_brief = len(words_of(message.text)) < _FEW_WORDS
    if is_brief or _POINTS_BACK.match(message.text):
        reply = _first("agent", _rest_of_turn(steps, position)) if is_brief else []
        parts = [*_parts(before, 240), Part(message, 700), *_parts(reply, 200)]
    else:
        parts = [*_parts(before if rating > 0.5 else [], 120), Part(message, 700)]
    is_only_a_pointer = len(words_of(message.text)) < 3
    gist = " ".join(step.text for step in [message, *(before if is_only_a_pointer else [])])
    return _excerpt(0.15 + 0.8 * rating, parts, message, gist)


def _decision(steps: Sequence[Step], position: int) -> Excerpt | None:
    """What the agent chose or found out, with its reason; and the user's answer, if that agrees."""
    statement = steps[position]
    if insight_of(statement.text) < 2:
        return None
    sentences = sentences_of(statement.text)
    insight = max(insight_of(" ".join(sentences[at : at + 3])) for at in range(len(sentences)))
    following = _first("user", steps[position + 1 : position + 2])
    assent = [step for step in following if _ASSENT.match(step.text)]
    asked = _first("user", reversed(steps[max(position - 6, 0) : position]))
    question = [step for step in asked if "?" in step.text]
    insight += 0.5 * bool(assent) + 0.5 * bool(question)
    if insight < 3:
        return None
    parts = [*_parts(question, 140), Part(statement, 480), *_parts(assent, 160)]
    return _excerpt(insight / 8, parts, statement, statement.text)


def _revert(commit: Step) -> Excerpt | None:
    """One that gives no reason says only what the history does."""
    reason = re.sub(r'(?i)\Arevert:? ".*"', "", commit.text)
    if len(words_of(reason)) < 3:
        return None
    return _excerpt(0.65, [Part(commit, 600)], commit, commit.text)


def _fixes(steps: Sequence[Step]) -> Iterator[Excerpt]:
    retries: set[int] = set()
    for position, step in enumerate(steps):
        if step.error is not None and position not in retries and command_key(step.text):
            tries = _tries(steps, position)
            retries.update(tries)
            if (fix := _fix(steps, tries)) and not _was_noted(steps, tries[-1]):
                yield fix


def _tries(steps: Sequence[Step], first: int) -> list[int]:
    """The positions of a failed command and its retries, up to the one that worked, if any did.

    Without such a retry, the next command that worked may have been another way to the same end.
    """
    key, words = command_key(steps[first].text), set(steps[first].text.split())
    tries, other_way = [first], list[int]()
    for position in range(first + 1, len(steps)):
        step = steps[position]
        if position > tries[-1] + _REACH:
            break
        if step.kind != "command" or not (its_key := command_key(step.text)):
            continue
        if its_key == key or 2 * len(words & set(step.text.split())) > len(words):
            if step.error is None and _is_tried_again(steps[first], steps[position : position + 7]):
                continue  # as `compose down` comes before `compose up`
            tries.append(position)
            other_way = []
            if step.error is None:
                break
        elif step.error is None and not other_way and position <= tries[-1] + 6:
            other_way = [position]
    return tries + other_way


def _is_tried_again(failure: Step, following: Sequence[Step]) -> bool:
    """Whether the whole command comes again among these steps, and not as the first."""
    words = set(failure.text.split())
    is_retry = [step.kind == "command" and words <= set(step.text.split()) for step in following]
    return any(is_retry) and not is_retry[0]


def _fix(steps: Sequence[Step], tries: list[int]) -> Excerpt | None:
    failure, success = steps[tries[0]], steps[tries[-1]]
    if success.error is not None:
        return None
    between = steps[tries[0] + 1 : tries[-1]]
    ran = [step for step in between if step.kind == "command" and step.error is None]
    ran = [step for step in ran if command_key(step.text) or _CHANGES.search(step.text)]
    edits = list({step.text: step for step in between if step.kind == "edit"}.values())
    hints = [step for step in between if step.kind == "user"][-1:]
    said = [step for step in between if step.kind == "agent"]
    said_after = [step for step in _rest_of_turn(steps, tries[-1]) if step.kind == "agent"][:3]
    error = error_lines(failure.error or "", 240)
    subject = words_of(f"{error} {success.text}")

    def bearing(step: Step) -> float:
        return insight_of(step.text) + min(len(words_of(step.text) & subject), 6) / 2

    explanations = [max(each, key=bearing) for each in (said, said_after) if each]
    explanation = " ".join(step.text for step in explanations).lower()
    written = [*edits, *(step for step in ran if _WRITES.search(step.text))]
    changed_code = any(not _SETTINGS_FILE.search(step.text) for step in written)
    signs = [
        (0.25, ENVIRONMENT.search(error.lower())),
        (0.25, not changed_code),
        (0.2, (ran and not changed_code) or _has_new_options(failure.text, success.text)),
        (0.1, ran and changed_code),
        (0.2, DISCOVERY.search(explanation)),
        (0.1, ENVIRONMENT.search(explanation)),
        (0.1, insight_of(explanation) >= 2),
        (0.1, hints),
        (0.1, len(tries) > 2),
        (0.1, len(tries) > 3),
        (-0.1, command_key(failure.text) != command_key(success.text)),
        (-0.2, changed_code and _SLIP.search(error)),
    ]
    worth = 0.1 + sum(weight for weight, holds in signs if holds)
    if round(worth, 2) < _LEAST_OF_A_FIX:
        return None
    shown = {*ran[-3:], *edits[-3:], *hints, *explanations}
    middle = [step for step in dict.fromkeys(between) if step in shown]
    after = [step for step in explanations if step in said_after and bearing(step) >= 1]
    parts = [Part(failure, 240), *_parts([*middle, success, *after], 300)]
    gist = re.sub(r"\w*\d\w*", "", f"{command_key(failure.text)} {error}")
    return _excerpt(0.85 * worth + 0.05, parts, success, gist)


def _has_new_options(failed: str, worked: str) -> bool:
    new = set(worked.split()) - set(failed.split())
    return any(_OPTION.fullmatch(word) and not _ONLY_SELECTS.fullmatch(word) for word in new)


def _parts(steps: Iterable[Step], room: int) -> list[Part]:
    return [Part(step, room) for step in steps]
