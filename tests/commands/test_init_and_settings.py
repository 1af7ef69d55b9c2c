import stat

import pytest


@pytest.mark.parametrize("mode", ["daemon", "direct"])
def test_only_init_creates_a_memory(new_machine, mode):
    memo = new_machine(mode)
    for argv in (["wake"], ["note", "x"], ["config"], ["recall", "x"], ["status"]):
        message = memo.fails(*argv)
        assert message.startswith("No memory at ") and f"{memo.program} init" in message
    assert list(memo.home.iterdir()) == []


def test_init_is_repeatable_and_keeps_a_different_client(memo):
    memo.use_fixture_store()
    before = memo.files()
    memo.client.write_text("the original")
    output = memo.spawn([memo.program, "init"]).communicate()[0].decode()
    block = output[output.index("## Memory") :]
    assert output.startswith("Found 300 memories")
    assert "Your memory is OptMem" in block and len(block.encode()) <= 2200
    memo("init")
    assert [path.read_text() for path in memo.base.glob("memo.backup*")] == ["the original"]
    assert memo.files() == before


def test_everything_is_private(memo):
    memo.fill(letter * 200 for letter in "abcd")
    memo("nap", "2-3", "past a gap", umask=0)
    memo("config", "WAKE_LINES=5", umask=0)
    memo("settings", "daemon.idle_seconds=99", umask=0)
    assert (memo.store / "STATE.db").exists()
    for path in [memo.base, *memo.base.rglob("*")]:
        private = 0o700 if path.is_dir() or path == memo.client else 0o600
        assert stat.S_IMODE(path.stat().st_mode) == private, path


def test_config_keeps_comments_and_reports_bad_lines(memo):
    config = memo.store / "config"
    config.write_text("\ufeff# mine\r\n wake_lines = 4 # few\r\n")
    assert memo("config").split()[:2] == ["WAKE_LINES", "4"]
    memo("config", "wake_lines=7", "ENTRY_CHARS=10")
    assert config.read_text() == "# mine\nWAKE_LINES = 7  # few\nENTRY_CHARS = 10\n"
    assert "Too long: 11 bytes" in memo.fails("note", "x" * 11)
    assert memo("config", "WAKE_LINES=").split()[1] == "96"
    for bad, cause in [
        ("X=1", "not a size"),
        ("ENTRY_CHARS=281", "at most"),
        ("PART_LINES=0", "0"),
    ]:
        assert cause in memo.fails("config", "WAKE_LINES=3", bad)
    config.write_text("\nWAKE_LINES = many\n")
    assert f"{config} line 2" in memo.fails("wake")
    memo("config", "WAKE_LINES=3")


def test_settings_are_validated_and_keep_comments(memo):
    path = memo.base / "settings.toml"
    path.write_text("# mine\n")
    memo("settings", "daemon.idle_seconds=500")
    before = path.read_text()
    assert "# mine" in before and "version = 1" in before
    assert "whole number" in memo.fails("settings", "daemon.idle_seconds=soon")
    assert "no setting" in memo.fails("settings", "colour=red")
    assert path.read_text() == before
    values = {row["name"]: row["value"] for row in memo.json("settings")}
    assert values["daemon.idle_seconds"] == 500


@pytest.mark.parametrize("content", ["[broken", "version = 99", "colour = 1"])
def test_broken_settings_stop_no_note(memo, content):
    (memo.base / "settings.toml").write_text(content)
    memo("note", "still saved")
    assert "settings.toml" in memo.json("status")["problems"][0]
    assert "settings.toml" in memo.fails("settings")


def test_init_gives_plugins_their_marker_and_a_config_of_comments(direct):
    assert "Paste this at the top of your agent's AGENTS.md" in direct("init")
    config = direct.store / "config"
    assert {line[0] for line in config.read_text().splitlines()} == {"#"}
    config.write_text("WAKE_LINES = 5\n")
    direct("init")
    assert config.read_text() == "WAKE_LINES = 5\n"
