"""`setup --mcp`."""

import json
import tomllib

import pytest

from tests.harnesses.test_uninstall import AWKWARD, HARNESSES, USUAL, outside_ours, write

JSON_FILES = {
    "claude": ".claude.json",
    "gemini": ".gemini/settings.json",
    "pi": ".pi/agent/mcp.json",
    "copilot": ".copilot/mcp-config.json",
    "qwen": ".qwen/settings.json",
    "cursor": ".cursor/mcp.json",
}
CLAUDES_STATE = {".claude.json": '{\n  "numStartups": 3\n}\n'}


def files_in(machine):
    return {
        name: text
        for name, text in outside_ours(machine).items()
        if text and ".backup-" not in name
    }


def test_each_server_uses_the_store_of_its_setup(direct):
    other = {"MEMORY_DIR": str(direct.home / "other")}
    direct("init", env=other), direct("note", "kept elsewhere", env=other)
    for harness in [*JSON_FILES, "codex"]:
        direct("setup", harness, "--mcp", env=other)
    servers = [
        json.loads((direct.home / name).read_text())["mcpServers"] for name in JSON_FILES.values()
    ]
    servers.append(tomllib.loads((direct.home / ".codex/config.toml").read_text())["mcp_servers"])
    for server in servers:
        script = server["optmem"]["args"][1]
        assert "kept elsewhere" in direct.shell(script.removesuffix("mcp") + "wake").stdout
    assert servers[-1]["optmem"]["env_vars"] == ["MEMORY_DIR", "OPTMEM_READONLY", "CODEX_HOME"]


def test_a_later_setup_keeps_the_server_and_remove_takes_it_out(direct):
    write(direct, USUAL | CLAUDES_STATE)
    before = files_in(direct)
    assert direct("setup", "--dry-run").count("the MCP server") == 1  # Cursor's
    assert direct("setup", "--mcp").count("the MCP server") == len(HARNESSES)
    registered = outside_ours(direct)
    assert "Added" not in direct("setup") and outside_ours(direct) == registered
    assert direct("doctor").count(" is set up") == len(HARNESSES)
    direct("setup", "--remove")
    assert files_in(direct) == before


@pytest.mark.parametrize(
    "files", [USUAL | CLAUDES_STATE, USUAL | AWKWARD], ids=["usual", "awkward"]
)
def test_uninstall_takes_the_server_out(direct, files):
    write(direct, files)
    before = outside_ours(direct)
    direct("setup"), direct("setup", "--mcp"), direct("uninstall")
    assert outside_ours(direct) == before


@pytest.mark.parametrize(
    ("harness", "name", "text"),
    [
        ("pi", ".pi/agent/mcp.json", '{"mcpServers": {"NAME": {"command": "X", "args": ["mcp"]}}}'),
        (
            "codex",
            ".codex/config.toml",
            '[mcp_servers.NAME]\ncommand = "X"\nargs = ["mcp"]\n'
            'env_vars = ["MEMORY_DIR", "OPTMEM_READONLY"]\n',
        ),
    ],
)
def test_the_users_own_entry_stays_theirs(direct, harness, name, text):
    write(direct, {name: (own := text.replace("NAME", "mine").replace("X", "/x/memo"))})
    direct("setup", harness, "--mcp")
    assert "OPTMEM_SETUP" not in (direct.home / name).read_text()
    direct("setup", harness, "--remove")
    assert (direct.home / name).read_text() == own

    write(direct, {name: (foreign := text.replace("NAME", "optmem"))})
    assert "another MCP server has the name optmem" in direct.fails("setup", harness, "--mcp")
    assert (direct.home / name).read_text() == foreign
