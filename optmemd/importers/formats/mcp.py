"""The knowledge graph of the MCP reference memory server: a line for each entity or relation."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from optmemd.core.errors import MemoError
from optmemd.importers.input.rows import (
    BadRow,
    Row,
    claude_state,
    converted,
    first_keys,
    settings_in,
)
from optmemd.importers.items import Found, Item, Place, ProjectHint, Skip

MAX_LINE_CHARS = 16 << 20

_NAMES = ("memory.jsonl", "memory.json")
_SCRIPT_FOLDER = "node_modules/@modelcontextprotocol/server-memory/dist"
_NPM_HOMES = (".npm/_npx/*", ".nvm/versions/node/*/lib", ".npm-global/lib")
# The server's variable is seldom in the user's shell: its client sets it.
_CLIENT_SETTINGS = (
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
    project = _project_of(file)
    for found in _read(file):
        yield found._replace(project=project) if isinstance(found, Item) else found


def _read(file: Path) -> Found:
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
    files = [*map(_file, _script_folders()), *(file for file, _ in _configured())]
    for file in dict.fromkeys(files):
        if os.path.isfile(file) and recognises(file):
            yield file


def _script_folders() -> list[Path]:
    return [folder for npm in _NPM_HOMES for folder in Path.home().glob(f"{npm}/{_SCRIPT_FOLDER}")]


def _configured() -> Iterator[tuple[Path, Path | None]]:
    """Each file that a server is given, with the folder of the project that has that server."""
    claude, folders = settings_in(claude_state()), _script_folders()
    clients = [claude, *(settings_in(Path.home() / name) for name in _CLIENT_SETTINGS)]
    owned: list[tuple[Row, Path | None]] = [(settings, None) for settings in clients]
    for root in (projects := claude.part("projects")).names():
        shared = settings_in(Path(root, ".mcp.json"))
        owned += [(projects.part(root), Path(root)), (shared, Path(root))]
    names: list[tuple[str, Path | None]] = [(os.environ.get("MEMORY_FILE_PATH", ""), None)]
    for settings, owner in owned:
        servers = settings.part("mcpServers")
        for server in map(servers.part, servers.names()):
            names.append((server.part("env").label("MEMORY_FILE_PATH"), owner))
    for name, owner in names:
        if os.path.isabs(name):
            yield Path(name), owner
        elif name:  # it counts from the server's script
            yield from ((folder / name, owner) for folder in folders)


def _project_of(file: Path) -> ProjectHint | None:
    """None unless only projects have its server. Whose a shared file is, only the user knows."""
    owners = {owner for each, owner in _configured() if each == file}
    roots = [owner for owner in owners if owner and owner != Path.home()]
    if not roots or len(roots) < len(owners):
        return None
    return ProjectHint(roots[0].name, roots[0]) if len(roots) == 1 else ProjectHint(file.stem)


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
