import time

from tests.support.machine import wait_until


def test_recall_matches_whole_lines_ignoring_case(memo):
    memo.fill(["Straße in ZÜRICH", "use --force", "other"])
    assert memo("recall", "zürich$") == "#0 2026-01-01 Straße in ZÜRICH\n1 match.\n"
    assert memo("recall", r"^#[12] 2026").endswith("other\n2 matches.\n")
    assert memo("recall", "--force").endswith("1 match.\n")
    assert memo("recall", "  ") == "No match.\n"
    assert "Bad regex" in memo.fails("recall", "(")


def test_only_the_newest_that_fit_are_printed(memo):
    memo.fill(f"note {number}" for number in range(10))
    memo("config", "PART_CHARS=45")
    assert memo("recall", "note").splitlines() == [
        "#8 2026-01-01 note 8",
        "#9 2026-01-01 note 9",
        "Newest 2 of 10 matches. Narrow the regex.",
    ]


def test_a_runaway_regex_is_stopped_and_holds_nobody_up(memo):
    memo("note", "a" * 40 + "!")
    started = time.monotonic()
    runaway = memo.spawn(memo.command("recall", "(a+)+$"))
    for number in range(5):
        memo("note", f"meanwhile {number}")
    assert memo("recall", "meanwhile").endswith("5 matches.\n")
    assert runaway.poll() is None
    wait_until(lambda: runaway.poll() is not None, 10 - (time.monotonic() - started))
    assert runaway.returncode == 1 and b"backtracks" in runaway.stderr.read()
