"""A patch upgrade of Python as Homebrew does it: a new versioned folder behind a stable link."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.machine import REPOSITORY

pytestmark = pytest.mark.processes

# What release 0.1.0 wrote.
RELEASED_CLIENT = '''\
#!{interpreter} -IS
"""The client of optmemd. It runs on any Python 3, without site-packages. memo init writes it."""
import sys

INSTALLED = {installed!r}
sys.path += INSTALLED[2]
try:
    client = __import__("optmem_client")
except ImportError:
    sys.exit("optmemd was moved or removed. Install it again, then run its memo init.")
client.INSTALLED = INSTALLED
client.main()
'''
IMPORT_PATH = [str(REPOSITORY), str(REPOSITORY / "client"), sysconfig.get_path("purelib")]


class Brewed:
    """A machine whose optmemd is in a virtual environment of such a Python."""

    def __init__(self, memo):
        self.memo = memo
        self.link = memo.root / "opt"
        self._pour("patch-1")
        venv = memo.base / "venv"
        subprocess.run([self.link / "bin/python3", "-m", "venv", "--without-pip", venv], check=True)
        (packages,) = venv.glob("lib/*/site-packages")
        (packages / "checkout.pth").write_text("\n".join(IMPORT_PATH))
        self.python = venv / "bin/python3"
        self.init()

    def init(self):
        self.through_the_environment("init").check_returncode()

    def through_the_environment(self, *argv):
        command = [self.python, "-c", "import optmem_client; optmem_client.main()", *argv]
        return subprocess.run(command, env=self.memo.env, cwd="/", capture_output=True)

    def upgrade(self):
        shutil.rmtree(self.link.resolve())
        self.link.unlink()
        self._pour("patch-2")
        # The interpreter is the same, so the client is made to remember an older one.
        client = self.memo.client
        assert repr(sys.version) in client.read_text()
        client.write_text(client.read_text().replace(repr(sys.version), "'an older patch'"))

    def install_released_client(self):
        installed = (str(self.python), sys.version, IMPORT_PATH)
        source = RELEASED_CLIENT.format(interpreter=self.python.resolve(), installed=installed)
        self.memo.client.write_text(source)

    def install_finding(self):
        finding = json.loads(self.through_the_environment("doctor", "--json").stdout)[0]
        assert finding["area"] == "install"
        return finding["level"], finding["fix"]

    def _pour(self, version):
        """Copies the interpreter and the module that marks its library, and links the rest."""
        keg, library = self.memo.root / version, Path(os.__file__).parent
        poured = keg / library.parent.name / library.name
        poured.mkdir(parents=True)
        (keg / "bin").mkdir()
        shutil.copy(os.path.realpath(sys.executable), keg / "bin/python3")
        shutil.copy(os.__file__, poured)
        for source, target in (library, poured), (library.parent, poured.parent):
            for name in set(os.listdir(source)) - set(os.listdir(target)):
                (target / name).symlink_to(source / name)
        self.link.symlink_to(keg)


@pytest.mark.parametrize("mode", ["daemon", "direct"])
def test_the_client_outlives_the_folder_of_its_python(new_machine, mode):
    memo = new_machine(mode)
    brewed = Brewed(memo)
    memo("note", "before")
    old_daemon = memo.json("status")["pid"]
    brewed.upgrade()
    assert memo("amend", 0, "after").startswith("Saved as #1.")
    assert "after" in memo("wake")
    if mode == "daemon":
        assert memo.daemon_pid() != old_daemon  # its standard library is gone
    assert brewed.install_finding() == ("advice", "memo init")
    memo("init")
    assert brewed.install_finding() == ("ok", None)


def test_the_released_client_works_and_init_makes_it_last(new_machine):
    memo = new_machine("daemon")
    brewed = Brewed(memo)
    brewed.install_released_client()
    assert memo("note", "served") == "Saved as #0.\n"
    assert memo("note", "direct", env={"OPTMEM_DIRECT": "1"}) == "Saved as #1.\n"
    assert brewed.install_finding() == ("advice", "memo init")
    memo("init")
    brewed.upgrade()
    assert "direct" in memo("wake")


def test_doctor_finds_a_released_client_that_an_upgrade_broke(new_machine):
    memo = new_machine()
    brewed = Brewed(memo)
    brewed.install_released_client()
    brewed.upgrade()
    with pytest.raises(FileNotFoundError):
        memo("wake")
    assert brewed.install_finding() == ("problem", "memo init")
    brewed.init()
    assert "You are awake." in memo("wake")
