"""The quality of search, the prompt hook, similar notes and review, on data that the weights have
not seen.

In the training sets, each third of the projects is scored by weights and bars that were fitted
without it. Other sets are scored by the shipped weights.
tests/support/labelled.py has their formats and the measures.
"""

import argparse
import gzip
import json
import random
import re
from contextlib import nullcontext
from functools import cache
from pathlib import Path

from optmemd.commands.context import Host, Request
from optmemd.commands.notes.note import similar_notes
from optmemd.frontends.direct import run_directly
from optmemd.projects.catalog import read_catalog
from optmemd.projects.library import Library
from tests.benchmarks import fit
from tests.benchmarks.harness import header, row
from tests.support import labelled
from tests.support.labelled import GLOBAL
from tests.support.machine import DATA

MEASURES = {
    "search": "recall@1 / recall@10",
    "hook": "recall / silence / precision",
    "hook, marked": "the same, with every `replace` applied",
    "similar": "outdated / repeats / false",
    "review": "the same",
}
_HOST = Host(keeps_model=True, has_model=True)  # as in the daemon's child


class Store:
    """A set's memories, reached through the commands. Without a model, they go by words."""

    def __init__(self, folder, data, model, unrelated=()):
        self._folder, self._data, self._has_model = folder, data, bool(model)
        self._notes = {name: [*unrelated, *notes] for name, notes in data.memories.items()}
        self._notes[GLOBAL] = data.memories.get(GLOBAL, [])
        (folder / "store").mkdir(parents=True)
        self.run("settings", f"search.semantic={str(bool(model)).lower()}")
        self.run("settings", f"search.model={model or ''}")
        for name in self._notes:
            (folder / name).mkdir()
            if name != GLOBAL:
                self.run("projects", "link", name, folder / name, "--new")
        self._projects = {p.name: p for p in read_catalog(str(folder / "store")).projects()}
        for name, notes in self._notes.items():
            path = folder / "store" if name == GLOBAL else Path(self._projects[name].store)
            labelled.write_log(path, notes)
        self.run("index")

    def search(self, prompt):
        result = self.run("search", prompt["prompt"], project=prompt["project"])
        assert result["semantic"] == self._has_model
        return self._facts(result["lines"])

    def hook(self, prompt):
        event = json.dumps({"prompt": prompt["prompt"]}).encode()
        result = self.run("hook", "prompt", project=prompt["project"], stdin=event)
        assert self.run("why", "--all", "-n", 1)[0]["with_meaning"] == self._has_model
        return self._facts(result["lines"])

    def similar(self, name, note_id):
        """What `note` names for a note. It looks only at earlier ones."""
        with Library(str(self._folder / "store")) as library:
            host = _HOST._replace(has_model=self._has_model)
            return self._facts(similar_notes(library, self._projects.get(name), note_id, host))

    def review(self, name):
        notes = self._notes[name]
        result = self.run("review", *self._flags(name), "-n", 2 * len(notes))
        assert result["semantic"] == self._has_model
        named = [[] for _ in notes]
        for pair in result["pairs"]:
            named[pair["new"]["first"]] += self._facts([pair["old"]])
        return list(zip(notes, named, strict=True))

    def apply_replacements(self):
        for name, notes in self._data.memories.items():
            place = {n["id"]: at for at, n in enumerate(self._notes[name]) if "id" in n}
            pairs = [(n["replaces"], n["id"]) for n in notes if n["replaces"] is not None]
            if pairs:
                self.run("replace", *self._flags(name), *(place[n] for p in pairs for n in p))

    def _flags(self, name):
        return ["--global"] if name == GLOBAL else ["--project", name]

    def _facts(self, lines):
        return [self._notes[line.get("project", GLOBAL)][line["first"]]["fact"] for line in lines]

    def run(self, *argv, project=GLOBAL, stdin=b""):
        store, cwd = str(self._folder / "store"), str(self._folder / project)
        request = Request([*map(str, argv), "--json"], store, "2030-01-01", stdin=stdin, cwd=cwd)
        reply = run_directly(request, _HOST)
        assert reply.code == 0, reply.err
        return json.loads(reply.out)


def scores(store, data, weights_for=lambda item: nullcontext(), measures=MEASURES):
    """`weights_for` gives the context in which a prompt or a note is scored."""

    def answer(ask, item, *arguments):
        with weights_for(item):
            return ask(*arguments)

    def answers(measure):
        if measure == "search":
            questions = [each for each in data.prompts if each["kind"] == "question"]
            return [(each, answer(store.search, each, each)) for each in questions]
        if measure.startswith("hook"):
            return [(each, answer(store.hook, each, each)) for each in data.prompts]
        memories = data.memories.items()
        if measure == "review":
            return [e for name, notes in memories for e in answer(store.review, notes[0], name)]
        return [
            (note, answer(store.similar, note, name, at))
            for name, notes in memories
            for at, note in enumerate(notes)
        ]

    result = {}
    measures = ["search"] if data.is_for_search_alone else measures
    for measure in sorted(measures, key="hook, marked".__eq__):
        if measure == "hook, marked":
            store.apply_replacements()
        found = answers(measure)
        if measure == "search":
            values = [labelled.recall_at(found, first) for first in (1, 10)]
        elif measure.startswith("hook"):
            values = labelled.recall_silence_precision(found)
        else:
            values = labelled.outdated_repeats_false(found)
        result[measure] = " / ".join("-" if each is None else f"{each:.3f}" for each in values)
    return result


def held_out(fitted, data):
    """For `scores`. `fitted` gives the scorers without a fold."""
    return lambda item: fit.using(fitted(max(data.fold_of(item, fit.FOLDS), 0)))


def cross_validated(trainer, folder, model, unrelated=()):
    """Yields each row's title and scores."""
    fitted, workdays = cache(trainer.fitted), trainer.sets[0]
    rows = []
    for data in trainer.sets:
        measures = MEASURES if data is workdays else ["search", "hook", "similar"]
        rows.append((data.name, data.with_cues(0), (), measures))
        if any(note["when"] for note in data.notes):
            rows.append((f"{data.name}, with cues", data, (), measures))
    rows.append(("workdays, with half of the cues", workdays.with_cues(2), (), ["search", "hook"]))
    if unrelated:
        title = f"workdays, with cues, and {len(unrelated):,} unrelated notes in each project"
        rows.append((title, workdays, unrelated, ["search", "hook"]))
    for title, data, others, measures in rows:
        store = Store(folder / title, data, model, others)
        yield title, scores(store, data, held_out(fitted, data), measures)


def changelog_entries(files, count):
    entries = set()
    for path in files:
        with gzip.open(path, "rt", errors="replace") as file:
            found = re.findall(r"^\s+[*-] (.*(?:\n {4,}[^\s*-].*)*)", file.read(60_000), re.M)
        entries.update(" ".join(entry.split()) for entry in found)
    fitting = [e for e in sorted(entries) if 70 < len(e) < 250 and e.isascii() and e.isprintable()]
    texts = random.Random(0).sample(fitting, count) if files else []
    dates = sorted(f"2026-{n % 11 + 1:02}-{n % 28 + 1:02}" for n in range(len(texts)))
    return [{"date": d, "text": t, "fact": None} for d, t in zip(dates, texts, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="further sets, such as LoCoMo")
    parser.add_argument("--methods", nargs="+", choices=fit.METHODS, default=list(fit.METHODS))
    parser.add_argument("--changelogs", nargs="+", default=[], help="gzipped, for unrelated notes")
    options = parser.parse_args()
    unrelated = changelog_entries(options.changelogs, 3000)
    with fit.scratch_home() as home:
        for method in options.methods:
            folder, model = home / method, fit.METHODS[method]
            trainer = fit.Trainer(folder / "training", model and fit.load_model(model))
            header(f"Weights for {method}", *(f"{name}: {c}" for name, c in MEASURES.items()))
            found = dict(cross_validated(trainer, folder, model, unrelated))
            for data in map(labelled.read_set, [DATA / "coding", *options.folders]):
                found[data.name] = scores(Store(folder / data.name, data, model), data)
            for name, cells in found.items():
                row(name, *(cells.get(measure, "") for measure in MEASURES))


if __name__ == "__main__":
    main()
