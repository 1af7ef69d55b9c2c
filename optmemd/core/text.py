"""Rules for one line of text: what may be stored, and how any stored text is shown."""

from optmemd.core.errors import MemoError
from optmemd.core.secrets import secret_in

MAX_TEXT_BYTES = 280
IF_NO_SECRET = "If it is no secret, add --allow-secret."

_LINE_BREAKS = frozenset("\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")
_BIDI_OVERRIDES = frozenset("\u202d\u202e")
_CONTROLS = frozenset(map(chr, [*range(0x20), *range(0x7F, 0xA0)])) - {"\t"} | _BIDI_OVERRIDES
# One byte for each, so that a line never grows on its way out.
_HARMLESS = str.maketrans(dict.fromkeys(_CONTROLS, "?") | dict.fromkeys(_LINE_BREAKS, " "))


def checked_line(text: str, limit: int, what: str = "note", allow_secret: bool = False) -> str:
    """`text` trimmed, or an error that says why it cannot be stored."""
    text = text.strip()
    if not text:
        raise MemoError(f"The {what} is empty. Give one line of text.")
    if not allow_secret:
        refuse_secret(text[: 4 * limit + 4096])
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise MemoError(f"The {what} is not valid UTF-8. Send it again as UTF-8.") from None
    if not text.isprintable():
        if not _LINE_BREAKS.isdisjoint(text):
            raise MemoError(f"A {what} is one line, and this has a line break. Join the lines.")
        if controls := _CONTROLS.intersection(text):
            raise MemoError(
                f"The {what} holds the control character U+{ord(min(controls)):04X}. "
                "Send it again as one line of plain text."
            )
    if size > limit:
        raise MemoError(f"Too long: {size} bytes, and a {what} holds {limit}. Shorten it.")
    return text


def refuse_secret(text: str) -> None:
    if kind := secret_in(text):
        raise MemoError(
            f"Refused: this looks like {kind}, and a memory is read back for years. Say where the "
            f"secret is kept instead. {IF_NO_SECRET}"
        )


def harmless(text: str) -> str:
    """Text that another program stored, unable to start a line or steer a terminal."""
    return text if text.isprintable() else text.translate(_HARMLESS)


def clipped(text: str, limit: int) -> str:
    """At most `limit` bytes, ending in an ellipsis if anything was cut."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= limit:
        return text
    return encoded[: limit - 3].decode(errors="ignore").rstrip() + "…" if limit >= 3 else ""


def quoted(text: str) -> str:
    """A short, safe echo of user input for a message."""
    return "'(a secret)'" if secret_in(text[:1000]) else f"'{clipped(harmless(text), 60)}'"


def is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= 18


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number} {singular if number == 1 else plural or singular + 's'}"


def shell_path(path: str) -> str:
    """Safe to paste into a shell, and still ending in the file's name."""
    folder, slash, name = path.rpartition("/")
    if all(char.isalnum() or char in "/._-+@" for char in folder):
        return path
    return "'" + folder.replace("'", "'\\''") + f"'{slash}{name}"
