"""Writes the fixtures of release 4af56e9 by running it. They are never edited afterwards.

python -m tests.release.record_4af56e9 MEMO

MEMO is that release's `memo`, in a venv outside /home. bubblewrap gives each machine a made-up
home folder and host name.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.agent import summarise_all
from tests.support.machine import DATA, Machine
from tests.support.pairs import LONG, settle

FIXTURE = DATA / "release-4af56e9"
HOME = "/home/ada"
ERASED = ("zebraquartz", "otterflint", "heronslate")  # two redactions, and a removed project
PRIVATE = {"clinic": "lynxamber", "diary": "wrenbasalt"}  # published at first; never published
SHARED = ("ledger", "tools", "recipes", "billing")
FOLDERS = {  # with the project of each
    "src/ledger": "ledger",
    "src/ledger/billing": "billing",
    "src/ledger-fork": "ledger",
    "src/tools": "tools",
    "recipes": "recipes",
    "src/clinic": "clinic",
    "diary": "diary",
}
NOTE_COUNTS = {"global": 17, "ledger": 11, "tools": 2, "recipes": 2, "billing": 1}
NOTE_COUNTS |= {"clinic": 2, "diary": 1}
READINGS = [
    *(["show", f"{name}:{n}"] for name, count in NOTE_COUNTS.items() for n in range(count)),
    *(["pins", "--project", name] for name in ("global", "ledger")),
    *(["review", "--project", name] for name in ("global", "ledger")),
    ["show", "ledger-fork:0"],
    ["show", "cookbook:0"],
    ["zoom", "0-15"],
    ["zoom", "0-7"],
    ["zoom", "ledger:0-7"],
    ["wake"],
    *(["wake", "--project", name] for name in (*SHARED, *PRIVATE)),
]
_ON_A_GIVEN_DAY = """
import sys, time, optmem_client
day, real = time.strptime(sys.argv.pop(1), "%Y-%m-%d"), time.strftime
time.strftime = lambda form, moment=day: real(form, moment)
optmem_client.main()
"""


def make_folders(home):
    """The same commits each time, so that a repository without a remote finds its project."""
    who = {"NAME": "Ada", "EMAIL": "ada@example.invalid", "DATE": "2025-01-01T00:00:00Z"}
    env = {f"GIT_{role}_{name}": who[name] for role in ("AUTHOR", "COMMITTER") for name in who}
    env |= {"PATH": "/usr/bin:/bin", "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    for folder in FOLDERS:
        (home / folder).mkdir(parents=True)
    for name in ("ledger", "ledger-fork", "tools", "clinic", "shop"):
        (folder := home / "src" / name).mkdir(exist_ok=True)
        steps = [["init", "-b", "main"], ["commit", "--allow-empty", "-m", f"Start {name}"]]
        if name != "tools":
            steps.append(["remote", "add", "origin", f"git@example.invalid:acme/{name}.git"])
        for step in steps:
            subprocess.run(["git", *step], cwd=folder, env=env, check=True, capture_output=True)


class Released(Machine):
    def __init__(self, program, name, shared=None):
        super().__init__(program=program)
        self.name, self.day, self.folder = name, "2025-01-10", ""
        self.shared = shared or self.home / "sync"
        self.shared.mkdir(exist_ok=True)
        self.env["HOME"] = HOME
        make_folders(self.home)

    def command(self, *argv):
        return [
            *("bwrap", "--dev-bind", "/", "/", "--unshare-uts", "--hostname", self.name),
            *("--tmpfs", "/home", "--bind", self.home, HOME, "--bind", self.shared, f"{HOME}/sync"),
            *("--chdir", f"{HOME}/{self.folder}", self.program.with_name("python")),
            *("-c", _ON_A_GIVEN_DAY, self.day, *map(str, argv)),
        ]

    def at(self, folder, *argv, **options):
        self.folder = folder
        self(*argv, **options)
        self.folder = ""

    def note_at(self, folder, text, *flags):
        agent = {"CLAUDE_CODE_SESSION_ID": f"session-on-{self.name}"}
        self.at(folder, "note", "--here", text, *flags, env=agent)


def write_global_memory(laptop):
    laptop.fill([f"{word} {LONG}" for word in ("oak", "elm", "fir", "yew")], date="2025-01-01")
    for text, *flags in [
        ["The database listens on port 5432."],  # 4
        [f"The door code is {ERASED[0]}."],
        ["Prefers short commit messages.", "--pin"],
        ["The office is closed for repairs.", "--until", "2025-01-31"],
        ["The certificate is valid.", "--until", "2099-12-31"],  # 8
        ["The intern has the spare laptop.", "--until", "2025-01-31"],
        ["Lunch is at noon."],
        ["Invoices are kept in cents."],
        ["Staging deploys go out on Tuesdays after the standup."],  # 12
        ["Staging deploys go out on Thursdays after the standup."],
        ["The printer is on the second floor."],
    ]:
        laptop("note", text, *flags)


def write_projects(laptop, desktop):
    for text, *flags in [
        [f"Deploy with make ship {LONG}"],
        [f"The test account is {ERASED[1]} {LONG}"],
        ["Never deploy from a laptop.", "--pin"],
        ["The release branch is frozen.", "--until", "2025-01-31"],
        ["The vendor contract holds.", "--until", "2099-12-31"],  # 4
        ["Nightly reports are mailed to the finance team at six."],
        ["Nightly reports are mailed to the audit team at six."],
        ["Likes dark themes."],
    ]:
        laptop.note_at("src/ledger", text, *flags)
    laptop.note_at("src/ledger-fork", "The fork builds with Bazel.")
    laptop.note_at("src/tools", "The scripts need Bash 5.")
    laptop.note_at("recipes", "Bread rises overnight.")
    laptop("projects", "rename", "recipes", "cookbook")
    laptop("projects", "rename", "cookbook", "recipes")
    laptop("projects", "link", "billing", "src/ledger/billing")
    laptop.note_at("src/ledger/billing", "Refunds need two approvals.")
    laptop.note_at("src/clinic", f"The first patient is {PRIVATE['clinic']}.")
    laptop.note_at("src/shop", f"The shop's supplier is {ERASED[2]}.")
    laptop.at("diary", "projects", "private")
    laptop.note_at("diary", f"Dreamt of {PRIVATE['diary']}.")
    settle(laptop, desktop)
    desktop.note_at("src/tools", "Lint the scripts with ShellCheck.")
    desktop.note_at("recipes", "Soup takes an hour.")
    settle(desktop, laptop)


def correct(laptop, desktop):
    laptop.day = desktop.day = "2025-03-01"  # the next writes retract what has expired
    desktop("amend", 4, "The database listens on port 6543.")  # 15
    settle(desktop, laptop)
    laptop("redact", 5, "--yes"), laptop("redact", "ledger:1", "--yes")
    laptop("restore", 9)
    laptop("retract", 10), laptop("restore", 10), laptop("retract", 14)
    laptop("pin", 0), laptop("unpin", 0)
    for name, old, new in ("global", 12, 13), ("ledger", 5, 6):
        listed = laptop.json("review", "--project", name)["pairs"]
        assert (old, new) in [(pair["old"]["first"], pair["new"]["first"]) for pair in listed], (
            listed
        )
        laptop("review", "fine", old, new, "--project", name)
    laptop("amend", "ledger:0", f"Deploy with make release {LONG}")  # ledger:8
    laptop("move", 11, "--project", "ledger"), laptop("move", "ledger:7", "--global")
    laptop("projects", "merge", "ledger-fork", "ledger")
    laptop("projects", "private", "clinic")
    laptop.note_at("src/clinic", f"{PRIVATE['clinic']} comes on Mondays.")
    laptop("projects", "remove", "shop", "--yes")
    settle(laptop, desktop)


def live(program, keep, encrypted):
    laptop = Released(program, "laptop")
    desktop = Released(program, "desktop", laptop.shared)
    try:
        laptop.init(), desktop.init()
        key = ["--key-file", "sync.key"] * encrypted
        laptop("sync", "init", "sync", *["--encrypt"] * encrypted, *key)
        if encrypted:
            shutil.copy(laptop.home / "sync.key", desktop.home)
        desktop("sync", "join", "sync", *key)
        write_global_memory(laptop)
        write_projects(laptop, desktop)
        correct(laptop, desktop)
        summarise_all(laptop)
        summarise_all(lambda *argv: laptop(*argv, "--project", "ledger"))
        settle(laptop, desktop)
        keep(laptop)
    finally:
        laptop.close(), desktop.close()


def keep_everything(laptop):
    counts = {project["name"]: project["notes"] for project in laptop.json("projects")}
    assert counts | {"global": len(laptop.texts())} == NOTE_COUNTS, counts
    readings = [
        json.dumps({"argv": argv, "json": laptop.json(*argv, env={"OPTMEM_READONLY": "1"})})
        for argv in READINGS
    ]
    (FIXTURE / "readings.json").write_text("[\n" + ",\n".join(readings) + "\n]\n")
    (FIXTURE / "export.jsonl").write_text(laptop("export", "--json", "--all"))
    not_data = shutil.ignore_patterns("memo", "cache", "*.lock")
    for name in (".optmem", "sync"):
        shutil.copytree(laptop.home / name, FIXTURE / "home" / name, ignore=not_data)


def keep_the_folder(laptop):
    shutil.copytree(laptop.shared, FIXTURE / "encrypted")
    shutil.copy(laptop.home / "sync.key", FIXTURE / "encrypted.key")


if __name__ == "__main__":
    live(Path(sys.argv[1]).absolute(), keep_everything, encrypted=False)
    live(Path(sys.argv[1]).absolute(), keep_the_folder, encrypted=True)
