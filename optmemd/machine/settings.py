"""settings.toml: this machine's settings. Nothing in a store or a sync folder can change them."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

from optmemd.core.errors import MemoError
from optmemd.core.text import is_number, quoted
from optmemd.machine import paths
from optmemd.machine.disk import Disk, Signature, signature
from optmemd.machine.lock import locked

FORMAT_VERSION = 1
_PLAIN_URL = r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[^\s@?#]*)?"
_WITH_VARIABLES = ("daemon", "search", "summarizer")

Value = str | int | bool


class Setting(NamedTuple):
    default: Value
    description: str
    choices: tuple[str, ...] = ()
    bounds: tuple[int, int] = (1, 1_000_000)


SETTINGS = {
    "naps": Setting("batch", "batch: ask rarely; eager: as the original does", ("batch", "eager")),
    "summarizer.backend": Setting(
        "auto",
        "auto, openai, anthropic, command or off",
        ("auto", "openai", "anthropic", "command", "off"),
    ),
    "summarizer.url": Setting("", "base URL of the endpoint, such as http://localhost:11434/v1"),
    "summarizer.model": Setting("", "the model's name"),
    "summarizer.command": Setting("", "claude, codex, or a shell command that reads stdin"),
    "summarizer.key_env": Setting("", "name of the variable that holds the API key"),
    "summarizer.key_file": Setting("", "a 0600 file that holds the API key"),
    "summarizer.daily_calls": Setting(500, "most calls in a day", bounds=(0, 10_000_000)),
    "summarizer.concurrency": Setting(2, "most calls at once", bounds=(1, 32)),
    "summarizer.timeout_seconds": Setting(120, "time for one call", bounds=(1, 900)),
    "summarizer.max_tokens": Setting(1024, "tokens for one answer, reasoning included"),
    "summarizer.cues": Setting(True, "also write the cues that notes lack, after the summaries"),
    "summarizer.turn_seconds": Setting(120, "with sync, the wait for another machine's summary"),
    "search.semantic": Setting(False, "search by meaning too; needs optmemd[semantic]"),
    "search.model": Setting("auto", "auto: by the notes' language; a Hugging Face name; a folder"),
    "hooks.prompt": Setting(True, "add the notes that bear on each prompt"),
    "hooks.errors": Setting(True, "add a note that explains a failed command"),
    "hooks.files": Setting(True, "add the notes about a file that is read or edited"),
    "hooks.reminders": Setting(True, "ask the agent, now and then, whether to save a note"),
    "hooks.commands": Setting(True, "hold a note in front of the command that its --before names"),
    "daemon.idle_seconds": Setting(1800, "idle time after which a self-started daemon exits"),
}


class SyncLink(NamedTuple):
    folder: str
    memory: str
    encrypted: bool


class Settings(NamedTuple):
    values: Mapping[str, Value]
    links: Mapping[str, SyncLink] = {}  # by the real path of the store
    problem: MemoError | None = None  # what is wrong with the file; defaults fill in for it

    def link(self, store: str) -> SyncLink | None:
        if not self.links:
            return None
        spelt_otherwise = (link for path, link in self.links.items() if paths.is_same(path, store))
        return self.links.get(os.path.realpath(store)) or next(spelt_otherwise, None)

    @property
    def summarizer_backend(self) -> str | None:
        backend, url = self.text("summarizer.backend"), self.text("summarizer.url")
        if backend != "auto":
            return None if backend == "off" else backend
        if self.text("summarizer.command"):
            return "command"
        is_anthropic = "//api.anthropic.com" in url or url.endswith("/messages")
        return ("anthropic" if is_anthropic else "openai") if url else None

    def section(self, name: str) -> tuple[tuple[str, Value], ...]:
        return tuple(sorted(item for item in self.values.items() if item[0].startswith(name)))

    def variables(self, part: str) -> dict[str, str]:
        prefix = f"{part}.env."
        return {key.removeprefix(prefix): str(value) for key, value in self.section(prefix)}

    def text(self, key: str) -> str:
        return str(self.values.get(key, SETTINGS[key].default))

    def flag(self, key: str) -> bool:
        return bool(self.number(key))

    def number(self, key: str) -> int:
        return int(self.values.get(key, SETTINGS[key].default))


def load_settings() -> Settings:
    """Never fails: a typo in the file must not stop a note or a wake."""
    return _load(files_signature())


def is_eager() -> bool:
    return _is_eager(files_signature())


@lru_cache(maxsize=1)
def _is_eager(files: tuple[tuple[str, Signature | None], ...]) -> bool:
    """Every wake asks, so the TOML reader is loaded only if the answer can be yes."""
    with suppress(OSError, ValueError):
        return "eager" in _read(paths.settings()) and _load(files).text("naps") == "eager"
    return False


def files_signature() -> tuple[tuple[str, Signature | None], ...]:
    """Changes whenever the settings do."""
    return tuple((path, signature(path)) for path in (paths.variables(), paths.settings()))


def is_variable(key: str) -> bool:
    part, _, name = key.partition(".env.")
    return part in _WITH_VARIABLES and name.isascii() and name.isidentifier()


def parse_assignment(assignment: str) -> tuple[str, Value | None]:
    """`key=value`, or `key=` for the default."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise MemoError(f"{quoted(assignment)} is not of the form key=value.", "settings")
    default = _setting(key).default
    if not text:
        return key, None
    value: Value = text
    if isinstance(default, bool):
        value = {"true": True, "false": False}.get(text.lower(), text)
    elif isinstance(default, int) and is_number(text):
        value = int(text)
    return key, _checked(key, value)


def change_settings(changes: Mapping[str, Value | None]) -> None:
    _rewrite(partial(_assign, changes))


def _assign(changes: Mapping[str, Value | None], document: Any) -> None:
    for key, value in changes.items():
        *sections, name = key.split(".")
        table = document
        for section in sections:
            table = table.setdefault(section, {})
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value


def change_link(store: str, link: SyncLink | None) -> None:
    def edit(document: Any) -> None:
        links = document.setdefault("sync", {})
        names = [name for name in links if paths.is_same(_real(name), _real(store))]
        for name in names:
            del links[name]
        if link:
            name = _portable(names[0] if names else store)
            links[name] = link._replace(folder=_portable(link.folder))._asdict()

    _rewrite(edit)


def _real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _portable(path: str) -> str:
    """So that a home folder still syncs when it is copied to another place."""
    path, home = _real(path), _real("~")
    return "~" + path.removeprefix(home) if path.startswith(f"{home}/") else path


def _links(table: Any) -> dict[str, SyncLink]:
    try:
        return {
            _real(store): SyncLink(_real(link["folder"]), str(link["memory"]), link["encrypted"])
            for store, link in table.items()
        }
    except (AttributeError, LookupError, TypeError):
        raise MemoError("A [sync] table lacks folder, memory or encrypted.") from None


def _rewrite(edit: Callable[[Any], None]) -> None:
    """Changes the file, keeping its comments and layout, and a link to it."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    disk, path = Disk(), paths.settings()
    disk.make_folder(paths.base())
    with locked(f"{paths.base()}/.settings.lock", 5):
        try:
            document = tomlkit.parse(_read(path) if os.path.exists(path) else "")
            _require_known_version(document.setdefault("version", FORMAT_VERSION))
            has_migrated = _migrate_variables(document)
            edit(document)
        except (TOMLKitError, MemoError, ValueError, TypeError, AttributeError) as error:
            raise MemoError(f"{path}: {error} Correct the file, or delete it.") from None
        disk.publish(os.path.realpath(path), [tomlkit.dumps(document).encode()])
        if has_migrated:
            disk.remove(paths.variables())
            disk.sync_folder(paths.base())


def _migrate_variables(document: Any) -> bool:
    """Adds the settings of environment.toml, which counts until then. One with a mistake stays."""
    try:
        old = {key: _checked(key, value) for key, value in _flattened(_parsed(paths.variables()))}
    except (OSError, ValueError, MemoError):
        return False
    present = dict(_flattened(document.unwrap()))
    _assign({key: value for key, value in old.items() if key not in present}, document)
    return True


@lru_cache(maxsize=1)
def _load(files: tuple[tuple[str, Signature | None], ...]) -> Settings:
    values: dict[str, Value] = {}
    links: dict[str, SyncLink] = {}
    mistakes: list[tuple[bool, str]] = []  # whether it may concern the summarizer, and what it is
    for path in [path for path, found in files if found]:
        try:
            document = _parsed(path)
            links |= _links(document.pop("sync", {}))
        except (OSError, ValueError, MemoError) as error:
            ignored = f"{path} is ignored until you correct it: {error}"
            if path == paths.settings():
                return Settings({}, problem=MemoError(ignored))
            mistakes.append((True, ignored))
            continue
        for key, value in _flattened(document):
            try:
                values[key] = _checked(key, value)
            except MemoError as error:
                mistakes.append((_may_concern_summarizer(key), f"{path}: {error}"))
    if not mistakes:
        return Settings(values, links)
    concerns_summarizer, problem = max(mistakes)
    if concerns_summarizer:  # the line that we cannot read may be the one that keeps notes here
        values["summarizer.backend"] = "off"
        problem += " The summarizer is off meanwhile."
    return Settings(values, links, MemoError(problem))


def _parsed(path: str) -> dict[str, Any]:
    if not (text := _read(path)):
        return {}
    import tomllib

    document = tomllib.loads(text)
    _require_known_version(document.pop("version", FORMAT_VERSION))
    return document


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, entry in table.items():
        if isinstance(entry, dict) and prefix + name not in SETTINGS:
            yield from _flattened(entry, f"{prefix}{name}.")
        else:
            yield prefix + name, entry


def _may_concern_summarizer(key: str) -> bool:
    """Also if its table is misspelt, or its line has strayed into another."""
    key = key.lower()
    has_strayed = key not in SETTINGS and f"summarizer.{key.rpartition('.')[2]}" in SETTINGS
    return has_strayed or key.startswith(("sum", "daemon.env"))


def _read(path: str) -> str:
    with open(path, encoding="utf-8-sig") as file:
        return file.read()


def _require_known_version(version: object) -> None:
    if str(version) != str(FORMAT_VERSION):
        raise MemoError(f"Its version is not {FORMAT_VERSION}. Upgrade optmemd.")


def _setting(key: str) -> Setting:
    if is_variable(key):
        return Setting("", "a variable")
    if key not in SETTINGS:
        hint = "config" if key.isupper() else "settings"
        raise MemoError(f"There is no setting {quoted(key)}.", hint)
    return SETTINGS[key]


def _is_plain_url(text: str) -> bool:
    import re

    return bool(re.fullmatch(_PLAIN_URL, text))


def _checked(key: str, value: object) -> Value:
    default, _, choices, (lowest, highest) = _setting(key)
    if isinstance(default, bool):
        if isinstance(value, bool):
            return value
        raise MemoError(f"{key} must be true or false.")
    if isinstance(default, int):
        if type(value) is int and lowest <= value <= highest:
            return value
        raise MemoError(f"{key} must be a whole number from {lowest} to {highest}.")
    if not isinstance(value, str) or not value.isprintable():
        raise MemoError(f"{key} must be one line of text.")
    if choices and value not in choices:
        raise MemoError(f"{key} must be one of {', '.join(choices)}.")
    if key == "summarizer.url" and value and not _is_plain_url(value):
        raise MemoError(f"{key} must be a plain http(s):// URL. Keys go in summarizer.key_file.")
    if key == "summarizer.key_env" and value and not (value.isidentifier() and value.isupper()):
        raise MemoError(f"{key} takes the name of a variable, such as OPENAI_API_KEY, not the key.")
    if key == "summarizer.key_file" and value and not value.startswith(("/", "~")):
        raise MemoError(f"{key} takes the file's absolute path.")
    return value
