"""What the release stored opens whole. It wrote the fixtures, and the expected results."""

import json
import shutil

import pytest

from tests.release.compare import assert_keeps, assert_reads_alike
from tests.release.record import FIXTURE, SECRET
from tests.support.agent import summarise_all
from tests.support.pairs import contents
from tests.support.sandbox import linux_only, obeying_file_modes, set_writable

READINGS = json.loads((FIXTURE / "readings.json").read_text())
EXPORT = (FIXTURE / "export.jsonl").read_text()
READ_ONLY = {"OPTMEM_READONLY": "1"}


@pytest.fixture
def upgraded(new_machine):
    machine = new_machine()
    shutil.copytree(FIXTURE / "home", machine.home, dirs_exist_ok=True)
    return machine


def assert_reads_as_released(machine, but=(), **options):
    for reading in READINGS:
        if reading["argv"][0] not in but:
            found = machine.json(*reading["argv"], env=READ_ONLY, **options)
            assert_reads_alike(
                reading["argv"], without_extracts(found), without_extracts(reading["json"])
            )


def without_extracts(result):
    """A stand-in is made on the spot, and is not what was stored."""
    if "lines" not in result:
        return result
    lines = [
        {**line, "text": ""} if line["kind"] == "stand-in" else line for line in result["lines"]
    ]
    return {**result, "lines": lines}


def assert_holds_everything(machine):
    exported = machine("export", "--json").splitlines()[1:]
    assert_keeps(list(map(json.loads, exported)), list(map(json.loads, EXPORT.splitlines()[1:])))
    assert SECRET.encode() not in b"".join(contents(machine.home).values())


def test_the_store_opens_whole_and_takes_every_change(upgraded):
    assert_reads_as_released(upgraded)
    upgraded("sync", "now")  # a write, so any migration has run
    assert_reads_as_released(upgraded)
    assert_holds_everything(upgraded)
    upgraded("amend", 33, "the port is 8765"), upgraded("redact", 0, "--yes")
    upgraded("resolve", "30-31", "--keep", 2)
    summarise_all(upgraded)
    assert upgraded.json("status")["pending"] == 0 and upgraded.json("check")["damage"] == []


@linux_only
def test_a_reader_that_cannot_write_sees_all_of_it(upgraded):
    set_writable(upgraded.home, False)
    before = contents(upgraded.home)
    assert_reads_as_released(upgraded, preexec_fn=obeying_file_modes)
    assert contents(upgraded.home) == before


def test_the_settings_still_apply(upgraded):
    values = {row["name"]: row["value"] for row in upgraded.json("settings")}
    assert (values["daemon.idle_seconds"], values["summarizer.daily_calls"]) == (900, 77)
    status = upgraded.json("sync", "status")
    assert status["folder"] == str(upgraded.home / "sync") and status["encrypted"]
    (problem,) = status["problems"]
    assert problem.startswith("laptop") and "older optmemd" in problem


def test_a_new_machine_restores_everything_from_the_encrypted_folder(upgraded, direct):
    direct("config", "WAKE_LINES=12")
    direct("sync", "join", upgraded.home / "sync", "--key-file", upgraded.home / "sync.key")
    assert_reads_as_released(direct)
    assert_holds_everything(direct)


def test_the_export_imports_whole(direct):
    direct("import", FIXTURE / "export.jsonl")
    assert_reads_as_released(direct, but=["conflicts"])  # an export has only the shown text
    assert_holds_everything(direct)
