"""One folder under two real paths. A bind mount stands in for a volume that ignores case."""

import os
import shutil
import subprocess
from zlib import crc32

import pytest

from tests.support.pairs import contents

BWRAP = [shutil.which("bwrap") or "false", "--dev-bind", "/", "/"]


@pytest.fixture
def twice(direct):
    """Runs a command while `alias`, beside the home folder, is that folder too."""
    if subprocess.run([*BWRAP, "true"], capture_output=True).returncode:
        pytest.skip("needs bubblewrap")
    (alias := direct.root / "alias").mkdir()

    def run(*argv, store="alias/.optmem/memory"):
        command = [*BWRAP, "--bind", direct.home, alias, *direct.command(*argv)]
        env = direct.env | {"MEMORY_DIR": str(direct.root / store)}
        done = subprocess.run(command, env=env, cwd=direct.root, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


def cache_name(store):
    return f"{store.name}-{crc32(os.fsencode(store)):08x}"


def test_neither_key_nor_store_gets_into_the_folder(direct, twice):
    (direct.home / "sync").mkdir()
    assert "not lie in" in twice("sync", "init", "h/sync", "--key-file", "alias/sync/key")
    assert "inside each other" in twice("sync", "init", "h", "--plain")


def test_no_page_is_saved_into_the_store(direct, twice):
    assert "is in the store" in twice("view", "--output", "h/.optmem/memory/page.html")


def test_the_link_is_found_and_ended(direct, twice, folder):
    direct("sync", "init", folder, "--plain")
    assert str(folder) in twice("sync", "status")
    twice("sync", "join", folder)
    assert direct.json("sync", "status")["enabled"]
    twice("sync", "off")
    assert not direct.json("sync", "status")["enabled"]


def test_erasures_reach_the_one_cache_which_keeps_its_name(direct, twice):
    cache, work = direct.base / "cache", direct.root / "work"
    work.mkdir()
    direct("note", "about zebraquartz"), direct("note", "--here", "about otterflint", cwd=work)
    direct("index"), direct("index", "--project", "work")
    names = {path.name for path in cache.iterdir()}
    assert cache_name(direct.store) in names
    # As an earlier release leaves it: no record of spellings, and a cache for each.
    shutil.rmtree(cache / "spellings-1")
    second = cache / cache_name(direct.root / "alias/.optmem/memory")
    shutil.copytree(cache / cache_name(direct.store), second)

    assert "zebraquartz" in twice("search", "zebraquartz")
    assert {path.name for path in cache.iterdir()} == names
    assert b"otterflint" in b"".join(contents(cache).values())
    twice("redact", 0, "--yes"), twice("projects", "remove", "work", "--yes")
    stored = b"".join(contents(direct.home).values())
    assert b"zebraquartz" not in stored and b"otterflint" not in stored
