"""Looks for withdrawn text wherever a user could meet it.

A note that may be withdrawn carries a tag, such as `[s7]`, and its summaries repeat the tag.
"""

import json
import re
import time
from datetime import datetime
from pathlib import Path
from unittest import mock

from optmemd.machine.paths import store_cache
from optmemd.memory.archive import export as archive
from tests.support.pairs import LONG
from tests.support.repositories import repository
from tests.support.scenes import blocks_of

TAG = re.compile(r"\[s\d+\]")


def tags_in(text):
    return set(TAG.findall(text))


def files_holding(folder, text):
    files = filter(Path.is_file, folder.rglob("*"))
    return [path for path in files if text.encode() in path.read_bytes()]


def assert_erased(folder, redacted):
    for place in (folder, Path(store_cache(str(folder)))) if redacted else ():
        for path in filter(Path.is_file, place.rglob("*")):
            left = redacted & tags_in(path.read_bytes().decode("latin-1"))
            assert not left, f"a secret is left in {path.name}: {left}"


def assert_never_unmarked(run, memory, withdrawn, redacted, pick=list):
    """`run` gives a command's output. `withdrawn` includes what is `redacted`.

    `pick` chooses, among the withdrawn notes, those to open with show and zoom.
    """
    if not withdrawn:
        return
    memory.refresh()
    reads = [["wake"], ["recall", r"\[s"], ["nap", "--batch"]]
    reads.append(["search", *(tag[1:-1] for tag in sorted(withdrawn))])
    notes = memory.log.notes(0, memory.log.count)
    for note_id in pick([n for n, note in notes if note and tags_in(note.text) & withdrawn]):
        reads += [["show", note_id], ["zoom", f"{note_id & ~1}-{note_id | 1}"]]
    for argv in reads:
        for text, is_marked in _texts(json.loads(run(*argv, "--json") or "null")):
            shown = tags_in(text) & (redacted if is_marked else withdrawn)
            assert not shown, f"{argv[0]} shows a withdrawn note: {text[:60]}"
    for block in blocks_of(memory.log.count):
        shown = tags_in(memory.summaries.get(block) or "") & withdrawn
        assert not shown, f"summary {block} shows a withdrawn note: {shown}"


def write_export(memory, path):
    memory.refresh()
    path.write_text("".join(f"{json.dumps(each)}\n" for each in archive.entries(memory, int)))


def _texts(value, is_marked=False):
    if isinstance(value, str):
        yield value, is_marked
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        for item in value.values():
            yield from _texts(item, "replaced_by" in value or "retracted" in value)


SECRET = "zebraquartz"
_LOCALTIME, _STRFTIME = time.localtime, time.strftime


def checkout(machine, path, remote=None):
    """A repository below the machine's home. `remote` is its path on an example host."""
    return repository(machine.home / path, remote and f"git@example.invalid:{remote}.git")


def plain(machine, path):
    (folder := machine.home / path).mkdir(parents=True, exist_ok=True)
    return folder


def start(machine, name, *texts):
    """Projects of one name are one project on every machine."""
    machine("projects", "link", name, plain(machine, name), "--new")
    for text in texts:
        machine("note", "--project", name, text)


def privacy(machine):
    return {project["name"]: project["private"] for project in machine.json("projects")}


def standing(machine, word=""):
    """(memory, text) for each note with the word that is given as true."""
    found = []
    for name in ["global", *privacy(machine)]:
        lines = machine("export", "--current", "--project", name).splitlines()
        found += [(name, line[11:].strip()) for line in lines if word in line]
    return sorted(found)


def traces(*folders, word=SECRET):
    return [path for folder in folders for path in files_holding(folder, word)]


def entries(export):
    return [json.loads(line) for line in export.splitlines()]


def claude_memory(machine, folder, *items):
    """Writes what Claude Code remembers of a folder, where `import --find` looks."""
    slug = re.sub(r"[^a-zA-Z0-9]", "-", str(folder))
    path = plain(machine, f".claude/projects/{slug}/memory") / "MEMORY.md"
    path.write_text("".join(f"- {item}\n" for item in items))
    return path


def summarizable(*words):
    return [f"{word} {LONG}" for word in words]


def on(day):
    """For commands that run in the test's process."""
    ahead = datetime.fromisoformat(f"{day}T12:00Z").timestamp() - time.time()

    def localtime(seconds=None):
        return _LOCALTIME((time.time() if seconds is None else seconds) + ahead)

    def strftime(form, moment=None):
        return _STRFTIME(form, moment or localtime())

    return mock.patch.multiple(time, localtime=localtime, strftime=strftime)
