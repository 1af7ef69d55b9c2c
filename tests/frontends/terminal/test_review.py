"""review with single keys."""

from tests.retrieval.test_review import listed, successors, with_outdated_facts
from tests.support.machine import PERSON, Terminal
from tests.support.repositories import commit, git, repository


def reviewing(machine, *keys, **options):
    terminal = Terminal(machine, "review", env=PERSON, **options)
    for key in keys:
        terminal.press("[q] done ", key)
    return terminal


def test_each_key_is_a_verdict_and_can_be_taken_back(memo):
    first, second, _ = listed(with_outdated_facts(memo))
    terminal = reviewing(memo, "f", "u", "y", "o", "f", "\n")
    assert terminal.finish() == 0 and "Saved 3 verdicts." in terminal.screen
    assert successors(memo) == {first[0]: [first[1]], second[1]: [second[0]]}
    assert listed(memo) == [] and "Compress" not in terminal.screen


def test_ctrl_c_saves_nothing_and_done_saves_what_was_chosen(direct):
    pairs = listed(with_outdated_facts(direct))
    assert reviewing(direct, "y", "\x03").finish() == 130 and listed(direct) == pairs
    assert reviewing(direct, " ", "y", "q").finish() == 0
    assert listed(direct) == [pairs[0], pairs[2]]


def test_it_covers_the_folders_project_and_its_marked_notes(direct):
    api = repository(direct.root / "api")
    for name in "rates.py", "legacy.py":
        (api / name).write_text(f"# all about {name}\n" * 20)
    git(api, "add", "."), commit(api)
    direct("note", "--here", "Prices are computed in rates.py", cwd=api)
    direct("note", "--here", "Never touch legacy.py", cwd=api)
    git(api, "mv", "rates.py", "prices.py"), git(api, "rm", "legacy.py"), commit(api)
    assert reviewing(direct, "x", "a", "q", cwd=api).finish() == 0
    lines = direct.json("log", "--here", cwd=api)["lines"]
    assert lines[1]["retracted"] and lines[2]["text"] == "Prices are computed in prices.py"
