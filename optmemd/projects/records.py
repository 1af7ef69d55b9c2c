"""What all machines know of a project. Records merge, in any order, to the same result."""

from __future__ import annotations

from collections.abc import Mapping

from optmemd.core.names import is_project_name
from optmemd.core.structs import Struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ID_CHARS = 16
RECOVERED = "recovered-"  # starts the name that a repair gives a store without a record


class Record(Struct):
    id: str
    name: str = ""  # a machine where it is taken gives the project another
    name_clock: int = 0
    former_names: tuple[str, ...] = ()
    keys: Mapping[str, int] = {}  # what leads to it, each with a clock that is above 0 if linked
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
        return any(key.startswith("remote:") and "//" not in key for key in self.keys)

    @property
    def keys_in_force(self) -> list[str]:
        """Once it is known as a repository, something else may come to its path."""
        is_repository = self.first_commit or self.has_remote
        return [key for key in self.keys if not (is_repository and key.startswith("path:"))]


def tombstone(project_id: str) -> Record:
    """It does not even keep the name."""
    return Record(project_id, is_removed=True)


def merged(ours: Record, theirs: Record) -> Record:
    if ours.is_removed or theirs.is_removed:
        return tombstone(ours.id)
    _, name_clock, _, name = max(map(_rank_of_name, (ours, theirs)))
    names = {ours.name, theirs.name, *ours.former_names, *theirs.former_names}
    keys = sorted({*ours.keys, *theirs.keys})
    return Record(
        ours.id,
        name,
        name_clock,
        former_names=tuple(sorted(names - {name, ""})),
        keys={key: max(ours.keys.get(key, 0), theirs.keys.get(key, 0)) for key in keys},
        first_commit=max(ours.first_commit, theirs.first_commit),
        privacy_clock=max(ours.privacy_clock, theirs.privacy_clock),
        merged_into=min(filter(None, (ours.merged_into, theirs.merged_into)), default=""),
    )


def _rank_of_name(record: Record) -> tuple[bool, int, bool, str]:
    is_real = not record.name.startswith(RECOVERED)
    return bool(record.name), record.name_clock, is_real, record.name


def id_for(key: str, generation: int) -> str:
    from hashlib import blake2b

    return blake2b(f"{generation} {key}".encode(), digest_size=ID_CHARS // 2).hexdigest()


def is_project_id(text: str) -> bool:
    return len(text) == ID_CHARS and not text.strip("0123456789abcdef")


def checked_record(fields: dict[str, Any]) -> Record:
    """Raises ValueError. An id becomes a folder's name, and a name reaches shell commands."""
    try:
        record = Record(**{name: fields[name] for name in Record._fields if name in fields})
        record = record._replace(former_names=tuple(record.former_names))
        clocks = [record.name_clock, record.privacy_clock, *record.keys.values()]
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
