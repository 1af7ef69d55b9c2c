"""The README's transcript is what the commands print."""

import re

from tests.support.machine import REPOSITORY


def undated(text):
    return re.sub(r"\d{4}-\d\d-\d\d", "DATE", text)


def test_the_transcript_is_real(served):
    served.env["PATH"] += f":{served.home}/.local/bin"
    transcript = re.search(r"```console\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.S)[1]
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", transcript, re.M)
    assert "hook prompt" in steps[-1][0] and "\n#0 " in steps[-1][1]
    for command, shown in steps:
        done = served.shell(f"cd && {command}")
        assert undated(done.stdout + done.stderr) == undated(shown)
