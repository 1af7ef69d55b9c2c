"""The background jobs, where watches report a write only when its file is closed, as on macOS."""

import re
import sys
import time

from tests.support.inprocess import summaries_of
from tests.support.machine import wait_until
from tests.support.pairs import LONG
from tests.support.sandbox import linux_only

pytestmark = linux_only  # inotify plays the part

DAEMON = """
from watchdog import events
from optmemd.frontends.daemon import indexer, sync, watches
from optmemd.frontends.daemon.main import main

def report_at_close(self, event, report=watches._Relay.on_any_event):
    written = vars(self).setdefault("written", set())
    if isinstance(event, events.FileModifiedEvent):
        written.add(event.src_path)
    elif not isinstance(event, events.FileClosedEvent) or event.src_path in written:
        written.discard(event.src_path)
        report(self, event)

watches._CHANGES.append(events.FileClosedEvent)
watches._Relay.on_any_event = report_at_close
sync.RESCAN_SECONDS = 600

async def count_notes(self, embeds):  # in place of the model
    with open(self._root + "/LOG.txt") as log, open(self._root + "-indexed", "w") as record:
        record.write(str(len(log.readlines())))

indexer._Indexer.catch_up = count_notes
main()
"""


def start_daemon(machine):
    del machine.env["OPTMEM_DIRECT"]
    daemon = machine.spawn([sys.executable, "-c", DAEMON])
    wait_until(machine.socket.exists)
    assert machine.daemon_pid() == daemon.pid


def test_each_note_and_correction_is_published(pair, folder):
    first, second = pair
    start_daemon(first)
    for argv in ("note", "fact 0"), ("note", "fact 1"), ("retract", 0), ("note", "fact 2"):
        time.sleep(1)  # or a round that the last one has set off would find the write by chance
        before = set(folder.rglob("*.seg"))
        first(*argv)
        wait_until(lambda: set(folder.rglob("*.seg")) - before)  # noqa: B023
    second("sync", "now")
    assert re.findall(r"fact \d", second("wake")) == ["fact 1", "fact 2"]


def test_summaries_follow_each_note_and_a_forget(direct, model):
    direct("settings", f"summarizer.url={model.url}", "summarizer.model=m", "summarizer.cues=false")
    start_daemon(direct)
    for pairs, summaries in enumerate([1, 3, 4]):
        direct("note", f"first {pairs} {LONG}"), direct("note", f"second {pairs} {LONG}")
        wait_until(lambda: len(summaries_of(direct.store)) == summaries)  # noqa: B023
    direct("forget", "4-5")
    wait_until(lambda: len(model.requests) == 5)


def test_vectors_follow_each_note(direct):
    indexed = direct.base / "memory-indexed"
    (direct.base / "settings.toml").write_text('naps = "eager"\n[search]\nsemantic = true\n')
    start_daemon(direct)
    for count in "123":
        direct("note", f"fact {count}")
        wait_until(lambda: indexed.exists() and indexed.read_text() == count)  # noqa: B023
