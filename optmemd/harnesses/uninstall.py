"""Undoes every setup, of any release, store and folder.

Taking our entries out does not always give back a file's bytes: an empty list goes with them, and
a pasted block was replaced. So a file that is otherwise unchanged gets the text of its backup.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import compress
from typing import NamedTuple

from optmem_client import absolute
from optmemd.harnesses.files import (
    UNREADABLE,
    FileChange,
    apply,
    drop_needless_backups,
    edited,
    is_blank,
    is_only_ours,
    is_same_file,
    leave_backups,
    read,
    read_if_possible,
    write,
)
from optmemd.harnesses.markdown import BEGIN
from optmemd.harnesses.plan import OUR_HOOK, SIGNATURE, Access, FilePlan
from optmemd.harnesses.registry import HARNESSES
from optmemd.harnesses.setup import (
    Visit,
    files_of,
    is_shared,
    plan_of,
    record_visits,
    recorded_visits,
)
from optmemd.machine import paths
from optmemd.machine.backups import backups_of


class Undone(NamedTuple):
    files: list[FileChange]
    stores: list[str]  # that harnesses were set up with
    backups: list[str]  # that hold something of the user's which the files do not
    shared: dict[str, str]  # the harness of each folder that was left to other homes


class _Site(NamedTuple):
    """One folder of one harness."""

    folder: str
    visits: list[Visit]  # none if it shows no setup
    files: list[FilePlan]


def undo_every_setup(access: Access, *, dry_run: bool) -> Undone:
    """In a folder that another home shares, takes out only what is this home's own."""
    sites = list(_sites(access))
    stores = dict.fromkeys(visit.store for site in sites for visit in site.visits)
    shared = {site.folder: site.visits[0].harness for site in sites if _serves_another_home(site)}
    left = {site.folder: _shared_files(site) for site in sites if site.folder in shared}
    sites = [_without(site, left.get(site.folder, [])) for site in sites]
    every_path = [file.path for site in sites for file in site.files]
    changes: list[FileChange] = []
    unfinished: list[Visit] = []
    for site in sites:
        done = [_undo(file, every_path, dry_run) for file in site.files if site.visits]
        done += [_leave(file, dry_run) for file in left.get(site.folder, [])]
        changes += done
        if any(change["outcome"] == "left alone" for change in done):
            unfinished += site.visits
    if not dry_run:
        for site in reversed(sites):  # an earlier setup may have made the folder above
            _tidy(site)
        record_visits(unfinished)
    backups = backups_of(*every_path)
    backups += [each for files in left.values() for file in files for each in _edited_backups(file)]
    return Undone(changes, list(stores), [] if dry_run else backups, shared)


def _shared_files(site: _Site) -> list[FilePlan]:
    """All but those that lie beside the folder, in this home alone."""
    inside = f"{site.folder}/"
    return [
        file for file in site.files if file.path.startswith(inside) or os.path.islink(file.path)
    ]


def _without(site: _Site, files: Sequence[FilePlan]) -> _Site:
    return site._replace(files=[file for file in site.files if file not in files])


def _leave(file: FilePlan, dry_run: bool) -> FileChange:
    own_part = file._replace(purpose=f"this home's part of {file.purpose}", remove=file.leave)
    change = apply(own_part, remove=True, dry_run=dry_run)
    if not dry_run:
        leave_backups(file)
    return change


def _edited_backups(file: FilePlan) -> Iterator[str]:
    for backup in backups_of(file.path):
        with suppress(*UNREADABLE):
            if file.has_edits(read(backup)):
                yield backup


def _serves_another_home(site: _Site) -> bool:
    texts = (read_if_possible(file.path) for file in site.files)
    return any(map(_shows_a_setup, texts)) and is_shared(site.files)


def _sites(access: Access) -> Iterator[_Site]:
    recorded = [visit for visit in recorded_visits() if visit.harness in HARNESSES]
    places = [(visit.harness, visit.folder) for visit in recorded]
    places += [(name, os.path.abspath(each.folder)) for name, each in HARNESSES.items()]
    for name, folder in dict.fromkeys(places):
        visits = [visit for visit in recorded if (visit.harness, visit.folder) == (name, folder)]
        own_stores = {access.store, *(visit.store for visit in visits)}
        files = [file.path for file in _files(name, folder, access)]
        texts = list(map(read_if_possible, files))
        if any(map(_shows_a_setup, texts)):  # release 0.1.0 kept no record
            texts += map(read_if_possible, backups_of(*files))  # a later setup replaces the hooks
            named = [each for text in texts for each in _stores_in_hooks(text)]
            stores = {access.store, os.path.realpath(f"{paths.base()}/memory"), *named}
            stores -= {visit.store for visit in visits}
            visits += [Visit(name, folder, each, "") for each in sorted(stores)]
        accesses = [access._replace(store=visit.store) for visit in visits] or [access]
        by_file = zip(*(_files(name, folder, each) for each in accesses), strict=True)
        are_own = [each.store in own_stores for each in accesses]  # a hook may name another home's
        yield _Site(folder, visits, [_for_all_stores(plans, are_own) for plans in by_file])


def _files(name: str, folder: str, access: Access) -> list[FilePlan]:
    return files_of({name: plan_of(name, folder, access)}, name, leaving=[name])


def _for_all_stores(plans: Sequence[FilePlan], are_own: Sequence[bool]) -> FilePlan:
    own = list(compress(plans, are_own))
    return plans[0]._replace(
        remove=lambda text: reduce(lambda rest, plan: plan.remove(rest), plans, text),
        leave=lambda text: reduce(lambda rest, plan: plan.leave(rest), own, text),
    )


def _undo(file: FilePlan, every_path: Sequence[str], dry_run: bool) -> FileChange:
    change = FileChange(path=file.path, purpose=file.purpose, outcome="unchanged", detail=None)
    try:
        now = read(file.path)
        if (rest := edited(file.remove, now)) == now:
            return change
        before = _before_setup(file, [path for path in every_path if is_same_file(path, file.path)])
        if before is not None and _after_a_round_trip(file, before) == rest:
            text: str | None = before
        else:
            text = None if is_blank(rest) and not os.path.islink(file.path) else rest
        if not dry_run:
            write(file.path, text)
        change["outcome"] = "changed"
    except UNREADABLE as error:
        change["outcome"], change["detail"] = "left alone", str(error)
    return change


def _before_setup(file: FilePlan, names: Sequence[str]) -> str | None:
    """The newest backup that setup had not written to, beside any name of the file."""
    for backup in backups_of(*names):
        with suppress(*UNREADABLE):
            text = read(backup)
            lacks_our_signs = _shows_a_setup(edited(file.add, text)) and not _shows_a_setup(text)
            if lacks_our_signs or edited(file.remove, text) == text:
                return text
    return None


def _after_a_round_trip(file: FilePlan, text: str) -> str:
    return edited(file.remove, edited(file.add, text))


def _tidy(site: _Site) -> None:
    for file in site.files:
        _drop_backups(file)
    if site.visits:
        for folder in {os.path.dirname(file.path) for file in site.files} - {site.folder}:
            _remove_empty(folder, up_to=f"{site.folder}/")
    for visit in site.visits:
        if visit.made:
            _remove_empty(site.folder, up_to=visit.made)


def _drop_backups(file: FilePlan) -> None:
    """Deletes the backups that hold nothing but our entries and what the file now has."""

    def is_needless(text: str) -> bool:
        now, rest = read(file.path), edited(file.remove, text)
        if is_only_ours(file, text) or (rest == now and os.path.exists(file.path)):
            return True
        return text == now != "" or (rest != text and rest == _after_a_round_trip(file, now))

    drop_needless_backups(file, is_needless)


def _remove_empty(folder: str, up_to: str) -> None:
    with suppress(OSError):
        while folder.startswith(up_to):
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def _shows_a_setup(text: str) -> bool:
    """Whether a text has what only `setup` writes. A permission may be the user's own."""
    return any(sign in text for sign in ("/memo hook ", SIGNATURE, BEGIN))


def _stores_in_hooks(text: str) -> list[str]:
    """The stores that our hooks name in a JSON file."""
    stores = []
    for string in re.findall(r'"MEMORY_DIR=(?:[^"\\]|\\.)*"', text):
        with suppress(ValueError):
            if OUR_HOOK.fullmatch(command := json.loads(string)):
                store = shlex.split(command)[0].removeprefix("MEMORY_DIR=")
                stores.append(os.path.realpath(absolute(store)))
    return stores
