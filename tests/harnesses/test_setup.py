import json
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optmemd.harnesses.instructions import INSTRUCTIONS
from optmemd.harnesses.jsonedit import with_item, without_items
from optmemd.harnesses.known.codex_config import with_writable, without_writable
from optmemd.harnesses.markdown import BEGIN
from tests.support.pairs import contents
from tests.support.transcripts import write_session

BOM = "\ufeff"
SETTINGS = """{
    // see https://example.com/docs
    "model": "x", /* mine */
    "permissions": {
        "allow": [
            "Bash(ls *)" // harmless
        ]
    },
    "hooks": {
        "SessionStart": [
            {"hooks": [{"type": "command", "command": "echo // hi"}]}
        ]
    }
}
""".replace("\n", "\r\n")
MINE = "Use tabs.\n\nReview with a subagent, then `memo note`.\n\n### React\n\nUse `memo`.\n"
STRICT_SETTINGS = re.sub(r" +// [sh][ea].*(?=\r)| /\*.*\*/", "", SETTINGS)
FOLDERS = {"opencode": ".config/opencode", "kilo": ".config/kilo", "pi": ".pi/agent"}
USERS_FILES = {
    "claude": {"CLAUDE.md": "# Mine\n\nUse tabs.\n", "settings.json": BOM + STRICT_SETTINGS},
    "gemini": {"GEMINI.md": f"{BOM}# Mine\r\n", "settings.json": SETTINGS},
    "opencode": {"AGENTS.md": "# Mine\n"},
    "pi": {"CLAUDE.md": "# Mine\n"},
    "copilot": {"copilot-instructions.md": "# Mine\n", "settings.json": "{}"},
    "qwen": {"QWEN.md": "# Mine\n", "settings.json": SETTINGS},
    "kilo": {"AGENTS.md": "# Mine\n"},
    "cursor": {
        "hooks.json": '{\n  "version": 1,\n  "hooks": {"stop": [{"command": "a"}]}\n}\n',
        "mcp.json": '{"mcpServers": {"a": {"command": "b"}}}',
    },
    "codex": {
        "AGENTS.md": "# Mine\n",
        "hooks.json": STRICT_SETTINGS,
        "config.toml": '# mine\nmodel = "x"  # why\n\n[mcp_servers.a]\ncommand = "b"\n',
    },
}


def without_backups(folder):
    return {
        path: content for path, content in contents(folder).items() if ".backup-" not in path.name
    }


@pytest.mark.parametrize("harness", USERS_FILES)
@pytest.mark.parametrize("lived_in", [False, True])
def test_setup_is_repeatable_and_remove_gives_back_every_byte(direct, harness, lived_in):
    folder = direct.home / FOLDERS.get(harness, f".{harness}")
    folder.mkdir(parents=True)
    for name, text in USERS_FILES[harness].items() if lived_in else ():
        (folder / name).write_bytes(text.encode())
    before = contents(folder)
    assert "Would add" in direct("setup", harness, "--dry-run") and contents(folder) == before
    output = direct("setup", harness)
    after = contents(folder)
    assert "Left for you" in output and ("/hooks" in output.split("Left")[1]) == (
        harness == "codex"
    )
    assert all(content in after.values() for content in before.values())  # the backups
    everything = b"".join(without_backups(folder).values()).decode()
    for wanted in ("Your memory is OptMem", "session-start", "/.optmem/memo", "wake"):
        assert wanted in everything
    assert harness not in ("claude", "codex", "gemini") or str(direct.store) in everything
    assert "Added" not in direct("setup", harness) and contents(folder) == after
    assert f"{harness} is set up" in direct("doctor")
    direct("setup", harness, "--remove")
    assert without_backups(folder) == before


def test_the_hook_that_setup_writes_runs_from_an_awkward_home(new_machine):
    memo = new_machine("daemon", "it's my home")
    elsewhere = {"MEMORY_DIR": str(memo.home / "other store")}
    memo("init", env=elsewhere), memo("note", "kept elsewhere", env=elsewhere)
    memo("setup", "gemini", "--no-meaning", env=elsewhere), memo("setup", "codex", env=elsewhere)
    (entry,) = json.loads((memo.home / ".gemini/settings.json").read_text())["hooks"][
        "SessionStart"
    ]
    reply = json.loads(memo.shell(entry["hooks"][0]["command"]).stdout)
    assert "kept elsewhere" in reply["hookSpecificOutput"]["additionalContext"]
    config = tomllib.loads((memo.home / ".codex/config.toml").read_text())
    assert config["sandbox_workspace_write"]["writable_roots"] == [elsewhere["MEMORY_DIR"]]


def linked(machine, text):
    (machine.home / ".claude").mkdir(), (machine.home / ".codex").mkdir()
    real, link = machine.home / ".codex/AGENTS.md", machine.home / ".claude/CLAUDE.md"
    real.write_text(text)
    link.symlink_to(real)
    machine("setup", "claude"), machine("setup", "codex")
    assert link.is_symlink()
    assert real.read_text().count("Your memory is OptMem") == real.read_text().count(BEGIN) == 1
    return real.read_text()


def around(init_output, after):
    return f"# Mine\n\n{init_output[init_output.index('## Memory') :].rstrip()}\n\n{after}"


@pytest.mark.parametrize(
    "after", ["", "Use tabs.\n", "### Style\n\nUse tabs.\n", "## Memory\nMine.\n"]
)
def test_a_link_stays_and_a_pasted_block_is_replaced(direct, after):
    pasted = "## Memory\n\nYour memory is OptMem.\n\n### A\n\nmemo wake\n\n### B\n\nmemo note"
    result = linked(direct, around(pasted, after))
    assert result.startswith(f"# Mine\n\n{BEGIN}") and result.endswith(f"-->\n\n{after}")


def test_our_own_pasted_block_is_replaced(direct):
    result = linked(direct, around(direct("init"), MINE))
    assert result.count("**Subagents**") == 1 and result.endswith(f"-->\n\n{MINE}")


def test_the_originals_block_is_replaced(direct, original):
    result = linked(direct, around(original(direct, "init").stdout, MINE))
    assert result.startswith(f"# Mine\n\n{BEGIN}") and result.endswith(f"-->\n\n{MINE}")


@pytest.mark.parametrize(
    ("harness", "name", "content"),
    [
        ("claude", "settings.json", b'{"a": 1,,}'),
        ("claude", "settings.json", b'{"permissions": {"allow": "all"}}'),
        ("claude", "CLAUDE.md", b"caf\xe9"),
        ("claude", "CLAUDE.md", f"{BEGIN}\nand no end".encode()),
        ("claude", "settings.json", b"{} // mine"),
        ("codex", "hooks.json", b"{/* mine */}"),
        ("codex", "hooks.json", f"{BOM}{{}}".encode()),
        ("gemini", "policies/optmem.toml", b"# the user's own"),
        ("codex", "config.toml", b'default_permissions = "a"\npermissions.a = 1'),
        ("codex", "config.toml", b"[broken"),
        ("codex", "config.toml", b"sandbox_workspace_write = 1"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_alone(direct, harness, name, content):
    path = direct.home / f".{harness}" / name
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    assert f"{path} was left alone" in direct.fails("setup", harness)
    assert path.read_bytes() == content
    assert re.search(rf"problem +harness +{path}: ", direct.run("doctor").stdout)


leaves = st.none() | st.integers() | st.text('a/*"\\{],', max_size=4)
objects = st.dictionaries(st.sampled_from("xy"), leaves | st.lists(leaves, max_size=2), max_size=2)


@given(objects, objects, st.lists(leaves, max_size=2), st.sampled_from([None, 0, 2, "\t"]))
def test_json_edits_change_only_their_list(outer, inner, items, indent):
    def document(items):
        return {**outer, "a": {"b": items, **inner}} if items else outer

    text = json.dumps(document(items), indent=indent)
    added = with_item(text, ["a", "b"], {"new": [1]})
    inner = inner if items else {}
    assert json.loads(added) == document([*items, {"new": [1]}])
    assert json.loads(
        without_items(added, ["a", "b"], lambda item: item == {"new": [1]})
    ) == json.loads(text)


def test_what_only_resembles_ours_is_kept(direct):
    command = "~/bin/warm.sh && ~/.optmem/memo hook session-start"
    files = {
        ".claude/settings.json": json.dumps(
            {"hooks": {"SessionStart": [{"hooks": [{"command": command}]}]}}
        ),
        ".claude/CLAUDE.md": "An example:\n\n```\n## Memory\n\nYour memory is OptMem.\n```\n",
        ".codex/config.toml": "[sandbox_workspace_write]\nwritable_roots = [] # none yet\n",
    }
    for name, text in files.items():
        (direct.home / name).parent.mkdir(exist_ok=True)
        (direct.home / name).write_text(text)
    for harness in ("claude", "codex"):
        direct("setup", harness), direct("setup", harness, "--remove")
    assert {name: (direct.home / name).read_text() for name in files} == files


def test_dotted_toml_keys(direct):
    (config := direct.home / ".codex/config.toml").parent.mkdir()
    config.write_text("sandbox_workspace_write.a = true\nsandbox_workspace_write.b = true\n")
    direct("setup", "codex")
    table = tomllib.loads(config.read_text())["sandbox_workspace_write"]
    assert table == {"a": True, "b": True, "writable_roots": [str(direct.store)]}
    direct("setup", "codex", "--remove")
    assert tomllib.loads(config.read_text()) == {"sandbox_workspace_write": {"a": True, "b": True}}


def test_a_line_comment_keeps_its_line_ending():
    text = '{"a": [1, // mine\n 2],\n"b": 3}'
    assert without_items(text, ["a"], (2).__eq__) == '{"a": [1 // mine\n ],\n"b": 3}'


def test_without_a_name_each_harness_that_is_found_is_set_up(direct):
    (programs := direct.root / "bin").mkdir()
    direct.env["PATH"] = str(programs)
    assert "No harness was found" in direct.fails("setup")
    (direct.home / ".gemini").mkdir()
    (programs / "pi").touch(0o755)  # installed, and never started
    before = contents(direct.home)
    assert direct("setup", "--dry-run").startswith("Harnesses: gemini, pi.\n")
    assert contents(direct.home) == before
    result = direct.json("setup")
    assert result["harnesses"] == ["gemini", "pi"]
    assert {file["outcome"] for file in result["files"]} == {"changed"}
    assert re.findall(r"(\w+) is set up", direct("doctor")) == ["gemini", "pi"]
    direct("setup", "--remove")
    assert not without_backups(direct.home / ".gemini") | without_backups(direct.home / ".pi")
    assert re.findall(r"(\w+) is not set up", direct("doctor")) == ["gemini", "pi"]


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
@pytest.mark.parametrize("order", [("claude", "codex"), ("codex", "claude")])
def test_a_shared_block_suits_both_harnesses_and_goes_with_the_last(direct, link, order):
    (direct.home / ".claude").mkdir(), (direct.home / ".codex").mkdir()
    (shared := direct.home / ".codex/AGENTS.md").write_text("# Mine\n")
    getattr(direct.home / ".claude/CLAUDE.md", link)(shared)
    first, second = order
    direct("setup", first), direct("setup", second)
    assert f"{direct.client} note --here '" in shared.read_text()
    direct("setup", first, "--remove")
    report = direct("doctor")
    assert f"{second} is set up" in report and f"{first} is not set up" in report
    direct("setup", second, "--remove")
    assert shared.read_text() == "# Mine\n"
    direct("setup", first), direct("setup", second), direct("setup", "--remove")
    assert shared.read_text() == "# Mine\n"


@pytest.mark.parametrize(
    ("home", "is_named"), [("h" * 60, True), ("h" * 99, False), ("a b", False)]
)
def test_the_block_keeps_its_size_and_doctor_knows_what_that_costs(new_machine, home, is_named):
    machine = new_machine(home_name=home).init()
    machine("setup", "codex")
    _, *lines, _ = (machine.home / ".codex/AGENTS.md").read_text().splitlines()
    block = "\n".join(lines)
    assert block.startswith("## Memory\n") and len(block.encode()) <= 2200
    assert (block != INSTRUCTIONS) == (str(machine.client) in block) == is_named
    assert ("rule cannot match" not in machine("doctor")) == is_named


@pytest.mark.parametrize(
    "profile",
    [
        '[permissions.mine]\nextends = ":workspace" # why\n\n[other]\n',
        '[permissions.mine.filesystem]\n":root" = "read"\n',
        "[permissions.mine.network]\nenabled = true\n",
        '[permissions.mine]\nextends = ":workspace"\n[other]\n[permissions.mine.network]\n',
        '[permissions]\nmine = {extends = ":workspace"}\n',
        'permissions.mine.extends = ":workspace"\npermissions.mine.description = "d"\n',
    ],
)
def test_the_store_joins_codexs_own_profile(profile):
    before = f'default_permissions = "mine"\n{profile}'
    after = with_writable("/a.b/store", before)
    expected = tomllib.loads(before)
    expected["permissions"]["mine"].setdefault("filesystem", {})["/a.b/store"] = "write"
    expected["sandbox_workspace_write"] = {"writable_roots": ["/a.b/store"]}
    assert tomllib.loads(after) == expected and with_writable("/a.b/store", after) == after
    assert without_writable("/a.b/store", after) == before


def test_what_only_the_user_can_change_in_codex_is_named(direct):
    (config := direct.home / ".codex/config.toml").parent.mkdir()
    config.write_text('default_permissions = ":workspace"\n')
    for output in (direct("setup", "codex"), direct("doctor")):
        assert "profile :workspace is not defined" in output


SERVER = '[mcp_servers.mem] # mine\ncommand = "/x/memo"\nargs = ["mcp"]\n'
BOTH = ["MEMORY_DIR", "OPTMEM_READONLY"]


@pytest.mark.parametrize(
    ("entry", "passed"),
    [
        (SERVER, BOTH),
        (BOM + SERVER.replace("\n", "\r\n"), BOTH),
        (SERVER + 'env_vars = ["TZ", {name = "MEMORY_DIR"}]\n', ["TZ", {"name": BOTH[0]}, BOTH[1]]),
        (SERVER + '[mcp_servers.mem.env]\nMEMORY_DIR = "/m"\n', BOTH[1:]),
        (SERVER + '[other]\n[mcp_servers.mem.env]\nTZ = "UTC"\n', BOTH),
        ('mcp_servers.mem = {command = "sh", args = ["-c", "exec memo mcp"]} # mine\n', BOTH),
        ('mcp_servers.mem.command = "memo" # mine\nmcp_servers.mem.args = ["mcp"]\n', BOTH),
    ],
)
def test_codexs_entry_for_our_server_is_named_and_gets_its_variables(direct, entry, passed):
    (config := direct.home / ".codex/config.toml").parent.mkdir()
    config.write_bytes(f'{entry}[another]\ncommand = "memo"\n'.encode())
    expected = tomllib.loads(config.read_text("utf-8-sig"))
    expected["mcp_servers"]["mem"]["env_vars"] = passed
    assert re.search(r"problem +harness +\[mcp_servers.mem\]", direct.run("doctor").stdout)
    direct("setup", "codex")
    assert "mcp_servers" not in direct("doctor") and "Added" not in direct("setup", "codex")
    direct("setup", "codex", "--remove")
    assert tomllib.loads(text := config.read_text("utf-8-sig")) == expected and "# mine" in text


@pytest.mark.parametrize(
    ("harness", "name", "on", "off"),
    [
        ("claude", "settings.json", "{}", '{"autoMemoryEnabled": false}'),
        ("codex", "config.toml", "[features]\nmemories = true\n", ""),
        ("gemini", "settings.json", '{"experimental": {"autoMemory": true}}', "{}"),
    ],
)
def test_a_harness_with_a_memory_of_its_own_is_named(direct, harness, name, on, off):
    (folder := direct.home / f".{harness}").mkdir()
    for text in on, off:
        (folder / name).write_text(text)
        assert ("a memory of its own" in direct("setup", harness)) == (text == on)


def test_setup_ends_with_what_to_tell_the_agent(direct):
    assert "save my answers as notes." in direct("setup", "pi").splitlines()[-1]
    write_session("claude", direct.home, direct.home / "api", "2026-01-02", [{"user": "hello"}])
    *_, found, order = direct("setup", "pi").splitlines()
    assert "1 past session of claude" in found and "learn` and follow it" in order
