"""Versions of a block's summary, and which of them stands.

Everything here depends only on the set of versions and events that a machine knows, never on the
order in which they came. That is why machines agree.
"""

from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from optmemd.core.keys import hashed, split_keys


class Version(NamedTuple):
    block: bytes
    text: str | None  # None forgets the versions that it replaces
    replaces: bytes  # version ids, sorted and joined
    saw: bytes  # ids of the forgets and corrections under the block, sorted and joined
    author: str  # not part of the id: the same summary from two machines is one version

    @property
    def id(self) -> bytes:
        sizes = b"%d %d " % (len(self.replaces), len(self.saw))
        text = b"" if self.text is None else b"=" + self.text.encode()
        return hashed(b"version", sizes + self.block + self.replaces + self.saw + text)

    def missed(self, events: Set[bytes]) -> bool:
        return bool(events) and not events <= set(split_keys(self.saw))


def heads(versions: Sequence[Version]) -> list[Version]:
    """The versions that nothing replaces."""
    replaced = {version_id for version in versions for version_id in split_keys(version.replaces)}
    if not replaced:
        return list(versions)
    # A store that was copied before sync offers an old text as a first version of its own.
    old_texts = {version.text for version in versions if version.id in replaced} - {None}
    return [
        version
        for version in versions
        if version.id not in replaced and (version.replaces or version.text not in old_texts)
    ]


def standing(versions: Sequence[Version], events: Set[bytes]) -> list[Version]:
    """One version per competing text, the winner first. Two or more are a conflict."""
    by_text = {v.text: v for v in reversed(heads(versions)) if v.text and not v.missed(events)}
    if len(by_text) < 2:
        return list(by_text.values())
    return [by_text[text] for text in sorted(by_text, key=lambda t: hashed(b"winner", t.encode()))]


def successor(
    block: bytes, text: str | None, versions: Sequence[Version], events: Set[bytes], author: str
) -> Version:
    replaces = joined(version.id for version in heads(versions))
    return Version(block, text, replaces, joined(events) if text else b"", author)


def joined(ids: Iterable[bytes]) -> bytes:
    return b"".join(sorted(ids))
