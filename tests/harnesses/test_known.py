"""What is particular to one harness and needs no real one, and harnesses that we do not know."""

import json

import pytest

from optmemd.harnesses.guard import is_plain_call
from tests.harnesses.test_uninstall import write

MEMO = "~/.optmem/memo"


@pytest.mark.parametrize(
    ("script", "is_plain"),
    [
        (f"{MEMO} pins", True),
        (f"""{MEMO} note --here 'it'"'"'s `id` and $5; "a" > b' --when 'x; y'""", True),
        (f'{MEMO} search "two words" -n 5', True),
        (f"{MEMO} notes", False),
        (f"{MEMO} note 'a' > b", False),
        (f"{MEMO} note 'a'; ls", False),
        (f"{MEMO} note a\nls", False),
        (f'{MEMO} note "$(ls)"', False),
        (f"{MEMO} note \\'; ls; \\'", False),
        (f"{MEMO} note 'open", False),
        (f"{MEMO} note '{'x' * 16_000}'", False),
        (f"MEMORY_DIR=x {MEMO} note a", False),
    ],
    ids=lambda value: str(value)[15:50],
)
def test_only_a_plain_call_is_permitted(script, is_plain):
    assert (
        is_plain_call(script, [f"{MEMO} {name}" for name in ("note", "pins", "search")]) == is_plain
    )


def test_cursors_hooks_answer_events_of_its_documented_shapes(direct):
    by_hand = {"command": f"{MEMO} hook session-start --reply cursor"}
    earlier = {"version": 1, "hooks": {"sessionStart": [by_hand]}}
    write(direct, {".cursor/hooks.json": json.dumps(earlier)})
    assert "has never been run" in direct("setup", "cursor")
    hooks = json.loads((direct.home / ".cursor/hooks.json").read_text())["hooks"]

    def context(name, conversation, **fields):
        (entry,) = hooks[name]
        event = {"conversation_id": conversation, "workspace_roots": [str(direct.root)], **fields}
        (direct.root / "event").write_text(json.dumps(event | {"hook_event_name": name}))
        reply = direct.shell(f"({entry['command']}) < {direct.root / 'event'}").stdout
        return reply and json.loads(reply)["additional_context"]

    note = "ImportError libzmq.so.5 cannot open shared object file: install libzmq5 with apt."
    direct("note", note)
    assert note in context("sessionStart", "woken")
    result = {"exitCode": 1, "stdout": "ImportError: libzmq.so.5: cannot open shared object file"}
    failure = {
        "tool_name": "Shell",
        "tool_input": {"command": "make"},
        "tool_output": json.dumps(result),
    }
    assert context("postToolUse", "woken", **failure) == ""
    assert note in context("postToolUse", "another", **failure)


def test_setup_names_the_harnesses_that_it_cannot_set_up(direct):
    (programs := direct.root / "bin").mkdir()
    direct.env["PATH"] = str(programs)
    (programs / "crush").touch(0o755)
    (direct.home / ".config/zed").mkdir(parents=True)
    assert "For Crush, Zed, paste the block that `memo init` prints" in direct.fails("setup")
    (direct.home / ".qwen").mkdir()
    assert "Found but cannot set up: Crush, Zed. For each, paste" in direct("setup")
    assert "Crush" not in direct("setup", "qwen")
    assert "memo init" in direct.fails("setup", "cline")
