"""People who each have a machine and a clone of one real repository."""

import json
import os
import subprocess

_WITHOUT_HOUSEKEEPING = "[gc]\nauto = 0\n[maintenance]\nauto = false\n"


def run_git(folder, *arguments, home=None, stdin=b""):
    env = {"PATH": "/usr/bin:/bin", "HOME": str(home or folder), "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=env, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="replace")


class Remote:
    """A bare repository with one commit of code."""

    def __init__(self, folder, source=None):
        self.path = folder
        folder.mkdir(parents=True)
        if source:
            self.git("clone", "-q", "--bare", "--single-branch", source.path, ".")
            return
        self.git("init", "-q", "--bare", "--template=", "--initial-branch=main")
        self.git("config", "uploadpack.allowFilter", "true")
        script = (
            "commit refs/heads/main\ncommitter a <a@example.invalid> 1700000000 +0000\ndata 0\n"
        )
        self.git("fast-import", stdin=f"{script}M 644 inline src/rates.py\ndata 2\n0\n".encode())

    def git(self, *arguments, **options):
        return run_git(self.path, *arguments, **options)

    def files(self, branch="optmem"):
        """The notes' files on the tip, by path."""
        paths = self.git("ls-tree", "-r", "-z", "--name-only", branch, "notes").split("\0")[:-1]
        return {path: self.git("show", f"{branch}:{path}") for path in paths}

    def texts(self, branch="optmem"):
        return sorted(content.splitlines()[0] for content in self.files(branch).values())

    def path_of(self, text):
        (path,) = (path for path, content in self.files().items() if content.startswith(text))
        return path

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def edit(self, files, author="Erin", mode="644"):
        """Commits to the branch as a person would in a browser. None deletes a file."""
        is_first = "optmem" not in self.branches()
        who = f"{author} <someone@example.invalid> now"
        script = [f"commit refs/heads/optmem\ncommitter {who}\ndata 4\nedit\n".encode()]
        script += [] if is_first else [b"from refs/heads/optmem^0\n"]
        for path, content in ({"OPTMEM": "1\n"} if is_first else {}).items() | files.items():
            if content is None:
                script.append(f"D {path}\n".encode())
            else:
                data = content if isinstance(content, bytes) else content.encode()
                script.append(f"M {mode} inline {path}\ndata {len(data)}\n".encode() + data + b"\n")
        self.git("fast-import", "--date-format=now", stdin=b"".join(script))

    def hook(self, name, script):
        (self.path / "hooks").mkdir(exist_ok=True)
        (path := self.path / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def protect(self, pattern="refs/heads/optmem"):
        return self.hook("update", f'case "$1" in {pattern}) echo protected >&2; exit 1;; esac')


def all_objects(git_folder):
    """Every object's content, reachable or not."""
    return run_git(git_folder, "cat-file", "--batch-all-objects", "--batch")


class Member:
    def __init__(self, machine, name, remote, *clone_options):
        self.machine, self.name, self.home = machine, name, machine.home
        identity = f"[user]\nname = {name}\nemail = {name.lower()}@example.invalid\n"
        (self.home / ".gitconfig").write_text(identity + _WITHOUT_HOUSEKEEPING)
        self.clone = self.new_clone("api", remote, *clone_options)

    def new_clone(self, name, remote, *options):
        folder = self.home / name
        run_git(self.home, "clone", "-q", "--template=", *options, f"file://{remote.path}", folder)
        (folder / ".git/description").write_text("")
        return folder

    def git(self, *arguments, **options):
        return run_git(options.pop("cwd", self.clone), *arguments, home=self.home, **options)

    def fetch(self):
        self.git("fetch", "-q", "--all", "--prune")
        return self

    def __call__(self, *argv, **options):
        return self.machine(*argv, **({"cwd": self.clone} | options))

    def fails(self, *argv, **options):
        return self.machine.fails(*argv, **({"cwd": self.clone} | options))

    def json(self, *argv, **options):
        return json.loads(self(*argv, "--json", **options))

    def note(self, text, *flags):
        """Gives its id."""
        saved = self.json("note", "--here", text, *flags)
        return f"{saved['project']}:{saved['id']}"

    def share(self, *texts):
        ids = [self.note(text) for text in texts]
        self("share", *ids, "--yes")
        return ids

    def join(self):
        return self.fetch()("team", "join")

    def wake(self, **options):
        return self.json("wake", "--here", **options)["lines"]

    def knows(self, **options):
        """The texts that a session here is given, as often as it is given them."""
        return sorted(line["text"] for line in self.wake(**options) if "project" in line)

    def id_of(self, text):
        (line,) = (each for each in self.wake() if each["text"] == text)
        return f"{line['project']}:{line['first']}"

    def hook(self, name, **event):
        stdin = json.dumps({"cwd": os.fspath(self.clone), **event})
        return self("hook", name, "--reply", "text", stdin=stdin)
