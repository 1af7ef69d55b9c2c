"""Joins the page's parts into one file that may load nothing and run only its own script."""

import json
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from string import Template

from optmemd.view.data import PageData


def page(data: PageData) -> Iterator[bytes]:
    html, style, script = (
        files("optmemd.view").joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}"
    before, after = (
        Template(part).substitute(policy=policy, style=style, script=script)
        for part in html.split("$data")
    )
    yield before.encode()
    # Without a "<", no note can close the element that holds it.
    yield (
        json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c").encode()
    )
    yield after.encode()


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
