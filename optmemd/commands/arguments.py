"""From a command line to a call.

argparse would read a note such as "-5 degrees" as an option, and is slow to import.

A usage string is the grammar. `NAME` is required, `[NAME]` optional and `[NAME...]` the rest;
`:N` makes one a number. `[--flag]` is a switch, and `[--option VALUE]` takes a value, which is a
number if it is written `N`. `[--option VALUE...]` may be repeated, and gives a tuple. Each becomes
the keyword argument of the same name.

`ID` and `BLOCK` may carry a project's name. That, and the flags which choose a memory, become the
call's scope, and never reach the function. An agent that names no memory means `--here`, for the
commands that are marked `agents_mean_here`. A command that takes nothing but one `ID` or `BLOCK`
takes several too, and each makes a call of its own.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from keyword import iskeyword
from typing import Any, NamedTuple

from optmemd.commands.context import Context, Scope
from optmemd.commands.table import COMMANDS, Arguments, Command
from optmemd.core.errors import MemoError
from optmemd.core.names import GLOBAL, split_id
from optmemd.core.text import is_number, quoted

HELP_FLAGS = ("--help", "-h")
_SCOPE_FLAGS = {
    "one": " [--here] [--project NAME] [--global]",
    "many": " [--here] [--project NAME] [--global] [--all]",
}
_ID_SLOTS = ("ID", "IDS", "BLOCK", "VERDICTS")
_FOR_A_NOTE = {"forget": ["retract", "redact"], "zoom": ["show"], "rewrite": ["amend"]}


class Call(NamedTuple):
    name: str
    command: Command
    arguments: Arguments
    as_json: bool
    scope: Scope
    is_here_by_default: bool = False  # an agent has named no memory
    has_bare_ids: bool = False  # and nothing says whose they are
    further: tuple[Any, ...] = ()  # a call for each id after the first

    @property
    def may_mean_a_project(self) -> bool:
        """Whether it may be for a project. A nap's blocks can come on stdin, unread here."""
        names, here, is_all = self.scope.names, self.scope.here, self.scope.is_all
        return here or is_all or bool(set(names) - {GLOBAL} or self.arguments.get("answers"))

    @property
    def may_mean_here(self) -> bool:
        """Whether it may need the caller's folder: by a flag, or as hooks and searches do."""
        is_of_one_memory = self.command.scope == "one" and self.name not in ("pins", "cue")
        return self.scope.here or not (is_of_one_memory or self.scope.names)

    @property
    def is_writing(self) -> bool:
        writes = self.command.writes
        return writes(self.arguments) if callable(writes) else writes


class HelpWanted(Exception):
    def __init__(self, topic: str) -> None:
        self.topic = topic


class Grammar(NamedTuple):
    positionals: list[str]
    options: dict[str, str]  # flag: the name of its value, or "" for a switch


def parse(argv: list[str], is_agent_call: bool = False) -> Call:
    name = _command_name(argv)
    command = COMMANDS[name]
    grammar = grammar_of(name)
    words = iter(argv[name.count(" ") + 1 :])
    arguments: Arguments = {}
    positionals: list[str] = []
    dashed: list[str] = []  # no flags of this command, and not after `--`
    for word in words:
        if command.writes and word.startswith(("–", "—")) and f"--{word[1:]}" in grammar.options:
            raise _misuse(name, f"{quoted(word)} starts with a long dash. Write --{word[1:]}.")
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
            value = _option_value(name, word, words, grammar)
            if grammar.options[flag].endswith("..."):
                arguments[_parameter(flag)] = (*arguments.get(_parameter(flag), ()), value)
            else:
                arguments[_parameter(flag)] = value
        elif command.free_text:
            positionals.append(word)
            dashed.append(word)
        else:
            raise _misuse(name, _no_option(word, grammar))
    for word in dashed:
        _refuse_if_flag(name, word, grammar, is_whole_query=len(positionals) == 1)
    if len(positionals) > 1 and _takes_several(name):
        ids = dict.fromkeys(positionals)
        first, *further = (_call(name, [each], dict(arguments), is_agent_call) for each in ids)
        return first._replace(further=tuple(further))
    return _call(name, positionals, arguments, is_agent_call)


def _call(name: str, positionals: list[str], arguments: Arguments, is_agent_call: bool) -> Call:
    command, grammar = COMMANDS[name], grammar_of(name)
    if name in _FOR_A_NOTE and positionals:
        _refuse_if_note(name, positionals[0])
    names = _take_names_from_ids(grammar.positionals, positionals) if command.scope else []
    _bind(name, grammar.positionals, positionals, arguments)
    scope = _scope(name, names, arguments)
    as_json = bool(arguments.pop("json", False))
    names_no_memory = not names and scope == Scope()  # a bare id names the global one
    if is_agent_call and command.agents_mean_here and names_no_memory:
        return Call(name, command, arguments, as_json, Scope(here=True), is_here_by_default=True)
    has_bare_ids = bool(names) and not any(names) and (scope == Scope() or command.scope == "ids")
    return Call(name, command, arguments, as_json, scope, has_bare_ids=has_bare_ids)


def usage(name: str) -> str:
    command = COMMANDS[name]
    words = re.sub(r"(\[--\S+ \w+)\.\.\.\]", r"\1]...", command.usage.replace(":N", ""))
    if _takes_several(name):
        words = re.sub(r"^\w+", r"\g<0>...", words)
    return f"{name} {words}".strip() + _SCOPE_FLAGS.get(command.scope, "")


def _takes_several(name: str) -> bool:
    return grammar_of(name).positionals in (["ID:N"], ["BLOCK"])


def _refuse_if_note(name: str, word: str) -> None:
    if is_number(split_id(word)[1].removeprefix("#")):
        from optmemd.commands.suggestions import question

        raise MemoError(
            f"{quoted(word)} is not a block but a note, and {name} takes a summary's span, such "
            f"as 0-15.{question(_FOR_A_NOTE[name], [word])}"
        )


def _no_option(word: str, grammar: Grammar) -> str:
    from optmemd.commands.suggestions import flag_like

    guess = flag_like(word, [*grammar.options, "--help"])
    return f"It has no option {quoted(word.partition('=')[0])}.{guess}"


def _refuse_if_flag(name: str, word: str, grammar: Grammar, is_whole_query: bool) -> None:
    """Refuses text that was probably meant as a flag: it is like one of ours, or is any `--word`.

    A sentence is text. So is the `--word` that a search or a regex consists of, as in the original.
    """
    from difflib import get_close_matches

    command = COMMANDS[name]
    shape = re.fullmatch(r"(-+)([A-Za-z][A-Za-z_-]*)\d*(=.*)?", word)
    if not shape or (" " in word and command.writes):
        return
    flags = [flag.lstrip("-") for flag in (*grammar.options, "--help")]
    meant = get_close_matches(shape[2].lower(), flags, n=1, cutoff=0.7)
    if len(word) == 2 and command.writes:
        meant = [flag for flag in flags if flag.startswith(shape[2])]
    if not meant and (shape[1] == "-" or " " in word or (is_whole_query and not command.writes)):
        return
    by_stdin = ", or give - and send it on stdin" if command.reads_stdin else ""
    advice = f"If it is text, put -- before the text and after any flags{by_stdin}."
    raise _misuse(name, f"{_no_option(word, grammar)} {advice}")


def _take_names_from_ids(slots: list[str], words: list[str]) -> list[str | None]:
    """Strips the projects' names from the leading ids, and gives them. None for a bare id."""
    if not slots or slots[0].strip("[].").partition(":")[0] not in _ID_SLOTS:
        return []
    names = []
    for position in range(len(words) if "..." in slots[0] else min(len(words), 1)):
        if not words[position].isalpha():  # such as a verdict, between ids
            name, words[position] = split_id(words[position])
            names.append(name)
    return names


def _scope(name: str, in_ids: list[str | None], arguments: Arguments) -> Scope:
    if COMMANDS[name].scope not in _SCOPE_FLAGS:  # any such flags are the command's own
        return Scope(tuple(each or GLOBAL for each in in_ids))
    flags = [flag for flag in ("here", "project", "global", "all") if _parameter(flag) in arguments]
    if len(flags) > 1:
        raise _misuse(name, f"--{flags[0]} and --{flags[1]} do not go together.")
    names = list(filter(None, in_ids))
    if names and None in in_ids and not flags:  # beside NAME:12, a plain id is still global
        names.append(GLOBAL)
    if project := arguments.pop("project", None):
        names.append(str(project).lower())
    if arguments.pop("global_", False):
        names.append(GLOBAL)
    here, is_all = arguments.pop("here", False), arguments.pop("all", False)
    return Scope(tuple(names), bool(here), bool(is_all))


def _command_name(argv: list[str]) -> str:
    if not argv or argv[0] in (*HELP_FLAGS, "help"):
        if words := [word for word in argv[1:3] if word != "help" and not word.startswith("-")]:
            raise HelpWanted(_command_name([*words, "--help"]))
        raise HelpWanted("--all" if "--all" in argv else "")
    if argv[0] == "--version":
        raise HelpWanted(argv[0])
    if (name := " ".join(argv[:2])) in COMMANDS:
        return name
    actions = _actions_of(argv[0])
    if argv[0] in COMMANDS and not (actions and argv[1][:1] != "-"):
        return argv[0]
    if actions and any(word in HELP_FLAGS for word in argv):
        raise HelpWanted(argv[0])
    from optmemd.commands.suggestions import actions_like, commands_like

    if actions:
        cause, advice = f"{argv[0]} takes one of: {', '.join(actions)}.", f"{argv[0]} --help"
        guess = actions_like(argv[0], argv[1].lower(), actions) if argv[1:] else ""
    else:
        cause, advice = f"There is no command {quoted(argv[0])}.", "--help"
        guess = commands_like(argv)
    raise MemoError(cause + guess, None if guess else advice)


@lru_cache(maxsize=len(COMMANDS))
def _actions_of(command: str) -> list[str]:
    return [name.split()[1] for name in COMMANDS if name.startswith(f"{command} ")]


@cache
def grammar_of(name: str) -> Grammar:
    usage = COMMANDS[name].usage + _SCOPE_FLAGS.get(COMMANDS[name].scope, "")
    grammar, words = Grammar([], {"--json": ""}), iter(usage.split())
    for word in words:
        if word.startswith("[-"):
            grammar.options[word.strip("[]")] = "" if word.endswith("]") else next(words)[:-1]
        else:
            grammar.positionals.append(word)
    return grammar


def _option_value(name: str, word: str, words: Iterator[str], grammar: Grammar) -> str | int:
    flag, equals, value = word.partition("=")
    value = value if equals else next(words, "")
    if not value or (value in grammar.options and not equals):
        raise _misuse(name, f"{flag} needs a value.")
    return _number(name, flag, value) if grammar.options[flag] == "N" else value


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


@cache
def _parameter(flag: str) -> str:
    name = flag.lstrip("-").replace("-", "_")
    return f"{name}_" if iskeyword(name) else name


def _misuse(name: str, cause: str) -> MemoError:
    return MemoError(f"{name}: {cause}\nusage: memo {usage(name)}")


def pairs_in(context: Context, answers: list[str]) -> list[tuple[str, str]]:
    """The names and texts that answer `nap` or `cue`, from the arguments or from stdin."""
    command = context.request.argv[0]
    thing, name, text = ("note", "ID", "cues") if command == "cue" else ("block", "a-b", "summary")
    if answers == ["-"]:
        lines = [line.split(None, 1) for line in context.text("-").split("\n") if line.strip()]
        if not lines:
            raise MemoError(
                f"stdin is empty. Send one line per {thing}: {name}, a space, the {text}."
            )
        return [(name.removesuffix(":"), _unquoted("".join(text))) for name, *text in lines]
    if len(answers) % 2:
        line = context.request.blank("your line")
        raise MemoError(
            f"{command} takes pairs of a {thing} and one quoted line: {name} {line}.", command
        )
    return [
        (name, context.text(text)) for name, text in zip(answers[::2], answers[1::2], strict=True)
    ]


def _unquoted(text: str) -> str:
    text = text.strip()
    quote = text[:1]
    is_quoted = quote in ("'", '"') and text.count(quote) == 2 and text.endswith(quote)
    return text[1:-1] if is_quoted else text
