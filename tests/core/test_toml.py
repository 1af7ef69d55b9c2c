import sys
import tomllib

from hypothesis import given, settings
from hypothesis import strategies as st

from optmemd.core.toml import parse_toml

KEYS = st.sampled_from(
    ["a", "b", '"a"', '"a.b"', "a.b", "a.b.c", 'a."~/x.y"', "", "é", "a ", "[a]"]
)
STRINGS = ['""', '"', '"x = y"', '"é"', r'"\n"', '"a" # "b"', '"""', "'a'", '"\x7f"', '"\ud800"']
VALUES = st.sampled_from(["true", "false", "True", "0", "01", "12", "-1", "٣", "1.5", "", *STRINGS])
LINES = st.one_of(
    st.builds("[{}]".format, KEYS),
    st.builds("{} = {}".format, KEYS, VALUES),
    st.sampled_from(["", "# a = 1", "#\0", "a", " ", "a = 1\r", "[", "a = 1", "b = true", "[a]"]),
)


def outcome(parse, text):
    try:
        return repr(parse(text))
    except tomllib.TOMLDecodeError as error:
        return str(error)


@settings(max_examples=400)
@given(st.lists(LINES, max_size=4).map("\n".join))
def test_any_text_is_read_as_tomllib_reads_it(text):
    assert outcome(parse_toml, text) == outcome(tomllib.loads, text)


def test_a_plain_file_needs_no_tomllib(monkeypatch):
    text = '# Mine\nversion = 1\n\n[search]\nsemantic = true\n\n[sync."~/.m"]\nfolder = "~/é"\n'
    expected = tomllib.loads(text)
    monkeypatch.setitem(sys.modules, "tomllib", None)
    assert parse_toml(text) == expected
