"""Writes the fixtures of a release by running that release. They are never edited afterwards.

python -m tests.release.record
"""

import json
import shutil
import tempfile
from pathlib import Path

from tests.support.agent import summarise_all
from tests.support.installation import COMMIT, install_release
from tests.support.machine import DATA, Machine
from tests.support.pairs import LONG, settle

FIXTURE = DATA / f"release-{COMMIT}"
SECRET = "zebraquartz"
READINGS = [
    ["wake"],
    ["wake", "--bytes", "1500"],
    ["zoom", "0-31"],
    ["zoom", "8-15"],
    ["zoom", "16-23"],
    ["zoom", "2-3"],
    ["zoom", "4-5"],
    ["zoom", "12-13"],
    ["show", "2"],
    ["show", "9"],
    ["recall", "port"],
    ["conflicts"],
    ["config"],
]


def live(first, second, folder, key):
    texts = [f"fact {number} {LONG}" for number in range(32)]
    texts[2], texts[5] = f"the port is 5432 {LONG}", f"the code is {SECRET} {LONG}"
    first.fill(texts)
    first("config", "WAKE_LINES=12")
    first("settings", "daemon.idle_seconds=900", "summarizer.daily_calls=77")
    first("sync", "init", folder, "--encrypt", "--key-file", key)
    second("sync", "join", folder, "--key-file", key)
    first("nap", "30-31", "the first machine's words")
    second("nap", "30-31", "the second machine's words")
    summarise_all(first)
    first("amend", 2, f"the port is 6543 {LONG}")
    first("amend", 32, f"the port is 7654 {LONG}")
    first("retract", 9), first("pin", 7), first("pin", 20), first("unpin", 20)
    first("redact", 5, "--yes")
    summarise_all(first, lambda block: f"corrected summary of {block}")
    first("forget", "12-13")  # the summaries after it are now held in STATE.db
    settle(first, second)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        program = install_release(Path(scratch))
        first, second = (Machine(program=program).init() for _ in range(2))
        try:
            live(first, second, first.home / "sync", first.home / "sync.key")
            readings = [
                {"argv": argv, "json": first.json(*argv, env={"OPTMEM_READONLY": "1"})}
                for argv in READINGS
            ]
            not_data = shutil.ignore_patterns("memo", "cache", "*.lock")
            shutil.copytree(first.home, FIXTURE / "home", ignore=not_data)
            (FIXTURE / "export.jsonl").write_text(first("export", "--json"))
            (FIXTURE / "readings.json").write_text(json.dumps(readings, indent=1) + "\n")
        finally:
            first.close(), second.close()


if __name__ == "__main__":
    main()
