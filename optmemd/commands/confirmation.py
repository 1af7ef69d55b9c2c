"""Asks before a step that cannot be undone."""

import sys
from collections.abc import Sequence

from optmemd.core.errors import MemoError


def confirm(action: str, details: Sequence[str], command: str | None = None) -> None:
    """Returns if the user agrees. Without a terminal it refuses, and offers `command`."""
    shown = "".join(f"{line}\n" for line in details)
    if not (sys.stdin and sys.stdin.isatty()):
        end = f":\n{shown}" if shown else ". "
        raise MemoError(
            f"This would {action}{end}It cannot be undone. To confirm, add --yes.", command
        )
    print(f"{shown}{action[0].upper()}{action[1:]}, for good? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MemoError(f"Nothing was {action.split()[0]}d.")
