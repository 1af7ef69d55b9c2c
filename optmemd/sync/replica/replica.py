"""One round of sync: capture, take in, publish."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import TypedDict

from optmem_client import RELEASE
from optmemd.core.errors import Busy, MemoError
from optmemd.core.progress import Advance, unwatched
from optmemd.core.text import counted, harmless
from optmemd.machine.lock import locked
from optmemd.memory.change import changing
from optmemd.memory.memory import Memory
from optmemd.state.folder import UNREAD
from optmemd.sync.format.folder import Folder
from optmemd.sync.format.segments import Position
from optmemd.sync.replica.capture import Capture
from optmemd.sync.replica.intake import GAP_WAIT_SECONDS, Intake
from optmemd.sync.replica.ledger import Ledger
from optmemd.sync.replica.publish import Publisher, has_foreign_segment
from optmemd.sync.replica.survey import Survey, survey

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
        self, memory: Memory, folder: Folder, name: str = "", clock: Callable[[], float] = time.time
    ) -> None:
        self._memory, self._state = memory, memory.state
        self._folder, self._clock = folder, clock
        self._ledger = Ledger(memory, name or machine_name())
        self._capture = Capture(self._ledger)
        self.is_waiting = False  # for a missing segment, so that time alone changes the next round

    def run(self, advance: Advance = unwatched, verify: bool = False) -> Round:
        """With `verify`, checks every note against its key, even if the log looks unchanged."""
        with self._locked():
            try:
                result = self._round(advance, verify)
            except Busy:
                raise
            except (MemoError, OSError) as error:
                with suppress(MemoError, OSError):
                    self._memory.refresh(despite_damage=True)
                    self._remember([str(error)])
                raise
            self._remember(result["problems"])
            return result

    def take_in_all(self, advance: Advance) -> list[str]:
        """Publishes nothing, and waits for no missing segment. Gives the files left unread."""
        with self._locked():
            self._adapt_to_folder_and_release()
            self._catch_up()
            seen = self._survey()
            intake = Intake(self._ledger, self._capture, self._folder, advance, waits=False)
            intake.take_all(seen, self._clock())
            seen, own = survey(self._folder, self._state), self._state.meta.machine
        theirs = [found for found in seen.segments if found.header.machine != own]
        return [*seen.rejected, *(found.name for found in theirs if found.taken == UNREAD)]

    def _locked(self) -> AbstractContextManager[int]:
        busy = "Another sync round of this memory is still running. Try again later."
        self._memory.refresh(despite_damage=True)
        return locked(f"{self._memory.path}/.sync.lock", ROUND_LOCK_SECONDS, busy)

    def _survey(self) -> Survey:
        seen = survey(self._folder, self._state)
        if has_foreign_segment(self._state, seen):
            with changing(self._memory):
                self._ledger.start_afresh()
            seen = survey(self._folder, self._state)
        return seen

    def _round(self, advance: Advance, verify: bool) -> Round:
        ledger, folder, now = self._ledger, self._folder, self._clock()
        folder.require_mounted()
        self._adapt_to_folder_and_release()
        if verify:
            self._capture.verify_next_time()
        target = self._catch_up()
        seen = self._survey()
        intake = Intake(ledger, self._capture, folder, advance)
        try:
            intake.take_all(seen, now)
        finally:  # whatever keeps us from taking in, our own notes must get out
            if intake.has_held_lock:
                target = self._catch_up()
            publisher = Publisher(ledger, folder, target, now, advance)
            seen = publisher.publish(seen)
        return {
            "notes_in": intake.notes,
            "summaries_in": intake.summaries,
            "notes_out": publisher.notes,
            "conflicts": self._memory.count_conflicts(),
            "problems": self._problems(seen, now),
        }

    def _adapt_to_folder_and_release(self) -> None:
        """Another release may understand what the last one skipped or rejected."""
        meta = self._state.meta
        if (meta.memory, meta.reader) == (self._folder.memory, RELEASE):
            return
        with changing(self._memory):
            if meta.memory != self._folder.memory:
                self._ledger.start_afresh()
                meta.memory = self._folder.memory
            self._state.folder.forget_files_not_understood()
            meta.reader = RELEASE

    def _catch_up(self) -> Position:
        """Gives how far everything has its final key, and so may be published."""
        with self._capture.caught_up():
            return self._ledger.position()

    def _problems(self, seen: Survey, now: float) -> list[str]:
        rejected = sorted((self._folder.location(name), why) for name, why in seen.rejected.items())
        problems = [f"Rejected {name}: {why}." for name, why in rejected[:_MOST_NAMED]]
        if more := len(rejected[_MOST_NAMED:]):
            problems.append(f"Rejected {counted(more, 'more file')}.")
        for peer in self._state.folder.peers().values():
            if peer.waiting_since is not None and seen.of(peer.id):
                has_waited = abs(now - peer.waiting_since) >= GAP_WAIT_SECONDS
                self.is_waiting = self.is_waiting or not has_waited
                action = "Went on without" if has_waited else "Waiting for"
                problems.append(f"{action} a missing segment of {harmless(peer.name)} ({peer.id}).")
        if damaged := self._state.meta.damaged.split():
            ids = ", ".join(f"#{note_id}" for note_id in damaged[:_MOST_NAMED])
            problems.append(
                f"Damage: {counted(len(damaged), 'note')} changed on disk ({ids}). The change is "
                "not published. Run memo check --repair."
            )
        return problems

    def _remember(self, problems: list[str]) -> None:
        text = "\n".join(map(harmless, problems))
        if text != self._state.meta.sync_problems:
            with self._state.transaction():
                self._state.meta.sync_problems = text
