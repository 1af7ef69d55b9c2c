"""Coverage-guided fuzzing of the parsers. Needs atheris.

python -m tests.fuzz TARGET [libFuzzer options], with a name from TARGETS
"""

import json
import os
import re
import shutil
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import atheris
import msgpack

with atheris.instrument_imports(include=["optmemd"]):
    from optmemd.commands.dispatch import prepare
    from optmemd.core import records, text
    from optmemd.core.errors import MemoError
    from optmemd.frontends.daemon import protocol
    from optmemd.harnesses import guard, jsonedit, markdown
    from optmemd.importers import archive, sources
    from optmemd.importers.facts import Reader
    from optmemd.importers.formats import dated_lines
    from optmemd.importers.input.files import File
    from optmemd.projects import repository
    from optmemd.repair import pieces
    from optmemd.sync.format import segments
    from tests.support.inprocess import ok, run

    KINDS = (*sources.TOOLS, *sources.GENERAL, sources.LINES)
    FORMATS = list(map(sources.format_of, KINDS))  # loaded here, to be instrumented

CODEC = segments.Codec("memory")


def record(data):
    records.decode_summary(data[:288])
    assert records.is_valid_body(records.body_of(data[:320], 0))
    found = list(pieces.pieces_in(data.splitlines(keepends=True)))
    placed = list(pieces.placed(found, pieces.trusted_runs(found)))
    ids = [note_id for note_id, _ in placed if note_id is not None]
    assert ids == list(range(len(ids)))
    assert all(records.is_valid_body(piece.body()) for piece in found)


def segment(data):
    """With a valid checksum too, or the fuzzer would never get past it."""
    for sealed in (data, CODEC.wrap(data, 1), CODEC.wrap(data, 2)):
        with suppress(segments.BadSegment):
            CODEC.open(sealed)
    with suppress(segments.BadSegment):
        content = segments.parse_content(data, version=1 if data[:1] == b"\x93" else 2)
        assert all(
            records.body_of(records.encode_note(9, body), 9) == body for body, _ in content.notes
        )
        assert all(item.id for item in (*content.marks, *content.versions))


def request(data):
    frames = protocol.Frames()
    frames.feed(len(data).to_bytes(4, "big") + data)
    with suppress(protocol.ProtocolError):
        protocol.frame({"reply": repr(prepare(protocol.checked_request(frames.next())))})


def imported(data):
    lines = data.decode("utf-8", "surrogateescape").split("\n")
    with suppress(MemoError):
        for entry in dated_lines.parse_lines(
            lambda: lines, lambda line: text.checked_line(line, 280)
        ).entries:
            assert entry.text and records.is_valid_body(f"{entry.date} {entry.text}".encode())
    with suppress(MemoError):
        export = archive.parse_export(lines, text.refuse_secret)
        for each in [export.archive, *(its_archive for _, its_archive in export.projects)]:
            assert all(map(records.is_valid_body, each.bodies))


def formats(data):
    """The first byte picks the reader, or leaves that open, and the second the file's name."""
    kind = ["", *KINDS][sum(data[:1]) % (len(FORMATS) + 1)]
    name = ["notes", "MEMORY.md", "notes.csv", "notes.json"][sum(data[1:2]) % 4]
    reader = Reader("2026-01-01", False, int)
    with ExitStack() as stack, suppress(MemoError):
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), name)
        path.write_bytes(data[2:])
        opened = sources.open_file(File(str(path)), kind, str)
        if isinstance(opened, sources.Source):
            reader.read_one(opened)
    for fact in reader.facts:
        if len((note := fact.note).encode()) <= 280:
            assert text.checked_line(note, 280, allow_secret=True) == note
            assert records.is_valid_body(f"{fact.date} {note}".encode())


@cache
def furnished():
    """A store with a project and every kind of mark, in the scratch HOME."""
    store, shop = Path.home() / "store", Path.home() / "shop"
    store.mkdir(), shop.mkdir()
    for note in ("Deploys need the VPN.", "src/app.py is generated.", "Port 80.", "Port 81."):
        ok(store, "note", note), ok(store, "note", "--here", note, cwd=str(shop))
    for argv in (["amend", 3, "Port 82."], ["pin", 0], ["retract", 2], ["redact", 3, "--yes"]):
        ok(store, *argv)
    return store


def answered(store, *argv, **fields):
    reply = run(store, *argv, cwd=str(Path.home() / "shop"), **fields)
    assert "Internal error" not in reply.err, reply.err
    return reply


def event(data):
    for hook in ("prompt", "tool", "session-start"):
        reply = answered(furnished(), "hook", hook, stdin=data, readonly=True)
        assert (reply.code, reply.err) == (0, "")
    list(guard.memo_calls(data.decode(errors="replace")))


def query(data):
    words = data.decode("utf-8", "surrogateescape").split("\t")
    for command in ("search", "log", "show"):
        answered(furnished(), command, *words, readonly=True)


def side_file(data):
    """Four bytes pick one of a store's files and a span of it. The rest goes in its place."""
    store = Path.home() / "copy"
    shutil.rmtree(store, ignore_errors=True)
    shutil.copytree(furnished(), store)
    path = store / side_files()[sum(data[:1]) % len(side_files())]
    content = path.read_bytes()
    at = int.from_bytes(data[1:3]) % (len(content) + 1)
    path.write_bytes(content[:at] + data[4:] + content[at + sum(data[3:4]) % 32 :])
    for argv in (["wake", "--here"], ["show", 0], ["projects"], ["note", "New."], ["check"]):
        answered(store, *argv)
    assert b"Deploys need the VPN." in (store / "LOG.txt").read_bytes()


@cache
def side_files():
    """Those of our own formats, without the projects' copies of them."""
    found = [*furnished().glob("*"), *furnished().glob("projects/*")]
    ours = (p for p in found if p.is_file() and p.stat().st_size and p.suffix != ".db")
    return sorted(path.relative_to(furnished()) for path in ours if path.name != "LOG.txt")


def harness_file(data):
    content, path = data.decode(errors="replace"), ["hooks", "Start"]
    repository.remote_of(content)
    with suppress(ValueError):
        edited = jsonedit.with_item(content, path, "ours")
        assert "ours" in jsonedit.value_at(edited, path), edited
        removed = jsonedit.without_items(edited, path, lambda item: item == "ours")
        assert "ours" not in (jsonedit.value_at(removed, path) or [])
    with suppress(ValueError):
        once = markdown.with_block("ours", content)
        assert markdown.with_block("ours", once) == once
        if not re.search("optmem|memory", content, re.IGNORECASE):
            assert markdown.without_block(once).strip() == content.strip()


SOURCES = [
    b"---\nname: n\ndate: 2026-01-01\n---\n# T\n## 20 March 2026\n- a\n  - b\n",
    b"# T\n|a|b|\n|-|-|\n|1|2|\n\n```sh\nls\n```\n> quoted\n",
    b"# Task Group: g\napplies_to: cwd=/a; x\n## Task 1\n## Reusable knowledge\n- a [Task 1]\n",
    b"# Model Set Context\n1. [2025-05-02]. User likes tea\n",
    b'text,date,project\n"a\nb",20/03/2026 10:00Z,p\n',
    b'{"type":"entity","name":"n","entityType":"t","observations":["o"]}',
    b'{"results":[{"id":"1","memory":"m","created_at":"2026-01-01T00:00:00-08:00"}]}',
    b'{"sessions":[{"id":"s","project":"p","directory":"/a"}],"observations":[{"title":"t",'
    b'"content":"c","facts":"[]","created_at":"2026-01-01 00:00:00","created_at_epoch":1}]}',
]
EXPORT = b"""{"type":"optmem-export","version":1,"config":{}}
{"type":"note","id":0,"date":"2026-01-01","text":"a"}
{"type":"note","id":1,"date":"2026-01-01","text":"b"}
{"type":"amend","id":0,"by":1}
{"type":"summary","block":"0-1","text":"s"}
{"type":"end","notes":2}"""
CONTENT = [[[b"2026-01-01 a", 0]], [["pin", bytes(20), b"", 1]], [[bytes(16), "s", b"", b"", "m"]]]
HEADER = ["memory", "0" * 16, "m", 1, [0, 0, 0], [1, 1, 1], b"", b""]
REQUEST = {"protocol": 1, "argv": ["search", "-n", "3", "x"], "store": "/s", "today": "2026-01-01"}
EVENTS = [
    {"prompt": "deploy over the VPN", "session_id": "s", "cwd": "/"},
    {"tool_name": "Read", "tool_input": {"file_path": "src/app.py"}, "agent_id": "a"},
    {"tool_name": "Bash", "tool_input": {"command": "cat a; memo note x"}, "error": "no VPN"},
    {"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: src/app.py"}},
]
QUERIES = [b'"the vpn"\tdeploy*\t--since\t7d', b"--until\t2026-03\t--all", b"shop:0"]
HARNESS_FILES = [
    b'{"a": [1], // b\n"hooks": {"Start": [{}], /* c */ "d": "//"}}',
    b"# Mine\r\n\r\n## Memory\r\n\r\n```\r\n",
    b"ssh://git@host:22/a/b.git",
]
TARGETS = {
    "record": (record, [b"".join(records.encode_note(n, b"2026-01-01 a") for n in range(3))]),
    "segment": (segment, [msgpack.packb(CONTENT), msgpack.packb(HEADER)]),
    "protocol": (request, [msgpack.packb(REQUEST)]),
    "import": (imported, [b'# T\n- 2026/03/02T09:30: a\n2026-01-01,"b"\n', EXPORT]),
    "formats": (formats, [bytes([k, k]) + s for k in range(len(FORMATS) + 1) for s in SOURCES]),
    "event": (event, [json.dumps(each).encode() for each in EVENTS]),
    "query": (query, QUERIES),
    "side-file": (side_file, [bytes([n, 0, n * 7, 1]) + b"-9999" for n in range(32)]),
    "harness-file": (harness_file, HARNESS_FILES),
}

if __name__ == "__main__":
    target, seeds = TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ.update(HOME=home)
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], target)
        atheris.Fuzz()
