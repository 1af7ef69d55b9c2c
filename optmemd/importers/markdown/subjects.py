"""Makes a short subject from the headings and bullets that a text stands under."""

import re
from dataclasses import dataclass

from optmemd.core.dates import date_in, is_date

MAX_LABEL_BYTES = 60
MAX_SUBJECT_BYTES = 2 * MAX_LABEL_BYTES + 3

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
    is_told: bool = False  # whether some item has all of its words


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


def shortened(text: str) -> str:
    text = text.rstrip(":： ")
    if len(text.encode()) <= MAX_LABEL_BYTES:
        return text.removesuffix(".")
    start = text.encode()[: MAX_LABEL_BYTES - 3].decode(errors="ignore")
    whole_words = start.rpartition(" ")[0]
    return (whole_words if len(whole_words) > len(start) // 2 else start).rstrip(",;:.—– ") + "…"


def subject_of(labels: list[Label]) -> str:
    """Joins labels into a subject. To shorten it, those between the outer and inner go first."""
    kept = [(label, shortened(label.text)) for label in labels if label.text]
    while len(" > ".join(short for _, short in kept).encode()) > MAX_SUBJECT_BYTES:
        del kept[1]
    for label, short in kept:
        label.is_told = label.is_told or not short.endswith("…")
    return " > ".join(dict.fromkeys(short for _, short in kept))
