"""setup: plug the memory into agent harnesses."""

import os
import re
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TypedDict

from optmemd.commands.context import Context
from optmemd.commands.reply import Reply, Wording
from optmemd.commands.setup.settings import settings
from optmemd.commands.table import open_to, writing_tools
from optmemd.core.errors import MemoError
from optmemd.core.text import counted, quoted
from optmemd.harnesses.files import FileChange
from optmemd.harnesses.instructions import PORTABLE_PATH
from optmemd.harnesses.others import BY_HAND, other_harnesses
from optmemd.harnesses.plan import Access
from optmemd.harnesses.registry import HARNESSES
from optmemd.harnesses.setup import installed, set_up
from optmemd.machine import environment, paths
from optmemd.machine.install import install_client
from optmemd.machine.settings import Settings, load_settings
from optmemd.retrieval.embedding import choice
from optmemd.retrieval.embedding import status as meaning
from optmemd.retrieval.embedding.profiles import BUILT_IN, MULTILINGUAL, is_folder

_SEMANTIC, _MODEL = "search.semantic", "search.model"


class SetUp(TypedDict):
    harnesses: list[str]
    other_harnesses: list[str]  # that are on this machine, and that setup does not know
    dry_run: bool
    remove: bool
    files: list[FileChange]
    left_to_do: list[str]
    meaning: str | None  # what became of search by meaning
    importable: list[str]  # the kinds that `import --find` would offer
    past_sessions: dict[str, int]  # on this machine, by harness


def setup(
    context: Context,
    harness: str | None = None,
    dry_run: bool = False,
    remove: bool = False,
    mcp: bool = False,
    no_meaning: bool = False,
) -> SetUp:
    known = ", ".join(HARNESSES)
    others = [] if harness or remove else other_harnesses()
    recipes = f"For {', '.join(others) or 'another agent'}, {BY_HAND}"
    if harness is not None and harness not in HARNESSES:
        raise MemoError(f"setup knows {known}, not {quoted(harness)}. {recipes}")
    names = [harness] if harness else installed()
    if not names:
        raise MemoError(f"No harness was found. Install or name one of {known}. {recipes}")
    if mcp and not remove and not find_spec("mcp"):
        raise MemoError("--mcp needs optmemd's mcp extra. Install that, and run this again.")
    if not remove:
        context.memory.refresh()
    if not remove and not dry_run:
        install_client()
    from optmemd.importers.sources import usual_sources
    from optmemd.lessons.sessions import count_sessions

    access = agents_access(context)._replace(wants_server=mcp)
    files, left_to_do = set_up(access, names, dry_run=dry_run, remove=remove)
    return {
        "harnesses": names,
        "other_harnesses": others,
        "dry_run": dry_run,
        "remove": remove,
        "files": files,
        "left_to_do": left_to_do,
        "meaning": None if remove else _choose_meaning(context, dry_run, no_meaning),
        "importable": [] if remove else list(dict.fromkeys(each.kind for each in usual_sources())),
        "past_sessions": {} if remove else dict(count_sessions(context.library.root)),
    }


def agents_access(context: Context) -> Access:
    return Access(os.path.realpath(context.memory.path), open_to("agents"), writing_tools())


def _choose_meaning(context: Context, dry_run: bool, is_declined: bool) -> str:
    """Turns search by meaning on or off, and says what happened. It needs no network."""
    before, verb = load_settings(), "Would turn" if dry_run else "Turned"
    if before.problem:  # the line that we cannot read may be the one that declines
        return f"Search by meaning is left as it is. {before.problem}"
    if is_declined:  # for good: setup runs again after each upgrade
        if not dry_run:
            settings(context, [f"{_SEMANTIC}=false"])
        return f"{verb} search by meaning off. To turn it on: memo settings {_SEMANTIC}=true"
    if before.values.get(_SEMANTIC) is False:
        return f"Search by meaning stays off, as {_SEMANTIC}=false in your settings asks."
    if not meaning.has_libraries():
        then = "" if meaning.unfit_python() else "\nThen run memo setup again."
        return f"Search by meaning is {meaning.without_libraries()}{then or '.'}"
    if before.flag(_SEMANTIC):
        return f"Search by meaning is already on, with {choice.described(before)}."
    changed = [] if dry_run else settings(context, [f"{_SEMANTIC}=true"])
    kept = [row["name"] for row in changed if row["name"] != _SEMANTIC]
    lines = [f"{verb} search by meaning on; --no-meaning declines. {_download(before)}"]
    if kept:
        lines.append(f"Kept from this shell, for the download: {', '.join(kept)}.")
    return "\n".join(lines)


def _download(current: Settings) -> str:
    model = choice.model_name(current)
    if is_folder(model):
        return f"It uses the model in {model}, and downloads nothing."
    size = f" ({BUILT_IN[model].megabytes} MB)" if model in BUILT_IN else ""
    later = ""
    if current.text(_MODEL) == choice.AUTO and model != MULTILINGUAL.name:
        other = f"{MULTILINGUAL.name} ({MULTILINGUAL.megabytes} MB)"
        later = f" If you keep notes in other languages than English, it also downloads {other}."
    mirror = environment.for_part(current, "search").get("HF_ENDPOINT") or os.getenv("HF_ENDPOINT")
    # Only the host, since a mirror's address may hold a password.
    host = re.sub(r"^(\w+://)?(.*@)?|/.*", "", mirror) if mirror else "huggingface.co"
    return (
        f"The daemon downloads the model {model}{size} from {host} to {paths.models()}, "
        f"once and in the background.{later} The model runs on this machine."
    )


def _first_day(result: SetUp, memo: str) -> Iterator[str]:
    if kinds := ", ".join(result["importable"]):
        yield f"Found the memories of {kinds}. To see them: {memo} import --find"
    if sessions := result["past_sessions"]:
        found = counted(sum(sessions.values()), "past session")
        yield (
            f"This machine has {found} of {', '.join(sessions)}. In a project's folder, "
            f"{memo} learn --list says what they would teach, and at what cost. "
            "To start, tell your agent there:"
        )
        yield f"  Run `{PORTABLE_PATH} learn` and follow it until it is done."
    else:
        yield "There are no past sessions to learn from. To start the memory, tell your agent:"
        yield "  Ask me what a newcomer to this project must know, and save my answers as notes."


def render(result: SetUp, wording: Wording) -> Reply:
    done, planned = ("Removed", "Would remove") if result["remove"] else ("Added", "Would add")
    verb = planned if result["dry_run"] else done
    lines, errors = [f"Harnesses: {', '.join(result['harnesses'])}."], ""
    for file in result["files"]:
        if file["outcome"] == "changed":
            backup = f" Backup: {file['detail']}" if file["detail"] else ""
            lines.append(f"{file['path']}: {verb} {file['purpose']}.{backup}")
        elif file["outcome"] == "unchanged":
            lines.append(f"{file['path']}: Nothing to change.")
        else:
            errors += (
                f"{file['path']} was left alone: {file['detail']}. Correct it, and run again.\n"
            )
    if result["meaning"]:
        lines.append(result["meaning"])
    lines += [f"Left for you: {step}" for step in result["left_to_do"]]
    if others := ", ".join(result["other_harnesses"]):
        lines.append(f"Found but cannot set up: {others}. For each, {BY_HAND}")
    lines += [] if result["remove"] else _first_day(result, wording.memo)
    return Reply(1 if errors else 0, "".join(f"{line}\n" for line in lines), errors)
