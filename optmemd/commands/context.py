"""What a command is given, and how it reaches a person at a terminal."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from optmemd.core.errors import MemoError, Unavailable
from optmemd.core.progress import Advance, unwatched
from optmemd.core.text import is_number
from optmemd.memory.memory import Memory, Session
from optmemd.projects.library import Library, Project

if TYPE_CHECKING:
    from optmemd.projects.places import Place
else:  # a name in quotes would have `NamedTuple` start the compiler, in every direct call
    Place = object


MAX_STDIN_BYTES = 32_000


class Request(NamedTuple):
    """Everything that belongs to the caller. docs/protocol.md describes the fields."""

    argv: list[str]
    store: str
    today: str
    memo: str = "memo"
    seen: int | None = None
    expires: int | None = None
    stdin: bytes = b""
    readonly: bool = False
    caller: str = ""
    voice: str = "shell"
    cwd: str = ""
    harness: str = ""  # "NAME SESSION", as far as they are known
    project_seen: str = ""  # "ID COUNT": what `seen` is for the global memory
    agent: bool = False  # it comes from a harness that setup has set up
    terminal: bool = False  # a person reads the answer

    @property
    def is_agent_call(self) -> bool:
        """Whether an agent calls. A page is a person's, even if an agent has started its server."""
        return self.agent and self.voice != "page"

    @property
    def may_be_an_agents(self) -> bool:
        """The same, also in a harness that setup has not set up."""
        return (self.agent or bool(self.harness)) and self.voice != "page"

    def blank(self, what: str) -> str:
        """A text to fill in. A shell runs backticks in double quotes, but plugins match those."""
        return f"'<{what}>'" if self.is_agent_call else f'"<{what}>"'


class Scope(NamedTuple):
    """Which memories a command line asks for."""

    names: tuple[str, ...] = ()  # from --project, --global and ids
    here: bool = False
    is_all: bool = False


class RunningDaemon(NamedTuple):
    release: str
    key_hash: str | None


class Servers:
    """What a command may ask of the front ends. This base is for a process that has none."""

    def ping_daemon(self) -> RunningDaemon | None:
        return None

    def reload_daemon(self) -> bool:
        """Makes the daemon read the settings now. False if none is running."""
        return False

    def start_daemon(self) -> int:
        """Starts a daemon unless one answers, and gives its pid."""
        raise Unavailable("This process cannot start a daemon.")

    def stop_daemon(self) -> int | None:
        """Waits for it to finish. Gives its pid, or None if none was running."""
        return None

    def serve_mcp(self, store: str, readonly: bool) -> None:
        raise Unavailable("This process cannot serve MCP.")

    def serve_page(self, request: Request, first_memory: str, port: int, opens: bool) -> None:
        raise Unavailable("This process cannot serve the page.")


class Host(NamedTuple):
    """The process that runs the command."""

    servers: Servers = Servers()
    daemon_pid: int | None = None  # if it is the daemon
    daemon_problem: str | None = None  # why the daemon is not used
    daemon_has_request: bool = False  # and does not answer, so it may yet run it too
    keeps_model: bool = False  # lives long enough for loading the embedding model to pay
    has_model: bool = False  # is loaded, so that a hook can use it
    request_indexing: Callable[[str], object] = lambda store: None


class Context(NamedTuple):
    request: Request
    library: Library
    host: Host = Host()
    wants_json: bool = False  # only a stream needs to know
    scope: Scope = Scope()
    project: Project | None = None  # the one that the call means; None for the global memory
    place: Place | None = None  # the caller's folder, if the call means its project
    notice: str = ""  # for the end of a write's first line
    agreed: object = None  # the changes that the page has shown for a share. No others may go
    has_more_ids: bool = False  # the same command is about to run for another id

    @property
    def memory(self) -> Memory:
        return self.library.open(self.project)

    @property
    def unregistered(self) -> bool:
        """Whether the call means a project that its first note has yet to start."""
        return self.place is not None and self.project is None

    @property
    def session(self) -> Session:
        request = self.request
        return Session(
            name=request.caller,
            today=request.today,
            seen=self._notes_seen(),
            expires=request.expires,
            readonly=request.readonly,
            memo_bytes=len(os.fsencode(request.memo)) + 8,  # it may need quotes
            is_person=request.voice == "page",
        )

    def _notes_seen(self) -> int | None:
        if not self.project:
            return self.request.seen
        project_id, _, count = self.request.project_seen.partition(" ")
        if not is_number(count):
            return None
        return int(count) if project_id == self.project.id else 0

    def text(self, argument: str) -> str:
        """The argument itself or, for `-`, what came on stdin."""
        if argument != "-":
            return argument
        if len(self.request.stdin) > MAX_STDIN_BYTES:
            raise MemoError(f"Too long: stdin holds over {MAX_STDIN_BYTES} bytes. Send less.")
        return self.request.stdin.decode("utf-8-sig", "surrogateescape")


@contextmanager
def progress(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Gives a function that advances a progress bar. Only a terminal sees the bar."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield unwatched
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=total, unit=unit, unit_scale=True, delay=0.3, leave=False) as bar:
        yield bar.update


def confirm(
    action: str, details: Sequence[str], command: str | None = None, refusal: str = ""
) -> None:
    """Returns if the user agrees. Without a terminal it refuses, and offers `command`."""
    shown = "".join(f"{line}\n" for line in details)
    if not (sys.stdin and sys.stdin.isatty()):
        end = f":\n{shown}" if shown else ". "
        raise MemoError(
            f"This would {action}{end}It cannot be undone. To confirm, add --yes.", command
        )
    print(f"{shown}{action[0].upper()}{action[1:]}, for good? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MemoError(refusal or f"Nothing was {action.split()[0]}d.")
