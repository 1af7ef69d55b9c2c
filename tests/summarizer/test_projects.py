"""Summaries across projects: by a model, and by agents."""

import re
import shlex

import pytest

from tests.support.agent import asked_blocks
from tests.support.inprocess import summaries_of
from tests.support.machine import wait_until
from tests.support.model import chat
from tests.support.pairs import LONG


def start(machine, name, notes):
    """A project whose notes all hold its name. Gives its folder."""
    folder = machine.root / name
    folder.mkdir()
    lines = "".join(f"2026-01-01 {name} {number} {LONG}\n" for number in range(notes))
    machine("import", "-", "--here", stdin=lines, cwd=folder)
    return folder


def stores(machine):
    listed = machine.json("projects")
    return {each["name"]: machine.root / each["store"] for each in listed}


def use(machine, model, *more):
    endpoint = f"summarizer.url={model.url}", "summarizer.model=m"
    machine("settings", *endpoint, "summarizer.cues=false", *more)


def sent(model):
    return [re.search(r"alpha|beta|hush|everywhere", each.prompt)[0] for each in model.requests]


def test_the_daemon_follows_every_project_but_a_private_one(served, model):
    start(served, "alpha", 40), start(served, "hush", 2)
    served("projects", "private", "hush")
    use(served, model)
    alpha, hush = stores(served).values()
    wait_until(lambda: len(summaries_of(alpha)) == 38)
    start(served, "beta", 2)  # by another process than the daemon
    beta = stores(served)["beta"]
    wait_until(lambda: summaries_of(beta))
    served("forget", "beta:0-1")
    wait_until(lambda: sent(model).count("beta") == 2)
    assert "hush" not in sent(model)
    served("projects", "private", "hush", "--off")
    wait_until(lambda: summaries_of(hush))


def test_summarize_covers_every_memory_or_the_one_named(direct, model):
    direct.fill([f"everywhere {number} {LONG}" for number in range(2)])
    folder = start(direct, "alpha", 2)
    start(direct, "beta", 2), start(direct, "hush", 2)
    direct("projects", "private", "hush")
    use(direct, model)
    direct("summarize", "--here", cwd=folder), direct("summarize", "--global")
    assert sent(model) == ["alpha", "everywhere"]
    assert (
        direct("summarize") == "Settled 1 block; 0 still due. Left 1 private project to agents.\n"
    )
    assert "nap --project hush" in direct.fails("summarize", "--project", "hush")
    assert sent(model) == ["alpha", "everywhere", "beta"]


def test_one_cap_holds_for_all_and_goes_to_what_wakes_lack(memo, model):
    for name in ("alpha", "beta"):
        start(memo, name, 16)
        memo("config", "WAKE_LINES=1", "--project", name)
    use(memo, model, "summarizer.daily_calls=2", "summarizer.concurrency=1")
    if memo.mode == "direct":
        assert "2 calls for today" in memo.fails("summarize")
    both = stores(memo).values()
    wait_until(lambda: [list(summaries_of(store)) for store in both] == [["0-15"], ["0-15"]])
    assert sorted(sent(model)) == ["alpha", "beta"]


def test_a_project_made_private_during_a_call_gets_no_retry(direct, model):
    start(direct, "hush", 2)
    use(direct, model)

    def answer(request):
        direct("projects", "private", "hush")
        return chat("Here is the summary:")

    model.answer = answer
    assert "hush is private" in direct.fails("summarize")
    assert len(model.requests) == 1


def test_a_damaged_project_holds_up_no_other(direct, model):
    start(direct, "alpha", 2), start(direct, "beta", 2)
    log = stores(direct)["alpha"] / "LOG.txt"
    log.write_bytes(log.read_bytes().replace(b"\n", b"\r\n"))
    use(direct, model)
    assert "alpha: " in direct.fails("summarize")
    assert sent(model) == ["beta"]


@pytest.mark.parametrize("command", [["note", f"more {LONG}"], ["wake"], ["nap"]])
def test_a_private_projects_requests_go_to_the_agent_and_work_as_printed(direct, model, command):
    folder, elsewhere = start(direct, "hush", 16), start(direct, "alpha", 16)
    direct("projects", "private", "hush")
    for scope in ("--global", "--project=alpha", "--project=hush"):
        direct("config", "WAKE_LINES=3", scope)
    use(direct, model)
    assert not asked_blocks(direct("wake", "--here", cwd=elsewhere))
    request = direct(*command, "--here", cwd=folder)
    blocks = asked_blocks(request)
    assert blocks and all(re.fullmatch(r"hush:\d+-\d+", block) for block in blocks)
    printed = request.splitlines()[-1].replace("<your line>", "a summary")
    direct(*shlex.split(printed)[2:], cwd=elsewhere)
    alpha, hush = stores(direct).values()
    assert {f"hush:{block}" for block in summaries_of(hush)} == set(blocks)
    assert not summaries_of(alpha)
