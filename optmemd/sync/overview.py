"""How sync is doing for the projects, told without opening any."""

from typing import NamedTuple, TypedDict

from optmemd.core.errors import MemoError
from optmemd.projects.catalog import read_catalog
from optmemd.projects.privacy import is_shared
from optmemd.projects.stores import count_notes
from optmemd.sync.journal import Journal, Outcome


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
