import os
import re
import signal
from collections import Counter

import pytest

from optmemd.memory.summaries import due
from optmemd.summarizer.backlog import Backlog
from optmemd.sync.replica.turns import Turns
from tests.support.agent import asked_blocks
from tests.support.inprocess import opened, summaries_of
from tests.support.machine import is_running, wait_until
from tests.support.model import chat
from tests.support.pairs import LONG, settle
from tests.support.scenes import blocks_of


def facts(count):
    return [f"deploy {number} {LONG}" for number in range(count)]


def use(machine, model, *more):
    endpoint = f"summarizer.url={model.url}", "summarizer.model=m"
    machine("settings", *endpoint, "summarizer.cues=false", *more)


def asked(model):
    return [re.search(r"#(\d+-\d+)", request.prompt)[1] for request in model.requests]


def is_done(machine):
    return not machine.json("status")["pending"]


def test_agents_are_never_asked_and_what_wake_needs_goes_first(served, model):
    served("config", "WAKE_LINES=3")
    served.fill(facts(17))
    use(served, model, "summarizer.concurrency=1")
    wait_until(lambda: is_done(served))
    assert asked(model)[:2] == ["0-7", "8-15"]
    for number in range(15):
        direct = {"OPTMEM_DIRECT": str(number % 2)}
        assert "Compress" not in served("note", f"more {number} {LONG}", env=direct) + served(
            "wake"
        )
    wait_until(lambda: is_done(served))
    assert len(asked(model)) == len(summaries_of(served.store)) == 31


def test_a_hanging_model_holds_up_no_note_and_work_resumes_after_a_crash(served, model):
    other = {"MEMORY_DIR": str(served.root / "other")}
    served("init", env=other)
    model.hold_answers()
    use(served, model)
    for text in facts(2):
        served("note", text, env=other)
    wait_until(lambda: model.requests)
    assert served("note", f"meanwhile {LONG}", env=other) == "Saved as #2.\n"
    os.kill(served.daemon_pid(), signal.SIGKILL)
    model.release.set()
    served("daemon", "start")
    wait_until(lambda: summaries_of(served.root / "other"))


@pytest.mark.parametrize("script", ['echo "You\'ve hit your limit"', "echo 'Here is the summary:'"])
def test_a_line_that_is_no_summary_leaves_the_block_to_agents(served, script):
    served("config", "WAKE_LINES=1")
    served.fill(facts(2))
    served("settings", f"summarizer.command={script}")
    (problem,) = wait_until(lambda: served.json("status")["problems"])
    assert "does not summarise" in problem
    assert summaries_of(served.store) == {}
    assert wait_until(lambda: asked_blocks(served("wake"))) == ["0-1"]


def test_a_failing_model_hands_the_work_back_until_it_is_set_right(served, model):
    served("config", "WAKE_LINES=1")
    served.fill(facts(2))
    model.answer, good = lambda _: (404, {}, {"error": {"message": "no such model"}}), model.answer
    use(served, model)
    assert "no such model" in wait_until(lambda: served.json("status")["problems"])[0]
    assert wait_until(lambda: asked_blocks(served("wake", env={"OPTMEM_DIRECT": "1"})))
    model.answer = good
    served("settings", "summarizer.model=right")
    assert served.json("status")["problems"] == []


@pytest.mark.parametrize("ending", ["timeout", signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_its_time_or_the_daemon(served, ending):
    pids = served.root / "pids"
    served.fill(facts(2))
    served(
        "settings",
        f"summarizer.command=sleep 9999 & echo $$ $! >> {pids}; wait",
        f"summarizer.timeout_seconds={1 if ending == 'timeout' else 600}",
    )
    children = wait_until(lambda: pids.exists() and pids.read_text().split())[:2]
    if ending != "timeout":
        os.kill(served.daemon_pid(), ending)
    wait_until(lambda: not any(map(is_running, children)))
    assert summaries_of(served.store) == {}


def test_a_model_command_that_calls_memo_starts_no_loop(served):
    served.fill(facts(2))
    script = f"{served.client} note 'from the model' 2>>{served.root}/refusal; echo deploy 0 and 1"
    served("settings", f"summarizer.command={script}")
    wait_until(lambda: is_done(served))
    assert len(served.texts()) == 2 and "refused" in (served.root / "refusal").read_text()


def test_an_answer_that_comes_after_a_forget_is_dropped(served, model):
    served.fill(facts(2))
    model.script(chat("deploy 0 is late"))
    model.hold_answers()
    use(served, model)
    wait_until(lambda: model.requests)
    served("nap", "0-1", "by an agent")
    served("forget", "0-1")
    model.release.set()
    assert wait_until(lambda: summaries_of(served.store)) == {"0-1": "deploy 0 1"}


def test_summarize_works_off_the_backlog_within_the_daily_cap(memo, model):
    memo.fill(facts(32))
    use(memo, model, "summarizer.daily_calls=10")
    assert "10 calls for today" in memo.fails("summarize")
    assert len(model.requests) == 10
    memo("settings", "summarizer.daily_calls=1000")
    assert memo("summarize").endswith("; 0 still due.\n")


def test_two_online_machines_neither_pay_twice_nor_conflict(new_machine, folder, model):
    first, second = machines = [new_machine("daemon").init() for _ in range(2)]
    first("sync", "init", folder, "--plain"), second("sync", "join", folder)
    wait_until(lambda: len(first.json("sync", "status")["machines"]) == 2)
    for name, machine in zip("ab", machines, strict=True):
        use(machine, model, f"summarizer.model={name}")
    first.fill(facts(32))
    wait_until(lambda: all(len(summaries_of(machine.store)) == 31 for machine in machines), 60)
    assert len(model.requests) == 31 and first.json("conflicts") == []
    assert Counter(request.body["model"] for request in model.requests).keys() == {"a", "b"}


def test_a_summary_that_settles_during_the_look_is_not_paid_for_again(direct, monkeypatch):
    direct.fill(facts(4))
    direct("nap", "2-3", "deploy 2 and 3")
    level, look = direct.store / "TREE/2", due.most_urgent_first
    assert not level.exists()

    def settle_and_look(memory):
        monkeypatch.setattr(due, "most_urgent_first", look)
        direct("nap", "0-1", "deploy 0 and 1")
        return look(memory)

    monkeypatch.setattr(due, "most_urgent_first", settle_and_look)
    with opened(direct.store) as memory:
        work = Backlog(memory, lambda block: True).take({"0-1", "0-3"}, only_needed=False)
    assert "deploy 2 and 3" in level.read_text() and work is None


def test_a_machine_takes_over_when_the_others_turn_has_passed(pair):
    pair[0].fill(facts(64))
    settle(*pair)
    now, blocks = [0], blocks_of(64)
    with opened(pair[0].store) as first, opened(pair[1].store) as second:
        ours, theirs = (Turns(store, 120, lambda: now[0]) for store in (first, second))
        assert all(ours.is_ours(block) != theirs.is_ours(block) for block in blocks)
        now[0] = 120
        assert all(map(ours.is_ours, blocks))


def test_an_answer_that_comes_after_a_correction_is_dropped(served, model):
    served.fill(facts(2))
    model.hold_answers()
    use(served, model)
    wait_until(lambda: model.requests)
    served("amend", 0, f"deploy cancelled {LONG}")
    model.release.set()
    assert wait_until(lambda: summaries_of(served.store)) == {"0-1": "deploy cancelled 1"}
