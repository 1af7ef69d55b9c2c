import json
import shutil

from tests.support.agent import summarise_all, whole_wake
from tests.support.inprocess import summaries_of
from tests.support.machine import memory_lines
from tests.support.pairs import LONG, contents, segments_of, settle


def test_joining_with_an_empty_store_is_a_restore(memo, new_machine, folder):
    memo.use_fixture_store()
    assert "Published 300 notes" in memo("sync", "init", folder, "--plain")
    restored = new_machine(memo.mode).init()
    assert "Took in 300 notes and 296 summaries" in restored("sync", "join", folder)
    assert restored.files() == memo.files()
    assert memory_lines(whole_wake(restored)) == memory_lines(whole_wake(memo))
    assert "Took in 0 notes" in restored("sync", "now")


def test_a_lived_in_copy_does_not_double_and_a_dry_run_writes_nothing(direct, new_machine, folder):
    other = new_machine().init()
    for machine, own in ((direct, "ours"), (other, "theirs")):
        machine.fill(["shared", "twice", "twice"])
        machine("note", own)
    direct("sync", "init", folder, "--plain")
    before = contents(other.home), contents(folder)
    assert "take in 1 note and add 1 note" in other("sync", "join", folder, "--dry-run")
    assert (contents(other.home), contents(folder)) == before
    other("sync", "join", folder)
    settle(direct)
    assert direct.texts() == ["shared", "twice", "twice", "ours", "theirs"]
    assert other.texts() == ["shared", "twice", "twice", "theirs", "ours"]


def conflicting(first, second):
    first.fill(f"{number} {LONG}" for number in range(4))
    settle(first, second)
    first("nap", "0-1", "one view")
    second("nap", "0-1", "another view")
    settle(first, second)


def test_a_conflict_shows_one_winner_until_it_is_resolved(pair):
    first, second = pair
    conflicting(first, second)
    (conflict,) = first.json("conflicts")
    winner, loser = (version["text"] for version in conflict["versions"])
    assert {winner, loser} == {"one view", "another view"} and conflict["block"] == "0-1"
    assert all(version["machine"] for version in conflict["versions"])
    for machine in pair:
        assert summaries_of(machine.store) == {"0-1": winner}
        assert machine.json("status")["conflicts"] == 1
    assert "from 1 to 2" in second.fails("resolve", "0-1", "--keep", 3)
    assert "no conflict" in second.fails("resolve", "2-3", "text")
    second("resolve", "0-1", "--keep", 2)
    settle(second, first)
    for machine in pair:
        assert summaries_of(machine.store) == {"0-1": loser}
        assert machine("conflicts") == "No conflicts.\n"


def test_a_conflict_can_be_resolved_with_new_text(pair):
    first, second = pair
    conflicting(first, second)
    first("resolve", "0-1", "both views")
    settle(first, second)
    assert summaries_of(second.store) == {"0-1": "both views"}


def test_a_resolution_drops_the_summaries_above_it_everywhere(pair):
    first, second = pair
    conflicting(first, second)
    first.fill([f"third {LONG}", f"fourth {LONG}"])
    first("nap", "2-3", "beside"), first("nap", "0-3", "repeats the rejected view")
    settle(first, second)
    assert "0-3" in summaries_of(second.store)
    second("resolve", "0-1", "agreed")
    settle(second, first)
    for machine in pair:
        assert summaries_of(machine.store) == {"0-1": "agreed", "2-3": "beside"}
    first("nap", "0-3", "written again")
    settle(first, second)
    assert summaries_of(second.store)["0-3"] == "written again"


def test_a_resolution_outlasts_a_forget_that_did_not_know_of_it(pair):
    first, second = pair
    conflicting(first, second)
    kept = first.json("conflicts")[0]["versions"][1]["text"]
    first("forget", "0-1")
    second("resolve", "0-1", "--keep", 2)
    settle(first, second)
    assert [summaries_of(machine.store) for machine in pair] == [{"0-1": kept}] * 2
    first("forget", "0-1")
    settle(first, second)
    assert [summaries_of(machine.store) for machine in pair] == [{}] * 2


def test_a_forget_travels_and_voids_what_was_built_offline(pair):
    first, second = pair
    first.fill(f"{number} {LONG}" for number in range(32))
    first("nap", "0-15", "bad"), first("nap", "16-31", "good")
    settle(first, second)
    second("nap", "0-31", "built on the bad half")
    first("forget", "0-15")
    settle(second, first)
    assert summaries_of(first.store) == summaries_of(second.store) == {"16-31": "good"}


def test_the_originals_notes_naps_and_forgets_travel(pair, original):
    first, second = pair

    def theirs(*argv):
        return original(first, *argv).stdout

    for number in range(8):
        theirs("note", f"{number} {LONG}")
    summarise_all(theirs)
    settle(first, second)
    assert second.files() == first.files()
    theirs("forget", "2-3")
    settle(first, second)
    assert set(summaries_of(second.store)) == {"0-1", "4-5", "6-7", "4-7"}
    assert summaries_of(first.store) == summaries_of(second.store)


def test_status_and_off(pair, folder):
    first, second = pair
    first("note", "waiting")
    assert first.json("sync", "status")["unpublished"] == 1
    settle(first, second)
    status = second.json("sync", "status")
    assert (status["unpublished"], status["problems"]) == (0, [])
    assert [(m["notes"], bool(m["last_heard"])) for m in status["machines"]] == [
        (1, False),
        (1, True),
    ]
    before = contents(folder)
    second("sync", "off")
    assert "Sync is off" in second.fails("sync", "now") and "off" in second("sync", "status")
    assert contents(folder) == before
    second("note", "while off")
    second("sync", "join", folder)
    settle(first)
    assert first.texts() == ["waiting", "while off"]


def test_misplaced_folders_are_refused(pair, new_machine, folder, tmp_path):
    memo = new_machine().init()
    assert "inside each other" in memo.fails("sync", "init", memo.store / "sub")
    assert "inside each other" in memo.fails("sync", "init", memo.home)
    assert "sync join" in memo.fails("sync", "init", folder, "--plain")
    assert "no readable optmem-sync.json" in memo.fails("sync", "join", tmp_path)
    assert "mounted" in memo.fails("sync", "init", tmp_path / "absent/memory")
    (memo.home / ".stfolder").mkdir()
    assert "seems to lie in a synced folder" in memo("sync", "init", tmp_path / "second", "--plain")
    assert "sync off" in memo.fails("sync", "join", folder)


def test_a_newer_format_is_refused(pair, new_machine, folder):
    first, second = pair
    first("note", "from the future")
    first("sync", "now")
    segment = segments_of(first, folder)[-1]
    segment.write_bytes(segment.read_bytes().replace(b"OPTMEMSG\x02", b"OPTMEMSG\x03"))
    assert "upgrade optmemd" in second("sync", "now")
    marker = folder / "optmem-sync.json"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"format": 2}))
    assert "Upgrade" in second.fails("sync", "now")
    assert "Upgrade" in new_machine().init().fails("sync", "join", folder)


def test_encryption(direct, new_machine, pair, folder, tmp_path):
    vault, key, other = tmp_path / "vault", tmp_path / "key", new_machine().init()
    direct("note", "the launch code name is heron")
    assert "not lie in" in direct.fails(
        "sync", "init", vault, "--encrypt", "--key-file", vault / "k"
    )
    direct("sync", "init", vault, "--encrypt", "--key-file", key)
    secret = key.read_text().split(":")[1].strip()
    stored = b"".join(contents(vault).values())
    assert key.stat().st_mode & 0o777 == 0o600
    assert not any(word in stored for word in (b"heron", secret.encode(), bytes.fromhex(secret)))
    assert "exists" in other.fails("sync", "init", tmp_path / "v2", "--encrypt", "--key-file", key)
    assert "--key-file" in other.fails("sync", "join", vault)
    (tmp_path / "wrong").write_text("00" * 32)
    assert "different key" in other.fails("sync", "join", vault, "--key-file", tmp_path / "wrong")
    key.write_text("\ufeff" + key.read_text().replace("\n", " \r\n"))
    other("sync", "join", vault, "--key-file", key)
    key.unlink()
    other("sync", "off"), other("sync", "join", vault), other("sync", "now")
    assert other.texts() == direct.texts()

    direct("note", "to be altered")
    direct("sync", "now")
    altered = segments_of(direct, vault)[-1]
    altered.write_bytes(altered.read_bytes()[:-1] + bytes([altered.read_bytes()[-1] ^ 1]))
    shutil.copy(segments_of(pair[0], folder)[0], altered.parent / "plain.seg")
    report = other("sync", "now")
    assert "altered" in report and "not encrypted" in report and len(other.texts()) == 1

    marker = vault / "optmem-sync.json"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"key_check": None}))
    assert "paused" in other.fails("sync", "now")
