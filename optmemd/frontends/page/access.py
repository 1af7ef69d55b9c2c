"""Who may talk to the page's server: its owner, from its own page."""

import os
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress

_TICKET_SECONDS = 120


class Access:
    def __init__(self, port: int) -> None:
        self.token = secrets.token_urlsafe(32)
        self.port = port
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._ticket, self._ticket_expires = "", 0.0

    def is_from_our_page(self, headers: Mapping[str, str]) -> bool:
        """Whether origin and host are ours. After DNS rebinding, the host is the other site's."""
        host = headers.get("host")
        return host in self._hosts and headers.get("origin") in (None, f"http://{host}")

    def has_token(self, headers: Mapping[str, str]) -> bool:
        return _are_equal(headers.get("authorization", ""), f"Bearer {self.token}")

    def new_ticket(self) -> str:
        """A code for one use. It goes in the browser's command line, which every user can read."""
        self._ticket = secrets.token_urlsafe(32)
        self._ticket_expires = time.monotonic() + _TICKET_SECONDS
        return self._ticket

    def redeem(self, ticket: str, client_port: int) -> bool:
        is_valid = time.monotonic() < self._ticket_expires and _are_equal(ticket, self._ticket)
        if not is_valid or _is_another_users(client_port):
            return False
        self._ticket_expires = 0.0
        return True


def _are_equal(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), expected.encode())


def _is_another_users(client_port: int) -> bool:
    """Whether another user owns the connection from that port. Only Linux tells."""
    with suppress(OSError), open("/proc/net/tcp") as connections:
        for fields in map(str.split, connections):
            is_established = fields[3] == "01"
            if fields[1].endswith(f":{client_port:04X}") and is_established:
                return int(fields[7]) != os.getuid()
    return False
