"""--help and --version."""

from optmem_client import RELEASE
from optmemd.commands.arguments import usage
from optmemd.commands.table import COMMANDS, GROUPS, SHARED_MEANINGS


def help_text(topic: str) -> str:
    if topic == "--version":
        return f"optmemd {RELEASE}"
    if names := [name for name in COMMANDS if topic in (name, name.split()[0])]:
        return "\n".join(map(_help_for, names))
    lines = ["usage: memo COMMAND [--json] [--help]"]
    for title, group in GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:<20}{group[name].summary}" for name in group)]
    return "\n".join([*lines, "", "The memory is in $MEMORY_DIR, or else in ~/.optmem/memory."])


def _help_for(name: str) -> str:
    words = [word.strip("[].") for word in usage(name).split()]
    meanings = {**SHARED_MEANINGS, **COMMANDS[name].meanings}
    explained = [f"  {word:<14} {meanings[word]}" for word in words if word in meanings]
    return "\n".join([f"usage: memo {usage(name)}", f"  {COMMANDS[name].summary}", *explained])
