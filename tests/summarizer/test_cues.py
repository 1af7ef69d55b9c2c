"""The summarizer writes the cues that notes lack."""

import re

from tests.support.machine import wait_until
from tests.support.model import chat, faithful
from tests.support.pairs import settle
from tests.support.repositories import repository

TOKEN = "ghp_" + "a1B2" * 9


def use(machine, model, *more):
    def answer(request):
        if not request.prompt.startswith("Write cues"):
            return chat(faithful(request.prompt))
        notes = re.findall(r"^  (#\S+) \S+ (\w+)", request.prompt, re.M)
        return chat("\n".join(f"{name} about {word}; again" for name, word in notes))

    model.answer = answer
    machine("settings", f"summarizer.url={model.url}", "summarizer.model=m", *more)


def cues(machine, note_id):
    return machine.json("show", note_id)["details"].get("when")


def test_they_come_after_the_summaries_and_several_in_a_call(direct, model):
    direct.fill(f"fact{number} ".ljust(200, "x") for number in range(20))
    direct("cue", 0, "mine"), direct("cue", 1, "none"), use(direct, model)
    assert "Wrote cues for 18 notes." in direct("summarize")
    kinds = [request.prompt.split()[0] for request in model.requests]
    assert kinds == ["Compress"] * 18 + ["Write"] * 2
    assert [cues(direct, n) for n in range(3)] == ["mine", None, "about fact2; again"]


def test_the_daemon_writes_them_but_never_for_a_private_place(served, model):
    for name in ("open", "closed"):
        served("note", "--here", f"{name}word", cwd=repository(served.root / name))
    served("projects", "private", "closed"), use(served, model), served("note", "globalword")
    wait_until(lambda: cues(served, "open:0") and cues(served, 0))
    served("summarize")
    assert not any("closedword" in request.prompt for request in model.requests)


def test_two_online_machines_take_turns(new_machine, folder, model):
    first, second = new_machine("daemon").init(), new_machine("daemon").init()
    first("sync", "init", folder, "--plain"), second("sync", "join", folder)
    first("note", "a", "--when", "x"), second("note", "b", "--when", "y"), settle(first, second)
    use(first, model), use(second, model), first("note", "fact"), settle(first, second)
    wait_until(lambda: cues(first, 2) and cues(second, 2))
    assert len(model.requests) == 1


def test_a_bad_line_is_dropped_and_not_asked_for_again(direct, model):
    direct.fill(["zero", "one", "two", "three", "four"])
    use(direct, model)
    lines = [f"#0 {TOKEN}", "#1 2026-01-01 one", f"#2 {'x' * 400}", "- 3: a; b; c; d", "#4 none"]
    model.script(chat("Here you are:\n" + "\n".join([*lines, "#7 not asked"])))
    direct("summarize")
    assert [cues(direct, n) for n in range(5)] == [None, None, None, "a; b; c", None]
    assert len(model.requests) == 1 and len(direct.json("cue")["asked"]) == 3


def test_the_daily_cap_and_the_setting_hold(direct, model):
    direct.fill(f"n{number}" for number in range(40))
    use(direct, model, "summarizer.cues=false", "summarizer.daily_calls=2"), direct("summarize")
    assert not model.requests
    direct("settings", "summarizer.cues=true"), direct("summarize")
    assert len(model.requests) == 2 and cues(direct, 39) and not cues(direct, 0)


def test_cues_that_were_set_meanwhile_stay(direct, model):
    direct("note", "fact"), use(direct, model)
    then = model.answer
    model.answer = lambda request: direct("cue", 0, "mine") and then(request)
    direct("summarize", timeout=60)
    assert model.requests and cues(direct, 0) == "mine"
