"""Finds the harnesses, and carries out their plans."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import TypedDict

from optmemd.harnesses import claude, codex, gemini, opencode, pi, setup_log
from optmemd.harnesses.files import FileChange, apply, is_same_file
from optmemd.harnesses.instructions import PORTABLE_PATH, can_name, instructions
from optmemd.harnesses.markdown import has_edited_block, with_block, without_block
from optmemd.harnesses.plan import Edit, FilePlan, Plan, is_default_store
from optmemd.machine import paths

# Each is named as its program is.
HARNESSES = {
    "claude": claude.plan,
    "codex": codex.plan,
    "gemini": gemini.plan,
    "opencode": opencode.plan,
    "pi": pi.plan,
}

Plans = Mapping[str, Plan]


class SetUp(TypedDict):
    harnesses: list[str]
    dry_run: bool
    remove: bool
    files: list[FileChange]
    left_to_do: list[str]


def plans_for(store: str) -> Plans:
    return {name: plan(os.path.realpath(store)) for name, plan in HARNESSES.items()}


def found(plans: Plans) -> list[str]:
    """A harness that has never been started has no folder yet."""
    return [
        name for name, plan in plans.items() if os.path.isdir(plan.folder) or shutil.which(name)
    ]


def set_up(store: str, names: Sequence[str], *, dry_run: bool, remove: bool) -> SetUp:
    plans = plans_for(store)
    if not remove and not dry_run:
        setup_log.remember(os.path.realpath(store), {name: plans[name].folder for name in names})
    files = changes(plans, names, dry_run=dry_run, remove=remove)
    return {
        "harnesses": list(names),
        "dry_run": dry_run,
        "remove": remove,
        "files": files,
        "left_to_do": [] if remove else _left_to_do(store, [plans[name] for name in names]),
    }


def changes(plans: Plans, names: Sequence[str], *, dry_run: bool, remove: bool) -> list[FileChange]:
    files = [file for name in names for file in files_of(plans, name, leaving=names)]
    return [apply(file, remove=remove, dry_run=dry_run) for file in files]


def files_of(plans: Plans, name: str, leaving: Collection[str]) -> list[FilePlan]:
    return [*_instruction_files(plans, name, leaving), *plans[name].files]


def _instruction_files(plans: Plans, name: str, leaving: Collection[str]) -> list[FilePlan]:
    """Links can share a file among harnesses. Its block suits all, and goes with the last."""

    def file_plan(path: str, add: Edit) -> FilePlan:
        others = [plan for other, plan in _readers(plans, path).items() if other not in leaving]
        remove = _unchanged if any(map(_is_set_up, others)) else without_block
        has_edits = partial(has_edited_block, paths.client())
        return FilePlan(path, "the instruction block", add, remove, has_edits=has_edits)

    files = [file_plan(path, _unchanged) for path in plans[name].hidden_instructions]
    if path := plans[name].instructions:
        needs_full_path = any(plan.needs_full_path for plan in _readers(plans, path).values())
        memo = paths.client() if needs_full_path and can_name(paths.client()) else PORTABLE_PATH
        files.insert(0, file_plan(path, partial(with_block, instructions(memo))))
    return files


def _readers(plans: Plans, path: str) -> Plans:
    return {
        name: plan
        for name, plan in plans.items()
        if plan.instructions and is_same_file(plan.instructions, path)
    }


def _is_set_up(plan: Plan) -> bool:
    """Going by the files that are its alone."""
    removals = [apply(file, remove=True, dry_run=True) for file in plan.files]
    return any(removal["outcome"] == "changed" for removal in removals)


def _unchanged(text: str) -> str:
    return text


def _left_to_do(store: str, plans: Sequence[Plan]) -> list[str]:
    steps: list[str] = []
    for plan in plans:
        steps += plan.left_to_do
        steps += [f"{limit.message} To change that, {limit.fix}." for limit in plan.limits]
    if not is_default_store(os.path.realpath(store)):
        steps.append(
            "Export this MEMORY_DIR wherever you start the agent. Only the hooks have it built in, "
            "so the agent's own commands would otherwise use the default memory."
        )
    return steps
