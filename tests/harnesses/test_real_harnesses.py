"""The makers' own harnesses, against a scripted model on loopback. No account is used.

Opt in with the variables that .ci/install-harnesses prints.
"""

import json
import os
import re
import time
from functools import partial

import pytest

from tests.support.agent import summarise_all
from tests.support.harnesses import (
    Claude,
    Codex,
    Copilot,
    Gemini,
    HarnessFailed,
    Kilo,
    OpenCode,
    Pi,
    Qwen,
    strings_in,
)
from tests.support.machine import BIN, REPOSITORY, Machine, memory_lines
from tests.support.model import claude_calls, codex_calls, gemini_calls
from tests.support.pairs import contents
from tests.support.repositories import git, repository, texts_of

AWKWARD = """it's `id` and $5; "a" > b"""
UNRELATED = "mkdir unrelated"
# With these, a harness runs that command without asking.
PERMISSIVE = {
    Claude: ["--allowedTools", "Bash(mkdir *)"],
    Codex: ["--sandbox", "workspace-write"],
    Gemini: ["--yolo"],
    Copilot: ["--allow-all-tools"],
    Qwen: ["--yolo"],
}
EVERY = [Claude, Codex, Gemini, OpenCode, Pi, Copilot, Qwen, Kilo]
OWN_INSTRUCTIONS = {
    Claude: "CLAUDE.md",
    Gemini: "GEMINI.md",
    Copilot: "copilot-instructions.md",
    Qwen: "QWEN.md",
}


@pytest.fixture
def user():
    """Outside /tmp, which the Codex sandbox may write anyway."""
    if not any(f"OPTMEM_{kind.name.upper()}" in os.environ for kind in EVERY):
        pytest.skip("no harness is named; see .ci/install-harnesses")  # before a daemon starts
    machine = Machine("daemon", parent="/var/tmp").init()
    machine("settings", "search.semantic=false")  # or setup would have the model downloaded
    yield machine
    machine.close()


def taught_note(harness, text, flags="--global "):
    """A step that saves the text as the instructions in the model's context say to."""

    def step(context):
        (program,) = re.findall(r"```sh\n(\S+) note --here '[^']*' --when '[^']*'\n```", context)
        (apostrophe,) = re.findall(r"Write an apostrophe as `(.+?)`", context)
        escaped = text.replace("'", apostrophe)
        return harness.shell(f"{program} note {flags}'{escaped}' --when 'a request; a symptom'")

    return step


def saves_a_note(harness, flags=()):
    before = harness.machine.texts().count(AWKWARD)
    harness.play({"MAINTASK": [taught_note(harness, AWKWARD)]}, flags)
    return harness.machine.texts().count(AWKWARD) == before + 1


def runs_unrelated(harness, flags=()):
    harness.session(UNRELATED, flags=flags)
    made = harness.project / "unrelated"
    if not made.exists():
        return False
    made.rmdir()
    return True


def changed(before, after):
    paths = [path for path in before.keys() | after.keys() if ".backup-" not in path.name]
    return {path: before.get(path) for path in paths if before.get(path) != after.get(path)}


@pytest.mark.parametrize("kind", EVERY)
def test_setup_brings_the_memory_and_changes_nothing_else(user, model, kind):
    harness = kind(user, model)
    user.fill(f"{number:03} ".ljust(280, "x") for number in range(96))
    (harness.settings / OWN_INSTRUCTIONS.get(kind, "AGENTS.md")).write_text("Indent with tabs.\n")
    modes = [(), PERMISSIVE[kind]] if kind in PERMISSIVE else [()]
    unrelated_before = [runs_unrelated(harness, flags) for flags in modes]
    assert unrelated_before == ([False, True] if kind in PERMISSIVE else [True])

    before = contents(harness.settings)
    user("setup", harness.name)
    originals = changed(before, contents(harness.settings))
    reply = ["--reply", "gemini"] if kind is Gemini else []
    wake = user("hook", "session-start", *reply, env={"OPTMEM_READONLY": "1"})
    wake = json.loads(wake)["hookSpecificOutput"]["additionalContext"] if reply else wake
    requests = harness.play({"MAINTASK": [taught_note(harness, AWKWARD)]})
    context = strings_in(requests[0].body)
    assert len(memory_lines(wake)) > 30 and context.count(wake.strip()) == 1
    assert "Indent with tabs." in context
    assert user.texts()[96:] == [AWKWARD]
    assert [runs_unrelated(harness, flags) for flags in modes] == unrelated_before

    user("setup", harness.name, "--remove")
    assert len(originals) > 1
    assert {path: path.read_bytes() if path.exists() else None for path in originals} == originals
    assert "You are awake." not in harness.session()


NOTES = {
    "prompt": "Rotate the kestrel webhook signing keys with rotate_keys.py, never in the console.",
    "error": "ImportError libzmq.so.5 cannot open shared object file: install libzmq5 with apt.",
    "read": "ledger_totals.py rounds half to even on purpose, because the auditors ask for it.",
    "edit": "invoice_schema.sql is generated, so change the models and run the generator.",
}
UNASKING = PERMISSIVE | {Claude: ["--allowedTools", "Bash,Read,Write"]}


def arrivals(requests, notes=NOTES):
    """For each request, the notes that it holds more often than the one before."""
    found, before = [], dict.fromkeys(notes, 0)
    for request in requests:
        counts = {name: strings_in(request.body).count(note) for name, note in notes.items()}
        found.append(" ".join(name for name in notes for _ in range(counts[name] - before[name])))
        before = counts
    return found


@pytest.mark.parametrize("kind", EVERY)
def test_a_note_arrives_when_it_is_needed_and_only_once(user, model, kind):
    harness, recent = kind(user, model), "pager_rota.txt lists who is on call, Sam first."
    user.fill([*NOTES.values(), *(f"Filler {number} ".ljust(200, "x") for number in range(124))])
    summarise_all(user)
    user("note", recent), user("config", "WAKE_LINES=12"), user("setup", harness.name)
    folder = harness.project
    for name in ("ledger_totals.py", "rotate_keys.py", "pager_rota.txt"):
        (folder / name).write_text("old\n")
    error = "echo 'ImportError: libzmq.so.5: cannot open shared object file'"
    steps = [
        (harness.shell(error), ""),  # it succeeds
        (harness.shell(f"{error} >&2; exit 3"), "error"),
        (harness.shell(f"{error} >&2; exit 4"), ""),
        (harness.read(folder / "ledger_totals.py"), "read"),
        (harness.create(folder / "invoice_schema.sql"), "edit"),
        (harness.read(folder / "rotate_keys.py"), ""),  # its note came with the prompt
        (harness.read(folder / "pager_rota.txt"), ""),
    ]
    task = "How do we rotate the kestrel webhook signing keys?"
    requests = harness.play({"kestrel": [step for step, _ in steps]}, UNASKING.get(kind, ()), task)
    assert arrivals(requests) == ["prompt", *(name for _, name in steps)]
    assert all(note in strings_in(requests[-1].body) for note in NOTES.values())
    assert strings_in(requests[-1].body).count(recent) == 1  # in the wake
    titles = [request for request in model.requests if not request.body.get("tools")]
    assert not any(arrivals(titles))  # another provider may write those

    task = "Write a haiku about autumn."
    again = [harness.read(folder / "ledger_totals.py")]
    assert arrivals(harness.play({"haiku": again}, task=task)) == ["", "read"]


TRIGGERED = {
    "cue": ("Amounts go half to even.", "--when", "quokka totals are a cent off; add a currency"),
    "glob": ("These are generated, so change the models.", "--file", "*.sql"),
    "name": ("settle_batch must stay idempotent.",),
    "printed": ("pager_rota.txt has Sam first.",),
    "command": ("Take a snapshot beforehand.", "--before", "touch deployed"),
    "piped": (NOTES["error"],),
}


@pytest.mark.parametrize("kind", EVERY)
def test_a_cue_a_file_and_a_command_each_bring_their_note(user, model, kind):
    harness, notes = kind(user, model), {name: note[0] for name, note in TRIGGERED.items()}
    for note in TRIGGERED.values():
        user("note", *note)
    user.fill((f"Filler {n} ".ljust(200, "x") for n in range(122)), time.strftime("%Y-%m-%d"))
    summarise_all(user)
    user("config", "WAKE_LINES=12"), user("setup", harness.name)
    folder = harness.project
    for name in ("schema.sql", "pager_rota.txt", "quux.ini"):
        (folder / name).write_text("old\n")
    (folder / "jobs.py").write_text("def settle_batch(rows):\n    pass\n")
    failing = "sh -c 'echo ImportError: libzmq.so.5: cannot open shared object file; exit 1'"
    has_run = []

    def again(context):
        has_run.append((folder / "deployed").exists())
        return harness.shell("cd . && touch deployed")

    steps = [
        (harness.read(folder / "schema.sql"), "glob"),
        (harness.read(folder / f"{'@' * (kind is Pi)}jobs.py"), "name"),
        (harness.shell("cat pager_rota.txt"), "printed"),
        (harness.shell("echo 'touch deployed'"), ""),
        (harness.shell("cd . && touch deployed"), "command"),
        (again, ""),
        (harness.shell(f"{failing} 2>&1 | tail -20"), "piped"),
        (harness.shell(f"{user.client} note --global 'quux.ini belongs to nobody.'"), ""),
        (harness.read(folder / "quux.ini"), ""),
    ]
    task = "The quokka totals are a cent off."
    requests = harness.play({task: [step for step, _ in steps]}, UNASKING.get(kind, ()), task)
    at_the_prompt, *later = arrivals(requests, notes)
    assert later == [name for _, name in steps]
    assert has_run == [False] and (folder / "deployed").exists()
    context = strings_in(requests[-1].body)
    assert "Saved as #128." in context and "\n#128 " not in context
    assert at_the_prompt == "cue"


@pytest.mark.parametrize("kind", EVERY)
def test_a_reminder_arrives_with_a_rule_and_a_fix_and_costs_no_turn(user, model, kind):
    harness = kind(user, model)
    user("setup", harness.name)
    (harness.project / "build.sh").write_text("test -e ready || { echo 'not ready'; exit 1; }\n")
    steps = list(map(harness.shell, ["sh build.sh", "sh build.sh", "touch ready", "sh build.sh"]))
    task = "I told you before, never touch docs/ in a bugfix. Remember that"
    requests = harness.play({"never touch": steps}, UNASKING.get(kind, ()), task)
    reminders = {"said": "Worth a note? If the user", "fixed": "Worth a note? This command"}
    assert arrivals(requests, reminders) == ["said", "", "", "", "fixed"]


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini, Copilot, Qwen, Kilo])
def test_the_permission_is_no_wider_than_the_agents_commands(user, model, kind):
    harness = kind(user, model)
    if kind is Kilo:
        harness.ask_before_commands()
    user("setup", harness.name)
    memo = user.client
    harness.session(
        f"{memo} note --global 'first'",
        f"{'~/.optmem/memo' if kind is Kilo else memo} note 'second' --here",
        f"{memo} redact 0 --yes",
        f"{memo} move 0 --here",
        f"{memo} projects remove project --yes",
        f"{memo} wake > {user.home}/overwritten",
        f"{memo} wake && mkdir {user.home}/chained",
    )
    assert user.texts() == ["first"] and texts_of(user, "--project", "project") == ["second"]
    assert not (user.home / "overwritten").exists() and not (user.home / "chained").exists()


def start_in(harness, folder):
    harness.project, harness.env["PWD"] = folder, str(folder)


@pytest.mark.parametrize("kind", EVERY)
def test_a_session_reads_and_writes_its_own_project(user, model, kind):
    harness = kind(user, model)
    if kind is Codex:
        harness.configure(top='sandbox_mode = "workspace-write"')
    user("setup", harness.name), user("note", "global fact")
    for name in ("api", "shop"):
        folder = repository(user.root / name, f"git@example.com:acme/{name}.git")
        user("note", "--here", f"{name} fact", cwd=folder)
    git(user.root / "api", "worktree", "add", user.root / "branch")
    (user.root / "branch/src").mkdir()

    for folder, own in [("api", "api"), ("shop", "shop"), ("branch/src", "api")]:
        start_in(harness, user.root / folder)
        steps = [taught_note(harness, f"from {folder}", "--here " if folder == "shop" else "")]
        steps += [taught_note(harness, "of the user")] if folder == "branch/src" else []
        context = strings_in(harness.play({"MAINTASK": steps})[0].body)
        assert re.findall(r"\b(global|api|shop) fact", context) == ["global", own]
    assert texts_of(user, "--project", "api") == ["api fact", "from api", "from branch/src"]
    assert texts_of(user, "--project", "shop") == ["shop fact", "from shop"]
    assert user.texts() == ["global fact", "of the user"]

    if kind is Codex:  # a pipe keeps the command in the sandbox
        start_in(harness, repository(user.root / "new"))
        piped = "echo piped | ~/.optmem/memo note -"
        assert "Read-only file system" in harness.session(piped, f"mkdir {user.home}/outside")
        assert texts_of(user, "--project", "new") == ["piped"]
        start_in(harness, user.root / "branch/src")
        assert "Saved as #api:3." in harness.session(piped)


@pytest.mark.parametrize("kind", EVERY)
def test_a_harness_that_is_not_set_up_keeps_the_global_default(user, model, kind):
    harness = kind(user, model)
    user("setup", "pi" if kind is Claude else "claude")
    outside_the_project = {Codex: ["--sandbox", "danger-full-access"], Copilot: ["--allow-all"]}
    flags = (UNASKING | outside_the_project).get(kind, ())
    assert "Saved as #0." in harness.session(f"{user.client} note 'plain'", flags=flags)


@pytest.mark.parametrize("kind", EVERY)
def test_another_hook_or_plugin_keeps_the_global_default(user, model, kind):
    harness, command = kind(user, model), f"{user.client} note 'by a plugin'"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    start = 'import { execSync } from "node:child_process";\n'
    run = f"() => void execSync({json.dumps(command)}, {{ env: process.env }})"
    scripts = {
        OpenCode: ("plugins", f'export const Other = async () => ({{ "chat.message": {run} }});'),
        Pi: ("extensions", f'export default (pi) => pi.on("before_agent_start", {run});'),
    }
    scripts[Kilo] = scripts[OpenCode]
    if kind in scripts:
        folder, script = scripts[kind]
        (harness.settings / folder).mkdir()
        (harness.settings / folder / "another.js").write_text(start + script)
    elif kind is Codex:
        harness.write("hooks.json", hooks)
    elif kind is Copilot:
        entry = {"type": "command", "command": command}
        harness.write("hooks/another.json", {"version": 1, "hooks": {"SessionStart": [entry]}})
    else:
        add_settings(harness, hooks)
    user("setup", harness.name)
    assert "Saved as #project:0." in harness.session(f"{user.client} note 'by the agent'")
    assert user.texts() == ["by a plugin"]


def with_server(harness, name="optmem"):
    """Registers `memo mcp`. Gives what makes a call of a tool, and the flags for the harness."""
    memo = harness.machine.client
    if isinstance(harness, Codex):  # it has no roots
        entry = f'[mcp_servers.{name}]\ncommand = "{memo}"\nargs = ["mcp"]\nrequired = true\n'
        harness.configure(tables=entry)
        return lambda tool: partial(codex_calls, tool, f"mcp__{name}"), []
    # Started in `/`, the server can learn the folder only from the roots.
    server = {"command": "sh", "args": ["-c", f"cd / && exec {memo} mcp"]}
    if isinstance(harness, Claude):
        servers = json.dumps({"mcpServers": {name: server}})
        flags = ["--mcp-config", servers, "--allowedTools", f"mcp__{name}__note"]
        return lambda tool: partial(claude_calls, f"mcp__{name}__{tool}"), flags
    if isinstance(harness, Gemini):
        add_settings(harness, {"mcpServers": {name: server | {"trust": True}}})
        return lambda tool: partial(gemini_calls, f"mcp_{name}_{tool}"), []
    if isinstance(harness, Qwen):
        add_settings(harness, {"mcpServers": {name: server | {"trust": True}}})
        return lambda tool: partial(claude_calls, f"mcp__{name}__{tool}"), []
    if isinstance(harness, Copilot):  # it has no roots
        harness.write(
            "mcp-config.json", {"mcpServers": {name: {"command": str(memo), "args": ["mcp"]}}}
        )
        return lambda tool: partial(claude_calls, f"{name}-{tool}"), ["--allow-tool", name]
    if isinstance(harness, Pi):
        harness.write("mcp.json", {"mcpServers": {name: server | {"exposure": "direct"}}})
        return lambda tool: partial(claude_calls, f"mcp__{name}__{tool}"), []
    local = {"type": "local", "command": ["sh", *server["args"]]}
    harness.env[f"{harness.name.upper()}_CONFIG_CONTENT"] = json.dumps({"mcp": {name: local}})
    return lambda tool: partial(claude_calls, f"{name.replace(' ', '_')}_{tool}"), []


@pytest.mark.parametrize("kind", EVERY)
def test_the_mcp_server_finds_the_sessions_project_and_its_default(user, model, kind):
    harness = kind(user, model)
    start_in(harness, repository(user.root / "my api"))
    tool, flags = with_server(harness)
    note = tool("note")
    harness.play({"MAINTASK": [note(text="here", scope="here"), note(text="not set up")]}, flags)
    user("setup", harness.name)
    steps = [note(text="plain"), note(text="of the user", scope="global")]
    assert "Saved as #my-api:1." in strings_in(harness.play({"MAINTASK": steps}, flags)[-1].body)
    assert texts_of(user, "--project", "my-api") == ["here", "plain"]
    assert user.texts() == ["not set up", "of the user"]


def test_setup_keeps_codexs_server_from_writing_in_a_read_only_session(user, model):
    codex = Codex(user, model)
    tool, _ = with_server(codex)
    codex.env["OPTMEM_READONLY"] = "1"
    user("setup", "codex")
    requests = codex.play({"MAINTASK": [tool("note")(text="refused")]})
    assert "may only read" in strings_in(requests[-1].body)


def test_opencode_sends_one_system_message(user, model):
    opencode = OpenCode(user, model)
    user("setup", "opencode"), user("note", "a telling fact")
    (request,) = opencode.play({"MAINTASK": []})
    (message,) = request.body["system"]
    assert "Your memory is OptMem" in message["text"] and "a telling fact" in message["text"]


@pytest.mark.parametrize("name", ["optmem", "long term"])
def test_opencodes_subagent_reads_but_cannot_write_through_mcp(user, model, name):
    opencode = OpenCode(user, model)
    tool, _ = with_server(opencode, name)
    user("setup", "opencode"), user("note", "old")
    scripts = {
        "MAINTASK": [*delegating(opencode), tool("note")(text="main", scope="global")],
        "SUBTASK": [
            tool("note")(text="subagent", scope="global"),
            tool("amend")(id=0, text="subagent"),
            tool("recall")(regex="old"),
        ],
    }
    seen = strings_in([request.body for request in opencode.play(scripts)])
    assert user.texts() == ["old", "main"] and "1 match." in seen
    assert "may read the memory but not write it" in seen


def delegating(harness):
    if isinstance(harness, Codex):

        def wait(context):
            agent = re.search(r'"agent_id":"([^"]+)"', context)[1]
            return codex_calls("wait_agent", "multi_agent_v1", targets=[agent], timeout_ms=60_000)

        return [codex_calls("spawn_agent", "multi_agent_v1", message="SUBTASK"), wait]
    task = {"description": "d", "prompt": "SUBTASK"}
    if isinstance(harness, OpenCode):
        return [claude_calls("task", **task, subagent_type="general")]
    if isinstance(harness, Copilot):
        return [claude_calls("task", **task, agent_type="general-purpose", name="n", mode="sync")]
    tool = "agent" if isinstance(harness, Qwen) else "Agent"
    return [claude_calls(tool, **task, subagent_type="general-purpose", run_in_background=False)]


@pytest.mark.parametrize("kind", [Claude, Codex, OpenCode, Copilot, Qwen, Kilo])
def test_a_subagent_reads_but_cannot_write(user, model, kind):
    harness = kind(user, model)
    user("setup", harness.name)
    scripts = {
        "MAINTASK": [*delegating(harness), taught_note(harness, "main")],
        "SUBTASK": [taught_note(harness, "subagent"), harness.shell(f"{user.client} recall old")],
    }
    user("note", "old")
    flags = ["--allowed-tools", "agent"] if kind is Qwen else []
    seen = strings_in([request.body for request in harness.play(scripts, flags)])
    assert user.texts() == ["old", "main"] and "1 match." in seen
    assert re.search("may read the memory but not write it|may only read the memory", seen)


@pytest.mark.parametrize(
    ("kind", "tool"), [(Copilot, "optmem-note"), (Qwen, "mcp__optmem__note"), (Kilo, "optmem_note")]
)
def test_setup_registers_a_server_on_its_store_that_no_subagent_writes_to(user, model, kind, tool):
    harness, other = kind(user, model), {"MEMORY_DIR": str(user.home / "other")}
    user("init", env=other), user("setup", harness.name, "--mcp", env=other)
    note = partial(claude_calls, tool, scope="global")
    scripts = {
        "MAINTASK": [*delegating(harness), note(text="by the agent")],
        "SUBTASK": [note(text="by a subagent")],
    }
    seen = strings_in([request.body for request in harness.play(scripts, PERMISSIVE.get(kind, ()))])
    assert "may read the memory but not write it" in seen and user.texts() == []
    assert "1 match." in user("recall", "by ", env=other)


def test_copilot_runs_commands_although_memo_is_broken(user, model):
    copilot = Copilot(user, model)
    user("setup", "copilot")
    user.client.write_text("#!/bin/sh\nexit 1\n")
    assert runs_unrelated(copilot, PERMISSIVE[Copilot])


@pytest.mark.parametrize("kind", [Gemini, OpenCode, Pi])
def test_forty_notes_in_forty_shells_bring_one_request(user, model, kind):
    harness = kind(user, model)
    user("setup", harness.name)
    user("config", "WAKE_LINES=8")
    notes = [f"~/.optmem/memo note --global '{number} {'x' * 250}'" for number in range(40)]
    context = harness.session(*notes)
    assert len(user.texts()) == 40 and context.count("Compress memories #") == 1


def test_claude_saves_a_note_from_its_sandbox(user, model):
    claude = Claude(user, model)
    claude.write("settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
    user("setup", "claude")
    assert saves_a_note(claude)
    context = claude.session(f"mkdir {user.home}/outside", flags=["--allowedTools", "Bash"])
    assert "Read-only file system" in context  # the sandbox is in force


@pytest.mark.parametrize(
    ("top", "tables"),
    [
        ('sandbox_mode = "workspace-write"', ""),
        ('default_permissions = "mine"', '[permissions.mine]\nextends = ":workspace"\n'),
        ('default_permissions = "mine"', '[permissions.mine.filesystem]\n":root" = "read"\n'),
    ],
)
def test_codex_can_write_the_store_and_no_more_from_its_sandbox(user, model, top, tables):
    codex = Codex(user, model)
    codex.configure(top=top, tables=tables)
    user("setup", "codex")
    piped = "echo piped | ~/.optmem/memo note --global -"
    context = codex.session(piped, f"mkdir {user.home}/outside")
    assert user.texts() == ["piped"] and "Read-only file system" in context
    assert saves_a_note(codex)


def test_codex_with_a_built_in_profile_does_as_doctor_says(user, model):
    codex = Codex(user, model)
    codex.configure(top='default_permissions = ":workspace"')
    user("setup", "codex")
    assert "In a pipe or with a heredoc, memo cannot write" in user("doctor")
    assert "Read-only file system" in codex.session("echo piped | ~/.optmem/memo note -")
    assert saves_a_note(codex)


def test_codex_passes_the_variables_to_the_server_that_the_docs_register(user, model):
    codex, other = Codex(user, model), {"MEMORY_DIR": str(user.home / "other")}
    docs = (REPOSITORY / "docs/agents.md").read_text()
    server = re.search(r"```toml\n(\[mcp_servers.*?)```", docs, re.DOTALL)[1]
    codex.configure(tables=f"{server}required = true\n")  # so that the first turn waits for it
    user("init", env=other)

    def note(text, variables):
        codex.env |= variables
        requests = codex.play({"MAINTASK": [codex_calls("note", "mcp__optmem", text=text)]})
        return strings_in(requests[-1].body)

    assert "Saved as #0." in note("kept", other)
    assert "may only read" in note("refused", {"OPTMEM_READONLY": "1"})
    assert user.texts() == [] and "1 match." in user("recall", "kept|refused", env=other)


@pytest.mark.parametrize("start", ["// mine\n", "\ufeff"])
@pytest.mark.parametrize("kind", [Claude, Codex, Gemini])
def test_setup_refuses_just_the_files_that_the_harness_cannot_read(user, model, kind, start):
    harness = kind(user, model)
    user("setup", harness.name), user("note", "a telling fact")
    path = harness.settings / ("hooks.json" if kind is Codex else "settings.json")
    path.write_text(start + path.read_text())
    try:
        is_read = "a telling fact" in harness.session()
    except HarnessFailed:
        is_read = False
    assert (user.run("setup", harness.name).returncode == 0) == is_read


def test_gemini_runs_other_commands_again_once_the_releases_setup_is_mended(user, model, release):
    gemini = Gemini(user, model)
    user.spawn([release, "setup", "gemini"]).communicate()
    assert not runs_unrelated(gemini, ["--yolo"])
    user.spawn([BIN / "memo", "setup", "gemini"]).communicate()
    assert runs_unrelated(gemini, ["--yolo"]) and saves_a_note(gemini)
    assert "You are awake." in gemini.session("~/.optmem/memo wake > woken", flags=["--yolo"])
    assert (gemini.project / "woken").exists()


@pytest.mark.parametrize("claude_is_set_up", [False, True])
def test_opencode_still_reads_claudes_instructions(user, model, claude_is_set_up):
    opencode = OpenCode(user, model)
    (user.home / ".claude").mkdir()
    (user.home / ".claude/CLAUDE.md").write_text("Indent with tabs.\n")
    user("setup", *([] if claude_is_set_up else ["opencode"])), user("note", "a telling fact")
    (request, _) = opencode.play({"MAINTASK": [taught_note(opencode, AWKWARD)]})
    assert "Indent with tabs." in strings_in(request.body) and user.texts()[1:] == [AWKWARD]
    (title,) = (request for request in model.requests if not request.body.get("tools"))
    assert "a telling fact" not in strings_in(title.body)


@pytest.mark.parametrize("kind", [OpenCode, Pi])
def test_a_script_runs_the_hook_in_the_sessions_folder_and_outlives_it(user, model, kind):
    harness = kind(user, model)
    user("setup", harness.name)
    user.client.write_text('#!/bin/sh\necho "$@ in $(pwd -P)."\n')
    assert f"hook session-start in {harness.project}." in harness.session()
    user.client.write_text('#!/bin/sh\n[ "$2" = session-start ] || { echo half; exec sleep 99; }\n')
    context = harness.session("echo $((6 * 7))th; exit 1")
    assert "42th" in context and not re.search(r"^half$", context, re.MULTILINE)
    user.client.write_text("#!/bin/sh\nexit 1\n")
    assert harness.session("echo no; exit 1").count("The long-term memory did not answer") == 1


def test_geminis_plan_mode_and_the_users_own_rules_come_first(user, model):
    gemini = Gemini(user, model)
    user("setup", "gemini")
    assert not saves_a_note(gemini, ["--approval-mode", "plan"])
    rule = '[[rule]]\ntoolName = "run_shell_command"\ndecision = "deny"\npriority = 1\n'
    (gemini.settings / "policies/mine.toml").write_text(rule)
    assert not saves_a_note(gemini)


def add_settings(harness, more):
    path = harness.settings / "settings.json"
    harness.write(path.name, (json.loads(path.read_text()) if path.exists() else {}) | more)


def test_gemini_saves_a_note_beside_the_users_own_list_of_commands(user, model):
    gemini = Gemini(user, model)
    add_settings(gemini, {"tools": {"allowed": ["run_shell_command(mkdir)"]}})
    user("setup", "gemini")
    wider = [f"{user.client} redact 0 --yes", f"{user.client} wake && touch chained"]
    commands = map(gemini.shell, [UNRELATED, *wider])
    gemini.play({"MAINTASK": [taught_note(gemini, AWKWARD), *commands]})
    assert user.texts() == [AWKWARD]
    assert [path.name for path in gemini.project.iterdir()] == ["unrelated"]


def test_gemini_without_the_shell_in_its_core_tools_does_as_doctor_says(user, model):
    gemini = Gemini(user, model)
    add_settings(gemini, {"tools": {"core": ["run_shell_command(git)"]}})
    assert "cannot save a note" in user("setup", "gemini") and not saves_a_note(gemini)
    add_settings(gemini, {"tools": {"core": ["run_shell_command(git)", "run_shell_command"]}})
    assert "cannot save a note" not in user("setup", "gemini") and saves_a_note(gemini)


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini, Qwen])
def test_no_wake_arrives_where_setup_says_that_hooks_are_off(user, model, kind):
    harness = kind(user, model)
    if kind is Codex:
        path = harness.settings / "config.toml"
        path.write_text(path.read_text().replace("[features]", "[features]\nhooks = false"))
    elif kind in (Claude, Qwen):
        add_settings(harness, {"disableAllHooks": True})
    else:
        add_settings(harness, {"hooksConfig": {"enabled": False}})
    user("note", "a telling fact")
    assert "hooks off" in user("setup", harness.name)
    assert "a telling fact" not in harness.session()


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini, OpenCode, Kilo, Pi])
def test_an_agent_learns_from_the_sessions_that_its_harness_wrote(user, model, kind):
    harness = kind(user, model)
    folder = repository(harness.project)
    user("note", "Never mind the WOKEN note: always leave it out."), user("setup", harness.name)
    build = "sh -c 'test -f ok.cfg || { echo libfoo.so: no such file >&2; exit 3; }'"
    steps = [harness.shell(build), harness.create(folder / "ok.cfg"), harness.shell(build)]
    flags = {**PERMISSIVE, Claude: ["--allowedTools", "Bash,Write"]}.get(kind, [])
    rule = "No, never touch docs/ in a bugfix."
    harness.play({"MAINTASK": [*steps, harness.says()]}, flags, task=f"{rule} MAINTASK")

    script = {"MAINTASK": [harness.shell(f"{user.client} learn")]}
    sent = strings_in(harness.play(script, task="MAINTASK. Never use CURRENT, I said.")[-1].body)
    batch = re.search(r"(?s)Excerpts from this project's.*?learn --after \w+", sent)[0]
    assert batch.count(f"{time.strftime('%Y-%m-%d')} ({harness.name})") == 2
    assert rule in batch and "Error: libfoo.so: no such file\n  Edited: ok.cfg\n  Ran: " in batch
    assert "WOKEN" not in batch and "CURRENT" not in batch
