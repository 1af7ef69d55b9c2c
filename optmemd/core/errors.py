"""Failures that are reported to the user as a message."""


class MemoError(Exception):
    """Says what happened. `run` is the memo command, without the program, that helps."""

    def __init__(self, message: str, run: str | None = None) -> None:
        super().__init__(message)
        self.run = run


class Damaged(MemoError):
    """A file of the store must be repaired before it is written."""

    def __init__(self, message: str) -> None:
        super().__init__(message, run="check --repair")


class Busy(MemoError):
    """Another process held a lock for too long."""
