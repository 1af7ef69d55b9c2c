"""How well `note` and `review` find outdated and repeated notes."""

import argparse
import os
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from optmemd.machine.settings import load_settings
from optmemd.retrieval import likeness
from optmemd.retrieval.similar import similar_to
from tests.benchmarks.harness import header, row
from tests.support.inprocess import ok, opened
from tests.support.machine import DATA, Machine, model_hub_variables
from tests.support.workdays import memories, shares

METHODS = {"By words": "false", "With meaning": "true"}
FALSE_HINTS_IN_TRAINING = 0.13


def through_the_commands(machine, method, by_project):
    """What `note` names, and what `review` then lists."""
    noted, reviewed = {}, {}
    for name, notes in by_project.items():
        store = {"MEMORY_DIR": str(machine.root / f"{method} {name}")}
        machine("init", env=store)
        for note in notes:
            similar = machine.json("note", note["text"], env=store).get("similar", [])
            noted[note["id"]] = [notes[line["first"]]["id"] for line in similar]
            reviewed[note["id"]] = []
        review = machine.json("review", "-n", len(notes) * 2, env=store)
        assert review["semantic"] == (METHODS[method] == "true")
        for pair in review["pairs"]:
            reviewed[notes[pair["new"]["first"]]["id"]].append(notes[pair["old"]["first"]]["id"])
    return noted, reviewed


def evidence(machine, method, by_project):
    """For each note, what the rule was given to judge."""
    given, settings = {}, load_settings() if METHODS[method] == "true" else None
    for name, notes in by_project.items():
        (store := machine.root / f"folds {method} {name}").mkdir()
        for position, note in enumerate(notes):
            ok(store, "note", note["text"])
            spying = patch.object(likeness, "matches", wraps=likeness.matches)
            with opened(store) as memory, spying as spy:
                similar_to(memory, position, settings)
            given[note["id"]] = notes, spy.call_args.args if spy.called else ("", {}, None)
    return given


def named_under(rule, given):
    with patch.multiple(likeness, BY_WORDS=rule, WITH_MEANING=rule):
        return {
            note_id: [notes[match.note_id]["id"] for match in likeness.matches(*arguments)]
            for note_id, (notes, arguments) in given.items()
        }


def cross_validated(method, given, by_project):
    """Each memory is judged by the bar and bonus that do best on the others."""
    shipped = likeness.WITH_MEANING if METHODS[method] == "true" else likeness.BY_WORDS
    trials = [
        named_under(shipped._replace(change_bonus=bonus / 100, bar=bar / 200), given)
        for bonus in (0, 3, 6, 9, 12)
        for bar in range(24, 72)
    ]
    named = {}
    for name, held_out in by_project.items():
        training = [note for other in by_project.keys() - {name} for note in by_project[other]]

        def merit(trial, training=training):
            outdated, repeats, false_hints = shares(training, trial)
            return false_hints <= FALSE_HINTS_IN_TRAINING, outdated + repeats, -false_hints

        best = max(trials, key=merit)
        named |= {note["id"]: best[note["id"]] for note in held_out}
    return named


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "workdays")
    by_project = memories(parser.parse_args().folder)
    everything = [note for notes in by_project.values() for note in notes]
    header("Method", "Measure", "Outdated", "Repeats", "False hints")
    with closing(Machine("daemon")) as machine:
        machine.env |= model_hub_variables()
        os.environ["HOME"] = str(machine.home)
        machine.init()
        for method, semantic in METHODS.items():
            machine("settings", f"search.semantic={semantic}")
            machine("index", timeout=None), machine("search", "loads the model")
            noted, reviewed = through_the_commands(machine, method, by_project)
            folds = cross_validated(method, evidence(machine, method, by_project), by_project)
            measures = {"`note`": noted, "`note`, cross-validated": folds, "`review`": reviewed}
            for measure, named in measures.items():
                row(method, measure, *(f"{each:.3f}" for each in shares(everything, named)))
            for name, notes in by_project.items():
                row(method, f"`note` in {name}", *(f"{each:.3f}" for each in shares(notes, noted)))


if __name__ == "__main__":
    main()
