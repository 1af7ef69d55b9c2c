"""What the last round found for each project. Losing it only makes the next one open them all."""

import json
from contextlib import suppress
from typing import NamedTuple

from optmem_client import RELEASE
from optmemd.machine.disk import Disk

FORMAT_VERSION = 1


class Outcome(NamedTuple):
    fingerprint: str = ""  # of the files that gave it; empty if they must be looked at again
    problems: tuple[str, ...] = ()
    unerased: tuple[str, ...] = ()  # machines that have yet to erase something
    published: int = 0
    conflicts: int = 0


class Journal:
    def __init__(self, root: str, memory: str) -> None:
        self._path = f"{root}/.projects-synced"
        self._valid_for = [FORMAT_VERSION, RELEASE, memory]
        self.catalog = Outcome()
        self.projects: dict[str, Outcome] = {}  # by id
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            with open(self._path, "rb") as file:
                saved = json.load(file)
            if saved["valid_for"] == self._valid_for:
                self.projects = {key: _outcome(*each) for key, each in saved["projects"].items()}
                self.catalog = _outcome(*saved["catalog"])
        self._saved = self._encoded()

    def save(self, disk: Disk) -> None:
        if (content := self._encoded()) != self._saved:
            disk.publish(self._path, [content])
            self._saved = content

    def _encoded(self) -> bytes:
        saved = {"valid_for": self._valid_for, "catalog": self.catalog, "projects": self.projects}
        return json.dumps(saved).encode()


def _outcome(
    fingerprint: str, problems: list[str], unerased: list[str], published: int, conflicts: int
) -> Outcome:
    return Outcome(fingerprint, tuple(problems), tuple(unerased), int(published), int(conflicts))
