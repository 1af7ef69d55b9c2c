"""Which folders are stores, and that we delete only what we made."""

import shutil

import pytest

from optmemd.commands.table import COMMANDS
from tests.support.machine import DATA

FOREIGN = {
    "documents": {"thesis.txt": "x", ".draft.tmp": "x"},
    "config": {"config": "[core]\n\tbare = false\n"},
    "an empty config": {"config": ""},
    "projects": {"projects/draft.tmp/a": "work", "projects/catalog.json": '{"version": 1}'},
    "a diary": {"LOG.txt": "Dear diary"},
    "a log among others": {"LOG.txt": "", "main.c": ""},
    "a home": {".bashrc": "", ".ssh/config": ""},
    "a checkout": {".git/HEAD": "", "README.md": "", ".lock": ""},
}
RECORD = "#1 2026-01-01 kept".ljust(319) + "\n"
STORES = {
    "empty": {},
    "litter": {".DS_Store": "x", ".git/HEAD": "x", "lost+found/1": "x"},
    "a new log": {"LOG.txt": ""},
    "a torn first note": {"LOG.txt": "#0 2026-0"},
    "a lock": {".lock": ""},
    "sizes": {"config": "\ufeffwake_lines = 50\r\n"},
    "an interrupted init": {".config.0123abcd.tmp": "# Th"},
    "a lost log": {"TREE/2": "", ".lock": "", "config": "", "LOG.txt.bak": RECORD},
    "a zeroed start": {"LOG.txt": "\0" * 320 + RECORD, "README.md": ""},
    "only a project": {"projects/0123456789abcdef/LOG.txt": "", "README.md": ""},
}
READS_AND_WRITES = [
    *(["init"], ["wake"], ["note", "x"], ["note", "--here", "x"], ["check"], ["check", "--repair"]),
    *(["search", "x"], ["recall", "x"], ["import", "-"], ["config", "WAKE_LINES=9"], ["index"]),
    *(["projects", "private"], ["projects", "link", "x", "--new"], ["status"], ["view"]),
]


def folder_with(machine, files):
    (folder := machine.root / "chosen").mkdir()
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_folder_of_other_things_is_refused_and_left_as_it_is(direct, kind):
    folder = folder_with(direct, FOREIGN[kind])
    before, env = everything_in(folder), {"MEMORY_DIR": str(folder)}
    (shop := direct.root / "shop").mkdir()
    for argv in READS_AND_WRITES:
        message = direct.fails(*argv, env=env, cwd=shop, stdin="2026-01-01 x\n")
        assert message.startswith(f"No memory at {folder}: ") and "Set MEMORY_DIR" in message, argv
        assert everything_in(folder) == before, argv


def test_no_command_writes_in_such_a_folder(direct):
    folder = folder_with(direct, FOREIGN["projects"])
    before, env = everything_in(folder), {"MEMORY_DIR": str(folder)}
    for name in COMMANDS:
        if name.split()[0] not in ("daemon", "service", "mcp", "uninstall"):
            direct.run(*name.split(), env=env, stdin='{"prompt": "which draft is mine?"}')
            assert everything_in(folder) == before, name


def test_the_daemon_refuses_it_too(served):
    folder = folder_with(served, FOREIGN["documents"])
    before, env = everything_in(folder), {"MEMORY_DIR": str(folder)}
    served.daemon_pid()
    for argv in (["note", "x"], ["wake"], ["search", "x"]):
        assert "was left untouched" in served.fails(*argv, env=env)
    served("daemon", "stop")
    assert everything_in(folder) == before


def test_the_folder_above_a_store_leads_to_it(direct):
    for folder in (direct.base, direct.home):
        message = direct.fails("note", "x", env={"MEMORY_DIR": str(folder)})
        assert f"Set MEMORY_DIR to {direct.store}," in message


@pytest.mark.parametrize("kind", STORES)
def test_a_new_half_made_or_damaged_store_opens(direct, kind):
    env = {"MEMORY_DIR": str(folder_with(direct, STORES[kind]))}
    assert "You are awake." in direct("wake", env=env)
    assert direct("note", "x", env=env).startswith("Saved as #")
    direct("init", env=env)


def test_a_store_among_other_files_opens(direct):
    folder = folder_with(direct, FOREIGN["documents"])
    shutil.copy(DATA / "original-store/LOG.txt", folder)
    assert direct("note", "x", env={"MEMORY_DIR": str(folder)}).startswith("Saved as #")


def test_an_erasure_deletes_only_our_own_leftovers(direct):
    direct("note", "secret")
    stamp = "20260101-120000-abcd"
    ours = [".config.0123abcd.tmp", "TREE/.2.0123abcd.tmp", f"backups/{stamp}-TREE-2"]
    theirs = [".draft.tmp", "TREE/.notes.tmp", f"backups/{stamp}-STATE.db.mine", "backups/a.tmp"]
    (direct.store / "backups").mkdir()
    for name in ours + theirs:
        (direct.store / name).write_text("x")
    direct("redact", 0, "--yes")
    assert [name for name in ours + theirs if (direct.store / name).exists()] == theirs
