"""Where a text lies, in which memory it stands, and the day on which a machine believes it is."""

import json
import re
import time
from datetime import datetime
from unittest import mock

from tests.support.leaks import files_holding
from tests.support.pairs import LONG
from tests.support.repositories import repository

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
