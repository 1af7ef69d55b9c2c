"""--help and --version."""

from optmem_client import RELEASE
from optmemd.commands.arguments import usage
from optmemd.commands.meanings import MEANINGS, SHARED_MEANINGS
from optmemd.commands.table import COMMANDS

_TASKS = {  # each word also stands for the commands that start with it
    "Every day": "wake note search amend view",
    "Get started": "init setup import doctor",
    "Look things up": "recall log zoom show pins why",
    "Keep notes true": "review replace retract restore pin unpin redact",
    "Summaries": "nap summarize rewrite forget",
    "Projects": "projects move",
    "Several machines": "sync conflicts resolve",
    "Upkeep": "status check export index config settings daemon service uninstall",
    "Run by agents' programs": "hook mcp",
}


def help_text(topic: str) -> str:
    if topic == "--version":
        return f"optmemd {RELEASE}"
    if names := _commands_for(topic):
        return "\n".join(map(_help_for, names))
    lines = ["usage: memo COMMAND [--json] [--help]"]
    for task, words in _TASKS.items():
        names = [name for word in words.split() for name in _commands_for(word)]
        lines += ["", f"{task}:", *(f"  {name:<20}{COMMANDS[name].summary}" for name in names)]
    return "\n".join([*lines, "", "The memory is in $MEMORY_DIR, or else in ~/.optmem/memory."])


def _commands_for(topic: str) -> list[str]:
    return [name for name in COMMANDS if topic in (name, name.split()[0])]


def _help_for(name: str) -> str:
    words = [word.strip("[].") for word in usage(name).split()]
    meanings = SHARED_MEANINGS | MEANINGS.get(name, {})
    explained = [f"  {word:<14} {meanings[word]}" for word in words if word in meanings]
    return "\n".join([f"usage: memo {usage(name)}", f"  {COMMANDS[name].summary}", *explained])
