"""What servers and programs really send back."""

import json

import pytest

from optmemd.machine.settings import Settings
from optmemd.summarizer.calls import model_from
from optmemd.summarizer.grounding import Rejected
from optmemd.summarizer.model import ModelError
from tests.support.model import chat


def endpoint(model, backend, **more):
    values = {"backend": backend, "url": model.url, "model": "m", **more}
    return model_from(Settings({f"summarizer.{key}": value for key, value in values.items()}))


def message(content, stop="end_turn"):
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return 200, {}, {"content": parts, "stop_reason": stop}


both = pytest.mark.parametrize(("backend", "reply"), [("openai", chat), ("anthropic", message)])


@both
@pytest.mark.parametrize(
    "reason", ["content_filter", "model_context_window_exceeded", "pause_turn", "a_new_reason"]
)
async def test_an_unfinished_answer_is_refused(model, backend, reply, reason):
    model.script(reply("Uploads over 8", reason))
    with pytest.raises(Rejected, match=reason):
        await endpoint(model, backend).complete("prompt")


@pytest.mark.parametrize("reason", [None, "STOP", "eos"])
async def test_servers_name_a_natural_end_in_several_ways(model, reason):
    model.script(chat("whole", reason))
    assert await endpoint(model, "openai").complete("prompt") == "whole"


@both
async def test_of_a_list_of_parts_the_text_is_read(model, backend, reply):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    parts = [thought, {"type": "text", "text": "one "}, {"type": "text", "text": "line"}]
    model.script(reply(parts), reply({"text": "an object"}), reply([{"type": "text", "text": 5}]))
    asked = endpoint(model, backend)
    assert await asked.complete("prompt") == "one line"
    for _ in range(2):
        with pytest.raises(ModelError, match="is not a"):
            await asked.complete("prompt")


async def test_low_effort_is_asked_for_where_the_model_takes_it(model):
    model.script((400, {}, {"error": {"message": "effort is not supported"}}), message("line"))
    assert await endpoint(model, "anthropic").complete("prompt") == "line"
    efforts = [request.body.get("output_config") for request in model.requests]
    assert efforts == [{"effort": "low"}, None]


@both
@pytest.mark.parametrize(
    ("settings", "most_taken", "limits"),
    [
        ({}, 99_999, [1024, 8192]),
        ({}, 4096, [1024, 8192, 1024]),
        ({"max_tokens": 60}, 99_999, [60, 60]),
    ],
)
async def test_the_limit_grows_after_a_cut_unless_the_user_or_server_forbids(
    model, backend, reply, settings, most_taken, limits
):
    too_many = 400, {}, {"error": {"message": "beyond the context"}}
    model.answer = lambda asked: too_many if asked.body["max_tokens"] > most_taken else reply("ok")
    model.script(reply("", {"openai": "length", "anthropic": "max_tokens"}[backend]))
    asked = endpoint(model, backend, **settings)
    with pytest.raises(Rejected, match="cut off"):
        await asked.complete("prompt")
    assert await asked.complete("prompt") == "ok"
    assert [request.body["max_tokens"] for request in model.requests] == limits


def claude_printing(home, printed):
    program = home / ".local/bin/claude"
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(f"#!/bin/sh\necho '{json.dumps(printed)}'\n")
    program.chmod(0o700)
    return model_from(Settings({"summarizer.command": "claude"}))


async def test_claudes_result_is_found_alone_or_among_its_verbose_messages(scratch_home):
    result = {"type": "result", "is_error": False, "result": "line", "stop_reason": "end_turn"}
    for printed in result, [{"type": "system"}, {"type": "assistant"}, result]:
        assert await claude_printing(scratch_home, printed).complete("prompt") == "line"
    with pytest.raises(ModelError, match="Not logged in"):
        failure = result | {"is_error": True, "result": "Not logged in"}
        await claude_printing(scratch_home, [failure]).complete("prompt")
    with pytest.raises(Rejected, match="refusal"):
        await claude_printing(scratch_home, result | {"stop_reason": "refusal"}).complete("prompt")
    with pytest.raises(ModelError, match="no result"):
        await claude_printing(scratch_home, [{"type": "system"}]).complete("prompt")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('model_provider = "local', "cannot be read"),
        ('profile = "missing"', "cannot be read"),
        ('cli_auth_credentials_store = "keyring"', "keyring"),
    ],
)
async def test_codex_is_not_run_without_the_users_provider_or_login(scratch_home, config, cause):
    for name, text in {".local/bin/codex": "#!/bin/sh\n", ".codex/config.toml": config}.items():
        (scratch_home / name).parent.mkdir(parents=True)
        (scratch_home / name).write_text(text)
        (scratch_home / name).chmod(0o700)
    with pytest.raises(ModelError, match=cause):
        await model_from(Settings({"summarizer.command": "codex"})).complete("prompt")
