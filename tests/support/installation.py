"""optmemd installed for real: by the README's command with pip, or a release from git history."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

from tests.support.machine import REPOSITORY, model_hub_variables

# Our processes ignore PYTHONWARNINGS and site-packages, so the installed copy records by itself.
_RECORD_WARNINGS = """
def _record_warnings():
    import warnings

    def record(message, category, filename, lineno, file=None, line=None):
        with open({path!r}, "a") as log:
            print(f"{{filename}}:{{lineno}}: {{category.__name__}}: {{message}}", file=log)

    warnings.simplefilter("default", DeprecationWarning)
    warnings.simplefilter("default", PendingDeprecationWarning)
    warnings.showwarning = record


_record_warnings()
"""


def pip_command():
    return re.search(r"python3 -m venv ~/.*", (REPOSITORY / "README.md").read_text())[0]


def copy_checkout(folder):
    ignored = [".git", *(REPOSITORY / ".gitignore").read_text().replace("/", "").split()]
    return shutil.copytree(REPOSITORY, folder, ignore=shutil.ignore_patterns(*ignored))


def lowest_versions():
    """Each lower bound of pyproject.toml, by package."""
    file = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    lists = [file["build-system"]["requires"], file["project"]["dependencies"]]
    lists += file["project"]["optional-dependencies"].values()
    bounds = [re.match(r"([\w.-]+).*?>= *([\d.]+)", line) for lines in lists for line in lines]
    return {bound[1]: bound[2] for bound in bounds if bound}


class Installation:
    def __init__(self, machine, python, pinned):
        """`python` is a path that ends in python3. `pinned` gives packages their versions."""
        assert Path(python).name == "python3"
        self.machine = machine
        self.venv = machine.base / "venv"
        self._warnings = machine.root / "warnings.log"
        self._env = machine.env | model_hub_variables()
        self._env |= {name: os.environ[name] for name in os.environ if name.startswith("PIP_")}
        self._env["PIP_NO_COMPILE"] = "0"  # to pip, 0 means --no-compile
        self._env["PATH"] = f"{Path(python).parent}:{machine.base}:/usr/bin:/bin"
        if pinned:
            constraints = machine.root / "constraints.txt"
            constraints.write_text("".join(f"{name}=={pinned[name]}\n" for name in pinned))
            self._env["PIP_CONSTRAINT"] = self._env["PIP_BUILD_CONSTRAINT"] = str(constraints)

    def install(self):
        """Gives the command's output. The checkout is gone afterwards."""
        checkout = copy_checkout(self.machine.root / "checkout")
        output = self.shell(pip_command(), cwd=checkout)
        shutil.rmtree(checkout)
        self._record_warnings()
        return output

    def attempt(self, script, cwd="/"):
        command = ["/bin/sh", "-c", script]
        return subprocess.run(command, env=self._env, cwd=cwd, capture_output=True, text=True)

    def shell(self, script, cwd="/"):
        done = self.attempt(script, cwd)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, source):
        command = [self.venv / "bin/python3", "-Ic", source]
        return subprocess.check_output(command, env=self.machine.env, text=True).strip()

    def warnings(self):
        return sorted(set(self._warnings.read_text().splitlines()))

    def _record_warnings(self):
        (client,) = self.venv.glob("lib/*/site-packages/optmem_client/__init__.py")
        client.write_text(client.read_text() + _RECORD_WARNINGS.format(path=str(self._warnings)))
        self.python("import optmem_client, warnings; warnings.warn('probe', DeprecationWarning)")
        assert self.warnings() == ["<string>:1: DeprecationWarning: probe"]
        self._warnings.write_text("")
        self.machine("daemon", "stop")  # it loaded the client before this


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
