"""What a user can do to a project as a whole."""

from contextlib import suppress

from optmemd.core.errors import MemoError
from optmemd.projects import privacy
from optmemd.projects.apply_catalog import reorganising
from optmemd.projects.erasure import finish_erasures
from optmemd.projects.library import Library, Project
from optmemd.projects.merge import mark_merged
from optmemd.projects.removal import mark_removed


def merge(library: Library, source_name: str, target_name: str) -> tuple[Project, Project]:
    with reorganising(library.root, library.disk) as catalog:
        source, target = catalog.named(source_name), catalog.named(target_name)
        if source == target:
            raise MemoError(f"{source.name} and {target_name} are one project already.", "projects")
        if privacy.is_private(catalog, source.id) and not privacy.is_private(catalog, target.id):
            raise MemoError(
                f"{source.name} is private and {target.name} is not. Make both the same first.",
                f"projects private {target.name}",
            )
        for project in (source, target):  # what cannot be read or written stops it here
            library.open(project).refresh()
            library.open(project).require_state()
        mark_merged(catalog, source.id, target.id)
    return source, target


def make_private(library: Library, project: Project) -> list[Project]:
    """Other machines follow. Gives the other projects that lie at its places, and follow too."""
    with reorganising(library.root, library.disk) as catalog:
        others = [each for each in catalog.projects() if not privacy.is_private(catalog, each.id)]
        privacy.make_private(catalog, project.id)
        privacy.judge_repositories_within(catalog, project.id, is_closed=True)
        for each in privacy.projects_at(catalog, project.id):
            privacy.make_private(catalog, each.id)
    return [each for each in others if each != project and privacy.is_private(catalog, each.id)]


def make_open(library: Library, project: Project) -> None:
    """Other machines never follow."""
    with reorganising(library.root, library.disk) as catalog:
        privacy.make_open(catalog, project.id, library.disk)
    if privacy.is_private(catalog, project.id):
        raise MemoError(
            f"{project.name} stays private, since another private project has its folder or its "
            "remote. Open that one too.",
            "projects",
        )


def remove(library: Library, project: Project) -> None:
    with reorganising(library.root, library.disk) as catalog:
        if catalog.survivor(project.id) != project.id:
            raise MemoError(f"{project.name} was merged or removed meanwhile.", "projects")
        mark_removed(catalog, project, library.disk)
    with suppress(MemoError, OSError):  # the next call tries again
        finish_erasures(library.root, library.disk)
