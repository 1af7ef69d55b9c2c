"""A child of the daemon: does what is asked on its stdin until that closes."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import msgpack

from optmemd.commands.context import Context, Host
from optmemd.commands.dispatch import execute, prepare
from optmemd.commands.notes.note import similar_notes
from optmemd.commands.reply import Reply
from optmemd.core.errors import MemoError
from optmemd.core.progress import unwatched
from optmemd.frontends.daemon.protocol import frame
from optmemd.frontends.direct import request_from
from optmemd.machine.settings import load_settings
from optmemd.memory.memory import Memory
from optmemd.projects.library import Library, Project
from optmemd.retrieval.embedding import choice, status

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
    has_model = message["op"] == "hook"
    host = Host(keeps_model=True, has_model=has_model, request_indexing=lagging.append)
    call = prepare(request := request_from(message))
    if isinstance(call, Reply):
        return {"reply": list(call), "lagging": []}
    reply = execute(call, Context(request, _library(request.store), host))
    return {"reply": list(reply), "lagging": lagging}


def index(message: dict[str, Any]) -> dict[str, Any]:
    """One step. It fails quietly: searches work without an index, and status names the cause."""
    from optmemd.projects.checkout import inspector
    from optmemd.retrieval import upkeep

    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, 19)
    settings = load_settings()
    stage = "indexing"
    with Memory(message["store"]) as memory, suppress(MemoError, OSError):
        more = upkeep.index_some(memory, unwatched)
        if not more:
            inspector.finish(memory)
        if not more and message["embeds"]:
            stage = "model"
            status.require_model(memory, settings)
            stage = "embedding"
            more = status.embed_some(memory, settings, unwatched)
        return {"more": more, "failed": None, "model": choice.model_name(settings)}
    return {"more": False, "failed": stage, "model": choice.model_name(settings)}


def similar(message: dict[str, Any]) -> dict[str, Any]:
    lagging: list[str] = []
    project = Project(*message["project"]) if message["project"] else None
    host = Host(keeps_model=True, has_model=True, request_indexing=lagging.append)
    library = _library(message["store"])
    library.today = message["today"]
    lines = similar_notes(library, project, message["id"], host)
    return {"reply": lines, "lagging": lagging}


def load(message: dict[str, Any]) -> dict[str, Any]:
    """Readies all that a hook needs. Downloading is the indexer's job."""
    with suppress(MemoError, OSError):
        status.lazy_meaning([], load_settings())
        import_module("optmemd.commands.hooks.prompt")
        return {"loaded": True}
    return {"loaded": False}


OPERATIONS = {"run": run, "hook": run, "index": index, "similar": similar, "load": load}


def main() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # a library's stray print must not land among the replies
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    while header := requests.read(4):
        body = requests.read(int.from_bytes(header, "big"))
        message = msgpack.unpackb(body, unicode_errors="surrogateescape")
        replies.write(frame(OPERATIONS[message["op"]](message)))
        replies.flush()


if __name__ == "__main__":
    main()
