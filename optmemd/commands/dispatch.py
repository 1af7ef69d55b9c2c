"""Runs a request and turns its result, or its failure, into what the user sees."""

import errno
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from optmemd.commands.arguments import Call, HelpWanted, parse
from optmemd.commands.context import Context, Expired, Request
from optmemd.commands.render.wording import Wording
from optmemd.commands.table import load
from optmemd.core.errors import MemoError


class Reply(NamedTuple):
    code: int
    out: str = ""
    err: str = ""


def prepare(request: Request) -> Call | Reply:
    """The call that the request asks for, or the reply if there is nothing to run."""
    try:
        call = parse(request.argv)
    except HelpWanted as wanted:
        return Reply(0, load("commands.render.setup:help_text")(wanted.topic) + "\n")
    except MemoError as error:
        return failure(request, error)
    if request.readonly and call.command.is_writing(call.arguments):
        refusal = (
            f"This session may only read the memory, so {call.name} was refused. Report what is "
            "worth keeping to the main agent or the user."
        )
        return failure(request, MemoError(refusal))
    return call


def execute(call: Call, context: Context) -> Reply:
    """Raises only `Expired`."""
    try:
        if call.command.needs_store:
            context.store.refresh()
        function = load(call.command.function)
        if call.command.streams:
            return _stream(
                call, context.request, function(context._replace(wants_json=call.as_json))
            )
        result = function(context, **call.arguments)
        return _success(call, context.request, result)
    except Expired:
        raise
    except Exception as error:
        return failure(context.request, error)


def execute_notes(jobs: Sequence[tuple[Call, Context]]) -> list[Reply | Expired]:
    """Runs `note` calls on one store with a single lock and fsync."""
    try:
        outcomes = load("commands.note:save_notes")(
            [(context, call.arguments) for call, context in jobs]
        )
    except Exception as error:
        outcomes = [error] * len(jobs)
    replies: list[Reply | Expired] = []
    for (call, context), outcome in zip(jobs, outcomes, strict=True):
        if isinstance(outcome, Expired):
            replies.append(outcome)
        elif isinstance(outcome, Exception):
            replies.append(failure(context.request, outcome))
        else:
            replies.append(_success(call, context.request, outcome))
    return replies


def failure(request: Request, error: Exception) -> Reply:
    if isinstance(error, OSError):
        error = explained(error, request.store)
    elif not isinstance(error, MemoError):
        error = _bug(error)
    advice = f"\n{Wording(request).run(error.run)}" if error.run else ""
    return Reply(1, "", f"{error}{advice}\n")


def _success(call: Call, request: Request, result: Any) -> Reply:
    text = load(f"commands.render.{call.command.renderer}")(result, Wording(request))
    # A renderer gives a whole reply where a result can be a partial failure.
    reply = text if isinstance(text, Reply) else Reply(0, text and text + "\n")
    if call.as_json:
        import json

        return reply._replace(out=json.dumps(result) + "\n")
    return reply


def _stream(call: Call, request: Request, entries: Iterable[Any]) -> Reply:
    """Writes to stdout as it goes, so it runs only in the caller's process."""
    import json

    render, wording = load(f"commands.render.{call.command.renderer}"), Wording(request)
    with suppress(BrokenPipeError), open(1, "w", encoding="utf-8", closefd=False) as output:
        for entry in entries:
            output.write(json.dumps(entry) + "\n" if call.as_json else render(entry, wording))
    return Reply(0)


def explained(error: OSError, store: str) -> MemoError:
    path = str(error.filename or store)
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        folder = store if path.startswith(store) else os.path.dirname(path)
        return MemoError(
            f"{path}: {error.strerror}. Make the folder {folder} writable; in a sandbox, add it "
            "to the writable folders."
        )
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return MemoError(f"No space to write {path}: {error.strerror}. Free some and try again.")
    return MemoError(f"{path}: {error.strerror or error}. Check the path and try again.")


def _bug(error: Exception) -> MemoError:
    """Names the place and not the exception's text, which could hold a note."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return MemoError(
        f"Internal error: {type(error).__name__} at {os.path.basename(frame.filename)}:"
        f"{frame.lineno}. Please report it, and check the store.",
        "check",
    )
