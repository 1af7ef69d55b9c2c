import base64
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from optmemd.core.secrets import secret_in, suspect_records
from tests.support.machine import DATA
from tests.support.pairs import LONG, contents

URL = "postgres://app:FAKEpass123@db"
FILL = "Fake0123" * 12  # joined at run time, so that scanners find no key in this file
HEX = "5d1c9e07b3a84f62" + "c0e19a7d4b6f8e23"


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("URL", "redis://:hunter22@cache:6379"),
        ("private key", "-----BEGIN OPENSSH " + "PRIVATE KEY-----"),
        ("AWS", "AKIA" + FILL.upper()[:16]),
        ("password or key", f"aws_secret_access_key = {FILL[:40]}"),
        ("password or key", f"Authorization: Bearer {FILL[:32]}"),
        *(
            ("password or key", f"{name}{value}")
            for name in ("reset_token: ", "api_key=", "Bearer ", "the API key is ", "PASSWORD  = '")
            for value in (HEX, HEX.upper(), f"key-{HEX}", FILL.lower()[:32])
        ),
        *(
            ("password or key", f"{n} {HEX}")
            for n in ("--token", "DD_API_KEY", "Authorization: token")
        ),
        ("GitHub", f"ghp_{FILL[:36]}"),
        ("GitHub", f"github_pat_{FILL[:82]}"),
        ("GitLab", f"glpat-{FILL[:20]}"),
        ("Anthropic", f"sk-ant-api03-{FILL}"),
        ("OpenAI", f"sk-proj-{FILL}"),
        ("OpenAI", f"鍵はsk-{FILL[:48]}です"),
        ("Stripe", f"sk_live_{FILL[:24]}"),
        ("Slack", f"xoxb-1234567890-{FILL[:24]}"),
        ("Slack", f"xoxb-1{FILL[:12]}"),
        ("URL", "x://:y@z"),
        ("Google", f"AIza{FILL[:35]}"),
        ("Hugging Face", f"hf_{FILL[:34]}"),
        ("npm", f"npm_{FILL[:36]}"),
        ("web token", f"eyJ{FILL[:17]}.eyJ{FILL[:30]}.{FILL[:43]}"),
    ],
)
def test_known_shapes_are_named(kind, text):
    assert kind in secret_in(f"use {text} for now")
    records = b"".join(each.encode().ljust(319) + b"\n" for each in ("plain words", text, "more"))
    assert suspect_records(records, 320) == [1]


def test_ordinary_developer_notes_pass():
    lookalikes = [
        "sk-learn-v1-notes",
        "postgres://app:$PGPASSWORD@db, or postgres://app:${PW}@db, or mysql://u:<password>@h",
        "https://user:password@example.com is the form; ssh://git@host:22/x; http://h:80/@me",
        "fixed in 3f786850e387550fdab836ed7e6dc881de23001b",
        "The token bug: Fixed in commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "the signing key is stored as oauth2accesstokenrefreshhandler; cache key: " + HEX,
        "request token: 123e4567-e89b-12d3-a456-426614174000",
        "the token is in GITHUB_TOKEN; api_key=os.environ['OPENAI_API_KEY']",
        "secret: projects/shop/secrets/database-password",
        "keys start with AKIA or ghp_ or sk-ant-; task-0123456789abcdef01234567",
        "call hf_hub_download and read npm_config_registry",
    ]
    notes = (DATA / "coding/shop.memories.txt").read_text().splitlines()
    assert [text for text in lookalikes + notes if secret_in(text)] == []


def examples(section):
    text = Path(__file__).with_name("credentials.txt").read_text("utf-8")
    text = text.replace("§", "Xk29fLq0zzA1").replace("¤", "3f2b8c1e-9a4d-4e7b-b6c2-1d5e8f0a7c39")
    return text.split(f"[{section}]\n")[1].split("\n\n")[0].splitlines()


def test_literal_credentials_are_refused_and_talk_of_them_is_not():
    assert [text for text in examples("refused") if not secret_in(text)] == []
    assert [text for text in examples("saved") if secret_in(text)] == []


def test_generated_keys_are_refused():
    choose = random.Random(0)
    for encode in (base64.b64encode, base64.urlsafe_b64encode, base64.b16encode):
        for name in ("secret_key = ", "Bearer ", "DB_PASSWORD=", "mysql -p"):
            texts = [name + encode(choose.randbytes(24)).decode() for _ in range(200)]
            assert sum(not secret_in(text) for text in texts) <= 2


def test_check_lists_exactly_what_note_refuses(direct):
    refused, saved = examples("refused"), examples("saved")
    lines = "".join(f"2026-01-01 {text}\n" for text in refused + saved)
    direct("import", "-", "--allow-secret", stdin=lines)
    listed = [each["id"] for each in direct.json("check")["secrets"] if "-" not in each["id"]]
    assert listed == list(map(str, range(len(refused))))


def test_no_working_note_is_refused():
    notes = map(json.loads, (DATA / "workdays/notes.jsonl").read_text().splitlines())
    assert [note["text"] for note in notes if secret_in(note["text"])] == []


def test_an_ordinary_note_compiles_no_pattern():
    script = (
        "import sys; from optmemd.core.secrets import secret_in;"
        "secret_in('The token is in the vault: ask Ines for the password, once the tests pass.');"
        "print('optmemd.core.credentials' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False\n"


def test_every_way_in_refuses_a_secret_and_echoes_it_nowhere(memo):
    memo.fill([f"a {LONG}", f"b {LONG}"])
    ways = [("note", URL), ("nap", "0-1", URL), ("amend", 0, URL), ("import", "-")]
    for argv in ways:
        message = memo.fails(*argv, stdin=f"2026-01-01 {URL}")
        assert "a password in a URL" in message and "FAKEpass" not in message
    assert "FAKEpass" not in memo.fails("nap", URL, "x", "0-1", URL) + memo.fails("zoom", URL)
    assert "FAKEpass" not in memo("import", "-", stdin=f"{URL}\n2026-01-01 a {LONG}")
    assert b"FAKEpass" not in b"".join(contents(memo.home).values())
    for argv in ways:
        memo(*argv, "--allow-secret", stdin=f"2020-01-01 {URL}")
    report = memo("check")
    assert report.count("a password in a URL") >= 3 and "#2 " in report and "FAKEpass" not in report


def test_check_lists_secrets_in_notes_and_summaries_far_into_a_store(direct):
    direct.fill([f"note {number} {LONG}" for number in range(4200)])
    direct("note", f"it is {URL}", "--allow-secret")
    direct("nap", "0-1", f"see {URL}", "4198-4199", f"and {URL}", "--allow-secret")
    assert [each["id"] for each in direct.json("check")["secrets"]] == ["4200", "0-1", "4198-4199"]
