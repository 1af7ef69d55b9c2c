"""check: verify every part of every memory, and with --repair mend it."""

import os
from functools import partial
from itertools import islice
from typing import TypedDict

from optmemd.commands.context import Context, progress
from optmemd.commands.reply import Reply, Wording
from optmemd.commands.scope import means_every_memory
from optmemd.commands.upkeep.status import overview, project_memories
from optmemd.core.errors import MemoError, explained
from optmemd.core.names import split_id
from optmemd.core.text import counted, harmless
from optmemd.memory.memory import Memory
from optmemd.repair.catalog import mend_catalog
from optmemd.repair.inspection import Damage, Secret, find_damage, find_secrets
from optmemd.repair.memory import mend
from optmemd.retrieval.upkeep import corrupt_indexes, drop_indexes
from optmemd.sync import upkeep

MAX_SECRETS_LISTED = 1000


class CheckedMemory(TypedDict):
    memories: int
    repairs: list[str] | None
    damage: list[Damage]
    secrets: list[Secret]


class Checked(CheckedMemory):
    """The inherited fields are of one store. The global one includes its catalog."""

    projects: dict[str, CheckedMemory]  # by name
    notices: list[str]


def check(context: Context, repair: bool = False) -> Checked:
    library, catalog_repairs = context.library, []
    library.global_memory.store.require_folder()
    if repair and means_every_memory(context):  # first, so that adopted stores are checked too
        catalog_repairs = mend_catalog(library.root, library.disk)
    own = _check(context.memory, repair)
    projects = {
        str(each.project): _check_project(each, repair) for each in project_memories(context)
    }
    for project in projects.values():  # a sync folder that is gone is told of once
        project["damage"] = [
            each
            for each in project["damage"]
            if each["part"] != "sync" or each not in own["damage"]
        ]
    found = overview(context)
    own["damage"] += [Damage(part="projects", message=message) for message in found.damage]
    if own["repairs"] is not None:
        own["repairs"] += catalog_repairs
    return {**own, "projects": projects, "notices": found.notices}


def _check_project(memory: Memory, repair: bool) -> CheckedMemory:
    """Checks one project. A failure to open it is a finding, and so hides no other's state."""
    try:
        checked = _check(memory, repair=False)
        if not repair:
            return checked
        return _check(memory, repair) if checked["damage"] else {**checked, "repairs": []}
    except (MemoError, OSError) as error:
        damage = Damage(part="projects", message=str(explained(error, memory.path)))
        return {"memories": 0, "repairs": [] if repair else None, "damage": [damage], "secrets": []}


def _check(memory: Memory, repair: bool) -> CheckedMemory:
    damage, repairs = _inspect(memory), None
    if repair:
        repairs = _repair(memory, damage)
        damage = _inspect(memory)
    secrets: list[Secret] = []
    if not memory.log.fault:
        with progress("Looking for secrets", memory.log.count, " notes") as advance:
            secrets = list(islice(find_secrets(memory, advance), MAX_SECRETS_LISTED))
    return {"memories": memory.log.count, "repairs": repairs, "damage": damage, "secrets": secrets}


def _inspect(memory: Memory) -> list[Damage]:
    memory.refresh(despite_damage=True)
    with progress("Checking", memory.log.count, " notes") as advance:
        damage = find_damage(memory, advance)
    damage += [
        Damage(part="cache", message=f"The index {path} is corrupt, and is not used.")
        for path in corrupt_indexes(memory)
    ]
    damage += [Damage(part="sync", message=message) for message in upkeep.folder_damage(memory)]
    return damage


def _repair(memory: Memory, damage: list[Damage]) -> list[str]:
    parts = {found["part"] for found in damage}
    report = mend(memory, parts, rescue=partial(upkeep.published_bodies, memory))
    if "cache" in parts:
        drop_indexes(memory, tuple(map(os.path.basename, corrupt_indexes(memory))))
        report.append("Dropped the corrupt indexes, which are built again when needed.")
    upkeep.sync_now(memory, verify=True)
    return report


def render(result: Checked, wording: Wording) -> Reply:
    lines, projects = _finding_lines(result, ""), result["projects"]
    for name, project in projects.items():
        lines += _finding_lines(project, f"{name}: ")
    lines += map(harmless, result["notices"])
    damaged = [name for name, project in projects.items() if project["damage"]]
    if not result["damage"] and not damaged:
        held = counted(result["memories"], "memory", "memories")
        if projects:
            notes = sum(project["memories"] for project in projects.values())
            held += f", nor in {notes} more in {counted(len(projects), 'project')}"
        return Reply(0, "\n".join([*lines, f"No damage in {held}."]) + "\n")
    if len(damaged) == 1 and not result["damage"]:
        wording = wording._replace(project=damaged[0])
    advice = (
        wording.run("check --repair") if result["repairs"] is None else "A repair cannot mend it."
    )
    return Reply(1, "\n".join(lines) + "\n", f"Damage was found. {advice}\n")


def _finding_lines(result: CheckedMemory, label: str) -> list[str]:
    lines = [label + repair for repair in result["repairs"] or []]
    for secret in result["secrets"]:
        remedy = "forget" if "-" in split_id(secret["id"])[1] else "redact"
        lines.append(
            f"#{secret['id']} seems to hold {secret['kind']}: memo {remedy} {secret['id']}"
        )
    return lines + [label + harmless(damage["message"]) for damage in result["damage"]]
