"""memo doctor: looks over the whole installation, and gives the fix for each finding."""

import os
import shlex
from collections.abc import Callable, Iterator
from typing import Literal, TypedDict

from optmem_client import RELEASE, socket_path, variable
from optmemd.commands.context import Context
from optmemd.commands.hooks.prompt import switched_off
from optmemd.commands.reply import Reply, Wording
from optmemd.commands.setup.setup import agents_access
from optmemd.commands.upkeep.status import overview, project_memories, summarizer_state
from optmemd.core.errors import MemoError, Unavailable, explained
from optmemd.core.text import counted, harmless
from optmemd.harnesses.setup import diagnose
from optmemd.machine import environment, install, paths, service
from optmemd.machine.settings import SETTINGS, SyncLink, load_settings
from optmemd.memory.marks.problems import problems_with_corrections
from optmemd.memory.memory import Memory
from optmemd.retrieval.embedding import choice
from optmemd.retrieval.embedding import status as meaning
from optmemd.store.recognition import refuse_foreign_folder
from optmemd.sync.format import keys
from optmemd.sync.format.folder import ENCRYPTED_ELSEWHERE
from optmemd.sync.link import is_encrypted, shared_sync_root
from optmemd.sync.replica.ledger import others_by_key
from optmemd.sync.status import sync_status

Level = Literal["ok", "advice", "problem"]
Findings = Iterator[tuple[Level, str, str | None]]


class Finding(TypedDict):
    area: str
    level: Level
    message: str
    fix: str | None


def doctor(context: Context) -> list[Finding]:
    if mistake := _wrong_folder(context.request.store):  # any other fix would act on that folder
        remedy = "set MEMORY_DIR to your memory's folder"
        return [{"area": "store", "level": "problem", "message": mistake, "fix": remedy}]
    checks: dict[str, Callable[[Context], Findings]] = {
        "install": _install,
        "store": _store,
        "projects": _projects,
        "settings": _settings,
        "permissions": _permissions,
        "daemon": _daemon,
        "service": _service,
        "harness": _harnesses,
        "recall": _recall,
        "summarizer": _summarizer,
        "search": _search,
        "sync": _sync,
    }
    findings: list[Finding] = []
    for area, check in checks.items():
        for level, message, fix in _even_if_failing(check, context):
            if level == "ok" or all(finding["message"] != message for finding in findings):
                findings.append({"area": area, "level": level, "message": message, "fix": fix})
    return findings


def _even_if_failing(check: Callable[[Context], Findings], context: Context) -> Findings:
    try:
        yield from check(context)
    except (MemoError, OSError) as error:
        yield "problem", str(error), f"memo {getattr(error, 'run', None) or 'check'}"


def _wrong_folder(store: str) -> str | None:
    try:
        refuse_foreign_folder(store)
    except MemoError as error:
        return str(error)
    except NotADirectoryError:
        return f"No memory at {store}: it is not a folder."
    except OSError:  # missing or closed, which the other checks report
        pass
    return None


def _install(context: Context) -> Findings:
    if install.client_is_current():
        yield "ok", f"optmemd {RELEASE}, client at {paths.client()}", None
    elif install.client_still_runs():
        yield (
            "advice",
            f"{paths.client()} was written by an older release or Python. It may be slower, or "
            "stop working when Python is upgraded.",
            "memo init",
        )
    else:
        yield "problem", f"{paths.client()} is missing, broken or another program's.", "memo init"


def _damage(memory: Memory) -> Findings:
    """Raises for what keeps the memory from being read."""
    memory.refresh()
    memory.tree.require_in_step()
    memory.require_state()
    for problem in problems_with_corrections(memory):
        yield "problem", problem, "memo check --repair"


def _store(context: Context) -> Findings:
    yield from _damage(memory := context.memory)
    held = counted(memory.log.count, "memory", "memories")
    yield "ok", f"{held} in {memory.path}, woken in {memory.config.wake_lines} lines", None


def _projects(context: Context) -> Findings:
    found = overview(context)
    for damage in found.damage:
        yield "problem", damage, "memo check --repair"
    for notice in found.notices:
        yield "advice", notice, "memo import FILE, or rm FILE"
    sound = notes = 0
    for memory in project_memories(context):
        findings = list(_project(memory))
        for level, message, fix in findings:
            yield level, f"{memory.project}: {message}", f"{fix} --project {memory.project}"
        if not findings:
            sound, notes = sound + 1, notes + memory.log.count
    if sound:
        yield "ok", f"{counted(notes, 'memory', 'memories')} in {counted(sound, 'project')}", None


def _project(memory: Memory) -> Findings:
    try:
        yield from _damage(memory)
        if conflicts := memory.count_conflicts():
            yield "advice", f"{counted(conflicts, 'conflict')}.", "memo conflicts"
    except (MemoError, OSError) as error:
        yield "problem", str(explained(error, memory.path)), "memo check --repair"


def _settings(context: Context) -> Findings:
    if problem := load_settings().problem:
        yield "problem", str(problem), f"edit {paths.settings()}"


def _permissions(context: Context) -> Findings:
    store, is_fine = context.memory.path, True
    inside_base = paths.is_inside(store, paths.base())
    for path in [paths.base(), socket_path(), *([] if inside_base else [store])]:
        if os.path.exists(path) and os.stat(path).st_mode & 0o077:
            is_fine = False
            yield "problem", f"Other users can reach {path}.", f"chmod go-rwx {shlex.quote(path)}"
    if os.path.isdir(store) and not os.access(store, os.W_OK):
        yield "problem", f"{store} cannot be written.", "chmod u+w it, or allow it in the sandbox"
    elif is_fine:
        yield "ok", "private to this user", None


def _daemon(context: Context) -> Findings:
    if variable("OPTMEM_DIRECT") not in ("", "0"):
        yield "advice", "OPTMEM_DIRECT is set, so no daemon is used.", "unset OPTMEM_DIRECT"
        return
    try:
        pid = context.host.servers.start_daemon()
    except Unavailable as error:
        yield (
            "problem",
            f"{error} Commands work without it.",
            "outside a sandbox: memo daemon restart",
        )
        return
    daemon = context.host.servers.ping_daemon()
    if (release := daemon.release if daemon else None) == RELEASE:
        yield "ok", f"running, pid {pid}", None
    else:
        yield "advice", f"It runs release {release}, not {RELEASE}.", "memo daemon restart"


def _service(context: Context) -> Findings:
    installed = {}
    for path, expected in service.service_files().items():
        if os.path.exists(path):
            with open(path, "rb") as file:
                installed[path] = file.read() == expected
    if installed and not all(installed.values()):
        yield "problem", "Its files differ from this installation's.", "memo service install"
    elif installed and not service.is_running():
        yield "problem", "It is installed, but not running.", "memo service install"
    elif not installed and load_settings().links:
        yield (
            "advice",
            "After a reboot, sync waits for the first memo call.",
            "memo service install",
        )
    else:
        yield "ok", "running" if installed else "not installed; memo starts the daemon itself", None


def _harnesses(context: Context) -> Findings:
    return diagnose(agents_access(context))


def _recall(context: Context) -> Findings:
    for name in switched_off():
        message = f"{name} is false, so hooks do not {SETTINGS[name].description}."
        yield "advice", message, f"memo settings {name}=true"


def _summarizer(context: Context) -> Findings:
    settings = load_settings()
    if not (summarizer := summarizer_state(settings)):
        yield "ok", "off; agents write the summaries", None
        return
    if names := environment.left_out_of_summarizer(settings):
        yield (
            "advice",
            f"It does not get this shell's {', '.join(names)}.",
            'if it should: memo settings summarizer.env.NAME="$NAME"',
        )
    if not context.host.servers.ping_daemon():
        yield "problem", "It is set, but no daemon runs it.", "memo daemon start, or memo summarize"
    elif summarizer["halted"]:
        yield "problem", f"It has stopped: {summarizer['halted']}", "memo summarize --test"
    else:
        yield (
            "ok",
            f"{summarizer['backend']}, {counted(summarizer['calls_today'], 'call')} today",
            None,
        )


def _search(context: Context) -> Findings:
    settings = load_settings()
    state = meaning.state(context.memory, settings, has_daemon=True)
    if unfit := meaning.unfit_python():
        fix = "for search by meaning, install optmemd with an older Python"
        yield "advice", f"By keywords; meaning is {unfit}.", fix
    elif state != meaning.OFF and not meaning.has_libraries():
        fix = f"{install.extra_command('semantic')} && memo index"
        yield "problem", "Search by meaning is on, but its extra is not installed.", fix
    elif state.startswith("unavailable"):
        yield "problem", f"Search by meaning is {state}.", "memo index, which tries the model again"
    elif choice.problem(settings):
        fix = "memo index, which tries the model again"
        yield "problem", f"The model is {choice.described(settings)}.", fix
    else:
        model = "" if state == meaning.OFF else f" The model is {choice.described(settings)}."
        yield "ok", f"Keywords work, and meaning is {state}.{model}", None


def _sync(context: Context) -> Findings:
    context.memory.refresh()
    result = sync_status(context.memory)
    for problem in result["problems"]:
        yield "problem", problem, "see to that, then memo sync now"
    if result["conflicts"]:
        yield "advice", f"{counted(result['conflicts'], 'conflict')}.", "memo conflicts"
    if not result["problems"]:
        machines = counted(len(result["machines"]), "machine")
        yield "ok", f"{machines} through {result['folder']}" if result["enabled"] else "off", None
    if not (link := load_settings().link(context.memory.path)):
        return
    if is_encrypted(link):
        yield from _sync_key(context.memory, link)
    elif not any(ENCRYPTED_ELSEWHERE in problem for problem in result["problems"]):
        message = f"{link.folder} is not encrypted: whoever has it can read and add notes."
        yield "advice", message, "memo sync encrypt"


def _sync_key(memory: Memory, link: SyncLink) -> Findings:
    key_files = keys.files_with_key(link.memory)
    for path in key_files:
        if root := shared_sync_root(link.folder, path):
            yield (
                "problem",
                f"The sync key is in {path}, and {root} seems to be synced: its provider can read "
                "the encrypted folder.",
                f"move the file out of {root}, and delete it from the provider's trash and history",
            )
    if not (key_files or others_by_key(memory)[0]):
        yield (
            "advice",
            "No second machine or key file is known to hold the sync key. If this machine is lost "
            "and you have no copy of the key, nobody can read the folder.",
            "memo sync key --key-file FILE, on another disk; or memo sync join on another machine",
        )


def render(result: list[Finding], wording: Wording) -> Reply:
    text = ""
    for finding in result:
        text += f"{finding['level']:<9}{finding['area']:<13}{harmless(finding['message'])}\n"
        text += f"{'':<22}Fix: {finding['fix']}\n" if finding["fix"] else ""
    if problems := sum(finding["level"] == "problem" for finding in result):
        return Reply(1, text, f"Found {counted(problems, 'problem')}. Each has its fix above.\n")
    return Reply(0, text)
