"""Finds the dates that say when a piece of Markdown was written."""

import re
import time

from optmemd.core.dates import DATE, TIME, date_in, order_of, read_date
from optmemd.core.errors import MemoError
from optmemd.core.timeline import date_of, horizon_at
from optmemd.importers.markdown.document import Document

_DATE_FIELDS = ("date", "modified", "updated", "updated_at", "created", "created_at")
_LEADING = re.compile(
    rf"[\[(]{{0,2}}(?P<date>(?=[^\n]{{0,30}}\d{{4}}){DATE}(?:T{TIME}|\s{TIME}(?=[\])]))?)"
    r"(?: \((?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\))?"
    r"(?:[\])]{1,2}[.:,]?|[.:,;|](?=\s|$)|[:：]|(?=\s|$))\s*(?:[-–—|:](?:\s+|$))?"
)
_GOES_ON = re.compile(rf" (?:is|was|will|to|until|through|and|onwards?) | ?[-–] ?{DATE}")
_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?!\d)")


def leading_date(text: str) -> re.Match[str] | None:
    match = _LEADING.match(text)
    return match if match and date_in(match["date"]) else None


class Dating:
    """Reads a document's dates. One in the future tells of a plan, so it stays in the text.

    So does one that cannot be read, unless `is_strict`: the user's own file can be corrected.
    """

    def __init__(self, document: Document, *, is_strict: bool) -> None:
        self._document, self._is_strict = document, is_strict
        written = (
            date_in(line[:200]) for line in document.lines if re.search(r"\d[-/.]\d{4}", line)
        )
        self._order = order_of(date[0] for date in written if date)
        self._latest = date_of(horizon_at(time.time()))

    def of_file(self) -> str:
        """The file's date, from the front matter or a path such as 2026/03/20.md."""
        fields, file = self._document.fields, self._document.file
        written = [fields[name] for name in _DATE_FIELDS if name in fields]
        for name in (file.stem, "/".join(file.parts[-3:])):
            if match := _IN_NAME.search(name):
                written.append("-".join(match.group(1, 3, 4)))
        if spelled_out := date_in(file.stem):
            written.append(spelled_out[0])
        return next(filter(None, map(self.read, written)), "")

    def split(self, text: str, line: int) -> tuple[str, str]:
        """The date that a text starts with, if any, and the rest."""
        if (match := leading_date(text)) and (date := self.read(match["date"], line)):
            is_in_sentence = _GOES_ON.match(text, match.end("date"))
            return date, text if is_in_sentence else text[match.end() :]
        return "", text

    def read(self, written: str, line: int = 0) -> str:
        """A date as YYYY-MM-DD, or empty if it is of no use. Only with its `line` is it refused."""
        try:
            date = read_date(written, self._order)
        except MemoError as error:
            if self._is_strict and line:
                raise MemoError(f"line {line}: {error}") from None
            return ""
        return date if date <= self._latest else ""
