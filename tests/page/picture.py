"""Makes the README's picture from the workdays notes: python -m tests.page.picture"""

from contextlib import closing

from playwright.sync_api import sync_playwright

from tests.support import labelled
from tests.support.browser import PageServer, launch
from tests.support.machine import REPOSITORY, Machine


def furnished(machine):
    """Gives the first project's name, and the id of a note there that replaces another."""
    by_project = labelled.memories()
    labelled.load(machine.init(), by_project)
    name, notes = next(each for each in by_project.items() if each[0] != "global")
    place = {note["id"]: at for at, note in enumerate(notes)}
    pairs = [(place[n["replaces"]], place[n["id"]]) for n in notes if n["replaces"] is not None]
    machine("replace", "--project", name, *(each for pair in pairs[::2] for each in pair))
    machine("pin", f"{name}:{pairs[-1][1]}")
    return name, pairs[::2][-1][1]


def main():
    with closing(Machine()) as machine, sync_playwright() as driver:
        name, note_id = furnished(machine)
        page = launch(driver, machine.home).new_page(viewport={"width": 1200, "height": 760})
        page.goto(f"{PageServer(machine).address}&memory={name}&view=note&id={note_id}")
        page.locator(".row").first.wait_for()
        page.locator("#about").evaluate("folder => folder.remove()")  # a scratch path
        page.screenshot(path=REPOSITORY / "docs/view.png")


if __name__ == "__main__":
    main()
