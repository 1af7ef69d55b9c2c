"""Joining and leaving, and where a team's notes are shown."""

import re

import pytest

from tests.support.agent import summarise_all
from tests.support.leaks import checkout, plain, traces
from tests.support.pairs import LONG, settle
from tests.support.teams import Member, all_objects
from tests.team.conftest import NO_VPN, RATES, VPN

INVITATION = "`memo team join`"


@pytest.mark.parametrize("mode", ["direct", "daemon"])
def test_a_clone_gives_nothing_until_its_user_joins(ada, new_member, mode):
    ada.share(VPN, RATES)
    bob = new_member("Bob", mode=mode)
    for wake in bob("wake", "--here"), bob.hook("session-start"):
        assert wake.count(INVITATION) == 1 and "VPN" not in wake
    assert "VPN" not in bob("search", "staging") + bob.hook("prompt", prompt=VPN)
    assert "2 notes, by Ada (2)" in bob("team", "join")
    for given in bob("wake", "--here"), bob.hook("session-start"), bob("search", "staging"):
        assert re.search(rf"#api@team:\d \S+ {VPN} \[by Ada\]", given) and INVITATION not in given
    ada.share("The quokka fixture must be rebuilt after a schema change."), bob.fetch()
    assert "[by Ada]" in bob.hook("prompt", prompt="how do I rebuild the quokka fixture?")


def test_cues_files_and_commands_bring_a_teams_note(ada, new_member):
    flags = ["--when", "rollout stalls forever", "--file", "src/*.py", "--before", "make deploy"]
    ada("share", ada.note(VPN, *flags), "--yes")
    (bob := new_member("Bob")).join()
    read = {"tool_name": "Read", "tool_input": {"file_path": str(bob.clone / "src/rates.py")}}
    run = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}}
    assert VPN in bob.hook("prompt", prompt="the rollout stalls forever", session_id="a")
    assert VPN in bob.hook("tool", **read, hook_event_name="PostToolUse", session_id="b")
    assert VPN in bob.hook("pre-tool-use", **run, hook_event_name="PreToolUse", session_id="c")
    assert f"{VPN} [by Ada]" in bob("why")


def test_they_are_in_that_project_only_and_in_no_sync_folder(team, folder):
    _, bob = team
    other = checkout(bob.machine, "other", "acme/other")
    bob("note", "--here", "a fact", cwd=other), bob("sync", "init", folder, "--plain")
    reads = [["wake"], ["wake", "--here"], ["search", "staging"], ["recall", "VPN"]]
    assert not any("office" in bob(*argv, cwd=other) for argv in reads)
    assert "office" not in bob("wake") + bob.machine.backup()
    assert "office" in bob("search", "staging", "--project", "api", cwd=other)
    assert traces(folder, word="office") == []
    assert bob.json("check")["damage"] == [] and bob.json("status")["problems"] == []
    assert [each["name"] for each in bob.json("projects")] == ["api", "other"]


def test_a_note_that_is_both_is_shown_once(team, new_member):
    ada, bob = team
    cy = new_member("Cy")
    cy.note(VPN), cy.join()
    assert "The team knows this already" in bob("note", "--here", VPN)
    for member in ada, bob, cy:
        assert member.knows() == [RATES, VPN]
        assert member("search", "staging VPN").count(VPN) == 1
        assert member.json("team")["waiting"] == []
    ada("amend", "api:0", NO_VPN), ada("share", "--yes")
    assert bob.fetch().knows() == cy.fetch().knows() == [RATES, NO_VPN]


def test_similar_says_when_the_team_may_know_a_fact(team):
    _, bob = team
    answer = bob("note", "--here", "Staging deploys need the office VPN, or they hang.")
    assert f"{VPN} [by Ada]" in answer and "retract api:0" in answer
    bob("retract", "api:0")
    assert bob.knows() == [RATES, VPN] and bob.json("team")["waiting"] == []


def test_the_marks_for_vanished_code_apply(team):
    _, bob = team
    bob.git("rm", "-q", "src/rates.py"), bob.git("commit", "-m", "Drop it")
    assert f"{RATES} [by Ada] [gone: src/rates.py]" in bob("wake", "--here")


def test_three_memories_share_a_wake_and_summaries_stay_here(ada, remote):
    remote.edit({f"notes/{n:03}.txt": f"team fact {n} {LONG}" for n in range(200)}), ada.join()
    ada("import", "-", "--here", stdin="".join(f"2026-01-01 own {n} {LONG}\n" for n in range(200)))
    ada.machine.fill(f"global {n} {LONG}" for n in range(200))
    hook = ada.hook("session-start")
    assert len(hook.encode()) <= 10_000
    assert all(re.search(rf"(?m)^#{prefix}199 ", hook) for prefix in ("", "api:", "api@team:"))
    ada("config", "PART_CHARS=4000")
    argv, covered = ["wake", "--here"], []
    while argv:
        part = ada(*argv)
        spans = re.findall(r"(?m)^#api@team:(\d+)(?:-(\d+))? ", part.partition("You are awake")[0])
        covered += [n for first, last in spans for n in range(int(first), int(last or first) + 1)]
        more = re.search(r"Not awake yet. Run: \S+ (.*)", part)
        argv = more and more[1].split()
    assert covered == list(range(200))
    summarise_all(lambda *argv: ada(*argv, "--project", "api@team"), lambda block: "my summary")
    assert "my summary" in ada("zoom", "api@team:0-63")
    ada.share(VPN)
    assert "my summary" not in all_objects(remote.path)


def test_a_container_joins_with_one_line(team, new_machine, remote):
    container = Member(new_machine(), "CI", remote, "--depth=1", "--no-single-branch")
    assert "2 notes, by a member" in container("team", "join")
    assert container.knows() == [RATES, VPN]


@pytest.mark.parametrize("option", ["--single-branch", "--depth=1", "--filter=blob:none"])
def test_a_clone_that_lacks_the_branch_is_told_how_to_fetch_it(team, new_member, option):
    cy = new_member("Cy", option)
    advice = re.search(r"git (remote|fetch) .*", cy.fails("team", "join"))[0]
    assert cy.machine.shell(f"cd {cy.clone} && {advice}").returncode == 0
    assert "2 notes" in cy("team", "join")
    team[0].share("a third note")
    if "filter" in option:
        assert "git fetch --refetch" in cy.fetch()("wake", "--here")
        cy.machine.shell(f"cd {cy.clone} && {advice}"), cy("team")
    assert "a third note" in cy.fetch().knows()


def test_a_clone_that_is_behind_takes_nothing_back(team, remote):
    ada, bob = team
    behind = bob.new_clone("second", remote)
    ada("amend", "api:0", NO_VPN), ada("share", "--yes")
    assert bob.fetch().knows() == bob.knows(cwd=behind) == [RATES, NO_VPN]
    assert bob.json("team", cwd=behind)["waiting"] == [] and bob.knows() == [RATES, NO_VPN]


def test_leaving_deletes_the_teams_notes_and_keeps_the_users(team):
    _, bob = team
    bob.note("Bob's note"), bob("amend", bob.id_of(VPN), NO_VPN), bob("search", "rates")
    assert "--yes" in bob.fails("team", "leave")
    assert "1 amendment" in bob("team", "leave", "--yes")
    assert bob.knows() == ["Bob's note", NO_VPN] and INVITATION in bob("wake", "--here")
    assert traces(bob.home / ".optmem", word="Exchange") == []
    assert "not in that team" in bob.fails("show", "api@team:0")
    bob.join()
    assert RATES in bob.knows()


@pytest.mark.parametrize("argv", [["remove", "api", "--yes"], ["merge", "api", "other"]])
def test_the_teams_memory_goes_with_its_project(team, argv):
    _, bob = team
    bob("projects", "link", "other", plain(bob.machine, "other")), bob("search", "rates")
    bob("amend", bob.id_of(VPN), NO_VPN), bob("projects", *argv)
    assert traces(bob.home / ".optmem", word="Exchange") == []
    assert bob.knows() == ([NO_VPN] if "merge" in argv else [])
    assert bob.json("check")["damage"] == []


def test_a_member_with_two_machines_sees_each_note_once(team, new_member, folder):
    ada, bob = team
    laptop = new_member("Ada")
    laptop.join(), ada("sync", "init", folder, "--plain"), laptop("sync", "join", folder)
    settle(ada, laptop)
    assert laptop.knows() == [RATES, VPN]
    bob("amend", bob.id_of(VPN), NO_VPN), bob("share", "--yes")
    ada.fetch().knows(), laptop.fetch().knows(), settle(ada, laptop)
    assert ada.knows() == laptop.knows() == [RATES, NO_VPN]
    assert ada.json("conflicts", "--all") == []


def test_a_shared_note_that_is_moved_away_stays_the_teams(team):
    ada, _ = team
    ada("projects", "link", "other", plain(ada.machine, "other"))
    ada("move", "api:0", "--project", "other")
    assert ada.knows() == [RATES, VPN] and ada.json("team")["waiting"] == []


def test_only_the_branch_puts_notes_into_the_teams_memory(team):
    _, bob = team
    for argv in ["note", "x", "--project", "api@team"], ["move", "api@team:0", "--global"]:
        assert "mirrors the team's branch" in bob.fails(*argv)
    assert "no project" in bob.fails("projects", "remove", "api@team", "--yes")
