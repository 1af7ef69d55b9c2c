"""init: create the store and install the client."""

from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.machine import paths
from optmemd.machine.install import install_client
from optmemd.machine.link import Reach, put_on_path


class Initialised(TypedDict):
    store: str
    created: bool
    memories: int
    client: str
    client_backup: str | None
    command: Reach  # of a plain `memo` in the user's shell


def init(context: Context) -> Initialised:
    memory = context.memory
    created = memory.store.create()
    return {
        "store": memory.path,
        "created": created,
        "memories": memory.log.count,
        "client": paths.client(),
        "client_backup": install_client(),
        "command": put_on_path(),
    }
