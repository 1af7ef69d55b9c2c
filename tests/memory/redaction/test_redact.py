import os
import pty
import shutil

import pytest

from optmemd.machine.disk import Disk
from optmemd.sync.format.folder import Folder, read_markers
from optmemd.sync.format.keys import read_key
from optmemd.sync.replica.survey import survey
from tests.support.agent import asked_blocks, summarise_all
from tests.support.fakedisk import each_fault
from tests.support.inprocess import ok, run, summaries_of
from tests.support.pairs import LONG, contents, settle

SECRET = "zebraquartz"


def leaking(block):
    first, last = map(int, block.split("-"))
    return f"about {block}" + f" {SECRET}" * (first <= 5 <= last)


def with_secret(memo, count=16):
    memo.fill(
        f"note {n} {LONG}" if n != 5 else f"the code is {SECRET} {LONG}" for n in range(count)
    )
    summarise_all(memo, leaking)


def traces(*folders):
    """An index holds stems and trigrams, so the secret's start counts too."""
    files = (item for folder in folders for item in contents(folder).items())
    return [path for path, content in files if SECRET[:6].encode() in content]


def test_redact_asks_first(memo):
    memo("note", SECRET)
    assert "--yes" in memo.fails("redact", 0, stdin="y\n")
    for answer, code in ((b"\n", 1), (b"y\n", 0)):
        assert memo.texts() == [SECRET]
        leader, follower = pty.openpty()
        os.write(leader, answer)
        assert memo.spawn(memo.command("redact", 0), stdin=follower).wait(20) == code
        os.close(leader), os.close(follower)
    assert not traces(memo.home)


def test_the_text_goes_from_everything_and_the_record_keeps_its_place(memo):
    with_secret(memo)
    memo.fill([f"the code is {SECRET} {LONG}"], "2026-02-02")
    memo("forget", "0-1")
    memo.log.write_bytes(memo.log.read_bytes().replace(b"\n", b"\r\n"))
    memo("check", "--repair"), memo("index")
    assert {path.parent.name for path in traces(memo.home)} >= {"memory", "backups"}
    output = memo("redact", 5, "--yes")
    assert "#5, #16" in output and "Rotate" in output and "transcripts" in output
    assert traces(memo.home) == []
    assert "#5 2026-01-01 [redacted]\n" in memo("zoom", "4-5") and len(memo.texts()) == 17
    assert memo("recall", SECRET) == memo("search", SECRET) == "No match.\n"
    assert {"2-3", "6-7", "8-15"} <= summaries_of(memo.store).keys()
    assert b"note 6" in next(memo.store.glob("backups/*LOG.txt")).read_bytes()
    assert memo("import", "-", stdin=f"2026-01-01 the code is {SECRET} {LONG}").startswith(
        "Imported 0"
    )
    memo("check")


def test_a_secret_in_an_amendment_goes_from_the_summaries_that_carry_it(direct):
    direct.fill(["old", "other"])
    direct("amend", 0, f"now {SECRET}")
    direct("nap")
    assert SECRET in summaries_of(direct.store)["0-1"]
    direct("redact", 2, "--yes")
    assert traces(direct.home) == []
    assert "was redacted" in direct.fails("note", f"now {SECRET}")


def test_an_open_request_is_refused_until_the_block_is_offered_afresh(memo):
    memo.fill([f"{SECRET} {LONG}", f"b {LONG}", f"c {LONG}", f"d {LONG}"])
    memo("config", "WAKE_LINES=1")
    assert SECRET in memo("nap", "--batch")
    memo("redact", 0, "--yes")
    (memo.store / ".leases").unlink()
    for _ in range(2):
        assert "out of date" in memo.fails("nap", "0-3", SECRET)
    fresh = memo("nap", "--batch")
    assert "0-3" in asked_blocks(fresh) and SECRET not in fresh
    memo("nap", "0-3", "clean")
    assert traces(memo.home) == []


@pytest.mark.parametrize("aftermath", ["power cut", "kill", "error"])
def test_a_redaction_survives_a_crash_at_any_step(direct, tmp_path, aftermath):
    with_secret(direct)
    others = [text for text in direct.texts() if SECRET not in text]

    def redact(folder, disk):
        return run(folder, "redact", 5, "--yes", disk=disk)

    outcomes = set()
    for folder, reply in each_fault(direct.store, tmp_path, redact, aftermath):
        began = SECRET not in ok(folder, "zoom", "4-5")
        outcomes.add(began)
        assert began or not reply or reply.code
        assert began == (SECRET not in "".join(summaries_of(folder).values()))
        ok(folder, "note", "the next write finishes it")
        assert bool(traces(folder)) != began
        assert all(text.encode() in (folder / "LOG.txt").read_bytes() for text in others)
    assert outcomes == {True, False}


def test_no_trace_is_left_on_two_machines_or_in_the_decoded_folder(new_machine, folder, tmp_path):
    first, second = new_machine().init(), new_machine().init()
    first("sync", "init", folder, "--encrypt", "--key-file", tmp_path / "key")
    second("sync", "join", folder, "--key-file", tmp_path / "key")
    memory = read_markers(str(folder))[0].memory
    shared = Folder(str(folder), memory, read_key(tmp_path / "key"), Disk())

    def decoded():
        seen = survey(shared, None)
        assert not seen.rejected
        return repr([shared.content(found.name, found.id) for found in seen.segments])

    second.fill([f"shifts the ids {LONG}"])
    with_secret(first)
    settle(first, second)
    first("index"), second("index")
    old_store = shutil.copytree(second.store, tmp_path / "old store")
    old_folder = shutil.copytree(folder, tmp_path / "old folder")
    assert SECRET in decoded()

    assert "keep it until they sync" in first("redact", 5, "--yes")
    second("nap", "6-7", f"written offline: {SECRET}")
    settle(second, first)
    assert traces(first.home, second.home) == [] and SECRET not in decoded()
    assert first.json("sync", "status")["problems"] == []

    shutil.copytree(old_folder, folder, dirs_exist_ok=True)
    shutil.rmtree(second.store)
    shutil.copytree(old_store, second.store)
    settle(second, first)
    assert traces(first.home, second.home) == [] and SECRET not in decoded()
    quiet = contents(folder)
    settle(first, second)
    assert contents(folder) == quiet and len(first.texts()) == len(second.texts()) == 17


def test_a_secret_that_was_first_edited_by_hand_goes_from_the_folder_too(pair, folder):
    first, second = pair
    with_secret(first)
    settle(first, second)
    first.log.write_bytes(first.log.read_bytes().replace(SECRET.encode(), b"x" * len(SECRET)))
    first("redact", 5, "--yes")
    settle(first, second)
    first("check")
    assert traces(first.home, second.home, folder) == []


def test_an_old_log_that_comes_back_is_erased_again(direct):
    with_secret(direct)
    old = direct.log.read_bytes()
    direct("redact", 5, "--yes")
    direct.log.write_bytes(old)
    assert "redacted text: #5" in direct.run("check").stdout
    assert SECRET not in direct("wake")
    assert traces(direct.home) == []


def test_leftovers_and_a_lost_state_hide_nothing_and_the_users_files_stay(direct, folder):
    with_secret(direct)
    direct("sync", "init", folder, "--plain")
    (direct.store / "STATE.db").write_bytes(b"garbage" * 999)
    direct("check", "--repair")
    shutil.copy(direct.log, direct.store / ".LOG.txt.0123abcd.tmp")
    (mine := direct.store / "backups/mine").mkdir()
    direct("redact", 5, "--yes")
    assert traces(direct.home, folder) == [] and mine.exists()


def test_a_sessions_old_answer_is_refused_even_after_another_was_offered_the_block(memo):
    memo.fill([f"{SECRET} {LONG}", f"b {LONG}", f"c {LONG}", f"d {LONG}"])
    memo("config", "WAKE_LINES=1")
    first, second = ({"CLAUDE_CODE_SESSION_ID": name} for name in "ab")
    memo("nap", "--batch", env=first)
    memo("nap", "--batch", env={"CLAUDE_CODE_SESSION_ID": "takes over the leases"})
    memo("redact", 0, "--yes", env=second)
    assert "0-3" in asked_blocks(memo("nap", "--batch", env=second))
    assert "out of date" in memo.fails("nap", "0-3", SECRET, env=first)
    memo("nap", "0-3", "clean", env=second)
