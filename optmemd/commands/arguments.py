"""From a command line to a call.

argparse would read a note such as "-5 degrees" as an option, and is slow to import.

A usage string is the grammar. `NAME` is required, `[NAME]` optional and `[NAME...]` the rest;
`:N` makes one a number. `[--flag]` is a switch, and `[--option VALUE]` takes a value, which is a
number if it is written `N`. Each becomes the keyword argument of the same name.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from optmemd.commands.table import COMMANDS, Arguments, Command
from optmemd.core.errors import MemoError
from optmemd.core.text import is_number, quoted

HELP_FLAGS = ("--help", "-h")


class Call(NamedTuple):
    name: str
    command: Command
    arguments: Arguments
    as_json: bool

    @property
    def is_writing(self) -> bool:
        writes = self.command.writes
        return writes(self.arguments) if callable(writes) else writes


class HelpWanted(Exception):
    def __init__(self, topic: str) -> None:
        self.topic = topic


class _Grammar(NamedTuple):
    positionals: list[str]
    options: dict[str, str]  # flag: the name of its value, or "" for a switch


def parse(argv: list[str]) -> Call:
    name = _command_name(argv)
    command = COMMANDS[name]
    grammar = _grammar(command.usage)
    words = iter(argv[name.count(" ") + 1 :])
    arguments: Arguments = {}
    positionals: list[str] = []
    for word in words:
        if not word.startswith("-") or word == "-":
            positionals.append(word)
        elif word == "--":
            positionals.extend(words)
        elif word in HELP_FLAGS:
            raise HelpWanted(name)
        elif word == "--version":
            raise HelpWanted(word)
        elif grammar.options.get(word) == "":
            arguments[_parameter(word)] = True
        elif grammar.options.get(word.partition("=")[0]):
            flag = word.partition("=")[0]
            arguments[_parameter(flag)] = _option_value(name, word, words, grammar.options[flag])
        elif command.free_text:
            positionals.append(word)
        else:
            raise _misuse(name, f"It has no option {quoted(word)}.")
    _bind(name, grammar.positionals, positionals, arguments)
    as_json = bool(arguments.pop("json", False))
    return Call(name, command, arguments, as_json)


def usage(name: str) -> str:
    return f"{name} {COMMANDS[name].usage.replace(':N', '')}".strip()


def _command_name(argv: list[str]) -> str:
    if not argv or argv[0] in (*HELP_FLAGS, "help"):
        raise HelpWanted(" ".join(argv[1:3]))
    if argv[0] == "--version":
        raise HelpWanted(argv[0])
    for name in (argv[0], " ".join(argv[:2])):
        if name in COMMANDS:
            return name
    actions = [name.split()[1] for name in COMMANDS if name.startswith(f"{argv[0]} ")]
    if not actions:
        raise MemoError(f"There is no command {quoted(argv[0])}.", "--help")
    if any(word in HELP_FLAGS for word in argv):
        raise HelpWanted(argv[0])
    raise MemoError(f"{argv[0]} takes one of: {', '.join(actions)}.", f"{argv[0]} --help")


@cache
def _grammar(usage: str) -> _Grammar:
    grammar, words = _Grammar([], {"--json": ""}), iter(usage.split())
    for word in words:
        if word.startswith("[-"):
            grammar.options[word.strip("[]")] = "" if word.endswith("]") else next(words)[:-1]
        else:
            grammar.positionals.append(word)
    return grammar


def _option_value(name: str, word: str, words: Iterator[str], kind: str) -> str | int:
    flag, equals, value = word.partition("=")
    value = value if equals else next(words, "")
    if not value:
        raise _misuse(name, f"{flag} needs a value.")
    return _number(name, flag, value) if kind == "N" else value


def _bind(name: str, slots: list[str], words: list[str], arguments: Arguments) -> None:
    for slot in slots:
        label, _, kind = slot.strip("[].").partition(":")
        if "..." in slot:
            arguments[label.lower()], words = words, []
        elif words:
            word, *words = words
            arguments[label.lower()] = _number(name, label, word) if kind else word
        elif not slot.startswith("["):
            raise _misuse(name, f"{label} is missing.")
    if words:
        advice = " Quote the text, so that it is one argument." if COMMANDS[name].free_text else ""
        raise _misuse(name, f"Too many arguments.{advice}")


def _number(name: str, label: str, word: str) -> int:
    if not is_number(digits := word.removeprefix("#")):
        raise _misuse(name, f"{label} must be a whole number, not {quoted(word)}.")
    return int(digits)


def _parameter(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_")


def _misuse(name: str, cause: str) -> MemoError:
    return MemoError(f"{name}: {cause}\nusage: memo {usage(name)}")
