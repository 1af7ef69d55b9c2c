"""A scripted model server on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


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
