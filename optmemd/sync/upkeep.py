"""What sync does for a redaction, a check and a repair."""

from collections.abc import Iterator
from contextlib import suppress

from optmemd.core.errors import MemoError
from optmemd.machine.settings import load_settings
from optmemd.memory.memory import Memory
from optmemd.sync.folder import Folder
from optmemd.sync.link import open_folder
from optmemd.sync.publish import bodies_in
from optmemd.sync.replica import Replica
from optmemd.sync.segments import BadSegment
from optmemd.sync.survey import survey

_MOST_NAMED = 20


def publish_redaction(memory: Memory) -> str | None:
    """Gives the reason if the folder keeps the text for now."""
    try:
        if folder := _folder(memory):
            Replica(memory, folder).run()
        elif memory.state.meta.memory:
            return "Sync is off, so the old sync folder keeps it."
    except (MemoError, OSError) as error:
        return f"The sync folder keeps it until the next round. {error}"
    return None


def folder_damage(memory: Memory) -> Iterator[str]:
    try:
        if not (folder := _folder(memory)):
            return
        folder.require_mounted()
        seen = survey(folder, None)
        for found in seen.segments:
            try:
                folder.content(found.name, found.id)
            except BadSegment as error:
                seen.rejected[found.name] = str(error)
            except FileNotFoundError:
                continue
    except (MemoError, OSError) as error:
        yield str(error)
        return
    for name, why in sorted(seen.rejected.items())[:_MOST_NAMED]:
        yield f"{folder.path}/{name}: {why}. Its machine publishes it again; you may delete it."


def published_bodies(memory: Memory, digests: set[bytes]) -> dict[bytes, bytes]:
    with suppress(MemoError, OSError):
        if folder := _folder(memory):
            return bodies_in(folder, survey(folder, None).segments, digests)
    return {}


def refill_after_repair(memory: Memory) -> None:
    with suppress(MemoError, OSError):  # the check that follows names it
        if folder := _folder(memory):
            Replica(memory, folder).run(verify=True)


def _folder(memory: Memory) -> Folder | None:
    link = load_settings().link(memory.path)
    return open_folder(link, memory.disk) if link else None
