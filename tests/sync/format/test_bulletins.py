"""Bulletins carry erasures and private places to every machine, and can do nothing else."""

import json
import os

import pytest

from optmemd.machine.disk import Disk
from optmemd.sync.format.folder import Folder, read_markers
from tests.support.installation import install_release, is_in_history
from tests.support.leaks import SECRET, checkout, plain, privacy, standing, start, traces
from tests.support.machine import BIN
from tests.support.pairs import contents, settle
from tests.support.repositories import clone, project_of, repository

pytestmark = pytest.mark.usefixtures("alone")
STRANGER = "0123456789abcdef.01234567.bul"


@pytest.fixture(scope="module")
def release_4af56e9(tmp_path_factory):
    if not is_in_history():
        pytest.skip("needs a git checkout with its history")
    return install_release(tmp_path_factory.mktemp("release"), "4af56e9")


def upgrade(machine):
    machine.client.unlink()
    machine.program, machine.in_process = BIN / "memo", True
    machine.init()


def codec(folder):
    return Folder(str(folder), read_markers(str(folder))[0].memory, None, Disk()).codec


def bulletins(folder):
    return sorted(folder.glob("bulletins-1/*"))


def fields_of(folder, path):
    return json.loads(codec(folder).unwrap(path.read_bytes()))


def post(folder, fields, name=STRANGER):
    payload = fields if isinstance(fields, bytes) else json.dumps(fields).encode()
    (folder / "bulletins-1" / name).write_bytes(codec(folder).wrap(payload))


def problems(machine):
    return " ".join(machine.json("sync", "status")["problems"])


def own_id(machine):
    return machine.json("sync", "status")["machines"][0]["id"]


def test_each_machine_keeps_one_that_names_nothing_and_an_idle_round_writes_none(pair, folder):
    first, second = pair
    first("note", SECRET), second("note", "kept"), settle(*pair), first("redact", 0, "--yes")
    second("projects", "private", cwd=checkout(second, SECRET, f"me/{SECRET}")), settle(*pair)
    assert [path.name[:16] for path in bulletins(folder)] == sorted(map(own_id, pair))
    ours, theirs = (fields_of(folder, path) for path in bulletins(folder))
    assert ours == theirs and ours.keys() == {"version", "memory", "erased", "private_places"}
    assert ours["version"] == 1 and len(ours["erased"]) == 1
    assert set(ours["private_places"].values()) == {1} and traces(folder) == []
    before = contents(folder)
    settle(*pair)
    assert contents(folder) == before


def test_status_names_a_machine_until_it_has_heard(pair):
    first, second = pair
    first("note", "ours"), second("note", "theirs"), settle(*pair)
    assert problems(first) == ""
    first("projects", "private", cwd=plain(first, "acme")), first("sync", "now")
    assert f"({own_id(second)}) has yet to hear" in problems(first)
    second("sync", "now")
    assert problems(first) == problems(second) == ""


def test_news_outlives_the_machine_that_brought_it(pair, new_machine, folder):
    first, second = pair
    start(first, "acme", SECRET), first("projects", "private", "acme")
    first("redact", "acme:0", "--yes"), first("sync", "now"), second("sync", "now")
    for path in folder.glob(f"bulletins-1/{own_id(first)}*"):
        path.unlink()
    third = new_machine().init()
    third("note", SECRET), third("note", "--here", "unshared", cwd=plain(third, "acme/docs"))
    third("sync", "join", folder)
    assert traces(folder, third.home) == traces(folder, word="unshared") == []


def test_an_encrypted_folder_carries_them_and_takes_no_plain_one(pair, new_machine, folder):
    first, second = pair
    key = first.root / "key"
    first("note", SECRET), first("redact", 0, "--yes"), first("sync", "now")
    digest = (first.store / "ERASED.txt").read_text().split()[-1]
    assert traces(folder, word=digest)
    settle(*pair), first("sync", "encrypt", "--key-file", key)
    assert traces(folder, word=digest) == []
    (third := new_machine().init())("note", SECRET)
    third("sync", "join", folder, "--key-file", key)
    assert traces(third.home) == []


HOSTILE = {
    "no JSON": b"\xff{",
    "a list": [],
    "too deep": b"[" * 100_000,
    "erased is a number": {"erased": 5},
    "erased holds junk": {"erased": [5, None, "text zz", "note", "text " + "0" * 999]},
    "places are a list": {"private_places": ["x"]},
    "places are paths": {"private_places": {"../../x": 1, "\x1b[2J": 1}},
    "clocks are junk": {"private_places": {"0" * 32: "1", "1" * 32: -1, "2" * 32: 1e999}},
    "another memory": {"memory": "f" * 32},
    "a later version": {"version": 2},
}


def test_bad_bulletins_stop_no_round_and_change_nothing(pair, folder):
    first, second = pair
    start(first, "api", "kept"), settle(*pair)
    sound = fields_of(folder, bulletins(folder)[0])
    for number, (name, bad) in enumerate(HOSTILE.items()):
        post(folder, sound | bad if isinstance(bad, dict) else bad)
        first("note", name), first("sync", "now"), second("sync", "now")
        assert len(second.texts()) == number + 1 and problems(second) == "", name
    path = folder / "bulletins-1" / STRANGER
    for make in (os.mkfifo, lambda path: path.symlink_to(path), os.mkdir):
        path.unlink(), make(path), settle(*pair)
    assert privacy(second) == {"api": False} and standing(second, "kept")
    assert second.json("check")["damage"] == []


@pytest.mark.parametrize("clock", [2, 10**6, 2**63, 10**30])
def test_no_bulletin_opens_a_place_or_keeps_it_from_closing(pair, folder, clock):
    first, second = pair
    first("projects", "private", cwd=plain(first, "acme")), first("sync", "now")
    (path,) = folder.glob(f"bulletins-1/{own_id(first)}*")
    fields = fields_of(folder, path)
    first("projects", "remove", "acme", "--yes")
    post(folder, fields | {"private_places": dict.fromkeys(fields["private_places"], clock)})
    first("sync", "now"), first("note", "--here", SECRET, cwd=plain(first, "acme/docs"))
    first("projects", "private", cwd=plain(first, "acme")), settle(*pair)
    second("note", "--here", SECRET, cwd=plain(second, "acme/notes")), settle(*pair)
    assert traces(folder) == []


def test_a_torn_or_renamed_bulletin_is_read_once_it_is_whole(pair, folder):
    first, second = pair
    second("note", SECRET), start(first, "acme", SECRET), first("projects", "private", "acme")
    first("redact", "acme:0", "--yes"), first("sync", "now")
    (path,) = folder.glob(f"bulletins-1/{own_id(first)}*")
    whole = path.read_bytes()
    path.write_bytes(whole[:-9]), second("sync", "now")
    assert standing(second, SECRET)
    path.with_name(f"{path.stem} (conflicted copy).bul").write_bytes(whole), second("sync", "now")
    assert traces(folder, second.home) == []
    first("sync", "now")
    assert [each.read_bytes() for each in folder.glob(f"*/{own_id(first)}*.bul")] == [whole]


def test_a_machine_on_4af56e9_is_named_and_catches_up(direct, new_machine, folder, release_4af56e9):
    old = new_machine(program=release_4af56e9).init()
    direct("sync", "init", folder, "--plain"), direct("note", SECRET), direct("sync", "now")
    acme = checkout(direct, "acme", "corp/acme")
    old.fill([SECRET, "kept"], "2020-02-02")
    old("note", "--here", "unshared", cwd=clone(acme, old.home / "work", "work:corp/acme.git"))
    direct("projects", "private", cwd=acme), direct("redact", 0, "--yes")
    old("sync", "join", folder), direct("sync", "now")
    assert "older optmemd" in problems(direct) and traces(direct.home) == []
    upgrade(old), settle(old, direct)
    assert problems(direct) == problems(old) == ""
    assert traces(folder, old.home) == traces(folder, word="unshared") == []
    assert standing(old) == [("global", "kept"), ("work", "unshared")]


def test_a_password_that_4af56e9_stored_in_a_key_is_cleaned(
    direct, new_machine, folder, release_4af56e9
):
    old = new_machine(program=release_4af56e9).init()
    api = repository(old.home / "api", f"hg::https://me:{SECRET}@example.invalid/me/api")
    old("note", "--here", "kept", cwd=api), old("sync", "init", folder)
    export = old.backup()
    assert traces(old.store) and traces(folder) and SECRET in export
    direct("sync", "join", folder), direct("import", "-", stdin=export)
    assert traces(direct.home) == []
    upgrade(old)
    assert SECRET not in old.backup()
    settle(old, direct)
    assert traces(folder, old.base, direct.home) == []
    assert project_of(old, api) == project_of(direct, checkout(direct, "b", "me/api")) == "api"
