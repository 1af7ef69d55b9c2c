"""The knowledge graph of the MCP reference memory server: a line for each entity or relation."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from optmemd.core.errors import MemoError
from optmemd.importers.input.rows import BadRow, Row, converted, first_keys, settings_in
from optmemd.importers.items import Found, Item, Place, Skip

MAX_LINE_CHARS = 16 << 20

_NAMES = ("memory.jsonl", "memory.json")
_SCRIPT_FOLDER = "node_modules/@modelcontextprotocol/server-memory/dist"
_NPM_HOMES = (".npm/_npx/*", ".nvm/versions/node/*/lib", ".npm-global/lib")
# The server's variable is seldom in the user's shell: its client sets it.
_CLIENT_SETTINGS = (
    ".claude.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".config/Claude/claude_desktop_config.json",
    "Library/Application Support/Claude/claude_desktop_config.json",
)


def recognises(path: Path) -> bool:
    """Whether it is the server's file. Never a folder: it often lies among other notes."""
    keys = first_keys(path)
    return "type" in keys and bool({"entityType", "relationType"} & keys)


def read(path: Path) -> Found:
    file = _file(path)
    understood = False
    with file.open(encoding="utf-8-sig", errors="surrogateescape") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS), ""), 1):
            place = Place(file, f"line {number}")
            if len(line) == MAX_LINE_CHARS:
                raise MemoError(f"{file}, line {number}: it is over 16 MiB. Split that entity.")
            if not line.strip():
                continue
            try:
                row = Row(place, json.loads(line.strip().lstrip("\ufeff")))
            except (ValueError, RecursionError):
                yield Skip(place, "its JSON is damaged or cut short")
            else:
                understood = understood or row.get("type") in ("entity", "relation")
                yield from converted([row], _items)
    if not understood and file.stat().st_size:
        raise MemoError(
            f"{file}: no line is a whole entity or relation. Give the file as the memory server "
            "wrote it, with one JSON object on each line."
        )


def usual_places() -> Iterator[Path]:
    home = Path.home()
    folders = [folder for npm in _NPM_HOMES for folder in home.glob(f"{npm}/{_SCRIPT_FOLDER}")]
    files = [_file(folder) for folder in folders]
    for name in filter(None, [os.environ.get("MEMORY_FILE_PATH"), *_configured(home)]):
        # A relative path counts from the server's script.
        files += [Path(name)] if os.path.isabs(name) else [folder / name for folder in folders]
    for file in dict.fromkeys(files):
        if os.path.isfile(file) and recognises(file):
            yield file


def _configured(home: Path) -> Iterator[str]:
    for name in _CLIENT_SETTINGS:
        servers = settings_in(home / name).part("mcpServers")
        for server in servers.names():
            yield servers.part(server).part("env").label("MEMORY_FILE_PATH")


def _file(path: Path) -> Path:
    return next((path / name for name in _NAMES if os.path.isfile(path / name)), path)


def _items(row: Row) -> Found:
    if row.get("type") == "entity":
        yield from _entity(row)
    elif row.get("type") == "relation":
        words = [row.text("from"), row.text("relationType").replace("_", " "), row.text("to")]
        if not all(words):
            raise BadRow("a relation that lacks an end or its type")
        yield Item(" ".join(words), row.place, date=row.date("createdAt"))
    else:
        raise BadRow("neither an entity nor a relation")


def _entity(row: Row) -> Found:
    name, kind, date = row.text("name"), row.text("entityType"), row.date("createdAt")
    observations = row.get("observations") or []
    if not name:
        raise BadRow("an entity without a name")
    if not isinstance(observations, list):
        raise BadRow("its 'observations' is not a list")
    if not observations:
        yield Item(kind, row.place, name, date) if kind else Skip(row.place, "only a name")
    for number, observation in enumerate(observations, 1):
        place = row.place._replace(spot=f"{row.place.spot}, observation {number}")
        if not isinstance(observation, str):
            yield Skip(place, "it is not text")
        elif observation.strip():
            yield Item(observation.strip(), place, f"{name} ({kind})" if kind else name, date)
