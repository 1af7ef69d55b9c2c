"""Every command: how it is called, what runs it and what renders its result."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple


class Command(NamedTuple):
    """`usage` is also the grammar: `arguments.py` derives the function's parameters from it."""

    usage: str
    summary: str
    function: str  # module:name under optmemd
    renderer: str  # module:name under optmemd.commands.render
    writes: bool | Callable[[dict[str, Any]], bool] = False  # given the parsed arguments
    needs_store: bool = True
    free_text: bool = False  # an argument may start with a dash
    streams: bool = False  # the function yields entries, and the renderer takes one

    def is_writing(self, arguments: dict[str, Any]) -> bool:
        return self.writes(arguments) if callable(self.writes) else self.writes


def _given(parameter: str) -> Callable[[dict[str, Any]], bool]:
    return lambda arguments: bool(arguments.get(parameter))


COMMANDS = {
    "init": Command(
        "",
        "create the memory, install the client, print instructions for agents",
        "commands.init:init",
        "setup:init",
        writes=True,
        needs_store=False,
    ),
    "wake": Command(
        "[PART:N] [AS_OF:N] [--bytes N]",
        "read the memory: recent notes in full, older ones as summaries",
        "commands.wake:wake",
        "memory:wake",
    ),
    "note": Command(
        "TEXT [--allow-secret]",
        "save one line; - reads it from stdin",
        "commands.note:note",
        "memory:saved",
        writes=True,
        free_text=True,
    ),
    "nap": Command(
        "[ANSWERS...] [--batch] [--allow-secret]",
        "ask for blocks to compress, or answer with pairs: a-b TEXT; - reads stdin",
        "commands.nap:nap",
        "memory:nap",
        writes=True,
        free_text=True,
    ),
    "search": Command(
        "[WORDS...] [-n N] [--since DATE] [--until DATE]",
        "find notes by words or a question, best first",
        "commands.search:search",
        "memory:search",
        free_text=True,
    ),
    "recall": Command(
        "REGEX",
        "find notes by regular expression, ignoring case",
        "commands.recall:recall",
        "memory:recall",
        free_text=True,
    ),
    "zoom": Command("BLOCK", "open a block into its halves", "commands.tree:zoom", "memory:zoom"),
    "forget": Command(
        "BLOCK",
        "drop a bad summary and those built on it; notes stay",
        "commands.tree:forget",
        "memory:forget",
        writes=True,
    ),
    "amend": Command(
        "ID:N TEXT [--allow-secret]",
        "save a correction that replaces a note",
        "commands.correct:amend",
        "upkeep:marked",
        writes=True,
        free_text=True,
    ),
    **{
        name: Command("ID:N", summary, f"commands.correct:{name}", "upkeep:marked", writes=True)
        for name, summary in [
            ("retract", "withdraw a note without a successor"),
            ("pin", "show a note in full in every wake"),
            ("unpin", "stop showing a pinned note in full"),
        ]
    },
    "show": Command("ID:N", "show a note with its history", "commands.correct:show", "memory:zoom"),
    "redact": Command(
        "ID:N [--yes]",
        "erase a note's text everywhere, for good",
        "commands.redact:redact",
        "upkeep:redacted",
        writes=True,
    ),
    "check": Command(
        "[--repair]",
        "verify the memory, and list secrets in it",
        "commands.check:check",
        "upkeep:checked",
        writes=_given("repair"),
        needs_store=False,
    ),
    "export": Command(
        "",
        "print the notes; with --json, everything",
        "commands.export:export",
        "upkeep:exported",
        streams=True,
    ),
    "import": Command(
        "FILE [--allow-secret]",
        "add lines of 'YYYY-MM-DD text', or an export; - reads stdin",
        "commands.importing:import_history",
        "memory:imported",
        writes=True,
    ),
    "index": Command(
        "[--rebuild]",
        "bring the search indexes up to date",
        "commands.search:index",
        "setup:indexed",
    ),
    "summarize": Command(
        "[--test]",
        "have the configured model write every summary that is due",
        "summarizer.foreground:summarize",
        "setup:summarized",
        writes=True,
        needs_store=False,
    ),
    "sync init": Command(
        "FOLDER [--encrypt] [--key-file FILE]",
        "start replicating this memory through a synced folder",
        "commands.daemon:sync_init",
        "sync:started",
        writes=True,
    ),
    "sync join": Command(
        "FOLDER [--key-file FILE] [--dry-run]",
        "merge with the memory in a synced folder, or restore from it",
        "commands.daemon:sync_join",
        "sync:started",
        writes=True,
        needs_store=False,
    ),
    "sync now": Command(
        "", "do one full round and wait for it", "commands.sync:now", "sync:finished", writes=True
    ),
    "sync status": Command(
        "",
        "show each machine, what is waiting, and problems",
        "commands.sync:status",
        "sync:status",
    ),
    "sync off": Command(
        "", "stop replicating; deletes nothing", "commands.daemon:sync_off", "setup:done", True
    ),
    "conflicts": Command(
        "",
        "list blocks that machines summarised differently",
        "commands.conflicts:conflicts",
        "sync:conflicts",
    ),
    "resolve": Command(
        "BLOCK [TEXT] [--keep N] [--allow-secret]",
        "settle a conflict everywhere, with a listed text or a new one",
        "commands.conflicts:resolve",
        "sync:resolved",
        writes=True,
        free_text=True,
    ),
    "view": Command(
        "[--output FILE]",
        "write the memory as one HTML page",
        "commands.view:view",
        "harness:viewed",
    ),
    "setup": Command(
        "[HARNESS] [--dry-run] [--remove]",
        "plug the memory into each harness found, or one",
        "commands.harness:setup",
        "harness:set_up",
        writes=lambda arguments: "dry_run" not in arguments,
        needs_store=False,
    ),
    "hook session-start": Command(
        "[--reply text|gemini|cursor]",
        "print one wake that fits a harness's cap",
        "commands.hooks:session_start",
        "harness:session_start",
        needs_store=False,
    ),
    "hook pre-tool-use": Command(
        "",
        "deny a subagent's writes",
        "commands.hooks:pre_tool_use",
        "harness:pre_tool_use",
        needs_store=False,
    ),
    "mcp": Command(
        "[--read-only]",
        "serve the memory as MCP tools on stdio",
        "commands.daemon:mcp",
        "setup:done",
        needs_store=False,
    ),
    "doctor": Command(
        "",
        "check the installation, and give fixes",
        "commands.doctor:doctor",
        "harness:findings",
        needs_store=False,
    ),
    "config": Command(
        "[ASSIGNMENTS...]",
        "show or set the store's sizes: NAME=N",
        "commands.configure:config",
        "setup:rows",
        writes=_given("assignments"),
    ),
    "settings": Command(
        "[ASSIGNMENTS...]",
        "show or set this machine's settings: key=value",
        "commands.daemon:settings",
        "setup:rows",
        writes=_given("assignments"),
        needs_store=False,
    ),
    "status": Command(
        "", "show the state of the memory and the daemon", "commands.status:status", "setup:status"
    ),
    **{
        f"{group} {action}": Command(
            "", summary, f"{module}:{action}", "setup:done", True, needs_store=False
        )
        for group, module, action, summary in [
            (
                "daemon",
                "commands.daemon",
                "start",
                "start the daemon; any command does so when needed",
            ),
            (
                "daemon",
                "commands.daemon",
                "stop",
                "stop the daemon once it has finished what it accepted",
            ),
            ("daemon", "commands.daemon", "restart", "stop the daemon and start a new one"),
            (
                "service",
                "machine.service",
                "install",
                "run the daemon as a systemd or launchd service",
            ),
            ("service", "machine.service", "remove", "remove that service"),
        ]
    },
}


@cache
def load(reference: str) -> Callable[..., Any]:
    """Imports on demand: a call in direct mode pays only for its own command."""
    module, _, name = reference.partition(":")
    function: Callable[..., Any] = getattr(__import__(f"optmemd.{module}", fromlist=[name]), name)
    return function
