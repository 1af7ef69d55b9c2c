"""Guesses the command or the flag that was meant."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from optmemd.commands.table import COMMANDS

_SYNONYMS = {  # what other programs call it
    "note": "add new create save remember write",
    "search": "find query ask lookup",
    "recall": "grep",
    "log": "list ls history recent notes",
    "show": "get cat read",
    "amend": "edit update change correct modify",
    "retract": "delete del remove rm drop withdraw",
    "redact": "delete del remove rm erase purge",
    "restore": "undo revert undelete",
    "move": "mv",
    "view --serve": "open ui web browse serve",
    "setup": "install",
    "export": "backup dump",
    "check --repair": "repair fix",
    "status": "info health",
    "--version": "version -v",
    "-n": "--limit --count --max --number",
    "--yes": "--force -f",
    "--until": "--expires --to",
    "--since": "--after --from",
    "--when": "--cue --cues",
    "--here": "--local",
}
_NOTE_ID = re.compile(r"#?((?:\w[\w.@-]*:)?[0-9]{1,18})")


def commands_like(argv: Sequence[str]) -> str:
    """The question for a command that does not exist, with its ids carried over. May be empty."""
    word, rest = argv[0].lower(), argv[1:]
    if word.startswith("-") and (later := [each for each in argv if each in COMMANDS]):
        return f" Flags come after the command: memo {later[0]} ..."
    names = [name for name in _known_as(word) if name == "--version" or name[0] != "-"]
    names = names or [name for name in COMMANDS if name.partition(" ")[2] == word]
    first_words = {"help", *(name.split()[0] for name in COMMANDS)}
    return question(names or _spelt_like(word, first_words), rest)


def actions_like(command: str, word: str, actions: Sequence[str]) -> str:
    """The same for the second word of a command such as `sync status`."""
    synonyms = _known_as(word)
    if "log" in synonyms or word == "status":
        return question([n for n in (f"{command} status", command, "status") if n in COMMANDS][:1])
    meant = _spelt_like("remove" if "retract" in synonyms else word, actions)
    return question([f"{command} {action}" for action in meant])


def flag_like(word: str, flags: Collection[str]) -> str:
    flag = word.partition("=")[0].lower().rstrip("0123456789")
    by_name = {each.lstrip("-"): each for each in flags}
    meant = [each for each in _known_as(flag) if each in flags]
    meant += [by_name[name] for name in _spelt_like(flag.lstrip("-"), by_name)]
    return f" Did you mean {meant[0]}?" if meant else ""


def question(names: Sequence[str], words: Sequence[str] = ()) -> str:
    """Offers the commands. It has no `Run:`, which programs and agents take for an order."""
    ids = [found[1] for found in map(_NOTE_ID.fullmatch, words) if found]
    lines = []
    for name in names:
        command = COMMANDS.get(name)
        slots = command.usage.split() if command else []
        given = ids if slots[:1] == ["ID:N"] else []
        if given and "TEXT" in slots:
            given = [given[0], "TEXT"]
        summary = f"    {command.summary}" if command and len(names) > 1 else ""
        lines.append((" ".join(["memo", name, *given]), summary))
    width = max((len(line) for line, _ in lines), default=0)
    offers = "".join(f"\n  {line:<{width}}{summary}".rstrip() for line, summary in lines)
    return f" Did you mean:{offers}" if offers else ""


def _known_as(word: str) -> list[str]:
    return [name for name, others in _SYNONYMS.items() if word in others.split()]


def _spelt_like(word: str, names: Collection[str]) -> list[str]:
    """The closest name, or else those that start with the word."""
    started = sorted(name for name in names if word and name.startswith(word))
    return get_close_matches(word[:40], names, n=1, cutoff=0.7) or started[:3]
