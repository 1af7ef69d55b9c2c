"""Carries out the harnesses' plans, records where, and tells `memo doctor` what is amiss."""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from optmem_client import HOOK_STORES, has_setup, hook_stores, store_of_hooks
from optmemd.harnesses.files import FileChange, apply, is_same_file, read_if_possible
from optmemd.harnesses.instructions import INSTRUCTIONS, SPELL_OUT, can_name, instructions
from optmemd.harnesses.markdown import has_edited_block, with_block, without_block
from optmemd.harnesses.plan import (
    Access,
    Edit,
    FilePlan,
    Finding,
    Plan,
    is_default_store,
    names_another_home,
)
from optmemd.harnesses.registry import HARNESSES
from optmemd.harnesses.servers import with_server
from optmemd.machine import paths
from optmemd.machine.disk import Disk

Plans = Mapping[str, Plan]


def installed() -> list[str]:
    return [name for name, harness in HARNESSES.items() if harness.is_installed]


def _plans_for(access: Access) -> Plans:
    return {name: plan_of(name, each.folder, access) for name, each in HARNESSES.items()}


def plan_of(name: str, folder: str, access: Access) -> Plan:
    access = access._replace(harness=name)
    plan = HARNESSES[name].plan(access, folder)
    return (
        plan._replace(files=with_server(plan.files, plan.server, access)) if plan.server else plan
    )


def is_shared(files: Sequence[FilePlan]) -> bool:
    """Whether another home, such as a container's, has been set up in these files too."""
    return any(names_another_home(file, read_if_possible(file.path)) for file in files)


def set_up(
    access: Access, names: Sequence[str], *, dry_run: bool, remove: bool
) -> tuple[list[FileChange], list[str]]:
    """Gives what became of each file, and what is left for the user to do."""
    plans = _plans_for(access)
    if not remove and not dry_run:
        _remember(access.store, {name: plans[name].folder for name in names})
    files = _changes(plans, names, dry_run=dry_run, remove=remove)
    return files, [] if remove else _left_to_do(access.store, {name: plans[name] for name in names})


def _changes(
    plans: Plans, names: Sequence[str], *, dry_run: bool, remove: bool
) -> list[FileChange]:
    files = [file for name in names for file in files_of(plans, name, leaving=names)]
    return [apply(file, remove=remove, dry_run=dry_run) for file in files]


def files_of(plans: Plans, name: str, leaving: Collection[str]) -> list[FilePlan]:
    return [*_instruction_files(plans, name, leaving), *plans[name].files]


def _instruction_files(plans: Plans, name: str, leaving: Collection[str]) -> list[FilePlan]:
    """Plans the block. In a linked file, it suits all harnesses and goes with the last."""

    def file_plan(path: str, add: Edit) -> FilePlan:
        others = _readers(plans, path).keys() - leaving
        is_needed = any(has_setup(other, plans[other].folder) for other in others)
        remove = _unchanged if is_needed else without_block
        has_edits = partial(has_edited_block, paths.client())
        return FilePlan(path, "the instruction block", add, remove, has_edits=has_edits)

    files = [file_plan(path, _unchanged) for path in plans[name].hidden_instructions]
    if path := plans[name].instructions:
        files.insert(0, file_plan(path, partial(_with_block_for, _readers(plans, path))))
    return files


def _with_block_for(readers: Plans, text: str) -> str:
    return with_block(_block_for(readers, was_shared=SPELL_OUT in text), text)


def _block_for(readers: Plans, was_shared: bool) -> str:
    if not any(plan.needs_full_path for plan in readers.values()):
        return INSTRUCTIONS
    if was_shared or any(is_shared(plan.files) for plan in readers.values()):
        return f"{INSTRUCTIONS}\n\n{SPELL_OUT}"
    return instructions(paths.client()) if can_name(paths.client()) else INSTRUCTIONS


def _readers(plans: Plans, path: str) -> Plans:
    return {
        name: plan
        for name, plan in plans.items()
        if plan.instructions and is_same_file(plan.instructions, path)
    }


def _unchanged(text: str) -> str:
    return text


def _left_to_do(store: str, plans: Plans) -> list[str]:
    steps: list[str] = []
    for name, plan in plans.items():
        steps += plan.left_to_do
        steps += [f"{limit.message} To change that, {limit.fix}." for limit in plan.limits]
        if plan.own_memory:
            steps.append(
                f"{name} has a memory of its own switched on. Its agent reads both, may save a "
                "lesson in either, and a correction in one does not reach the other. To keep only "
                f"this one, import its notes and {plan.own_memory}. To keep only that one: "
                f"memo setup {name} --remove"
            )
    if not is_default_store(store):
        steps.append(
            "Export this MEMORY_DIR wherever you start the agent. Only the hooks have it built in, "
            "so the agent's own commands would otherwise use the default memory."
        )
    return steps


def diagnose(access: Access) -> Iterator[Finding]:
    plans, names = _plans_for(access), installed()
    if not names:
        yield Finding("advice", "No agent harness was found.", f"memo setup {'|'.join(HARNESSES)}")
    for name in names:
        yield from _diagnose_one(plans, name, access.store)


def _diagnose_one(plans: Plans, name: str, store: str) -> Iterator[Finding]:
    fix = f"memo setup {name}"
    additions = _changes(plans, [name], dry_run=True, remove=False)
    removals = _changes(plans, [name], dry_run=True, remove=True)
    unreadable = [file for file in additions if file["outcome"] == "left alone"]
    may_be_set_up = any(file["outcome"] != "unchanged" for file in removals)
    for file in unreadable if may_be_set_up else ():
        yield Finding("problem", f"{file['path']}: {file['detail']}", f"correct it, then {fix}")
    for harm in plans[name].harms:
        yield Finding("problem", harm, fix)

    if all(file["outcome"] != "changed" for file in removals):
        yield Finding("advice", f"{name} is not set up.", fix)
        return

    lacking = [file["purpose"] for file in additions if file["outcome"] == "changed"]
    if store_of_hooks(name) != ("" if is_default_store(store) else store):
        lacking.append("the store that its hooks use")
    if lacking:
        yield Finding("problem", f"Missing or out of date in {name}: {'; '.join(lacking)}.", fix)
    elif not unreadable:
        yield Finding("ok", f"{name} is set up", None)
    yield from plans[name].limits


class Visit(NamedTuple):
    """Where `setup` has been, since `uninstall` may lack the variables that led it there."""

    harness: str
    folder: str
    store: str
    made: str  # the topmost folder that setup made on the way, if any


def recorded_visits() -> list[Visit]:
    """The recorded setups. None from a damaged record: the usual folders are searched anyway."""
    with suppress(OSError, ValueError, TypeError), open(_record_path(), "rb") as file:
        return [Visit(*map(str, row)) for row in json.load(file)]
    return []


def _remember(store: str, folders: Mapping[str, str]) -> None:
    """Records a setup of the store in these folders, which are by harness."""
    known = recorded_visits()
    for harness, folder in folders.items():
        folder = os.path.abspath(folder)
        if all(visit[:3] != (harness, folder, store) for visit in known):
            known.append(Visit(harness, folder, store, _topmost_missing(folder)))
    record_visits(known)
    rows = [row for row in hook_stores() if not is_same_file(row[1], folders.get(row[0], "/"))]
    if not is_default_store(store):
        rows += [(harness, os.path.abspath(folder), store) for harness, folder in folders.items()]
    _record_hook_stores(rows)


def _record_hook_stores(rows: Sequence[tuple[str, str, str]]) -> None:
    """Kept apart from the visits, since the client reads it in every hook and JSON loads slowly."""
    path = f"{paths.base()}/{HOOK_STORES}"
    if rows:
        Disk().publish(path, [os.fsencode(f"{field}\0") for row in rows for field in row])
    else:
        Disk().remove(path)


def record_visits(remaining: list[Visit]) -> None:
    if not remaining:
        Disk().remove(_record_path())
        _record_hook_stores([])
    elif remaining != recorded_visits():
        Disk().make_folder(paths.base())
        Disk().publish(_record_path(), [json.dumps(remaining).encode()])


def _topmost_missing(folder: str) -> str:
    return "" if os.path.lexists(folder) else _topmost_missing(os.path.dirname(folder)) or folder


def _record_path() -> str:
    return f"{paths.base()}/setups-1.json"
