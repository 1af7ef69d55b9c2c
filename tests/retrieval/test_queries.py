"""What a query may say, and what the answer says about itself."""

import json
from pathlib import Path

import pytest

from optmemd.commands.context import Host, Request
from optmemd.frontends.direct import run_directly
from optmemd.machine import paths
from tests.retrieval.test_projects import add_project, fill, ids
from tests.support.inprocess import ok

TODAY = "2026-03-18"  # a Wednesday
INFLECTED = {
    "Пароль меняется ежеквартально": ["пароля", "паролями"],
    "Новый кластер": ["нового", "новая"],
    "النسخ الاحتياطي يعمل كل ليلة": ["احتياطي", "اِحْتِياطي", "الليلة"],
    "Οι διακομιστές είναι αργοί": ["διακομιστής"],
    "लड़कों की टीम": ["लड़का"],
    "Das Passwort steht im Tresor": ["Passwörter"],
    "La clave cambia cada mes": ["cambiar"],
    "Mira wrote the parser": ["write", "written"],
}
DIARY = {
    "2025-06-01": "deploy script",
    "2026-02-27": "fixed the cache",
    "2026-03-05": "renamed the queue",
    "2026-03-09": "deploy to staging",
    "2026-03-15": "rotated keys",
    "2026-03-17": "deploy to production",
    "2026-03-18": "yesterday is a column of the report",
}


def search(store, *words):
    reply = run_directly(Request(["search", *words], str(store), TODAY), Host())
    return reply.out + reply.err


def saved(store, texts, indexed=False):
    fill(store, [f"2026-01-01 {text}" for text in texts])
    if indexed:
        ok(store, "index")


@pytest.fixture
def diary(store):
    fill(store, map(" ".join, DIARY.items()))
    return store


@pytest.mark.parametrize("indexed", [False, True])
def test_other_forms_of_a_word_are_found(store, indexed):
    saved(store, INFLECTED, indexed)
    for note_id, queries in enumerate(INFLECTED.values()):
        for query in queries:
            assert ids(search(store, query))[:1] == [f"#{note_id}"], query


@pytest.mark.parametrize("indexed", [False, True])
def test_a_prefix_finds_longer_words_after_the_word_itself(store, indexed):
    texts = ["The auth service is slow.", "Authentication goes through the gateway.", "An auto."]
    saved(store, texts, indexed)
    assert ids(search(store, "auth")) == ["#0", "#1"]
    assert sorted(ids(search(store, "auth*"))) == ["#0", "#1"]
    assert ids(search(store, "authentica*")) == ids(search(store, "authentica")) == ["#1"]
    assert len(ids(search(store, "au*"))) == 3
    assert search(store, "au") == search(store, "**au**") == "No match.\n"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what did we do yesterday?", [5]),
        ("Today", [6]),
        ("3 days ago", [4]),
        ("what happened three days ago", [4]),
        ("last week", [4, 3]),
        ("this week", [6, 5]),
        ("in the past week", [6, 5, 4]),
        ("the last 2 days", [6, 5]),
        ("two weeks ago", [2]),
        ("last month", [1]),
        ("last year", [0]),
        ("last Sunday", [4]),
        ("since last Sunday", [6, 5, 4]),
        ("the day before yesterday", []),
        ("9999 years ago", []),
        ("deploy last week", [3]),
        ("what did we deploy yesterday", [5]),
        ("which column is yesterday", [6]),
    ],
)
def test_days_are_counted_from_the_callers_today(diary, query, expected):
    assert ids(search(diary, query)) == [f"#{n}" for n in expected]


def test_an_answer_says_which_days_it_covers(diary):
    assert search(diary, "yesterday").endswith("\nOnly notes of 2026-03-17 were searched.\n")
    assert "There are more" in search(diary, "last week", "-n", "1")
    result = json.loads(search(diary, "last week", "--json"))
    assert result["days"] == ["2026-03-09", "2026-03-15"] and "more" not in result


def test_days_span_memories_and_leave_out_what_was_erased(diary):
    add_project(diary, "api", ["2026-03-10 new endpoint"])
    ok(diary, "redact", 3, "--yes")
    assert ids(search(diary, "last week", "--all")) == ["#4", "#api:0"]


def test_since_and_until_take_relative_dates(diary):
    for since in ("yesterday", "2d", "3 days ago", "1w", "this week"):
        assert ids(search(diary, "deploy", "--since", since)) == ["#5"], since
    output = search(diary, "deploy", "--since", "last week", "--until", "last week")
    assert ids(output.partition("Summaries")[0]) == ["#3"]
    assert "--since takes" in search(diary, "deploy", "--since", "yesterday or so")


@pytest.mark.parametrize("copies", [10, 400])
def test_copies_take_one_line(store, copies):
    fill(store, ["2025-01-01 The API port is closed to the office network."])
    fill(store, [f"2025-02-0{day} The API port is 80." for day in range(1, 10)])
    saved(store, ["The API port is 80."] * (copies - 9))
    output = search(store, "API port")
    assert ids(output) == [f"#{copies}", "#0"] and f"Copies of #{copies} are left" in output
    ok(store, "retract", copies)
    assert ids(search(store, "API port")) == ["#0", f"#{copies}"]


def test_one_stray_word_is_a_weak_match(store):
    saved(store, ["Write the changelog.", "Write access needs a ticket.", "Tests run nightly."])
    assert "weak matches" in search(store, "write a haiku about autumn rain")
    assert "weak" not in search(store, "who has write access")


def test_a_withdrawn_note_follows_the_good_matches_and_leads_the_weak_ones(store):
    others = [f"Marta owns service {number}." for number in range(12)]
    others += ["Tests run nightly.", "Logs last a week.", "Builds use Bazel."]  # neighbours count
    saved(store, [*others, "The beehive swarmed.", "Marta inspects the courtyard beehive."])
    ok(store, "retract", 16)
    found = ids(search(store, "courtyard beehive Marta"))
    assert found[:2] == ["#15", "#16"] and len(found) == 10


def test_former_caches_are_deleted_when_the_index_is_made(store):
    saved(store, [f"note {number}" for number in range(20)])
    (cache := Path(paths.store_cache(str(store)))).mkdir(parents=True, exist_ok=True)
    former = ["keywords-2.db", "keywords-2.db", "stems-1.db", "stems-1.db.seal", "vectors-1-0-388"]
    for name in former:
        (cache / name).write_text("note 7")
    assert ids(search(store, "7")) == ["#7"]
    assert sorted(path.name for path in cache.iterdir()) == [
        "lock",
        "words-2.db",
        "words-2.db.seal",
    ]
