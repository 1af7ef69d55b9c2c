"""Puts the client at ~/.optmem/memo, where instruction files and plugins expect it."""

import os
import shlex
import site
import sys
import time

import optmem_client
import optmemd
from optmemd.machine import paths
from optmemd.store.disk import Disk

_PLACEHOLDER = 'INSTALLED: "tuple[str, str, list[str]] | None" = None'
_LONGEST_SHEBANG = 120


def python() -> str:
    """The interpreter that has optmemd, even when an installed client runs under another."""
    return optmem_client.INSTALLED[0] if optmem_client.INSTALLED else sys.executable


def client_source() -> bytes:
    with open(optmem_client.__file__, encoding="utf-8") as file:
        source = file.read()
    installed = optmem_client.INSTALLED or (python(), sys.version, _import_path())
    return (_shebang() + source.replace(_PLACEHOLDER, f"INSTALLED = {installed!r}")).encode()


def client_is_current() -> bool:
    try:
        with open(paths.client(), "rb") as file:
            return file.read() == client_source() and os.access(file.name, os.X_OK)
    except FileNotFoundError:
        return False


def install_client() -> str | None:
    """Gives the path of the backup, if a different file was there."""
    if client_is_current():
        return None
    path, disk, backup = paths.client(), Disk(), None
    disk.make_folder(paths.base())
    if os.path.exists(path):
        backup = f"{path}.backup-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        with open(path, "rb") as file:
            disk.publish(backup, [file.read()], 0o700)
    disk.publish(path, [client_source()], 0o700)
    return backup


def _import_path() -> list[str]:
    packages = [os.path.dirname(package.__path__[0]) for package in (optmemd, optmem_client)]
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    return list(dict.fromkeys(packages + [path for path in libraries if path in sys.path]))


def _shebang() -> str:
    """-IS skips site-packages, which is most of an interpreter's start-up."""
    interpreter = os.path.realpath(python())
    if len(os.fsencode(interpreter)) <= _LONGEST_SHEBANG and len(interpreter.split()) == 1:
        return f"#!{interpreter} -IS\n"
    # The kernel cannot parse such a path. This is both a shell command and a Python string.
    return f"#!/bin/sh\n'''exec' {shlex.quote(interpreter)} -IS \"$0\" \"$@\"\n' '''\n"
