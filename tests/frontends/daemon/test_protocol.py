import contextlib
import os
import socket
import threading
import time

import pytest
import trio
import trio.testing
from hypothesis import given
from hypothesis import strategies as st

from optmemd.frontends.daemon import connections
from optmemd.frontends.daemon.protocol import Frames, ProtocolError, checked_request
from tests.support.wire import Wire, framed

pytestmark = pytest.mark.processes


@given(st.binary(max_size=60))
def test_garbage_parses_or_raises_the_one_error(body):
    frames = Frames()
    frames.feed(len(body).to_bytes(4, "big") + body)
    with pytest.raises(ProtocolError):
        checked_request(frames.next())


def test_frames_arrive_in_any_pieces():
    frames, messages = Frames(), []
    for byte in framed({"a": 1}) + framed({"b": "x" * 300}):
        frames.feed(bytes([byte]))
        messages.append(frames.next())
    assert list(filter(None, messages)) == [{"a": 1}, {"b": "x" * 300}]


def test_a_bad_request_is_refused_before_anything_runs(served):
    served.daemon_pid()
    for fields in [
        {"protocol": 2},
        {"protocol": True},
        {"op": "eval"},
        {"store": "relative"},
        {"today": "2026-01-01 x\n#9"},
        {"seen": -1},
        {"stdin": 5},
    ]:
        with Wire(served) as wire:
            assert wire.ask("note", "never", **fields)["status"] == "refused"
            assert wire.receive() is None
    with Wire(served) as wire:
        assert wire.ask("note", "late", expires=int(time.time() * 1000) - 1)["status"] == "expired"
        assert wire.ask("import", "/etc/passwd")["status"] == "direct"
        assert wire.ask("wake", unknown="ignored")["code"] == 0
    assert served.texts() == []


def test_bad_clients_affect_nobody_else(served):
    pid = served.daemon_pid()
    with contextlib.ExitStack() as stack:
        wires = [stack.enter_context(Wire(served)) for _ in range(4)]
        wires[0].socket.sendall(b"\xff" * 4)
        assert "at most" in wires[0].receive()["err"]
        wires[1].socket.sendall(b"\0\0\0\3\xc1\xc1\xc1")
        assert "not msgpack" in wires[1].receive()["err"]
        wires[2].socket.sendall(b"\0\0\1\0half")
        wires[3].socket.settimeout(0.3)
        with pytest.raises(TimeoutError):
            while True:
                wires[3].send("--help")  # and never reads, until every buffer is full
        for _ in range(connections.MAX_CONNECTIONS + 20):
            stack.enter_context(Wire(served))
        assert served("note", "private words") == "Saved as #0.\n"
        assert served.daemon_pid() == pid
    assert "private" not in (served.socket.parent / "daemon.log").read_text()


def test_a_reply_lost_after_the_commit_gets_the_same_id(served):
    served("note", "earlier")
    path, swallowed = str(served.root / "lossy.sock"), []

    def swallow_one_reply(listener):
        with listener.accept()[0] as client, Wire(served) as daemon:
            daemon.socket.sendall(client.recv(1 << 16))
            swallowed.append(daemon.receive())
            client.recv(1)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen()
        proxy = threading.Thread(target=swallow_one_reply, args=[listener])
        proxy.start()
        output = served("note", "once", env={"OPTMEM_SOCKET": path})
        proxy.join()
    assert swallowed[0]["out"][:12] == output[:12] == "Saved as #1."
    assert served.texts() == ["earlier", "once"]


def test_one_daemon_serves_more_stores_than_it_keeps_open(served):
    served.daemon_pid()
    stores = [served.root / str(number) for number in range(40)]
    with Wire(served) as wire:
        for round in range(2):
            for store in stores:
                store.mkdir(exist_ok=True)
                reply = wire.ask("note", store.name, store=str(store))
                assert reply["out"].startswith(f"Saved as #{round}.")


async def echo(message, send):
    return message


async def test_a_silent_client_is_dropped_after_the_idle_limit(autojump_clock):
    ours, theirs = trio.socket.socketpair()
    with theirs:
        await theirs.send(b"\0\0")
        await connections.Connections(echo).serve(ours)
        assert trio.current_time() == connections.IDLE_SECONDS
        assert await theirs.recv(1) == b""


async def test_another_user_gets_no_answer(monkeypatch, autojump_clock):
    ours, theirs = trio.socket.socketpair()
    with theirs:
        assert connections.peer_uid(ours) == os.getuid()
        monkeypatch.setattr(os, "getuid", lambda: 4242)
        await connections.Connections(echo).serve(ours)
        assert trio.current_time() == 0
        assert await theirs.recv(1) == b""
