"""Each served command through the real daemon, in a process of its own, and in the test's."""

import os

from optmem_client import SERVED
from tests.support.pairs import LONG

STORY = [
    ["note", f"the cat sleeps {LONG}"],
    ["nap", "0-1", "two facts"],
    ["zoom", "0-3"],
    ["search", "cat"],
    ["recall", "sleeps"],
    ["log", "--since", "2026"],
    ["forget", "0-1"],
    ["amend", "0", "a better fact"],
    ["retract", "1"],
    ["pin", "2"],
    ["wake"],
    ["unpin", "2"],
    ["cue"],
    ["show", "0"],
    ["review"],
    ["replace", "2", "3"],
    ["restore", "2"],
    ["pins"],
    ["config", "WAKE_LINES=3"],
    ["hook", "session-start"],
    ["hook", "prompt"],
    ["hook", "tool"],
    ["hook", "permission"],
    ["why"],
]


def told(machine):
    machine.fill(f"fact {number} {LONG}" for number in range(4))
    outputs = [machine(*argv).replace(str(machine.home), "~") for argv in STORY]
    return outputs, machine.files()


def test_every_served_command_answers_alike_wherever_it_runs(new_machine):
    names = {" ".join(argv) if argv[0] == "hook" else argv[0] for argv in STORY}
    assert names | {"status"} == set(SERVED)
    served = new_machine("daemon", in_process=False).init()
    direct = new_machine("direct", in_process=False).init()
    in_process = new_machine("direct", in_process=True).init()
    assert told(served) == told(direct) == told(in_process)
    modes = [machine.json("status")["mode"] for machine in (served, direct, in_process)]
    assert modes == ["daemon", "direct", "direct"]


def test_a_command_in_the_tests_process_has_its_own_folder_and_environment(
    new_machine, monkeypatch, tmp_path
):
    memo = new_machine(in_process=True)
    monkeypatch.setenv("OPTMEM_READONLY", "1")
    (tmp_path / "history").write_text("2026-01-01 from a relative path\n")
    before = os.getcwd(), dict(os.environ)
    with monkeypatch.context() as patched:
        patched.delattr("subprocess.Popen")
        memo.init()("import", "history", cwd=tmp_path)
        assert memo("export") == "2026-01-01 from a relative path\n"
    assert (os.getcwd(), dict(os.environ)) == before
