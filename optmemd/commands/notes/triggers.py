"""--when, --file and --before: what brings a note back, as its writer gives it."""

import os
from contextlib import suppress

from optmemd.commands.context import Context
from optmemd.core.details import NO_DETAILS, Details, checked_details, joined, parts_of
from optmemd.core.errors import MemoError, UnknownPlace
from optmemd.core.text import quoted


def typed_triggers(
    context: Context,
    when: tuple[str, ...],
    files: tuple[str, ...],
    before: tuple[str, ...],
    allow_secret: bool,
) -> Details:
    if not (when or files or before):
        return NO_DETAILS
    typed = {"when": when, "files": files, "before": before}
    texts = {name: joined(parts) for name, parts in typed.items() if parts}
    if globs := parts_of(texts.get("files", "")):
        texts["files"] = joined(_from_the_root(glob, context.request.cwd) for glob in globs)
    details = checked_details(texts, allow_secret)
    for command in parts_of(texts.get("before", "")):
        from optmemd.memory.triggers.shell import pattern_of

        if not pattern_of(command):
            raise MemoError(
                f"--before takes one simple command, such as 'git push', not {quoted(command)}. "
                "Repeat the flag for several."
            )
    return details


def _from_the_root(glob: str, folder: str) -> str:
    """Rewrites a glob that is absolute, or relative to a subfolder, so that any checkout fits."""
    from optmemd.projects.places import place_of, portable

    top = ""
    with suppress(UnknownPlace):
        if folder and not (place := place_of(folder)).is_nowhere:
            folder, top = place.folder, place.checkout
    start, slash, _ = glob.partition("/")
    is_here = os.path.lexists(f"{folder}/{start}") and not os.path.lexists(f"{top}/{start}")
    if not (slash and (start in ("", ".", "..") or (top and is_here))):
        return glob
    parent, name = os.path.split(os.path.normpath(os.path.join(folder, glob)))
    path = os.path.join(os.path.realpath(parent), name)
    if top and f"{path}/".startswith(f"{top}/"):
        inner = path[len(top) + 1 :] or "**"
        return inner if "/" in inner else f"./{inner}"
    # As in .gitignore, a leading slash may mean the root.
    return f".{glob}" if top and not start and _starts_in(top, glob) else portable(path)


def _starts_in(top: str, glob: str) -> bool:
    first = glob.split("/")[1]
    return os.path.lexists(f"{top}/{first}") and not os.path.lexists(f"/{first}")
