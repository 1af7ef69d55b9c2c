"""What `setup` does about search by meaning. No daemon runs here, so nothing is downloaded."""

import sys

import pytest


def is_on(machine):
    rows = machine.json("settings")
    return next(row["value"] for row in rows if row["name"] == "search.semantic")


def test_setup_turns_meaning_on_and_says_what_is_downloaded(direct):
    told = f"all-MiniLM-L6-v2 (24 MB) from huggingface.co to {direct.base}/cache/models"
    assert told in direct("setup", "claude", "--dry-run")
    direct("setup", "claude", "--dry-run", "--no-meaning"), direct("setup", "claude", "--remove")
    assert not (direct.base / "settings.toml").exists()

    assert told in direct("setup", "claude") and is_on(direct)
    assert not (direct.base / "cache/models").exists()
    assert "already on" in direct("setup", "claude")
    direct("setup", "claude", "--remove", "--no-meaning")
    assert is_on(direct)


@pytest.mark.parametrize(
    "decline", [("setup", "pi", "--no-meaning"), ("settings", "search.semantic=false")]
)
def test_a_refusal_outlasts_the_next_setup(direct, decline):
    direct(*decline)
    assert "stays off" in direct("setup", "claude") and not is_on(direct)


def test_the_multilingual_model_is_announced_unless_a_model_is_named(direct):
    assert "multilingual-r2 (220 MB)" in direct("setup", "claude")
    for again in (direct("setup", "claude"), direct("status"), direct.run("doctor").stdout):
        assert "multilingual-r2 (220 MB) would be downloaded" in again
    direct("settings", "search.model=Xenova/all-MiniLM-L6-v2", "search.semantic=")
    assert "220 MB" not in direct("setup", "claude") + direct("status")


def test_settings_that_cannot_be_read_are_left_alone(direct):
    (path := direct.base / "settings.toml").write_text(text := '[search]\nsemantic = "no"\n')
    assert "must be true or false" in direct("setup", "claude") and path.read_text() == text


def test_the_users_own_model_and_mirror_are_named(direct):
    direct("settings", "search.model=~/models/mine")
    assert "~/models/mine, and downloads nothing" in direct("setup", "pi", "--dry-run")
    direct("settings", "search.model=acme/large")
    output = direct("setup", "pi", env={"HF_ENDPOINT": "https://me:secret@127.0.0.1:9/hub"})
    assert "model acme/large from 127.0.0.1:9 to" in output and "secret" not in output
    assert "search.env.HF_ENDPOINT" in output


def test_without_the_extra_meaning_stays_off(direct, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    output = direct("setup", "claude")
    assert ("optmemd[semantic]" in output) == (sys.version_info < (3, 15))
    assert "unavailable" in output and not is_on(direct)
