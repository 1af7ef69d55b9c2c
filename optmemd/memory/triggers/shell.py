"""Reads a shell script as far as it takes to tell which commands it runs. Nothing is expanded."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MOST_WORDS = 20_000
_MOST_WRAPPING_WORDS = 24
_BLANKS = re.compile(r"(?:[ \t\r]+|\\\n|#[^\n]*)*")
_REDIRECTION = re.compile(r"\d*(<<<|<<-?|[<>]&|&>>?|>[>|]|[<>](?!\())[ \t]*")
_OPERATOR = re.compile(r"&&|\|[|&]?|[;&()\n]")
_EXPANSION = r"(?P<sum>\$\(\([^()]*\)\))|(?P<opening>\$\()|`(?P<ticked>[^`]*)`"
_BARE_PART = re.compile(
    rf"""(?s){_EXPANSION}|(?P<process>[<>]\()|\$?'(?P<quoted>[^']*)'|\\\n|\\(?P<escaped>.)"""
    r"""|(?P<double>")|[^\s;&|()<>'"`\\$]+|\$"""
)
_QUOTED_PART = re.compile(rf"""(?s){_EXPANSION}|\\(?P<escaped>[$`"\\])|[^"`\\$]+|[$\\]""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_SHELLS = ("sh", "bash", "zsh", "dash")
# Words after which another command may follow: keywords, wrappers, interpreters and runners.
_LEADING = re.compile(
    r"if|then|elif|else|do|while|until|!|\{|sudo|doas|env|exec|command|time|timeout|nice|ionice"
    r"|nohup|stdbuf|setsid|caffeinate|watch|xargs|python|node|ruby|npx|bunx|uvx|"
    + "|".join(_SHELLS)
)
_RUNNERS = re.compile(r"(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|npm|pnpm|yarn|mise) exec")
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]{1,4}")


class Command(NamedTuple):
    """A simple command."""

    words: list[str]  # unquoted, and without redirections
    operator: str  # that ends it, such as `|`


def commands_in(script: str) -> list[Command]:
    """Also those in subshells, substitutions and `sh -c`. Empty if a quote is left open."""
    try:
        return _Reader(script).read()
    except (ValueError, RecursionError):
        return []


def readings(words: Sequence[str]) -> Iterator[list[str]]:
    """Each program that a simple command may run, with its arguments: `sudo x` gives two."""
    may_start, is_wrapped = True, False
    for at, word in enumerate(words[:_MOST_WRAPPING_WORDS]):
        if _ASSIGNMENT.match(word) or word[:1] == "-" or (is_wrapped and word[:1].isdigit()):
            if at and (words[at - 1], word) == ("command", "-v"):
                return
            continue
        if not may_start:
            return
        program = re.sub(r"^python[\d.]+$", "python", word.rpartition("/")[2])
        yield [program, *words[at + 1 :]]
        is_runner = any(_RUNNERS.fullmatch(" ".join(words[n : n + 2])) for n in (at - 1, at))
        may_start = is_runner or bool(_LEADING.fullmatch(program)) or _may_be_a_value(words, at)
        is_wrapped = True


def pattern_of(text: str) -> list[str]:
    """The words of a command that a note is held in front of. Empty unless it is one command."""
    commands = commands_in(text)
    found = next(readings(commands[0].words), []) if len(commands) == 1 else []
    return [word.removeprefix("./") for word in found]


def runs(commands: Sequence[Command], pattern: Sequence[str]) -> bool:
    """Whether one of the commands has the pattern's program and all its other words."""
    return bool(pattern) and any(
        program == pattern[0] and _has_arguments(arguments, pattern[1:])
        for command in commands
        for program, *arguments in readings(command.words)
    )


def _has_arguments(arguments: Sequence[str], wanted: Sequence[str]) -> bool:
    """In any order, but only options may precede the first: `git stash push` is no `git push`."""
    arguments = [word.removeprefix("./") for word in arguments]
    given = {part for word in arguments for part in (word, *word.split("=", 1))}
    letters = {each for word in arguments if _SHORT_OPTIONS.fullmatch(word) for each in word}
    for word in wanted:
        if word not in given and not (_SHORT_OPTIONS.fullmatch(word) and letters >= set(word)):
            return False
    for at, word in enumerate(arguments if wanted and wanted[0][:1] != "-" else ()):
        if word[:1] not in ("-", "+") and (word == wanted[0] or not _may_be_a_value(arguments, at)):
            return word == wanted[0]
    return True


def _may_be_a_value(words: Sequence[str], at: int) -> bool:
    return at > 0 and words[at - 1][:1] == "-" and "=" not in words[at - 1]


class _Reader:
    def __init__(self, script: str) -> None:
        self._script, self._at, self._words_read = script, 0, 0
        self._commands: list[Command] = []
        self._heredocs: list[str] = []  # the last lines of those that start after this line

    def read(self, is_substitution: bool = False) -> list[Command]:
        words, depth = list[str](), 0
        while self._take(_BLANKS) and self._at < len(self._script):
            self._words_read += 1
            if self._words_read > _MOST_WORDS:
                break
            if redirection := self._take(_REDIRECTION):
                target = self._word()
                if redirection[1] in ("<<", "<<-"):
                    self._heredocs.append(target)
            elif operator := self._take(_OPERATOR):
                self._end(words, operator[0])
                words, depth = [], depth + (operator[0] == "(") - (operator[0] == ")")
                if is_substitution and depth < 0:
                    break
                if operator[0] == "\n":
                    self._skip_heredocs()
            else:
                words.append(self._word())
        self._end(words, "")
        return self._commands

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._script, self._at):
            self._at = match.end()
        return match

    def _end(self, words: list[str], operator: str) -> None:
        if words:
            self._commands.append(Command(words, operator))
        elif self._commands and self._commands[-1].operator == ")":  # it ends a subshell
            self._commands[-1] = self._commands[-1]._replace(operator=operator or ")")
        for program, *arguments in readings(words):
            if program in _SHELLS and arguments[1:] and re.fullmatch(r"-\w*c", arguments[0]):
                self._commands += commands_in(arguments[1])

    def _word(self) -> str:
        start, text = self._at, self._parts(_BARE_PART)
        if self._at == start:
            if self._script[start : start + 1] in "'`":
                raise ValueError("a quote is left open")
            self._at += 1
        return text

    def _parts(self, pattern: re.Pattern[str]) -> str:
        texts = []
        while part := self._take(pattern):
            kind = part.lastgroup
            if kind == "double":
                texts.append(self._parts(_QUOTED_PART))
                if self._script[self._at : self._at + 1] != '"':
                    raise ValueError("a quote is left open")
                self._at += 1
            elif kind in ("quoted", "escaped"):
                texts.append(part[kind])
            elif part[0] != "\\\n":
                texts.append(part[0])
            if kind in ("opening", "process"):
                self.read(is_substitution=True)
            elif kind == "ticked":
                self._commands += commands_in(part[kind])
        return "".join(texts)

    def _skip_heredocs(self) -> None:
        for last_line in self._heredocs:
            end = re.compile(rf"(?m)^\t*{re.escape(last_line)}$").search(self._script, self._at)
            self._at = end.end() if end else len(self._script)
        self._heredocs = []
