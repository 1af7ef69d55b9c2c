"""What a release imported, with its subjects cut short and its items split, is known again."""

import json

import pytest

from tests.release.test_mixed import upgrade
from tests.support.economy import extent
from tests.support.installation import install_release
from tests.support.repositories import repository
from tests.support.tool_data import written

LEAD_IN = "Because of the outage that the quokka caused, on the production cluster you must never"
RULES = f"""<!-- generated -->
# Rules

{LEAD_IN}:

- Restart the database by hand
- Run migrations before the backup

## Queue

{"It holds eight megabytes. " * 12}The wombat empties it.

Never do the following.

1. Purge it

Avoid:
• Polling.

> [!warning] Do not purge
> Purging loses invoices.

Tea %%ask Kim%% is free.

| Host | Role |
|-|-|
| db | {"primary " * 20} |

## ❌ Patterns
- Sleeping
"""
SUMMARY = "## Goal\nFind out whether the old import job is still scheduled anywhere at all.\n"
SUMMARY += "## Discoveries\n- The job runs from cron.\n## Accomplished\n- Looked.\n"
ROW = {"type": "session_summary", "title": "Session summary: x", "content": SUMMARY}
ROW |= {"scope": "global", "created_at": "2026-05-01 12:00:00", "updated_at": "2026-06-01 12:00:00"}
SOURCES = {
    "handbook.md": RULES,
    "CLAUDE.md": "# CLAUDE.md\n\n## Build\n\nUse make for everything.\n",
    "list.txt": "• [2025-01-10]. User wants:\n  - tea\n• [2025-02-11]. User keeps bees.\n",
    "e.json": json.dumps({"sessions": [], "observations": [ROW]}),
    "w/memory/2026-06-04.md": "- Ate\n",
    "w/MEMORY.md": "## Promoted From Short-Term Memory (2026-06-10)\n"
    "- Tea is hot. [score=0.8 recalls=0 source=memory/2026-06-01.md:4-4]\n",
}
IMPORTS = [["handbook.md"], ["CLAUDE.md"], ["list.txt", "--from", "chatgpt"], ["e.json"], ["w"]]


@pytest.fixture(scope="module", params=extent(["4af56e9"], long=["4af56e9", "ef27ce8"]))
def older(request, tmp_path_factory):
    return install_release(tmp_path_factory.mktemp("r"), request.param)


@pytest.mark.long
@pytest.mark.parametrize("redacts", [False, True])
def test_importing_again_adds_withdraws_and_offers_nothing(new_machine, older, redacts):
    memo = new_machine(program=older).init()
    for name, text in SOURCES.items():
        written(memo.home / name, text)
    for argv in IMPORTS:
        memo("import", *argv, cwd=memo.home)
    for note_id, text in enumerate(memo.texts() if redacts else ()):
        if any(word in text for word in ("you must never", "wombat", "Restart", "make", "cron")):
            memo("redact", note_id, "--yes")
    before = memo.texts()
    assert any("…" in text for text in before)
    upgrade(memo, new_machine())
    for argv in IMPORTS:
        assert memo.json("import", *argv, "--dry-run", cwd=memo.home)["would_save"] == []
        memo("import", *argv, cwd=memo.home)
    assert memo.texts() == before
    assert memo("learn", cwd=repository(memo.home / "app")).startswith("Done")
    written(memo.home / "handbook.md", RULES.replace("- Run", "- Drop a table\n- Run"))
    memo("import", "handbook.md", cwd=memo.home)
    added = [] if redacts else [f"Rules > {LEAD_IN}: Drop a table"]
    assert memo.texts() == before + added
