"""Finds the notes about a file: bound to it by a glob, or with its path or one of its names."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple
from unicodedata import normalize

from optmem_client import home
from optmemd.core.errors import UnknownPlace
from optmemd.memory.triggers.bindings import bound_notes
from optmemd.projects.places import Place, place_of
from optmemd.retrieval.corpus import Candidate, Corpus
from optmemd.retrieval.hooks.names import Names, is_common, names_of
from optmemd.retrieval.hooks.subjects import Choice
from optmemd.retrieval.memories import key_of
from optmemd.retrieval.text.words import stems_of

_MOST_WITH_A_COMMON_NAME = 2  # such as index.ts: more mean several files
_MOST_WITH_A_NAME = 10  # a subject has fewer notes, so more mean that the name is not rare
_MOST_READ = 200
_MOST_PARTS = 24  # of a path that a note spells out
_PARTS = re.compile(r"[\W_]+")


class _File(NamedTuple):
    path: str  # through no linked folder
    inner_path: str  # from its checkout's top, or else from the session's folder
    has_root: bool  # it lies in a repository
    is_own: bool  # of the session's project, as far as can be told

    def composed(self) -> "_File":
        return self._replace(path=_composed(self.path), inner_path=_composed(self.inner_path))


def _composed(text: str) -> str:
    """The form in which names are compared. A Mac may keep an accent apart from its letter."""
    return normalize("NFC", text)


def notes_about(corpus: Corpus, files: Sequence[str], folder: str) -> list[Choice]:
    """The surest first. `folder` is the session's."""
    paths, own = [os.path.join(folder, file) for file in files], _place(folder)
    located = {path: _locate(path, own).composed() for path in paths}
    choices = list(_notes_bound_to(corpus, list(located.values())))
    choices += [choice for path in paths for choice in _notes_with_path(corpus, _composed(path))]
    for path, file in located.items():
        choices += _notes_with_names(corpus, names_of(path, file.inner_path), file)
    first: dict[int, Choice] = {}
    for choice in choices:
        first.setdefault(choice.key, choice)
    return list(first.values())


def _place(folder: str) -> Place | None:
    with suppress(UnknownPlace, OSError, ValueError):
        return place_of(folder)
    return None


def _locate(path: str, own: Place | None) -> _File:
    folder, name = os.path.split(path)
    if not (place := _place(folder)):
        return _File(path, name, has_root=False, is_own=False)
    path = os.path.join(place.folder, name)
    if place.repository:
        is_own = not own or not own.repository or own.root == place.root
        return _File(path, os.path.relpath(path, place.checkout), True, is_own)
    is_own = bool(own and not own.repository)
    is_below = own and is_own and not own.is_nowhere and path.startswith(f"{own.folder}/")
    return _File(
        path, os.path.relpath(path, own.folder) if own and is_below else name, False, is_own
    )


def _notes_bound_to(corpus: Corpus, files: Sequence[_File]) -> Iterator[Choice]:
    for position, memory in reversed(list(enumerate(corpus.memories))):
        for note_id, globs in bound_notes(memory, "files").items():
            if any(_matches(glob, file, bool(memory.root)) for glob in globs for file in files):
                yield Choice(key_of(position, note_id), frozenset())


def _matches(glob: str, file: _File, is_of_project: bool) -> bool:
    """As in .gitignore: a glob without a slash fits at any depth, and a folder has all below it."""
    if glob.startswith(("/", "~/")):
        absolute = _composed(os.path.realpath(os.path.expanduser(glob)))
        return _fits(absolute.split("/"), file.path.split("/"))
    if is_of_project and not file.is_own:
        return False
    parts = _composed(glob).removeprefix("./").rstrip("/").split("/")
    if not file.has_root:  # a plain folder's project may start anywhere above
        return _fits(["**", *parts], file.path.split("/"))
    return _fits(parts if "/" in glob.rstrip("/") else ["**", *parts], file.inner_path.split("/"))


def _fits(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """Whether the pattern's parts match the first of the path's."""
    reached = {0}  # how many of the path's parts may be used up
    for each in pattern:
        if each == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            rest = ((at, parts[at]) for at in reached if at < len(parts))
            reached = {at + 1 for at, part in rest if part == each or _is_like(part, each)}
    return bool(reached)


def _is_like(name: str, pattern: str) -> bool:
    before, _, rest = pattern.partition("{")
    options, _, after = rest.partition("}")
    return any(fnmatchcase(name, before + option + after) for option in options.split(","))


def _notes_with_names(corpus: Corpus, names: Names, file: _File) -> list[Choice]:
    """First by what it defines, then by its module, then by its package. Then the newest."""
    order = [*names.defined, names.module, names.package]
    stems = {name: frozenset(stems_of(_PARTS.sub(" ", name))) for name in order}
    corpus.weigh(frozenset().union(*stems.values()))
    known = {each for each in stems.values() if each and all(map(corpus.counts.get, each))}
    keys = {
        key_of(position, note_id)
        for position, lexicon in corpus.lexicons()
        if file.is_own or not lexicon.memory.root
        for each in known
        for note_id in lexicon.holders_with(each, (), _MOST_READ // 4)
    }
    users: dict[str, set[Candidate]] = {}
    for note in corpus.read(sorted(keys)):
        for name in names.used_by(note.text):
            users.setdefault(name, set()).update(corpus.read(note.standing))
    return [
        Choice(note.key, stems[name])
        for name in order
        if len(users.get(name, ())) <= _MOST_WITH_A_NAME
        for note in sorted(users.get(name, ()), key=lambda note: note.age, reverse=True)
    ]


def _notes_with_path(corpus: Corpus, path: str) -> list[Choice]:
    """By the end of its path. The longest match comes first, then the newest note."""
    name = os.path.basename(path := os.path.normpath(path))
    if not (stems := frozenset(stems_of(_PARTS.sub(" ", name)))):
        return []
    keys = [
        key_of(position, note_id)
        for position, lexicon in corpus.lexicons()
        for note_id in lexicon.holders_with(stems, (), _MOST_READ)
    ]
    found: dict[int, tuple[int, tuple[str, int]]] = {}
    for note in corpus.read(keys):
        if depth := _depth(note.text, path):
            for each in corpus.read(note.standing):
                found[each.key] = max((depth, each.age), found.get(each.key, (0, each.age)))
    bare = [key for key, (depth, _) in found.items() if depth == 1]
    most = _MOST_WITH_A_COMMON_NAME if is_common(name.partition(".")[0]) else _MOST_WITH_A_NAME
    if len(bare) > most or (name.isalpha() and name.islower()):
        found = {key: rank for key, rank in found.items() if key not in bare}
    return [Choice(key, stems) for key in sorted(found, key=found.__getitem__, reverse=True)]


def _depth(text: str, path: str) -> int:
    """How many of the path's last parts the text gives. 0 if it names no such file."""
    parts, text = path.split("/"), _composed(text)
    if parts[-1] not in text:
        return 0
    text = text.replace("~/", f"{_composed(home())}/")
    for depth in range(min(len(parts), _MOST_PARTS), 0, -1):
        end = "/".join(parts[-depth:])
        if end in text and re.search(rf"(?<![\w./-])(?:\./)?{re.escape(end)}(?![\w/-]|\.\w)", text):
            return depth
    return 0
