"""What counts as a word, across scripts."""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces between words, or fused particles.
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf"
    "\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0003134f"
)
_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters whose stroke or ligature Unicode does not take apart, and Turkish's i without a dot.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("łđðøħŧı", "lddohti", strict=True)) | {"æ": "ae", "œ": "oe"}
)
_STOP_WORDS = """
a about after also am an and any are as at be been before being but by can could did do does doing
for from had has have having he her here hers him his how i if in into is it its may me might my no
not now of on or our s she should so some t than that the their them then there these they this
those to us was we were what when where which while who whom whose why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def folded(text: str) -> str:
    """Without case, accents or width variants."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", plain).lower().translate(_PLAIN_LETTERS)
