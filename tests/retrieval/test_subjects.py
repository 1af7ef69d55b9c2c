"""Subjects of several notes, facts of one form, prompts with several subjects, and small talk."""

import json
import re

import pytest

from tests.retrieval.test_hooks import DEPLOYS, DOCKER, OTHERS, THROTTLE, opened, prompted
from tests.support import labelled
from tests.support.inprocess import ok
from tests.support.machine import DATA, memory_lines

RULE = [
    "round_money sends an exact half to the even digit, in ledger/sums.py.",
    "With cash=True, round_money goes away from zero, as a till does.",
    "Never hand round_money a float; it takes a Decimal.",
]
SERVICES = ["imports", "exports", "payments", "invoicing", "search", "mail", "audit"]
SETTINGS = {"queue_depth_limit": "the backlog", "max_concurrency": "the requests at once"}


def ids(text):
    return [int(line.split()[0][1:]) for line in memory_lines(text)]


def test_a_subject_arrives_whole_at_a_prompt_and_at_a_file(direct):
    direct.fill([*OTHERS, *RULE, DEPLOYS])
    assert ids(prompted(direct, "does an exact half go to the even digit?")) == [4, 5, 6]
    assert ids(opened(direct, "/code/ledger/sums.py")) == [4, 5, 6]
    direct("amend", 5, "Tills truncate."), direct("retract", 6)
    assert ids(opened(direct, "/code/ledger/sums.py")) == [4, 8]


def test_another_session_s_note_is_no_part(direct):
    direct.fill(OTHERS)
    for text, session in zip(RULE, "aba", strict=True):
        direct("note", text, "--global", env={"CLAUDE_CODE_SESSION_ID": session})
    assert ids(opened(direct, "/code/ledger/sums.py")) == [4, 6]


def test_each_subject_gets_a_note_and_the_rest_is_named(direct):
    for day, name in enumerate(["parse_slug", "wrap_lines", "quote_cell"], 1):
        parts = [f"{name} {name[:4]}{n} " + f"{name[0]}{n}" * 120 for n in range(4)]
        direct.fill([f"{name} is in text/kit.py.", *parts], f"2026-01-0{day}")
    text = opened(direct, "/code/text/kit.py")
    more = re.search(r"More did not fit: (.*)\. Read each with: (\S+ show) ID$", text)
    rest = [int(each[1:]) for each in more[1].split()]
    assert len(text.encode()) <= 2500 and ids(text)[:5] == [10, 11, 12, 13, 14]
    assert {0, 5} <= {*ids(text)} and sorted(ids(text) + rest) == list(range(15))
    assert direct.texts()[rest[0]] in direct.shell(f"{more[2]} {rest[0]}").stdout


def test_a_prompt_with_several_subjects(direct):
    direct.fill([DEPLOYS, DOCKER, THROTTLE, *OTHERS])
    prompt = (
        "I cannot connect to the Docker daemon after a reboot. Then raise the rate limit for "
        "charges, and tell me when production deploys go out."
    )
    assert sorted(ids(prompted(direct, prompt))) == [0, 1, 2]


def test_the_name_decides_among_siblings(direct):
    lines = [
        f"{service}.{name} is set to {len(service) * 7}. It bounds {what} before shedding load."
        for name, what in SETTINGS.items()
        for service in SERVICES
    ]
    direct("import", "-", stdin="".join(f"2025-03-{d:02} {t}\n" for d, t in enumerate(lines, 1)))
    assert ids(prompted(direct, "what is queue depth limit for imports"))[0] == 0
    assert ids(prompted(direct, "raise payments.max_concurrency")) == [9]
    assert ids(direct("search", "payments.max_concurrency"))[0] == 9
    assert "Similar" not in direct("note", lines[0].replace("imports", "billing"))
    assert "Similar: #9 " in direct("note", lines[9].replace("56", "60"))


def test_the_subject_that_is_asked_for_comes_before_a_later_one_of_its_form(direct):
    lines = [
        "imports.limit is set to 500 rows per batch.",
        "exports.limit is set to 900 rows per batch.",
        "Alice prefers code reviews in the morning.",
        "Bob prefers code reviews in the morning.",
    ]
    direct("import", "-", stdin="".join(f"2025-03-{d:02} {t}\n" for d, t in enumerate(lines, 1)))
    for question, answer in ("what is imports.limit?", 0), ("when does Alice like reviews?", 2):
        assert ids(direct("search", question))[0] == ids(prompted(direct, question))[0] == answer
    assert "Similar" not in direct("note", "billing.limit is set to 70 rows per batch.")


def test_a_sibling_that_may_be_an_update_is_not_hidden(direct):
    owner = "{} reviews all pull requests for the billing service."
    direct.fill([owner.format("Priya"), *OTHERS])
    assert "Similar: #0 " in direct("note", owner.format("Tomas"))
    assert ids(prompted(direct, "does Priya review pull requests for billing?")) == [0, 5]


def test_the_parts_of_a_subject_are_not_similar(store):
    notes = [n for n in labelled.read_set(DATA / "trades").notes if n["subject"]][:67]
    answers = [json.loads(ok(store, "note", note["text"], "--json")) for note in notes]
    hints = [(n, each) for n, answer in enumerate(answers) for each in answer.get("similar", [])]
    assert not [n for n, each in hints if notes[n]["subject"] == notes[each["first"]]["subject"]]
    assert len(hints) < len(notes) / 10


@pytest.mark.parametrize("date", ["2026-01-01", "2026-02-01"])
@pytest.mark.parametrize(
    "new",
    [
        "Amended: production deploys wait for Thursday.",
        "Thursday is for production deploys, superseding Tuesdays.",
    ],
)
def test_a_note_that_says_that_it_amends_comes_first(direct, new, date):
    direct.fill([DEPLOYS, *OTHERS]), direct.fill([new], date)
    assert ids(prompted(direct, "do deploys go out after the settlement run?"))[0] == 5


@pytest.mark.parametrize("one_in", [0, 1])
def test_small_talk_brings_nothing(direct, one_in):
    labelled.write_log(direct.store, languages(one_in)["sklad"])
    for prompt in ["да, это нормально, спасибо", "хорошо, давай так", "нет, не надо"]:
        assert prompted(direct, prompt) == ""


def languages(one_in):
    return labelled.read_set(DATA / "languages").with_cues(one_in).memories


def test_letters_that_do_not_decompose_and_prefixes(store):
    texts = ["Hasło do serwera w Łodzi", "Yedekler ISPARTA sunucusunda", "הסיסמה של השרת מתחלפת"]
    for text in texts:
        ok(store, "note", text)
    for query, at in {"haslo": 0, "lodzi": 0, "ısparta": 1, "סיסמה": 2}.items():
        (line,) = json.loads(ok(store, "search", query, "--json"))["lines"]
        assert line["text"] == texts[at]
