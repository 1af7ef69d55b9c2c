"""Two homes, each with its daemon and its cache, on one store: a container and its host."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.leaks import SECRET, files_holding
from tests.support.repositories import repository, texts_of

REMOTE = "git@example.invalid:acme/api.git"


@pytest.fixture
def homes(served, new_machine):
    guest = new_machine("daemon")
    guest.env["MEMORY_DIR"] = str(served.store)
    guest.init()
    for machine in served, guest:
        repository(machine.root / "api", REMOTE)
    assert served.daemon_pid() != guest.daemon_pid()
    return served, guest


def test_concurrent_writers_through_both_daemons_lose_nothing(homes):
    def write(number):
        machine, flag = homes[number % 2], "--here" if number < 4 else "--global"
        ids = {}
        for text in (f"writer {number} note {each}" for each in range(10)):
            saved = machine(
                "note", flag, text, "--when", f"cue of {text}", cwd=machine.root / "api"
            )
            ids[text] = re.match(r"Saved as #(\S+)\.", saved)[1]
        machine("amend", ids[text], f"writer {number} amended")
        return ids

    with ThreadPoolExecutor(8) as pool:
        ids = {text: each for done in pool.map(write, range(8)) for text, each in done.items()}
    for machine in homes:
        assert machine.json("status")["pid"] == machine.daemon_pid()
        memories = {"": texts_of(machine), "api": texts_of(machine, "--project", "api")}
        assert [len(texts) for texts in memories.values()] == [44, 44]
        for text, name in ids.items():
            project, _, number = name.rpartition(":")
            assert memories[project][int(number)] == text
        assert machine.backup().count("cue of writer") == 88  # an amendment inherits its cue
        for flags in ["--global"], ["--project", "api"]:
            current = machine("export", "--current", *flags)
            assert current.count("amended") == 4 and "note 9" not in current
        machine("check")


@pytest.mark.parametrize("flag", ["--global", "--here"])
def test_each_home_follows_the_others_notes_corrections_and_redactions(homes, flag):
    def readings(machine):
        reads = [["wake"], ["search", "door"], ["recall", "door"]]
        return [machine(*argv, flag, cwd=machine.root / "api") for argv in reads]

    for number, (writer, reader) in enumerate([homes, homes[::-1]]):
        here = {"cwd": writer.root / "api"}
        first = writer.json("note", flag, f"The door {number} is green.", **here)["id"]
        assert all(f"door {number} is green" in each for each in readings(reader))

        writer("amend", flag, first, f"The door {number} is {SECRET}{number}.", **here)
        wake, *_ = found = readings(reader)
        assert all(SECRET in each for each in found) and "green" not in wake

        reader("index"), reader("view", flag, cwd=reader.root / "api")
        assert len(files_holding(reader.base / "cache", SECRET)) > 1
        writer("redact", flag, first + 1, "--yes", **here)
        assert not any(SECRET in each for each in readings(reader))
        assert [files_holding(machine.base, SECRET) for machine in homes] == [[], []]
        reader.fails("note", "--global", f"The door {number} is {SECRET}{number}.")


def test_a_removed_project_leaves_the_other_homes_cache(homes):
    host, guest = homes
    host("note", "--here", f"The door is {SECRET}.", cwd=host.root / "api")
    guest("index")
    assert files_holding(guest.base, SECRET)
    host("projects", "remove", "api", "--yes"), guest("wake")
    assert files_holding(guest.base, SECRET) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_the_store_and_the_settings_to_their_owner(direct):
    (settings := direct.home / ".claude").mkdir()
    (settings / "settings.json").write_text("{}")

    def files():
        return [path for top in (direct.store, settings) for path in (top, *top.rglob("*"))]

    for path in files():
        os.chown(path, 4242, 4243)
    api = repository(direct.root / "api", REMOTE)
    direct("setup", "claude")
    for flag in "--global", "--here":
        for text in "first", "second":
            direct("note", flag, f"{text} {flag}", "--before", "make deploy", cwd=api)
        direct("amend", flag, 0, f"third {flag}", cwd=api), direct("wake", flag, cwd=api)
        direct("redact", flag, 1, "--yes", cwd=api)
    direct("hook", "session-start", cwd=api), direct("check")
    assert [path for path in files() if path.stat()[4:6] != (4242, 4243)] == []
