"""The verdict that two notes are fine, and taking it back."""

from tests.support.pairs import settle


def pairs(machine):
    return [
        (each["old"]["first"], each["new"]["first"]) for each in machine.json("review")["pairs"]
    ]


def test_fine_can_be_taken_back_and_given_again_on_any_machine(pair, new_machine):
    first, second = pair
    first.fill(["Lunch is at noon.", "Backups are kept for 30 days in cold storage."])
    first.fill(["Backups are kept for 90 days in cold storage."], "2026-02-01")
    assert "Nothing to review" in first("review", "fine", 1, 2)
    old_export = first("export", "--json")
    settle(first, second)
    assert "two verdicts" in second.fails("review", "fine", 1, 2, "reopen", 2, 1)
    for _ in range(2):
        assert second("review", "reopen", 2, 1, "-n", 0) == "#2 and #1 can be listed again.\n"
    settle(second, first)
    first("import", "-", stdin=old_export)
    assert pairs(first) == pairs(second) == [(1, 2)]

    (restored := new_machine().init())("import", "-", stdin=first("export", "--json"))
    assert pairs(restored) == [(1, 2)]
    first("review", "fine", 1, 2), settle(first, second)
    assert pairs(first) == pairs(second) == []

    second("review", "reopen", 1, 2)
    for path in second.store.glob("STATE.db*"):  # MARKS.txt has the verdicts too
        path.unlink()
    assert pairs(second) == [(1, 2)]
