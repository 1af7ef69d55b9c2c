"""check and export at 1,000,000 notes, and the page, live and saved."""

import os
import statistics
import time
from contextlib import ExitStack, closing

from playwright.sync_api import sync_playwright

from tests.benchmarks.harness import header, peak_mb_and_seconds, row, write_store
from tests.support.browser import PageServer, launch
from tests.support.machine import Machine


def ms_until_rows(page, action):
    started = time.perf_counter()
    action()
    page.locator(".row").first.wait_for()
    return (time.perf_counter() - started) * 1000


def opening(browser, address):
    with closing(browser.new_page()) as page:
        return ms_until_rows(page, lambda: page.goto(address))


def live_page(browser, small, large):
    header("Live view", "1,000 notes, ms", "1,000,000 notes, ms", "Ratio")
    addresses = [PageServer(machine).address for machine in (small, large)]
    row(
        "The very first",
        *(first := [opening(browser, f"{a}&view=wake") for a in addresses]),
        first[1] / first[0],
    )
    for view in ("wake", "notes", "note&id=500"):
        runs = [[opening(browser, f"{a}&view={view}") for a in addresses] for _ in range(7)]
        medians = [statistics.median(times) for times in zip(*runs, strict=True)]
        row(view, *medians, medians[1] / medians[0])


def saved_page(browser, machine):
    header("Saved page of 100,000 notes", "Value")
    path, page = machine.json("view")["path"], browser.new_page()
    row("MB", os.path.getsize(path) / 1e6)
    row("Opening it, ms", ms_until_rows(page, lambda: page.goto(f"file://{path}")))

    def search():
        page.fill("#query", "quokka"), page.keyboard.press("Enter")
        page.locator("h2", has_text="Search").wait_for()

    row("The first search, ms", ms_until_rows(page, search))


def check_and_export(machine):
    header("Command at 1,000,000 notes", "Peak MB", "Seconds", "/ export")
    commands = ("export", "export --json", "check")
    runs = {command: peak_mb_and_seconds(machine, *command.split()) for command in commands}
    for command, (megabytes, seconds) in runs.items():
        row(f"`{command}`", megabytes, seconds, seconds / runs["export"][1])


def main():
    with ExitStack() as stack:
        small, medium, large = (stack.enter_context(closing(Machine())) for _ in range(3))
        for machine, count in ((small, 1000), (medium, 100_000), (large, 1_000_000)):
            write_store(machine.init().store, count)
        check_and_export(large)
        browser = launch(stack.enter_context(sync_playwright()), small.home)
        browser.new_page().close()  # so that no measure includes the browser's start
        live_page(browser, small, large)
        saved_page(browser, medium)


if __name__ == "__main__":
    main()
