"""The workdays notes, and how hints on them are scored."""

import json
from statistics import mean

from tests.support.machine import DATA


def memories(folder=DATA / "workdays"):
    """The notes of each project, in order."""
    by_project = {}
    for note in map(json.loads, (folder / "notes.jsonl").read_text().splitlines()):
        by_project.setdefault(note["project"] or "global", []).append(note)
    return by_project


def shares(notes, named):
    """Outdated, repeats and false hints. `named` has, by a note's id, the ids in its answer."""
    repeated = {note["id"]: note["repeats"] for note in notes if note["repeats"] is not None}

    def first(note_id):
        return first(repeated[note_id]) if note_id in repeated else note_id

    def found(label):
        labelled = [note for note in notes if note[label] is not None]
        return mean(first(note[label]) in map(first, named[note["id"]]) for note in labelled)

    others = [note for note in notes if note["replaces"] is None and note["repeats"] is None]
    return found("replaces"), found("repeats"), mean(bool(named[note["id"]]) for note in others)
