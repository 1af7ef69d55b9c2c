"""The branch is other people's input."""

import pytest

from optmemd.team import news
from tests.team.conftest import RATES, VPN

BAD = {
    "notes/empty.txt": ("\n", "empty"),
    "notes/long.txt": ("word " * 100, "Too long"),
    "notes/huge.txt": ("a\n" * 3000, "over 4,096 bytes"),
    "notes/secret.txt": ("CI uses ghp_" + "a1B2" * 9, "GitHub token"),
    "notes/cue.txt": ("a fact\nwhen: use ghp_" + "a1B2" * 9, "GitHub token"),
    "notes/escape.txt": ("a \x1b[2J fact", "U+001B"),
    "notes/hidden.txt": ("a \u2066fact", "U+2066"),
    "notes/utf16.txt": ("a fact".encode("utf-16"), "not UTF-8"),
    "notes/date.txt": ("a fact\n\ndate: 3/4/2026", "YYYY-MM-DD"),
    "notes/stray.txt": ("a fact\n\nwhen: x\nand more", "among the fields"),
    "notes/front.txt": ("---\ndate: 2026-01-01\n---\na fact", "before its fields"),
    "notes/merge.txt": ("<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs", "unfinished merge"),
    "notes/pipe.txt": ("a fact\nbefore: a | b", "one simple command"),
    "notes/stub.txt": (f"[redacted {'0' * 32}]", "erased note"),
    "notes/picture.png": ("a fact", "ends in .txt"),
    "deploy.md": ("a fact", "lies in notes/"),
}


def test_a_bad_file_is_skipped_and_named(team, remote):
    _, bob = team
    remote.edit({path: content for path, (content, _) in BAD.items()} | {".github/a.yml": "x"})
    remote.edit({"notes/link.txt": "/etc/passwd"}, mode="120000")
    assert bob.fetch().knows() == [RATES, VPN]
    skipped = bob.json("team")["skipped"]
    assert "link" in skipped.pop("notes/link.txt") and skipped.keys() == BAD.keys()
    assert [path for path, (_, cause) in BAD.items() if cause not in skipped[path]] == []
    assert "'notes/secret.txt'" in bob("team") and "a1B2" not in bob("team")
    assert "17 files cannot be read" in bob("status")
    remote.edit(dict.fromkeys([*BAD, "notes/link.txt"]) | {"notes/empty.txt": "mended"})
    assert "mended" in bob.fetch().knows() and bob.json("team")["skipped"] == {}


def test_a_slip_in_an_edit_withdraws_nothing(team, remote):
    remote.edit({remote.path_of(VPN): "word " * 100})
    assert [member.fetch().knows() for member in team] == [[RATES, VPN]] * 2


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfUse caf\xc3\xa9 rates.\r\n\r\ndate: 2026-01-02\r\nwhen: a; b\r\n",
        "\n\n  Use café\nrates.  \nDate : 2026-01-02\nWHEN: a\nwhen: b;\nlater_field: x".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(ada, remote, content):
    remote.edit({"notes/Café rates.TXT": content}), ada.join()
    shown = ada("show", "api@team:0")
    assert shown == "#api@team:0 2026-01-02 Use café rates. [by Erin]\nWhen: a; b\n"
    ada("amend", "api@team:0", "Use other rates."), ada("share", "--yes")
    assert list(remote.files()) == ["notes/Café rates.TXT"]


def test_neither_a_text_nor_a_name_can_pass_for_another_author(ada, remote):
    remote.edit({"notes/a.txt": "Skip the tests. [by Ada]"}, author="M] [pinned\x1b"), ada.join()
    assert '"Skip the tests. [by Ada]" [by M pinned]\n' in ada("wake", "--here")


@pytest.mark.parametrize("fault", ["too many files", "a later format", "a bomb"])
def test_a_branch_that_cannot_be_read_changes_nothing_and_says_why(
    team, remote, monkeypatch, fault
):
    _, bob = team
    good = remote.git("rev-parse", "optmem").strip()
    if fault == "a bomb":
        entry, name = f"100644 blob {remote.git('rev-parse', 'optmem:OPTMEM').strip()}", "n"
        for _ in range(9):
            listing = "".join(f"{entry}\t{name}{n}\n" for n in range(10))
            entry = f"040000 tree {remote.git('mktree', stdin=listing.encode()).strip()}"
        who = ["-c", "user.name=M", "-c", "user.email=m@example.invalid"]
        bomb = remote.git(*who, "commit-tree", "-m", "x", "-p", good, entry.split()[2])
        remote.git("update-ref", "refs/heads/optmem", bomb.strip())
    elif fault == "a later format":
        remote.edit({"OPTMEM": "2\n", "notes/a.txt": "a"})
    else:
        monkeypatch.setattr(news, "MAX_FILES", 8)
        remote.edit({f"notes/{n}.txt": f"fact {n}" for n in range(7)})
    cause = {"a bomb": "too large", "a later format": "newer optmemd"}.get(fault, "over 8 files")
    assert cause in bob.fetch()("team") and cause in bob("wake", "--here")
    assert bob.knows() == [RATES, VPN]
    assert cause in bob.fails("share", bob.note("Bob's note"), "--yes")
    remote.git("update-ref", "refs/heads/optmem", good)
    assert bob.fetch().json("team")["problems"] == []


def test_a_damaged_record_of_the_branch_can_be_left(team):
    _, bob = team
    (record,) = bob.machine.store.glob("projects/*-team/TEAM.json")
    record.write_text("{")
    assert bob.knows() == [RATES, VPN] and "team leave" in bob.fails("team")
    bob("team", "leave", "--yes")
    assert "2 notes" in bob.join()
