"""Search quality through the real command.

A data folder holds pairs of NAME.memories.txt and NAME.questions.jsonl. A question's `gold` lists
the lines, from 0, that answer it. Or it has the shape of tests/data/workdays.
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


def workdays(machine, folder):
    """As `score`, for its questions, each asked in its project. A repeat counts as the original."""
    notes, prompts = (
        list(map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines()))
        for name in ("notes", "prompts")
    )
    store = {"MEMORY_DIR": str(machine.root / folder.name)}
    machine("init", env=store)
    for project in dict.fromkeys(note["project"] for note in notes):
        own = [f"{note['date']} {note['text']}\n" for note in notes if note["project"] == project]
        (file := machine.root / "notes.txt").write_text("".join(own))
        if project and not (place := machine.root / f"{folder.name}-{project}").exists():
            place.mkdir()
            machine("projects", "link", project, place, "--new", env=store)
        machine("import", file, *(["--project", project] if project else []), env=store)
    machine("index", env=store, timeout=None)
    original = {}
    for note in notes:
        original[note["id"]] = original.get(note["repeats"], note["id"])
    id_of = {(note["date"], note["text"]): original[note["id"]] for note in notes}
    shares = []
    for case in (prompt for prompt in prompts if prompt["kind"] == "question"):
        place = machine.root / f"{folder.name}-{case['project']}"
        result = machine.json("search", case["prompt"], env=store, cwd=place)
        assert result["meaning"] in ("on", "off")
        found = [id_of[hit["date"], hit["text"]] for hit in result["lines"]]
        shares.append([mean(original[n] in found[:k] for n in case["gold"]) for k in (1, 3, 10)])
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
            for folder in [*options.folders, DATA / "coding", DATA / "workdays"]:
                measure = workdays if (folder / "prompts.jsonl").exists() else score
                row(folder.name, method, *measure(machine, folder.resolve()))


if __name__ == "__main__":
    main()
