"""What `share` sends, where, and what it leaves alone."""

import shutil

import pytest

from tests.support.machine import PERSON, Terminal
from tests.support.pairs import contents
from tests.support.teams import Remote, all_objects
from tests.team.conftest import NO_VPN, RATES, VPN

TOKEN = "ghp_" + "a1B2" * 9


def test_it_shows_what_would_go_and_needs_consent(ada, remote):
    note = ada.note(VPN, "--when", "deploy hangs", "--file", "deploy/**", "--before", "make deploy")
    before = all_objects(ada.clone / ".git")
    for shown in ada("share", note, "--dry-run"), ada.fails("share", note):
        for part in VPN, "when: deploy hangs", "files: deploy/**", "before: make deploy":
            assert part in shown
        assert str(remote.path) in shown and "Whoever can read" in shown and "history" in shown
    assert "--yes" in shown and remote.branches() == ["main"]
    assert all_objects(ada.clone / ".git") == before and not ada.json("team")["joined"]


def test_a_file_has_the_note_and_its_triggers_and_nothing_else(ada, remote):
    flags = ["--when", "a; b", "--file", "deploy/**", "--file", "~/private/**", "--pin"]
    note = ada.note(VPN, *flags, "--before", "make deploy", "--until", "2099-01-01")
    ada.note("a personal remark"), ada("note", "a global remark")
    assert "has joined the team" in ada("share", note, "--yes")
    date = ada.json("show", note)["lines"][0]["date"]
    fields = f"date: {date}\nwhen: a; b\nfiles: deploy/**\nbefore: make deploy\nuntil: 2099-01-01\n"
    assert list(remote.files().values()) == [f"{VPN}\n\n{fields}"]
    assert remote.git("show", "optmem:OPTMEM") == "1\n"
    assert "memo team join" in remote.git("show", "optmem:README.md")
    log = remote.git("log", "--format=%an|%P|%s", "optmem")
    assert log == "Ada||Update the team's notes [skip ci]\n"
    assert "remark" not in all_objects(remote.path) + all_objects(ada.clone / ".git")
    assert "Nothing to share" in ada("share", note, "--yes")


def test_the_work_tree_the_index_and_head_are_left_alone(ada):
    (ada.clone / "staged.txt").write_text("staged"), ada.git("add", ".")
    (ada.clone / "src/rates.py").write_text("edited")
    (ada.clone / ".git/hooks").mkdir()
    (hook := ada.clone / ".git/hooks/pre-push").write_text("#!/bin/sh\ngit stash\n")
    hook.chmod(0o755)

    def state():
        others = ("objects", "refs/remotes", "logs/refs/remotes")
        skipped = [ada.clone / ".git" / name for name in others]
        return {p: c for p, c in contents(ada.clone).items() if not set(skipped) & set(p.parents)}

    before = state()
    ada.share(VPN), ada.share(RATES)
    assert state() == before


def test_what_is_never_sent(ada, remote):
    ada("note", "a global fact"), ada.note(VPN), ada.note("withdrawn"), ada("retract", "api:1")
    secret = ada.note(f"CI uses {TOKEN}", "--allow-secret")
    in_a_cue = ada.note("CI has a token", "--when", f"use {TOKEN}", "--allow-secret")
    hidden = ada.note("Run the tests.\U000e0041\U000e0042")
    for ids, cause in [
        (["0"], "global memory"),
        (["global:0"], "global memory"),
        (["api:0-1"], "summary"),
        (["api:1"], "no longer stands"),
        (["api:9"], "beyond"),
        (["api:0", secret], "GitHub token"),
        ([in_a_cue], "GitHub token"),
        ([hidden], "invisible character U+E0041"),
    ]:
        refusal = ada.fails("share", *ids, "--yes")
        assert cause in refusal and TOKEN not in refusal
    ada("projects", "private")
    assert "private" in ada.fails("share", "api:0", "--yes")
    assert remote.branches() == ["main"]


def test_a_project_that_became_private_reads_on_and_sends_no_correction(team, remote):
    ada, bob = team
    bob("projects", "private"), bob("amend", bob.id_of(VPN), NO_VPN)
    assert "private" in bob("share", "--yes") and remote.texts() == [RATES, VPN]
    ada.share("a third note")
    assert "a third note" in bob.fetch().knows()


@pytest.mark.parametrize(
    "argv", [["share", "api:0", "--yes"], ["team", "join"]], ids=lambda a: a[0]
)
def test_an_agent_may_neither_share_nor_join(ada, remote, argv):
    ada.note(VPN), remote.edit({"notes/a.txt": RATES}), ada.fetch()
    assert "An agent may not" in ada.fails(*argv, env={"CLAUDECODE": "1"})
    assert remote.texts() == [RATES] and ada.knows() == [VPN]


def test_in_a_terminal_it_offers_the_notes_that_are_not_shared(ada, remote):
    ada.share(VPN), ada.note(RATES), ada.note("a personal remark")
    declined = Terminal(ada.machine, "share", "--project", "api")
    declined.press("[q] done ", "a").press("[q] done ", "q")
    assert declined.answer("Publish 2 changes", "\n").finish() == 1 and remote.texts() == [VPN]
    terminal = Terminal(ada.machine, "share", "--project", "api", env=PERSON)
    for key in "yunyq":
        terminal.press("[q] done ", key)
    terminal.answer("[y/N]", "y\n")
    assert terminal.finish() == 0 and VPN not in terminal.screen
    assert remote.texts() == [RATES, VPN]


def test_offline_nothing_is_lost_and_nothing_goes_later_unasked(team, remote):
    _, bob = team
    bob("amend", bob.id_of(VPN), NO_VPN)
    shutil.move(remote.path, f"{remote.path}.away")
    assert "cannot be reached" in bob.fails("share", bob.note("a third note"), "--yes")
    shutil.move(f"{remote.path}.away", remote.path)
    bob("share", "--yes")
    assert remote.texts() == [RATES, NO_VPN]


def test_a_concurrent_push_is_retried(team, remote):
    ada, bob = team
    ada.share("the rival's note")
    rival = remote.git("rev-parse", "optmem").strip()
    remote.git("update-ref", "refs/heads/optmem", "optmem~")
    in_between = f'rm "$0"; env -u GIT_QUARANTINE_PATH git update-ref refs/heads/optmem {rival}'
    hook = remote.hook("pre-receive", in_between)
    bob.share("Bob's note")
    assert not hook.exists() and remote.branches() == ["main", "optmem"]
    assert remote.texts() == bob.knows() == sorted([VPN, RATES, "Bob's note", "the rival's note"])


def test_a_protected_branch_gets_a_side_branch_for_a_pull_request(team, remote):
    ada, bob = team
    remote.protect()
    note = bob.note("Bob's note")
    side = bob.json("share", note, "--yes")["side_branch"]
    assert "pull request" in bob("share", note, "--yes")
    assert remote.branches() == ["main", "optmem", side] and remote.texts() == [RATES, VPN]
    bob("amend", note, "Bob's better note")
    remote.git("update-ref", "refs/heads/optmem", side)
    assert bob.fetch().knows() == sorted([VPN, RATES, "Bob's better note"])
    assert [line["author"] for line in ada.fetch().wake() if "author" in line] == ["Bob"]
    assert [each["text"] for each in bob.json("team")["waiting"]] == ["Bob's better note"]


def test_a_push_that_is_refused_everywhere_says_why(team, remote):
    _, bob = team
    remote.protect("*")
    refusal = bob.fails("share", bob.note("Bob's note"), "--yes")
    assert "Nothing was sent" in refusal and "protected" in refusal


def test_a_fork_follows_upstream_and_proposes_through_its_own_remote(team, remote, new_member):
    fork = Remote(remote.path.with_name("fork.git"), remote)
    cy = new_member("Cy", remote=fork)
    assert "no branch optmem" in cy.fails("team", "join")
    cy.git("remote", "add", "upstream", remote.path), cy.join(), remote.protect("*")
    note = cy.note("Cy's note")
    assert str(fork.path) in cy("share", note, "--dry-run")
    side = cy.json("share", note, "--yes")["side_branch"]
    assert fork.texts(side) == ["Cy's note", RATES, VPN] and remote.texts() == [RATES, VPN]


def test_nothing_goes_to_or_comes_from_a_remote_that_was_not_joined(team, remote):
    _, bob = team
    other = Remote(remote.path.with_name("other.git"), remote)
    other.edit({"notes/a.txt": "a stranger's note"})
    bob("amend", bob.id_of(VPN), NO_VPN), bob.git("remote", "set-url", "origin", other.path)
    assert bob.fetch().knows() == [RATES, NO_VPN]
    assert "team of another remote" in bob.fails("share", "--yes")
    assert "No remote of this clone" in bob("team")


def test_a_branch_of_code_with_that_name_is_left_alone(ada, remote):
    remote.git("branch", "optmem", "main")
    assert "team join" not in ada.fetch()("wake", "--here")
    for argv in ["share", ada.note(VPN), "--yes"], ["team", "join"]:
        assert "no team's memory" in ada.fails(*argv)
    assert remote.git("rev-parse", "optmem") == remote.git("rev-parse", "main")
