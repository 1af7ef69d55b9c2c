"""Finds the records in a log whose bytes have shifted, and works out their ids. Pure."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from optmemd.core.records import NOTE_WIDTH, Body, body_of, salvaged

_LINE = NOTE_WIDTH - 1
_HEAD = re.compile(rb"#(0|[1-9]\d{0,11}) ")
_FULL_HEAD = re.compile(rb"#\d{1,12} \d{4}-\d\d-\d\d ")
_ZEROS = re.compile(rb"\0{2,}")
_HEAD_AFTER_PADDING = re.compile(rb"(?<=  .)(?=#\d{1,12} \d{4}-\d\d-\d\d )", re.DOTALL)
_LARGEST_GAP = 100_000  # a jump beyond the lost bytes by more than this is a damaged id
_RUNS_COMPARED = 64


class Piece(NamedTuple):
    raw: bytes  # without its line ending
    is_cut: bool = False  # by zeros, or by the next record
    zeros_before: int = 0

    @property
    def claim(self) -> int | None:
        head = _HEAD.match(self.raw)
        return int(head[1]) if head else None

    def body(self) -> Body:
        record = self.raw.ljust(_LINE)[:_LINE] + b"\n"
        if len(self.raw.rstrip(b" ")) > _LINE or self.is_cut and not self.raw[:-1].endswith(b" "):
            return salvaged(record, is_whole=False)
        return body_of(record, self.claim or 0)


class Run(NamedTuple):
    """Pieces in a row whose ids follow each other."""

    start: int  # position among the pieces
    first_id: int
    length: int


def pieces_in(lines: Iterable[bytes]) -> Iterator[Piece]:
    """Skips what holds no text. `lines` keep their endings."""
    zeros, held = 0, b""
    for line in lines:
        if held and len(held) + len(line) == NOTE_WIDTH and not _FULL_HEAD.match(line):
            line, held = held[:-1] + b" " + line, b""  # a byte that turned into a newline
        for whole in (held, line) if held else (line,):
            held = b""
            if whole is line and len(line) < NOTE_WIDTH and line.endswith(b"\n"):
                held = line
                continue
            for piece in _split(whole.removeprefix(b"\xef\xbb\xbf")):
                zeros += piece.zeros_before
                if piece.raw.strip():
                    yield piece._replace(zeros_before=zeros)
                    zeros = 0
    if held.strip():
        yield from (piece for piece in _split(held) if piece.raw.strip())


def _split(line: bytes) -> Iterator[Piece]:
    if len(line) == NOTE_WIDTH and line.endswith(b" \n") and b"\0\0" not in line:
        yield Piece(line[:-1])
        return
    line = line.removesuffix(b"\n").removesuffix(b"\r")
    parts, runs = _ZEROS.split(line), [0, *map(len, _ZEROS.findall(line))]
    for number, (part, zeros) in enumerate(zip(parts, runs, strict=True), 1):
        records = _unmerged(part)
        for at, raw in enumerate(records, 1):
            yield Piece(raw, at < len(records) or number < len(parts), zeros if at == 1 else 0)


def _unmerged(part: bytes) -> list[bytes]:
    """Where a newline is gone. An undamaged record is known by its width from the end."""
    if len(part) > _LINE and _FULL_HEAD.match(part[-_LINE:]):
        return [*_unmerged(part[:-_LINE]), part[-_LINE:]]
    return _HEAD_AFTER_PADDING.split(part) if len(part) > _LINE + 8 else [part]


def trusted_runs(pieces: Iterable[Piece]) -> list[Run]:
    """The most pieces whose ids rise. The others' ids are damaged, or were given twice."""
    runs: list[Run] = []
    total, zeros, is_aligned = 0, 0, True
    for total, piece in enumerate(pieces, 1):
        zeros += piece.zeros_before
        is_aligned = is_aligned and not zeros and len(piece.raw) == _LINE
        claim, last = piece.claim, runs[-1] if runs else None
        if claim is None or claim > total + zeros // NOTE_WIDTH + _LARGEST_GAP:
            continue
        if last and (last.start + last.length, last.first_id + last.length) == (total - 1, claim):
            runs[-1] = last._replace(length=last.length + 1)
        else:
            runs.append(Run(total - 1, claim, 1))
    if is_aligned and runs and runs[-1].start == total - 1 and _looks_mistyped(runs[-1]):
        runs.pop()
    return _heaviest_chain(runs)


def _looks_mistyped(last: Run) -> bool:
    """Nothing follows the last record to contradict it, so one wrong digit is taken for that."""
    claimed, position = str(last.first_id), str(last.start)
    follows_a_deleted_line = last.first_id == last.start + 1
    differences = sum(map(str.__ne__, claimed, position))
    return len(claimed) == len(position) and differences == 1 and not follows_a_deleted_line


class _Chain(NamedTuple):
    pieces: int
    drift: int  # the less ids jump against positions, the better; negated
    last: Run
    before: "_Chain | None"


def _heaviest_chain(runs: Sequence[Run]) -> list[Run]:
    chains = [_Chain(0, 0, Run(0, 0, 0), None)]
    best = chains[0]
    for run in runs:
        options = []
        for chain in (best, *chains[-_RUNS_COMPARED:]):
            overlap = max(chain.last.first_id + chain.last.length - run.first_id, 0)
            if overlap < run.length:
                kept = Run(run.start + overlap, run.first_id + overlap, run.length - overlap)
                jump = abs(run.first_id - run.start - chain.last.first_id + chain.last.start)
                options.append(_Chain(chain.pieces + kept.length, chain.drift - jump, kept, chain))
        if options:
            chains.append(max(options, key=lambda chain: chain[:2]))
            best = max(best, chains[-1], key=lambda chain: chain[:2])
    chosen, link = [], best
    while link.before:
        chosen.append(link.last)
        link = link.before
    return chosen[::-1]


def placed(
    pieces: Iterable[Piece], runs: Sequence[Run]
) -> Iterator[tuple[int | None, Piece | None]]:
    """Every id in order, with its piece or None; and, under no id, pieces that have no place."""
    ahead, next_id, loose = iter(runs), 0, list[Piece]()
    run = next(ahead, None)
    for position, piece in enumerate(pieces):
        if run and position >= run.start + run.length:
            run = next(ahead, None)
        if not run or position < run.start:
            loose.append(piece)
            continue
        note_id = run.first_id + position - run.start
        if loose or next_id < note_id:
            yield from _filling(range(next_id, note_id), loose)
        yield note_id, piece
        next_id, loose = note_id + 1, []
    last = [piece for piece in loose if _has_date(piece) or len(piece.raw) == _LINE]
    yield from enumerate(last, next_id)


def _filling(free: range, loose: list[Piece]) -> Iterator[tuple[int | None, Piece | None]]:
    if len(loose) > len(free):  # the remains of a neighbour's text are in the backup
        loose = [piece for piece in loose if _has_date(piece)]
    # What follows a zeroed run is the end of the last record in it.
    skipped = max(len(free) - len(loose), 0) if loose and loose[0].zeros_before else 0
    for at, note_id in enumerate(free, -skipped):
        yield note_id, loose[at] if 0 <= at < len(loose) else None
    yield from ((None, piece) for piece in loose[len(free) :])


def _has_date(piece: Piece) -> bool:
    return bool(re.search(rb"\d{4}-\d\d-\d\d", piece.raw[:32]))
