"""What the lines of recent wakes were found to be, so that the next one need not read them again.

A verdict holds while the commit is the same, and the paths that were looked for on the disk are
still there or still missing. It is filed under a hash of its line, and names only what git has.
"""

import json
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

from optmemd.core.results import Line
from optmemd.memory.memory import Memory
from optmemd.projects.checkout.drift import Drift
from optmemd.projects.checkout.history import History

_MOST = 300


class Verdicts:
    def __init__(self, history: History, memory: Memory) -> None:
        self._history, self._is_changed = history, False
        self._question = *history.version, history.branch, history.repository.checkout, "verdicts"
        self._notes, self._cursor = memory.log.count, memory.store.details.cursor()
        notes, cursor, verdicts = json.loads(history.known(self._question) or '[0, "", {}]')
        # A note may have been judged fine since. New notes' details change nothing.
        changed = memory.store.details.changed_since(cursor) if verdicts else None
        holds = changed is not None and all(note_id >= notes for note_id in changed)
        self._verdicts: dict[str, Any] = verdicts if holds else {}

    def of(self, line: Line, judge: Callable[[], Drift]) -> Drift:
        history, subject = self._history, f"{line['first']} {line['last']} {line['text']}"
        key = blake2b(subject.encode(errors="replace"), digest_size=8).hexdigest()
        if known := self._verdicts.get(key):
            names, looked_for = known
            if all(history.exists(path) == was_there for path, was_there in looked_for.items()):
                return Drift(names)
        history.looked_for = looked_for = {}
        history.is_volatile = False
        drift = judge()
        if drift.is_complete and not drift.branch and not history.is_volatile:
            self._verdicts[key], self._is_changed = (drift.names, dict(looked_for)), True
        return drift

    def save(self) -> None:
        if self._is_changed:
            latest = dict(list(self._verdicts.items())[-_MOST:])
            self._history.keep(self._question, json.dumps([self._notes, self._cursor, latest]))
