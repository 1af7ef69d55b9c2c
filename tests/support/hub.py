"""A Hugging Face hub on loopback, which serves the files that it is given."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MAIN = "1" * 40


class Hub(ThreadingHTTPServer):
    """`files[repository, name]` is bytes, a path, or the status with which to fail."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests = {}, []
        self.is_open = threading.Event()  # while it is cleared, requests wait
        self.is_open.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def asked_for(self, repository):
        return {(revision, name) for each, revision, name in self.requests if each == repository}

    def handle_error(self, *_):
        pass  # the client hung up

    def close(self):
        self.is_open.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        repository, is_file, rest = self.path[1:].partition("/resolve/")
        revision, _, name = rest.partition("/")
        if is_file:
            self.server.requests.append((repository, revision, name))
            self.server.is_open.wait()
        found = self.server.files.get((repository, name), 404)
        status, body = (found, b"") if isinstance(found, int) else (200, found)
        body = body if isinstance(body, bytes) else body.read_bytes()
        self.send_response(status)
        self.send_header("X-Repo-Commit", MAIN if revision == "main" else revision)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound")
        elif status != 200:
            self.send_header("Retry-After", "0")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
