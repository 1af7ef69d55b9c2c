"""Imports are most of a call's time, so the daily paths leave the large libraries alone."""

import shutil
import socket
import subprocess
import sys
from importlib.util import cache_from_source

import pytest

import optmemd
from optmemd.machine import install
from tests.support.sandbox import denying, linux_only, obeying_file_modes, set_writable

SLOW_TO_LOAD = {"asyncio", "numpy", "subprocess", "tomlkit", "tqdm", "trio", "watchdog"}


def imports_of(machine, *arguments, stdin=b"", env=None, **options):
    command = [sys.executable, "-X", "importtime", "-IS", *arguments]
    env = machine.env | (env or {})
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, check=True, **options)
    return {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}


def check_imports(machine, argv, **options):
    loaded = imports_of(machine, machine.client, *argv, **options)
    assert "optmemd.frontends.direct" in loaded
    assert loaded.isdisjoint(SLOW_TO_LOAD)


@pytest.fixture
def in_use(direct):
    direct.fill(["We deploy on Tuesdays.", "Staging uses Postgres 16."])
    direct("settings", "search.semantic=false")
    direct("pin", 0)
    return direct


def test_direct_commands_load_no_large_library(in_use):
    check_imports(in_use, ["zoom", "0-1"])
    check_imports(in_use, ["wake"])
    check_imports(in_use, ["note", "We deploy on Mondays."])


@linux_only
def test_nor_do_they_in_a_sandbox(in_use):
    env = {"OPTMEM_DIRECT": "0"}
    check_imports(in_use, ["wake"], env=env, preexec_fn=denying("connect"))
    in_use.socket.parent.mkdir()
    with socket.socket(socket.AF_UNIX) as leftover:  # it refuses, and no daemon can be started
        leftover.bind(str(in_use.socket))
    in_use.socket.parent.chmod(0o500)
    check_imports(in_use, ["wake"], env=env, preexec_fn=obeying_file_modes)
    set_writable(in_use.socket.parent, True)


@pytest.mark.parametrize("event", [b'{"command": "memo note"}', b'{"agent_id": "a", "/memory": 1}'])
def test_the_client_alone_passes_what_the_guard_cannot_deny(direct, event):
    loaded = imports_of(direct, direct.client, "hook", "pre-tool-use", stdin=event)
    assert loaded - imports_of(direct, "-c", "import _socket, gc") == {"optmem_client"}


def test_installing_the_client_writes_the_bytecode_that_a_sandbox_cannot(tmp_path, monkeypatch):
    package = shutil.copytree(f"{optmemd.__path__[0]}/frontends", tmp_path / "copy")
    for cache in list(package.rglob("__pycache__")):
        shutil.rmtree(cache)
    monkeypatch.setattr(optmemd, "__path__", [str(package)])
    monkeypatch.setenv("HOME", str(tmp_path))
    install.install_client()
    assert all((package / cache_from_source(path)).exists() for path in package.rglob("*.py"))
