import os
import random
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.machine import wait_until
from tests.support.wire import Wire

# On a real disk, many kills fall between a write and its answer.
pytestmark = [pytest.mark.processes, pytest.mark.real_disk]

KILLS = int(os.environ.get("OPTMEM_KILLS", "8"))


def serving_pid(machine):
    with suppress(OSError, TypeError), Wire(machine) as wire:
        return wire.ask(op="ping").get("pid")


def test_killing_the_daemon_under_sixteen_writers_loses_and_repeats_nothing(served):
    done, acknowledged, choose = threading.Event(), {}, random.Random(1)

    def write(writer):
        for number in range(10**9):
            if done.is_set():
                return
            text = f"writer {writer} note {number}"
            acknowledged[text] = int(re.match(r"Saved as #(\d+)", served("note", text))[1])

    killed = set()
    with ThreadPoolExecutor(16) as pool:
        writers = [pool.submit(write, writer) for writer in range(16)]
        try:
            while len(killed) < KILLS:
                pid = wait_until(lambda: serving_pid(served), 60)
                time.sleep(choose.random() * 0.2)
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                    killed.add(pid)
        finally:
            done.set()
        for writer in writers:
            writer.result()
    assert len(acknowledged) > KILLS
    assert {text: id for id, text in enumerate(served.texts())} == acknowledged
    assert len(served.texts()) == len(acknowledged)
    print(f"{KILLS} kills, {len(acknowledged)} notes")
