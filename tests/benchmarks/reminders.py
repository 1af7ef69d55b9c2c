"""What the hooks bring for the workdays prompts, through the daemon."""

import argparse
import gzip
import random
import re
from contextlib import closing
from pathlib import Path

from tests.benchmarks.harness import header, row
from tests.support import workdays
from tests.support.machine import DATA, Machine, model_hub_variables, wait_until

UNRELATED = 10_000


def changelog_entries(files):
    entries = set()
    for path in files:
        with gzip.open(path, "rt", errors="replace") as file:
            found = re.findall(r"^\s+[*-] (.*(?:\n {4,}[^\s*-].*)*)", file.read(60_000), re.M)
        entries.update(" ".join(entry.split()) for entry in found)
    fitting = [e for e in sorted(entries) if 70 < len(e) < 250 and e.isascii() and e.isprintable()]
    return random.Random(0).sample(fitting, UNRELATED)


def apply_replacements(machine, by_project):
    for name, notes in by_project.items():
        place = {note["id"]: at for at, note in enumerate(notes)}
        pairs = [(note["replaces"], note["id"]) for note in notes if note["replaces"] is not None]
        flags = ["--global"] if name == "global" else ["--project", name]
        machine("replace", *flags, *(place[note_id] for pair in pairs for note_id in pair))


def measure(machine, title, by_project, cases, as_error=False):
    notes = [note for each in by_project.values() for note in each]

    def shown_for(case):
        return workdays.shown_for(machine, by_project, case, as_error)

    def used_meaning():
        return machine.json("why", "--all", "-n", 1)[0]["with_meaning"]

    for method, semantic in (("By words", False), ("With meaning", True)):
        machine("settings", f"search.semantic={str(semantic).lower()}")
        machine("index", timeout=None)
        wait_until(lambda wanted=semantic: (shown_for(cases[0]), used_meaning())[1] == wanted)
        shown = []
        for case in cases:
            shown.append(shown_for(case))
            assert used_meaning() == semantic, "the machine is too busy for the model"
        scores = workdays.recall_silence_precision(notes, cases, shown)
        row(title, method, *(f"{each:.3f}" for each in scores))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changelogs", nargs="*", help="gzipped, as the source of unrelated notes")
    parser.add_argument("--data", type=Path, default=DATA / "workdays")
    options = parser.parse_args()
    by_project, cases = workdays.memories(options.data), workdays.prompts(options.data)
    errors = [
        case for case in cases if case["kind"] in ("paste", "none") and "\n" in case["prompt"]
    ]
    header("Memory", "Method", "Recall", "Silence", "Precision")
    with closing(Machine("daemon")) as machine:
        machine.env |= model_hub_variables()
        workdays.load(machine.init(), by_project)
        measure(machine, "As written", by_project, cases)
        measure(machine, f"The {len(errors)} pastes as errors", by_project, errors, as_error=True)
        apply_replacements(machine, by_project)
        measure(machine, "With every `replace` applied", by_project, cases)
    if options.changelogs:
        with closing(Machine("daemon")) as machine:
            machine.env |= model_hub_variables()
            lines = "".join(f"2025-06-01 {e}\n" for e in changelog_entries(options.changelogs))
            machine.init()("import", "-", "--allow-secret", stdin=lines)
            workdays.load(machine, by_project)
            measure(machine, f"{UNRELATED:,} unrelated global notes", by_project, cases)


if __name__ == "__main__":
    main()
