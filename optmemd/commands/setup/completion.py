"""completion: a script for the shell, which asks this command again at each Tab.

So the shell never holds an old list of commands, flags or projects.
"""

import re
from contextlib import suppress

from optmemd.commands.arguments import grammar_of
from optmemd.commands.context import Context
from optmemd.commands.reply import Wording
from optmemd.commands.table import COMMANDS, SHARED_MEANINGS
from optmemd.core.errors import MemoError
from optmemd.core.text import quoted, shell_path
from optmemd.projects.catalog import read_catalog

Choices = dict[str, str]  # a word, and what it means

# Each falls back to the names of files where there is nothing to offer.
_SCRIPTS = {
    "bash": """\
_memo() {
    local IFS=$'\\n'
    COMPREPLY=($(PROGRAM completion bash -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _memo memo""",
    "zsh": """\
#compdef memo
_memo() {
    local -a choices
    choices=(${(f)"$(PROGRAM completion zsh -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    if (( $#choices )); then _describe memo choices; else _files; fi
}
if [[ $funcstack[1] == _memo ]]; then
    _memo "$@"
else
    (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
    compdef _memo memo
fi""",
    "fish": """\
function __memo_choices
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -e words[1]
    set -l choices (PROGRAM completion fish -- $words "$typed" 2>/dev/null)
    if set -q choices[1]
        printf '%s\\n' $choices
    else
        __fish_complete_path "$typed"
    end
end
complete -c memo -f -a '(__memo_choices)'""",
}
_FORMS = {"bash": "{0}", "zsh": "{0}:{1}", "fish": "{0}\t{1}"}
_PROJECT_SLOTS = ("NAME", "OLD", "SOURCE", "INTO")
_LISTED_IN_MEANING = ("HARNESS", "SHELL", "KIND")
_EVERYWHERE = {"--json": "give the result as data", "--help": "explain this command"}


def completion(context: Context, shell: str, words: list[str]) -> list[str]:
    """The script's lines or, given the words up to the cursor, what the last may become."""
    if shell not in _SCRIPTS:
        raise MemoError(f"There is no completion for {quoted(shell)}. Name bash, zsh or fish.")
    if not words:
        return _SCRIPTS[shell].replace("PROGRAM", shell_path(context.request.memo)).split("\n")
    *before, typed = words
    start = ""
    if typed == "=":  # bash makes three words of --flag=value
        typed = ""
    elif typed.startswith("--") and "=" in typed:
        flag, _, typed = typed.partition("=")
        before, start = [*before, flag], f"{flag}="
    choices = _choices(context, [word for word in before if word != "="], typed)
    return [
        _FORMS[shell].format(start + word, meaning).rstrip(":\t")
        for word, meaning in choices.items()
        if word.startswith(typed)
    ]


def _choices(context: Context, before: list[str], typed: str) -> Choices:
    if before[:1] == ["help"]:
        return _commands(before[1:]) | ({} if before[1:] else {"--all": "list every command"})
    if not before:
        others = {"--help": "list the main commands", "--version": "show the version"}
        return others if typed.startswith("-") else _commands([]) | {"help": others["--help"]}
    name = next((n for n in (" ".join(before[:2]), before[0]) if n in COMMANDS), None)
    if not name or (not typed.startswith("-") and _commands(before)):
        return _commands(before)
    if "--" in before:
        return {}
    grammar = grammar_of(name)
    meanings = {**SHARED_MEANINGS, **COMMANDS[name].meanings, **_EVERYWHERE}
    if slot := grammar.options.get(flag := before[-1]):
        return {} if flag == "--remote" else _values(context, slot, meanings.get(flag, ""))
    if typed.startswith("-"):
        return {flag: meanings.get(flag, "") for flag in (*grammar.options, "--help")}
    given = before[name.count(" ") + 1 :]
    taken = sum(
        not word.startswith("-") and not grammar.options.get(previous)
        for previous, word in zip(["", *given], given, strict=False)
    )
    slot = "".join(grammar.positionals[taken : taken + 1]).strip("[]")
    return _values(context, slot, meanings.get(slot, ""))


def _commands(before: list[str]) -> Choices:
    """The words that can follow these in a command's name."""
    choices: Choices = {}
    for name, command in COMMANDS.items():
        words = name.split()
        if words[: len(before)] == before and (rest := words[len(before) :]):
            choices.setdefault(rest[0], "" if rest[1:] else command.summary)
    return choices


def _values(context: Context, slot: str, meaning: str) -> Choices:
    if slot in _PROJECT_SLOTS:
        with suppress(MemoError, OSError):
            return {each.name: "" for each in read_catalog(context.library.root).projects()}
    if slot in _LISTED_IN_MEANING:
        return dict.fromkeys(re.split(", | or ", meaning), "")
    return dict.fromkeys(slot.split("|"), "") if "|" in slot else {}


def render(result: list[str], wording: Wording) -> str:
    return "\n".join(result)
