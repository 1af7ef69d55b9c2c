import os
import random
import re
import shutil
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from optmemd.core.records import encode_note
from optmemd.retrieval.regex.literals import case_folded, plain_text, trigram_query
from optmemd.retrieval.regex.scan import compiled, scan
from optmemd.retrieval.regex.trigrams import TrigramIndex
from tests.support.inprocess import ok, opened
from tests.support.machine import wait_until
from tests.support.sandbox import linux_only, obeying_file_modes, set_writable

WORDS = ["Straße", "STRASSE", "İstanbul", "ıssız", "Kelvin", "\u212aelvin", "ſtop", "ΟΔΟΣ", "οδος"]
WORDS += [
    "abc",
    "abcabc",
    "KES-12",
    "a.b",
    'say "hi"',
    "検索する",
    "it's",
    "NOT",
    "x*y",
    "ﬅar",
    "tab\t",
]
literals = st.sampled_from(WORDS).flatmap(
    lambda word: st.sampled_from([word, word.upper(), word.lower(), word[1:], word[:3]])
)
FORMS = ["({})", "(?:{})?", "(?:{})*", "(?:{})+", "(?:{}){{2}}", "(?={})", "(?!{})", "(?-i:{})"]
FORMS += [
    "(?>{})",
    "(?a:{})",
    "(?x: {} \n)",
    r"({})\1",
    "{}?",
    "{}{{0}}",
    "{}+?",
    "{}{{1,2}}",
    "{}{{,2}}",
    "{}{{}}",
    "{}(?#c)*",
    "(?P<n>{})",
    "[](|]?{}",
    r"[^\]]{}",
    "({})?(?(1) |abc)",
]
patterns = st.recursive(
    literals.map(re.escape)
    | st.sampled_from(
        [
            " ",
            ".",
            r"\d+",
            "^#1",
            "$",
            r"\b",
            "(?<=abc)",
            "",
            r"\x61bc",
            r"\141bc",
            r"\N{DIGIT ONE}2",
            "[abc]",
        ]
    ),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=3).map("".join)
        | st.lists(inner, min_size=2, max_size=3).map("|".join)
        | st.tuples(st.sampled_from(FORMS), inner).map(lambda pair: pair[0].format(pair[1]))
    ),
    max_leaves=5,
)


def is_a_regex(pattern):
    """Nested forms can refer to a group that is still open."""
    try:
        re.compile(pattern)
    except re.error:
        return False
    return True


@pytest.fixture
def indexed(store):
    choose = random.Random(0)
    texts = [" ".join(choose.choices(WORDS, k=2)).strip() for _ in range(400)]
    lines = [f"#{number} 2026-01-01 {text}" for number, text in enumerate(texts)]
    (store / "LOG.txt").write_bytes(b"".join(line.encode().ljust(319) + b"\n" for line in lines))
    ok(store, "index")
    with opened(store) as memory, TrigramIndex(memory) as index:
        assert index.covered == 400
        yield index, lines


@settings(max_examples=600, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(patterns.filter(is_a_regex))
def test_the_index_changes_no_result(indexed, regex):
    index, lines = indexed
    narrowed = index.candidates(query) if (query := trigram_query(regex)) else ([], 0)
    expected = [number for number, line in enumerate(lines) if re.search(regex, line, re.I)]
    assert scan(index.memory.log, compiled(regex), *narrowed) == expected


@pytest.mark.parametrize("regex", [r"kes-\d+", "(?=istanbul)", "straße|a\\.b"])
def test_the_index_does_narrow(indexed, regex):
    candidates, start = indexed[0].candidates(trigram_query(regex))
    assert 0 < len(candidates) <= 100 and start > 200


@pytest.mark.parametrize("regex", ["kelvin", "STOP", "ISsiz", "stanbul", "l k", "abc ", r"a\.b"])
def test_plain_text_matches_as_re_does(store, regex):
    texts = [f"{one} {other}".encode() for one in WORDS for other in WORDS] * 2
    texts += [b"\xff KELVIN \xe2", b"line\nSTOP", b"x" * 295 + b" STOP"]
    records = [encode_note(n, b"2026-01-01 " + text) for n, text in enumerate(texts)]
    (store / "LOG.txt").write_bytes(b"".join([*records, encode_note(len(texts), b"2026-01-01 x")]))
    lines = [record.decode(errors="replace").rstrip() for record in records]
    expected = [number for number, line in enumerate(lines) if re.search(regex, line, re.I)]
    with opened(store) as memory:
        assert plain_text(regex) and expected
        assert scan(memory.log, compiled(regex), [], 0) == expected
        assert scan(memory.log, compiled(regex), range(len(texts)), memory.log.count) == expected


def test_only_a_word_that_is_common_all_over_goes_without_the_index(store):
    early = range(2100)
    records = (
        encode_note(n, b"2026-01-01 usual%s" % (b" early" * (n in early))) for n in range(12_000)
    )
    (store / "LOG.txt").write_bytes(b"".join(records))
    with opened(store) as memory, TrigramIndex(memory) as index:
        with index.writing(0):
            index.extend(12_000)
        assert index.candidates(trigram_query("usual")) == ([], 0)
        assert index.candidates(trigram_query("early")) == (list(early), 12_000)


def test_characters_that_re_takes_as_equal_fold_alike():
    cased = "".join(c for c in map(chr, range(sys.maxunicode)) if c.upper() != c or c.lower() != c)
    for char in cased:
        assert set(map(case_folded, re.findall(char, cased, re.I))) == {case_folded(char)}


def large(machine):
    records = (
        encode_note(n, b"2026-01-01 filler %d%s" % (n, b" rare" * (n == 7))) for n in range(6000)
    )
    machine.log.write_bytes(b"".join(records))
    return machine


def test_the_daemon_builds_the_index_by_itself(served):
    assert large(served)("recall", "rare").endswith("1 match.\n")
    wait_until(lambda: list(served.base.glob("cache/*/words-2.db.seal")))


def test_a_sqlite_without_trigrams_costs_only_that_index(direct, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 33, 0))
    monkeypatch.setattr(TrigramIndex, "SCHEMA", TrigramIndex.SCHEMA.replace("trigram", "unknown"))
    assert large(direct)("index") == "Indexed 6000 notes.\n"
    assert [path.name[:5] for path in direct.base.glob("cache/*/*.db")] == ["words"]
    assert direct("recall", "rare").endswith("1 match.\n")


def overwrite(path, old, new):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("mishap", ["missing", "garbage", "silently corrupt", "cut", "a file"])
def test_a_bad_index_changes_no_answer(memo, mishap):
    large(memo)("index")
    for path in memo.base.glob("cache/*/*.db"):
        if mishap == "garbage":
            path.write_bytes(os.urandom(9000))
        elif mishap == "silently corrupt":
            overwrite(path, b"rar", b"raq")
        elif mishap == "cut":
            os.truncate(path, 8192)
    if mishap in ("missing", "a file"):
        shutil.rmtree(memo.base / "cache")
    if mishap == "a file":
        (memo.base / "cache").touch()
    for command in ("recall", "search"):
        assert memo(command, "rare").startswith("#7 2026-01-01 filler 7 rare\n")


def test_the_indexes_follow_other_writers(memo):
    large(memo)("index")
    with memo.log.open("ab") as log:
        log.write(encode_note(6000, b"2026-01-01 appended"))
    overwrite(memo.log, b"7 rare", b"7 edit")
    memo("note", "just saved")
    for command in ("recall", "search"):
        assert memo(command, "rare") == "No match.\n"
        for word, note in (("edit", "#7 "), ("appended", "#6000 "), ("saved", "#6001 ")):
            assert memo(command, word).startswith(note)
    assert memo("index", "--rebuild") == "Indexed 6002 notes.\n"


@linux_only
def test_an_unwritable_cache_fails_no_search(direct):
    large(direct)
    set_writable(direct.base, False)
    for command in ("recall", "search"):
        assert direct(command, "rare", preexec_fn=obeying_file_modes).startswith("#7 ")
    assert not (direct.base / "cache").exists()
