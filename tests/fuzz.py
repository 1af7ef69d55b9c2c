"""Coverage-guided fuzzing of the parsers. Needs atheris.

python -m tests.fuzz record|segment|protocol|import|formats [libFuzzer options]
"""

import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import atheris
import msgpack

with atheris.instrument_imports(include=["optmemd"]):
    from optmemd.commands.dispatch import prepare
    from optmemd.core import keys, records, text
    from optmemd.core.errors import MemoError
    from optmemd.frontends.daemon import protocol
    from optmemd.importers import archive, history, kinds, sources
    from optmemd.importers.drafting import Reader
    from optmemd.importers.files import File
    from optmemd.importers.splitting import notes_from
    from optmemd.repair import pieces
    from optmemd.sync import segments

    FORMATS = [kinds.format_of(kind) for kind in kinds.MODULES]  # loaded here, to be instrumented

CODEC = segments.Codec("memory")


def record(data):
    records.decode_summary(data[:288])
    assert keys.is_valid_body(keys.body_of(data[:320], 0))
    found = list(pieces.pieces_in(data.splitlines(keepends=True)))
    placed = list(pieces.placed(found, pieces.trusted_runs(found)))
    ids = [note_id for note_id, _ in placed if note_id is not None]
    assert ids == list(range(len(ids)))
    assert all(keys.is_valid_body(piece.body()) for piece in found)


def segment(data):
    """With a valid checksum too, or the fuzzer would never get past it."""
    for sealed in (data, b"OPTMEMSG\x01P" + CODEC._checksum(data) + data):
        with suppress(segments.BadSegment):
            CODEC.open(sealed)
    with suppress(segments.BadSegment):
        content = segments.parse_content(data)
        assert all(
            keys.body_of(records.encode_note(9, body), 9) == body for body, _ in content.notes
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
        for entry in history.parse_history(
            lambda: lines, lambda line: text.checked_line(line, 280)
        ).entries:
            assert entry.text and keys.is_valid_body(f"{entry.date} {entry.text}".encode())
    with suppress(MemoError):
        assert all(map(keys.is_valid_body, archive.parse_export(lines, text.refuse_secret).bodies))


def formats(data):
    """The first byte picks the reader, or leaves that open, and the second the file's name."""
    kind = ["", *kinds.MODULES][sum(data[:1]) % (len(FORMATS) + 1)]
    name = ["notes", "MEMORY.md", "notes.csv", "notes.json"][sum(data[1:2]) % 4]
    reader = Reader("2026-01-01", False, int)
    with ExitStack() as stack, suppress(MemoError):
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), name)
        path.write_bytes(data[2:])
        opened = sources.open_file(File(str(path), stack, int), kind, str)
        if isinstance(opened, sources.Source):
            reader.read_one(opened)
    for fact in reader.facts:
        for note in notes_from(fact.text, fact.subject, 280):
            assert text.checked_line(note, 280, allow_secret=True) == note
            assert keys.is_valid_body(f"{fact.date} {note}".encode())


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
TARGETS = {
    "record": (record, [b"".join(records.encode_note(n, b"2026-01-01 a") for n in range(3))]),
    "segment": (segment, [msgpack.packb(CONTENT), msgpack.packb(HEADER)]),
    "protocol": (request, [msgpack.packb(REQUEST)]),
    "import": (imported, [b'# T\n- 2026/03/02T09:30: a\n2026-01-01,"b"\n', EXPORT]),
    "formats": (formats, [bytes([k, k]) + s for k in range(len(FORMATS) + 1) for s in SOURCES]),
}

if __name__ == "__main__":
    target, seeds = TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], target)
        atheris.Fuzz()
