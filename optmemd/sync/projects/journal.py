"""What the last round found for each project. Losing it only makes the next one open them all."""

import json
from contextlib import suppress
from typing import NamedTuple, TypedDict

from optmem_client import RELEASE
from optmemd.core.errors import MemoError
from optmemd.machine.disk import Disk
from optmemd.projects.catalog import read_catalog
from optmemd.projects.privacy import is_shared
from optmemd.projects.stores import count_notes

NAME = ".projects-synced"
FORMAT_VERSION = 1


class Outcome(NamedTuple):
    fingerprint: str = ""  # of the files that gave it; empty if they must be looked at again
    problems: tuple[str, ...] = ()
    unerased: tuple[str, ...] = ()  # machines that have yet to erase something
    published: int = 0
    conflicts: int = 0


class Journal:
    def __init__(self, root: str, memory: str) -> None:
        self._path = f"{root}/{NAME}"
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


class SyncedProject(TypedDict):
    name: str
    private: bool
    unpublished: int
    conflicts: int


class Overview(NamedTuple):
    projects: list[SyncedProject]
    problems: list[str]
    unerased: list[str]  # what other machines have yet to erase


def overview(root: str, memory_id: str) -> Overview:
    journal = Journal(root, memory_id)
    result = Overview([], list(journal.catalog.problems), [])
    try:
        catalog = read_catalog(root)
    except MemoError as error:
        return result._replace(problems=[*result.problems, str(error)])
    for project in catalog.projects():
        entry = SyncedProject(name=project.name, private=True, unpublished=0, conflicts=0)
        if is_shared(catalog, project.id):
            outcome = journal.projects.get(project.id, Outcome())
            entry["private"], entry["conflicts"] = False, outcome.conflicts
            entry["unpublished"] = max(count_notes(project.store) - outcome.published, 0)
        result.projects.append(entry)
    for project_id, outcome in journal.projects.items():
        survivor = catalog.survivor(project_id)
        name = f"project {catalog.project(survivor).name}" if survivor else "a removed project"
        what = f"a redacted note of {name}" if survivor else name
        result.problems.extend(f"In {name}: {problem}" for problem in outcome.problems)
        result.unerased.extend(f"{each} has yet to erase {what}." for each in outcome.unerased)
    return result
