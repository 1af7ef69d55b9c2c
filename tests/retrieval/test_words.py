import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.inprocess import ok
from tests.support.machine import memory_lines
from tests.support.pairs import LONG

FOUND_BY = {
    "サンドボックス修正テスト": ["サンドボックス", "ｻﾝﾄﾞﾎﾞｯｸｽ"],
    "测试设备已经到货": ["设备", "货"],
    "重跑gen-itgc后": ["itgc"],
    "Ana é a caçula": ["cacula", "CAÇULA"],
    "Deploying is blocked": ["deployed", "when do we deploy?"],
    "host db-stg-2 is full": ["db-stg-2", "DB_STG_2"],
    "db 2 and stg are words": [],
    "the parser is in C++": ["c++"],
    "vitamin c": [],
    "call fetchUserProfile first": ["user profile", "fetchuserprofile"],
    "서버를 재시작했다": ["서버"],
    "डेटाबेस धीमा है": ["डेटाबेस"],
}


def ids(output):
    return [line.split()[0] for line in memory_lines(output)]


@pytest.mark.parametrize("on_disk", [False, True])
def test_words_are_found_in_any_script(memo, on_disk):
    memo.fill(FOUND_BY)
    if on_disk:
        memo("index")
    for text, queries in FOUND_BY.items():
        for query in queries:
            assert memo("search", query).split("\n")[0].endswith(text), query


def test_nothing_in_a_query_is_syntax(memo):
    memo.fill(["do NOT use the old queue"])
    for query in ['"old', "-old", "old*", "NOT", "old AND (", "terms:old", "NEAR(old", "^old'"]:
        assert ids(memo("search", query)) == ["#0"], query
    assert memo("search", "*") == memo("search", "absent") == "No match.\n"
    assert ids(memo("search", "old", "queue")) == ["#0"]
    assert "some words" in memo.fails("search")
    assert "Shorten" in memo.fails("search", "x " * 2000)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(min_size=1, max_size=30))
def test_any_query_is_answered(store, query):
    ok(store, "search", "--", f"{query} x")


def test_dates_in_words_filters_and_the_newer_of_equals(memo):
    for date, port in (("2025-03-08", 5001), ("2026-05-01", 5003), ("2025-11-20", 5002)):
        memo.fill([f"the service port is {port} {LONG}"], date)
    assert ids(memo("search", "port")) == ["#1", "#2", "#0"]
    assert ids(memo("search", "port", "-n", 1)) == ["#1"]
    for query in ("port on 8 March", "port in Mar 2025", "port 2025-03-08"):
        assert ids(memo("search", query))[0] == "#0"
    assert ids(memo("search", "port", "--until", "2025")) == ["#2", "#0"]
    assert ids(memo("search", "port", "--since=2025-11-20", "--until", "2025-11")) == ["#2"]
    assert "YYYY-MM-DD" in memo.fails("search", "port", "--since", "03/02/2026")
    result = memo.json("search", "port")
    assert (len(result["lines"]), result["semantic"], result["meaning"]) == (3, False, "off")


@pytest.mark.parametrize("filler", [0, 500])
def test_summaries_come_after_the_notes_and_follow_changes(memo, filler):
    memo.fill(f"filler {number} {LONG}" for number in range(filler + 8))
    memo("nap", "0-1", "first", "4-5", "second"), memo("index")
    memo("nap", "2-3", "about the migration")
    memo("note", "migration done")
    lines = memo("search", "migration").splitlines()
    assert "zoom" in lines[1] and lines[2] == "#2-3 about the migration"
    memo("index"), memo("forget", "2-3"), memo("nap", "2-3", "rewritten")
    assert len(ids(memo("search", "migration"))) == 1
    assert ids(memo("search", "rewritten")) == ["#2-3"]


def test_an_old_note_is_found_by_words_that_are_each_common(direct):
    direct.fill(["apple banana together"], "2020-01-01")
    direct.fill(f"{('apple', 'banana')[number % 2]} {number}" for number in range(9000))
    direct("index")
    assert ids(direct("search", "apple banana"))[0] == "#0"
    assert ids(direct("search", "apple", "--until", "2021"))[0] == "#0"


def test_stemming_holds_while_a_large_log_is_not_indexed_yet(direct):
    direct.fill([*(f"filler {number}" for number in range(10_000)), "we run the key job"])
    assert ids(direct("search", "keys")) == ids(direct("search", "running")) == ["#10000"]


def test_a_prefix_does_not_match_the_month_of_a_date(direct):
    direct.fill(["Authentication goes through the gateway.", "Tabs, not spaces."], "2026-08-03")
    assert [line["first"] for line in direct.json("search", "au*")["lines"]] == [0]
