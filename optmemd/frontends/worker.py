"""A child of the daemon: does what is asked on its stdin until that closes."""

import os
import sys
from contextlib import suppress
from typing import Any

from optmem_client import pack, unpack
from optmemd.commands.context import Host
from optmemd.core.errors import MemoError
from optmemd.core.progress import unwatched
from optmemd.frontends.direct import request_from, run_directly
from optmemd.machine.settings import load_settings
from optmemd.memory.memory import Memory


def run(message: dict[str, Any]) -> dict[str, Any]:
    wishes = []
    host = Host(keeps_model=True, request_indexing=lambda: wishes.append("index"))
    return {"reply": list(run_directly(request_from(message), host)), "wants_index": bool(wishes)}


def index(message: dict[str, Any]) -> dict[str, Any]:
    """One step. It fails quietly: searches work without an index, and status names the cause."""
    from optmemd.search import indexing, meaning

    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, 19)
    settings = load_settings()
    with Memory(message["store"]) as memory, suppress(MemoError, OSError):
        more = indexing.index_some(memory, unwatched)
        if not more and settings.flag("search.semantic"):
            more = meaning.embed_some(memory, settings, unwatched)
        return {"more": more, "failed": False}
    return {"more": False, "failed": True}


def main() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # a library's stray print must not land among the replies
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    while header := requests.read(4):
        message, _ = unpack(requests.read(int.from_bytes(header, "big")))
        reply = pack({"run": run, "index": index}[message["op"]](message))
        replies.write(len(reply).to_bytes(4, "big") + reply)
        replies.flush()


if __name__ == "__main__":
    main()
