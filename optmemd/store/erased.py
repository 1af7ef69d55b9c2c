"""ERASED.txt: the hashes of what was erased, kept once for all of a store's memories.

A text is erased under every date. A note is erased under its own date alone.
"""

from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.keys import KEY_BYTES, SHORT_BYTES, short_digests, text_digest, why_without_text
from optmemd.core.records import Body
from optmemd.machine import paths
from optmemd.machine.disk import Disk, Signature, signature
from optmemd.machine.lock import locked

_VERSION = b"1"
_LOCK_SECONDS = 5


class Erased(NamedTuple):
    texts: Set[bytes] = frozenset()  # from `text_digest`
    notes: Set[bytes] = frozenset()  # short digests

    def holds(self, body: Body) -> bool:
        """Whether this record still has a text that it must not have."""
        is_named = text_digest(body.text) in self.texts
        if self.notes and not is_named:
            is_named = not self.notes.isdisjoint(short_digests(body))
        return is_named and not why_without_text(body)

    def short_texts(self) -> set[bytes]:
        return {digest[:SHORT_BYTES] for digest in self.texts}

    def covers(self, other: "Erased") -> bool:
        return other.texts <= self.texts and other.notes <= self.notes

    def lines(self) -> list[str]:
        texts = (f"text {digest.hex()}" for digest in sorted(self.texts))
        return [*texts, *(f"note {digest.hex()}" for digest in sorted(self.notes))]


def erased_from(lines: Iterable[str]) -> Erased:
    """The reverse of `Erased.lines`. Skips what is damaged, or what a later release wrote."""
    found: dict[tuple[str, int], set[bytes]] = {}
    for line in lines:
        with suppress(ValueError):
            kind, digest = line.split()
            found.setdefault((kind, len(digest) // 2), set()).add(bytes.fromhex(digest))
    return Erased(found.get(("text", KEY_BYTES), set()), found.get(("note", SHORT_BYTES), set()))


def read_erased(root: str) -> Erased:
    return _cached(root, signature(paths.erased(root)))


def add_erased(root: str, more: Erased, disk: Disk) -> None:
    with adding_erased(root, more, disk):
        pass


@contextmanager
def adding_erased(root: str, more: Erased, disk: Disk) -> Iterator[None]:
    """Durable on entry, and taken back if the block fails.

    The store counts as unswept until every memory has been looked at.
    """
    if (known := read_erased(root)).covers(more):
        yield
        return
    new = Erased(more.texts - known.texts, more.notes - known.notes)
    lines = b"".join(b"%s %s\n" % (_VERSION, line.encode()) for line in new.lines())
    with locked(paths.erased_lock(root), _LOCK_SECONDS):
        disk.publish(paths.unswept_marker(root), [])
        with open(disk.open_for_writing(paths.erased(root)), "rb", buffering=0) as file:
            fd, before = file.fileno(), file.read()
            try:
                is_torn = before[-1:] not in (b"", b"\n")
                disk.write(fd, b"\n" * is_torn + lines, len(before))
                disk.sync(fd)
                disk.sync_folder(root)
                yield
            except (MemoError, OSError):
                with suppress(OSError):
                    disk.truncate(fd, len(before))
                raise


@lru_cache(maxsize=4)
def _cached(root: str, found: Signature | None) -> Erased:
    lines = []
    with suppress(FileNotFoundError), open(paths.erased(root), "rb") as file:
        lines = file.read().removeprefix(b"\xef\xbb\xbf").splitlines()
    known = (words[1:] for words in map(bytes.split, lines) if words[:1] == [_VERSION])
    return erased_from(b" ".join(words).decode(errors="replace") for words in known)
