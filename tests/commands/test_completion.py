"""Tab, pressed in each real shell."""

import shutil

import pytest

from tests.support.machine import PERSON, Terminal
from tests.support.repositories import repository

SHELLS = {
    "bash": (["--norc"], 'eval "$(memo completion bash)"'),
    "zsh": (["-f"], 'eval "$(memo completion zsh)"'),
    "fish": (["--no-config"], "memo completion fish | source"),
}
TABS = {
    "retr": "retract",
    "sync sta": "sync status",
    "search --sin": "search --since",
    "log --project led": "log --project ledger-api",
    "log --project=led": "log --project=ledger-api",
    "projects rename ": "projects rename ledger-api",
    "import unusual": "import unusual-name.md",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_commands_flags_projects_and_files(direct, shell):
    if not (program := shutil.which(shell)):
        pytest.skip(f"needs {shell}")
    direct("note", "--here", "a fact", cwd=repository(direct.root / "ledger-api"))
    (direct.root / "unusual-name.md").touch()
    # Without this folder, fish starts a job that reads every manual page.
    (direct.home / ".local/share/fish/generated_completions").mkdir(parents=True)
    flags, loading = SHELLS[shell]
    env = PERSON | {"PATH": f"{direct.base}:{direct.env['PATH']}", "PS1": "$ "}
    terminal = Terminal(direct, *flags, program=program, env=env)
    # Ctrl-A then puts the completed line inside a command that prints it.
    terminal.press("", f"{loading}; printf '<%s>' ready\n")
    expected = "<ready>"
    for typed, completed in TABS.items():
        terminal.press(expected, f"memo {typed}\t\x01printf '<%s>' \n")
        expected = "".join(f"<{word}>" for word in completed.split())
    assert terminal.press(expected, "exit\n").finish() == 0


@pytest.mark.parametrize(
    ("words", "choices"),
    [
        (["setup", "cl"], ["claude"]),
        (["import", "--from", "c"], ["claude", "codex", "chatgpt", "claude-mem", "csv"]),
        (["help", "team", ""], ["join", "leave"]),
        (["hook", "prompt", "--reply", "j"], ["json"]),
        (["note", "--", "--p"], []),
        (["nonsense", ""], []),
    ],
)
def test_the_choices_come_from_the_table(direct, words, choices):
    assert direct("completion", "bash", "--", *words).split() == choices
