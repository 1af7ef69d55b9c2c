"""The page as one HTML file, and where a saved one goes."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterator
from graphlib import TopologicalSorter
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import TypedDict

from optmemd.core.errors import MemoError
from optmemd.machine import paths
from optmemd.memory.memory import Memory

_IMPORT = re.compile(r'^import [^;]*? from "[./\w]*/([\w-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


class Document:
    def __init__(self, is_live: bool) -> None:
        self._style, self._script = _asset("page.css"), _joined_modules()
        self.policy = "; ".join(
            [
                "default-src 'none'",
                f"style-src {_hash(self._style)}",
                f"script-src {_hash(self._script)}",
                "img-src data:",  # the icon
                "base-uri 'none'",
                "form-action 'none'",
                "require-trusted-types-for 'script'",
                *(["connect-src 'self'"] if is_live else []),
            ]
        )

    def chunks(self, data: object = None) -> Iterator[bytes]:
        """The page's bytes. Without `data`, the page asks its server."""
        before, after = (
            Template(part).substitute(policy=self.policy, style=self._style, script=self._script)
            for part in _asset("page.html").split("$data")
        )
        yield before.encode()
        # Without a "<", no note can close the element that holds it.
        text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        yield text.encode(errors="replace")
        yield after.encode()


def is_a_saved_page(start: bytes) -> bool:
    """Whether a file's first kilobyte is that of a page, as every release has written it."""
    signs = (b"content=\"default-src 'none'; style-src 'sha256-", b"<title>Memory</title>")
    return start.startswith(b"<!doctype html>") and all(sign in start for sign in signs)


def _joined_modules() -> str:
    """The scripts as one module with shared names, since a saved page can import nothing."""
    scripts = files("optmemd.page") / "scripts"
    modules = sorted([*scripts.iterdir(), *(scripts / "screens").iterdir()], key=str)
    sources = {each.name: each.read_text("utf-8") for each in modules if each.name.endswith(".js")}
    imports = {name: _IMPORT.findall(source) for name, source in sources.items()}
    joined = "".join(sources[name] for name in TopologicalSorter(imports).static_order())
    return _EXPORT.sub("", _IMPORT.sub("", joined))


def _asset(name: str) -> str:
    return files("optmemd.page").joinpath(name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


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
    in_store = paths.is_inside(path, memory.root or memory.path)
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
