"""Two daemons, and two real Syncthing instances that talk on loopback only."""

import shutil
import socket
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.inprocess import summaries_of
from tests.support.machine import wait_until
from tests.support.pairs import LONG
from tests.sync.test_projects import SECRET, holding, names, problems, start

SYNCTHING = shutil.which("syncthing")
OFF = "globalAnnounce localAnnounce relays nat crashReporting"


class Syncthing:
    def __init__(self, machine):
        self.machine, self.home, self.folder = machine, machine.root / "st", machine.root / "shared"
        (self.folder / ".stfolder").mkdir(parents=True)
        version = subprocess.check_output([SYNCTHING, "--version"], env=machine.env)
        flags = ["--no-default-folder", "--skip-port-probing"]
        flags = flags if b" v1." in version else ["--no-port-probing"]
        generate = [SYNCTHING, "generate", "--home", self.home, *flags]
        subprocess.run(generate, env=machine.env, check=True, capture_output=True)
        self.config = ElementTree.parse(self.home / "config.xml")
        self.id = self.config.find("device").get("id")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"

    def pair_with(self, peer):
        options = {f"{name}Enabled": "false" for name in OFF.split()} | {
            "startBrowser": "false",
            "urAccepted": "-1",
            "autoUpgradeIntervalH": "0",
            "stunKeepaliveStartS": "0",
            "reconnectionIntervalS": "5",
            "listenAddress": self.address,
        }
        for name, value in options.items():
            self.config.find(f"options/{name}").text = value
        self.config.find("gui").set("enabled", "false")
        device = f'<device id="{peer.id}"><address>{peer.address}</address></device>'
        folder = (
            f'<folder id="m" path="{self.folder}" type="sendreceive" fsWatcherEnabled="true" '
            f'fsWatcherDelayS="1" rescanIntervalS="5"><device id="{self.id}"/>'
            f'<device id="{peer.id}"/><maxConflicts>10</maxConflicts></folder>'
        )
        self.config.getroot().extend(map(ElementTree.fromstring, (device, folder)))
        self.config.write(self.home / "config.xml")

    def start(self):
        flags = ["--no-browser", "--no-restart", "--no-upgrade"]
        self.process = self.machine.spawn(
            [SYNCTHING, "serve", "--home", self.home, *flags],
            env={"STMONITORED": "yes"},  # one process, so that its id is enough to stop it
            stdout=subprocess.DEVNULL,
        )

    def stop(self):
        self.process.terminate()
        self.process.wait(30)


@pytest.mark.skipif(not SYNCTHING, reason="Syncthing is not installed")
def test_offline_writes_and_a_conflict_through_syncthing(new_machine):
    first, second = machines = [new_machine("daemon").init() for _ in range(2)]
    ours, theirs = map(Syncthing, machines)
    ours.pair_with(theirs), theirs.pair_with(ours)
    first.fill(f"shared {number} {LONG}" for number in range(2))
    first("sync", "init", ours.folder, "--plain")
    ours.start(), theirs.start()
    wait_until((theirs.folder / "optmem-sync.json").exists, 90)
    second("sync", "join", theirs.folder)
    wait_until(lambda: len(second.texts()) == 2, 90)

    theirs.stop()
    for machine in machines:
        start(machine, "api", f"{SECRET} of {machine.root.name}")
    for machine, name in zip(machines, "ab", strict=True):
        machine("nap", "0-1", f"as {name} sees it")
        for number in range(10):
            machine("note", f"offline {name}{number} {LONG}")
    theirs.start()
    wait_until(lambda: all(len(m.texts()) == 22 and m.json("conflicts") for m in machines), 90)
    assert sorted(first.texts()) == sorted(second.texts()) and first.texts() != second.texts()
    assert summaries_of(first.store) == summaries_of(second.store)

    wait_until(lambda: all(m.json("projects")[0]["notes"] == 2 for m in machines), 90)

    second("resolve", "0-1", "as both see it"), second("projects", "remove", "api", "--yes")
    wait_until(lambda: summaries_of(first.store) == {"0-1": "as both see it"}, 90)
    wait_until(lambda: not any(ours.folder.glob("projects-1/*.seg")) and not names(first), 90)
    wait_until(lambda: not problems(second), 90)
    assert first.json("status")["conflicts"] == 0 and not holding(SECRET, first.store / "projects")
    assert not list(ours.folder.rglob("*sync-conflict*"))
