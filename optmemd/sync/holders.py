"""The other machines, and which hold an encrypted folder's key, going by the last round."""

from optmemd.memory.memory import Memory
from optmemd.state.folder import Peer
from optmemd.sync.ledger import subfolders_of


def own_subfolders(memory: Memory) -> set[str]:
    state = memory.state
    return {state.meta.machine, *state.folder.former_subfolders(), *subfolders_of(memory.path)}


def other_machines(memory: Memory) -> list[Peer]:
    own = own_subfolders(memory)
    return [peer for peer in memory.state.folder.peers().values() if peer.id not in own]


def others_by_key(memory: Memory) -> tuple[list[Peer], list[Peer]]:
    """Those that have a segment under the key in the folder, and those that have none."""
    folder, others = memory.state.folder, other_machines(memory)
    readable = {name[:16] for name, file in folder.files().items() if not file.problem}
    holders = [peer for peer in others if peer.id in readable]
    return holders, [peer for peer in others if peer not in holders]
