"""Every command: how it is called, what runs it and what renders its result."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple

Argument = str | int | bool | list[str]
Arguments = dict[str, Argument]  # by the name of the function's parameter


class Command(NamedTuple):
    """`usage` is also the grammar: `arguments.py` derives the function's parameters from it."""

    usage: str
    summary: str
    function_name: str  # module:name in this package
    writes: bool | Callable[[Arguments], bool] = False
    reads_first: bool = True  # the memory must exist, and is refreshed before the function runs
    free_text: bool = False  # an argument may start with a dash
    scope: Literal["", "one", "many", "ids"] = ""  # how many memories flags may choose
    starts_projects: bool = False  # --here may mean a project that has no memory yet
    agents_mean_here: bool = False  # in an agent call, no flag means --here
    is_hurried: bool = False  # does not wait for a lock on STATE.db
    streams: bool = False  # the function yields entries, and the renderer takes one

    @property
    def function(self) -> Callable[..., Any]:
        return _load(self.function_name)

    @property
    def renderer(self) -> Callable[..., Any]:
        """Is beside the function: `render_NAME`, or else the module's `render`."""
        return _renderer_of(self.function_name)


def _given(parameter: str) -> Callable[[Arguments], bool]:
    return lambda arguments: bool(arguments.get(parameter))


COMMANDS = {
    "init": Command(
        "",
        "create the memory, install the client, print instructions for agents",
        "setup.init:init",
        writes=True,
        reads_first=False,
    ),
    "wake": Command(
        "[PART:N] [AS_OF:N] [GLOBAL_AS_OF:N] [--bytes N]",
        "read the memory: recent notes in full, older ones as summaries",
        "lookup.wake:wake",
        scope="one",
        agents_mean_here=True,
        starts_projects=True,
    ),
    "note": Command(
        "TEXT [--pin] [--until DATE] [--allow-secret]",
        "save one line; - reads it from stdin",
        "notes.note:note",
        scope="one",
        agents_mean_here=True,
        starts_projects=True,
        writes=True,
        reads_first=False,
        free_text=True,
    ),
    "nap": Command(
        "[ANSWERS...] [--batch] [--allow-secret]",
        "ask for blocks to compress, or answer with: a-b TEXT; - reads stdin",
        "notes.nap:nap",
        scope="one",
        writes=True,
        free_text=True,
    ),
    "search": Command(
        "[WORDS...] [-n N] [--since DATE] [--until DATE]",
        "find notes by words or a question, best first",
        "lookup.search:search",
        scope="many",
        starts_projects=True,
        free_text=True,
    ),
    "recall": Command(
        "REGEX",
        "find notes by regular expression, ignoring case",
        "lookup.search:recall",
        scope="many",
        starts_projects=True,
        free_text=True,
    ),
    "log": Command(
        "[--since DATE] [--until DATE] [--skip N]",
        "list notes by date; a DATE may also be 7d, 2w, today or yesterday",
        "lookup.log:log",
        scope="one",
        agents_mean_here=True,
        starts_projects=True,
    ),
    "zoom": Command("BLOCK", "open a block into its halves", "lookup.wake:zoom", scope="one"),
    "forget": Command(
        "BLOCK",
        "drop a bad summary and those built on it; notes stay",
        "notes.nap:forget",
        scope="one",
        writes=True,
    ),
    "rewrite": Command(
        "BLOCK TEXT [--allow-secret]",
        "put your own summary in place of one; those built on it are dropped",
        "notes.nap:rewrite",
        scope="one",
        writes=True,
        free_text=True,
    ),
    "amend": Command(
        "ID:N TEXT [--until DATE] [--allow-secret]",
        "save a correction that replaces a note",
        "notes.correct:amend",
        scope="one",
        writes=True,
        free_text=True,
    ),
    **{
        name: Command("ID:N", summary, f"notes.correct:{name}", writes=True, scope="one")
        for name, summary in [
            ("retract", "withdraw a note without a successor"),
            ("restore", "undo a note's retraction, replacement or expiry"),
            ("pin", "show a note in full in every wake"),
            ("unpin", "stop showing a pinned note in full"),
        ]
    },
    "pins": Command(
        "",
        "list the pinned notes",
        "notes.correct:pins",
        scope="one",
        starts_projects=True,
    ),
    "replace": Command(
        "[IDS...]",
        "say that a note outdates or repeats another, in pairs: OLD NEW",
        "notes.replace:replace",
        scope="one",
        writes=True,
    ),
    "review": Command(
        "[VERDICTS...] [--page N] [-n N]",
        "list notes that may be outdated; judge with: replace OLD NEW, fine OLD NEW",
        "notes.review:review",
        scope="one",
        agents_mean_here=True,
        starts_projects=True,
        writes=_given("verdicts"),
    ),
    "show": Command(
        "ID:N",
        "show a note with its history and origin",
        "notes.correct:show",
        scope="one",
    ),
    "redact": Command(
        "ID:N [--only] [--yes]",
        "erase a note's text and its other versions everywhere, for good",
        "notes.redact:redact",
        scope="one",
        writes=True,
    ),
    "move": Command(
        "[IDS...] [--here] [--project NAME] [--global] [--matching REGEX] [--from NAME] "
        "[--dry-run] [--yes]",
        "take notes, with their corrections, to a project or to the global memory",
        "notes.move:move",
        writes=lambda arguments: "dry_run" not in arguments,
        scope="ids",
    ),
    "projects": Command("", "list the projects", "projects:list_projects"),
    **{
        f"projects {name}": Command(usage, summary, f"projects:{name}", writes=True)
        for name, usage, summary in [
            ("rename", "OLD NEW", "give a project another name; the old one keeps working"),
            ("link", "NAME [FOLDER] [--new]", "make a folder, and all below it, part of a project"),
            ("merge", "SOURCE INTO", "make one project of two"),
            ("private", "[NAME] [--off]", "keep a project from sync and from any summarizer"),
            ("remove", "NAME [--yes]", "erase a project everywhere, for good"),
        ]
    },
    "check": Command(
        "[--repair]",
        "verify the memory, and list secrets in it",
        "upkeep.check:check",
        scope="one",
        writes=_given("repair"),
        reads_first=False,
    ),
    "export": Command(
        "[--current]",
        "print the notes that stand; with --json, everything",
        "archive.export:export",
        scope="many",
        streams=True,
    ),
    "import": Command(
        "[PATH] [--from KIND] [--find] [--yes] [--dry-run] [--split] [--allow-secret]",
        "add another tool's memory, notes or an export; - reads stdin",
        "archive.intake:import_notes",
        scope="one",
        starts_projects=True,
        writes=lambda arguments: "dry_run" not in arguments,
    ),
    "index": Command(
        "[--rebuild]",
        "bring the search indexes up to date",
        "lookup.search:index",
        scope="one",
    ),
    "summarize": Command(
        "[--test]",
        "have the configured model write every summary that is due",
        "upkeep.summarize:summarize",
        scope="one",
        writes=True,
        reads_first=False,
    ),
    "sync init": Command(
        "FOLDER [--key-file FILE] [--plain] [--encrypt]",
        "start replicating this memory through a synced folder, encrypted",
        "sync.sync:init",
        writes=True,
    ),
    "sync join": Command(
        "FOLDER [--key-file FILE] [--plain] [--dry-run]",
        "merge with the memory in a synced folder, or restore from it",
        "sync.sync:join",
        writes=True,
    ),
    "sync encrypt": Command(
        "[--key-file FILE]",
        "encrypt a plain sync folder, and delete its plain files",
        "sync.sync:encrypt",
        writes=True,
    ),
    "sync key": Command(
        "[--key-file FILE]",
        "show the sync folder's recovery key, or save it",
        "sync.sync:key",
        writes=True,  # so that no read-only session or subagent runs it
    ),
    "sync now": Command("", "do one full round and wait for it", "sync.sync:now", writes=True),
    "sync status": Command(
        "",
        "show each machine, what is waiting, and problems",
        "sync.sync:status",
    ),
    "sync off": Command("", "stop replicating; deletes nothing", "sync.sync:off", True),
    "conflicts": Command(
        "",
        "list what machines summarised or amended differently",
        "sync.conflicts:conflicts",
        scope="many",
    ),
    "resolve": Command(
        "BLOCK [TEXT] [--keep N] [--allow-secret]",
        "settle a conflict everywhere, with a listed text or a new one",
        "sync.conflicts:resolve",
        scope="one",
        writes=True,
        free_text=True,
    ),
    "view": Command(
        "[--output FILE] [--serve] [--no-open] [--port N]",
        "save the memory as a page; with --serve, look after it in a browser",
        "page.view:view",
        scope="many",
    ),
    "setup": Command(
        "[HARNESS] [--dry-run] [--remove] [--no-meaning]",
        "plug the memory into each harness found, or one",
        "setup.setup:setup",
        writes=lambda arguments: "dry_run" not in arguments,
        reads_first=False,
    ),
    "uninstall": Command(
        "[--dry-run]",
        "undo every setup, the service and the client; the memory stays",
        "setup.uninstall:uninstall",
        writes=lambda arguments: "dry_run" not in arguments,
        reads_first=False,
    ),
    "hook session-start": Command(
        "[--reply text|gemini|cursor]",
        "print one wake that fits a harness's cap",
        "hooks.session:session_start",
        reads_first=False,
    ),
    **{
        f"hook {name}": Command(
            "[--reply json|text]",
            summary,
            "hooks.prompt:remind",
            reads_first=False,
            is_hurried=True,
        )
        for name, summary in [
            ("prompt", "add the notes that bear on a prompt, if any"),
            ("tool", "add the notes that explain a failed command, or name a file"),
        ]
    },
    "why": Command(
        "[-n N]",
        "show which notes the hooks added lately, and for which words",
        "hooks.why:why",
        scope="many",
        starts_projects=True,
    ),
    "hook pre-tool-use": Command(
        "",
        "deny a subagent's writes",
        "hooks.session:pre_tool_use",
        reads_first=False,
    ),
    "mcp": Command(
        "[--read-only]",
        "serve the memory as MCP tools on stdio",
        "setup.daemon:mcp",
        reads_first=False,
    ),
    "doctor": Command(
        "",
        "check the installation, and give fixes",
        "upkeep.doctor:doctor",
        reads_first=False,
    ),
    "config": Command(
        "[ASSIGNMENTS...]",
        "show or set the store's sizes: NAME=N",
        "setup.settings:config",
        scope="one",
        writes=_given("assignments"),
    ),
    "settings": Command(
        "[ASSIGNMENTS...]",
        "show or set this machine's settings: key=value",
        "setup.settings:settings",
        writes=_given("assignments"),
        reads_first=False,
    ),
    "status": Command(
        "",
        "show the state of the memory and the daemon",
        "upkeep.status:status",
        scope="one",
    ),
    **{
        name: Command("", summary, f"setup.daemon:{function}", True, reads_first=False)
        for name, function, summary in [
            ("daemon start", "start", "start the daemon; any command does so when needed"),
            ("daemon stop", "stop", "stop the daemon once it has finished what it accepted"),
            ("daemon restart", "restart", "stop the daemon and start a new one"),
            (
                "service install",
                "install_service",
                "run the daemon as a systemd or launchd service",
            ),
            ("service remove", "remove_service", "remove that service"),
        ]
    },
}


@cache
def _load(reference: str) -> Callable[..., Any]:
    """Imports on demand: a call in direct mode pays only for its own command."""
    module_name, _, name = reference.partition(":")
    module = __import__(f"{__package__}.{module_name}", fromlist=[name])
    function: Callable[..., Any] = getattr(module, name)
    return function


@cache
def _renderer_of(reference: str) -> Callable[..., Any]:
    module, _, name = reference.partition(":")
    try:
        return _load(f"{module}:render_{name}")
    except AttributeError:
        return _load(f"{module}:render")
