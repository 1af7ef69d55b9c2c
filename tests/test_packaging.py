"""Installs as a user would, outside the checkout. Needs a package index."""

import subprocess
import sys

import pytest

from tests.support.machine import REPOSITORY


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_outside_the_checkout(new_machine, tmp_path, source):
    if source == "wheel":
        build = [sys.executable, "-m", "build", "--wheel", "-o", tmp_path, REPOSITORY]
        subprocess.run(build, check=True, capture_output=True)
        (target,) = tmp_path.glob("*.whl")
    elif (REPOSITORY / ".git").exists():
        target = f"git+file://{REPOSITORY}"
    else:
        pytest.skip("not a git checkout")
    memo = new_machine("daemon", "a home")
    venv = memo.base / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    subprocess.run([*pip, "install", "--no-compile", target], check=True, capture_output=True)
    memo.program = venv / "bin/memo"
    memo.init()
    assert str(REPOSITORY) not in memo.client.read_text()
    assert memo("note", "installed") == "Saved as #0.\n"
    assert memo.daemon_pid() and memo("recall", "installed").endswith("1 match.\n")
    memo.env["PATH"] = "/nonexistent"  # no service manager may be reached
    assert "Wrote " in memo("service", "install")
