"""Sixteen days of a project, each a new session, and then eight sessions with a question."""

import re

from tests.support.agent import asked_blocks
from tests.support.machine import memory_lines
from tests.support.wire import Wire

DIARY = [
    ["The project is called Heron and ships a billing API.", "The API listens on port 8040."],
    ["Mira reviews every schema migration.", "The database is MySQL 8."],
    ["Deploys happen on Tuesday.", "Logs are kept for 30 days."],
    ["Invoices are numbered per customer, for the auditors."],
    ["The flaky refund test read the wall clock; it now uses a frozen one."],
    [(1, "The API listens on port 9100, since 8040 clashed with the docs preview.")],
    ["Ravi owns the warehouse integration.", "Staging is the host db-stg-2."],
    ["Webhooks are retried five times, with backoff."],
    ["The database is now Postgres 16, for row-level security."],
    ["Prices are stored as integer cents."],
    ["The PDF renderer is WeasyPrint.", "Tax rates come from the Avalara feed."],
    [(4, "Deploys happen on Thursday.")],
    ["Rate limit: 120 requests a minute per token."],
    ["Backups run at 02:00 UTC and were restored in a drill."],
    ["The admin console is behind Okta."],
    ["Version 1.0 was released to the first customer."],
]
QUESTIONS = [
    ("which port does the API listen on", "9100"),
    ("what is the database", "Postgres"),
    ("when do we deploy", "Thursday"),
    ("who reviews migrations", "Mira"),
    ("why was the refund test flaky", "wall clock"),
    ("staging host", "db-stg-2"),
    ("how long are logs kept", "30 days"),
    ("how are invoices numbered", "per customer"),
]


def summary(request, block):
    """As a hasty agent would: the start of each source line in the block."""
    first, last = map(int, block.split("-"))
    sources = re.findall(r"^  #(\d+)(?:-(\d+))? (?:[\d-]{10} )?(.*)", request, re.M)
    inside = [
        text for start, end, text in sources if first <= int(start) and int(end or start) <= last
    ]
    return " / ".join(text[: 270 // len(inside) - 3].strip() for text in inside)


def test_a_project_diary(served):
    served("config", "WAKE_LINES=8")
    served.daemon_pid()
    for day, entries in enumerate(DIARY, 1):
        with Wire(served) as session:

            def memo(*argv, session=session, day=day):
                reply = session.ask(*map(str, argv), today=f"2026-03-{day:02}", caller=f"day {day}")
                assert reply["code"] == 0, reply["err"]
                while blocks := asked_blocks(request := reply["out"]):
                    pairs = [word for block in blocks for word in (block, summary(request, block))]
                    reply = session.ask("nap", *pairs, caller=f"day {day}")
                return request

            memo("wake")
            for entry in entries:
                memo("note", entry) if isinstance(entry, str) else memo("amend", *entry)
                wake = served("wake")
                assert len(memory_lines(wake)) <= 8 and "not compressed yet" not in wake

    for number, (question, answer) in enumerate(QUESTIONS):
        memo = lambda *argv, n=number: served(*argv, env={"OPTMEM_DIRECT": str(n % 2)})  # noqa: E731
        lines = memory_lines(memo("wake"))
        best = memory_lines(memo("search", question))[0]
        assert len(lines) == 8 and answer in best and "replaced" not in best, question
        note = int(best.split()[0][1:])
        while best not in lines:  # the same note is reached from the wake, by zooming
            blocks = re.findall(r"^#(\d+)-(\d+) ", "\n".join(lines), re.M)
            (around,) = (f"{a}-{b}" for a, b in blocks if int(a) <= note <= int(b))
            lines = memory_lines(memo("zoom", around))
    assert "8040." not in served("wake") and "Tuesday" not in served("wake")
