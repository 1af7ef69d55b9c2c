import json
import re

import pytest

import optmem_client
from tests.support.machine import memory_lines

mcp = pytest.importorskip("mcp")


def connected(machine, *flags):
    program, *arguments = map(str, machine.command("mcp", *flags))
    return mcp.Client(mcp.StdioServerParameters(command=program, args=arguments, env=machine.env))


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
            {"wake", "search", "recall", "zoom"},
            {"note", "nap", "amend"},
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


def test_a_harness_can_import_the_client(served, monkeypatch):
    monkeypatch.setenv("HOME", str(served.home))
    served.daemon_pid()
    assert optmem_client.run(["note", "--", "from Python"]) == (0, "Saved as #0.\n", "")
    assert optmem_client.run(["note", "x"], readonly=True)[0] == 1
    assert json.loads(optmem_client.run(["wake", "--json"])[1])["lines"][0]["text"] == "from Python"
