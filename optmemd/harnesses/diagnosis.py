"""What `memo doctor` says about the harnesses."""

from collections.abc import Iterator

from optmemd.harnesses.plan import Finding
from optmemd.harnesses.setup import HARNESSES, Plans, changes, found, plans_for


def diagnose(store: str) -> Iterator[Finding]:
    plans = plans_for(store)
    names = found(plans)
    if not names:
        yield Finding("advice", "No agent harness was found.", f"memo setup {'|'.join(HARNESSES)}")
    for name in names:
        yield from _diagnose_one(plans, name)


def _diagnose_one(plans: Plans, name: str) -> Iterator[Finding]:
    fix = f"memo setup {name}"
    additions = changes(plans, [name], dry_run=True, remove=False)
    unreadable = [file for file in additions if file["outcome"] == "left alone"]
    for file in unreadable:
        yield Finding("problem", f"{file['path']}: {file['detail']}", f"correct it, then {fix}")
    for harm in plans[name].harms:
        yield Finding("problem", harm, fix)

    removals = changes(plans, [name], dry_run=True, remove=True)
    if all(file["outcome"] != "changed" for file in removals):
        yield Finding("advice", f"{name} is not set up.", fix)
        return

    if lacking := [file["purpose"] for file in additions if file["outcome"] == "changed"]:
        yield Finding("problem", f"Missing or out of date in {name}: {'; '.join(lacking)}.", fix)
    elif not unreadable:
        yield Finding("ok", f"{name} is set up", None)
    yield from plans[name].limits
