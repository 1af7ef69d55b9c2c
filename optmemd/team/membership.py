"""What a member keeps beside the team's memory: which team it is, and how far it was followed."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.machine.disk import Disk
from optmemd.memory.memory import Memory
from optmemd.store.hints import read_hint, write_hint
from optmemd.team.branch import Branch

_VERSION = 1

T = TypeVar("T")


class Membership(NamedTuple):
    """TEAM.json. It is small, since every hook reads it."""

    address: str  # of the remote
    tip: str = ""  # that the memory mirrors
    clone: str = ""  # the stamp of the repository in which that was found
    tip_time: int = 0
    passed: tuple[str, ...] = ()  # tips that other clones still have, and that are no news
    refused: str = ""  # a later tip that could not be read
    problem: str = ""  # why

    def is_news(self, tip: str, clone: str) -> bool:
        is_stale = tip in self.passed and clone != self.clone
        return tip not in ("", self.tip, self.refused) and not is_stale


class Entry(NamedTuple):
    """Of a note's file. It holds no text, so an erasure has nothing to do here."""

    text_hash: str
    blob: str
    is_own: bool  # the member's own note stands for it, and the team's memory has no copy
    fields_checksum: int  # of that note, when the file was last read
    author: str  # of the file, if the note is the member's own. A copy has it among its details


class Listing(NamedTuple):
    """BRANCH.json."""

    tip: str
    entries: dict[str, Entry]  # by path
    skipped: dict[str, str]  # by path, why
    erased: set[str]  # the hashes in the branch's `erased/`
    former: set[str]  # the hashes of the texts that have left the branch

    @property
    def text_hashes(self) -> set[str]:
        return {entry.text_hash for entry in self.entries.values()}

    @property
    def ever_shared(self) -> set[str]:
        return self.text_hashes | self.former


def empty_listing() -> Listing:
    return Listing("", {}, {}, set(), set())


def read_membership(store: str) -> Membership | None:
    return _read(
        paths.membership(store), lambda passed, **rest: Membership(passed=(*passed,), **rest)
    )


def read_listing(store: str) -> Listing:
    def listing(tip: str, entries: Any, skipped: Any, erased: Any, former: Any) -> Listing:
        by_path = dict(zip(entries, map(Entry._make, entries.values()), strict=True))
        return Listing(tip, by_path, dict(skipped), set(erased), set(former))

    return _read(f"{store}/BRANCH.json", listing) or empty_listing()


def save_membership(store: str, membership: Membership, disk: Disk) -> None:
    _save(paths.membership(store), membership._asdict(), disk)


def save_listing(store: str, listing: Listing, disk: Disk) -> None:
    _save(f"{store}/BRANCH.json", listing._asdict(), disk)


def has_news(own: Memory, team: Memory, branch: Branch | None, membership: Membership) -> bool:
    """Whether there is anything to follow. It starts no git."""
    if branch and membership.is_news(branch.tip(), branch.repository.stamp):
        return True
    return last_look(own, team) != (own.log.count, len(own.corrections.moved))


def last_look(own: Memory, team: Memory) -> tuple[int, int]:
    """How many notes the project had then, and how many had been moved out of it."""
    with suppress(ValueError):
        count, moved = map(int, read_hint(f"{team.path}/.looked"))
        if count <= own.log.count:
            return count, moved
    return 0, 0


def save_look(own: Memory, team: Memory) -> None:
    write_hint(f"{team.path}/.looked", str(own.log.count), str(len(own.corrections.moved)))


def _read(path: str, make: Callable[..., T]) -> T | None:
    try:
        with open(path, "rb") as file:
            saved = json.load(file)
        if saved.pop("version") > _VERSION:
            raise MemoError(f"{path} is from a newer optmemd. Upgrade optmemd to use the team.")
        return make(**saved)
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError):
        message = f"{path} is damaged. Leave the team and join it again."
        raise MemoError(message, "team leave") from None


def _save(path: str, fields: dict[str, Any], disk: Disk) -> None:
    disk.publish(path, [json.dumps({"version": _VERSION, **fields}, default=sorted).encode()])
