"""What agents run on every turn: hooks that have nothing to say, and direct mode."""

import itertools
import json
import random

from tests.benchmarks.harness import VOCABULARY, bench, header, medians, row, sentence, timed

HOOKED_NOTES = 10_000
_choose = random.Random(1)
_TEXTS = [sentence(_choose) for _ in range(997)]
_numbers = itertools.count()


def fresh_note():
    number = next(_numbers)
    return f"{_TEXTS[number % len(_TEXTS)]} {number}"


def silent_hooks(run):
    machine = run.machine(HOOKED_NOTES)
    machine("index")
    machine.daemon_pid()

    def compare(hook, case, tool, given, env=None, **fields):
        event = {"session_id": "s", "cwd": str(machine.home), "tool_name": tool, **fields}
        (path := machine.root / "event").write_text(json.dumps({**event, "tool_input": given}))
        assert machine("hook", hook, stdin=path.read_text(), env=env) == ""
        ms = medians(
            run.options.runs,
            hook=lambda: timed(machine.command("hook", hook), machine.env | (env or {}), path),
            bare=lambda: timed([run.python, "-IS", "-c", "pass"], machine.env, path),
        )
        row(f"`{hook}`", case, *ms.values(), ms["hook"] / ms["bare"])

    command, output = {"command": "make test"}, {"stdout": "1 passed\n" * 100, "stderr": ""}
    file = {"file_path": f"{machine.home}/src/throttles.py"}
    # Over 200 notes have each of these two words, and none has the name.
    common = {"file_path": f"{machine.home}/src/{VOCABULARY[50]}.{VOCABULARY[5]}"}
    header("Hook", "Event", "Hook ms", "Bare ms", "Hook / bare")
    compare("pre-tool-use", "The main agent's note", "Bash", {"command": "memo note x"})
    no_daemon = {"OPTMEM_DIRECT": "1"}
    compare("pre-tool-use", "A subagent, no daemon", "Bash", command, no_daemon, agent_id="a")
    compare("tool", "A command that succeeded", "Bash", command, tool_response=output)
    compare("tool", "A file that no note names", "Read", file)
    compare("tool", "The same, named in common words", "Read", common)
    machine("settings", "hooks.files=false")
    compare("tool", "The setting is off", "Read", file)
    machine("daemon", "stop")


def direct_commands(run, size):
    machine = run.machine(size, "direct")
    machine("settings", "search.semantic=false")  # after `setup` there is a file to read

    def compare(name, argv, env=machine.env):
        ms = medians(
            run.options.runs,
            original=lambda: run.original(machine, *argv()),
            direct=lambda: timed(machine.command(*argv()), env),
        )
        row(size, name, *ms.values(), ms["direct"] / ms["original"])

    compare("`wake`", lambda: ["wake"])
    compare("`zoom`", lambda: ["zoom", "0-511"])
    # A socket below a file fails as one that a sandbox forbids does: for good, and at once.
    sandboxed = machine.env | {"OPTMEM_DIRECT": "0", "OPTMEM_SOCKET": f"{machine.log}/socket"}
    compare("`wake`, socket refused", lambda: ["wake"], sandboxed)
    machine("pin", 0)
    compare("`wake`, with `STATE.db`", lambda: ["wake"])
    for name in ("STATE.db", "MARKS.txt"):  # after each of the original's notes, marks are checked
        (machine.store / name).unlink()
    compare("`note`", lambda: ["note", fresh_note()])
    machine("settings", "naps=eager")  # which skips the search for similar notes
    compare("`note`, no hints", lambda: ["note", fresh_note()])


if __name__ == "__main__":
    with bench(__doc__, [1000, 100_000, 1_000_000]) as benchmark:
        silent_hooks(benchmark)
        header("Notes", "Command", "Original ms", "Direct ms", "Direct / original")
        for size in benchmark.options.sizes:
            direct_commands(benchmark, size)
