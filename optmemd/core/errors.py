"""Failures that are reported to the user as a message."""

import errno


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


class UnknownPlace(MemoError):
    """A folder's project cannot be told, so no wider memory may stand in for it."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"This folder's project cannot be told. {cause} Or name a memory with --project NAME "
            "or --global."
        )


class Unavailable(MemoError):
    """Says why there is no daemon to talk to."""


class Expired(Exception):
    """The caller has stopped waiting, and may have run the command itself."""


def explained(error: MemoError | OSError, folder: str) -> MemoError:
    """The failure in words, with what to do. `folder` is the one that was being worked on."""
    if isinstance(error, MemoError):
        return error
    path = str(error.filename or folder)
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        closed = folder if path.startswith(folder) else path.rpartition("/")[0]
        return MemoError(
            f"{path}: {error.strerror}. Make the folder {closed} writable; in a sandbox, add it "
            "to the writable folders."
        )
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return MemoError(f"No space to write {path}: {error.strerror}. Free some and try again.")
    return MemoError(f"{path}: {error.strerror or error}. Check the path and try again.")
