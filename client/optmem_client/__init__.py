"""memo, the client of optmemd: sends a command to the daemon and prints the answer.

Standard library only, for any Python from 3.9. Start-up is most of a call's time, so this uses
`posix` and `_socket`, which load far faster than `os` and `socket`.
"""

import _socket
import gc
import posix
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

RELEASE = "0.5.0"
PROTOCOL = 1
MAX_REQUEST_BYTES = 1 << 20
MAX_GUARDED_BYTES = 1 << 24
COMMAND_LIST = ".commands-1"  # in a store; optmemd/memory/triggers/bindings.py keeps it
HOOK_STORES = "hook-stores-1"  # in ~/.optmem
SILENCE_SECONDS = 3  # a daemon at work says so every second
# fmt: off
SERVED = (  # the other commands need the caller's files or terminal
    "wake", "note", "nap", "zoom", "search", "recall", "forget", "amend", "retract", "pin", "unpin",
    "restore", "pins", "replace", "review", "show", "log", "config", "status", "why", "cue",
    "hook session-start", "hook prompt", "hook tool", "hook permission",
)
# fmt: on
READING_STDIN = (
    "note",
    "nap",
    "cue",
    "amend",
    "resolve",
    "rewrite",
)  # where `-` stands for the text
PRE_TOOL_USE = ["hook", "pre-tool-use"]
# Set by ~/.optmem/memo: the interpreter that has optmemd, its version, and its import path.
INSTALLED: "tuple[str, str, list[str]] | None" = None
# fmt: off
SIZED_FORMS = {  # msgpack tag: type, and bytes of the number or length that follows
    0xC4: ("bin", 1), 0xC5: ("bin", 2), 0xC6: ("bin", 4),
    0xCC: ("uint", 1), 0xCD: ("uint", 2), 0xCE: ("uint", 4), 0xCF: ("uint", 8),
    0xD0: ("int", 1), 0xD1: ("int", 2), 0xD2: ("int", 4), 0xD3: ("int", 8),
    0xD9: ("str", 1), 0xDA: ("str", 2), 0xDB: ("str", 4),
    0xDC: ("array", 2), 0xDD: ("array", 4), 0xDE: ("map", 2), 0xDF: ("map", 4),
}
# For each harness: the variables that show it to its commands, and that of its session's id;
# the variable that moves its folder, what that stands for at home, and the rest of the path; and
# the files there, of which one holds one of SETUP_SIGNS once any release has set it up.
HARNESSES = {
    "codex": (("CODEX_THREAD_ID",), "CODEX_THREAD_ID",
              ("CODEX_HOME", "/.codex", ""), ("hooks.json", "rules/optmem.rules")),
    "gemini": (("GEMINI_CLI",), "GEMINI_SESSION_ID",
               ("GEMINI_CLI_HOME", "", "/.gemini"), ("settings.json", "policies/optmem.toml")),
    "copilot": (("COPILOT_AGENT_SESSION_ID",), "COPILOT_AGENT_SESSION_ID",
                ("COPILOT_HOME", "/.copilot", ""), ("hooks/optmem.json",)),
    "qwen": (("QWEN_CODE",), "QWEN_CODE_SESSION_ID",
             ("QWEN_HOME", "/.qwen", ""), ("settings.json",)),
    "kilo": (("KILO",), "OPENCODE_SESSION_ID",
             ("XDG_CONFIG_HOME", "/.config", "/kilo"), ("plugins/optmem.js",)),
    "opencode": (("OPENCODE",), "OPENCODE_SESSION_ID",
                 ("XDG_CONFIG_HOME", "/.config", "/opencode"), ("plugins/optmem.js",)),
    "pi": (("PI_SESSION_ID",), "PI_SESSION_ID",
           ("PI_CODING_AGENT_DIR", "/.pi/agent", ""), ("extensions/optmem.js",)),
    "claude": (("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"), "CLAUDE_CODE_SESSION_ID",
               ("CLAUDE_CONFIG_DIR", "/.claude", ""), ("settings.json",)),
    "cursor": (("CURSOR_AGENT",), "", ("", "/.cursor", ""), ("hooks.json",)),
}
SETUP_SIGNS = (b"/memo hook ", b"Written by `memo setup`", b'/.optmem/memo", ["wake", "note", ')
# fmt: on


def pack(value: object) -> bytes:
    """msgpack, always in its widest forms."""
    if value is None or isinstance(value, bool):
        return b"\xc0" if value is None else b"\xc3" if value else b"\xc2"
    if isinstance(value, int):
        return b"\xd3" + value.to_bytes(8, "big", signed=True)
    if isinstance(value, str):
        value = value.encode("utf-8", "surrogateescape")
        tag, body = b"\xdb", value
    elif isinstance(value, bytes):
        tag, body = b"\xc6", value
    elif isinstance(value, list):
        tag, body = b"\xdd", b"".join(map(pack, value))
    elif isinstance(value, dict):
        tag, body = b"\xdf", b"".join([pack(key) + pack(value[key]) for key in value])
    else:
        raise TypeError(type(value))
    return tag + len(value).to_bytes(4, "big") + body


def unpack(data: bytes, at: int = 0) -> "tuple[Any, int]":
    """The msgpack value at `at`, and where it ends. Floats and extensions are not supported."""
    tag = data[at]
    at += 1
    if tag < 0x80 or tag >= 0xE0:
        return tag - (tag & 0x80) * 2, at
    if tag in b"\xc0\xc2\xc3":
        return None if tag == 0xC0 else tag == 0xC3, at
    if tag < 0xC0:
        kind = "str" if tag >= 0xA0 else "array" if tag >= 0x90 else "map"
        number = tag & (31 if kind == "str" else 15)
    else:
        kind, width = SIZED_FORMS[tag]
        number, at = int.from_bytes(data[at : at + width], "big", signed=kind == "int"), at + width
    if kind in ("int", "uint"):
        return number, at
    if kind in ("bin", "str"):
        raw = data[at : at + number]
        return raw if kind == "bin" else raw.decode("utf-8", "surrogateescape"), at + number
    items = []
    for _ in range(number * 2 if kind == "map" else number):
        item, at = unpack(data, at)
        items.append(item)
    return dict(zip(items[::2], items[1::2])) if kind == "map" else items, at  # noqa: B905


def variable(name: str) -> str:
    return posix.environ.get(name.encode(), b"").decode("utf-8", "surrogateescape")


def absolute(path: str) -> str:
    if path[:1] == "~":
        import os

        path = os.path.expanduser(path)
    return path if path[:1] == "/" else f"{posix.getcwd()}/{path}"


def home() -> str:
    return absolute(variable("HOME") or "~").rstrip("/")


def socket_path() -> str:
    return absolute(variable("OPTMEM_SOCKET") or home() + "/.optmem/run/daemon.sock")


def at_socket(action: "Any") -> object:
    """Calls connect or bind. A path too long for them is reached from its own folder."""
    path = socket_path()
    if len(path.encode("utf-8", "surrogateescape")) < 100:
        return action(path)
    folder, _, name = path.rpartition("/")
    before = posix.open(".", posix.O_RDONLY)
    try:
        posix.chdir(folder)
        return action(name)
    finally:
        posix.fchdir(before)
        posix.close(before)


def exchange(request: "dict[str, Any]") -> "dict[str, Any]":
    """One request to the daemon, and its final reply. Raises OSError without one."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(SILENCE_SECONDS)
        at_socket(connection.connect)
        body = pack({**request, "expires": int((time.time() + SILENCE_SECONDS) * 1000)})
        connection.sendall(len(body).to_bytes(4, "big") + body, getattr(_socket, "MSG_NOSIGNAL", 0))
        data = b""
        while True:
            end = 4 + int.from_bytes(data[:4], "big")
            if len(data) >= end:
                reply: dict[str, Any] = unpack(data, 4)[0]
                if reply["status"] != "working":
                    return reply
                request.update(reply.get("remember") or {})  # for a retry
                data = data[end:]
            elif chunk := connection.recv(1 << 16):
                data += chunk
            else:
                raise OSError(__import__("errno").ECONNRESET, "the daemon hung up")
    finally:
        connection.close()


def notes_seen(store: str) -> "int | None":
    """The log's length without a zero-filled tail. It lets a repeated request be recognised."""
    try:
        with open(store + "/LOG.txt", "rb", 0) as log:
            count = log.seek(0, 2) // 320
            while count and 0 in posix.pread(log.fileno(), 320, count * 320 - 320)[::319]:
                count -= 1
            return count
    except OSError as error:
        return 0 if isinstance(error, FileNotFoundError) else None


def caller() -> str:
    """Names the session: by its id, else by the process that starts a shell for each command."""
    if session := harness().partition(" ")[2]:
        return session
    pid = str(posix.getppid())
    try:
        while is_one_command_shell(pid):
            with open(f"/proc/{pid}/stat", "rb", 0) as stat:
                pid = stat.read().rpartition(b")")[2].split()[1].decode()
    except OSError:  # macOS has no /proc. A session mostly stays in one folder.
        return variable("PWD") or pid
    return pid


def harness() -> str:
    """Its name and its id for the session, as far as the environment tells them."""
    for name, (signs, session, _, _) in HARNESSES.items():
        if any(map(variable, signs)):
            return f"{name} {variable(session)[:64]}"
    return ""


def harnesses_around() -> "set[str]":
    """All whose variables this process has, since one harness can start another."""
    found = {name for name, (signs, *_) in HARNESSES.items() if any(map(variable, signs))}
    return found - {"opencode"} if "kilo" in found else found  # Kilo sets OpenCode's too


def is_agent_call() -> bool:
    """Whether this is a shell command of a harness that `setup` has set up."""
    return any(not is_plugin_of(name) and is_set_up(name) for name in harnesses_around())


def is_for_a_person(argv: "list[str]") -> bool:
    """Whether the output goes to a person's terminal. An agent may have a terminal too."""
    if not posix.isatty(1) or variable("TERM") in ("", "dumb"):
        return False
    is_for_a_program = argv[:1] in (["hook"], ["mcp"]) or "--json" in argv
    return not (is_for_a_program or harness() or variable("AI_AGENT") or variable("AGENT"))


def is_plugin_of(name: str) -> bool:
    """These harnesses give their hooks and plugins the variables of an agent's command."""
    if name == "claude":
        return bool(variable("CLAUDE_PROJECT_DIR")) and not variable("AI_AGENT").endswith("_agent")
    return name in ("opencode", "kilo") and bool(variable("OPTMEM_OPENCODE_PLUGIN"))  # ours sets it


def is_set_up(name: str) -> bool:
    """Going by the harness's own files, which outlive an upgrade and change with `--remove`."""
    if not posix.access(home() + "/.optmem/memo", posix.F_OK):  # a plugin's made-up home
        return False
    if has_setup(name, harness_folder(name)):
        return True
    # Codex keeps CODEX_HOME from its MCP servers, and can be told to keep it from commands.
    is_withheld = name == "codex" and not variable("CODEX_HOME")
    return is_withheld and any(has_setup(name, folder) for folder in folders_set_up(name))


def harness_folder(name: str) -> str:
    _, _, (mover, usual, rest), _ = HARNESSES[name]
    return (variable(mover) or home() + usual) + rest


def has_setup(name: str, folder: str) -> bool:
    *_, files = HARNESSES[name]
    texts = (content(f"{folder}/{file}") for file in files)
    return any(sign in text for text in texts for sign in SETUP_SIGNS)


def folders_set_up(name: str) -> "list[str]":
    """From the record that `setup` keeps."""
    record = content(home() + "/.optmem/setups-1.json")
    if f'["{name}"'.encode() not in record:
        return []
    import json

    try:
        return [str(visit[1]) for visit in json.loads(record) if visit[0] == name]
    except (ValueError, LookupError, TypeError):
        return []


def content(path: str) -> bytes:
    """Empty if it cannot be read. A pipe in a file's place must not hang us."""
    try:
        fd = posix.open(absolute(path), posix.O_RDONLY | posix.O_NONBLOCK)
        try:
            return posix.read(fd, posix.fstat(fd).st_size)
        finally:
            posix.close(fd)
    except (OSError, ValueError):
        return b""


def is_one_command_shell(pid: str) -> bool:
    with open(f"/proc/{pid}/cmdline", "rb", 0) as cmdline:
        program, *words = cmdline.read(4096).split(b"\0")
    return program.endswith(b"sh") and any(word in (b"-c", b"-lc", b"-ic") for word in words)


def folder() -> str:
    try:
        return posix.getcwd()
    except OSError:  # it was deleted
        return ""


def event() -> bytes:
    """What a harness has sent to a hook. Some callers leave stdin open, so the wait is bounded."""
    chunks: list[bytes] = []
    try:
        while len(chunks) < 1024 and (chunk := next_chunk()):
            chunks.append(chunk)
    except OSError:
        pass
    data = b"".join(chunks)
    return data if len(data) < MAX_REQUEST_BYTES // 2 else shortened(data)


def next_chunk() -> bytes:
    """Of stdin. It has mostly arrived already, and then `select` need not be loaded."""
    was_blocking = posix.get_blocking(0)
    try:
        posix.set_blocking(0, False)
        return posix.read(0, 1 << 16)
    except BlockingIOError:
        pass
    finally:
        posix.set_blocking(0, was_blocking)
    import select

    return posix.read(0, 1 << 16) if select.select([0], [], [], 0.5)[0] else b""


def shortened(data: bytes) -> bytes:
    """An event that is too large to send, with the middle cut from its long texts."""
    import json

    def cut(fields: "dict[str, Any]") -> "dict[str, Any]":
        for name, value in fields.items():
            if isinstance(value, str) and len(value) > 16_000:
                fields[name] = f"{value[:8000]}\n{value[-8000:]}"
            elif isinstance(value, list):
                del value[100:]
        return fields

    try:
        return json.dumps(json.loads(data, object_hook=cut)).encode()
    except (ValueError, RecursionError):
        return b""


def may_be_denied(event: bytes) -> bool:
    """The guard denies only a subagent that calls memo or an MCP tool. Most events show neither."""
    if b"\\u00" in event or b"\0" in event:  # in an escape or in UTF-16, any letter can hide
        return True
    # JSON escapes a tab, a quote and a backslash. The last three are in the names of MCP tools.
    calls = (b"memo ", b"memo'", b"memo\\", b"mcp__", b"memo-", b"optmem-")
    return b'"agent_id"' in event and any(map(event.lower().__contains__, calls))


def word_hashes(text: bytes) -> "set[str]":
    """Of its runs of letters. They are too short to tell a word from thousands of others."""
    letters = bytes(byte if chr(byte).isalpha() and byte < 128 else 32 for byte in range(256))
    words = set(text.translate(letters).split())
    return {f"{int.from_bytes(word, 'big') % 65521:x}" for word in words}


def may_be_held(event: bytes, store: str) -> bool:
    """Whether the event has all the words of a command that a note is held in front of."""
    try:
        entries = posix.listdir(f"{absolute(store)}/{COMMAND_LIST}")
    except OSError:
        return False
    for escape in b"\\\\", b"\\n", b"\\t", b"\\r":  # its letter is no part of the next word
        event = event.replace(escape, b" ")
    hashes = word_hashes(event) if entries else set()
    return any(hashes.issuperset(entry.split(".")[1:]) for entry in entries)


def hook_stores() -> "list[tuple[str, str, str]]":
    """The harness, its folder and the store, of each setup here that has not the default store."""
    record = content(f"{home()}/.optmem/{HOOK_STORES}")
    fields = record.decode("utf-8", "surrogateescape").split("\0")
    return list(zip(fields[::3], fields[1::3], fields[2::3]))  # noqa: B905


def store_of_hooks(name: str) -> str:
    """Empty for the default. A hook cannot name its store, since other homes may run it too."""
    for harness, folder, store in hook_stores() if name in HARNESSES else ():
        here = absolute(harness_folder(name))
        try:  # the same folder by its inode and device, however it is spelt
            if harness == name and posix.stat(folder)[1:3] == posix.stat(here)[1:3]:
                return store
        except OSError:
            pass
    return ""


def store_path() -> str:
    set_up = store_of_hooks(variable("OPTMEM_SETUP"))
    return set_up or variable("MEMORY_DIR") or home() + "/.optmem/memory"


def run(argv: "list[str]", **fields: object) -> "tuple[int, str, str]":
    """Runs one memo command. Gives its exit code, output and error text.

    `fields` are request fields of the protocol, such as `store`, `stdin` and `readonly`.
    """
    store = absolute(str(fields.pop("store", store_path())))
    request = {
        "protocol": PROTOCOL,
        "release": RELEASE,
        "op": "run",
        "argv": argv,
        "store": store,
        "seen": notes_seen(store),
        "today": time.strftime("%Y-%m-%d"),
        "memo": home() + "/.optmem/memo",
        "readonly": variable("OPTMEM_READONLY") not in ("", "0"),
        "caller": caller(),
        "cwd": folder(),
        "harness": harness(),
        **fields,
    }
    reply: dict[str, Any] = {"status": "direct"}
    name = " ".join(argv[: 2 if argv[:1] == ["hook"] else 1])
    if name in SERVED and argv[0] == "hook" and variable("OPTMEM_SUMMARIZER"):
        return 0, "", ""  # the summarizer's own agent is given its notes in its prompt
    if name in SERVED and variable("OPTMEM_DIRECT") in ("", "0"):
        try:
            reply = exchange(request)
        except (OSError, ValueError, LookupError, TypeError) as error:
            reply = {"status": "failed", "errno": getattr(error, "errno", 0), "err": str(error)}
    if reply["status"] != "done":
        reply = without_daemon(request, reply)
    return reply["code"], reply["out"], reply["err"]


def without_daemon(request: "dict[str, Any]", failure: "dict[str, Any]") -> "dict[str, Any]":
    """Has the optmemd package start the daemon, or else run the command here."""
    if INSTALLED and INSTALLED[1] != sys.version:
        import os

        command = [INSTALLED[0], "-EPm", "optmemd.frontends.fallback"]
        if request.get("stdin"):  # it may be too large for a variable, and has left stdin free
            import subprocess

            posix._exit(subprocess.run(command, input=pack([request, failure])).returncode)
        os.environ["OPTMEM_HANDOVER"] = pack([request, failure]).hex()
        posix.execv(command[0], command)
    from optmemd.frontends.fallback import answer

    return answer(request, failure)


def finish(code: int, out: str, err: str) -> None:
    try:
        for fd, text in (1, out), (2, err):
            data = text.encode("utf-8", "surrogateescape")
            while data:
                data = data[posix.write(fd, data) :]
    except BrokenPipeError:
        pass
    except OSError as error:  # the command has run, so its exit code must stand
        if fd == 1:
            finish(code, "", f"{err}The command ran, but its output was lost: {error.strerror}.\n")
    posix._exit(code)


def main() -> None:
    gc.set_threshold(100_000)  # direct mode's imports leave no garbage worth looking for
    argv, fields = sys.argv[1:], dict[str, object]()
    try:
        if argv[:1] != ["hook"] and is_agent_call():
            fields["agent"] = True
        if sys.argv[0].endswith("memo"):
            fields["memo"] = absolute(sys.argv[0])
        if "-" in argv[1:] and argv[0] in READING_STDIN:
            fields["stdin"] = sys.stdin.buffer.read(50_000) if sys.stdin else b""
        elif argv[:1] == ["hook"] and " ".join(argv[:2]) in SERVED and not posix.isatty(0):
            fields["stdin"] = event()
        elif argv[:3] in (PRE_TOOL_USE, [*PRE_TOOL_USE, "--reply"]) and sys.stdin:
            fields["stdin"] = guarded = sys.stdin.buffer.read(MAX_GUARDED_BYTES)
            if not (may_be_denied(guarded) or may_be_held(guarded, store_path())):
                finish(0, "", "")
        if is_for_a_person(argv):
            reply = without_daemon({"argv": argv, **fields}, {"status": "terminal"})
            finish(reply["code"], reply["out"], reply["err"])
        finish(*run(argv, **fields))
    except KeyboardInterrupt:
        posix._exit(130)
    except (ImportError, OSError) as error:
        finish(
            1, "", f"memo cannot run: {error}. If optmemd moved, install it and run memo init.\n"
        )
