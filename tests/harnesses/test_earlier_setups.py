"""What release 0.1.0 wrote into a harness's files is reported, and mended."""

import json

import pytest

from tests.harnesses.test_setup import MINE, around, without_backups
from tests.support.machine import BIN


def harness_problems(machine):
    findings = json.loads(machine.run("doctor", "--json").stdout)
    return [f for f in findings if f["area"] == "harness" and f["level"] == "problem"]


def upgrade(machine):
    machine.spawn([BIN / "memo", "init"]).communicate()


def meanings(folder):
    """The order of permissions means nothing."""

    def unordered(fields):
        return fields | {"allow": sorted(fields["allow"])} if "allow" in fields else fields

    return {
        path: json.loads(content, object_hook=unordered) if path.suffix == ".json" else content
        for path, content in without_backups(folder).items()
    }


@pytest.mark.parametrize("harness", ["claude", "codex", "gemini"])
def test_setup_mends_and_doctor_reports_until_then(new_machine, release, harness):
    machine = new_machine(program=release, home_name="é").init()
    folder = machine.home / f".{harness}"
    machine("setup", harness)
    released = without_backups(folder)
    upgrade(machine)
    problems = harness_problems(machine)
    assert {problem["fix"] for problem in problems} == {f"memo setup {harness}"}
    assert ("deny other shell commands" in problems[0]["message"]) == (harness == "gemini")

    machine("setup")
    mended = meanings(folder)
    assert harness_problems(machine) == []
    machine("setup", "--remove"), machine("setup")
    assert meanings(folder) == mended  # as if the release had never been there

    machine("setup", "--remove")
    for path, content in released.items():
        path.write_bytes(content)
    machine("setup", "--remove")
    assert without_backups(folder) == {}


def test_the_users_own_gemini_entries_stay(new_machine, release):
    machine = new_machine(program=release).init()
    (settings := machine.home / ".gemini/settings.json").parent.mkdir()
    settings.write_text('{"tools": {"allowed": ["run_shell_command(git)"]}}')
    machine("setup", "gemini"), upgrade(machine), machine("setup", "gemini")
    allowed = json.loads(settings.read_text())["tools"]["allowed"]
    assert "run_shell_command(~/.optmem/memo note)" in allowed and harness_problems(machine) == []
    machine("setup", "gemini", "--remove")
    assert json.loads(settings.read_text())["tools"]["allowed"] == ["run_shell_command(git)"]


def test_our_gemini_entries_go_once_the_users_own_have(new_machine):
    machine = new_machine().init()
    (settings := machine.home / ".gemini/settings.json").parent.mkdir()
    settings.write_text('{"tools": {"allowed": ["run_shell_command(git)"]}}')
    machine("setup", "gemini")
    settings.write_text(settings.read_text().replace("run_shell_command(git)", "read_file"))
    assert "deny other shell commands" in harness_problems(machine)[0]["message"]
    machine("setup", "gemini")
    assert json.loads(settings.read_text())["tools"]["allowed"] == ["read_file"]


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        (".claude/settings.json", '{"disableAllHooks": true}', "hooks off"),
        (".codex/config.toml", "[features]\nhooks = false\n", "hooks off"),
        (".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "hooks off"),
        (".gemini/settings.json", '{"tools": {"core": ["read_file"]}}', "cannot save a note"),
    ],
)
def test_a_setting_that_defeats_the_setup_is_named(new_machine, path, text, message):
    machine = new_machine().init()
    (settings := machine.home / path).parent.mkdir()
    settings.write_text(text)
    assert message in machine("setup") and message in machine.run("doctor").stdout


def test_comments_that_the_release_wrote_past_are_reported(new_machine, release):
    machine = new_machine(program=release).init()
    (settings := machine.home / ".claude/settings.json").parent.mkdir()
    settings.write_text(before := '{\n  // mine\n  "model": "x"\n}\n')
    machine("setup", "claude"), upgrade(machine)
    assert "Claude Code ignores the whole file" in harness_problems(machine)[0]["message"]
    machine("setup", "claude", "--remove")
    assert settings.read_text() == before


def test_a_block_pasted_from_the_release_is_replaced(new_machine, release):
    machine = new_machine(program=release)
    (path := machine.home / ".config/opencode/AGENTS.md").parent.mkdir(parents=True)
    path.write_text(around(machine("init"), MINE))
    upgrade(machine), machine("setup", "opencode")
    result = path.read_text()
    assert "<<'END'" not in result and result.count("**Subagents**") == 1
    assert result.startswith("# Mine\n\n<!--") and result.endswith(f"-->\n\n{MINE}")
