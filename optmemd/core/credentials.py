"""Finds a literal value where a credential belongs: near its name, or in a command's place for it.

Importing this compiles its patterns, so `secrets.py` does that only for a text with a cue.
"""

import re

_PASSWORD = r"pass(?:word|wd|phrase)|(?<!by)(?<!com)(?<!sur)pass|pwd|(?<![a-z])pw|rootpw|bindpw"
_TOKEN = (
    r"secret|token|bearer|credentials?|(?:_|cli_)auth|secret_key_base|(?-i:[A-Z]_(?:KEY|PAT))"
    r"|(?:api|access|secret|private|auth|encryption|signing|master|account|subscription)[ _-]?key"
)
_VARIANT = r"(?:[_-](?:prod|production|staging|dev|test|local|live|old|new|admin|value|\d))?"
_SEPARATOR = (
    r"""\\?["'`]?\]?(?:\*\*)?[ \t]*(?:=>|:[=-]|\?=|==?|:)(?:\*\* )?[ \t]*"""
    r"|>(?=[^\s<]{1,200}</)"  # XML
    r"""|["'],? (?:value[=:] ?)?(?=["'])"""
    r"|(?:(?: for [\w.@-]+)?(?: is(?: now)?:?|:))?[ \t]+"
)
_VALUE = (
    r"""(?:\\?(?P<quote>["'])(?P<quoted>[^"']{1,200}?)\\?(?P=quote)"""
    r"""|["'`]?(?P<bare>[^\s"'`]{1,200}))"""
)
# In a lookahead, since one name's value may be the next name: `token: Bearer VALUE`.
_NAMED = re.compile(
    rf"(?:(?P<password>{_PASSWORD})|{_TOKEN}|ization: basic){_VARIANT}"
    rf"(?=(?P<separator>{_SEPARATOR}){_VALUE})",
    re.ASCII | re.IGNORECASE,
)
_CREDENTIAL_WORD = re.compile(
    rf"(?<![a-z])(?:{_PASSWORD}|{_TOKEN}|creds|auth|login|add_?user|useradd)s?(?![a-z])",
    re.ASCII | re.IGNORECASE,
)
_WORDS_NEARBY = 5  # after that word
_PIECE = re.compile(r"""[^\s"'`:=,;/(){}\[\]<>]+""")
_PATH_OR_URL = re.compile(r"\S*/\S*/\S*")
# After one of these, a random value names something.
_LABEL = re.compile(
    r"(?<![a-z])(?:u?u?ids?|commit|sha|md5|hash|checksum|digest|fingerprint|etag|nonce|build|request"
    r"|trace|tenant|subscription|ticket|issue|version|branch)(?![a-z])|(?-i:[a-z]I[dD]\b)",
    re.IGNORECASE,
)
# Prose is full of ids in these forms, so they count only where a command or a label gives them.
_HEX_KEY = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_HANDS_OVER = re.compile(r"""(?: --[\w-]+| -b| for [\w.@-]+(?=:))?[ :=*"'`-]+""")
_WORDS_BETWEEN = r"(?: +[^\s|;&]+){0,12}? +"
_USER = r"""["']?[\w.@\\/+${}-]*"""
_PLACES = [  # a command, and what stands before the password in it
    (r"mysql\w*|mariadb(?:-\w+)?|7z[az]?|u?n?rar", "-p"),
    (r"sshpass|mongo\w*|login|cqlsh", "-p *"),
    (r"sqlcmd|bcp|mosquitto_\w+|ipmitool|zip|unzip", "-P *"),
    (r"(?:redis|valkey)-cli", "-a +"),
    (r"ldap\w+", "-w +"),
    (r"curl|https?|xh", rf"(?:-[a-zA-Z]*[uUa] *|--(?:proxy-)?user[ =]|--auth[ =]){_USER}:"),
    (r"smbclient", rf"-U *{_USER}%"),
    (r"lftp", rf"-u *{_USER},"),
    (r"htpasswd", r"-\w*b\w* \S+ \S+ "),
]
_PLACED = [
    re.compile(before + _VALUE, re.ASCII)
    for before in (
        *(rf"(?:(?<![\w/-])|(?<=bin/))(?:{name}){_WORDS_BETWEEN}{flag}" for name, flag in _PLACES),
        r"\becho (?:-n )?(?=\S{1,200} ?\|.{0,100}(?:--password-stdin|sudo -S))",
        r"(?:sqlplus |jdbc:oracle:\w+:)\w+/(?=\S{1,200}@)",
        r"\b\w+:(?=\S{1,200}@tcp\()",  # Go's MySQL driver
        r"(?i:identified(?: with \w+)? by) (?=['\"])",
        r"(?i:cookie: [^:]{0,100}?(?:session|sess_?id|sid)\w{0,3}=)(?=[\w%.-]{16})",
        r":5432:[\w*-]+:[\w*-]+:",  # .pgpass
    )
]

# Tokens, keys and passes that open nothing.
_HARMLESS_NAME = re.compile(
    r"(?:request|page|next|continuation|idempotency|cancel\w*|sync|resume|lock|cache|primary|public"
    r"|publishable|foreign|partition|sort|routing|gpg|host|signing)[ _-]?(?:token|key)\Z"
    r"|(?:render|shadow|depth|light(?:ing)?|draw|compute|compiler?|opt|llvm|lint|forward|backward"
    r"|first|second|last|final|single|multi|next|low|high|band)[ _-]?pass\Z",
    re.IGNORECASE,
)
_END_OF_VALUE = re.compile(r"[;&,]\s*\w[\w ]*=.*|</.*|@tcp\(.*|[.,;:)}\]]+\Z")
_STANDS_FOR_A_VALUE = re.compile(
    r"""
      \A\$[\w:]+(?:\Z|[/.$@\[-]) | \$(?:\{\w|\([a-z<]) | \{\{ | <\w.*> | \*\*\* | \.\.\. | …
    | \A(?:[.~]{0,2}/(?:[a-z.]{3,}|Users)/|[A-Za-z]:\\|\w+://|(?:env|file|fd|vault|ssm|arn|ref):)
    | [xX]{4} | \w\(\Z
    | (?i:your|example|placeholder|redacted|dummy|change[_-]?(?:me|it)|\A(?:cve|rfc)-?\d)
    """,
    re.ASCII | re.VERBOSE,
)
# A generated password can take these forms by chance.
_LOOKS_LIKE_CODE = re.compile(
    r"""
      \A(?:[<{%\[(~\\*=/-]|\.\.?/) | \A[\w.:>-]*[A-Za-z_][(\[](?![!@\#%^?])
    | \A\w+(?:::|->|=\w)
    | \A@?[\w.-]+(?:/[\w.-]+)+\Z | \A@?[\w-]+(?:\.[A-Za-z_]\w*)+\Z             # a path, a field
    | \A[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\Z                                          # a variable
    | \Av?\d+(?:[.:/+-]\d+)+\w{0,5}\Z | \A\#\d+\Z | \A\d{1,4}\+?[a-z-]+\Z      # a version, a size
    | (?i:\A(?:scram-|hmac-?|pbkdf2[_-])?                                      # an algorithm
        (?:sha|md|aes|argon|pbkdf|bcrypt|base|utf|oauth|x|ed|rsa|[hre]s|pkcs|fido|tls|ntlm|u?int)
        [v#-]?\d+(?:id?|d)?(?:[_/-][a-z]+\d*)*\Z | \A1password)
    """,
    re.ASCII | re.VERBOSE,
)
_WORDS_ABOUT_PASSWORDS = re.compile(
    r"(?:my|the|some|new|old|db|user|admin|root|test|[\w -]+[ _-])?"
    r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token)"
    r"|required|optional|string|hidden|masked|prompt|enabled|disabled|default|undefined|unknown"
    r"|missing|invalid|incorrect|expired|encrypted|hashed|plaintext|random|generated?|something"
    r"|whatever|anything|ignore|always|postgres|(?-i:[A-Z_]+)",
    re.IGNORECASE,
)
_NAME_OF_A_THING = re.compile(r"(?:[a-z]+\d?|\d+)(?:[_./-](?:[a-z]+\d?|k8s|\d+))+")  # shop-tls-v2
_CAPITALISED_WORD = re.compile(r"[A-Z][a-z]{2,}")
_TICKET = re.compile(r"[A-Z][A-Z\d]{1,9}-\d{1,6}")
_PASSPHRASE = re.compile(r"(?:[A-Za-z]{3,}\d*-){3,}[A-Za-z]{3,}\d*")
# Base64 can be cut into short runs by its own signs.
_LONG_MIXED_CASE = re.compile(
    r"(?=[\w+/=-]*[a-z])(?=[\w+/=-]*[A-Z])(?=[\w+/=-]*\d)[^\W_][\w+/=-]{23}"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SHORTEST_PASSWORD = 6
_SHORTEST_GENERATED = 10
_SHORTEST_TOKEN = 12
_LONGEST_MEAN_PIECE = 2.7  # about 2 in a random text, and 4 in a name such as `getUser2`


def has_named_credential(text: str) -> bool:
    return any(map(_is_named_literal, _NAMED.finditer(text))) or any(
        map(_has_random_value_nearby, _CREDENTIAL_WORD.finditer(text))
    )


def has_placed_password(text: str) -> bool:
    return any(
        _is_password(_value_of(match), is_assigned=_is_attached(match))
        for pattern in _PLACED
        for match in pattern.finditer(text)
    )


def _has_random_value_nearby(word: re.Match[str]) -> bool:
    if _is_harmless(word):
        return False
    words = word.string[word.end() : word.end() + 300].split(" ")[: _WORDS_NEARBY + 1]
    after = _PATH_OR_URL.sub("/", " ".join(words))
    for piece in _PIECE.finditer(after):
        between, value = after[: piece.start()], piece[0].strip("-*.!?")
        if _LABEL.search(between):
            break
        if _is_generated(value) or (_HEX_KEY.fullmatch(value) and _HANDS_OVER.fullmatch(between)):
            return True
    return False


def _is_generated(value: str) -> bool:
    """It mixes digits and both cases at random, as no hash, ticket or version does."""
    beside_words = _CAPITALISED_WORD.sub("W", value)  # so that OAuth2PKCE has no lower case
    is_mixed = all(re.search(kind, beside_words) for kind in ("[a-z]", "[A-Z]", r"\d"))
    if not is_mixed or _STANDS_FOR_A_VALUE.search(value) or _LOOKS_LIKE_CODE.search(value):
        return False
    runs = re.split(r"[_.+-]", value)  # a name's parts are short, or are words
    return any(_is_random(run, _SHORTEST_GENERATED) for run in runs)


def _is_harmless(name: re.Match[str]) -> bool:
    return bool(_HARMLESS_NAME.search(name.string, max(name.start() - 16, 0), name.end()))


def _is_named_literal(match: re.Match[str]) -> bool:
    """The likelier it is that prose or code follows the name, the odder the value must be."""
    value, name, separator = _value_of(match), _whole_name(match), match["separator"]
    is_identifier = name.startswith("-") or name.isupper() or "_" in name
    has_operator = separator.split()[:1] not in ([], ["is"], ["for"])
    is_prose = not (has_operator or is_identifier or match["quoted"])
    is_bearer = name.lower() == "bearer"
    if (is_bearer or not (is_prose and separator.isspace())) and _LONG_MIXED_CASE.match(value):
        return True
    if _is_harmless(match):
        return not is_prose and _is_random(value, 24)
    if _UUID.fullmatch(value) or _is_random(value, 16 if is_prose else 10):
        return True
    if match["password"] and (has_operator or name.lower() != "pass"):
        if has_operator and _PASSPHRASE.fullmatch(value):
            return True
        is_a_thing = not has_operator and _NAME_OF_A_THING.fullmatch(value)
        return not is_a_thing and _is_password(value, _is_assigned(match, name))
    if not (is_identifier and has_operator) or _NAME_OF_A_THING.fullmatch(value):
        return False
    if name.lower().endswith("secret"):  # often one that a person chose
        return _is_password(value, _is_assigned(match, name))
    return len(value) >= _SHORTEST_TOKEN and _is_password(value, is_assigned=False)


def _whole_name(match: re.Match[str]) -> str:
    before = re.split(r"[^\w-]", match.string[max(match.start() - 40, 0) : match.start()])[-1]
    return before + match[0]


def _value_of(match: re.Match[str]) -> str:
    """Empty if it only stands for one."""
    value = match["quoted"] or _END_OF_VALUE.sub("", match["bare"])
    is_command = match["bare"] and match.string.endswith("=`", 0, match.start("bare"))
    is_code = _LOOKS_LIKE_CODE.search(value) and not _is_random(value, 12, changes=4)
    is_in_words = not value.isascii() and not any(map(str.isdigit, value))
    return (
        "" if is_command or is_code or is_in_words or _STANDS_FOR_A_VALUE.search(value) else value
    )


def _is_assigned(match: re.Match[str], name: str) -> bool:
    """As a shell, a connection string or a quoted setting does. An argument may be a variable."""
    if quoted := match["quoted"]:
        is_shouted = name.isupper() or name.startswith("-")
        return is_shouted or (" " not in quoted and not match["separator"].isspace())
    return match["separator"] == "=" and not (name.islower() and match["bare"].endswith((",", ")")))


def _is_attached(match: re.Match[str]) -> bool:
    """So that it cannot be the next word of a sentence."""
    return bool(match["quoted"]) or match.string[match.start("bare") - 1] != " "


def _is_password(value: str, is_assigned: bool) -> bool:
    """Where prose could stand too, it takes more than plain words."""
    if len(value) < _SHORTEST_PASSWORD or _WORDS_ABOUT_PASSWORDS.fullmatch(value):
        return False
    is_one_word = " " not in value and value.isascii() and sum(map(str.isalpha, value)) > 1
    is_odd = bool(re.search(r"\d|\w[!@#$%^&*]+\w", value)) or _is_random(value, 12)
    return is_assigned or (is_one_word and is_odd and not _TICKET.fullmatch(value))


def _is_random(value: str, shortest: int, changes: int = 3) -> bool:
    """It changes between digits and letters, or between cases, more often than a name does."""
    runs = re.findall(rf"[A-Za-z\d]{{{shortest},}}", value)
    if any(len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", run)) >= changes for run in runs):
        return True
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    length, has_both_cases = sum(map(len, pieces)), value not in (value.lower(), value.upper())
    is_choppy = shortest <= length <= _LONGEST_MEAN_PIECE * len(pieces)
    return has_both_cases and is_choppy and " " not in value
