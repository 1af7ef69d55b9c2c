"""stats, and what each kind of call adds to it."""

import json

import pytest

from tests.support.inprocess import ok
from tests.support.repositories import repository
from tests.support.teams import Member, Remote

DEPLOYS = "Production deploys go out on Tuesdays at 10:00, after the settlement run has finished."
DOCKER = "`Cannot connect to the Docker daemon` after a reboot means that it needs `colima start`."
THROTTLE = "The rate limit for charges is set in ledger/api/throttles.py, at 100 a minute per key."
OTHERS = ["Money is kept in integer minor units.", "Invoices are numbered without gaps."]
WHEN = "which day do production deploys go out?"


def in_claude(session):
    return {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": session}


def hook(machine, name, *flags, **event):
    return machine("hook", name, *flags, stdin=json.dumps(event))


def tokens(text):
    assert text
    return round(len(text.encode()) / 4)


def added(reply):
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"]


def sessions(counts):
    return counts["sessions"], counts["sessions_without_notes"]


def kept(machine):
    return b"".join(path.read_bytes() for path in machine.base.glob("cache/stats-1/*/*"))


def test_each_hook_counts_the_text_that_the_model_gets(memo):
    memo.fill([DEPLOYS, DOCKER, THROTTLE, *OTHERS])
    memo("note", "Plan first.", "--before", "terraform apply")
    shell = {"session_id": "other", "tool_name": "Bash"}
    read = {"tool_name": "Read", "tool_input": {"file_path": "ledger/api/throttles.py"}}
    failed = {"tool_input": {"command": "docker ps"}, "error": DOCKER[1:36]}
    held = {"tool_input": {"command": "terraform apply"}}
    given = {
        "wake": hook(memo, "session-start", session_id="a-session-id"),
        "prompt": added(hook(memo, "prompt", prompt=WHEN)),
        "error": added(hook(memo, "tool", hook_event_name="PostToolUseFailure", **shell, **failed)),
        "file": added(hook(memo, "tool", **read)),
        "command": hook(memo, "pre-tool-use", "--reply", "text", **shell, **held),
        "lookup": memo("recall", "Tuesdays", env=in_claude("a-session-id")),
    }
    stats = memo.json("stats")
    assert stats["total"]["tokens"] == {name: tokens(text) for name, text in given.items()}
    assert sessions(stats["total"]) == (1, 1)
    recalled = {each["line"]["first"]: each["times"] for each in stats["most_recalled"]}
    assert recalled == {0: 2, 1: 1, 2: 1, 5: 1}
    assert [line["text"] for line in stats["never_recalled"]] == OTHERS
    assert "estimates" in stats["estimate"] and stats["estimate"] in memo("stats")
    for text in (b"a-session-id", b"deploys", b"docker", b"throttles", b"terraform"):
        assert text not in kept(memo).lower()


def test_sessions_notes_and_upkeep_go_to_their_projects(memo):
    api, web = repository(memo.root / "api"), repository(memo.root / "web")
    hook(memo, "session-start", session_id="first", cwd=str(api))  # before there is a project
    memo("note", "--here", DEPLOYS, cwd=api, env=in_claude("first"))
    memo("note", "--here", DOCKER, cwd=web)
    for session in ("second", "second", "third"):
        hook(memo, "session-start", session_id=session, cwd=str(api))
    memo("note", "--global", "The user likes tea.", cwd=api, env=in_claude("second"))
    memo("review", "--here", cwd=api, env=in_claude("third"))
    memo("pin", "api:0")
    hook(memo, "prompt", prompt=WHEN, cwd=str(api))
    stats = memo.json("stats", cwd=api)
    total = stats["total"]
    assert stats["project"] == "api" and sessions(total) == (3, 1)
    assert (total["notes_saved"], total["upkeep_calls"]) == (1, 1) and total["tokens"]["prompt"]
    everywhere = {
        each["project"]: each["total"] for each in memo.json("stats", "--all")["projects"]
    }
    assert everywhere["api"] == total
    assert sessions(everywhere[None]) == sessions(everywhere["web"]) == (0, 0)
    assert everywhere[None]["notes_saved"] == everywhere["web"]["notes_saved"] == 1


def test_a_note_without_a_session_goes_to_the_latest_in_its_project(direct):
    api, web = repository(direct.root / "api"), repository(direct.root / "web")
    for folder in (api, web):
        direct("note", "--here", f"about {folder.name}", cwd=folder)
        hook(direct, "session-start", session_id=folder.name, cwd=str(folder))
    direct("note", "--here", "by a person", cwd=web)
    direct("note", "--here", "by an agent", cwd=api, env={"GEMINI_CLI": "1"})
    assert sessions(direct.json("stats", cwd=api)["total"]) == (1, 0)
    assert sessions(direct.json("stats", cwd=web)["total"]) == (1, 1)


def test_mcp_sessions_are_told_apart_by_their_process(store):
    woken = [ok(store, "wake", voice="tools", caller=pid) for pid in ("71", "72", "73")]
    ok(store, "note", "one", voice="tools", caller="71")
    ok(store, "note", "two", voice="tools", caller="72")
    total = json.loads(ok(store, "stats", "--json"))["total"]
    assert sessions(total) == (3, 1) and total["tokens"]["wake"] == tokens("".join(woken))


def test_people_scripts_and_the_page_are_no_sessions(direct):
    direct.fill([DEPLOYS])
    direct("wake"), direct("search", "deploys"), direct("hook", "session-start")
    direct("view", env=in_claude("s")), direct("wake", "--json", env=in_claude("s"))
    assert direct("stats").startswith("Nothing has been counted yet.")
    assert direct.json("stats")["weeks"] == []


def test_weeks_add_up_and_a_session_counts_where_it_began(store):
    ok(store, "wake", today="2026-01-04", harness="pi long")
    ok(store, "note", "one", today="2026-01-05", harness="pi long")
    ok(store, "wake", today="2026-01-20", harness="pi short")
    stats = json.loads(ok(store, "stats", "--json", today="2026-01-21"))
    assert [(week["week"], *sessions(week), week["notes_saved"]) for week in stats["weeks"]] == [
        ("2025-12-29", 1, 0, 0),
        ("2026-01-05", 0, 0, 1),
        ("2026-01-12", 0, 0, 0),
        ("2026-01-19", 1, 1, 0),
    ]
    assert stats["total"]["tokens"]["wake"] == sum(w["tokens"]["wake"] for w in stats["weeks"])
    latest = ok(store, "stats", "--weeks", 1, today="2026-01-21")
    assert "2026-01-19" in latest and "2026-01-12" not in latest
    assert "Nothing was counted" in ok(store, "stats", today="2026-06-01")


@pytest.mark.parametrize("weeks", [0, 54])
def test_weeks_that_are_not_kept_are_refused(direct, weeks):
    assert "from 1 to 53" in direct.fails("stats", "--weeks", weeks)


def test_only_standing_notes_are_shown(direct):
    direct.fill([f"fact {word}" for word in ("amended", "retracted", "erased", "kept")])
    direct("recall", "fact", env=in_claude("s"))
    direct.fill(["unused and erased", "unused and retracted", "pinned", "unused"])
    direct("amend", 0, "the successor"), direct("pin", 6)
    for retracted, erased in ((1, 2), (5, 4)):
        direct("retract", retracted), direct("redact", erased, "--yes")
    stats = direct.json("stats")
    assert {e["line"]["text"] for e in stats["most_recalled"]} == {"the successor", "fact kept"}
    assert [line["text"] for line in stats["never_recalled"]] == ["unused"]
    assert stats["never_recalled_count"] == 1


def test_counts_follow_a_merge_and_go_with_a_removal(direct):
    for name in ("api", "web", "old"):
        folder = repository(direct.root / name)
        direct("note", "--here", f"about {name}", cwd=folder, env=in_claude(name))
        direct("recall", "about", cwd=folder, env=in_claude(name))
    direct("projects", "merge", "old", "api")
    stats = direct.json("stats", "--project", "api")
    assert (stats["total"]["sessions"], stats["total"]["notes_saved"]) == (2, 2)
    assert [(e["line"]["text"], e["times"]) for e in stats["most_recalled"]] == [("about api", 1)]
    direct("projects", "remove", "api", "--yes")
    assert len({line.split()[0] for line in kept(direct).splitlines()}) == 1
    assert [each["project"] for each in direct.json("stats", "--all")["projects"]] == ["web"]


def test_a_teams_notes_count_with_their_project(direct, tmp_path):
    remote = Remote(tmp_path / "api.git")
    remote.edit({"notes/a.txt": DEPLOYS})
    Member(direct, "Bob", remote).join()
    direct("recall", "deploys", "--project", "api", env=in_claude("s"))
    (recalled,) = direct.json("stats", "--project", "api")["most_recalled"]
    assert recalled["line"]["project"] == "api@team"
    direct("team", "leave", "--project", "api", "--yes")
    assert b"lookup" in kept(direct) and b"-team" not in kept(direct)


def test_a_failure_to_count_fails_no_call(memo):
    (memo.base / "cache").mkdir(exist_ok=True), (memo.base / "cache/stats-1").write_text("")
    assert memo("note", DEPLOYS, env=in_claude("s")).startswith("Saved as #0.")
    assert DEPLOYS in hook(memo, "session-start", session_id="s")
    assert memo("stats").startswith("Nothing has been counted yet.")
