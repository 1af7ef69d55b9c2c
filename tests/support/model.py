"""A scripted model server on loopback, and what a model would send each harness."""

import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


def faithful(prompt):
    """The first words of each source: a poor summary that invents nothing."""
    sources = re.findall(r"^  #\S+ (?:\d{4}-\d\d-\d\d )?(.*)", prompt, re.M)
    return " ".join(dict.fromkeys(word for text in sources for word in text.split()[:2]))[:200]


def chat(content, finish="stop"):
    return 200, {}, {"choices": [{"message": {"content": content}, "finish_reason": finish}]}


class ModelServer(ThreadingHTTPServer):
    """`answer(request)` gives a status, headers, and a body that is bytes or JSON."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.answer = lambda request: chat(faithful(request.prompt))
        self.release = threading.Event()  # for answers that hang
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def script(self, *answers):
        """These in turn, and then as before."""
        remaining, then = list(answers), self.answer
        self.answer = lambda request: remaining.pop(0) if remaining else then(request)

    def hold_answers(self):
        then = self.answer
        self.answer = lambda request: self.release.wait() and then(request)

    def handle_error(self, *_):
        pass  # the client hung up

    def close(self):
        self.release.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = body["messages"][-1]["content"] if "messages" in body else None
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body, prompt=prompt)
        self.server.requests.append(request)
        status, headers, content = self.server.answer(request)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"content-length": str(len(content)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def program(name):
    """The path of a real harness. Skips the test without one."""
    variable = f"OPTMEM_{name.upper()}"
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to the program; see .ci/install-harnesses")
    return os.environ[variable]


def events(*items):
    stream = "".join(f"event: {item['type']}\ndata: {json.dumps(item)}\n\n" for item in items)
    return 200, {"content-type": "text/event-stream"}, stream.encode()


def _new_id(prefix):
    return f"{prefix}_{os.urandom(6).hex()}"


def claude_says(text="done"):
    """Anthropic's Messages API, which OpenCode and pi speak too."""
    return _message({"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")


def claude_calls(tool, /, **arguments):
    block = {"type": "tool_use", "id": _new_id("toolu"), "name": tool, "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    return _message(block, delta, "tool_use")


def _message(block, delta, stop_reason):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "m"}
    return events(
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    )


def claude_variables(model):
    return {
        "ANTHROPIC_BASE_URL": model.url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def codex_says(text="done"):
    content = [{"type": "output_text", "text": text}]
    return _response({"type": "message", "role": "assistant", "content": content})


def codex_calls(tool, /, namespace=None, **arguments):
    item = {"type": "function_call", "name": tool, "call_id": _new_id("call")}
    if namespace:
        item["namespace"] = namespace
    return _response(item | {"arguments": json.dumps(arguments)})


def codex_runs(javascript):
    item = {"type": "custom_tool_call", "name": "exec", "call_id": _new_id("call")}
    return _response(item | {"input": javascript})


def with_full_context(answer):
    """An answer of `claude_calls` or `codex_calls`, as if it had taken a million tokens."""
    status, headers, stream = answer
    usage = {"input_tokens": 1_000_000, "output_tokens": 1, "total_tokens": 1_000_001}
    stream = stream.replace(b'"input_tokens": 1,', b'"input_tokens": 1000000,')
    with_usage = json.dumps({"id": "r", "usage": usage}).encode()
    return status, headers, stream.replace(b'{"id": "r"}', with_usage)


def _response(item):
    return events(
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    )


def configure_codex(machine, model, top="", tables=""):
    """`top` holds more top-level keys, and `tables` more tables."""
    (machine.home / ".codex").mkdir(exist_ok=True)
    (machine.home / ".codex/config.toml").write_text(
        'model = "scripted"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
        f"{top}\n"
        "[analytics]\nenabled = false\n"
        "[features]\nplugins = false\napps = false\n"
        '[model_providers.scripted]\nname = "s"\n'
        f'base_url = "{model.url}"\nwire_api = "responses"\n'
        f"{tables}"
    )


def gemini_says(text="done"):
    return _candidate({"text": text})


def gemini_calls(tool, /, **arguments):
    return _candidate({"functionCall": {"name": tool, "args": arguments}})


def _candidate(part):
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    stream = f"data: {json.dumps({'candidates': [candidate]})}\n\n"
    return 200, {"content-type": "text/event-stream"}, stream.encode()
