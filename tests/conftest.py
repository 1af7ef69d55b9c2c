import gc
import os
import subprocess
import sys

import pytest
from hypothesis import settings

from tests.support.economy import keep_scratch_in_memory, machines_parent, never_giving_way
from tests.support.installation import install_release, is_in_history
from tests.support.machine import Machine
from tests.support.model import ModelServer

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

ORIGINAL = os.environ.get("OPTMEM_ORIGINAL")


def pytest_configure(config):
    config.addinivalue_line("markers", "processes: every command of the test is a real process")
    config.addinivalue_line("markers", "real_disk: the test's machines are not kept in memory")
    config.addinivalue_line("markers", "long: OPTMEM_LONG makes the test go further")
    keep_scratch_in_memory()
    gc.set_threshold(20_000)


def pytest_collection_modifyitems(items):
    """The installations take longest, and wait for the network while other tests work."""
    items.sort(key=lambda item: item.path.name not in ("test_main_job.py", "test_packaging.py"))


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through all that was imported


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """Code that runs in the test's own process must not see the real home either."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    for name in ("MEMORY_DIR", "OPTMEM_SOCKET", "OPTMEM_DIRECT", "OPTMEM_READONLY"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def new_machine(request):
    machines = []
    is_marked = request.node.get_closest_marker("processes")
    defaults = {"in_process": not (is_marked or os.environ.get("OPTMEM_PROCESSES"))}
    if not request.node.get_closest_marker("real_disk"):
        defaults["parent"] = machines_parent()

    def make(*arguments, **options):
        machines.append(Machine(*arguments, **(defaults | options)))
        return machines[-1]

    yield make
    for machine in machines:
        machine.close()


@pytest.fixture(params=["daemon", "direct"])
def memo(request, new_machine):
    """An initialised machine, in each mode."""
    return new_machine(request.param).init()


@pytest.fixture
def served(new_machine):
    return new_machine("daemon").init()


@pytest.fixture
def direct(new_machine):
    return new_machine("direct").init()


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store"


@pytest.fixture
def alone():
    with never_giving_way():
        yield


@pytest.fixture
def original():
    """Runs the original OptMem on a machine's store."""
    if not ORIGINAL:
        pytest.skip("set OPTMEM_ORIGINAL to the path of the original's memo")

    def run(machine, *argv):
        command = [sys.executable, ORIGINAL, *map(str, argv)]
        return subprocess.run(command, env=machine.env, capture_output=True, encoding="utf-8")

    return run


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "synced"


@pytest.fixture
def pair(new_machine, folder):
    """Two machines without daemons, so that they sync only when told to."""
    first, second = new_machine().init(), new_machine().init()
    first("sync", "init", folder, "--plain")
    second("sync", "join", folder)
    return first, second


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The released `memo`, for `new_machine(program=release)`."""
    if not is_in_history():
        pytest.skip("needs a git checkout with its history")
    return install_release(tmp_path_factory.mktemp("release"))
