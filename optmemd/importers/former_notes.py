"""Works out the notes that earlier releases made of an item, which stores still hold.

Those releases cut subjects short and split long items. Of a redacted note only the hash is left,
so the exact wording is needed. Nothing here is ever saved.
"""

from collections.abc import Iterable

from optmemd.importers.items import Wording
from optmemd.importers.long_texts import notes_from

LABEL_BYTES = 60
ROW_BYTES = 150  # the first cell of a table's longer row was a label
_SUBJECT_BYTES = 2 * LABEL_BYTES + 3


def former_notes(wording: Wording, limit: int) -> list[str]:
    return notes_from(wording.text, wording.subject, limit) if wording.text else []


def former_subject(labels: Iterable[str]) -> str:
    kept = [_shortened(label) for label in labels if label]
    while len(" > ".join(kept).encode(errors="replace")) > _SUBJECT_BYTES:
        del kept[1]
    return " > ".join(dict.fromkeys(kept))


def _shortened(label: str) -> str:
    label = label.rstrip(":： ")
    if len(encoded := label.encode(errors="replace")) <= LABEL_BYTES:
        return label.removesuffix(".")
    start = encoded[: LABEL_BYTES - 3].decode(errors="ignore")
    whole_words = start.rpartition(" ")[0]
    return (whole_words if len(whole_words) > len(start) // 2 else start).rstrip(",;:.—– ") + "…"
