"""Whoever asks something of a memory."""

import time
from typing import NamedTuple

from optmemd.core.errors import Expired


class Session(NamedTuple):
    name: str = ""  # a harness's id for the session, or else a process id or a folder
    today: str = ""
    seen: int | None = None  # notes in the log when the request was first made
    expires: int | None = None  # Unix time in milliseconds after which a write must not start
    readonly: bool = False
    memo_bytes: int = 200  # of the path to memo in a request's last line
    is_person: bool = False  # on the page. They are asked for no summary, and leave no hints

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires / 1000 <= time.time()

    def require_waiting(self) -> None:
        """Raises if the caller has given up, and may have run the command itself."""
        if self.has_expired:
            raise Expired
