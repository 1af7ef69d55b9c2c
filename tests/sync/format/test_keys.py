"""The recovery key: how it is shown, asked for and kept."""

import json
import re
import shutil
import subprocess

import pytest

from optmemd.commands.table import open_to
from optmemd.core.secrets import secret_in
from optmemd.sync.format import keys
from optmemd.sync.format.folder import key_check, read_markers
from tests.support.fakedisk import FakeDisk, PowerCut
from tests.support.inprocess import ok
from tests.support.machine import Terminal
from tests.support.pairs import contents, settle

KEY = bytes(range(160, 192))
DIGITS = KEY.hex()
AGENT = {"CLAUDECODE": "1"}


@pytest.fixture
def key_file(direct, folder):
    direct("note", "about herons"), direct("sync", "init", folder, "--key-file", "key")
    return direct.root / "key"


def test_a_person_saves_the_key_and_pastes_it_elsewhere(direct, new_machine, folder):
    direct("note", "about herons")
    first = Terminal(direct, "sync", "init", folder, "--json", stdout=subprocess.PIPE)
    assert first.answer("[y/N]", " Yes\n").finish() == 0
    (key,) = re.findall(r"^(optmem-sync-key-1:[0-9a-f]{64})\r$", first.screen, re.M)
    output = first.process.stdout.read().decode()
    assert json.loads(output)["encrypted"] and key[-64:] not in output and secret_in(key)
    assert b"herons" not in b"".join(contents(folder).values())

    other = new_machine().init()
    second = Terminal(other, "sync", "join", folder)
    second.answer("Paste", f"\n {key[:9].upper()}\r\n{key[9:40]} \r\n")
    assert second.answer("the rest", f"{key[40:].upper()}\n").finish() == 0
    assert other.texts() == ["about herons"] and key[-20:] not in second.screen.lower()
    again = Terminal(other, "sync", "key")
    assert again.finish() == 0 and again.screen.strip() == key


@pytest.mark.parametrize("typed, code", [("\n", 1), ("\x04", 1), ("\x03", 130)])
def test_nothing_is_created_unless_the_key_is_confirmed(direct, folder, typed, code):
    assert Terminal(direct, "sync", "init", folder).answer("[y/N]", typed).finish() == code
    assert not folder.exists() and not (direct.base / "keys").exists()
    assert not direct.json("sync", "status")["enabled"]


def test_a_wrong_paste_changes_nothing(key_file, new_machine, folder):
    key, other, before = key_file.read_text(), new_machine().init(), contents(folder)
    for typed, code, said in [
        (key[:30] + "01"[key[30] == "0"] + key[31:], 1, "has a typo, or is another folder's"),
        (key[:30] + key[31:] + "\x04", 1, "typo: it has 63 digits"),
        ("\x03", 130, ""),
    ]:
        terminal = Terminal(other, "sync", "join", folder).answer("Paste", typed)
        assert terminal.finish() == code and said in terminal.screen
    assert contents(folder) == before and not (other.base / "keys").exists()


@pytest.mark.parametrize(
    "text",
    [
        DIGITS,
        f"\ufeff OPTMEM-SYNC-KEY-1: {DIGITS.upper()}\r\n",
        f"Recovery key: `optmem\u2011sync-\nkey-1:{DIGITS[:31]}\u200b\n\t{DIGITS[31:]}`.",
        KEY.hex("-", 2),
    ],
)
def test_a_key_is_read_however_it_was_copied(text):
    assert keys.parse(text) == KEY


@pytest.mark.parametrize(
    "text, said",
    [(f"aO{DIGITS[2:]}", "typo: its digit 2"), (DIGITS + "0", "65 digits"), ("", "missing")],
)
def test_a_typo_is_named(text, said):
    with pytest.raises(keys.Mistyped, match=said):
        keys.parse(text)


def test_without_a_person_init_needs_a_key_file_or_plain(direct, folder):
    refusal = direct.fails("sync", "init", folder)
    assert "--key-file FILE" in refusal and "--plain" in refusal
    assert direct.fails("sync", "init", folder, "--encrypt") == refusal
    agents = Terminal(direct, "sync", "init", folder, env=AGENT)
    assert agents.finish() == 1 and agents.screen.split() == refusal.split()
    assert "no encryption" in direct.fails("sync", "init", folder, "--plain", "--key-file", "key")
    assert "does not exist" in direct.fails("sync", "init", folder, "--key-file", "absent/key")
    assert not folder.exists()


def test_no_agent_gets_the_key(direct, key_file):
    assert not any(name.startswith("sync") for name in open_to("agents"))
    assert "--key-file" in direct.fails("sync", "key")
    for command in ("key", "encrypt"):
        argv = ("sync", command, "--key-file", "copy")
        assert "agent" in direct.fails(*argv, env=AGENT)
        assert "only read" in direct.fails(*argv, env={"OPTMEM_READONLY": "1"})
    assert not (direct.root / "copy").exists()
    direct("sync", "encrypt", "--key-file", key_file, env=AGENT)  # it has that file already


@pytest.mark.parametrize("name", ["Sync", "Dropbox", "CloudStorage/Box-Box"])
def test_no_key_is_written_where_the_provider_gets_it(direct, new_machine, tmp_path, name):
    root = tmp_path / name
    (root / (".stfolder" if name == "Sync" else "other")).mkdir(parents=True)
    folder, beside, apart = root / "memory", root / "key", root.with_name("OneDrive") / "key"
    apart.parent.mkdir()
    assert "provider" in direct.fails("sync", "init", folder, "--key-file", beside)
    direct("sync", "init", folder, "--plain")
    assert "provider" in direct.fails("sync", "encrypt", "--key-file", beside)
    direct("sync", "encrypt", "--key-file", apart)
    assert "provider" in direct.fails("sync", "key", "--key-file", beside) and not beside.exists()

    other = new_machine().init()
    other("sync", "join", folder, "--key-file", shutil.copy(apart, beside))
    assert f"The sync key is in {beside}" in other.run("doctor").stdout
    beside.unlink()
    assert "The sync key is in" not in other.run("doctor").stdout


def test_no_crash_leaves_an_encrypted_folder_without_its_key(tmp_path, monkeypatch):
    monkeypatch.setenv("OPTMEM_DIRECT", "1")
    for step in range(1, 100):
        (store := tmp_path / str(step) / "store").mkdir(parents=True)
        home, disk = store.parent, FakeDisk(store.parent, step)
        monkeypatch.setenv("HOME", str(home))
        with pytest.raises(PowerCut):
            ok(store, "sync", "init", home / "sync", "--key-file", home / "key", disk=disk)
        disk.lose_unsynced(), disk.close()
        if markers := read_markers(str(home / "sync")):
            break
    assert step > 8 and key_check(keys.read_key(home / "key")) == markers[0].key_check
    assert "Joined" in ok(store, "sync", "join", home / "sync")


def sync_advice(machine):
    findings = json.loads(machine.run("doctor", "--json").stdout)
    return [f["fix"] for f in findings if (f["area"], f["level"]) == ("sync", "advice")]


def test_doctor_says_when_only_this_machine_has_the_key(direct, key_file, new_machine, folder):
    assert sync_advice(direct) == []
    moved = key_file.rename(direct.root / "moved")
    assert "memo sync key --key-file" in sync_advice(direct)[0]
    (direct.store / "STATE.db").unlink()  # so that it moves to a second subfolder
    direct("sync", "now")
    assert len(direct.json("sync", "status")["machines"]) == 2 and sync_advice(direct)
    direct("sync", "key", "--key-file", next(direct.base.glob("keys/*.key")))
    assert sync_advice(direct)
    direct("sync", "key", "--key-file", moved)
    assert sync_advice(direct) == []
    moved.write_text("something else")
    assert sync_advice(direct) and "exists" in direct.fails("sync", "key", "--key-file", moved)
    assert "not lie in" in direct.fails("sync", "key", "--key-file", folder / "key")

    direct("sync", "key", "--key-file", key_file)
    other = new_machine().init()
    other("sync", "join", folder, "--key-file", key_file)
    key_file.unlink(), settle(direct)
    assert sync_advice(direct) == sync_advice(other) == []
    shutil.rmtree(folder / other.json("sync", "status")["machines"][0]["id"])
    settle(direct)
    assert sync_advice(direct)


def test_doctor_advises_against_a_plain_folder(pair):
    assert sync_advice(pair[0]) == ["memo sync encrypt"]
    assert "sync encrypt" in pair[0].fails("sync", "key", "--key-file", "key")


def test_doctor_keeps_its_advice_beside_another_problem(pair, folder):
    first, second = pair
    second("note", "about herons"), settle(second, first)
    away = folder.rename(folder.with_name("away"))
    assert sync_advice(first) == ["memo sync encrypt"]
    away.rename(folder)
    first("sync", "encrypt", "--key-file", "key"), (first.root / "key").unlink()
    shown = first.run("doctor").stdout
    assert "yet to follow" in shown and "memo sync key --key-file" in shown
    assert sync_advice(second) == []
    refusal = second.fails("sync", "key", "--key-file", "key")
    assert "memo sync join" in refusal and "sync encrypt" not in refusal
    folder.rename(away)
    assert "memo sync key --key-file" in sync_advice(first)[0]


def test_encrypting_again_says_that_the_key_stays(direct, key_file, folder):
    assert direct("sync", "encrypt") == f"{folder} is encrypted already, with the same key.\n"


def test_a_second_folder_is_refused_and_a_lost_one_can_be_replaced(pair, folder, tmp_path):
    first, second = pair
    second("note", "kept")
    refusal = first.fails("sync", "init", tmp_path / "new", "--plain")
    assert str(folder) in refusal and "sync off" in refusal and not (tmp_path / "new").exists()
    shutil.rmtree(folder)
    assert "sync off and then memo sync init" in first.fails("sync", "now")
    first("sync", "off"), first("sync", "init", folder, "--key-file", tmp_path / "key")
    assert "sync off and then memo sync join" in second.fails("sync", "now")
    second("sync", "off"), second("sync", "join", folder, "--key-file", tmp_path / "key")
    settle(first)
    assert first.texts() == ["kept"]
