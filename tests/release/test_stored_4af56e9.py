"""What release 4af56e9 stored opens whole. It wrote the fixtures, and the expected results."""

import json
import shutil

import pytest

from tests.release.compare import assert_keeps, assert_reads_alike
from tests.release.record_4af56e9 import ERASED, FIXTURE, FOLDERS, PRIVATE, SHARED, make_folders
from tests.release.test_stored import READ_ONLY, without_extracts
from tests.support.pairs import contents, settle
from tests.support.repositories import project_of

READINGS = json.loads((FIXTURE / "readings.json").read_text())
EXPORT = (FIXTURE / "export.jsonl").read_text()
DISMISSED = {"global": (12, 13), "ledger": (5, 6)}
NOTES_AND_MARKS = ("note", "amend", "retract", "redact", "pin")


def as_released(machine):
    """Gives the machine the laptop's home folder, which syncs through `sync` in it."""
    shutil.copytree(FIXTURE / "home", machine.home, dirs_exist_ok=True)
    for log in machine.store.glob("projects/*/LOG.txt"):
        log.with_name("TREE").mkdir(exist_ok=True)  # git keeps no empty folder
    return machine


@pytest.fixture
def upgraded(new_machine):
    return as_released(new_machine())


def assert_reads_as_released(machine, but=()):
    for reading in READINGS:
        argv = reading["argv"]
        if any(word.startswith(tuple(but)) for word in argv):
            continue
        found = machine.json(*argv, env=READ_ONLY)
        if argv[0] == "review":  # which other pairs it lists is not stored
            pairs = [(pair["old"]["first"], pair["new"]["first"]) for pair in found["pairs"]]
            assert DISMISSED[argv[-1]] not in pairs
        else:
            released = without_extracts(reading["json"])
            if argv[0] == "show" and argv[1].startswith("global:") and released["origin"]:
                # It is stored and exported, but a global note's branch is not shown.
                released = released | {"origin": released["origin"] | {"branch": ""}}
            assert_reads_alike(argv, without_extracts(found), released)


def memories_in(export, types):
    """The entries of each."""
    memories = {"global": (entries := [])}
    for entry in map(json.loads, export.splitlines()):
        if entry["type"] == "project":
            memories[entry["record"]["name"]] = entries = []
        elif entry["type"] in types:
            entries.append(entry)
    return memories


def words_in(words, *folders):
    stored = b"".join(data for folder in folders for data in contents(folder).values())
    return [word for word in words if word.encode() in stored]


def assert_holds(machine, projects, types=(*NOTES_AND_MARKS, "summary")):
    found = memories_in(machine.backup(), types)
    released = memories_in(EXPORT, types)
    assert found.keys() == {"global", *projects}
    assert_keeps(found, {name: released[name] for name in found})
    privacy = {project["name"]: project["private"] for project in machine.json("projects")}
    assert privacy == {name: name in PRIVATE for name in projects}
    assert words_in(ERASED, machine.home) == []
    assert machine.json("check")["damage"] == []


def test_the_store_opens_whole_and_takes_every_change(upgraded):
    assert_reads_as_released(upgraded)
    assert upgraded.json("sync", "now")["problems"] == []  # a write, so any migration has run
    assert_reads_as_released(upgraded)
    assert_holds(upgraded, [*SHARED, *PRIVATE])
    upgraded("restore", 7), upgraded("amend", "ledger:8", "Deploy with make it.")
    upgraded("redact", "ledger:9", "--yes"), upgraded("move", "tools:0", "--global")
    upgraded("projects", "merge", "billing", "ledger")
    upgraded("projects", "remove", "recipes", "--yes")
    assert "retracted" not in upgraded.json("show", 7)["lines"][0]
    assert words_in(["kept in cents", "Bread rises"], upgraded.store) == []
    assert upgraded.json("check")["damage"] == []


def test_each_folder_finds_its_project_and_the_private_ones_stay_here(upgraded, direct):
    make_folders(upgraded.home)
    assert {folder: project_of(upgraded, upgraded.home / folder) for folder in FOLDERS} == FOLDERS
    direct("sync", "join", upgraded.home / "sync")
    settle(upgraded, direct)
    private = [*PRIVATE, *PRIVATE.values()]
    assert words_in([*private, *ERASED], upgraded.home / "sync", direct.store) == []
    assert "written in tools" in direct("export", "--project", "tools")


@pytest.mark.parametrize("name", ["home/sync", "encrypted"])
def test_a_new_machine_gets_everything_from_the_folder(direct, folder, name):
    shutil.copytree(FIXTURE / name, folder)
    key = shutil.copy(FIXTURE / "encrypted.key", direct.root)
    joined = direct.json("sync", "join", folder, *["--key-file", key] * (name == "encrypted"))
    assert joined["round"]["problems"] == []
    assert_reads_as_released(direct, but=[*PRIVATE, "ledger-fork"])  # old ids are a machine's own
    assert_holds(direct, SHARED)
    assert words_in(PRIVATE.values(), direct.home, folder) == []


def test_the_plain_folder_can_be_encrypted_without_the_other_machine(upgraded, direct):
    folder, key = upgraded.home / "sync", upgraded.root / "key"
    report = upgraded("sync", "encrypt", "--key-file", key)
    assert "Its plain files are deleted." in report and "\ndesktop (" in report
    assert words_in(["OPTMEMSG\x01P", "OPTMEMSG\x02P", "laptop", "ledger"], folder) == []
    direct("sync", "join", folder, "--key-file", key)
    assert_reads_as_released(direct, but=[*PRIVATE, "ledger-fork"])
    assert_holds(direct, SHARED)


def test_the_export_imports_with_every_note_and_mark(direct, folder):
    direct("import", FIXTURE / "export.jsonl")
    assert_reads_as_released(direct, but=["ledger-fork"])  # an export has no old ids
    assert_holds(direct, [*SHARED, *PRIVATE], NOTES_AND_MARKS)
    direct("sync", "init", folder, "--plain")
    assert words_in([*PRIVATE.values(), "Bash 5"], folder) == ["Bash 5"]


def test_the_export_imports_with_every_summary(direct):
    direct("import", FIXTURE / "export.jsonl")
    assert_holds(direct, [*SHARED, *PRIVATE])
