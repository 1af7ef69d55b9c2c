"""Runs a regular expression over the log, under a time limit."""

import re
import signal
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from optmemd.core.errors import MemoError
from optmemd.core.records import NOTE_WIDTH
from optmemd.store.log import Log

MAX_PATTERN_CHARS = 10_000
STALL_SECONDS = 4  # for one chunk of the log, so that a large log is no reason to fail


def compiled(regex: str) -> re.Pattern[str]:
    if len(regex) > MAX_PATTERN_CHARS:
        raise MemoError(f"The regex is over {MAX_PATTERN_CHARS} characters. Shorten it.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(regex, re.IGNORECASE)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise MemoError(f"Bad regex: {error}. Put \\ before a literal ( [ * + or ?.") from None


def scan(log: Log, pattern: re.Pattern[str], keep: int) -> tuple[int, list[int]]:
    """The number of matching notes, and the ids of the newest `keep`."""
    total, newest = 0, deque[int](maxlen=keep)
    with _time_limit() as restart_clock:
        for first, chunk in log.file.chunks(0, log.count):
            restart_clock()
            for note_id, at in enumerate(range(0, len(chunk), NOTE_WIDTH), first):
                line = chunk[at : at + NOTE_WIDTH - 1].rstrip(b" ").decode(errors="replace")
                if pattern.search(line):
                    total += 1
                    newest.append(note_id)
    return total, list(newest)


@contextmanager
def _time_limit() -> Iterator[Callable[[], object]]:
    """Only a signal interrupts a match, so this must run on a process's main thread."""

    def give_up(*_: object) -> None:
        raise MemoError(
            f"The regex was stopped after {STALL_SECONDS} s: it backtracks too much. Simplify it, "
            "above all nested repeats such as (a+)+."
        )

    previous = signal.signal(signal.SIGALRM, give_up)
    try:
        yield lambda: signal.alarm(STALL_SECONDS)
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)
