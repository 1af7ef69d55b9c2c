"""Finds what may be a path or an identifier in a text. Only the repository can tell if it is."""

import re

WORD = r"[A-Za-z_]\w{3,79}|--[a-z][a-z0-9-]{3,60}"

_PART = r"(?:[\w.@+~$-]|(?<=/)\[[\w.]+\]|(?<=/)\(\w+\)(?=/))+"  # as in app/(shop)/[id]/page.tsx
_RUN = re.compile(rf"\w+://\S+|/?{_PART}(?:/{_PART})*/?")
_QUOTED = re.compile(r"`([^`]+)`|\"([^\"]+)\"")
_LIKE_A_PATH = re.compile(r"/|\.[A-Za-z]|^[A-Z]\w+file$|^[A-Z]{6,}$")
_SURELY_A_PATH = re.compile(
    r"/|\.(c|cfg|conf|cpp|csv|css|db|env|go|h|html|ini|java|[jt]sx?|jsonl?|key|lock|log|md|pem|php"
    r"|py|rb|rs|sh|sql|sqlite|toml|txt|xml|ya?ml)$"
)
_WORD = re.compile(rf"(?<!\w)(?:{WORD})(?!\w)", re.ASCII)
_COMPOUND = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|^--")


def paths_in(text: str, roots: tuple[str, ...] = ()) -> list[str]:
    """Relative paths, without a last slash. An absolute one counts below one of `roots`."""
    for root in roots:
        text = text.replace(f"{root}/", "./")
    runs = (run.rstrip(".") for run in _RUN.findall(text) if "://" not in run)
    found = [run for run in runs if _LIKE_A_PATH.search(run)]
    found += [each for each in _quoted(text) if " " in each and _LIKE_A_PATH.search(each)]
    paths = (re.sub(r"^(@|\.\.?/)+", "", path).rstrip("/") for path in found)
    return list(dict.fromkeys(path for path in paths if path and path[0] not in "/~"))


def identifiers_in(text: str) -> list[str]:
    """Words that prose would not have: compounds, flags, calls, and what is in backticks."""
    found, quoted = [], {each.removesuffix("()") for each in re.findall(r"`([^`]+)`", text)}
    for run in _RUN.finditer(text):
        if not _SURELY_A_PATH.search(name := run[0].rstrip(".")):
            is_code = name in quoted or text.startswith("(", run.end())
            found += [word for word in _WORD.findall(name) if is_code or _COMPOUND.search(word)]
    return list(dict.fromkeys(found))


def _quoted(text: str) -> list[str]:
    return [ticked or quoted for ticked, quoted in _QUOTED.findall(text)]
