"""Recognises credentials: by a well-known shape, or by where they stand.

A pattern is compiled only once its literal was seen, so an ordinary note pays for none. The
scanning libraries take longer to import than a whole call may.
"""

_RULES = [  # kind, literals of which one must occur, pattern
    (
        "a private key",
        ["PRIVATE KEY", "AGE-SECRET"],
        r"BEGIN [A-Z0-9 ]*PRIVATE KEY|AGE-SECRET-KEY-1\w{50}",
    ),
    ("an AWS access key", ["AKIA", "ASIA"], r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (
        "a GitHub token",
        ["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"\bgh[pousr]_[A-Za-z0-9]{30}|\bgithub_pat_\w{40}",
    ),
    ("a GitLab token", ["glpat-", "glrt-"], r"\bgl(?:pat|rt)-[\w-]{20}"),
    ("an Anthropic API key", ["sk-ant-"], r"\bsk-ant-[\w-]{24}"),
    (
        "an OpenAI API key",
        ["sk-"],
        r"\bsk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{24}|[A-Za-z0-9]{24})",
    ),
    (
        "a Stripe key",
        ["k_live_", "k_test_", "whsec_"],
        r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16}",
    ),
    ("a Slack token", ["xox", "xapp-"], r"\b(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{12}"),
    ("a Slack webhook", ["hooks.slack"], r"hooks\.slack\.com/services/T\w+/B\w+/\w{16}"),
    ("a Discord webhook", ["/webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{40}"),
    (
        "a Google credential",
        ["AIza", "ya29.", "GOCSPX-"],
        r"\bAIza[\w-]{35}|\b(?:ya29\.|GOCSPX-)[\w-]{24}",
    ),
    ("an Azure storage key", ["AccountKey="], r"AccountKey=[A-Za-z0-9+/]{60}"),
    ("a Hugging Face token", ["hf_"], r"\bhf_[A-Za-z0-9]{30}"),
    ("an npm token", ["npm_"], r"\bnpm_[A-Za-z0-9]{36}"),
    ("a PyPI token", ["pypi-AgE"], r"\bpypi-AgE[\w-]{40}"),
    ("a SendGrid key", ["SG."], r"\bSG\.[\w-]{20,}\.[\w-]{30}"),
    ("a Vault token", ["hvs."], r"\bhvs\.[\w-]{24}"),
    ("a DigitalOcean token", ["_v1_"], r"\bdo[opr]_v1_[0-9a-f]{64}"),
    ("a Telegram bot token", [":AA"], r"\d{8,10}:AA[\w-]{33}"),
    ("a JSON web token", ["eyJ"], r"\beyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{8}"),
    ("an optmemd sync key", ["optmem-sync-key"], r"optmem-sync-key-1:[0-9a-f]{64}"),
    (
        "a password in a URL",
        ["@"],
        # Not a variable, a template field or a word that stands for a password.
        r"://[^\s:/@]*:(?![$<{%*\[]|(?i:pass(?:word|wd)?|pwd?|secret|token|x+|\.+|…)@)[^\s/@]+@[\w\[]",
    ),
]
_CHECKS = [(literal, kind, pattern) for kind, literals, pattern in _RULES for literal in literals]
_SHORTEST_TOKEN = 18  # Slack's. Only a PEM header and a password in a URL have no such word.
_ALL_BUT_BLANKS_TO_X = b" " * 33 + b"x" * 223

# Whatever `credentials.py` finds has a name, a form, or a command and a flag, in any letter case.
_NAMES = [
    *("pass", "pw", "secret", "token", "key", "bearer", "cred", "auth", "_pat"),
    *("login", "add_user", "adduser", "useradd"),
]
_FORMS = ["sqlplus ", ":oracle:", "@tcp(", ":5432:", "cookie: ", "identified "]
_COMMANDS = [
    *("mysql", "mariadb", "mongo", "sqlcmd", "cqlsh", "bcp ", "-cli ", "ldap", "mosquitto_"),
    *("curl ", "http ", "https ", "xh ", "lftp ", "smbclient", "ipmitool", "zip ", "7z", "rar "),
    *("login ", "sshpass", "htpasswd", "sudo -s", "-stdin"),
]
_FLAG = " -"
_WORDS_TO_A_VALUE = 6
_PLAIN_WORD = 12  # letters at most
_PUNCTUATION = ".,:;()`"


def secret_in(text: str) -> str | None:
    """The kind of the first secret in `text`, in words."""
    for literal, kind, pattern in _CHECKS:
        if literal in text and _occurs(pattern, text):
            return kind
    lowered = text.lower()
    has_name, has_place = _has_a_name(text, lowered), _has_a_place(lowered)
    if has_name or has_place:
        from optmemd.core.credentials import has_named_credential, has_placed_password

        if (has_name and has_named_credential(text)) or (has_place and has_placed_password(text)):
            return "a password or key"
    return None


def _occurs(pattern: str, text: str) -> bool:
    import re

    return bool(re.search(pattern, text, re.ASCII))


def _has_a_place(lowered: str) -> bool:
    holds = lowered.__contains__
    return (holds(_FLAG) and any(map(holds, _COMMANDS))) or any(map(holds, _FORMS))


def _has_a_name(text: str, lowered: str) -> bool:
    """A credential's name, and then more than plain words."""
    for name in _NAMES:
        if name in lowered:
            words = text.split()
            for at, word in enumerate(lowered.split()):
                if name in word and any(map(_may_hold_a_value, words[at : at + _WORDS_TO_A_VALUE])):
                    return True
    return False


def _may_hold_a_value(word: str) -> bool:
    if "=" in word or word.startswith(("'", '"')):
        return True
    word = word.strip(_PUNCTUATION)
    letters = word.replace("-", "").replace("_", "").replace(".", "").replace("/", "")
    is_plain = letters.isalpha() and (
        len(word) < _PLAIN_WORD or word[1:].islower() or word.isupper()
    )
    return len(word) >= 6 and not is_plain


def suspect_records(records: bytes, width: int) -> list[int]:
    """Which of many records are worth `secret_in`, at a small part of its cost."""
    from bisect import bisect
    from itertools import accumulate

    unpadded = [records[at : at + width].rstrip() + b"\n" for at in range(0, len(records), width)]
    ends, lowered = list(accumulate(map(len, unpadded))), b"".join(unpadded).lower()
    signs = [(lowered.translate(_ALL_BUT_BLANKS_TO_X), b"x" * _SHORTEST_TOKEN)]
    signs += [(lowered, cue.encode()) for cue in ("://", _FLAG, *_NAMES, *_FORMS)]
    found = set()
    for data, sign in signs:
        at = data.find(sign)
        while at >= 0:
            found.add(position := bisect(ends, at))
            at = data.find(sign, ends[position])
    return sorted(found)
