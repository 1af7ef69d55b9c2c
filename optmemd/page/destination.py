"""Where a saved page goes."""

import os
from typing import TypedDict

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.memory.memory import Memory
from optmemd.page.document import is_a_saved_page


class Viewed(TypedDict):
    path: str | None  # None if the page was served, or went to stdout
    memories: int
    holds: list[str]  # the names of the memories in a saved page


def default_path(memory: Memory, has_all: bool) -> str:
    """Where a redaction in any of the page's memories reaches it."""
    cache = paths.store_cache(memory.path)
    path = f"{cache}/view.html"
    if has_all or memory.project:
        path = f"{paths.pages()}/{os.path.basename(cache)}.html"
    memory.disk.make_folder(os.path.dirname(path))
    return path


def chosen_path(memory: Memory, output: str) -> str:
    if output.endswith("/") or os.path.isdir(output):
        output = os.path.join(output, f"{memory.project or 'memory'}.html")
    path = os.path.realpath(output)
    in_store = path.startswith(os.path.realpath(memory.root or memory.path) + "/")
    if in_store or os.path.exists(path) and not os.path.isfile(path):
        raise MemoError(f"{path} is in the store, or is not a file. Choose another --output.")
    if not os.path.isdir(os.path.dirname(path)):
        raise MemoError(f"{os.path.dirname(path)} does not exist. Choose another --output.")
    if os.path.exists(path):
        with open(path, "rb") as file:
            start = file.read(1024)
        if start and not is_a_saved_page(start):
            raise MemoError(
                f"{path} exists, and is not a page that view wrote. Delete it first, or choose "
                "another --output."
            )
    return path
