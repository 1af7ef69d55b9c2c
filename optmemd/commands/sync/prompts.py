"""Shows the sync key to a person at a terminal, and asks one for it."""

import os
import select
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from optmemd.commands.context import Request
from optmemd.core.errors import MemoError
from optmemd.sync.format import keys

_STDIN = 0


def terminal_of(request: Request) -> TextIO | None:
    """Where to write to a person. An agent's terminal is none: it ends up in a transcript."""
    if request.harness or not os.isatty(_STDIN):
        return None
    return next((each for each in (sys.stderr, sys.stdout) if each and each.isatty()), None)


def have_saved(key: bytes, terminal: TextIO) -> None:
    """Shows a new key, and fails unless the user says that it is saved."""
    _say(
        terminal,
        f"This is the folder's recovery key:\n\n{keys.written(key)}\n\n"
        "Save it away from this machine, such as in a password manager. Your other machines ask\n"
        "for it, and without it nobody can read the folder, you included.\n"
        "Have you saved it? [y/N] ",
    )
    if _read_line().strip().lower() not in ("y", "yes"):
        raise MemoError("The key was not confirmed as saved, so it is not used. Run this again.")


def ask_for_key(folder: str, terminal: TextIO) -> bytes:
    with _unechoed():
        _say(terminal, f"{folder} is encrypted. Paste its recovery key (it will not show): ")
        text = ""
        while True:
            pasted, has_ended = _read_paste()
            _say(terminal, "\n")
            with suppress(keys.Mistyped):  # the whole key, after a part of it
                return keys.parse(pasted)
            text += pasted
            try:
                return keys.parse(text)
            except keys.Mistyped as error:
                if has_ended or not pasted.strip() or not isinstance(error, keys.Incomplete):
                    raise MemoError(f"{error} Nothing was changed. Run this again.") from None
            _say(terminal, "That is too short. Give the rest, or press Enter to stop: ")


def _say(terminal: TextIO, text: str) -> None:
    print(text, end="", file=terminal, flush=True)


def _read_line() -> str:
    """Unbuffered, so that `select` can tell whether more is waiting. Empty at the end of input."""
    return os.read(_STDIN, 4096).decode(errors="replace")


def _read_paste() -> tuple[str, bool]:
    """Gives the lines that come together, and whether the input has ended."""
    text = line = _read_line()
    while line and select.select([_STDIN], [], [], 0.05)[0]:
        text += (line := _read_line())
    return text, not line


@contextmanager
def _unechoed() -> Iterator[None]:
    before, quiet = termios.tcgetattr(_STDIN), termios.tcgetattr(_STDIN)
    quiet[3] &= ~termios.ECHO
    try:
        termios.tcsetattr(_STDIN, termios.TCSANOW, quiet)
        yield
    finally:
        with suppress(termios.error):  # the terminal may have hung up
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, before)  # no rest may reach the shell
