"""Runs a person's command as any other, and shows its text coloured, wrapped and paged."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from typing import Any

import optmem_client
from optmemd.commands.arguments import Call, HelpWanted, parse
from optmemd.commands.reply import Reply
from optmemd.commands.terminal.style import Matcher, size_of, styled
from optmemd.core.errors import MemoError
from optmemd.core.text import shell_path

_FOR_COPYING = ("init", "setup", "completion", "export", "view", "sync key")
# An agent in a harness that we cannot tell may have a terminal, and must not wait at a pager.
_NEVER_PAGED = ("wake", "learn")
_NEWEST_LAST = ("log", "recall")


def answer(argv: list[str], fields: dict[str, Any]) -> Reply:
    call = None
    with suppress(HelpWanted, MemoError):  # running it tells the person
        call = parse(argv)
    if call and _is_worked_through(call):
        from optmemd.frontends.terminal.review import work_through

        code, out, err = work_through(call, argv, fields)
    else:
        code, out, err = optmem_client.run(argv, **fields)
    if call and call.is_writing and call.has_bare_ids:
        out += _on_bare_ids()
    if call and call.name in _FOR_COPYING:
        return Reply(code, out, err)
    columns, lines = size_of(1)
    program = str(fields.get("memo", ""))
    out = styled(_as_typed(out, program), columns, _matcher(call) if call and not code else None)
    if os.isatty(2):
        err = styled(_as_typed(err, program), columns, is_error=bool(code))
    may_page = not call or not (call.is_writing or call.name in _NEVER_PAGED)
    is_long = may_page and out.count("\n") >= lines and os.isatty(0)
    if is_long and _paged(out, from_the_end=bool(call and call.name in _NEWEST_LAST)):
        out = ""
    return Reply(code, out, err)


def _is_worked_through(call: Call) -> bool:
    is_readonly = optmem_client.variable("OPTMEM_READONLY") not in ("", "0")
    is_bare = call.name == "review" and call.arguments == {"verdicts": []}
    return is_bare and os.isatty(0) and not is_readonly


def _on_bare_ids() -> str:
    """In a project's folder, a person may well have meant one of its notes."""
    from optmemd.projects.catalog import read_catalog
    from optmemd.projects.places import place_of
    from optmemd.projects.resolution import project_at

    with suppress(MemoError, OSError):
        catalog = read_catalog(optmem_client.absolute(optmem_client.store_path()))
        if project := project_at(catalog, place_of(os.getcwd())):
            return f"A bare id is the global memory's. Write this project's as {project.name}:ID.\n"
    return ""


def _as_typed(text: str, program: str) -> str:
    """Commands that are offered start with `memo`, if that is this program."""
    if not program or shutil.which("memo") != program:
        return text
    return re.sub(rf"(?m)^(?! *#)(.*?){re.escape(shell_path(program))} ", r"\1memo ", text)


def _matcher(call: Call) -> Matcher | None:
    if call.name == "recall":
        from optmemd.retrieval.regex.scan import compiled

        pattern = compiled(call.arguments["regex"])
        return lambda line: (found.span() for found in pattern.finditer(line))
    if call.name == "search":
        from optmemd.retrieval.text.words import spans_of

        return lambda line: spans_of(" ".join(call.arguments["words"]), line)
    return None


def _paged(text: str, from_the_end: bool) -> bool:
    """Shows it in the person's pager. False if there is none that works."""
    options = f"-R {os.environ.get('LESS', '-FX')}"  # colours; and the text stays on the screen
    options += " +G" * from_the_end
    before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the pager's
    try:
        if not (command := shlex.split(os.environ.get("PAGER", "less"))):
            return False
        data = text.encode("utf-8", "surrogateescape")
        pager = subprocess.run(command, input=data, env=os.environ | {"LESS": options})
        return pager.returncode <= 0
    except (OSError, ValueError):
        return False
    finally:
        signal.signal(signal.SIGINT, before)
