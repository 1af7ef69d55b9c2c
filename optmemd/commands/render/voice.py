"""How output tells the caller to run something."""

from typing import NamedTuple

from optmemd.commands.context import Request


class Voice(NamedTuple):
    request: Request

    @property
    def memo(self) -> str:
        """The client's path, safe to paste into a shell and still ending in its name."""
        folder, slash, name = self.request.memo.rpartition("/")
        if all(char.isalnum() or char in "/._-+@" for char in folder):
            return self.request.memo
        return "'" + folder.replace("'", "'\\''") + f"'{slash}{name}"

    def run(self, command: str) -> str:
        return f"Run: {self.memo} {command}"
