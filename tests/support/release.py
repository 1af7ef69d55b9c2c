"""The released commit, installed from git history beside today's code."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support.machine import REPOSITORY

COMMIT = "e7fee53"


def is_in_history():
    done = subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=REPOSITORY, capture_output=True)
    return done.returncode == 0


def install_release(folder, commit=COMMIT):
    """Gives its `memo`. It shares this environment's libraries, and none of today's code."""
    source, environment = folder / "source", folder / "venv"
    source.mkdir()
    archive = ["git", "archive", commit, "optmemd", "client", "systemd"]
    tar = subprocess.run(archive, cwd=REPOSITORY, check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x", "-C", source], input=tar, check=True)
    venv.create(environment, symlinks=True)
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    packages = environment / f"lib/{version}/site-packages"
    for library in Path(sysconfig.get_path("purelib")).iterdir():
        if "optmem" not in library.name:
            (packages / library.name).symlink_to(library)
    (packages / "optmemd_units").symlink_to(source / "systemd")
    (packages / "release.pth").write_text(f"{source}\n{source / 'client'}\n")
    program = environment / "bin/memo"
    program.write_text(f"#!{environment}/bin/python\nimport optmem_client\noptmem_client.main()\n")
    program.chmod(0o755)
    return program
