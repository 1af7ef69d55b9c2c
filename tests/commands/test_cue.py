"""cue: asking for the notes that lack cues, and setting them."""

import json
import re

from tests.support.inprocess import ok, run
from tests.support.pairs import settle
from tests.support.repositories import repository
from tests.support.scenes import fill

TOKEN = "ghp_" + "a1B2" * 9


def asked(store):
    return [line["first"] for line in json.loads(ok(store, "cue", "--json"))["asked"]]


def test_it_asks_for_standing_notes_until_each_is_settled(store):
    fill(store, ["wrong", "old", "plain", "idle"])
    ok(store, "retract", 0), ok(store, "amend", 1, "new"), ok(store, "note", "x", "--when", "y")
    assert asked(store) == [2, 3, 4]
    assert re.search(r'^Run: \S+ cue 2 "<cues>" 3 "<cues>" 4 "<cues>"$', ok(store, "cue"), re.M)
    assert "next batch" in ok(store, "cue", 2, "ship it;it hangs", "#3", "None")
    assert asked(store) == [4] and "When: ship it; it hangs" in ok(store, "show", 2)
    assert "When" not in ok(store, "show", 3)
    assert ok(store, "cue", 4, "a").endswith("No note lacks cues.\n")
    ok(store, "cue", 4, "b")
    assert ok(store, "show", 4).endswith("When: b\n")


def test_a_batch_is_bounded_and_has_the_newest(store):
    fill(store, [f"{number} ".ljust(280, "x") for number in range(100)])
    assert len(ok(store, "cue").encode()) < 5000 and asked(store)[-1] == 99


def test_one_bad_answer_does_not_cost_the_others(store):
    fill(store, ["a", "b", "c", "d"]), ok(store, "retract", 2)
    reply = run(store, "cue", 0, "good", 1, TOKEN, 2, "x", 3, " ", 9, "x", "word", "x")
    assert reply.code == 1 and reply.err.count("was not saved") == 5 and TOKEN not in reply.err
    assert asked(store) == [1, 3] and "pairs of a note" in run(store, "cue", 1).err


def test_the_project_comes_first_and_an_agents_bare_id_is_refused(memo):
    here = {"cwd": repository(memo.root / "api"), "env": {"CLAUDECODE": "1"}}
    memo("settings", "search.semantic=false"), memo("setup", "claude")
    memo("note", "of the user"), memo("note", "of the api", **here)
    assert "cue api:0 '<cues>'" in memo("cue", **here)
    assert "can mean two things" in memo.fails("cue", 0, "x", **here)
    memo("cue", "-", stdin="api:0 a request\n", **here)
    assert "cue global:0 '<cues>'" in memo("cue", **here)
    assert "No note lacks" in memo("cue", "global:0", "none", **here)
    assert memo.json("show", "api:0")["details"] == {"when": "a request"}


def test_cues_and_the_lack_of_need_reach_other_machines(pair):
    first, second = pair
    first("note", "a"), first("note", "b"), settle(first, second)
    first("cue", 0, "a request", 1, "none"), settle(first, second)
    assert "When: a request" in second("show", 0) and second("cue") == "No note lacks cues.\n"
