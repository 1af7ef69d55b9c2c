import json
import re
import subprocess

import pytest

import optmem_client
from tests.support.machine import memory_lines
from tests.support.repositories import commit, git, repository, texts_of
from tests.support.transcripts import write_session

mcp = pytest.importorskip("mcp")


def connected(machine, *flags, cwd=None, roots=None, **options):
    async def list_roots(_):
        return mcp.types.ListRootsResult(roots=[{"uri": root.as_uri()} for root in roots])

    program, *arguments = map(str, machine.command("mcp", *flags))
    server = mcp.StdioServerParameters(
        command=program, args=arguments, env=machine.env, cwd=cwd or machine.root
    )
    return mcp.Client(server, list_roots_callback=None if roots is None else list_roots, **options)


async def text(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    assert "Run:" not in result.content[0].text
    return result.content[0].text


async def test_every_tool_through_the_official_client(memo):
    memo.fill(f"fact {number} ".ljust(250, "x") for number in range(100))
    async with connected(memo) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        reading = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
        assert (reading, tools.keys() - reading) == (
            {"wake", "search", "recall", "zoom", "log", "pins"},
            {"note", "nap", "cue", "amend", "replace", "review", "retract", "restore", "learn"},
        )
        assert all(len(tool.description) > 50 for tool in tools.values())

        wake = part = await text(client, "wake")
        while more := re.search(r"Call the wake tool with part=(\d+) and as_of=(\d+)", part):
            wake += "\n" + (
                part := await text(client, "wake", part=int(more[1]), as_of=int(more[2]))
            )
        assert len(memory_lines(wake)) == 96 and "part 2 of 2" in part and "You are awake." in part

        asked = json.loads(part.rpartition("Call the nap tool with summaries=")[2])
        saved = await text(client, "nap", summaries=dict.fromkeys(asked, "--help"))
        assert saved.count(" saved.") == len(asked) > 1
        assert (await text(client, "note", text="--json `$5`")).startswith("Saved as #100.")
        assert (await text(client, "amend", id=100, text="right")).startswith("Saved as #101.")
        assert "--json `$5` [replaced" in await text(client, "recall", regex="--json")
        assert "#101" in await text(client, "search", query="right", since="2020")
        assert "#0-1 --help" in await text(client, "zoom", block="0-3")
        refused = await client.call_tool("note", {"text": "x" * 300})
        assert refused.is_error and "Too long" in refused.content[0].text
        secret = "PGPASSWORD=hunter22"
        for tool, arguments in [
            ("note", {"text": secret}),
            ("nap", {"summaries": {"96-97": secret, "98-99": secret}}),
        ]:
            refusal = (await client.call_tool(tool, arguments)).content[0].text
            assert "reword" in refusal and "--allow-secret" not in refusal


async def test_the_tools_say_when_a_note_is_needed(direct):
    direct("note", "plain")
    async with connected(direct) as client:
        await text(client, "note", text="one", when="a; b", files=["*.tf"], before=["tf up"])
        await text(client, "amend", id=1, text="two", before=["none"])
        asked = json.loads((await text(client, "cue")).rpartition("with cues=")[2])
        assert "No note lacks" in await text(client, "cue", cues=dict.fromkeys(asked, "--c d"))
    assert [direct.json("show", n)["details"] for n in range(3)] == [
        {"when": "--c d"},
        {"when": "a; b", "files": "*.tf", "before": "tf up"},
        {"when": "a; b", "files": "*.tf"},
    ]


async def test_a_read_only_server_refuses_writes_and_asks_for_nothing(direct):
    direct.fill(f"fact {number} ".ljust(150, "x") for number in range(100))
    async with connected(direct, "--read-only") as client:
        assert "Compress" not in await text(client, "wake")
        for tool, arguments in [
            ("note", {"text": "x"}),
            ("nap", {}),
            ("amend", {"id": 1, "text": "x"}),
        ]:
            result = await client.call_tool(tool, arguments)
            assert result.is_error and "may only read" in result.content[0].text
    assert len(direct.texts()) == 100


@pytest.mark.parametrize(
    ("roots", "mode", "project"),
    [
        (["gone", "my äpi", "shop"], "auto", "my-äpi"),
        (["my äpi"], "legacy", "my-äpi"),
        ([], "legacy", "shop"),
        (None, "auto", "shop"),
    ],
)
async def test_the_project_comes_from_the_roots_or_else_the_folder(direct, roots, mode, project):
    repository(direct.root / "my äpi")
    shop, roots = repository(direct.root / "shop"), roots and [direct.root / r for r in roots]
    direct("note", "--here", "another's fact", cwd=repository(direct.root / "other"))
    async with connected(direct, cwd=shop, roots=roots, mode=mode) as client:
        assert (
            await text(client, "note", text="own fact", scope="here")
            == f"Saved as #{project}:0. This starts the project {project}."
        )
        assert await text(client, "note", text="user's fact") == "Saved as #0."
        assert "own fact" not in await text(client, "wake")
        for tool, arguments in [
            ("wake", {"scope": "here"}),
            ("search", {"query": "fact"}),
            ("recall", {"regex": "fact"}),
        ]:
            found = re.findall(r"(\S+) fact", await text(client, tool, **arguments))
            assert sorted(found) == ["own", "user's"], tool
        assert "another's" in await text(client, "recall", regex="fact", scope="all")
        assert "own fact" not in await text(client, "search", query="fact", scope="global")


@pytest.mark.parametrize("root", ["vscode-remote://ssh-remote+box/srv/api", "/srv/api"])
def test_a_root_that_is_no_file_uri_leaves_the_servers_folder(direct, root):
    """The official client would not send one."""
    server = subprocess.Popen(
        direct.command("mcp"),
        env=direct.env,
        cwd=repository(direct.root / "shop"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )

    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()

    def exchange(**message):
        send(**message)
        return json.loads(server.stdout.readline())

    with server:
        client = {"capabilities": {"roots": {}}, "clientInfo": {"name": "editor", "version": "1"}}
        exchange(id=1, method="initialize", params={"protocolVersion": "2025-06-18", **client})
        send(method="notifications/initialized")
        call = {"name": "note", "arguments": {"text": "a fact", "scope": "here"}}
        asked = exchange(id=2, method="tools/call", params=call)
        assert asked["method"] == "roots/list"
        answer = exchange(id=asked["id"], result={"roots": [{"uri": root}]})
    assert (
        answer["result"]["content"][0]["text"] == "Saved as #shop:0. This starts the project shop."
    )


async def test_a_folder_as_the_scope_stands_for_here(direct):
    api = repository(direct.root / "api")
    direct("note", "user's fact")
    async with connected(direct, cwd=repository(direct.root / "shop")) as client:
        saved = await text(client, "note", text="own fact", scope=str(api))
        assert saved == "Saved as #api:0. This starts the project api."
        for tool, arguments in [("wake", {}), ("search", {"query": "fact"})]:
            found = re.findall(r"(\S+) fact", await text(client, tool, scope=str(api), **arguments))
            assert sorted(found) == ["own", "user's"], tool
        refused = await client.call_tool("note", {"text": "x", "scope": f"{api}/gone"})
        assert refused.is_error and "not a folder" in refused.content[0].text


async def test_the_calls_that_a_projects_replies_name_can_be_made(direct):
    api = repository(direct.root / "api")
    direct.fill(f"global {number} ".ljust(250, "x") for number in range(8))
    history = "".join(f"2024-01-01 fact {number} {'x' * 250}\n" for number in range(128))
    direct("import", "-", "--here", stdin=history, cwd=api)
    async with connected(direct) as client:
        first = await text(client, "wake", scope="api")
        assert first.endswith('part=2 and as_of=128 and global_as_of=8 and scope="api".')
        await text(client, "note", text="later")
        last = await text(client, "wake", part=2, as_of=128, global_as_of=8, scope="api")
        assert "as of 136 notes" in last and "You are awake." in last

        request = await text(client, "nap", scope="api")
        asked = json.loads(request.rpartition("summaries=")[2])
        assert asked and all(block.startswith("api:") for block in asked)
        saved = await text(client, "nap", summaries=dict.fromkeys(asked, "gist"))
        assert saved.count(" saved.") == len(asked)
        await text(client, "nap", summaries={"0-1": "global gist"}, scope="api")
        assert "#0-1 global gist" in await text(client, "zoom", block="0-3")
        assert "#api:1 " in await text(client, "zoom", block="api:0-1")

        assert (await text(client, "amend", id="api:1", text="a")).startswith("Saved as #api:128.")
        assert (await text(client, "amend", id=1, text="b")).startswith("Saved as #9.")
        refused = await client.call_tool("note", {"text": "x", "scope": "apj"})
        assert refused.is_error and "Did you mean api?" in refused.content[0].text
    assert texts_of(direct, "--project", "api")[-1] == "a"


def arrays_in(schema):
    if isinstance(schema, dict) and schema.get("type") == "array":
        yield schema
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from arrays_in(part)


async def test_every_array_in_a_schema_has_items(direct):
    """OpenAI and Google refuse a request in which any tool has one without."""
    async with connected(direct) as client:
        tools = (await client.list_tools()).tools
        assert (await client.call_tool("review", {"fine": [[0, 1, 2, 3]]})).is_error
    arrays = list(arrays_in([[tool.input_schema, tool.output_schema] for tool in tools]))
    assert arrays and all(array.get("items") and "prefixItems" not in array for array in arrays)
    assert not any("caller" in tool.input_schema["properties"] for tool in tools)


@pytest.mark.parametrize(
    ("name", "variables", "mode"),
    [
        ("codex-mcp-client", {}, "auto"),
        ("codex-mcp-client", {}, "legacy"),
        ("a proxy", {"CLAUDECODE": "1", "CLAUDE_PROJECT_DIR": "/"}, "auto"),
    ],
)
async def test_an_agents_tools_mean_its_project(direct, name, variables, mode):
    api, info = repository(direct.root / "api"), mcp.types.Implementation(name=name, version="1")
    direct.fill(["Staging is Postgres 14.", "Staging is Postgres 16."])
    direct("config", "PART_LINES=1")
    direct.env |= variables
    async with connected(direct, roots=[api], client_info=info, mode=mode) as client:
        assert await text(client, "note", text="not set up") == "Saved as #2."
        direct("setup", "claude", "--no-meaning")
        direct("setup", "codex", env={"CODEX_HOME": str(direct.root / "unknown to the server")})
        assert "Nothing to review." in await text(client, "review")
        assert re.match(r'Saved as #api:0\..*"global"', await text(client, "note", text="own fact"))
        assert await text(client, "note", text="user's fact", scope="global") == "Saved as #3."
        assert "part 1 of 5" in await text(client, "wake")
        assert "own fact\n1 note." in await text(client, "log")
        for tool in ("wake", "log", "review"):
            assert (await text(client, tool, scope="global")).endswith(' and scope="global".')
        beyond = await client.call_tool("zoom", {"block": "64-65"})
        assert beyond.content[0].text.endswith('Call the wake tool with scope="global".')
        for tool, ids in [("review", {"replace": [[0, 1]]}), ("amend", {"id": 0, "text": "x"})]:
            refused = await client.call_tool(tool, ids)
            assert refused.is_error and "global:0" in refused.content[0].text
        assert "#1 replaces #0." in await text(client, "review", replace=[[0, 1]], scope="global")


async def test_only_an_agents_default_needs_the_roots(direct):
    async def fail(_):
        return mcp.types.ErrorData(code=-32603, message="no roots today")

    program, *arguments = map(str, direct.command("mcp"))
    env = direct.env | {"CLAUDECODE": "1"}
    server = mcp.StdioServerParameters(command=program, args=arguments, env=env, cwd=direct.home)
    async with mcp.Client(server, list_roots_callback=fail, mode="legacy") as client:
        assert await text(client, "note", text="not set up") == "Saved as #0."
        direct("setup", "claude", "--no-meaning")
        with pytest.raises(mcp.MCPError, match="no roots today"):
            await client.call_tool("note", {"text": "of an unknown project"})
    assert direct.texts() == ["not set up"]


def test_a_harness_can_import_the_client(served, monkeypatch):
    monkeypatch.setenv("HOME", str(served.home))
    served.daemon_pid()
    assert optmem_client.run(["note", "--", "from Python"]) == (0, "Saved as #0.\n", "")
    assert optmem_client.run(["note", "x"], readonly=True)[0] == 1
    assert json.loads(optmem_client.run(["wake", "--json"])[1])["lines"][0]["text"] == "from Python"


async def test_the_tools_keep_a_projects_facts_current(direct, tmp_path):
    shop, here = repository(tmp_path / "shop"), {"scope": "here"}
    async with connected(direct, cwd=shop) as client:
        await text(client, "note", text="The staging database is Postgres 14.", **here)
        hint = await text(client, "note", text="The staging database is Postgres 16.", **here)
        assert 'Call the replace tool with old="shop:0" and new="shop:1".' in hint
        assert "replaces #shop:0" in await text(client, "replace", old="shop:0", new="shop:1")
        await text(client, "restore", id="shop:0")
        assert 'and scope="shop".' in await text(client, "review", **here)
        assert "Nothing to review" in await text(client, "review", fine=[["shop:0", "shop:1"]])
        await text(client, "note", text="No deploys.", pin=True, until="2999-01-01", **here)
        assert "No deploys. [until 2999-01-01] [pinned]" in await text(client, "pins")
        assert "3 notes." in await text(client, "log", since="7d", **here)


async def test_marked_notes_are_mended_with_tools(direct, tmp_path):
    code = repository(tmp_path / "api")
    (code / "old.py").write_text("pass\n")
    git(code, "add", "."), commit(code)
    for fact in "We once had old.py.", "Run old.py nightly.":
        direct("note", "--here", fact, cwd=code)
    git(code, "rm", "old.py"), commit(code)
    async with connected(direct, roots=[code]) as client:
        listed = await text(client, "review", scope="here")
        assert "nightly. [gone: old.py]" in listed
        assert 'Call the retract tool with id="api:1"' in listed and 'keep=["api:0"]' in listed
        assert "Retracted #api:1." in await text(client, "retract", id="api:1")
        assert "Nothing to review." in await text(client, "review", keep=["api:0"])


async def test_a_client_is_a_session_in_the_stats(memo):
    async with connected(memo) as client:
        woken = await text(client, "wake")
        await text(client, "note", text="Staging uses Postgres 16.")
        await text(client, "search", query="staging")
        await text(client, "review")
    stats = memo.json("stats")
    counts = ("sessions", "sessions_without_notes", "notes_saved", "upkeep_calls")
    assert [stats["total"][name] for name in counts] == [1, 0, 1, 1]
    assert stats["total"]["tokens"]["wake"] == round(len(f"{woken}\n") / 4)
    assert [each["times"] for each in stats["most_recalled"]] == [1]


async def test_an_agent_learns_from_past_sessions_with_tools(direct):
    api, rule = repository(direct.root / "api"), "No, never touch docs/ in a bugfix."
    write_session("pi", direct.home, api, "2026-03-04", [{"user": rule}])
    async with connected(direct, roots=[api]) as client:
        batch = await text(client, "learn")
        await text(
            client, "note", text="Bugfixes leave docs/ alone.", date="2026-03-04", scope="here"
        )
        after = re.search(r'Call the learn tool with after="(\w+)"', batch)[1]
        assert rule in batch and (await text(client, "learn", after=after)).startswith("Done")
    assert "#api:0 2026-03-04 Bugfixes" in direct("wake", "--project", "api")
