"""Projects' ids, and their names as they stand in a note's id such as `ledger-api:12`."""

GLOBAL = "global"  # `global:12` is the global memory's #12
SCOPES = (GLOBAL, "here", "all")  # an MCP tool takes one of these, or a name
MAX_NAME_CHARS = 40
ID_CHARS = 16
TEAM_NAME, TEAM_ID = "@team", "-team"  # after a project's, for the memory of its team


def is_project_id(text: str) -> bool:
    return len(text) == ID_CHARS and not text.strip("0123456789abcdef")


def is_memory_id(text: str) -> bool:
    """Whether it is a project's, or a team's."""
    return is_project_id(text.removesuffix(TEAM_ID))


def is_project_name(name: str) -> bool:
    """Safe as a bare word in a shell, and never taken for an option."""
    is_plain = all(char.isalnum() or char in "._-" for char in name)
    is_usable = name[:1].isalnum() and len(name) <= MAX_NAME_CHARS and name not in SCOPES
    return is_plain and is_usable and name == name.lower()


def name_from(text: str) -> str:
    """The nearest thing to a folder's name that is a project's."""
    from unicodedata import normalize

    text = normalize("NFC", text.lower())  # a Mac may keep an accent apart from its letter
    plain = "".join(char if char.isalnum() or char in "._" else " " for char in text)
    name = "-".join(plain.split()).lstrip("._-")[: MAX_NAME_CHARS - 4]
    return name if is_project_name(name) else "project"


def split_id(text: str) -> tuple[str | None, str]:
    """The project that an id or a block names, if any, and the rest."""
    name, colon, rest = text.removeprefix("#").rpartition(":")
    return (name.lower(), rest) if colon and name and rest else (None, text)
