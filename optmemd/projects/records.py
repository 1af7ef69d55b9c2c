"""What all machines know of a project. Records merge, in any order, to the same result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from optmemd.core.names import ID_CHARS, is_project_id, is_project_name

RECOVERED = "recovered-"  # starts the name that a repair gives a store without a record


class Record(NamedTuple):
    id: str
    name: str = ""  # a machine where it is taken gives the project another
    name_clock: int = 0
    former_names: tuple[str, ...] = ()
    keys: Mapping[str, int] = {}  # what leads to it, each with a clock that is above 0 if linked
    given_up: Mapping[str, int] = {}  # its remotes' keys, each with a clock that is odd if former
    first_commit: str = ""
    privacy_clock: int = 0  # odd while it is private
    merged_into: str = ""
    is_removed: bool = False

    @property
    def is_private(self) -> bool:
        return self.privacy_clock % 2 == 1

    @property
    def is_withheld(self) -> bool:
        """All that is known of it here is that another machine has made it private."""
        return not self.name and not self.is_removed

    @property
    def has_remote(self) -> bool:
        return any(map(is_remote, self.keys))

    @property
    def is_repository(self) -> bool:
        own_keys = (key for key, clock in self.keys.items() if not clock)  # not by a link
        return bool(self.first_commit) or any(map(is_remote, own_keys))

    @property
    def keys_in_force(self) -> list[str]:
        """Something else may come to a former remote, or to the path of what is a repository."""
        is_repository = self.is_repository
        return [
            key
            for key in self.keys
            if not (is_repository and key.startswith("path:")) and not self.has_given_up(key)
        ]

    def has_given_up(self, key: str) -> bool:
        return self.given_up.get(key, 0) % 2 == 1 and not self.keys[key]


def is_remote(key: str) -> bool:
    return key.startswith("remote:") and "//" not in key


def tombstone(project_id: str) -> Record:
    """It does not even keep the name."""
    return Record(project_id, is_removed=True)


def merged(ours: Record, theirs: Record) -> Record:
    if ours.is_removed or theirs.is_removed:
        return tombstone(ours.id)
    _, name_clock, _, name = max(map(_rank_of_name, (ours, theirs)))
    names = {ours.name, theirs.name, *ours.former_names, *theirs.former_names}
    return Record(
        ours.id,
        name,
        name_clock,
        former_names=tuple(sorted(names - {name, ""})),
        keys=_latest(ours.keys, theirs.keys),
        given_up=_latest(ours.given_up, theirs.given_up),
        first_commit=max(ours.first_commit, theirs.first_commit),
        privacy_clock=max(ours.privacy_clock, theirs.privacy_clock),
        merged_into=min(filter(None, (ours.merged_into, theirs.merged_into)), default=""),
    )


def _latest(ours: Mapping[str, int], theirs: Mapping[str, int]) -> dict[str, int]:
    return {key: max(ours.get(key, 0), theirs.get(key, 0)) for key in sorted({*ours, *theirs})}


def _rank_of_name(record: Record) -> tuple[bool, int, bool, str]:
    is_real = not record.name.startswith(RECOVERED)
    return bool(record.name), record.name_clock, is_real, record.name


def id_for(key: str, generation: int) -> str:
    from hashlib import blake2b

    return blake2b(f"{generation} {key}".encode(), digest_size=ID_CHARS // 2).hexdigest()


def hash_of_place(key: str) -> str:
    from hashlib import blake2b

    return blake2b(key.encode(errors="replace"), digest_size=16, person=b"place").hexdigest()


def without_credentials(key: str) -> str:
    """A released version took `helper::URL` for a host and a path, password and all."""
    if "/:" not in key:
        return key
    import re

    return re.sub(r"^remote:[^/]+/:(?:[\w+.-]+:)+/(?:[^/]*@)?([^/:]+)(?::\d*)?", r"remote:\1", key)


def checked_clocks(clocks: Any) -> dict[str, int]:
    """Those of private places, from outside. Raises ValueError."""
    if type(clocks) is not dict or not all(
        len(bytes.fromhex(place)) == 16 and type(clock) is int and 0 < clock < 1 << 48
        for place, clock in clocks.items()
    ):
        raise ValueError("the private places are malformed")
    return clocks


def checked_record(fields: dict[str, Any]) -> Record:
    """Raises ValueError. An id becomes a folder's name, and a name reaches shell commands."""
    try:
        record = Record(**{name: fields[name] for name in Record._fields if name in fields})
        keys = {without_credentials(key): clock for key, clock in record.keys.items()}
        record = record._replace(former_names=tuple(record.former_names), keys=keys)
        clocks = [record.name_clock, record.privacy_clock]
        clocks += [*keys.values(), *record.given_up.values()]
        is_valid = (
            all(map(is_project_id, [record.id, record.merged_into or record.id]))
            and all(map(is_project_name, [record.name or "unnamed", *record.former_names]))
            and all(type(text) is str for text in [record.name, record.first_commit, *record.keys])
            and all(type(clock) is int and 0 <= clock < 1 << 48 for clock in clocks)
            and type(record.is_removed) is bool
        )
    except (TypeError, AttributeError):
        is_valid = False
    if not is_valid:
        raise ValueError("a project's record is malformed")
    return record
