"""Labelled sets of notes and prompts, and the measures of retrieval on them."""

import json
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from optmemd.core.details import Details
from optmemd.core.keys import digest_of
from optmemd.core.records import Body, encode_note
from optmemd.store.details import encoded_line
from tests.support.machine import DATA

GLOBAL = "global"


class LabelledSet(NamedTuple):
    """Each note has `fact`, the id of the first note that says the same, and labels use those."""

    name: str
    memories: dict  # the notes of each project, in order
    prompts: list

    @property
    def notes(self):
        return [note for notes in self.memories.values() for note in notes]

    @property
    def is_for_search_alone(self):
        return all(prompt["kind"] == "question" for prompt in self.prompts) and all(
            note["earlier"] is None for note in self.notes
        )

    def with_cues(self, one_in):
        """The set with the cues of only each so-manyth note; with 0, of none."""
        memories = {
            name: [n if one_in and n["id"] % one_in == 0 else n | {"when": None} for n in notes]
            for name, notes in self.memories.items()
        }
        return self._replace(memories=memories)

    def among(self, unrelated):
        """The set with these notes at the start of each project's own memory."""
        memories = {n: v if n == GLOBAL else [*unrelated, *v] for n, v in self.memories.items()}
        return self._replace(memories=memories)

    def fold_of(self, item, folds):
        """A note's or a prompt's, for cross-validation: by its project, if the set has several.

        Every project reads the global memory, so that has -1, and is left out with each fold.
        """
        projects = [name for name in self.memories if name != GLOBAL]
        if item["project"] not in projects:
            return -1
        if len(projects) > 1:
            return projects.index(item["project"]) % folds
        first = item["id"] if "id" in item else min(item["gold"], default=None)
        return len(item["prompt"]) % folds if first is None else first * folds // len(self.notes)

    def read_for(self, prompt):
        """The names of the memories that a session in the prompt's project reads."""
        return [
            name for name in dict.fromkeys([GLOBAL, prompt["project"]]) if name in self.memories
        ]


def _lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def memories(folder=DATA / "workdays"):
    return read_set(folder).memories


def read_set(folder):
    """From notes.jsonl and prompts.jsonl, or each NAME.memories.txt and NAME.questions.jsonl."""
    folder, notes, prompts = Path(folder), [], []
    for path in sorted(folder.glob("*.memories.txt")):
        name, first = path.name.removesuffix(".memories.txt"), len(notes)
        for at, line in enumerate(path.read_text().splitlines(), first):
            note = {"id": at, "project": name, "date": line[:10], "text": line[11:]}
            notes.append(note | {"replaces": None, "repeats": None})
        for case in _lines(folder / f"{name}.questions.jsonl"):
            labels = {key: [first + n for n in case.get(key, ())] for key in ("gold", "also")}
            prompts.append(
                {"project": name, "prompt": case["question"], "kind": "question", **labels}
            )
    if not notes:
        notes, prompts = _lines(folder / "notes.jsonl"), _lines(folder / "prompts.jsonl")
    cued = _lines(folder / "cues.jsonl") if (folder / "cues.jsonl").exists() else []
    fact, by_project, cues = {}, {}, {each["id"]: each["when"] for each in cued}
    for note in notes:
        note["when"] = cues.get(note["id"])
        note["fact"] = fact[note["id"]] = fact.get(note["repeats"], note["id"])
        note["earlier"] = fact.get(note["replaces"], fact.get(note["repeats"]))
        by_project.setdefault(note["project"] or GLOBAL, []).append(note)
    for prompt in prompts:
        prompt["project"] = prompt["project"] or GLOBAL
        prompt |= {label: {fact[each] for each in prompt[label]} for label in ("gold", "also")}
    return LabelledSet(folder.name, by_project, prompts)


def write_log(store, notes):
    store.mkdir(parents=True, exist_ok=True)
    bodies = [Body(f"{note['date']} {note['text']}".encode()) for note in notes]
    (store / "LOG.txt").write_bytes(b"".join(encode_note(*each) for each in enumerate(bodies)))
    lines = [
        encoded_line(at, body, digest_of(body), Details([("when", 0, note["when"])]))
        for at, (note, body) in enumerate(zip(notes, bodies, strict=True))
        if note.get("when")
    ]
    if lines:
        (store / "DETAILS.txt").write_bytes(b"".join(lines))


def _mean(values):
    values = list(values)
    return mean(values) if values else None


def recall_silence_precision(answers):
    """`answers` has each prompt with the facts that a hook showed for it."""
    return (
        recall_at(answers, None),
        _mean(not shown for prompt, shown in answers if not prompt["gold"]),
        _mean(each in p["gold"] or each in p["also"] for p, shown in answers for each in shown),
    )


def recall_at(answers, first):
    """The mean share of a prompt's needed facts among the first results."""
    return _mean(
        len(p["gold"] & {*found[:first]}) / len(p["gold"]) for p, found in answers if p["gold"]
    )


def outdated_repeats_false(answers):
    """`answers` has each note with the facts that were named as similar to it."""

    def found(label):
        return _mean(note["earlier"] in named for note, named in answers if note[label] is not None)

    false = _mean(bool(named) for note, named in answers if note["earlier"] is None)
    return found("replaces"), found("repeats"), false
