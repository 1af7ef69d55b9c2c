"""The wire format, without any I/O. docs/protocol.md is the contract."""

import re
import time
from typing import Any

import msgpack

from optmem_client import MAX_REQUEST_BYTES, PROTOCOL
from optmemd.commands.context import Request

MAX_ARGUMENTS = 256
_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])", re.ASCII)
_FIELD_TYPES: dict[str, type] = {
    "argv": list,
    "store": str,
    "today": str,
    "memo": str,
    "seen": int,
    "expires": int,
    "stdin": bytes,
    "readonly": bool,
    "caller": str,
    "voice": str,
    "cwd": str,
    "project_seen": str,
    "harness": str,
    "agent": bool,
    "terminal": bool,
}


class ProtocolError(Exception):
    """The peer's fault. The message never repeats what was sent."""


def frame(message: dict[str, Any]) -> bytes:
    body: bytes = msgpack.packb(message, unicode_errors="surrogateescape")
    return len(body).to_bytes(4, "big") + body


class Frames:
    """Turns received bytes into messages."""

    def __init__(self, limit: int = MAX_REQUEST_BYTES) -> None:
        self._limit = limit
        self._buffer = bytearray()

    def feed(self, data: bytes | bytearray) -> None:
        self._buffer += data

    def next(self) -> dict[str, Any] | None:
        """The next message, or None until a whole one has arrived."""
        if len(self._buffer) < 4:
            return None
        end = 4 + int.from_bytes(self._buffer[:4], "big")
        if end - 4 > self._limit:
            raise ProtocolError(f"a message may have at most {self._limit} bytes")
        if len(self._buffer) < end:
            return None
        body = self._buffer[4:end]
        del self._buffer[:end]
        try:
            message = msgpack.unpackb(body, unicode_errors="surrogateescape")
        except (ValueError, TypeError, OverflowError, msgpack.UnpackException):
            raise ProtocolError("the message is not msgpack") from None
        if not isinstance(message, dict):
            raise ProtocolError("a message must be a map")
        return message


def checked_request(message: dict[str, Any]) -> Request:
    """The request in a message. Unknown fields are ignored, so that later clients can add some."""
    if type(message.get("protocol")) is not int or message["protocol"] != PROTOCOL:
        raise ProtocolError(f"this daemon speaks protocol {PROTOCOL}")
    fields: dict[str, Any] = {}
    for name, expected in _FIELD_TYPES.items():
        if (value := message.get(name)) is not None:
            if type(value) is not expected:
                raise ProtocolError(f"{name} must be of type {expected.__name__}")
            fields[name] = value
    argv, store = fields.get("argv"), fields.get("store", "")
    if argv is None or len(argv) > MAX_ARGUMENTS or any(type(word) is not str for word in argv):
        raise ProtocolError(f"argv must be a list of at most {MAX_ARGUMENTS} strings")
    if not store.startswith("/") or "\0" in store:
        raise ProtocolError("store must be an absolute path")
    if fields.get("cwd", "/")[:1] not in ("/", "") or "\0" in fields.get("cwd", ""):
        raise ProtocolError("cwd must be an absolute path")
    if "today" not in fields:
        fields["today"] = time.strftime("%Y-%m-%d")
    if not _DATE.fullmatch(fields["today"]):
        raise ProtocolError("today must be YYYY-MM-DD")
    if fields.get("seen", 0) < 0:
        raise ProtocolError("seen must not be negative")
    return Request(**fields)
