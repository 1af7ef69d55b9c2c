"""Makes items of a field that a model wrote in Markdown."""

from collections.abc import Iterator
from pathlib import Path

from optmemd.importers.items import Item, Skip
from optmemd.importers.markdown.document import Document
from optmemd.importers.markdown.reader import Reader


def passages(text: str, blank: Item) -> Iterator[Item | Skip]:
    """Each has the place, date and project of `blank`, and a subject that starts with its own."""
    if "\n" not in text and "**" not in text:  # prose, in which `__init__` or `<T>` is no markup
        yield from [blank._replace(text=text)] if text else []
        return
    for found in Reader(Document(Path(), {}, text.splitlines(), [])).read():
        if isinstance(found, Skip):
            yield Skip(blank.place, found.reason)
        else:
            subject = " > ".join(filter(None, dict.fromkeys([blank.subject, found.subject])))
            # A date within the field is part of the fact, and not when it was noted.
            told = f"{found.date}: {found.text}" if found.date else found.text
            yield blank._replace(text=told, subject=subject)
