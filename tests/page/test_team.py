"""A team on the page."""

import pytest

from tests.support.browser import PageServer
from tests.support.teams import Member, Remote

expect = pytest.importorskip("playwright.sync_api").expect
VPN, MARKUP = "Staging deploys need the VPN.", "<img src=x onerror=alert(1)> is text"


@pytest.fixture
def remote(tmp_path):
    remote = Remote(tmp_path / "api.git")
    remote.edit(
        {"notes/a.txt": VPN, "notes/b.txt": MARKUP, "notes/<b>.txt": ""}, author="Erin & Co"
    )
    return remote


@pytest.fixture
def bob(direct, remote):
    bob = Member(direct, "Bob", remote)
    bob.join()
    return bob


def test_it_shows_the_authors_what_waits_and_what_was_skipped(bob, page, open_live, open_saved):
    bob("amend", bob.id_of(VPN), "Staging needs no VPN.")
    at = "memory=api&view=team"
    for opening in (open_live, lambda machine, at: open_saved(machine, "--project", "api", at=at)):
        opening(bob.machine, at=at)
        panel = page.locator("#panel")
        for text in (
            "2 notes on the branch",
            "Erin & Co 2",
            "Staging needs no VPN.",
            "notes/<b>.txt",
        ):
            expect(panel).to_contain_text(text)
        panel.get_by_text(MARKUP).click()
        expect(panel.locator(".card")).to_contain_text(f"{MARKUP}by Erin & Co")


def test_a_fetch_shows_by_itself_and_a_redaction_says_that_it_pushes(bob, remote, page, open_live):
    open_live(bob.machine, at="memory=api&view=wake")
    expect(page.locator("#panel")).to_contain_text("by Erin & Co")
    remote.edit({"notes/c.txt": "a later note"}), bob.fetch()
    page.locator("#panel .row", has_text="a later note").first.click()
    page.get_by_role("button", name="Redact…").click()
    expect(page.locator("dialog")).to_contain_text("a push erases it for every member")
    page.get_by_role("button", name="Erase").click()
    expect(page.locator("#toast")).to_contain_text("off the tip")
    assert "notes/c.txt" not in remote.files()


def test_a_share_shows_what_goes_where_and_sends_only_that(bob, remote, page, open_live):
    bob.note("Rates are in cents.", "--when", "add a price"), bob.note("only mine")
    before = remote.files()
    open_live(bob.machine, at="memory=api&view=notes")
    dialog, publish = page.locator("dialog"), page.get_by_role("button", name="Publish")
    page.get_by_label("Select note 0").click(), page.keyboard.press("s")
    for text in ("Rates are in cents.", "when: add a price", str(remote.path), "cannot be undone"):
        expect(dialog).to_contain_text(text)

    bob("amend", bob.id_of(VPN), "Staging needs no VPN.")  # which a share would take along
    publish.click()
    expect(dialog).to_contain_text("Staging needs no VPN.")
    expect(dialog).to_contain_text("has changed, so nothing was")
    assert remote.files() == before
    publish.click()
    expect(page.locator("#toast")).to_contain_text("Published 2 changes")
    texts = sorted(each.partition("\n")[0] for each in remote.files().values() if each)
    assert texts == [MARKUP, "Rates are in cents.", "Staging needs no VPN."]


def test_a_share_is_refused_as_in_a_terminal(bob, remote):
    bob.note("Rates are in cents."), bob.note("Refunds take a week."), bob("note", "a global one")
    server, of_an_agent = PageServer(bob.machine), PageServer(bob.machine, env={"CLAUDECODE": "1"})
    stamp = server.read("sharing?memory=api&ids=0+1")["stamp"]

    def refusal(server, memory="api"):
        return server.act("share", 0, 1, memory=memory, choice=stamp).text

    assert "An agent may not" in refusal(of_an_agent)
    assert "never shared" in refusal(server, "global")
    remote.edit({"notes/c.txt": "Refunds take a week."})  # which only the share's fetch brings
    assert "branch has changed" in refusal(server)
    bob("projects", "private", "api")
    assert "is private" in refusal(server)
    assert "Rates are in cents." not in str(remote.files())
