"""A child of the daemon: does what is asked on its stdin until that closes."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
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

_LONG_SECONDS = 2  # after such work a worker is large, and a new start costs little beside it
_PRIO_DARWIN_THREAD, _PRIO_DARWIN_BG = 3, 0x1000  # `os` has them from Python 3.12

Message = dict[str, Any]

_libraries: dict[str, Library] = {}


def _library(store: str) -> Library:
    """The latest store stays open, so that its marks and dates are not read for each request."""
    if store not in _libraries:
        while _libraries:
            _libraries.popitem()[1].close()
        _libraries[store] = Library(store)
    return _libraries[store]


def run(message: Message) -> Message:
    lagging: list[str] = []
    has_model = message["op"] == "hook"
    host = Host(keeps_model=True, has_model=has_model, request_indexing=lagging.append)
    call = prepare(request := request_from(message))
    if isinstance(call, Reply):
        return {"reply": list(call), "lagging": []}
    reply = execute(call, Context(request, _library(request.store), host))
    return {"reply": list(reply), "lagging": lagging}


def index(message: Message) -> Message:
    """One step. It fails quietly: searches work without an index, and status names the cause."""
    from optmemd.projects.checkout import inspector
    from optmemd.retrieval import upkeep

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


def similar(message: Message) -> Message:
    lagging: list[str] = []
    project = Project(*message["project"]) if message["project"] else None
    host = Host(keeps_model=True, has_model=True, request_indexing=lagging.append)
    library = _library(message["store"])
    library.today = message["today"]
    lines = similar_notes(library, project, message["id"], host)
    return {"reply": lines, "lagging": lagging}


def expect(message: Message) -> Message:
    """Starts on a note that is still being saved, for the `similar` that follows."""
    with suppress(MemoError, OSError):
        status.lazy_meaning([], load_settings()).expect(message["text"], is_query=False)
    return {}


def load(message: Message) -> Message:
    """Readies all that a hook needs. Downloading is the indexer's job."""
    with suppress(MemoError, OSError):
        status.lazy_meaning([], load_settings())
        import_module("optmemd.commands.hooks.prompt")
        return {"loaded": True}
    return {"loaded": False}


def serve_as_worker() -> None:
    """One message at a time. The model is borrowed, through the daemon."""

    in_background = ThreadPoolExecutor(1, initializer=_lower_priority)
    while message := _receive():
        started = time.process_time()
        status.ask_owner = partial(_ask_owner, message["descriptions"])
        is_indexing = message["op"] == "index"
        reply = in_background.submit(index, message).result() if is_indexing else run(message)
        _send(reply | {"is_spent": time.process_time() - started > _LONG_SECONDS})


def _ask_owner(descriptions: dict[str, Message], message: Message) -> Message:
    """A search waits only for its vector."""
    if message["op"] == "describe" and message["model"] in descriptions:
        return descriptions[message["model"]]
    _send(message)
    return {} if message["op"] == "begin" else _receive() or sys.exit()


def serve_as_model() -> None:
    """Takes only short work, in turn. A backlog goes on beside that, at a low priority."""
    operations = {"hook": run, "expect": expect, "similar": similar, "load": load}

    def answer(message: Message) -> None:
        _send(operations.get(message["op"], lend)(message) | {"number": message["number"]})

    beside = ThreadPoolExecutor(1)
    while message := _receive():
        if message["op"] == "backlog":
            beside.submit(answer, message)
        else:
            answer(message)


def lend(message: Message) -> Message:
    from optmemd.retrieval.embedding import loan, model

    model.Embedder.start_backlog_thread = _lower_priority
    return loan.lend(message)


def _lower_priority() -> None:
    """Of this thread alone."""
    with suppress(OSError):
        if sys.platform == "darwin":
            os.setpriority(_PRIO_DARWIN_THREAD, 0, _PRIO_DARWIN_BG)
        else:
            os.setpriority(os.PRIO_PROCESS, 0, 19)


def _receive() -> Message | None:
    if not (header := sys.stdin.buffer.read(4)):
        return None
    body = sys.stdin.buffer.read(int.from_bytes(header, "big"))
    return dict(msgpack.unpackb(body, unicode_errors="surrogateescape"))


def _send(message: Message) -> None:
    assert sys.__stdout__
    sys.__stdout__.buffer.write(frame(message))  # whole, whichever thread calls
    sys.__stdout__.buffer.flush()


def main() -> None:
    sys.stdout = sys.stderr  # a library's stray print must not land among the replies
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    {"model": serve_as_model, "worker": serve_as_worker}[sys.argv[1]]()


if __name__ == "__main__":
    main()
