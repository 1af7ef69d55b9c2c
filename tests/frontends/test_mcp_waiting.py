import json
import time

import pytest

from optmemd.machine.lock import at_work, locked

pytest.importorskip("mcp")


def test_a_ping_is_answered_while_a_note_waits_for_the_lock(direct):
    server = direct.spawn(direct.command("mcp"), bufsize=0)

    def send(method, **fields):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode())
        server.stdin.write(b"\n")

    def receive():
        return json.loads(server.stdout.readline())

    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    send("initialize", id=0, params=hello)
    receive()
    send("notifications/initialized")
    lock = direct.store / ".lock"
    with locked(str(lock), 0), at_work(str(lock)):
        # Nothing shows when the note starts to wait, so the pings go on for a while.
        send("tools/call", id="note", params={"name": "note", "arguments": {"text": "patient"}})
        for number in range(1, 21):
            send("ping", id=number)
            assert receive() == {"jsonrpc": "2.0", "id": number, "result": {}}
            time.sleep(0.05)
        assert direct.texts() == []
    assert "Saved as #0." in receive()["result"]["content"][0]["text"]
