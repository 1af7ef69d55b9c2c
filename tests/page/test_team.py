"""A team on the page."""

import pytest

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
