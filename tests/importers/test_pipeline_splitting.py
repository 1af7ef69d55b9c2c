import random

import pytest

from optmemd.importers.long_texts import notes_from

WORDS = [
    "a",
    "deploy",
    "Zürich",
    "e.g.",
    "v1.2.3",
    "(so)",
    "ends.",
    "Next",
    "and,",
    "why?",
    "—",
    "🙂",
]


@pytest.mark.parametrize("seed", range(5))
def test_no_word_is_lost_cut_or_moved_and_each_note_has_its_subject(seed):
    choose = random.Random(seed)
    for _ in range(100):
        words = choose.choices(WORDS, k=choose.randint(1, 400))
        subject, limit = choose.choice(["", "Käse", "The ledger API"]), choose.randint(40, 280)
        prefix = f"{subject}: " if subject else ""
        notes = notes_from(" ".join(words), subject, limit)
        assert all(len(note.encode()) <= limit and note == note.strip() for note in notes)
        assert all(note.startswith(prefix) for note in notes)
        assert [word for note in notes for word in note.removeprefix(prefix).split()] == words


@pytest.mark.parametrize("seed", range(5))
def test_no_character_is_lost_from_text_without_spaces(seed):
    choose = random.Random(seed)
    for _ in range(50):
        letters = choose.sample(["検", "索", "。", "、", "x", "e\u0301", "👩\u200d💻", "/", "ก"], 3)
        text = "".join(choose.choices(letters, k=choose.randint(1, 900)))
        notes = notes_from(text, "主題", 100)
        assert all(len(note.encode()) <= 100 and note.startswith("主題: ") for note in notes)
        pieces = [note.removeprefix("主題: ") for note in notes]
        assert "".join(pieces) == text
        assert not any(piece[0] in "\u0301\u200d💻" for piece in pieces)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "One is here. Two, then more words follow",
            ["One is here.", "Two, then more words follow"],
        ),
        ("First this clause, then all the rest", ["First this clause,", "then all the rest"]),
        ("検索は速い。索引は毎晩作り直す。", ["検索は速い。", "索引は毎晩作り直す。"]),
    ],
)
def test_it_cuts_at_a_sentence_before_a_clause_before_a_word(text, expected):
    assert notes_from(text, "", 30) == expected


def test_a_long_subject_is_given_once_and_then_by_its_start():
    subject = " ".join(f"s{number}" for number in range(100))
    notes = notes_from("The fact.", subject, 120)
    assert all(len(note.encode()) <= 120 and note.startswith("s0 s1 s2 ") for note in notes)
    assert " ".join(note.split("…: ")[-1] for note in notes) == f"{subject}: The fact."


def test_a_text_that_starts_with_its_subject_does_not_say_it_twice():
    assert notes_from("Ada leads the team", "Ada", 280) == ["Ada leads the team"]
    assert notes_from("Adapters are cached", "Ada", 280) == ["Ada: Adapters are cached"]
