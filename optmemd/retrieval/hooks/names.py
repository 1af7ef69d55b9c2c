"""The names that a file goes by, and whether a note uses one of them."""

import os
import re
import stat
from contextlib import suppress
from typing import NamedTuple

from optmemd.core.words import STOP_WORDS

_MOST_BYTES = 1 << 17  # of a file. This and the next two bound the hook's time
_LONGEST_LINE = 240
_MOST_DEFINED = 300
_SHORTEST_WORD = 4  # of a module's or a package's name, to count in plain prose
_NAME = r"([A-Za-z_]\w{2,60})"
_DEFINITION = re.compile(
    # After a declaring word, and Go's receiver.
    r"\s*(?:[\w()@]+ ){0,4}?(?:def|defp|defn|fn|fun|func|function|sub|class|struct|enum|trait"
    rf"|interface|type|module|(?:CREATE|create) \w+) (?:\([^()]*\) |self\.)?{_NAME}"
    r"(?=[?!]? ?(?:[(<:{=\[;]|$|(?:extends|implements|struct|interface|do|AS)\b))"
    # Assigned at the margin, or anywhere in capitals.
    rf"|(?:[a-z#]+ ){{0,3}}{_NAME} ?(?:=(?!=)|: .*=)"
    r"|\s*(?:[\w#]+ ){0,5}([A-Z][A-Z0-9]*_[A-Z0-9_]+) ?[=: ]"
    # With parameters, and then a block.
    rf"|\s*(?:[\w<>\[\],.*&:]+ ){{0,6}}[*&]?{_NAME}\([^()]*\)[^;=()]*\{{\s*$"
)
_REFERENCE = re.compile(r"[A-Za-z_]\w*(?:(?:[./#-]|::)\w+)*", re.ASCII)
_QUALIFIER = re.compile(r"[./#]|::")
_COMPOUND = re.compile(r"[A-Za-z\d][_-][A-Za-z\d]|[a-z\d][A-Z]|[A-Z]{2}[a-z]")
_CALLED_CODE = re.compile(r"[(/]| (?:package|module|class|function|method|crate)\b")
# Names that many files have, and words that any note may use.
_COMMON_WORDS = """
action add admin agent api app apps argument assets base bin block build cache call change check
class cli client cmd code command commands common component components config configuration
connection constants container context core create data database default delete description dist doc
docs document error errors event events example examples exception exceptions execute export file
files format function get handle handler handlers helper helpers home import index info init input
install interface internal item items java json key lib libs line link list load log logs main make
message meta misc mod model models module modules name new next node note notes number object open
options order output package packages page pages parse path pkg platform private process project
public python read readme reference register release request resource resources response result run
save script scripts server service services session set settings setup shared source spec src start
state static status stop store string system table task tasks temp template test testing tests text
time tmp tool tools type types unit update user users util utils validate value version view views
web work write
"""
_COMMON = STOP_WORDS.union(_COMMON_WORDS.split())


class Names(NamedTuple):
    folders: list[str]  # below the root; the last one that is not common is its package
    module: str
    defined: list[str]

    @property
    def package(self) -> str:
        return next((name for name in reversed(self.folders) if not is_common(name)), "")

    def used_by(self, text: str) -> set[str]:
        """Those that the text has, as names of this file and not as ordinary words."""
        used = set()
        for found in _REFERENCE.finditer(text):
            *outer, name = parts = _QUALIFIER.split(found[0])
            if distinct := [
                each for each in parts if each in self.defined and _COMPOUND.search(each)
            ]:
                used.update(distinct)
            elif outer:  # `billing.tax` is not about billing/invoice.py
                own = {*self.folders, self.module, *self.defined}
                is_ours = name in (self.package, self.module, *self.defined)
                if is_ours and own.issuperset(outer) and not all(map(is_common, parts)):
                    used.add(name)
            elif meant := self._meant_by(name, text, *found.span()):
                used.add(meant)
        return used

    def _meant_by(self, word: str, text: str, start: int, end: int) -> str:
        is_code = text[start - 1 : end + 1] == f"`{word}`" or bool(_CALLED_CODE.match(text, end))
        if is_common(word):
            return ""
        for name in (self.module, self.package):
            if word.lower() == name.lower() and (is_code or len(word) >= _SHORTEST_WORD):
                return name
        is_proper_name = word[0].isupper() and text[:start].rstrip()[-1:] not in ".!?:"
        return word if (is_code or is_proper_name) and word in self.defined else ""


def is_common(name: str) -> bool:
    return name.lower().strip("_") in _COMMON


def names_of(path: str, inner_path: str) -> Names:
    """`inner_path` is the part below the repository's root."""
    *folders, file = inner_path.split("/")
    return Names(folders, file.partition(".")[0], _defined_in(path))


def _defined_in(path: str) -> list[str]:
    lines = (line for line in _start_of(path).splitlines() if len(line) <= _LONGEST_LINE)
    found = (match[match.lastindex or 0] for line in lines if (match := _DEFINITION.match(line)))
    return list(dict.fromkeys(name for name in found if name[:2] != "__"))[:_MOST_DEFINED]


def _start_of(path: str) -> str:
    """Empty for anything but a plain text file: a pipe must not hang us."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "rb") as file:
                start = file.read(_MOST_BYTES)
            return "" if b"\0" in start else start.decode(errors="replace")
    return ""
