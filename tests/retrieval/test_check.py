"""What `check` says of the indexes."""

import shutil

import pytest


@pytest.fixture
def indexed(direct):
    direct.fill(f"note {number} about walruses" for number in range(20))
    direct("index")
    return direct


def test_indexes_that_were_restored_or_given_other_modes_are_no_damage(indexed):
    old = indexed.base.rename(indexed.root / "old")
    shutil.copytree(old, indexed.base)
    assert indexed.json("check")["damage"] == []
    indexed("index")
    for path in indexed.base.glob("cache/*/*.db"):
        path.chmod(0o400)
    assert indexed.json("check")["damage"] == []
    assert "#7 " in indexed("recall", "7 about")


def test_each_corrupt_index_is_named_and_mended(indexed):
    paths = sorted(indexed.base.glob("cache/*/*.db"))
    assert len(paths) == 2
    for path in paths:
        sound = path.read_bytes()
        for damaged in (b"garbage" * 99, sound[:4096] + b"\xff" * (len(sound) - 4096)):
            path.write_bytes(damaged)
            report = indexed.run("check")
            assert report.returncode == 1 and report.stdout.count("is corrupt") == 1
            assert str(path) in report.stdout
            indexed("check", "--repair")
            assert [each for each in paths if not each.exists()] == [path]
        indexed("index")
