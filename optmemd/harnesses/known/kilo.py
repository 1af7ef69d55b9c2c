"""Kilo, which is built on OpenCode. Unlike that, it asks before shell commands."""

from optmemd.harnesses.harness import Harness
from optmemd.harnesses.known import opencode
from optmemd.harnesses.plan import Access, Plan, script_file


def plan(access: Access, folder: str) -> Plan:
    # Not in kilo.json: if Kilo finds that file at its first start, it allows every command.
    permission = script_file(
        f"{folder}/plugins/optmem-permission.js",
        "permission to run memo",
        "kilo-permission.js",
        access,
        commands=" ".join(access.commands),
    )
    found = opencode.plan(access, folder)
    return found._replace(files=[*found.files, permission], left_to_do=["Restart Kilo."])


HARNESS = Harness("kilo", "kilo", plan)
