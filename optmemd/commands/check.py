"""check: verify every part of the memory, and with --repair mend it."""

from itertools import islice
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.repair.inspection import Damage, Secret, find_damage, find_secrets
from optmemd.repair.mending import mend
from optmemd.store.store import Store

MAX_SECRETS_LISTED = 1000


class Checked(TypedDict):
    memories: int
    repairs: list[str] | None
    damage: list[Damage]
    secrets: list[Secret]


def check(context: Context, repair: bool = False) -> Checked:
    store = context.store
    damage, repairs = _inspect(store), None
    if repair:
        repairs = list(mend(store, {found["part"] for found in damage}))
        damage = _inspect(store)
    secrets: list[Secret] = []
    if not store.log.fault:
        with progress("Looking for secrets", store.log.count, " notes") as advance:
            secrets = list(islice(find_secrets(store, advance), MAX_SECRETS_LISTED))
    return {"memories": store.log.count, "repairs": repairs, "damage": damage, "secrets": secrets}


def _inspect(store: Store) -> list[Damage]:
    store.refresh(despite_damage=True)
    with progress("Checking", store.log.count, " notes") as advance:
        return find_damage(store, advance)
