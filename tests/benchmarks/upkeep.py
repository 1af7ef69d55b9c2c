"""check and export at 1,000,000 notes, and the view at 100,000."""

import os
import time
from contextlib import closing

from playwright.sync_api import sync_playwright

from tests.agents.test_view import launch
from tests.benchmarks.harness import header, peak_mb_and_seconds, row, write_store
from tests.support.machine import Machine


def view(machine):
    path = machine.json("view")["path"]
    row("`view` of 100,000 notes, MB", os.path.getsize(path) / 1e6)
    with sync_playwright() as driver:
        page = launch(driver, machine.home).new_page()
        for name, action in [
            ("Opening it in Chromium", lambda: page.goto(f"file://{path}")),
            ("The first filter", lambda: page.fill("#filter", "quokka")),
            ("The next", lambda: page.fill("#filter", "kes-")),
        ]:
            started = time.perf_counter()
            action()
            page.locator(".row").first.wait_for()
            row(f"{name}, ms", (time.perf_counter() - started) * 1000)


def main():
    header("Command at 1,000,000 notes", "Peak MB", "Seconds")
    with closing(Machine()) as machine:
        write_store(machine.init().store, 1_000_000)
        for argv in (["check"], ["export"], ["export", "--json"]):
            row(f"`{' '.join(argv)}`", *peak_mb_and_seconds(machine, *argv))
    header("Measure", "Value")
    with closing(Machine()) as machine:
        write_store(machine.init().store, 100_000)
        view(machine)


if __name__ == "__main__":
    main()
