"""Search quality through the real command.

A data folder holds pairs of NAME.memories.txt and NAME.questions.jsonl. A question's `gold` lists
the lines, from 0, that answer it.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path
from statistics import mean

from tests.benchmarks.harness import header, row
from tests.support.machine import DATA, Machine, model_hub_variables


def score(machine, folder):
    """The number of questions, and the share of gold lines among the first 1, 3 and 10 results."""
    shares = []
    for memories in sorted(folder.glob("*.memories.txt")):
        store = {"MEMORY_DIR": str(machine.root / memories.name)}
        for argv in (["init"], ["import", memories], ["index"]):
            machine(*argv, env=store, timeout=None)
        lines = memories.read_text().splitlines()
        questions = memories.with_name(memories.name.replace("memories.txt", "questions.jsonl"))
        for case in map(json.loads, questions.read_text().splitlines()):
            result = machine.json("search", case["question"], env=store)
            assert result["meaning"] in ("on", "off")
            found = [f"{hit['date']} {hit['text']}" for hit in result["lines"]]
            shares.append([mean(lines[n] in found[:k] for n in case["gold"]) for k in (1, 3, 10)])
    return len(shares), *(f"{mean(column):.3f}" for column in zip(*shares, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    header("Data", "Method", "Questions", "recall@1", "recall@3", "recall@10")
    with closing(Machine("daemon")) as machine:
        machine.env |= model_hub_variables()
        for method, semantic in (("keywords", "false"), ("with meaning", "true")):
            machine("settings", f"search.semantic={semantic}", f"search.model={options.model}")
            for folder in [*options.folders, DATA / "coding"]:
                row(folder.name, method, *score(machine, folder.resolve()))


if __name__ == "__main__":
    main()
