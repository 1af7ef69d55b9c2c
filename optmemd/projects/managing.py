"""What a user can do to a project as a whole."""

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.projects.library import Library, Project
from optmemd.projects.merging import mark_merged
from optmemd.projects.removal import mark_removed
from optmemd.projects.stores import is_private
from optmemd.projects.tidying import reorganising


def merge(library: Library, source_name: str, target_name: str) -> tuple[Project, Project]:
    with reorganising(library.root, library.disk) as catalog:
        source, target = catalog.named(source_name), catalog.named(target_name)
        if source == target:
            raise MemoError(f"{source.name} and {target_name} are one project already.", "projects")
        if is_private(source.store) and not is_private(target.store):
            raise MemoError(
                f"{source.name} is private and {target.name} is not. Make both the same first.",
                f"projects private {target.name}",
            )
        for project in (source, target):  # what cannot be read or written stops it here
            library.open(project).refresh()
            library.open(project).require_state()
        mark_merged(catalog, source.id, target.id)
    return source, target


def set_private(library: Library, project: Project, is_wanted: bool) -> None:
    """Other machines follow in making it private, and never in the opposite."""
    with reorganising(library.root, library.disk) as catalog:
        record = catalog.records[project.id]
        if record.is_private != is_wanted:
            catalog.put(record._replace(privacy_clock=record.privacy_clock + 1))
        if not is_wanted:
            library.disk.remove(paths.privacy_marker(project.store))
            paths.ring_bell(library.root)


def remove(library: Library, project: Project) -> None:
    with reorganising(library.root, library.disk) as catalog:
        if catalog.survivor(project.id) != project.id:
            raise MemoError(f"{project.name} was merged or removed meanwhile.", "projects")
        mark_removed(catalog, project, library.disk)
