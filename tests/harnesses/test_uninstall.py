"""Arriving and leaving: `memo` on the PATH, and `memo uninstall`."""

import json
import os
import shutil

import pytest

from tests.harnesses.test_earlier_setups import harness_problems, upgrade
from tests.harnesses.test_setup import FOLDERS, USERS_FILES
from tests.support.machine import BIN, is_running
from tests.support.sandbox import linux_only

HARNESSES = list(USERS_FILES)
PASTED = "# Mine\n\n## Memory\n\nYour memory is OptMem.\n\n### A\n\nmemo wake\n"
USUAL = {
    f"{FOLDERS.get(harness, f'.{harness}')}/{name}": text
    for harness, files in USERS_FILES.items()
    for name, text in files.items()
}
# Taking our entries out of these does not give them back.
AWKWARD = {
    ".claude/CLAUDE.md": PASTED,
    ".claude/settings.json": '{"permissions":{"allow":["Bash(~/.optmem/memo note *)"]},"hooks":{}}',
    ".codex/AGENTS.md": "No line ending",
    ".codex/hooks.json": "{}",
    ".codex/config.toml": "[sandbox_workspace_write]\nwritable_roots = []",
    ".gemini/GEMINI.md": "",
    ".gemini/settings.json": '{ "tools": { "sandboxAllowedPaths": [ ] } }',
}


def write(machine, files):
    for name, text in files.items():
        (machine.home / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.home / name).write_bytes(text.encode())


def outside_ours(machine):
    """Every file, folder and link."""
    return {
        str(path.relative_to(machine.home)): path.is_file() and path.read_bytes()
        for path in machine.home.rglob("*")
        if path.relative_to(machine.home).parts[0] not in (".optmem", ".local")
    }


def set_up_all(machine, **options):
    for harness in HARNESSES:
        machine("setup", harness, "--no-meaning", **options)


@pytest.mark.parametrize("files", [{}, USUAL, AWKWARD], ids=["none", "usual", "awkward"])
def test_uninstall_gives_back_the_home_and_keeps_the_memory(direct, folder, files):
    write(direct, files)
    before = outside_ours(direct)
    direct("note", "Still here.")
    direct("sync", "init", folder, "--encrypt", "--key-file", direct.root / "key")
    set_up_all(direct)
    link, installed = direct.home / ".local/bin/memo", outside_ours(direct)

    planned = direct("uninstall", "--dry-run")
    assert outside_ours(direct) == installed and direct.client.exists() and link.exists()
    output = direct("uninstall")
    assert planned.replace("Would remove", "Removed") == output
    assert outside_ours(direct) == before
    assert not direct.client.exists() and not link.is_symlink()
    (key,) = direct.base.glob("keys/*.key")
    for kept in direct.store, direct.base / "settings.toml", key:
        assert f": {kept}\n" in output and kept.exists()
    assert output.endswith("-m pip uninstall optmemd\n")

    assert direct("uninstall").startswith("Nothing was left to undo.\n")
    assert outside_ours(direct) == before
    assert "Still here." in direct("wake")


@pytest.mark.parametrize("is_mended", [False, True])
def test_what_the_release_set_up_is_undone(new_machine, release, is_mended):
    machine = new_machine(program=release)
    write(machine, {name: AWKWARD[name] for name in AWKWARD if "GEMINI" not in name})
    before = outside_ours(machine)
    elsewhere = {"MEMORY_DIR": str(machine.base / "it's other")}
    machine("init", env=elsewhere)
    for harness in "claude", "codex", "gemini":
        machine("setup", harness, env=elsewhere)
    upgrade(machine)
    if is_mended:
        machine("setup", "--no-meaning")
    assert f"Kept the memory: {elsewhere['MEMORY_DIR']}\n" in machine("uninstall")
    assert outside_ours(machine) == before
    assert not list(machine.base.glob("memo")) + list(machine.base.glob("memo.*"))


def test_a_setup_is_undone_without_the_variables_that_it_had(direct):
    moved = {"CLAUDE_CONFIG_DIR": "h/work/claude", "MEMORY_DIR": str(direct.base / "work")}
    direct("init", env=moved), direct("setup", "claude", env=moved), direct("setup", "claude")
    assert "work/claude/settings.json" in outside_ours(direct)
    direct("uninstall", cwd="/")
    assert outside_ours(direct) == {}


def test_what_the_user_wrote_since_stays(direct):
    write(direct, {".claude/settings.json": '{"model": "old"}\n'})
    direct("setup", "claude")
    settings, block = direct.home / ".claude/settings.json", direct.home / ".claude/CLAUDE.md"
    settings.write_text(settings.read_text().replace('"old"', '"new"'))
    block.write_text(block.read_text().replace("## Memory\n", "## Memory\n\nNote in French.\n"))
    output = direct("uninstall")
    assert json.loads(settings.read_text()) == {"model": "new"} and not block.exists()
    edited, earlier = sorted(direct.home.glob(".claude/*.backup-*"))
    assert "Note in French." in edited.read_text() and earlier.read_text() == '{"model": "old"}\n'
    assert str(edited) in output and str(earlier) in output


def test_a_shared_file_is_given_back(direct):
    write(direct, {".codex/AGENTS.md": "No line ending", ".claude/mine": ""})
    (link := direct.home / ".claude/CLAUDE.md").symlink_to(direct.home / ".codex/AGENTS.md")
    before = outside_ours(direct)
    direct("setup", "codex"), direct("setup", "claude"), direct("uninstall")
    assert outside_ours(direct) == before and link.is_symlink()


def test_a_harness_that_was_never_set_up_is_not_touched(direct):
    config = f'[sandbox_workspace_write]\nwritable_roots = ["{direct.store}"]\n'
    write(direct, {".codex/config.toml": config, ".gemini/settings.json": "{broken"})
    before = outside_ours(direct)
    direct("uninstall")
    assert outside_ours(direct) == before


def test_a_broken_file_is_named_and_the_rest_is_undone(direct):
    write(direct, USUAL)
    before = outside_ours(direct)
    set_up_all(direct)
    config = direct.home / ".codex/config.toml"
    sound = config.read_text()
    config.write_text(sound + "[broken")
    message = direct.fails("uninstall")
    assert message.startswith(f"{config} was left alone: ")
    assert message.endswith(f"run: {BIN}/memo uninstall\n")
    differing = {name for name, _ in outside_ours(direct).items() ^ before.items()}
    assert {name.partition(".backup-")[0] for name in differing} == {".codex/config.toml"}
    assert not direct.client.exists()
    config.write_text(sound)
    direct("uninstall")
    assert outside_ours(direct) == before


@linux_only
def test_the_service_and_the_daemon_go(served):
    (programs := served.root / "bin").mkdir()
    (programs / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {served.root}/calls\n')
    (programs / "systemctl").chmod(0o700)
    served.env["PATH"] = str(programs)
    served("service", "install")
    pid = served.daemon_pid()
    assert "Would stop the daemon." in served("uninstall", "--dry-run")
    assert is_running(pid) and len(list(served.home.glob(".config/systemd/user/*"))) == 2
    done = served.shell("~/.local/bin/memo uninstall")
    assert done.returncode == 0 and f"Stopped the daemon, pid {pid}." in done.stdout
    assert not list(served.home.glob(".config/systemd/user/*"))
    assert "disable --now" in (served.root / "calls").read_text()


def test_subagents_and_read_only_sessions_are_refused(direct):
    assert "refused" in direct.fails("uninstall", env={"OPTMEM_READONLY": "1"})
    event = {"agent_id": "a", "tool_name": "Bash", "tool_input": {"command": "memo uninstall"}}
    assert '"deny"' in direct("hook", "pre-tool-use", stdin=json.dumps(event))
    assert direct.client.exists()


def test_the_program_that_init_displaced_comes_back(new_machine):
    machine = new_machine()
    write(machine, {".optmem/memo": "the original"})
    upgrade(machine)
    assert "Put back" in machine("uninstall")
    machine.spawn([BIN / "memo", "uninstall"]).communicate()
    assert machine.client.read_text() == "the original"


def test_setup_remove_leaves_no_backup_of_its_own_files(direct):
    set_up_all(direct)
    assert "Backup" not in direct("setup", "--remove")
    assert not any(outside_ours(direct).values())


def test_init_links_memo_and_says_whether_the_shell_finds_it(new_machine):
    machine = new_machine()
    assert 'export PATH="$HOME/.local/bin:$PATH"' in machine("init")
    assert outside_ours(machine) == {}  # no profile was written
    machine.env["PATH"] += f":{machine.home}/.local/bin"
    assert f"memo is on your PATH, as {machine.home}/.local/bin/memo." in machine("init")
    assert machine.shell("memo note linked").stdout == "Saved as #0.\n"


@pytest.mark.parametrize("place", [".local/bin", "bin"])
def test_another_programs_memo_is_neither_replaced_nor_hidden(new_machine, place):
    machine = new_machine()
    write(machine, {f"{place}/memo": "#!/bin/sh\n"})
    (other := machine.home / place / "memo").chmod(0o700)
    machine.env["PATH"] += f":{machine.home}/bin"
    assert f"{other} belongs to another program" in machine("init")
    assert shutil.which("memo", path=f"{machine.home}/.local/bin:{machine.home}/bin") == str(other)
    machine("uninstall")
    assert other.read_text() == "#!/bin/sh\n"


def test_init_goes_on_where_no_link_can_be_made(new_machine):
    machine = new_machine()
    write(machine, {".local": "a file"})
    assert "could not be made: Not a directory" in machine("init")
    assert os.access(machine.client, os.X_OK)


def test_help_explains_the_flags_of_setup(direct):
    assert "\n  --no-meaning   search by words only" in direct("setup", "--help")


def test_doctor_and_why_name_a_hook_that_is_off(direct):
    assert "hooks.prompt" not in direct("doctor") + direct("why")
    direct("settings", "hooks.prompt=false")
    for output in direct("doctor"), direct("why"):
        assert "hooks.prompt is false" in output and "memo settings hooks.prompt=true" in output
        assert "hooks.files" not in output
    assert direct.json("why") == []


@pytest.mark.parametrize("argv", [["uninstall"], ["setup", "--remove"]])
def test_an_edit_in_a_file_that_setup_made_stays_in_a_named_backup(direct, argv):
    direct("setup", "cursor"), direct("setup", "kilo")
    names = [".cursor/plugins/local/optmem/rules/optmem.mdc", ".config/kilo/plugins/optmem.js"]
    for name in names:
        path = direct.home / name
        path.write_text(path.read_text().replace("\n", "\nMine.\n", 1))
    with open(direct.home / ".config/kilo/plugins/optmem-permission.js", "a") as file:
        file.write("// Mine.\n")
    output = direct(*argv)
    left = {name: text for name, text in outside_ours(direct).items() if text}
    assert len(left) == 3
    for name, text in left.items():
        assert ".backup-" in name and name in output and b"Mine." in text


def test_doctor_has_no_problem_with_a_harness_that_is_not_set_up(direct):
    write(direct, {".cursor/mcp.json": '{"mcpServers": {"optmem": {"command": "other"}}}'})
    direct.run("setup", "cursor")
    assert "another MCP server" in harness_problems(direct)[0]["message"]
    direct("setup", "--remove")
    assert "cursor is not set up" in direct("doctor") and harness_problems(direct) == []
