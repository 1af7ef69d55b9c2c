"""A child of the daemon: does what is asked on its stdin until that closes."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

from optmem_client import pack, unpack
from optmemd.commands.context import Context, Host
from optmemd.commands.dispatch import execute, prepare
from optmemd.commands.notes.hinting import hints_for
from optmemd.commands.reply import Reply
from optmemd.core.errors import MemoError
from optmemd.core.progress import unwatched
from optmemd.frontends.direct import request_from
from optmemd.machine.settings import load_settings
from optmemd.memory.memory import Memory
from optmemd.projects.library import Library, Project

_libraries: dict[str, Library] = {}


def _library(store: str) -> Library:
    """The latest store stays open, so that its marks and dates are not read for each request."""
    if store not in _libraries:
        while _libraries:
            _libraries.popitem()[1].close()
        _libraries[store] = Library(store)
    return _libraries[store]


def run(message: dict[str, Any]) -> dict[str, Any]:
    lagging: list[str] = []
    has_model = message["op"] == "remind"
    host = Host(keeps_model=True, has_model=has_model, request_indexing=lagging.append)
    call = prepare(request := request_from(message))
    if isinstance(call, Reply):
        return {"reply": list(call), "lagging": []}
    reply = execute(call, Context(request, _library(request.store), host))
    return {"reply": list(reply), "lagging": lagging}


def index(message: dict[str, Any]) -> dict[str, Any]:
    """One step. It fails quietly: searches work without an index, and status names the cause."""
    from optmemd.retrieval import upkeep as indexing
    from optmemd.retrieval.embedding import meaning

    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, 19)
    settings = load_settings()
    stage = "indexing"
    with Memory(message["store"]) as memory, suppress(MemoError, OSError):
        more = indexing.index_some(memory, unwatched)
        if not more and message["embeds"]:
            stage = "model"
            meaning.require_model(memory, settings)
            stage = "embedding"
            more = meaning.embed_some(memory, settings, unwatched)
        return {"more": more, "failed": None}
    return {"more": False, "failed": stage}


def similar(message: dict[str, Any]) -> dict[str, Any]:
    project = Project(*message["project"]) if message["project"] else None
    with Library(message["store"]) as library:
        lines, index_lags = hints_for(library.open(project), message["id"], with_model=True)
    return {"lines": lines, "wants_index": index_lags}


def load(message: dict[str, Any]) -> dict[str, Any]:
    """Readies all that a hook needs. Downloading is the indexer's job."""
    with suppress(ImportError, MemoError, OSError):
        from optmemd.retrieval.embedding import model as embedder

        embedder.load(load_settings().text("search.model"), False)
        for module in (
            "commands.hooks.prompt",
            "retrieval.hooks.prompt",
            "retrieval.embedding.nearness",
        ):
            import_module(f"optmemd.{module}")
        return {"loaded": True}
    return {"loaded": False}


OPERATIONS = {"run": run, "remind": run, "index": index, "similar": similar, "load": load}


def main() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # a library's stray print must not land among the replies
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    while header := requests.read(4):
        message, _ = unpack(requests.read(int.from_bytes(header, "big")))
        reply = pack(OPERATIONS[message["op"]](message))
        replies.write(len(reply).to_bytes(4, "big") + reply)
        replies.flush()


if __name__ == "__main__":
    main()
