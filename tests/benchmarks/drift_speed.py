"""What holding notes against the checkout costs the hooks, in a generated repository.

The same notes in a folder without git are the baseline, so the ratios also hold the difference
between finding a repository's project and a folder's.
"""

import argparse
import json
import random
import subprocess
import time
from contextlib import closing
from datetime import date
from itertools import count

from tests.benchmarks.harness import header, medians, row, sentence, timed
from tests.support.economy import machines_parent
from tests.support.machine import Machine, memory_lines, wait_until
from tests.support.repositories import git, repository

NOTES, PULLED_COMMITS, FILES_A_COMMIT = 200, 200, 10
LINES = [f"    {sentence(random.Random(n), 6).replace(' ', '_', 2)}\n" for n in range(20_000)]


def path_of(number):
    return f"src/area{number // 1000}/part{number // 50}/module{number}.py"


def source(number, choose, version=0):
    body = "".join(choose.choices(LINES, k=40))
    return f"def handle_case_{number}_v{version}():\n{body}"


def add_commits(folder, commits, is_first=False):
    """Each commit is a mapping from paths to their text, or to None for a deletion."""
    stream = []
    for at, files in enumerate(commits):
        stream.append(
            f"commit refs/heads/next\ncommitter a <a@a> {int(time.time())} +0000\ndata 0\n"
        )
        stream.append("from refs/heads/next^0\n" * (at == 0 and not is_first))
        for path, text in files.items():
            stream.append(
                f"M 644 inline {path}\ndata {len(text)}\n{text}\n" if text else f"D {path}\n"
            )
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream), text=True, check=True
    )
    git(folder, "reset", "--hard", "next")


def measure(mode, files, runs):
    choose, sessions = random.Random(0), count()
    with closing(Machine(mode, parent=machines_parent()).init()) as machine:
        machine("settings", "search.semantic=false")
        code = repository(machine.root / "code", "https://example.com/code", commits=False)
        add_commits(code, [{path_of(n): source(n, choose) for n in range(files)}], is_first=True)
        (plain := machine.root / "plain").mkdir()
        named = choose.sample(range(files), NOTES)
        texts = [f"{sentence(choose, 8)}: handle_case_{n}_v0 in {path_of(n)}" for n in named]
        for folder in code, plain:
            dated = "".join(f"{date.today()} {text}\n" for text in texts)
            machine("import", "--here", "-", stdin=dated, cwd=folder)
        machine("index")

        def event(name, folder, at):
            fields = {"session_id": f"s{next(sessions)}", "cwd": str(folder)}
            if name == "prompt":
                fields |= {"hook_event_name": "UserPromptSubmit", "prompt": texts[at]}
            if name == "tool":
                file = {"file_path": f"{folder}/{path_of(named[at])}"}
                fields |= {
                    "hook_event_name": "PostToolUse",
                    "tool_name": "Read",
                    "tool_input": file,
                }
            return json.dumps(fields)

        def given(name, folder, at):
            flags = ["--reply", "text"]
            return memory_lines(machine("hook", name, *flags, stdin=event(name, folder, at)))

        def milliseconds(name, folder):
            (file := machine.root / "event").write_text(
                event(name, folder, choose.randrange(NOTES))
            )
            return timed(machine.command("hook", name), machine.env, file)

        first = milliseconds("prompt", code)
        # The pull renames one noted file in ten, and takes the function out of another.
        edits = [choose.sample(range(files), FILES_A_COMMIT) for _ in range(PULLED_COMMITS)]
        pull = [{path_of(n): source(n, choose) for n in each if n not in named} for each in edits]
        for at in range(0, NOTES, 10):
            old = path_of(named[at])
            pull[at] |= {old: None, f"moved/{old}": (code / old).read_text()}
            pull[at + 1][path_of(named[at + 1])] = source(named[at + 1], choose, version=1)
        add_commits(code, pull)
        started, after_pull = time.monotonic(), milliseconds("prompt", code)
        wait_until(lambda: machine.json("review", "--here", cwd=code)["total_marked"] == 40, 300)
        assert "[gone" in "".join(given("prompt", code, 1))
        row(mode, "prompt, the first ever", "", first, "")
        row(mode, "prompt, the first after the pull", "", after_pull, "")
        row(mode, "review, until it has every mark", "", (time.monotonic() - started) * 1000, "")
        for name in "prompt", "tool", "session-start":
            assert given(name, code, 2) and given(name, plain, 2)
            times = medians(
                runs,
                without=lambda name=name: milliseconds(name, plain),
                checked=lambda name=name: milliseconds(name, code),
            )
            row(mode, name, *times.values(), times["checked"] / times["without"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=101)
    parser.add_argument("--modes", nargs="+", default=["daemon", "direct"])
    options = parser.parse_args()
    header("Mode", "Hook", "Without git, ms", "Checked, ms", "Ratio")
    for mode in options.modes:
        measure(mode, options.files, options.runs)


if __name__ == "__main__":
    main()
