"""Runs the commands of docs/remote.md. Opt in with OPTMEM_SSH_TOOLS, as .ci/wide does."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.leaks import SECRET, files_holding
from tests.support.machine import BIN, REPOSITORY, wait_until
from tests.support.repositories import repository, texts_of
from tests.support.teams import Member, Remote

TOOLS = os.environ.get("OPTMEM_SSH_TOOLS")
NETWORK = {name: os.environ[name] for name in os.environ if name.startswith(("PIP_", "SSL_CERT_"))}
PYTHON = Path(sys.base_prefix, "bin")

pytestmark = [
    pytest.mark.skipif(not TOOLS, reason="set OPTMEM_SSH_TOOLS to a folder with sshd and rclone"),
    pytest.mark.timeout(900),
    pytest.mark.processes,
    pytest.mark.real_disk,
]


def blocks(heading):
    page = (REPOSITORY / "docs/remote.md").read_text()
    (section,) = (each for each in re.split(r"(?m)^#+ ", page) if each.startswith(heading))
    return re.findall(r"(?ms)^```\w+\n(.*?)^```", section)


class Box:
    """Another user in another mount namespace. Of the scratch files, it sees only its own."""

    def __init__(self, machine, user, mounts=(), env=None, cwd=None):
        self.machine, home = machine, f"/home/{user}"
        (passwd := machine.root / "passwd").write_text(f"{user}:x:1234:1234::{home}:/bin/sh\n")
        self.env = NETWORK | {"HOME": home, "PATH": f"{PYTHON}:{TOOLS}:/usr/bin:/bin"} | (env or {})
        self.prefix = ["bwrap", "--unshare-user", "--uid", "1234", "--gid", "1234", "--dev", "/dev"]
        system = ["/usr", "/etc", "/opt", "/proc", *Path("/").glob("lib*"), "/bin", "/sbin"]
        for path in *system, PYTHON.parent, Path(TOOLS).parent, BIN.parent, REPOSITORY:
            self.prefix += ["--ro-bind-try", path, path]
        self.prefix += ["--dir", "/tmp", "--bind", passwd, "/etc/passwd"]
        self.prefix += ["--bind", machine.home, home, *mounts, "--chdir", cwd or home]

    def __call__(self, script, stdin=""):
        command = [*self.prefix, "sh", "-ec", script]
        done = subprocess.run(command, env=self.env, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def wake_hook(home):
    (entry,) = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    return entry["hooks"][0]["command"]


def build_wheel(machine):
    (build,) = blocks("Containers and remote machines")
    env = machine.env | NETWORK | {"PATH": f"{PYTHON}:/usr/bin:/bin"}
    subprocess.run(["sh", "-ec", build], env=env, cwd=REPOSITORY, check=True)
    (wheel,) = machine.base.glob("wheel/*.whl")
    return wheel


def test_a_devcontainer(served, new_machine):
    host, config = served, json.loads(*blocks("A devcontainer"))
    api = repository(host.home / "src/api", "git@example.invalid:acme/api.git")
    host("note", "--here", "A fact of the host.", cwd=api), host("setup", "claude", "--no-meaning")
    build_wheel(host)
    mounts = ["--bind", api, "/workspaces/app"]
    for mount in config["mounts"]:
        source, target = re.search(
            r"source=\$\{localEnv:HOME\}/(.*),target=([^,]*)", mount
        ).groups()
        mounts += ["--ro-bind" if "readonly" in mount else "--bind", host.home / source, target]
    box = Box(
        new_machine(), config["remoteUser"], mounts, config["containerEnv"], "/workspaces/app"
    )
    hook = wake_hook(host.home)
    assert box(f"test ! -e {host.home}; {hook}") == ""

    box(config["postCreateCommand"])
    assert wake_hook(host.home) == hook and "A fact of the host." in box(hook, "{}")
    assert box(f"~/.optmem/memo note --here 'A {SECRET} from inside.'").startswith(
        "Saved as #api:1"
    )
    assert json.loads(box("~/.optmem/memo status --json"))["pid"] not in (None, host.daemon_pid())
    assert "from inside" in host.shell(f"cd {api}; echo {{}} | {{ {hook}; }}").stdout
    assert "claude is set up" in host("doctor") and "claude is set up" in box(
        "~/.optmem/memo doctor"
    )
    for path in host.store.rglob("*"):
        assert path.stat().st_uid == os.getuid() and not path.stat().st_mode & 0o077

    box("~/.optmem/memo index")
    assert files_holding(box.machine.home / ".optmem/cache", SECRET)
    host("redact", "api:1", "--yes")
    assert SECRET not in box(hook, "{}") and not files_holding(box.machine.home, SECRET)
    assert "#api:2" in box(
        "mkdir ~/x; cd ~/x; m=~/.optmem/memo; $m projects link api; $m note --here x"
    )


def start_sshd(server, laptop):
    """Makes `dev` the laptop's name for the server."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    for box in server, laptop:
        box("mkdir -m 700 .ssh && ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519")
    theirs, ours = server.machine.home / ".ssh", laptop.machine.home / ".ssh"
    (theirs / "authorized_keys").write_text((ours / "id_ed25519.pub").read_text())
    (ours / "known_hosts").write_text(f"dev {(theirs / 'id_ed25519.pub').read_text()}")
    (ours / "config").write_text(
        f"Host dev\nHostName 127.0.0.1\nPort {port}\nUser ada\nHostKeyAlias dev\nBatchMode yes\n"
    )
    variables = " ".join(f'"{name}={value}"' for name, value in server.env.items())
    (theirs / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey /home/ada/.ssh/id_ed25519\nPidFile none\n"
        f"AuthenticationMethods publickey\nSubsystem sftp internal-sftp\nSetEnv {variables}\n"
    )
    sshd = [f"{TOOLS}/sshd", "-De", "-f", "/home/ada/.ssh/sshd_config"]
    process = server.machine.spawn([*server.prefix, "--die-with-parent", *sshd])
    assert b"Server listening" in (said := process.stderr.readline()), said


def test_a_machine_over_ssh(new_machine):
    first_time, every_time = blocks("A machine over SSH")
    laptop, server = Box(new_machine("daemon"), "me"), Box(new_machine(), "ada")
    laptop.env["PATH"] += ":/home/me/.local/bin"
    start_sshd(server, laptop)
    build_wheel(laptop.machine)
    for box, name in (laptop, "api"), (server, "checkout"):
        repository(box.machine.home / name, "git@example.invalid:acme/api.git")
    laptop(f"{BIN}/memo init; cd api; memo note --here 'A {SECRET} of the laptop.'")

    laptop(first_time)
    hook = wake_hook(server.machine.home)

    def wake_on_the_server():
        return laptop(f"ssh dev 'cd checkout; {hook}'", "{}")

    def after_syncing(read):
        return lambda: (laptop(every_time), read())[1]

    assert "of the laptop" in wake_on_the_server()
    assert not files_holding(server.machine.home / "memory-sync", SECRET)
    laptop("""ssh dev 'cd checkout; ~/.optmem/memo note --here "A fact of the server."'""")
    wait_until(after_syncing(lambda: "of the server" in laptop("memo wake --project api")), 120)
    laptop("memo redact api:0 --yes")
    wait_until(after_syncing(lambda: SECRET not in wake_on_the_server()), 120)
    assert "of the server" in wake_on_the_server()
    wait_until(lambda: not files_holding(server.machine.store, SECRET))


def test_a_short_lived_machine(direct, new_machine):
    start, end, take_in = blocks("A short-lived machine")
    remote = Remote(direct.root / "api.git")
    ada = Member(direct, "Ada", remote)
    ada.share("A fact of the team."), ada.note("A fact that Ada keeps.")
    wheel = build_wheel(direct)
    mounts = ["--bind", remote.path, remote.path, "--ro-bind", wheel, f"/mnt/{wheel.name}"]
    job = Box(new_machine(), "runner", mounts, {"WHEEL": f"/mnt/{wheel.name}"})
    job(f"git clone -q --depth 1 file://{remote.path} api")

    job(f"cd api\n{start}")
    wake = job(f"cd api; {wake_hook(job.machine.home)}", "{}")
    assert "A fact of the team." in wake and "Ada keeps" not in wake
    job(f"cd api; CLAUDECODE=1 ~/.optmem/memo note 'A fact of the job.'\n{end}")
    assert remote.texts() == ["A fact of the team."]

    (job.machine.home / "api/notes.txt").rename(ada.clone / "notes.txt")
    assert direct.shell(f"cd {ada.clone}; PATH=$PATH:~/.local/bin; {take_in}").returncode == 0
    assert texts_of(direct, "--project", "api")[2:] == ["A fact of the job."]
