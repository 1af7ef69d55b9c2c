"""status answers whether all is well, and what to do."""

from tests.support.pairs import LONG


def test_it_names_only_what_needs_doing(memo):
    memo.fill([f"{number} {LONG}" for number in range(8)])
    assert f"Fix: {memo.client} setup\n" in memo("status")
    memo("setup", "claude", "--no-meaning")
    assert memo("status").startswith("All is well.\n") and "pending" not in memo("status")
    assert memo.json("status")["pending"] and memo.json("status")["advice"] == []


def test_a_problem_comes_first_with_the_way_to_its_fix(direct):
    (direct.base / "settings.toml").write_text("[broken")
    verdict, problem, fix, *_ = direct("status").splitlines()
    assert verdict == "1 problem needs you." and "settings.toml" in problem
    assert fix.endswith("memo doctor")


def test_a_damaged_record_is_a_problem_until_it_is_repaired(direct):
    direct.fill(["one", "two", "three"])
    direct.log.write_bytes(direct.log.read_bytes().replace(b"#1 ", b"?? "))
    assert "1 unreadable record. Run: memo check --repair" in direct("status")
    direct.run("check", "--repair")
    assert direct.json("status")["problems"] == []
