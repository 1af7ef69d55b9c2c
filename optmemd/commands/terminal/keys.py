"""Takes a person through a list, with one key for each item."""

import os
import sys
import termios
import tty
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

SKIP, _BACK, _DONE = "n", "u", "q"
_ALSO = {" ": SKIP, "\n": SKIP, "\r": SKIP, "\x7f": _BACK, "\x1b": _DONE, "\x04": _DONE, "": _DONE}
_STDIN = 0


class Question(NamedTuple):
    text: str  # ready to print
    choices: Mapping[str, str]  # a key, and what it does


def walk(question_after: Callable[[list[str]], Question | None]) -> list[str]:
    """Gives the keys chosen, in order. Nothing is done meanwhile, so each can be taken back.

    `question_after` is given the keys so far, and gives None when it has no more to ask.
    """
    chosen: list[str] = []
    with _single_keys():
        while (question := question_after(chosen)) or chosen:
            text, choices = question or ("That was the last.\n", {})
            choices = {**choices, SKIP: "next"} if question else {}
            choices |= {_BACK: "undo"} if chosen else {}
            choices[_DONE] = "done"
            key = _ask(text, choices)
            if key == _DONE:
                break
            chosen = chosen[:-1] if key == _BACK else [*chosen, key]
    return chosen


def _ask(text: str, choices: Mapping[str, str]) -> str:
    legend = "  ".join(f"[{key}] {meaning}" for key, meaning in choices.items())
    print(f"\n{text}{legend} ", end="", flush=True)
    while True:
        # An arrow key or a paste comes as several bytes at once, and so chooses nothing.
        typed = os.read(_STDIN, 4096).decode(errors="replace").lower()
        key = _ALSO.get(typed, typed)
        if key == SKIP and SKIP not in choices and typed != SKIP:
            key = _DONE  # Enter, at the end
        if key in choices:
            print(key, flush=True)
            return key


@contextmanager
def _single_keys() -> Iterator[None]:
    sys.stdout.flush()
    before = termios.tcgetattr(_STDIN)
    try:
        tty.setcbreak(_STDIN)  # it drops what was typed ahead
        yield
    finally:
        with suppress(termios.error):  # the terminal may have hung up
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, before)
