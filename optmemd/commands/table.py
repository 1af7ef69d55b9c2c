"""Every command, as one record: how it is called and explained, who may run it, and where.

The help, the harnesses' permissions, the guard, the daemon, MCP and the page all read this table.
Only the client has lists of its own, which a test compares with it.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

from optmem_client import HARNESSES

Arguments = dict[str, Any]  # by the name of the function's parameter
# "agents" run it in a shell without asking. A permission matches a prefix, so none can be given
# to `projects`, which would bring `projects remove`; nor to what erases, or can name a program.
Caller = Literal["agents", "mcp", "page"]


class Command(NamedTuple):
    """`usage` is also the grammar: `arguments.py` derives the function's parameters from it."""

    usage: str
    summary: str
    function_name: str  # module:name in this package
    meanings: Mapping[str, str] = {}  # of its flags and arguments, beyond SHARED_MEANINGS
    open_to: Collection[Caller] = ()  # besides a person in a shell
    is_served: bool = False  # by the daemon; the others need the caller's files or terminal
    workers: int = 0  # child processes that the daemon runs it in; with none, a thread does
    writes: bool | Callable[[Arguments], bool] = False  # no read-only session or subagent may
    reads_first: bool = True  # the memory must exist, and is refreshed before the function runs
    free_text: bool = False  # an argument may start with a dash
    scope: Literal["", "one", "many", "ids"] = ""  # how many memories flags may choose
    starts_projects: bool = False  # --here may mean a project that has no memory yet
    agents_mean_here: bool = False  # in an agent call, no flag means --here
    is_hurried: bool = False  # does not wait for a lock on STATE.db
    locks_catalog: bool = False  # so the page cannot run it inside a store's lock
    shows_marks: bool = False  # so it warns if STATE.db cannot be read
    git_seconds: float = 1.5  # for holding its lines against the checkout; the daemon does the rest
    streams: bool = False  # the function yields entries, and the renderer takes one

    @property
    def function(self) -> Callable[..., Any]:
        return _load(self.function_name)[0]

    @property
    def renderer(self) -> Callable[..., Any]:
        """Is beside the function: `render_NAME`, or else the module's `render`."""
        return _load(self.function_name)[1]

    @property
    def reads_stdin(self) -> bool:
        """Whether `-` stands for its text."""
        return self.free_text and self.writes is True


def _given(parameter: str) -> Callable[[Arguments], bool]:
    return lambda arguments: bool(arguments.get(parameter))


def _unless_dry_run(arguments: Arguments) -> bool:
    return "dry_run" not in arguments


def _marking(name: str, summary: str, is_tool: bool = False) -> Command:
    callers: set[Caller] = {"agents", "mcp", "page"} if is_tool else {"agents", "page"}
    function = f"notes.correct:{name}"
    return Command("ID:N", summary, function, {}, callers, is_served=True, writes=True, scope="one")


def _on_server(function: str, summary: str) -> Command:
    return Command("", summary, f"setup.daemon:{function}", writes=True, reads_first=False)


def _note_hook(summary: str) -> Command:
    return Command(
        "[--reply json|text|copilot|cursor]",
        summary,
        "hooks.prompt:hook",
        {"--reply": "the form that the harness reads"},
        is_served=True,
        reads_first=False,
        is_hurried=True,
        git_seconds=0.3,
    )


SHARED_MEANINGS = {
    "ID": "a note's number, or NAME:12 in a project",
    "BLOCK": "a summary's span, such as 0-15, or NAME:0-15 in a project",
    "--here": "the memory of this folder's project",
    "--project": "the memory of that project",
    "--global": "the global memory alone",
    "--all": "the global memory and every project's",
    "--when": "the requests or symptoms that will need it: up to three, as 'one; another'",
    "--file": "bring it when a file that matches is read or edited",
    "--before": "hold it in front of that shell command, such as 'terraform apply'",
    "--allow-secret": "accept text that looks like a secret",
    "--dry-run": "say what would change, and change nothing",
    "--yes": "do not ask first",
    "--since": "only notes from that day on",
    "--until": "only notes up to that day",
}
_TRIGGERS = "[--when CUES...] [--file GLOB...] [--before COMMAND...]"
_TEAMS_REMOTE = "the git remote of the team; by default the one that has the branch, or origin"
_TEAMS_PROJECT = {"--here": "this folder's project, which is the default", "--global": "is refused"}
_NEW_KEY_FILE = "write the key to this new file, outside the folder, and do not show it"

GROUPS = {  # as `memo help --all` lists them
    "Every day": {
        "wake": Command(
            "[PART:N] [AS_OF:N] [GLOBAL_AS_OF:N] [TEAM_AS_OF:N] [--bytes N]",
            "read the memory: recent notes in full, older ones as summaries",
            "lookup.wake:wake",
            {
                "PART": "which part of a long wake; each part ends with the command for the next",
                "AS_OF": "read the memory as it was with that many notes",
                "GLOBAL_AS_OF": "the same for the global memory, beside a project's",
                "TEAM_AS_OF": "the same for the memory of the project's team",
                "--bytes": "fit the wake into one part of that size",
                "--here": "the global memory and that of this folder's project",
                "--project": "the global memory and that project's",
            },
            open_to={"agents", "mcp"},
            is_served=True,
            scope="one",
            starts_projects=True,
            agents_mean_here=True,
        ),
        "note": Command(
            f"TEXT {_TRIGGERS} [--pin] [--until DATE] [--date DATE] [--allow-secret]",
            "save one line; - reads it from stdin",
            "notes.note:note",
            {
                "--pin": "show it in full in every wake",
                "--until": "withdraw it after that day, given as YYYY-MM-DD",
                "--date": "the earlier day on which it was learnt, given as YYYY-MM-DD",
            },
            open_to={"agents", "mcp", "page"},
            is_served=True,
            writes=True,
            reads_first=False,
            free_text=True,
            scope="one",
            starts_projects=True,
            agents_mean_here=True,
            locks_catalog=True,
            git_seconds=0.3,
        ),
        "search": Command(
            "[WORDS...] [-n N] [--since DATE] [--until DATE]",
            "find notes by words or a question, best first",
            "lookup.search:search",
            {"-n": "how many notes to show; 10 by default"},
            open_to={"agents", "mcp"},
            is_served=True,
            workers=1,
            free_text=True,
            scope="many",
            starts_projects=True,
            shows_marks=True,
        ),
        "amend": Command(
            f"ID:N TEXT {_TRIGGERS} [--until DATE] [--allow-secret]",
            "save a correction that replaces a note",
            "notes.correct:amend",
            {
                "--when": "other cues, or none; without this it keeps the note's",
                "--file": "other files, or none",
                "--before": "other commands, or none",
                "--until": "another last day, or never; without this it keeps the note's",
            },
            open_to={"agents", "mcp", "page"},
            is_served=True,
            writes=True,
            free_text=True,
            scope="one",
        ),
        "view": Command(
            "[--output FILE] [--serve] [--no-open] [--port N]",
            "save the memory as a page; with --serve, look after it in a browser",
            "page.view:view",
            {
                "--output": "a file, a folder, or - for stdout",
                "--serve": "serve it live, to you alone, until Ctrl-C",
                "--no-open": "print the address, and open no browser",
                "--port": "serve on that port",
            },
            scope="many",
            git_seconds=20,
        ),
    },
    "Get started": {
        "init": Command(
            "",
            "create the memory, install the client, print instructions for agents",
            "setup.init:init",
            writes=True,
            reads_first=False,
        ),
        "setup": Command(
            "[HARNESS] [--dry-run] [--remove] [--mcp] [--no-meaning]",
            "plug the memory into each harness found, or one",
            "setup.setup:setup",
            {
                "HARNESS": " or ".join(", ".join(sorted(HARNESSES)).rsplit(", ", 1)),
                "--remove": "take memo out of the harness again",
                "--mcp": "also register the MCP server",
                "--no-meaning": "search by words only, for good; otherwise a model is downloaded",
            },
            writes=_unless_dry_run,
            reads_first=False,
        ),
        "import": Command(
            "[PATH] [--from KIND] [--find] [--yes] [--dry-run] [--split] [--allow-secret]",
            "add another tool's memory, notes or an export; - reads stdin",
            "archive.import_notes:import_notes",
            {
                "--from": "claude, codex, gemini, openclaw, chatgpt, claude-mem, engram, mem0, "
                "mcp, csv, markdown, lines or export",
                "--find": "look for other tools' memories in their usual places",
                "--yes": "import what --find found, without asking",
                "--split": "make several notes of a dated line that is too long",
            },
            writes=_unless_dry_run,
            scope="one",
            starts_projects=True,
        ),
        "learn": Command(
            "[--list] [--after BATCH] [--restart]",
            "give an agent past sessions' excerpts and what imports skipped, to note from",
            "archive.learn:learn",
            {
                "--list": "say how much there is, and about how many tokens it would take",
                "--after": "go on after that batch; each ends with this command",
                "--restart": "begin again with the first batch",
            },
            open_to={"agents", "mcp"},
            writes=lambda arguments: bool(arguments.keys() & {"after", "restart"}),
        ),
        "completion": Command(
            "SHELL [WORDS...]",
            "print a script that completes commands, flags and projects' names",
            "setup.completion:completion",
            {"SHELL": "bash, zsh or fish", "WORDS": "what has been typed; the script passes them"},
            reads_first=False,
        ),
        "doctor": Command(
            "", "check the installation, and give fixes", "upkeep.doctor:doctor", reads_first=False
        ),
    },
    "Look things up": {
        "recall": Command(
            "REGEX",
            "find notes by regular expression, ignoring case",
            "lookup.search:recall",
            open_to={"agents", "mcp"},
            is_served=True,
            workers=8,
            free_text=True,
            scope="many",
            starts_projects=True,
            shows_marks=True,
        ),
        "log": Command(
            "[--since DATE] [--until DATE] [--skip N]",
            "list notes by date; a DATE may also be 7d, 2w, today or yesterday",
            "lookup.log:log",
            {"--skip": "leave out that many of the newest"},
            open_to={"agents", "mcp"},
            is_served=True,
            scope="one",
            starts_projects=True,
            agents_mean_here=True,
        ),
        "zoom": Command(
            "BLOCK",
            "open a block into its halves",
            "lookup.zoom:zoom",
            open_to={"agents", "mcp"},
            is_served=True,
            scope="one",
            shows_marks=True,
        ),
        "show": Command(
            "ID:N",
            "show a note with its history, origin and details",
            "notes.correct:show",
            open_to={"agents"},
            is_served=True,
            scope="one",
            shows_marks=True,
        ),
        "pins": Command(
            "",
            "list the pinned notes",
            "notes.correct:pins",
            open_to={"agents", "mcp"},
            is_served=True,
            scope="one",
            starts_projects=True,
        ),
        "why": Command(
            "[-n N]",
            "show which notes the hooks added lately, and for which words",
            "hooks.why:why",
            {"-n": "how many hook calls to show; 5 by default"},
            is_served=True,
            scope="many",
            starts_projects=True,
        ),
    },
    "Keep notes true": {
        "review": Command(
            "[VERDICTS...] [--page N] [-n N]",
            "list notes that may be outdated; judge with: replace OLD NEW, fine OLD NEW, fine ID",
            "notes.review:review",
            {
                "VERDICTS": "any number of them; reopen OLD NEW, or reopen ID, takes back a fine",
                "--page": "which page",
                "-n": "pairs, and marked notes, on a page; 10 by default",
            },
            open_to={"agents", "mcp", "page"},
            is_served=True,
            workers=2,
            git_seconds=20,
            writes=_given("verdicts"),
            scope="one",
            starts_projects=True,
            agents_mean_here=True,
        ),
        "replace": Command(
            "[IDS...]",
            "say that a note outdates or repeats another, in pairs: OLD NEW",
            "notes.correct:replace",
            open_to={"agents", "mcp", "page"},
            is_served=True,
            writes=True,
            scope="one",
        ),
        "cue": Command(
            "[ANSWERS...] [--allow-secret]",
            "ask for notes that lack cues, or say when each is needed: ID TEXT; - reads stdin",
            "notes.cue:cue",
            {"ANSWERS": "pairs of an id and its cues, as for note --when, or none"},
            open_to={"agents", "mcp"},
            is_served=True,
            writes=True,
            free_text=True,
            scope="one",
            starts_projects=True,
        ),
        "retract": _marking("retract", "withdraw a note without a successor", is_tool=True),
        "restore": _marking(
            "restore", "undo a note's retraction, replacement or expiry", is_tool=True
        ),
        "pin": _marking("pin", "show a note in full in every wake"),
        "unpin": _marking("unpin", "stop showing a pinned note in full"),
        "redact": Command(
            "ID:N [--only] [--yes]",
            "erase a note's text and its other versions everywhere, for good",
            "notes.redact:redact",
            {"--only": "keep the notes that it replaces, and those that replace it"},
            open_to={"page"},
            writes=True,
            scope="one",
            locks_catalog=True,
        ),
    },
    "Summaries": {
        "nap": Command(
            "[ANSWERS...] [--batch] [--allow-secret]",
            "ask for blocks to compress, or answer with: a-b TEXT; - reads stdin",
            "notes.nap:nap",
            {"--batch": "ask for what a wake needs, up to 16 blocks at once"},
            open_to={"agents", "mcp"},
            is_served=True,
            writes=True,
            free_text=True,
            scope="one",
        ),
        "summarize": Command(
            "[--test]",
            "have the configured model write every summary that is due, and missing cues",
            "upkeep.summarize:summarize",
            {"--test": "try the model on a sample"},
            writes=True,
            reads_first=False,
            scope="one",
        ),
        "rewrite": Command(
            "BLOCK TEXT [--allow-secret]",
            "put your own summary in place of one; those built on it are dropped",
            "notes.nap:rewrite",
            open_to={"page"},
            writes=True,
            free_text=True,
            scope="one",
        ),
        "forget": Command(
            "BLOCK",
            "drop a bad summary and those built on it; notes stay",
            "notes.nap:forget",
            open_to={"page"},
            is_served=True,
            writes=True,
            scope="one",
        ),
    },
    "Projects": {
        "projects": Command("", "list the projects", "projects:list_projects"),
        "projects rename": Command(
            "OLD NEW",
            "give a project another name; the old one keeps working",
            "projects:rename",
            writes=True,
        ),
        "projects link": Command(
            "NAME [FOLDER] [--new]",
            "make a folder, and all below it, part of a project",
            "projects:link",
            {"--new": "start a project of that name"},
            writes=True,
        ),
        "projects merge": Command(
            "SOURCE INTO", "make one project of two", "projects:merge", writes=True
        ),
        "projects private": Command(
            "[NAME] [--off]",
            "keep a project from sync and from any summarizer",
            "projects:private",
            {"--off": "let it sync and be summarised again"},
            writes=True,
        ),
        "projects remove": Command(
            "NAME [--yes]", "erase a project everywhere, for good", "projects:remove", writes=True
        ),
        "move": Command(
            "[IDS...] [--here] [--project NAME] [--global] [--matching REGEX] [--from NAME] "
            "[--dry-run] [--yes]",
            "take notes, with their corrections, to a project or to the global memory",
            "notes.move:move",
            {
                "--here": "to this folder's project",
                "--project": "to that project",
                "--global": "to the global memory",
                "--matching": "every note that matches, in place of ids",
                "--from": "the project in which to look for matches",
                "--yes": "move notes out of a private project, without asking",
            },
            open_to={"page"},
            writes=_unless_dry_run,
            scope="ids",
            locks_catalog=True,
        ),
    },
    "A team": {
        "share": Command(
            "[IDS...] [--remote NAME] [--dry-run] [--yes]",
            "publish a project's notes, and your corrections, on its remote's branch optmem",
            "team.share:share",
            {"--remote": _TEAMS_REMOTE, **_TEAMS_PROJECT},
            open_to={"page"},
            writes=_unless_dry_run,
            scope="one",
            starts_projects=True,
        ),
        "team": Command(
            "",
            "show the team's authors, what waits to be shared, and problems",
            "team.membership:team",
            _TEAMS_PROJECT,
            scope="one",
            starts_projects=True,
        ),
        "team join": Command(
            "[--remote NAME]",
            "read the notes on the branch optmem, as this clone has fetched them",
            "team.membership:join",
            {"--remote": _TEAMS_REMOTE},
            writes=True,
            reads_first=False,
        ),
        "team leave": Command(
            "[--yes]",
            "delete the team's notes from this machine; yours stay",
            "team.membership:leave",
            _TEAMS_PROJECT,
            writes=True,
            reads_first=False,
            scope="one",
        ),
    },
    "Several machines": {
        "sync init": Command(
            "FOLDER [--key-file FILE] [--plain] [--encrypt]",
            "start replicating this memory through a synced folder, encrypted",
            "sync.sync:init",
            {
                "--key-file": _NEW_KEY_FILE,
                "--plain": "no encryption: whoever has the folder can read and add notes",
                "--encrypt": "the default",
            },
            writes=True,
        ),
        "sync join": Command(
            "FOLDER [--key-file FILE] [--plain] [--dry-run] [--yes]",
            "merge with the memory in a synced folder, or restore from it",
            "sync.sync:join",
            {
                "--key-file": "read the key from this file, and do not ask for it",
                "--plain": "accept a plain folder after an encrypted one",
                "--yes": "do not ask before setting aside the notes of a project that was removed",
            },
            writes=True,
        ),
        "sync encrypt": Command(
            "[--key-file FILE]",
            "encrypt a plain sync folder, and delete its plain files",
            "sync.sync:encrypt",
            {"--key-file": _NEW_KEY_FILE},
            writes=True,
        ),
        "sync key": Command(
            "[--key-file FILE]",
            "show the sync folder's recovery key, or save it",
            "sync.sync:key",
            {"--key-file": "write it to this new file, or check one that has it"},
            writes=True,  # so that no read-only session or subagent runs it
        ),
        "sync now": Command("", "do one full round and wait for it", "sync.sync:now", writes=True),
        "sync status": Command(
            "", "show each machine, what is waiting, and problems", "sync.sync:status"
        ),
        "sync off": Command("", "stop replicating; deletes nothing", "sync.sync:off", writes=True),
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
            {
                "BLOCK": "a span or a note's number, as memo conflicts lists it",
                "--keep": "the number of the listed text that is right",
            },
            open_to={"page"},
            writes=True,
            free_text=True,
            scope="one",
        ),
    },
    "Upkeep": {
        "status": Command(
            "",
            "say whether all is well, and what to do if not",
            "upkeep.status:status",
            is_served=True,
            scope="one",
        ),
        "stats": Command(
            "[--weeks N]",
            "show sessions, tokens given, notes saved and notes recalled, week by week",
            "upkeep.stats:stats",
            {"--weeks": "how many weeks to show; 8 by default, and at most 53"},
            scope="many",
            starts_projects=True,
            shows_marks=True,
        ),
        "check": Command(
            "[--repair]",
            "verify the memory, and list secrets in it",
            "upkeep.check:check",
            {"--repair": "mend what can be mended"},
            writes=_given("repair"),
            reads_first=False,
            scope="one",
        ),
        "export": Command(
            "[--current]",
            "print the notes that stand; with --json, everything",
            "archive.export:export",
            {"--current": "only the notes that still hold"},
            scope="many",
            streams=True,
        ),
        "index": Command(
            "[--rebuild]",
            "bring the search indexes up to date",
            "lookup.search:index",
            {"--rebuild": "start afresh"},
            scope="one",
        ),
        "config": Command(
            "[ASSIGNMENTS...]",
            "show or set the store's sizes: NAME=N",
            "setup.settings:config",
            is_served=True,
            writes=_given("assignments"),
            scope="one",
        ),
        "settings": Command(
            "[ASSIGNMENTS...]",
            "show or set this machine's settings: key=value",
            "setup.settings:settings",
            writes=_given("assignments"),
            reads_first=False,
        ),
        "daemon start": _on_server("start", "start the daemon; any command does so when needed"),
        "daemon stop": _on_server("stop", "stop the daemon once it has finished what it accepted"),
        "daemon restart": _on_server("restart", "stop the daemon and start a new one"),
        "service install": _on_server(
            "install_service", "run the daemon as a systemd or launchd service"
        ),
        "service remove": _on_server("remove_service", "remove that service"),
        "uninstall": Command(
            "[--dry-run]",
            "undo every setup, the service and the client; the memory stays",
            "setup.uninstall:uninstall",
            writes=_unless_dry_run,
            reads_first=False,
        ),
    },
    "Run by agents' programs": {
        "hook session-start": Command(
            "[--reply text|claude|gemini|copilot|qwen|cursor]",
            "print one wake that fits a harness's cap",
            "hooks.session:session_start",
            {"--reply": "the form that the harness reads"},
            is_served=True,
            reads_first=False,
        ),
        "hook prompt": _note_hook("add the notes that bear on a prompt, if any"),
        "hook tool": _note_hook("add the notes that explain a failed command, or are about a file"),
        "hook pre-tool-use": Command(
            "[--reply json|text|gemini|copilot]",
            "deny a subagent's writes, and hold a note in front of its command",
            "hooks.pre_tool:pre_tool_use",
            {"--reply": "the form that the harness reads"},
            reads_first=False,
            is_hurried=True,
            git_seconds=0.3,
        ),
        "hook permission": Command(
            "",
            "let Copilot CLI run a plain call of memo without asking",
            "hooks.permission:permission",
            is_served=True,
            reads_first=False,
        ),
        "mcp": Command(
            "[--read-only]",
            "serve the memory as MCP tools on stdio",
            "setup.daemon:mcp",
            {"--read-only": "refuse every write"},
            reads_first=False,
        ),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}


def open_to(caller: Caller) -> list[str]:
    return [name for name, command in COMMANDS.items() if caller in command.open_to]


def writing_tools() -> list[str]:
    return [name for name in open_to("mcp") if COMMANDS[name].writes]


@cache
def _load(reference: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A function and its renderer. A call in direct mode imports only its own command."""
    module_name, _, name = reference.partition(":")
    module = __import__(f"{__package__}.{module_name}", fromlist=[name])
    return getattr(module, name), getattr(module, f"render_{name}", None) or module.render
