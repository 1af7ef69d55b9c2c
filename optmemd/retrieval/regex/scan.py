"""Runs a regular expression over the log, under a time limit."""

import re
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress, count
from operator import itemgetter

from optmemd.core.errors import MemoError
from optmemd.core.records import NOTE_WIDTH
from optmemd.retrieval.index.log_index import lines_of
from optmemd.retrieval.regex.literals import plain_text
from optmemd.store.log import Log

MAX_PATTERN_CHARS = 10_000
STALL_SECONDS = 4  # for one chunk of the log, so that a large log is no reason to fail
_CHUNK_RECORDS = 512  # stays in the processor's cache
# Those beyond the end of a short chunk are empty.
_PADDED_LINES = itemgetter(
    *(slice(n * NOTE_WIDTH, (n + 1) * NOTE_WIDTH - 1) for n in range(_CHUNK_RECORDS))
)


def compiled(regex: str) -> re.Pattern[str]:
    if len(regex) > MAX_PATTERN_CHARS:
        raise MemoError(f"The regex is over {MAX_PATTERN_CHARS} characters. Shorten it.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(regex, re.IGNORECASE)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise MemoError(f"Bad regex: {error}. Put \\ before a literal ( [ * + or ?.") from None


def scan(log: Log, pattern: re.Pattern[str], candidates: Sequence[int], start: int) -> list[int]:
    """The matching notes among `candidates`, and among all from `start` on."""
    found: list[int] = []
    hits_in = _matcher(pattern)
    with _time_limit() as restart_clock:
        for at in range(0, len(candidates), _CHUNK_RECORDS):
            restart_clock()
            ids = candidates[at : at + _CHUNK_RECORDS]
            found += compress(ids, hits_in(b"".join(map(log.file.read, ids))))
        for first in range(start, log.count, _CHUNK_RECORDS):
            restart_clock()
            records = log.file.read(first, min(_CHUNK_RECORDS, log.count - first))
            found += compress(count(first), hits_in(records))
    return found


def _matcher(pattern: re.Pattern[str]) -> Callable[[bytes], Iterable[object]]:
    """Tells for each record of a chunk whether it matches.

    Ignoring case, `re` tries every position of a line, so `in` finds plain text five times as fast.
    """
    text = plain_text(pattern.pattern)
    if not text or text[-1].isspace():  # which could match the padding
        return lambda records: map(pattern.search, lines_of(records))

    def search_decoded(line: str) -> object:
        """A few letters outside ASCII, such as the Kelvin sign, equal ones within."""
        return pattern.search(line.encode("latin-1").decode(errors="replace"))

    return lambda records: [
        text in line or (text in line.lower() if line.isascii() else search_decoded(line))
        for line in _PADDED_LINES(records.decode("latin-1"))  # one character for each byte
    ]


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
