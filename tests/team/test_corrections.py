"""Corrections, conflicts and erasures among members."""

import re
import shutil

import pytest

from tests.support.leaks import SECRET, traces
from tests.support.teams import all_objects
from tests.team.conftest import NO_VPN, RATES, VPN

OTHER = "Staging deploys need the lab's VPN."


@pytest.mark.parametrize("who", [0, 1], ids=["its author", "another"])
@pytest.mark.parametrize("how", ["amend", "retract", "replace"])
def test_a_correction_holds_at_once_and_goes_with_the_next_share(team, remote, who, how):
    corrector, other = team[who], team[1 - who]
    old = corrector.id_of(VPN)
    rest = {"amend": [NO_VPN], "retract": []}.get(how)
    rest = [corrector.note(NO_VPN)] if rest is None else rest
    assert "when the user runs `memo share`" in corrector(how, old, *rest)
    expected = [RATES] if how == "retract" else [RATES, NO_VPN]
    assert corrector.knows() == expected and remote.texts() == [RATES, VPN]
    assert len(corrector.json("team")["waiting"]) == 1
    corrector("share", "--yes")
    assert remote.texts() == other.fetch().knows() == corrector.knows() == expected
    assert corrector.json("team")["waiting"] == other.json("team")["waiting"] == []
    if how != "retract":
        assert f"{NO_VPN} [by {corrector.name}]" in other("wake", "--here")


def test_a_restored_note_goes_out_again(team, remote):
    ada, bob = team
    note = bob.id_of(VPN)
    bob("retract", note), bob("share", "--yes"), ada.fetch().knows()
    bob("restore", note), bob("share", "--yes")
    assert remote.texts() == ada.fetch().knows() == [RATES, VPN]


def test_an_edit_on_the_branch_counts_the_same_and_can_be_reverted(team, remote):
    before, path = remote.files(), remote.path_of(VPN)
    remote.edit({path: f"{NO_VPN}\n", remote.path_of(RATES): None})
    for member in team:
        assert member.fetch().knows() == [NO_VPN]
        history = member("show", member.id_of(NO_VPN))
        assert f"{NO_VPN} [by Erin]" in history and "[replaced by" in history
    remote.edit(before)
    for member in team:
        assert member.fetch().knows() == [RATES, VPN] and member.json("team")["waiting"] == []


def test_a_file_that_is_renamed_or_gets_other_fields_is_the_same_note(team, remote):
    ids = [member.id_of(VPN) for member in team]
    remote.edit({remote.path_of(VPN): None, "notes/vpn.md": f"{VPN}\nwhen: it hangs\n"})
    for member, note in zip(team, ids, strict=True):
        assert member.fetch().id_of(VPN) == note and "When: it hangs" in member("show", note)
    remote.edit({"notes/vpn.md": f"{VPN}\nuntil: 2020-01-01\n"})
    for member in team:
        assert member.fetch().knows() == [RATES] and member.json("team")["waiting"] == []


def test_new_cues_are_a_correction(team, remote):
    ada, bob = team
    bob("cue", bob.id_of(VPN), "it hangs"), bob("share", "--yes")
    assert ada.fetch().knows() == [RATES, VPN] and "When: it hangs" in ada("show", "api:0")


@pytest.mark.parametrize("second", [0, 1], ids=["its author", "another"])
@pytest.mark.parametrize("kept", [NO_VPN, OTHER], ids=["theirs", "ours"])
def test_rival_amendments_are_a_conflict_that_resolve_settles(team, remote, second, kept):
    late, early = team[second], team[1 - second]
    note = late.id_of(VPN)
    early("amend", early.id_of(VPN), NO_VPN), late("amend", note, OTHER), early("share", "--yes")
    assert f"memo resolve {note} --keep N" in late("share", "--yes")
    assert remote.texts() == [RATES, NO_VPN] and late.knows() == [RATES, NO_VPN, OTHER]
    (conflict,) = late.json("conflicts")
    versions = {each["text"]: each for each in conflict["versions"]}
    assert versions[NO_VPN]["machine"] == early.name
    late("resolve", note, "--keep", versions[kept]["number"]), late("share", "--yes")
    assert remote.texts() == early.fetch().knows() == late.knows() == [RATES, kept]


@pytest.mark.parametrize("change", ["rewound", "replaced", "deleted"])
def test_a_forced_or_deleted_branch_leaves_a_members_own_notes(team, remote, change):
    ada, bob = team
    bob.share("Bob's note"), ada.fetch().knows()
    if change == "rewound":
        remote.git("update-ref", "refs/heads/optmem", "optmem~")
    else:
        remote.git("branch", "-D", "optmem")
    if change == "replaced":
        remote.edit({"notes/a.txt": "a new start"})
    theirs = {"rewound": [RATES, VPN], "replaced": ["a new start"], "deleted": [RATES, VPN]}[change]
    assert bob.fetch().knows() == sorted(["Bob's note", *theirs])
    assert {RATES, VPN} <= set(ada.fetch().knows())
    bob.share("one more")
    assert "Bob's note" not in remote.texts() and (VPN in remote.texts()) == (change == "rewound")


@pytest.mark.parametrize("who", [0, 1], ids=["its author", "another"])
def test_redact_erases_it_for_every_member_and_says_how_to_purge(team, remote, new_member, who):
    ada, bob = team
    text = f"The vault's code is {SECRET}."
    ada.share(text), ada("note", text), (cy := new_member("Cy")).join(), bob.fetch()
    for member in ada, bob, cy:
        member("search", "vault")
    eraser = team[who]
    note = eraser.id_of(text) if who else "api:2"
    eraser("amend", eraser.id_of(VPN), NO_VPN)
    assert "for every member" in eraser.fails("redact", note)
    answer = eraser("redact", note, "--yes")
    assert remote.texts() == [RATES, VPN]
    purge = re.search(r"git fetch .*", answer)[0]
    assert eraser.machine.shell(f"cd {eraser.clone} && {purge}").returncode == 0
    remote.git("gc", "--quiet", "--prune=now")
    assert SECRET not in all_objects(remote.path) and remote.texts() == [RATES, VPN]
    for member in ada, bob, cy:
        assert RATES in member.fetch().knows() and traces(member.home / ".optmem") == []
    dee = new_member("Dee")
    dee.note(text), dee.join()
    assert traces(dee.home / ".optmem") == []


def test_an_erasure_reaches_the_versions_that_the_eraser_never_saw(team, remote, new_member):
    ada, bob = team
    (note,) = ada.share(f"code {SECRET}")
    bob.fetch().knows(), ada("amend", note, f"The code is {SECRET}."), ada("share", "--yes")
    (cy := new_member("Cy")).join()
    cy("redact", cy.id_of(f"The code is {SECRET}."), "--yes")
    for member in ada, bob:
        assert member.fetch().knows() == [RATES, VPN] and traces(member.home / ".optmem") == []
        assert member.json("team")["waiting"] == []


def test_erasing_an_old_version_alone_keeps_the_new(team, remote):
    ada, bob = team
    (note,) = ada.share(f"code {SECRET}")
    bob.fetch().knows(), ada("amend", note, "The code is in the vault."), ada("share", "--yes")
    ada("redact", note, "--only", "--yes")
    assert "The code is in the vault." in bob.fetch().knows() and traces(bob.home / ".optmem") == []


@pytest.mark.parametrize("hindrance", ["offline", "an agent"])
def test_an_erasure_that_cannot_be_sent_waits_for_share(team, remote, hindrance):
    ada, bob = team
    note, env = bob.id_of(VPN), {"CLAUDECODE": "1"} if hindrance == "an agent" else {}
    away = shutil.move(remote.path, f"{remote.path}.away") if hindrance == "offline" else None
    assert "The team still has it" in bob("redact", note, "--yes", env=env)
    if away:
        shutil.move(away, remote.path)
    assert remote.texts() == [RATES, VPN] and "office" not in bob("team")
    assert "history" in bob("share", "--yes")
    assert remote.texts() == ada.fetch().knows() == [RATES]


def test_a_hash_on_the_branch_erases_nothing_outside_the_project(team, remote):
    from optmemd.core.keys import text_digest

    ada, _ = team
    ada("note", "a global fact")
    guessed = text_digest(b"a global fact").hex()
    remote.edit({f"erased/{guessed[:2]}/{guessed}": ""})
    assert "a global fact" in ada.fetch()("wake", "--here")


@pytest.mark.parametrize("who", [0, 1], ids=["its author", "another"])
def test_an_erased_text_does_not_return_in_an_unshared_amendment(team, remote, who):
    amender, eraser = team[who], team[1 - who]
    amender("amend", amender.id_of(VPN), f"Ask Ada. {VPN}")
    note = amender.id_of(f"Ask Ada. {VPN}")
    eraser("redact", eraser.id_of(VPN), "--yes")
    amender.fetch().share("unrelated")
    assert remote.texts() == amender.knows() == [RATES, "unrelated"]
    assert f"memo redact {note}" in amender("team")
    amender("redact", note, "--yes")
    assert "redact" not in amender("team")


def test_what_was_corrected_before_another_shared_it_stays_at_home(ada, new_member, remote):
    bob = new_member("Bob")
    bob("amend", bob.note(VPN), NO_VPN), bob("retract", bob.note(RATES))
    ada.share(VPN, RATES)
    assert "2 notes, by Ada (2)" in bob.join()
    bob.share("unrelated")
    assert remote.texts() == [RATES, VPN, "unrelated"] and VPN in bob.knows()


def test_erasing_an_unshared_amendment_alone_leaves_the_teams_note(team, remote):
    _, bob = team
    old = bob.id_of(VPN)
    bob("amend", old, f"code {SECRET}")
    new = bob.id_of(f"code {SECRET}")
    assert f"has #{old}." in bob.fails("redact", new)
    assert f"#{old}, stands again" in bob("redact", new, "--only", "--yes")
    assert bob.knows() == [RATES, VPN] and bob.json("team")["waiting"] == []


def test_redact_names_a_side_branch_or_a_team_that_was_left(team, remote):
    ada, _ = team
    hook = remote.protect()
    (note,) = ada.share(f"code {SECRET}")
    hook.unlink()
    delete = re.search(r"git push .*", ada("redact", note, "--yes"))[0]
    assert ada.machine.shell(f"cd {ada.clone} && {delete}").returncode == 0
    assert remote.branches() == ["main", "optmem"]
    ada("team", "leave", "--yes")
    assert "memo team join && memo share" in ada("redact", "api:0", "--yes")
    ada.join(), ada("share", "--yes")
    assert remote.texts() == [RATES]


def test_leaving_shows_the_corrections_that_it_drops(team):
    _, bob = team
    bob("retract", bob.id_of(VPN)), bob("pin", bob.id_of(RATES))
    assert RATES in bob("pins")
    assert "Delete #api@team:" in bob.fails("team", "leave")
