"""Makes the README's picture from an invented memory: python -m tests.page.picture"""

import json
from contextlib import closing

from playwright.sync_api import sync_playwright

from tests.support.browser import PageServer, launch
from tests.support.machine import REPOSITORY, Machine
from tests.support.repositories import commit, git, repository

NOTES = {
    "global": [
        "Commit messages are in the imperative, with the reason in the body.",
        "Ask before adding a dependency.",
        "Python projects use uv, never pip directly.",
        "Answers should be short: the diff first, then the caveats.",
        "Never force-push a branch that has an open pull request.",
    ],
    "billing-api": [
        "Amounts are integers in cents. Round half to even, and only on the invoice total.",
        "Staging is reachable only through the wireguard tunnel: run make tunnel first.",
        "Webhooks can arrive twice, so every handler checks the event id first.",
        "Failed payments are retried 3 times before the invoice is marked overdue.",
        "The nightly export is started by scripts/export_ledger.py.",
        "Migrations must not lock the invoices table: add indexes concurrently.",
        "Tax rates are looked up by the delivery country, not the billing address.",
        "Failed payments are retried 5 times before the invoice is marked overdue.",
    ],
    "storefront": [
        "Flaky checkout tests mean that the mock clock was not reset in afterEach.",
        "Product images go through the resize proxy; never link the bucket directly.",
        "The cart is kept in local storage for 14 days.",
        "Prices come formatted from the server, so the client does no currency maths.",
        "Feature flags are read once at page load.",
        "The cart is kept in local storage for 30 days.",
    ],
    "home-lab": [
        "Backups run at 03:00, and a restore is tried on the first of each month.",
        "The router drops mDNS between the two networks, so use fixed addresses.",
        "Certificates renew through the DNS challenge, since port 80 is closed.",
    ],
}
SESSIONS = {
    "billing-api": [
        "the wireguard tunnel to staging is down again",
        "deploy this branch to staging through the tunnel",
        "add a handler for refund webhooks, which can arrive twice",
        "is the staging tunnel reachable from the runner",
        "write a migration with indexes for the invoices table",
    ],
    "storefront": ["the checkout tests are flaky", "why are the checkout tests flaky on main"],
    "home-lab": ["renew the certificates with the DNS challenge"],
}


def furnished(machine):
    (machine.home / ".claude").mkdir()
    machine.init()("setup", "claude", "--no-meaning")
    machine.fill(NOTES["global"])
    for name, prompts in SESSIONS.items():
        code = repository(machine.home / name)
        (code / "scripts").mkdir(), (code / "scripts/export_ledger.py").write_text("pass\n")
        git(code, "add", "."), commit(code)
        *earlier, latest = NOTES[name]
        lines = [f"2026-0{month}-10 {text}\n" for month, text in enumerate(earlier, 1)]
        machine("import", "--here", "-", stdin="".join(lines), cwd=code)
        for number, prompt in enumerate(prompts):
            event = {"session_id": f"{name}-{number}", "cwd": str(code), "prompt": prompt}
            machine(
                "hook",
                "session-start",
                stdin=json.dumps({"session_id": event["session_id"]}),
                cwd=code,
            )
            machine("hook", "prompt", stdin=json.dumps(event | {"session_id": ""}), cwd=code)
        machine("note", "--here", latest, cwd=code, env={"CLAUDECODE": "1"})
        git(code, "rm", "-q", "scripts/export_ledger.py"), commit(code)
    machine("projects", "private", "home-lab")
    return machine


def main():
    with closing(Machine("daemon")) as machine, sync_playwright() as driver:
        server = PageServer(furnished(machine))
        page = launch(driver, machine.home).new_page(viewport={"width": 1200, "height": 850})
        page.goto(server.address)
        page.locator(".verdict.ok").wait_for()
        page.get_by_text("Comparing the notes").wait_for(state="detached")
        page.screenshot(path=REPOSITORY / "docs/view.png")


if __name__ == "__main__":
    main()
