"""Machines upgrade at different times. A late one cannot read the others, and loses nothing."""

import json

import pytest

from tests.release.record import SECRET
from tests.support.agent import summarise_all
from tests.support.economy import extent
from tests.support.installation import install_release
from tests.support.pairs import LONG, contents, settle
from tests.support.repositories import repository

pytestmark = pytest.mark.long
UNRELEASED = extent([], long=["bcaae48"])


@pytest.fixture(scope="module", params=["e7fee53", "4af56e9", *UNRELEASED])
def commit(request):
    return request.param


@pytest.fixture(scope="module")
def older(commit, release, tmp_path_factory):
    return release if commit == "e7fee53" else install_release(tmp_path_factory.mktemp("r"), commit)


def upgrade(machine, like):
    machine.client.unlink()
    machine.program = like.program


def facts(machine, *flags):
    """Each note with its origin and the kinds of its marks, whatever its id."""
    entries = list(map(json.loads, machine("export", "--json", *flags).splitlines()))
    notes = {entry.pop("id"): entry for entry in entries if entry["type"] == "note"}
    for entry in entries:
        if entry["type"] in ("amend", "retract", "redact", "pin"):
            notes[entry["id"]][entry["type"]] = entry.get("moved", True)
    return sorted(notes.values(), key=lambda note: note["text"])


def problems(machine):
    return " ".join(machine.json("sync", "status")["problems"])


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_a_late_machine_is_named_and_heard_and_catches_up(
    new_machine, older, commit, folder, is_encrypted
):
    early, late = (new_machine(program=older).init() for _ in range(2))
    key = ["--key-file", folder.with_name("key")] * is_encrypted
    plain = ["--plain"] * (commit == "bcaae48")
    early.fill([f"{SECRET} {LONG}", *(f"fact {number} {LONG}" for number in range(1, 8))])
    early("sync", "init", folder, *(["--encrypt", *key] if key else plain))
    late("sync", "join", folder, *key)
    summarise_all(early, lambda block: f"{block} {SECRET}" if block[0] == "0" else block)
    settle(early, late)

    before = set(folder.glob("*/*.seg"))
    upgrade(early, new_machine())
    early("sync", "now")
    assert "older optmemd" in problems(early)
    early("note", "after the upgrade"), early("amend", 2, "amended"), early("redact", 0, "--yes")
    late("note", "meanwhile"), late("retract", 4), late("pin", 3)
    settle(early, late)
    assert "meanwhile" in early.texts() and "[retracted]" in early("show", 4)
    assert len(late.texts()) == 9 and "upgrade optmemd" in problems(late)
    assert {each["part"] for each in json.loads(late.run("check", "--json").stdout)["damage"]} == {
        "sync"
    }

    upgrade(late, early)
    settle(late, early)
    assert facts(late) == facts(early) and len(facts(late)) == 11
    assert "[replaced by" in late("show", 2) and problems(early) == problems(late) == ""
    for place in early.home, late.home, folder:
        assert SECRET.encode() not in b"".join(contents(place).values())
    assert before and not any(path.exists() for path in before)


@pytest.mark.parametrize("commit", ["4af56e9", *UNRELEASED], indirect=True)
def test_so_it_is_with_projects_and_moves(new_machine, older, commit, folder):
    late, early = new_machine(program=older).init(), new_machine().init()
    shop = repository(late.home / "shop")
    for text in "stays", "goes", "goes later":
        late("note", "--here", text, cwd=shop)
    late("note", "--here", "--until", "2999-01-01", "passes", cwd=shop)
    late("sync", "init", folder, *["--plain"] * (commit == "bcaae48"))
    late("move", "shop:1", "--global")
    late("sync", "now"), early("sync", "join", folder)
    assert "[moved]" in early("show", "shop:1") and "Origin of" in early("show", "shop:0")

    early("note", "--project", "shop", "news"), early("move", "shop:2", "--global")
    late("note", "--here", "meanwhile", cwd=shop)
    settle(early, late)
    assert "meanwhile" in early("export", "--json", "--project", "shop") and "older" in problems(
        early
    )
    assert "goes later" in late("show", "shop:2")

    upgrade(late, early)
    settle(late, early)
    for flags in [("--global",), ("--project", "shop")]:
        assert facts(late, *flags) == facts(early, *flags)
    assert late.texts() == ["goes", "goes later"] and "news" in late(
        "export", "--json", "--project", "shop"
    )
    assert problems(early) == problems(late) == ""


@pytest.mark.parametrize("commit", ["bcaae48"], indirect=True)
def test_an_imports_source_gets_its_own_fields(new_machine, older, folder):
    old, joiner, importer = new_machine(program=older).init(), new_machine(), new_machine().init()
    source = old.home / ("my long notes " * 8 + ".md")
    source.write_text("# Deploys\n\n- Never on a Friday.\n")
    old("import", source), old("sync", "init", folder, "--plain")
    shown = old("show", 0)
    joiner.init()("sync", "join", folder), importer("import", "-", stdin=old("export", "--json"))
    upgrade(old, joiner)
    assert old("show", 0) == shown and (old.store / "ORIGINS.dat").exists()
    assert old.json("import", source)["imported"] == 0
    old("note", "a write")
    assert not (old.store / "ORIGINS.dat").exists()
    for machine in old, joiner, importer:
        origin = machine.json("show", 0)["origin"]
        assert (origin["source"], origin["source_spot"]) == ("markdown", "line 3")
        assert origin["session"] == origin["branch"] == "" and machine("show", 0) == shown
