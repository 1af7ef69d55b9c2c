"""An agent's default is its project, and every other caller's is the global memory."""

import json
import re
import shlex

import pytest

import optmem_client
from optmemd.harnesses.instructions import INSTRUCTIONS
from tests.harnesses.test_earlier_setups import harness_problems, upgrade
from tests.harnesses.test_setup import MINE, around
from tests.support.installation import install_release
from tests.support.machine import memory_lines
from tests.support.repositories import repository, texts_of
from tests.support.wire import Wire

VARIABLES = {
    "claude": {"CLAUDECODE": "1"},
    "codex": {"CODEX_THREAD_ID": "thread"},
    "gemini": {"GEMINI_CLI": "1"},
    "opencode": {"OPENCODE": "1"},
    "pi": {"PI_SESSION_ID": "session"},
    "copilot": {"COPILOT_AGENT_SESSION_ID": "session"},
    "qwen": {"QWEN_CODE": "1"},
    "kilo": {"KILO": "1", "OPENCODE": "1"},
    "cursor": {"CURSOR_AGENT": "1"},
}
CLAUDE = VARIABLES["claude"]
ALIKE = ["The staging database is Postgres 14.", "The staging database is Postgres 16."]
MORE_ALIKE = ["Production deploys go out on Tuesdays.", "Production deploys go out on Mondays."]


class Agent:
    """Claude Code, set up, in a repository."""

    def __init__(self, machine):
        machine("setup", "claude", "--no-meaning")
        self.machine, self.folder = machine, repository(machine.root / "api")

    def __call__(self, *argv, **options):
        return self.machine(*argv, **{"env": CLAUDE, "cwd": self.folder} | options)

    def fails(self, *argv):
        return self.machine.fails(*argv, env=CLAUDE, cwd=self.folder)

    def offered(self, output, label):
        return shlex.split(re.search(rf"{label}.*?: \S+/memo (.*)", output)[1])

    def fill_project(self, texts):
        self("import", "--here", "-", stdin="".join(f"2026-01-01 {text}\n" for text in texts))


@pytest.fixture
def agent(direct):
    return Agent(direct)


def is_agent(machine, env):
    """The empty wake's example shows it, and nothing is written."""
    return "note --here '<" in machine("wake", env=env)


def test_an_agent_means_its_project_unless_it_names_a_memory(memo):
    agent = Agent(memo)
    assert agent("review") == "Nothing to review.\n" == agent("review", "--here")
    assert memo("projects").startswith("No projects yet.")
    assert re.fullmatch(
        r"Saved as #api:0\. Only this project .*--global\. This starts the project api\.\n",
        agent("note", "own"),
    )
    assert agent("note", "--global", "user's") == "Saved as #0.\n"
    assert agent("note", "--project", "api", "named", cwd=memo.home) == "Saved as #api:1.\n"
    assert "#1. This folder belongs to no project" in agent("note", "at home", cwd=memo.home)
    for command in ("wake", "log", "review"):
        assert agent(command) == memo(command, "--here", cwd=agent.folder)
        assert agent(command, "--global") == memo(command) == agent(command, cwd=memo.home)
    assert memo("note", "a person's", cwd=agent.folder) == "Saved as #2.\n"
    assert "#0 " in agent("show", 0) and "user's" in agent("show", 0)


@pytest.mark.parametrize("harness", VARIABLES)
def test_only_a_harness_that_is_set_up_counts(direct, harness):
    direct("setup", harness, "--dry-run")
    assert not is_agent(direct, VARIABLES[harness])
    direct("setup", harness)
    assert [name for name in VARIABLES if is_agent(direct, VARIABLES[name])] == [harness]
    assert not is_agent(direct, {})
    nested = {name: "1" for env in VARIABLES.values() for name in env}
    assert is_agent(direct, nested | {"KILO": ""} if harness == "opencode" else nested)
    direct("setup", harness, "--remove")
    assert not is_agent(direct, VARIABLES[harness])

    if harness == "cursor":  # no variable moves its folder
        return
    moved = {optmem_client.HARNESSES[harness][2][0]: str(direct.root / "moved")}
    direct("setup", harness, env=moved)
    assert is_agent(direct, VARIABLES[harness] | moved)
    assert not is_agent(direct, VARIABLES[harness] | dict.fromkeys(moved, str(direct.root)))
    made_up = {"HOME": str(direct.root), "MEMORY_DIR": str(direct.store)}
    assert not is_agent(direct, VARIABLES[harness] | moved | made_up)


def test_a_hook_of_claudes_and_a_program_are_no_agents(agent, monkeypatch):
    hook = CLAUDE | {"CLAUDE_PROJECT_DIR": "/", "AI_AGENT": "claude-code_2-1-358_harness"}
    assert not is_agent(agent.machine, hook)
    assert is_agent(agent.machine, hook | {"AI_AGENT": "claude-code_2-1-358_agent"})
    for name, value in (agent.machine.env | CLAUDE).items():
        monkeypatch.setenv(name, value)
    assert optmem_client.run(["note", "x"], cwd=str(agent.folder))[1] == "Saved as #0.\n"


@pytest.fixture(scope="module")
def second_release(release, tmp_path_factory):
    return install_release(tmp_path_factory.mktemp("second"), "4af56e9")


def test_the_first_releases_setup_counts(new_machine, release):
    machine = new_machine(program=release).init()
    for harness in ("claude", "codex", "gemini"):
        machine("setup", harness)
    upgrade(machine)
    counted = [name for name in VARIABLES if is_agent(machine, VARIABLES[name])]
    assert counted == ["claude", "codex", "gemini"]


def test_the_second_releases_setup_counts_and_its_block_is_replaced(new_machine, second_release):
    machine = new_machine(program=second_release)
    pasted = around(machine("init"), MINE)
    for folder in (".claude", ".codex", ".gemini", ".config/opencode", ".pi/agent"):
        (machine.home / folder).mkdir(parents=True)
    machine("setup", "--no-meaning"), machine("setup", "gemini", "--remove"), upgrade(machine)
    outdated = {problem["fix"].split()[-1] for problem in harness_problems(machine)}
    assert outdated == {"claude", "codex", "opencode", "pi"}
    assert {name for name in VARIABLES if is_agent(machine, VARIABLES[name])} == outdated

    (machine.home / ".gemini/GEMINI.md").write_text(pasted)
    machine("setup")
    assert harness_problems(machine) == []
    for path, rest in [(".claude/CLAUDE.md", ""), (".gemini/GEMINI.md", f"\n{MINE}")]:
        text = (machine.home / path).read_text()
        assert text.endswith(f"{INSTRUCTIONS}\n<!-- optmem:end -->\n{rest}")
        assert "Leave it out" not in text


def test_a_repeated_request_is_saved_once(served):
    api = str(repository(served.root / "api"))
    served.daemon_pid()
    for text in ("starts the project", "follows"):
        message = {"protocol": 1, "op": "run", "argv": ["note", text], "store": str(served.store)}
        message |= {"cwd": api, "agent": True, "seen": 0}
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOME", str(served.home))
            first, again = optmem_client.exchange(message), optmem_client.exchange(message)
    assert again == {**first, "out": first["out"].replace(" This starts the project api.", "")}
    assert texts_of(served, "--project", "api") == ["starts the project", "follows"]
    with Wire(served) as wire:  # this field only ever named a note's origin
        assert wire.ask("note", "x", cwd=api, harness="claude 1")["out"] == "Saved as #0.\n"


@pytest.mark.parametrize("flags", [[], ["--global"]])
def test_continuations_and_advice_stay_on_their_memory(agent, flags):
    agent.machine.fill(f"global {number}" for number in range(3))
    agent.fill_project(f"own {number}" for number in range(3))
    for where in ("--global", "--here"):
        agent("config", where, "PART_LINES=2")
    for command, expected in [("wake", "own" * (not flags)), ("log", "" if flags else "own")]:
        output = part = agent(command, *flags)
        while "Run:" in part:
            output += (part := agent(*agent.offered(part, "Run")))
        owners = [line.split()[2] for line in memory_lines(output)]
        has_global = command == "wake" or bool(flags)
        assert sorted(owners) == ["global"] * 3 * has_global + ["own"] * 3 * bool(expected)
    advice = agent.offered(agent.fails("wake", 9, *flags), "Run")
    assert agent(*advice) == agent("wake", *flags)


def test_a_global_wake_goes_on_when_a_project_starts_meanwhile(agent):
    agent.machine.fill("abc"), agent("config", "PART_LINES=2")
    following = agent.offered(agent("wake"), "Run")
    agent("note", "own")
    assert "#2 2026-01-01 c\nYou are awake." in agent(*following)


def test_verdicts_reach_the_memory_whose_ids_they_name(agent):
    agent.machine.fill(ALIKE + MORE_ALIKE)
    assert "no notes to judge" in agent.fails("review", "--here", "fine", 0, 1)
    agent.fill_project(ALIKE + MORE_ALIKE)
    for flags, prefix in [([], "#api:"), (["--global"], "#")]:
        first = agent("review", "-n", 1, *flags)
        assert agent(*agent.offered(first, "Next page")) == agent(
            "review", "-n", 1, "--page", 2, *flags
        )
        assert all(re.match(rf"{prefix}\d", line) for line in memory_lines(first))
        assert agent.offered(first, "Judge many")[7:] == (flags or ["--project", "api"])
    rest = agent("review", "fine", 0, 1, "--global")
    assert "1 pair to review" in rest and "2 pairs to review" in agent("review")
    assert agent(*agent.offered(rest, "If so")) == "#3 replaces #2.\n"


@pytest.mark.parametrize(("flags", "prefix"), [([], "#api:"), (["--global"], "#")])
def test_a_similar_note_is_replaced_in_its_own_memory(agent, flags, prefix):
    agent("note", *flags, ALIKE[0])
    command = agent.offered(agent("note", *flags, ALIKE[1]), "Only if")
    assert agent(*command) == f"{prefix}1 replaces {prefix}0.\n"


def test_an_id_that_the_project_has_too_corrects_nothing_until_it_is_spelt_out(agent):
    agent.machine.fill(["g0", "g1", "g2"]), agent.fill_project(["p0", "p1"])
    before = agent.machine.backup()
    for call in ["amend 1 x", "retract 1", "redact 1 --yes", "replace 2 1", "review replace 0 1"]:
        assert re.search("Write api:. for .* global:. for", agent.fails(*call.split()))
    assert "api:0-1" in agent.fails("forget", "0-1")
    assert "api:1" in agent.fails("move", 1, "--here")
    assert agent.machine.backup() == before and "g1" in agent("show", 1)
    assert agent("amend", "api:1", "true").startswith("Saved as #api:2.")
    agent(*agent.offered(agent.fails("redact", "global:1"), "Run"))
    agent.machine("retract", 0, cwd=agent.folder)  # a person's bare id is the global memory's
    agent("note", "--global", "g3"), agent("retract", 3)  # the project has no such note
    assert texts_of(agent, "--current") == ["g2"]


def test_a_summary_that_lost_its_projects_name_does_not_go_to_the_global_memory(agent):
    texts = [f"{number} ".ljust(250, "x") for number in range(2)]
    agent.machine.fill(texts), agent.fill_project(texts)
    assert "api:0-1" in agent("nap", "--here")
    assert "the request was for api:0-1" in agent.fails("nap", "0-1", "about the project")
    assert "0-1" in agent("nap", "--global")
    assert agent("nap", "0-1", "about the user").startswith("0-1 saved.")


def test_verdicts_without_a_page_do_not_claim_that_nothing_is_left(direct):
    direct.fill(ALIKE + MORE_ALIKE)
    assert direct("review", "fine", 0, 1, "-n", 0) == "1 pair will not be listed again.\n"
    assert direct.json("review", "fine", 0, 1, "-n", 0)["total"] is None
    assert "1 pair to review" in direct("review")


@pytest.mark.parametrize("flags", [["--here"], ["--global"]])
def test_the_shell_alters_nothing_in_a_summary(agent, flags):
    for number in range(4):
        agent("note", *flags, f"{number} ".ljust(250, "x"))
    summary = 'Run `touch ran` with "$HOME"'
    command = agent("nap", *flags).rpartition("Run: ")[2].replace("<your line>", summary)
    done = agent.machine.shell(f"cd {agent.folder}; export CLAUDECODE=1; {command}")
    assert "0-1 saved." in done.stdout and not (agent.folder / "ran").exists()
    agent("nap", *flags, "-", stdin="2-3 'quoted as in the request'\n")
    halves = [line.split(" ", 1)[1] for line in agent("zoom", *flags, "0-3").splitlines()]
    assert halves == [summary, "quoted as in the request"]


def test_every_text_that_an_agent_fills_in_has_single_quotes(agent):
    hook = agent.machine("hook", "session-start", cwd=agent.folder)  # Codex gives it no variable
    for empty in (agent("wake"), hook):
        assert "note --here '<a lasting fact>'\nA fact about the user takes --global" in empty
    assert agent.fails("zoom", "--here", "0-1").endswith(" note --here 'TEXT'\n")
    assert "a-b '<your line>'" in agent.fails("nap", "0-1")
    assert agent.fails("retract", 7).endswith(" 'WORDS'\n")
    assert 'note "<a lasting fact>"\nYou are awake.' in agent.machine("wake")


def test_the_hook_gives_the_global_wake_where_the_place_cannot_be_told(agent):
    agent("note", "own fact"), agent("note", "--global", "user's fact")
    gone = str(agent.folder / "gone")
    output = agent("hook", "session-start", stdin=json.dumps({"cwd": gone}), cwd="/")
    assert "user's fact" in output and "own fact" not in output
    assert output.count("This project's memory was not loaded.") == 1 and "is gone" in output
