"""The makers' own harnesses, in homes that share one settings folder."""

import pytest

from tests.harnesses.test_real_harnesses import PERMISSIVE, runs_unrelated
from tests.harnesses.test_shared_folders import share
from tests.support.harnesses import Claude, Codex, Gemini, OpenCode, Pi, strings_in
from tests.support.machine import Machine


@pytest.fixture
def homes():
    """Outside /tmp, which the Codex sandbox may write anyway."""
    machines = [Machine("daemon", parent="/var/tmp") for _ in range(3)]
    yield machines
    for machine in machines:
        machine.close()


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini, OpenCode, Pi])
def test_each_home_has_its_own_memory_and_one_without_memo_is_unharmed(homes, model, kind):
    host, guest, bare = homes
    share(kind.name, *homes)
    on_host, in_guest, in_bare = (kind(machine, model) for machine in homes)
    if kind is Claude:
        on_host.write("settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
    guest.store = guest.root / "mounted"
    guest.log, guest.env["MEMORY_DIR"] = guest.store / "LOG.txt", str(guest.store)
    for name, machine in {"host": host, "guest": guest}.items():
        machine.init()("note", f"A fact of the {name}.")
        machine("setup", kind.name, "--no-meaning")

    def check(harness, own, other, note):
        requests = harness.play({"MAINTASK": [harness.shell(note)]})
        context = strings_in(requests[0].body)
        assert context.count(f"A fact of the {own}.") == 1 and f"of the {other}." not in context
        assert harness.machine.texts()[1:] == ["saved"]
        return context

    del guest.env["MEMORY_DIR"]  # the hooks know it
    assert "A fact of the guest." in in_guest.session()
    guest.env["MEMORY_DIR"] = str(guest.store)
    check(in_guest, "guest", "host", f"{guest.client} note --global 'saved'")
    guest.close()  # a harness's sandbox must bear the other home's paths, which do not exist
    context = check(on_host, "host", "guest", f"{host.client} note --global 'saved'")
    assert ("write out `~`" in context) == (kind is Codex)

    assert runs_unrelated(in_bare, PERMISSIVE.get(kind, ()))
    context = strings_in(model.requests[-1].body)
    assert "A fact of the" not in context and "did not answer" not in context
    assert not bare.base.exists()
