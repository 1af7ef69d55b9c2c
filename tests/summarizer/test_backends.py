import json
import os
import socket

import httpx
import pytest

from tests.support.machine import wait_until
from tests.support.model import chat
from tests.support.pairs import contents

KEY = "key-for-the-test-server"
GOOD = "Uploads on staging work: the nginx body limit is 50 MB."


@pytest.fixture
def openai(direct, model):
    direct("settings", f"summarizer.url={model.url}", "summarizer.model=small")
    return direct


def test_openai_parameters_adapt_to_the_server(openai, model):
    model.script(
        (400, {}, {"error": {"message": "Use 'max_completion_tokens' instead."}}),
        (400, {}, {"error": {"message": "Unknown reasoning_effort"}}),
        (429, {"retry-after-ms": "5"}, {}),
        chat(None, finish="length"),
        chat(f"<think>9 MB?</think>{GOOD}"),
    )
    assert GOOD in openai("summarize", "--test")
    first, last = model.requests[0], model.requests[-1]
    assert first.path == "/v1/chat/completions" and "max_tokens" in first.body
    assert last.body.keys() == {"model", "messages", "max_completion_tokens"}
    assert "cut off" in last.prompt


def test_anthropic(openai, model):
    key_file = openai.root / "key"
    key_file.write_text(KEY + "\r\n")
    key_file.chmod(0o644)
    openai("settings", "summarizer.backend=anthropic", f"summarizer.key_file={key_file}")
    assert "chmod 600" in openai.fails("summarize", "--test")
    key_file.chmod(0o600)
    content = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": GOOD}]
    model.script(
        (529, {"retry-after": "0"}, {"type": "error", "error": {"message": "Overloaded"}}),
        (200, {}, {"content": content, "stop_reason": "max_tokens"}),
        (200, {}, {"content": content, "stop_reason": "end_turn"}),
        (429, {}, {"type": "error", "error": {"message": "Spend cap reached"}}),
    )
    assert GOOD in openai("summarize", "--test")
    request = model.requests[-1]
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert request.body.keys() == {"model", "messages", "max_tokens", "output_config"}
    assert request.headers["anthropic-version"]
    assert "Spend cap" in openai.fails("summarize", "--test") and len(model.requests) == 4


@pytest.mark.parametrize(("status", "code"), [(401, ""), (403, ""), (429, "insufficient_quota")])
def test_a_lasting_refusal_is_not_retried_and_shows_no_key(openai, model, status, code):
    openai("settings", "summarizer.key_env=MODEL_KEY")
    assert "MODEL_KEY is not set" in openai.fails("summarize", "--test")
    model.script((status, {}, {"error": {"message": f"Bad: {KEY}", "code": code}}))
    message = openai.fails("summarize", "--test", env={"MODEL_KEY": KEY})
    assert [request.headers["authorization"] for request in model.requests] == [f"Bearer {KEY}"]
    assert str(status) in message and KEY not in message + openai("status")
    assert KEY.encode() not in b"".join(contents(openai.home).values())


def test_a_key_cannot_be_put_where_it_would_be_shown(direct):
    for setting in (f"key_env={KEY}", f"key_file={KEY}", f"url=https://me:{KEY}@host/v1"):
        assert KEY not in direct.fails("settings", f"summarizer.{setting}")
    assert "URL" in direct.fails("settings", "summarizer.url=http://[::1:11434/v1")
    assert "No summarizer is set" in direct.fails("summarize")


@pytest.mark.skipif(
    "OPTMEM_LLAMA_MODEL" not in os.environ,
    reason="set OPTMEM_LLAMA_SERVER to llama-server and OPTMEM_LLAMA_MODEL to a GGUF file",
)
def test_a_real_llama_server(direct):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [os.environ["OPTMEM_LLAMA_SERVER"], "-m", os.environ["OPTMEM_LLAMA_MODEL"]]
    with open(os.devnull, "wb") as null:
        direct.spawn([*command, "--port", str(port), "--threads", "1"], stdout=null, stderr=null)

    def is_ready():
        try:
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    wait_until(is_ready, 60)
    settings = f"url=http://127.0.0.1:{port}/v1", "model=local", "max_tokens=60"
    direct("settings", "naps=eager", *(f"summarizer.{setting}" for setting in settings))
    direct.fill(["Uploads over 8 MB fail on staging.", "Raised the limit; uploads work again."])
    result = json.loads(direct.run("summarize", "--json").stdout)
    summarizer = direct.json("status")["summarizer"]
    print(result, summarizer, direct("zoom", "0-3"))
    # Every call is answered and understood. A tiny model's lines may all be rightly refused.
    assert 1 <= summarizer["calls_today"] <= 3 and not summarizer["halted"]
    assert result["settled"] == 1 or (summarizer["calls_today"], result["pending"]) == (3, 1)
