"""Finds what may be a path or an identifier in a text. Only the repository can tell if it is."""

import re

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean put no space after a name.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"
LETTER = rf"[^\W{_UNSPACED}]"  # or digit, or underscore
WORD = r"[^\W\d]\w{3,79}|--[a-z][a-z0-9-]{3,60}"  # in a text that is `spaced`

_PART = r"(?:[\w.@+~$-]|(?<=/)\[[\w.]+\]|(?<=/)\(\w+\)(?=/))+"  # as in app/(shop)/[id]/page.tsx
_RUN = re.compile(rf"\w+://\S+|/?{_PART}(?:/{_PART})*/?")
_QUOTED = re.compile(r"`([^`]+)`|\"([^\"]+)\"")
_LIKE_A_PATH = re.compile(r"/|\.[A-Za-z]|^[A-Z]\w+file$|^[A-Z]{6,}$")
_SURELY_A_PATH = re.compile(
    r"/|\.(c|cfg|conf|cpp|csv|css|db|env|go|h|html|ini|java|[jt]sx?|jsonl?|key|lock|log|md|pem|php"
    r"|py|rb|rs|sh|sql|sqlite|toml|txt|xml|ya?ml)$"
)
_WORD = re.compile(rf"(?<!\w)(?:{WORD})(?!\w)")
# At either end of a run, or inside it unless a slash or an extension makes it part of a path.
_PROSE = (
    rf"^[{_UNSPACED}]+|[{_UNSPACED}]+$|(?<![/{_UNSPACED}])[{_UNSPACED}]+(?![/{_UNSPACED}]|\.\w)"
)
_COMPOUND = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|^--")


def paths_in(text: str, roots: tuple[str, ...] = ()) -> list[str]:
    """Relative paths, without a last slash. An absolute one counts below one of `roots`."""
    for root in roots:
        text = text.replace(f"{root}/", "./")
    runs = (run.rstrip(".") for run in _RUN.findall(text) if "://" not in run)
    readings = (each for run in runs for each in (run, *_without_prose(run)))
    found = [each for each in readings if _LIKE_A_PATH.search(each)]
    found += [each for each in _quoted(text) if " " in each and _LIKE_A_PATH.search(each)]
    paths = (re.sub(r"^(@|\.\.?/)+", "", path).rstrip("/") for path in found)
    return list(dict.fromkeys(path for path in paths if path and path[0] not in "/~"))


def identifiers_in(text: str) -> list[str]:
    """Words that prose would not have: compounds, flags, calls, and what is in backticks."""
    found, quoted = [], {each.removesuffix("()") for each in re.findall(r"`([^`]+)`", text)}
    for run in _RUN.finditer(text):
        for name in [] if "://" in run[0] else _without_prose(run[0].rstrip(".")):
            if not _SURELY_A_PATH.search(name):
                is_call = text.startswith("(", run.end()) and run[0].rstrip(".").endswith(name)
                is_code = is_call or name in quoted
                words = _WORD.findall(spaced(name))
                found += [word for word in words if is_code or _COMPOUND.search(word)]
    return list(dict.fromkeys(found))


def spaced(text: str) -> str:
    """With a space in place of each stretch of a script that has none."""
    return text if text.isascii() else re.sub(f"[{_UNSPACED}]+", " ", text)


def _without_prose(run: str) -> list[str]:
    return [run] if run.isascii() else re.split(_PROSE, run)  # which is slow to compile


def _quoted(text: str) -> list[str]:
    return [ticked or quoted for ticked, quoted in _QUOTED.findall(text)]
