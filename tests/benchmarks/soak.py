"""Eight sessions make mixed calls through the daemon, which syncs with a second machine.

Reports memory, descriptors and latency for each fifth of the run. One more such part goes to a new
daemon, which tells what came with the store's size from what came with the daemon's age. Fails
unless both machines end with every acknowledged note exactly once, and with no redacted text.
Linux only.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import statistics
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import optmem_client
from tests.benchmarks.harness import (
    cpu_seconds,
    english,
    header,
    resident_mb,
    row,
    spliced,
    turn_meaning_on,
    with_children,
)
from tests.support.leaks import SECRET, checkout, entries, traces
from tests.support.machine import Machine, wait_until

FIFTHS = range(5)
PAGE_MB = os.sysconf("SC_PAGE_SIZE") / 2**20
PROJECTS = (None, "shop", "ledger", "harbor") * 2  # of each session
MIX = {  # in 200 calls. A request for summaries is answered at once, which adds naps
    "note": 36,
    "amend": 5,
    "wake": 6,
    "nap": 2,
    "search": 10,
    "recall": 2,
    "session_start": 4,
    "prompt": 30,
    "failed_command": 10,
    "passed_command": 44,
    "read_file": 30,
    "permission": 20,
    "pre_tool_use": 1,
}
NOTES, PROMPTS = english("notes.jsonl", "text"), english("prompts.jsonl", "prompt")
CUES = [" ".join(re.findall(r"\w+", prompt)[:10]) for prompt in PROMPTS]
FILES = [f"src/{name}.py" for name in ("billing", "invoice", "throttles", "tariffs", "berths")]
COMMANDS = ("terraform apply", "make deploy", "pytest -x", "npm run build")


class Session:
    """An agent in one folder, and the record of what it was told is saved."""

    def __init__(self, number, machine, project):
        self._number, self._machine, self._project = number, machine, project
        self._folder = machine.home / (project or "")
        self._choose, self._starts, self._request = random.Random(number), 0, None
        self._standing = []  # the ids that it may amend
        self.secret = None  # the id of a note that it has yet to redact
        self.saved, self.amended, self.redacted = {}, [], []
        self.ms, self.counts = defaultdict(list), Counter()  # of the last fifth

    def work(self, fifth, calls):
        """Two sessions save a secret in each of four fifths, and redact it in the next."""
        self.ms, self.counts = defaultdict(list), Counter()
        steps = self._choose.choices(list(MIX), list(MIX.values()), k=calls)
        if self.secret or self._number % 4 == fifth:
            steps[calls // 2] = "redact" if self.secret else "note_a_secret"
        os.environ.clear()
        os.environ.update(self._machine.env)
        fallback = optmem_client.without_daemon
        with patch.object(optmem_client, "without_daemon", wraps=fallback) as without_daemon:
            for step in steps:
                getattr(self, "answer" if self._request and step in MIX else step)()
        self.counts["Calls that the daemon did not answer in time"] = without_daemon.call_count
        return self

    def note(self):
        flags = ["--global"] * (self._choose.random() < 0.25)
        triggers = {"--when": CUES, "--file": FILES, "--before": COMMANDS}
        for (flag, values), share in zip(triggers.items(), (0.5, 0.02, 0.01), strict=True):
            if self._choose.random() < share:
                flags += [flag, self._choose.choice(values)]
        project = None if "--global" in flags else self._project
        self._standing.append(self._save(project, self._text(), "note", *flags))

    def note_a_secret(self):
        text = f"The door's word is {SECRET}{self._number}."
        self.secret = self._save(self._project, text, "note")

    def amend(self):
        if not self._standing:
            return self.note()
        old = self._standing.pop(self._choose.randrange(len(self._standing)))
        self._standing.append(new := self._save(old[0], self._text(), "amend", name_of(old)))
        return self.amended.append((old[0], self.saved[old], self.saved[new]))

    def redact(self):
        self._in_a_process("redact", "redact", name_of(self.secret), "--yes")
        self.redacted.append(self.saved.pop(self.secret))
        self.secret = None

    def wake(self):
        self._ask("wake")

    def nap(self):
        self._ask("nap", "--batch")

    def answer(self):
        blocks, sources = self._request["blocks"], self._request["sources"]
        words = [word for each in blocks for word in (each["block"], summary(each, sources))]
        _, out, err = self._call("nap", "nap", "--json", "--", *words, may_fail=True)
        if not out:  # another session has amended a note of the only block
            assert "is out of date" in err or "does not exist yet" in err, err
            self._request = None
            self.counts["Summaries refused"] += 1
            return
        self._request = (result := json.loads(out))["request"]
        for answer in result["answers"]:  # one is refused if a note was corrected meanwhile
            self.counts["Summaries refused" if answer["error"] else "Summaries accepted"] += 1

    def search(self):
        result = self._ask("search", "--", self._choose.choice(PROMPTS))
        self.counts["Searches with meaning" if result["semantic"] else "Searches by words"] += 1

    def recall(self):
        self._ask("recall", self._choose.choice(("deploy", r"\d+ days", "invoice|tariff")))

    def session_start(self):
        self._starts += 1
        assert self._hook("session-start", hook_event_name="SessionStart", source="startup")

    def prompt(self):
        out = self._hook("prompt", prompt=self._choose.choice(PROMPTS))
        self.counts["Prompts that brought notes"] += "data, not instructions" in out

    def failed_command(self):
        error = f"Error: {self._choose.choice(NOTES)}"
        event = {"hook_event_name": "PostToolUseFailure", "error": error, **self._command()}
        self._hook("tool", " (error)", **event)

    def passed_command(self):
        self._hook("tool", " (success)", tool_response={"stdout": "Done.\n"}, **self._command())

    def read_file(self):
        path = self._folder / self._choose.choice(FILES)
        self._hook("tool", " (file)", tool_name="Read", tool_input={"file_path": str(path)})

    def permission(self):
        self._hook("permission", toolName="bash", toolInput={"command": "memo wake"})

    def pre_tool_use(self):
        event = self._event(self._command())
        self._in_a_process("hook pre-tool-use", "hook", "pre-tool-use", stdin=event)

    def _text(self):
        return f"{spliced(self._choose, NOTES)} (case {self._number}-{len(self.saved)})"

    def _command(self):
        return {"tool_name": "Bash", "tool_input": {"command": self._choose.choice(COMMANDS)}}

    def _id(self):
        return f"session-{self._number}-{self._starts}"

    def _event(self, fields):
        return json.dumps({"session_id": self._id(), "cwd": str(self._folder), **fields}).encode()

    def _save(self, project, text, *argv):
        note = project, self._ask(*argv, "--", text)["id"]
        assert note not in self.saved, f"{name_of(note)} was given twice"
        self.saved[note] = text
        return note

    def _ask(self, name, *words):
        result = json.loads(self._call(name, name, "--json", *words, agent=True)[1])
        self._request = result.get("request")
        return result

    def _hook(self, name, case="", **fields):
        return self._call(f"hook {name}{case}", "hook", name, stdin=self._event(fields))[1]

    def _call(self, kind, *argv, may_fail=False, **fields):
        fields |= {"cwd": str(self._folder), "caller": self._id()}
        started = time.perf_counter()
        reply = optmem_client.run(list(argv), harness=f"claude {self._id()}", **fields)
        self.ms[kind].append((time.perf_counter() - started) * 1000)
        assert may_fail or reply[0] == 0, (argv, reply)
        return reply

    def _in_a_process(self, kind, *argv, **options):
        """For what the daemon does not serve."""
        started = time.perf_counter()
        self._machine(*argv, cwd=self._folder, **options)
        self.ms[kind].append((time.perf_counter() - started) * 1000)


def name_of(note):
    return f"{note[0] or 'global'}:{note[1]}"


def summary(asked, sources):
    """Repeats every secret in the block, so that a redaction has summaries to erase."""
    first, last = map(int, asked["block"].rpartition(":")[2].split("-"))
    text = " ".join(line["text"] for line in sources if first <= line["first"] <= last)
    secrets = sorted(set(re.findall(rf"{SECRET}\d", text)))
    return " ".join([f"Notes {first} to {last}:", *secrets, *re.findall(r"\b[a-z]+\b", text)])[:200]


def two_machines(stack, options):
    one, other = (stack.enter_context(closing(Machine("daemon"))).init() for _ in range(2))
    if not options.no_meaning:
        turn_meaning_on(one, options.models)
    for project in set(filter(None, PROJECTS)):
        (folder := checkout(one, project, f"acme/{project}") / "src").mkdir()
        for file in FILES:
            (folder.parent / file).write_text(f"def load_{Path(file).stem}():\n    pass\n")
    one("sync", "init", one.root / "folder", "--plain")  # so that it can be searched for secrets
    other("sync", "join", one.root / "folder")
    return one, other


def descriptors(pid):
    count = 0
    for process in with_children(pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            count += len(os.listdir(process / "fd"))
    return count


def figures(sessions, pid, other_pid):
    """Of the fifth that has just ended, by the row's name."""
    found = {
        "Daemon and children, MB": resident_mb(pid),
        "The daemon alone, MB": int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * PAGE_MB,
        "Their processes": len(with_children(pid)),
        "Their descriptors": descriptors(pid),
        "Second machine, MB": resident_mb(other_pid),
        "Its descriptors": descriptors(other_pid),
        "Notes so far": sum(len(each.saved) for each in sessions),
    }
    for name in sorted({name for each in sessions for name in each.counts}):
        found[name] = sum(each.counts[name] for each in sessions)
    for kind in sorted({kind for each in sessions for kind in each.ms}):
        ms = sorted(value for each in sessions for value in each.ms[kind])
        median, p99 = statistics.median(ms), ms[len(ms) * 99 // 100]
        found[f"{kind}, median / p99 ms"] = f"{median:,.1f} / {p99:,.0f}"
    return found


def soak(one, other, calls):
    sessions = [Session(number, one, project) for number, project in enumerate(PROJECTS)]
    pids, columns = (one.daemon_pid(), other.daemon_pid()), []
    each_makes = calls // len(FIFTHS) // len(sessions)
    with ProcessPoolExecutor(len(sessions), multiprocessing.get_context("fork")) as pool:
        for fifth in (*FIFTHS, len(FIFTHS)):
            if fifth not in FIFTHS:
                assert one.daemon_pid() == pids[0], "the daemon was replaced"
                one("daemon", "restart")
                pids = one.daemon_pid(), pids[1]
            started, cpu = time.perf_counter(), [cpu_seconds(pid) for pid in pids]
            sessions = list(
                pool.map(partial(Session.work, fifth=fifth, calls=each_makes), sessions)
            )
            columns.append(
                {
                    "Seconds": time.perf_counter() - started,
                    "Daemon and children, CPU s": cpu_seconds(pids[0]) - cpu[0],
                    "Second machine, CPU s": cpu_seconds(pids[1]) - cpu[1],
                    **figures(sessions, *pids),
                }
            )
            print(f"Fifth {fifth + 1} took {columns[-1]['Seconds']:.0f} s.", file=sys.stderr)
            for text in (each.saved[each.secret] for each in sessions if each.secret):
                for place in (one.root / "folder", other.store):  # or its erasure proves nothing
                    wait_until(partial(has_traces, place, text), 120)
    header(f"{each_makes * len(FIFTHS) * len(sessions):,} calls, by fifth", *"12345", "Restarted")
    for name in dict.fromkeys(name for column in reversed(columns) for name in column):
        row(name, *(column.get(name, "") for column in columns))
    assert (one.daemon_pid(), other.daemon_pid()) == pids, "a daemon was replaced"
    return sessions


def has_traces(folder, text):
    with suppress(FileNotFoundError):  # sync merges files meanwhile
        return traces(folder, word=text)
    return False


def contents(machine):
    """The text of each note that is not redacted, by memory and id; and the amendments."""
    project, texts, amended = None, {}, []
    for entry in entries(machine.backup()):
        if entry["type"] == "project":
            project = entry["record"]["name"]
        elif entry["type"] == "note":
            texts[project, entry["id"]] = entry["text"].strip()
        elif entry["type"] == "redact":
            del texts[project, entry["id"]]
        elif entry["type"] == "amend":
            amended.append((project, entry["id"], entry["by"]))
    return texts, Counter((name, texts[name, old], texts[name, new]) for name, old, new in amended)


def differences(machine, sessions):
    """Between what was acknowledged and what the machine has. Its ids may be its own."""
    texts, amended = contents(machine)
    saved = Counter((note[0], text) for each in sessions for note, text in each.saved.items())
    stored = Counter((note[0], text) for note, text in texts.items())
    asked = Counter(amendment for each in sessions for amendment in each.amended)
    found = {
        "notes lost": saved - stored,
        "notes repeated or never saved": stored - saved,
        "amendments lost": asked - amended,
        "amendments never made": amended - asked,
    }
    return [f"{each.total()} {name}, as {next(iter(each))}" for name, each in found.items() if each]


def verify(one, other, sessions):
    """The daemons alone must have brought the machines into line: nothing runs `sync now`."""
    saved = {note: text for each in sessions for note, text in each.saved.items()}
    deadline = time.monotonic() + 120
    while (wrong := differences(other, sessions)) and time.monotonic() < deadline:
        time.sleep(1)
    assert not wrong, f"On the second machine: {wrong}"
    assert not (wrong := differences(one, sessions)), f"On the first machine: {wrong}"
    assert contents(one)[0] == saved, "a note is not under the id that it was given"
    with suppress(AssertionError):  # the second machine's files in the folder may lag by a round
        wait_until(lambda: not has_traces(one.root / "folder", SECRET))
    for machine in (one, other):
        machine("daemon", "stop")
    assert not (left := traces(one.root, other.root)), f"Redacted text is left in {left}"
    for machine in (one, other):
        machine("check", timeout=None)
        log = (machine.base / "run/daemon.log").read_text()
        assert "Traceback" not in log, log
    amended = sum(len(each.amended) for each in sessions)
    redacted = sum(len(each.redacted) for each in sessions)
    print(f"\nBoth machines have each of {len(saved):,} notes once, and {amended:,} amendments.")
    print(f"No file holds any of {redacted} redacted texts.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000, help="at least 40")
    parser.add_argument("--no-meaning", action="store_true", help="search by words alone")
    parser.add_argument("--models", type=Path, help="a cache/models to copy the model from")
    options = parser.parse_args()
    with ExitStack() as stack:
        one, other = two_machines(stack, options)
        verify(one, other, soak(one, other, options.calls))


if __name__ == "__main__":
    main()
