"""How the page runs commands: in its own process, or as a user does, through the daemon."""

import json
from typing import Any

import optmem_client
from optmemd.commands.arguments import Call
from optmemd.commands.context import Context
from optmemd.commands.dispatch import execute_for_result, prepare
from optmemd.commands.reply import Reply
from optmemd.commands.team.membership import require_a_person
from optmemd.core.errors import MemoError
from optmemd.core.text import is_number, quoted


def scope_flags(context: Context) -> list[str]:
    return ["--project", context.project.name] if context.project else ["--global"]


def call_of(context: Context, argv: list[str]) -> Call:
    """Raises if the command line is refused, as a write is on a read-only page."""
    call = prepare(context.request._replace(argv=argv))
    if isinstance(call, Reply):
        raise MemoError(call.err.strip())
    return call


def run(context: Context, argv: list[str], text: str = "") -> tuple[str, Any]:
    """Gives the command's message and result. `text` is its stdin."""
    call = call_of(context, argv)
    request = context.request._replace(argv=argv, stdin=text.encode(errors="replace"))
    reply, result = execute_for_result(call, context._replace(request=request))
    if reply.code:
        raise MemoError(reply.err.strip())
    return reply.out.strip(), result


def as_a_user(context: Context, argv: list[str], *words: str) -> Any:
    """Runs a command through the daemon, which has the model loaded, and gives its result."""
    request = context.request
    code, out, err = optmem_client.run(
        [*argv, "--json", "--", *words], store=request.store, readonly=request.readonly, cwd=""
    )
    if code:
        raise MemoError(err.strip())
    return json.loads(out)


def share_command(context: Context, ids: list[str]) -> list[str]:
    """An agent that has started the server has its token, so it is refused as in a shell."""
    as_started = context.request._replace(voice="shell", harness="")
    require_a_person(context._replace(request=as_started), "share")
    return ["share", *scope_flags(context), *(str(whole_number(each, "id")) for each in ids)]


def whole_number(text: str, name: str) -> int:
    if not is_number(text):
        raise MemoError(f"{name} must be a whole number, not {quoted(text)}.")
    return int(text)
