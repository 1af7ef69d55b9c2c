"""replace and review."""

import pytest

from tests.support.repositories import repository

FACTS = [
    "The rate limit for charges is {} requests a minute.",
    "Webhooks are retried {} times with backoff.",
    "Refunds stay possible for {} days after capture.",
]


def with_outdated_facts(machine, *flags, cwd=None):
    """#3 outdates #0, #4 #1, and #5 #2."""
    lines = [f"2026-01-0{day} {fact.format(day * 10)}\n" for day in (1, 2) for fact in FACTS]
    machine("import", "-", *flags, stdin="".join(lines), cwd=cwd)
    return machine


def listed(machine, *argv, **options):
    pairs = machine.json("review", *argv, **options)["pairs"]
    return [(pair["old"]["first"], pair["new"]["first"]) for pair in pairs]


def successors(machine):
    lines = machine.json("recall", ".")["lines"]
    return {line["first"]: line["replaced_by"] for line in lines if "replaced_by" in line}


def test_replace_links_pairs_as_amend_would_and_can_be_repeated(memo):
    log = with_outdated_facts(memo).log.read_bytes()
    memo("pin", 0)
    for _ in range(2):
        assert memo("replace", "#0", 3, 4, 1) == "#3 replaces #0.\n#1 replaces #4.\n"
    assert successors(memo) == {0: [3], 4: [1]} and memo.log.read_bytes() == log
    assert memo("show", 0).splitlines()[1].endswith("[pinned]")
    assert listed(memo) == [(2, 5)]


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ([], "in pairs"),
        ([1, 4, 2], "in pairs"),
        ([1, "four"], "not a note's id"),
        ([1, 4, 2, 2], "itself"),
        ([1, 4, 2, 99], "beyond the memory"),
        ([1, 4, 3, 0], "loop"),
        ([1, 4, 4, 2, 2, 1], "loop"),
        ([1, 4, 5, 2], "#5 was withdrawn"),
        ([1, 4, 2, 5], "#5 was withdrawn"),
        ([1, 4, 0, 2], "both #3 and #2"),
        ([1, 4, 1, 2], "both #4 and #2"),
    ],
)
def test_replace_refuses_the_whole_call(direct, ids, cause):
    with_outdated_facts(direct)("replace", 0, 3), direct("retract", 5)
    assert cause in direct.fails("replace", *ids)
    assert successors(direct) == {0: [3]}


def test_every_pair_among_three_versions_can_be_confirmed(direct):
    direct.fill(FACTS[0].format(number) for number in (1, 2, 3))
    direct("replace", 0, 1, 0, 2, 1, 2)
    assert successors(direct) == {0: [1], 1: [2]}


def test_a_replacement_by_an_earlier_note_travels(pair, new_machine):
    first, second = pair
    with_outdated_facts(first)("replace", 3, 0)
    first("note", "said twice"), first("note", "said twice"), first("replace", 6, 7)
    first("sync", "now"), second("sync", "now")
    restored = new_machine().init()
    restored("import", "-", stdin=first("export", "--json"))
    for machine in (first, second, restored):
        assert successors(machine) == {3: [0], 6: [7]}
        machine("check")


def test_review_pages_with_the_surest_first_and_marks_nothing(direct):
    with_outdated_facts(direct).fill([FACTS[1].format(20)], "2026-01-03")
    everything = listed(direct)
    assert everything[0] == (4, 6) and set(everything) >= {(0, 3), (1, 4), (2, 5)}
    text = direct("review", "-n", 2)
    following = direct.shell(text.splitlines()[-1].removeprefix("Next page: ") + " --json")
    assert '"page": 2' in following.stdout and f"{direct.client} replace 4 6" in text.replace(
        "~", str(direct.home)
    )
    assert listed(direct, "-n", 2, "--page", 2) == everything[2:4]
    assert successors(direct) == {}


def test_the_older_date_is_the_outdated_note_whatever_the_ids(direct):
    direct.fill([fact.format(20) for fact in FACTS], "2026-01-01")
    direct.fill([FACTS[0].format(10)], "2025-01-01")
    assert listed(direct) == [(3, 0)]


def test_verdicts_clear_the_list_all_or_nothing(memo):
    with_outdated_facts(memo)
    assert "loop" in memo.fails("review", "fine", 2, 5, "replace", 0, 3, 3, 0)
    assert "two verdicts" in memo.fails("review", "fine", 3, 0, "replace", 0, 3)
    assert "beyond" in memo.fails("review", "replace", 0, 3, "fine", 2, 50)
    assert "no verdict" in memo.fails("review", 0, 3)
    assert "only read" in memo.fails("review", "fine", 2, 5, env={"OPTMEM_READONLY": "1"})
    assert len(listed(memo, env={"OPTMEM_READONLY": "1"})) == 3
    cleared = memo("review", "replace", 0, 3, "fine", 2, 5, "replace", 1, 4)
    assert cleared.splitlines() == [
        "#3 replaces #0.",
        "#4 replaces #1.",
        "1 pair will not be listed again.",
        "Nothing to review.",
    ]
    assert listed(memo) == [] and successors(memo) == {0: [3], 1: [4]}


def test_in_a_project(memo, tmp_path):
    folder = repository(tmp_path / "api", "git@example.com:acme/api.git")
    with_outdated_facts(memo, "--here", cwd=folder).fill(["a global note"])
    assert memo("review", cwd=folder) == "Nothing to review.\n"
    assert " replace api:0 api:3\n" in memo("review", "--here", cwd=folder)
    assert "different memories" in memo.fails("replace", 0, "api:3")
    assert "different memories" in memo.fails("review", "fine", "api:3", 0)
    assert memo("replace", "api:0", "api:3") == "#api:3 replaces #api:0.\n"
    assert listed(memo, "fine", "api:1", "api:4") == [(2, 5)]
    assert listed(memo, "replace", 2, 5, "--project", "api") == []
