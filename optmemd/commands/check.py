"""check: verify every part of the memory, and with --repair mend it."""

from functools import partial
from itertools import islice
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.memory.memory import Memory
from optmemd.repair.inspection import Damage, Secret, find_damage, find_secrets
from optmemd.repair.mending import mend
from optmemd.search.indexing import drop_indexes, index_damage
from optmemd.sync import upkeep

MAX_SECRETS_LISTED = 1000


class Checked(TypedDict):
    memories: int
    repairs: list[str] | None
    damage: list[Damage]
    secrets: list[Secret]


def check(context: Context, repair: bool = False) -> Checked:
    memory = context.memory
    damage, repairs = _inspect(memory), None
    if repair:
        repairs = _repair(memory, damage)
        damage = _inspect(memory)
    secrets: list[Secret] = []
    if not memory.log.fault:
        with progress("Looking for secrets", memory.log.count, " notes") as advance:
            secrets = list(islice(find_secrets(memory, advance), MAX_SECRETS_LISTED))
    return {"memories": memory.log.count, "repairs": repairs, "damage": damage, "secrets": secrets}


def _inspect(memory: Memory) -> list[Damage]:
    memory.refresh(despite_damage=True)
    with progress("Checking", memory.log.count, " notes") as advance:
        damage = find_damage(memory, advance)
    damage += [Damage(part="cache", message=message) for message in index_damage(memory)]
    damage += [Damage(part="sync", message=message) for message in upkeep.folder_damage(memory)]
    return damage


def _repair(memory: Memory, damage: list[Damage]) -> list[str]:
    parts = {found["part"] for found in damage}
    report = mend(memory, parts, rescue=partial(upkeep.published_bodies, memory))
    if "cache" in parts:
        drop_indexes(memory, ("trigrams", "keywords"))
        report.append("Dropped the indexes, which are built again when needed.")
    upkeep.refill_after_repair(memory)
    return report
