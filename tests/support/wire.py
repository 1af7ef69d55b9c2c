"""A client written from docs/protocol.md, on the real msgpack library."""

import socket

import msgpack


def framed(message):
    body = msgpack.packb(message)
    return len(body).to_bytes(4, "big") + body


class Wire:
    def __init__(self, machine):
        self.store = str(machine.store)
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        self.socket.connect(str(machine.socket))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, *argv, **fields):
        request = {"protocol": 1, "op": "run", "argv": argv, "store": self.store, **fields}
        self.socket.sendall(framed(request))

    def receive(self):
        """None once the daemon has hung up."""
        while header := self.socket.recv(4, socket.MSG_WAITALL):
            size, body = int.from_bytes(header, "big"), b""
            while len(body) < size:
                body += self.socket.recv(size - len(body))
            reply = msgpack.unpackb(body)
            if reply["status"] != "working":
                return reply
        return None

    def ask(self, *argv, **fields):
        self.send(*argv, **fields)
        return self.receive()
