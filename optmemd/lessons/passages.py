"""Picks the telling part of each step, and writes an excerpt's lines."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from optmemd.core.text import clipped, harmless
from optmemd.core.words import STOP_WORDS
from optmemd.lessons.judge import worth_of
from optmemd.lessons.steps import Step

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[a-z]\.[a-z]\.)\s+|(?<=[。！？])|\s*\n\s*")
_CODE_BLOCK = re.compile(r"(?s)```.{300,}?```")
_WORD = re.compile(r"\w+")
_MOST_SENTENCES = 60
_DENIALS = {"no", "not", "never", "t"}
_FILLERS = (STOP_WORDS - _DENIALS - {"before", "after"}) | {
    *("again", "please", "told", "said", "remember", "already", "ok", "okay", "just"),
}


def _any_of(phrases: str) -> re.Pattern[str]:
    """For lower-case text."""
    return re.compile(rf"\b(?:{phrases})\b")


CHOICE = _any_of(
    r"decid\w+|decision|chose|opted|settled on|(?:go|going|went|stick|sticking|stay|staying) with"
    r"|recommend\w*|i(?:'d| would) (?:keep|use|pick|go|stay|avoid|leave|not)|ruled? out|rejected"
    r"|trade-?off|on purpose|deliberate\w*|intentional\w*|by design|agreed"
)
CONTRAST = _any_of(r"instead of|rather than|instead")
REASON = _any_of(
    r"because|since|so that|otherwise|the reason|that's why|which is why|which means|due to"
    r"|to avoid|caused?|or else|would (?:break|lose|mean|need|require)"
)
DISCOVERY = _any_of(
    r"turn(?:s|ed) out|root cause|the (?:real )?(?:cause|culprit|catch|trick)|gotcha|quirk"
    r"|workaround|silently|misleading|undocumented|not documented|(?:not|isn't|non)[ -]obvious"
    r"|red herring|for (?:the )?future|next time|from now on|going forward|keep in mind"
    r"|worth (?:knowing|remembering|noting)|only works?|nothing to do with|known (?:bug|issue)"
)
NECESSITY = _any_of(
    r"must|ha(?:s|ve) to|needs? to be|requires?|never|always|only (?:if|when|with|after|from)"
    r"|(?:does not|doesn't|cannot|can't) (?:support|work|be)|whenever|every time|unless"
)
# Of the machine, the tools or their order, and so not to be seen in the code.
ENVIRONMENT = _any_of(
    r"no such file|permission denied|not permitted|denied|refused|timed? ?out"
    r"|unauthori[sz]ed|forbidden|certificate|ssl|tls|x509|proxy|resolve host|unreachable"
    r"|already in use|already allocated|out of memory|heap|killed|oom|segmentation fault|sigsegv"
    r"|no space|too many open|locked|lock ?file|deadlock|shared (?:object|librar\w+)|linker|glibc"
    r"|importerror|missing|not found"
    r"|no module named|cannot find module|not installed|unsupported|incompatible|mismatch"
    r"|(?:unknown|unrecognized|invalid) (?:option|flag|argument)s?|environment|env var\w*|not set"
    r"|locale|time ?zone|stale|cached?|daemon|docker|container|toolchain|version|expired"
    r"|rate limit\w*|quota|architecture|arm64|platform|out of (?:date|sync)|migrations?|vpn"
    r"|e(?:acces|perm|noent|connrefused|connreset|addrinuse|resolve|mfile|nospc|timedout)"
)
_ERROR = re.compile(r"error|exception|fatal|panic|fail|cannot|can't|could not|unable|not found")
_NOISE = re.compile(r"\s*(?:at |File \"|Traceback|[-=_*^~. ]{4,}|.*\b(?:PASSED|passed|ok)\b)")
_LABELS = {"user": "User", "agent": "Agent", "edit": "Edited", "revert": "Commit"}
_COMMAND_BYTES = 180


class Part(NamedTuple):
    step: Step
    room: int  # in bytes


def sentences_of(text: str) -> list[str]:
    """Of a long text, those at its ends."""
    found = [each for each in _SENTENCE_END.split(_CODE_BLOCK.sub("…", text)) if each]
    half = _MOST_SENTENCES // 2
    return found if len(found) <= _MOST_SENTENCES else found[:half] + found[-half:]


def main_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in _FILLERS]


def words_of(text: str) -> set[str]:
    return set(main_words(text))


def insight_of(text: str) -> float:
    """How much an agent's words look like a finding or a choice, with its reason."""
    lowered = text.lower()
    weights = ((DISCOVERY, 2), (CHOICE, 2), (REASON, 1), (NECESSITY, 1), (CONTRAST, 0.5))
    return sum(weight for pattern, weight in weights if pattern.search(lowered))


def error_lines(output: str, room: int) -> str:
    lines = [line for line in dict.fromkeys(output.splitlines()) if line.strip()]
    return _best(lines, _alarm_of, room, " | ")


def lines_of(parts: Sequence[Part]) -> list[str]:
    """One line for each part, and another for a command's error."""
    lines: list[str] = []
    for step, room in parts:
        if step.kind == "command":
            command = _one_line(step.text, _COMMAND_BYTES)
            lines.append(f"Ran: {command}" if step.error is None else f"Failed: {command}")
            if step.error:
                lines.append(f"Error: {error_lines(step.error, room)}")
        else:
            others = (part.step for part in parts if part.step.kind != "agent")
            subject = words_of(" ".join(f"{each.text} {each.error or ''}" for each in others))
            lines.append(f"{_LABELS[step.kind]}: {_passage(step, room, subject)}")
    return lines


def _passage(step: Step, room: int, subject: set[str]) -> str:
    def bearing(sentence: str) -> float:
        shared = min(len(words_of(sentence) & subject), 4)
        return insight_of(sentence) + shared / 2 + sentence.endswith("?") / 2

    if step.kind in ("user", "agent"):
        return _best(sentences_of(step.text), worth_of if step.kind == "user" else bearing, room)
    return _one_line(step.text, room)


def _alarm_of(line: str) -> float:
    lowered = line.lower()
    signs = bool(_ERROR.search(lowered)) + bool(ENVIRONMENT.search(lowered))
    return signs - 1.5 * bool(_NOISE.match(line))


def _best(pieces: list[str], score: Callable[[str], float], room: int, joint: str = " ") -> str:
    """The best pieces that fit, in their order. One that follows a good one may explain it."""
    pieces = [_one_line(piece, room) for piece in pieces]
    scores = [score(piece) for piece in pieces]
    lifted = [own + max(before, 0) / 3 for before, own in zip([0, *scores], scores, strict=False)]
    chosen: set[int] = set()
    for position in sorted(range(len(pieces)), key=lambda at: -lifted[at]):
        size = len(pieces[position].encode()) + len(joint)
        if not chosen or (size <= room and scores[position] >= 0):
            chosen.add(position)
            room -= size
    text = ""
    for position in sorted(chosen):
        text += (joint if position - 1 in chosen else " … ") * bool(text) + pieces[position]
    return text


def _one_line(text: str, room: int) -> str:
    return clipped(harmless(" ".join(text.split())), room)
