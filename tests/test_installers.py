"""From arriving to leaving, in each of the README's ways to install. Part of the wider check."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.installation import copy_checkout, pip_command
from tests.support.machine import REPOSITORY, is_running, model_hub_variables, wait_until

TOOLS = os.environ.get("OPTMEM_INSTALLERS")

pytestmark = [
    pytest.mark.processes,
    pytest.mark.skipif(not TOOLS, reason="set OPTMEM_INSTALLERS to a folder with pipx and uv"),
]


def documented(way):
    """The commands that install and upgrade, without the large extra."""
    install = upgrade = pip_command()
    if way != "plain":
        install = re.search(rf"^{way} .*", (REPOSITORY / "README.md").read_text(), re.M)[0]
        upgrade = re.search(rf"`({way} .*?init)`", (REPOSITORY / "docs/install.md").read_text())[1]
    return [command.replace("[semantic,mcp,serve]", "") for command in (install, upgrade)]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("way", ["plain", "pipx", "uv"])
def test_from_arriving_to_leaving(new_machine, way):
    machine = new_machine("daemon")
    (tools := machine.root / "tools").mkdir()
    (tools / "python3").symlink_to(f"{sys.base_prefix}/bin/python3")
    for tool in "pipx", "uv":
        (tools / tool).symlink_to(f"{TOOLS}/{tool}")
    machine.env |= model_hub_variables()
    machine.env |= {name: os.environ[name] for name in os.environ if re.match("PIP_|UV_", name)}
    machine.env["PATH"] = f"{machine.home}/.local/bin:{tools}:/usr/bin:/bin"
    checkout = copy_checkout(machine.root / "checkout")
    install, upgrade = documented(way)

    def shell(script, cwd=machine.home, stdin=""):
        options = {"env": machine.env, "cwd": cwd, "input": stdin, "text": True}
        done = subprocess.run(script, shell=True, capture_output=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def the_hook_brings_the_note():
        (entry,) = json.loads(settings.read_text())["hooks"]["UserPromptSubmit"]
        event = json.dumps({"prompt": "deploy this to staging"})
        return "VPN" in shell(entry["hooks"][0]["command"], stdin=event)

    (settings := machine.home / ".claude/settings.json").parent.mkdir()
    settings.write_text("{}")
    assert f"memo is on your PATH, as {machine.home}/.local/bin/memo." in shell(install, checkout)
    shell("memo setup --no-meaning && memo note 'Staging deploys need the VPN.'")
    assert the_hook_brings_the_note()
    shell(re.search("Add it with (.*)", shell("! memo mcp 2>&1"))[1])
    shell("memo mcp")

    old_daemon = machine.daemon_pid()
    client = checkout / "client/optmem_client/__init__.py"
    client.write_text(re.sub('RELEASE = ".*"', 'RELEASE = "99.0.0"', client.read_text()))
    shell(upgrade, checkout)
    shutil.rmtree(checkout)
    assert shell("memo --version; ~/.optmem/memo --version") == "optmemd 99.0.0\n" * 2
    assert the_hook_brings_the_note()
    assert (daemon := machine.daemon_pid()) != old_daemon
    shell("memo doctor")

    shell(re.search("package too, run: (.*)", shell("memo uninstall"))[1])
    wait_until(lambda: not is_running(daemon))
    assert list(settings.parent.iterdir()) == [settings] and settings.read_text() == "{}"
    assert not list(machine.home.glob(".local/bin/*")) and not machine.client.exists()
    assert not [path for path in machine.home.rglob("bin/memo") if ".cache" not in path.parts]
    assert machine.texts() == ["Staging deploys need the VPN."]
