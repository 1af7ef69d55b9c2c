"""Puts the client at ~/.optmem/memo, where instruction files and plugins expect it."""

import os
import shlex
import site
import sys
from typing import Literal, TypedDict

import optmem_client
import optmemd
from optmemd.machine import paths
from optmemd.machine.backups import back_up, backups_of
from optmemd.machine.disk import Disk

# Python compiles a script on every run, which for the whole client would add a fifth to a call.
# So the script only names where the client is, and Python uses its cached bytecode.
_SCRIPT = '''\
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
_LONGEST_SHEBANG = 120


def python() -> str:
    """The interpreter that has optmemd, even when an installed client runs under another."""
    return optmem_client.INSTALLED[0] if optmem_client.INSTALLED else sys.executable


def client_source() -> bytes:
    installed = optmem_client.INSTALLED or (python(), sys.version, _import_path())
    return (_shebang() + _SCRIPT.format(installed=installed)).encode()


def client_is_current() -> bool:
    try:
        with open(paths.client(), "rb") as file:
            return file.read() == client_source() and os.access(file.name, os.X_OK)
    except FileNotFoundError:
        return False


def client_still_runs() -> bool:
    """Whether the client leads here, even if an older release or Python wrote it."""
    import subprocess

    try:
        with open(paths.client(), "rb") as file:
            if f"INSTALLED = ({python()!r},".encode() not in file.read():
                return False
        return subprocess.run([paths.client(), "--version"], capture_output=True).returncode == 0
    except OSError:
        return False


def extra_command(extra: str) -> str:
    """Adds an extra to this installation. With the version, pip keeps the installed optmemd."""
    from importlib.metadata import version

    requirement = f"optmemd[{extra}]=={version('optmemd')}"
    if manager() == "pipx":  # the environments of these two may have no pip
        return shlex.join(["pipx", "runpip", "optmemd", "install", requirement])
    if manager() == "uv":
        return shlex.join(["uv", "pip", "install", "--python", python(), requirement])
    return shlex.join([python(), "-m", "pip", "install", requirement])


def removal_command() -> str:
    if tool := manager():
        return {"pipx": "pipx uninstall optmemd", "uv": "uv tool uninstall optmemd"}[tool]
    if os.path.realpath(_environment()) == os.path.realpath(f"{paths.base()}/venv"):
        return shlex.join(["rm", "-r", _environment()])
    return shlex.join([python(), "-m", "pip", "uninstall", "optmemd"])


def manager() -> Literal["pipx", "uv"] | None:
    """The tool that owns this installation, by the file that it leaves there."""
    if os.path.exists(f"{_environment()}/pipx_metadata.json"):
        return "pipx"
    return "uv" if os.path.exists(f"{_environment()}/uv-receipt.toml") else None


def packaged_script() -> str:
    """The `memo` that came with the package."""
    return f"{os.path.dirname(python())}/memo"


def is_client(path: str) -> bool:
    """Whether a file is our client, of any release or installation."""
    try:
        with open(path, "rb") as file:
            return b'\n"""The client of optmemd.' in file.read(8192)
    except OSError:
        return False


def install_client() -> str | None:
    """Writes the client. Gives the path of the backup, if a different file was there."""
    path, disk, backup = paths.client(), Disk(), None
    disk.make_folder(paths.base())
    os.chmod(paths.base(), 0o700)  # the original, or a virtual environment, may have made it
    _compile_modules()
    if client_is_current():
        return None
    if os.path.exists(path):
        backup = back_up(path, 0o700)
    disk.publish(path, [client_source()], 0o700)
    return backup


def displaced_client() -> str | None:
    """The backup of what `init` found in the client's place, such as the original."""
    return next((path for path in backups_of(paths.client()) if not is_client(path)), None)


def remove_client() -> None:
    """Removes the client, and puts back what it displaced."""
    disk = Disk()
    for backup in filter(is_client, backups_of(paths.client())):
        disk.remove(backup)
    if displaced := displaced_client():
        disk.rename(displaced, paths.client())
    else:
        disk.remove(paths.client())


def _compile_modules() -> None:
    """Writes our bytecode. uv installs none, and in a sandbox each call would compile again."""
    import compileall

    for package in (optmem_client, optmemd):
        compileall.compile_dir(package.__path__[0], quiet=2)  # it passes over read-only folders


def _environment() -> str:
    """The environment's folder. sys.prefix does not name it in a client, which skips `site`."""
    return os.path.dirname(os.path.dirname(python()))


def _import_path() -> list[str]:
    packages = [os.path.dirname(package.__path__[0]) for package in (optmem_client, optmemd)]
    libraries = [*site.getsitepackages(), site.getusersitepackages()]
    return list(dict.fromkeys(packages + [path for path in libraries if path in sys.path]))


def _shebang() -> str:
    """The client's first line. -IS skips site-packages, which is most of Python's start-up."""
    interpreter = python()  # not resolved: a patch upgrade may rename the folder behind the link
    if len(os.fsencode(interpreter)) <= _LONGEST_SHEBANG and len(interpreter.split()) == 1:
        return f"#!{interpreter} -IS\n"
    # The kernel cannot parse such a path. This is both a shell command and a Python string.
    return f"#!/bin/sh\n'''exec' {shlex.quote(interpreter)} -IS \"$0\" \"$@\"\n' '''\n"


class Reach(TypedDict):
    state: Literal["on PATH", "not on PATH", "taken", "failed"]
    path: str
    cause: str | None  # of a failure


def link_path() -> str:
    return f"{optmem_client.home()}/.local/bin/memo"


def put_on_path() -> Reach:
    """Makes `memo` a command of the user's shell, by a link to the client. No profile is edited."""
    import shutil

    link, found = link_path(), shutil.which("memo")
    if found and not _leads_here(found):  # a link could hide it, or be hidden by it
        return Reach(state="taken", path=found, cause=None)
    # Without a manager, one that is found may be in an environment that is active only for now.
    if not os.path.lexists(link) and not (found and manager()):
        try:
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(paths.client(), link)
        except OSError as error:
            if not os.path.lexists(link):  # or another init was faster
                return Reach(state="failed", path=link, cause=error.strerror)
    if found := shutil.which("memo"):
        return Reach(state="on PATH", path=found, cause=None)
    return Reach(state="not on PATH" if _leads_here(link) else "taken", path=link, cause=None)


def has_link() -> bool:
    """Whether the link is ours: not pipx's or uv's, nor the user's to another program."""
    if not os.path.islink(link_path()) or os.readlink(link_path()) != paths.client():
        return False
    return is_client(paths.client()) or not os.path.exists(paths.client())


def _leads_here(path: str) -> bool:
    ours = paths.client(), packaged_script()
    return os.path.realpath(path) in map(os.path.realpath, ours)
