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


def prompts(folder=DATA / "workdays"):
    return list(map(json.loads, (folder / "prompts.jsonl").read_text().splitlines()))


def recall_silence_precision(notes, cases, shown):
    """`shown` has the ids for each case, and None for a note that is not of the set."""
    repeated = {note["id"]: note["repeats"] for note in notes if note["repeats"] is not None}

    def first(note_id):
        return first(repeated[note_id]) if note_id in repeated else note_id

    recall, silence, fair = [], [], []
    for case, ids in zip(cases, shown, strict=True):
        found = list(map(first, ids))
        fair += [each in map(first, case["gold"] + case["also"]) for each in found]
        if case["gold"]:
            recall.append(mean(first(gold) in found for gold in case["gold"]))
        else:
            silence.append(not found)
    return mean(recall), mean(silence), mean(fair)


def load(machine, by_project, env=None):
    """Each project gets a folder of its name."""
    for name, notes in by_project.items():
        (folder := machine.root / name).mkdir(exist_ok=True)
        lines = "".join(f"{note['date']} {note['text']}\n" for note in notes)
        flags = [] if name == "global" else ["--here"]
        machine("import", "-", *flags, stdin=lines, cwd=folder, env=env)


def shown_for(machine, by_project, case, as_error=False, env=None):
    event = {"prompt": case["prompt"]}
    if as_error:
        event = {"tool_name": "Bash", "tool_input": {"command": ""}, "error": case["prompt"]}
        event["hook_event_name"] = "PostToolUseFailure"
    stdin = json.dumps(event | {"cwd": str(machine.root / case["project"])})
    lines = machine.json("hook", "tool" if as_error else "prompt", stdin=stdin, env=env)["lines"]
    ids = {note["text"]: note["id"] for notes in by_project.values() for note in notes}
    return [ids.get(line["text"]) for line in lines]
