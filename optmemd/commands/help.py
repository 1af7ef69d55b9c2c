"""--help and --version."""

from optmem_client import RELEASE
from optmemd.commands.arguments import usage
from optmemd.commands.table import COMMANDS, GROUPS, SHARED_MEANINGS

_USAGE = "usage: memo COMMAND [--json] [--help]"
_FIRST_SCREEN = f"""\
{_USAGE}

Get started:
  setup     plug the memory into the agents on this machine
  import    bring in another tool's memory, or your own notes
  status    say whether all is well, and what to do if not

Read:
  search    find notes by words or a question
  log       list notes by date
  wake      show what an agent reads at the start of a session
  view      save the memory as a page; --serve opens it in a browser

Write:
  note      save one line; --here keeps it in this folder's project
  amend     replace a note with what is true now
  retract   withdraw notes; restore brings them back
  pin       show notes in full in every wake
  review    go through the notes that may be outdated

More:
  memo COMMAND --help    a command's arguments
  memo help --all        every command: projects, sync, teams and upkeep"""


def help_text(topic: str) -> str:
    if topic == "--version":
        return f"optmemd {RELEASE}"
    if names := [name for name in COMMANDS if topic in (name, name.split()[0])]:
        return "\n".join(map(_help_for, names))
    if topic != "--all":
        return _FIRST_SCREEN
    lines = [_USAGE]
    for title, group in GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:<20}{group[name].summary}" for name in group)]
    return "\n".join([*lines, "", "The memory is in $MEMORY_DIR, or else in ~/.optmem/memory."])


def _help_for(name: str) -> str:
    words = [word.strip("[].") for word in usage(name).split()]
    meanings = {**SHARED_MEANINGS, **COMMANDS[name].meanings}
    explained = [f"  {word:<14} {meanings[word]}" for word in words if word in meanings]
    return "\n".join([f"usage: memo {usage(name)}", f"  {COMMANDS[name].summary}", *explained])
