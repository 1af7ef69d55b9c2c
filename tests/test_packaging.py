"""Installs what is committed, outside the checkout. Needs a package index."""

import subprocess
import sys

import pytest

from tests.support.machine import REPOSITORY

pytestmark = pytest.mark.processes


def test_an_install_from_git_runs_in_a_home_with_a_space(new_machine):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("not a git checkout")
    memo = new_machine("daemon", "a home")
    venv = memo.base / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    source = f"git+file://{REPOSITORY}"
    subprocess.run([*pip, "install", "--no-compile", source], check=True, capture_output=True)
    memo.program = venv / "bin/memo"
    memo.init()
    assert str(REPOSITORY) not in memo.client.read_text()
    assert memo("note", "installed") == "Saved as #0.\n"
    assert memo.daemon_pid() and memo("recall", "installed").endswith("1 match.\n")
    memo.env["PATH"] = "/nonexistent"  # no service manager may be reached
    assert "Wrote " in memo("service", "install")
