"""Homes that share their harnesses' folders, as a container does with its host."""

import json
import re
import subprocess

import pytest

from tests.harnesses.test_earlier_setups import harness_problems, upgrade
from tests.harnesses.test_setup import FOLDERS, USERS_FILES, without_backups
from tests.support.pairs import contents

HOOK_FILES = {"claude": "settings.json", "codex": "hooks.json", "gemini": "settings.json"}
EVENT = {"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "ls"}, "prompt": "hi"}


def share(harness, first, *others):
    name = FOLDERS.get(harness, f".{harness}")
    (folder := first.home / name).mkdir(parents=True, exist_ok=True)
    for other in others:
        (other.home / name).parent.mkdir(exist_ok=True)
        (other.home / name).symlink_to(folder)
    return folder


def hooks(folder, harness):
    events = json.loads((folder / HOOK_FILES[harness]).read_text())["hooks"]
    return {name: entry["hooks"][0]["command"] for name, (entry,) in events.items()}


def run_hook(machine, command, shell="/bin/sh"):
    options = {"capture_output": True, "text": True, "cwd": machine.root, "env": machine.env}
    done = subprocess.run([shell, "-c", command], input=json.dumps(EVENT), **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("harness", USERS_FILES)
def test_a_second_home_takes_nothing_from_the_first(direct, new_machine, harness):
    guest = new_machine(home_name="it's a guest")
    folder, elsewhere = share(harness, direct, guest), {"MEMORY_DIR": str(guest.root / "mounted")}
    direct("note", "of the host"), direct("setup", harness)
    alone = b"".join(without_backups(folder).values()).decode()
    guest("init", env=elsewhere), guest("note", "of the guest", env=elsewhere)
    guest("setup", harness, env=elsewhere)
    both = without_backups(folder)
    own_entries = re.findall(rf'"[^"\n]*{direct.home}[^"\n]*"', alone)
    assert own_entries and all(each in b"".join(both.values()).decode() for each in own_entries)
    for machine, env in (direct, {}), (guest, elsewhere):
        assert f"{harness} is set up" in machine("doctor", env=env)
        machine("setup", harness, env=env)
        assert without_backups(folder) == both
    if harness in HOOK_FILES:
        wake = hooks(folder, harness)["SessionStart"]
        assert re.findall(r"of the (host|guest)", run_hook(direct, wake)) == ["host"]
        assert re.findall(r"of the (host|guest)", run_hook(guest, wake)) == ["guest"]

    assert f"setup {harness} --remove" in guest("uninstall", env=elsewhere)
    left = b"".join(without_backups(folder).values()).decode()
    assert str(guest.root) not in left and all(each in left for each in own_entries)
    assert harness_problems(direct) == []


@pytest.mark.parametrize("harness", USERS_FILES)
def test_each_home_takes_out_its_own_entries_and_the_last_one_all(direct, new_machine, harness):
    folder = share(harness, direct, guest := new_machine().init())
    for name, text in USERS_FILES[harness].items():
        (folder / name).parent.mkdir(exist_ok=True), (folder / name).write_bytes(text.encode())
    before = contents(folder)
    direct("setup", harness, "--mcp"), guest("setup", harness)
    assert "another home" in direct("uninstall")
    assert not list(direct.home.glob(".claude.json*")) and harness_problems(guest) == []
    assert "another home" not in guest("uninstall")
    assert contents(folder) == before


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
@pytest.mark.parametrize("harness", HOOK_FILES)
def test_the_hooks_do_nothing_in_a_home_without_memo(direct, new_machine, harness, shell):
    direct("setup", harness)
    bare = new_machine()
    commands = hooks(share(harness, direct), harness).values()
    assert {run_hook(bare, command, shell) for command in commands} == {""}
    assert list(bare.home.iterdir()) == []


def test_each_folder_of_one_home_keeps_its_store(direct):
    work = {"CLAUDE_CONFIG_DIR": str(direct.home / "work"), "MEMORY_DIR": str(direct.base / "w")}
    direct("init", env=work), direct("note", "at work", env=work), direct("note", "at home")
    direct("setup", "claude", env=work), direct("setup", "claude")
    wake = hooks(direct.home / "work", "claude")["SessionStart"]
    assert re.findall("at (home|work)", run_hook(direct, wake)) == ["home"]
    direct.env["CLAUDE_CONFIG_DIR"] = "~/work/"
    assert re.findall("at (home|work)", run_hook(direct, wake)) == ["work"]
    assert "the store that its hooks use" in harness_problems(direct)[0]["message"]
    direct("setup", "claude")
    assert re.findall("at (home|work)", run_hook(direct, wake)) == ["home"]


@pytest.mark.parametrize("harness", HOOK_FILES)
def test_a_home_that_upgrades_first_leaves_the_others_hooks_working(new_machine, release, harness):
    host, guest = new_machine(program=release).init(), new_machine().init()
    folder = share(harness, host, guest)
    host("setup", harness), guest("setup", harness)
    assert run_hook(host, hooks(folder, harness)["SessionStart"])
    upgrade(host), host("setup", harness)
    assert harness_problems(host) == harness_problems(guest) == []
