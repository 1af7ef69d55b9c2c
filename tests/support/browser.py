"""Chromium, and the server of `memo view --serve`."""

import json
import os
import re
import shutil
from http.client import HTTPConnection

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def launch(driver, home):
    flags = ["--disable-gpu", "--disable-quic", *["--no-sandbox"] * (os.getuid() == 0)]
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    return driver.chromium.launch(executable_path=CHROMIUM, args=flags, env=env)


class PageServer:
    """It ends with its machine."""

    def __init__(self, machine, *flags, env=None, cwd=None, opens=False):
        command = machine.command("view", "--serve", *flags, *["--no-open"] * (not opens))
        self.process = machine.spawn(command, env, cwd=cwd or machine.root, text=True)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.address = line.split()[-1]
        found = re.fullmatch(r"(http://127\.0\.0\.1:(\d+)/)#.*token=(.+)", self.address)
        self.base, self.port, self.token = found[1], int(found[2]), found[3]

    def request(self, path, body=None, **headers):
        """A header that is None is left out."""
        headers = {"authorization": f"Bearer {self.token}", **headers}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(
            "GET" if body is None else "POST", path, body, {k: v for k, v in headers.items() if v}
        )
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def read(self, screen):
        response = self.request(f"/api/1/{screen}")
        assert response.status == 200, response.text
        return json.loads(response.text)

    def act(self, name, *ids, memory="global", stamps=(), **fields):
        body = json.dumps({"name": name, "ids": list(map(str, ids)), "stamps": stamps, **fields})
        return self.request(f"/api/1/action?memory={memory}", body)
