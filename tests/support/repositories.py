"""Real git repositories, made without this machine's git configuration."""

import json
import re
import subprocess

_WHO = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]


def git(folder, *arguments):
    command = ["git", *_WHO, "-c", "protocol.file.allow=always", *map(str, arguments)]
    env = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)


def repository(folder, remote=None, commits=True):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    if commits:
        commit(folder)
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def commit(folder):
    git(folder, "commit", "--allow-empty", "-m", f"in {folder}, inode {folder.stat().st_ctime_ns}")


def clone(source, folder, remote=None):
    folder.parent.mkdir(parents=True, exist_ok=True)
    git(folder.parent, "clone", source, folder)
    if remote:
        git(folder, "remote", "set-url", "origin", remote)
    return folder


def project_of(memo, folder):
    """The name that a note from this folder is saved under. None for the global memory."""
    saved = memo("note", "--here", f"written in {folder.name}", cwd=folder)
    return re.match(r"Saved as #(?:(\S+):)?\d+\.", saved)[1]


def texts_of(memo, *flags):
    entries = map(json.loads, memo("export", "--json", *flags).splitlines())
    return [entry["text"].strip() for entry in entries if entry["type"] == "note"]
