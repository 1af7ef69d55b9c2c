"""Makes a subject from the headings and bullets that a text stands under."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from optmemd.core.dates import date_in, is_date

PROHIBITIONS = "❌❎🚫⛔🛑👎✗✘"  # no decoration: they turn round what stands under them

# A heading made of these alone says nothing about the facts under it.
_EMPTY_WORDS = frozenset(
    """added am and auto context core daily day diary entries entry facts for gemini general index
    journal key log logs long md memories memory misc model my note notes of other overview pm
    project readme session set stdin summary term the today untitled utc your
    monday tuesday wednesday thursday friday saturday sunday""".split()  # noqa: SIM905
)
_YEAR = re.compile(r"\b(?:19|20)\d\d(?:-\d\d)?$")


@dataclass(slots=True)
class Label:
    """A heading, or a text that others depend on."""

    text: str
    line: int
    date: str = ""
    level: int = 0
    is_told: bool = False  # whether it is an item, or in the subject of one
    former: str | None = None  # what earlier releases had in its place, if not its text


def is_useless(heading: str) -> bool:
    if date := date_in(heading):
        heading = heading.replace(date[0], "")
    words = re.findall(r"\w+", re.sub(r"\d\d?:\d\d(:\d\d)?", "", heading.lower()))
    return all(word in _EMPTY_WORDS for word in words)


def is_period(heading: str) -> bool:
    """Whether a heading only names a period, such as `Diary 2026` or `March 2026`."""
    year = _YEAR.search(heading)
    return bool(year and (is_useless(heading[: year.start()]) or is_date(f"1 {heading}")))


def title_from(name: str) -> str:
    """Makes a title of a file's name or a slug."""
    undated = re.sub(r"\d{4}([-_.]?)\d\d\1\d\d(?:-\d{4}$)?", "", name)
    title = " ".join((undated if " " in name else re.sub(r"[-_]", " ", undated)).split())
    return "" if is_useless(title) or title.isdigit() else title.strip("- ")


def subject_of(labels: Iterable[str]) -> str:
    """Joins labels into a subject. None is cut or left out: any word may govern the item."""
    whole = (label.rstrip(":： ").removesuffix(".") for label in labels if label)
    return " > ".join(dict.fromkeys(whole))
