"""One round of sync: capture, take in, publish."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypedDict

from optmemd.core.errors import Busy, MemoError
from optmemd.core.text import counted, harmless
from optmemd.machine.lock import locked
from optmemd.store.store import Store
from optmemd.sync.capture import Capture
from optmemd.sync.folder import Folder
from optmemd.sync.intake import GAP_WAIT_SECONDS, Intake
from optmemd.sync.ledger import Ledger
from optmemd.sync.publish import Publisher
from optmemd.sync.survey import Survey, survey

ROUND_LOCK_SECONDS = 25
_MOST_NAMED = 10


class Round(TypedDict):
    notes_in: int
    summaries_in: int
    notes_out: int
    conflicts: int
    problems: list[str]


def machine_name() -> str:
    return harmless(os.uname().nodename.encode(errors="replace").decode())[:40]


class Replica:
    def __init__(
        self, store: Store, folder: Folder, name: str = "", clock: Callable[[], float] = time.time
    ) -> None:
        self._store, self._state, self._folder, self._clock = store, store.state, folder, clock
        self._ledger = Ledger(store, name or machine_name())
        self._capture = Capture(self._ledger)

    def run(
        self, advance: Callable[[int], object] = lambda items: None, verify: bool = False
    ) -> Round:
        """With `verify`, checks every note against its key, even if the log looks unchanged."""
        busy = "Another sync round of this memory is still running. Try again later."
        self._store.refresh(despite_damage=True)
        with locked(f"{self._store.path}/.sync.lock", ROUND_LOCK_SECONDS, busy):
            try:
                result = self._round(advance, verify)
            except Busy:
                raise
            except (MemoError, OSError) as error:
                with suppress(MemoError, OSError):
                    self._store.refresh(despite_damage=True)
                    self._remember([str(error)])
                raise
            self._remember(result["problems"])
            return result

    def _round(self, advance: Callable[[int], object], verify: bool) -> Round:
        ledger, folder, now = self._ledger, self._folder, self._clock()
        folder.require_mounted()
        if self._state.get("memory") != folder.memory:
            with self._store.writing(), self._state.transaction():
                ledger.start_afresh()
                self._state.set("memory", folder.memory)
        if verify:
            self._capture.verify_next_time()
        self._catch_up()
        seen = survey(folder, self._state)
        if Publisher(ledger, folder, now, advance).finds_a_stranger(seen):
            with self._state.transaction():
                ledger.start_afresh()
            seen = survey(folder, self._state)
        intake = Intake(ledger, self._capture, folder, advance)
        try:
            intake.take_all(seen, now)
        finally:  # whatever keeps us from taking in, our own notes must get out
            self._catch_up()
            publisher = Publisher(ledger, folder, now, advance)
            seen = publisher.publish(seen)
        return {
            "notes_in": intake.notes,
            "summaries_in": intake.summaries,
            "notes_out": publisher.notes,
            "conflicts": len(ledger.conflicts()),
            "problems": self._problems(seen, now),
        }

    def _catch_up(self) -> None:
        with self._capture.caught_up():
            pass

    def _problems(self, seen: Survey, now: float) -> list[str]:
        rejected = sorted(seen.rejected.items())
        problems = [f"Rejected {name}: {why}." for name, why in rejected[:_MOST_NAMED]]
        if more := len(rejected[_MOST_NAMED:]):
            problems.append(f"Rejected {counted(more, 'more file')}.")
        waiting = "SELECT id, name, waiting_since FROM machines WHERE waiting_since IS NOT NULL"
        for machine, name, since in self._state.rows(waiting):
            if seen.of(machine):
                action = (
                    "Went on without" if abs(now - since) >= GAP_WAIT_SECONDS else "Waiting for"
                )
                problems.append(f"{action} a missing segment of {harmless(name)} ({machine}).")
        if damaged := (self._state.get("damaged") or "").split():
            ids = ", ".join(f"#{note_id}" for note_id in damaged[:_MOST_NAMED])
            problems.append(
                f"Damage: {counted(len(damaged), 'note')} changed on disk ({ids}). The change is "
                "not published. Run memo check --repair."
            )
        return problems

    def _remember(self, problems: list[str]) -> None:
        text = "\n".join(map(harmless, problems))
        if text != (self._state.get("sync_problems") or ""):
            with self._state.transaction():
                self._state.set("sync_problems", text)
