"""A mistake in the settings must never be why notes are sent."""

import pytest

from optmemd.machine.settings import load_settings
from tests.support.inprocess import ok

WORKING = '[summarizer]\ncommand = "claude"\n'


def write(home, settings, variables=""):
    (home / ".optmem").mkdir()
    (home / ".optmem/settings.toml").write_text(settings)
    (home / ".optmem/environment.toml").write_text(variables)


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        (WORKING + 'backend = "Off"', ""),
        (WORKING + "backend = false", ""),
        (WORKING + "backend = off", ""),
        (WORKING + "enabled = false", ""),
        (WORKING + 'daily_calls = "0"', ""),
        (WORKING + 'backend = "Off"\n[search]\nsemantic = 1', ""),
        (WORKING + "[summariser]\nenabled = false", ""),
        (WORKING + '[search]\nbackend = "off"', ""),
        ('backend = "off"\n' + WORKING, ""),
        (WORKING + "env.HTTPS_PROXY = 1", ""),
        (WORKING, '[summarizer.env]\nANTHROPIC_BASE_URL = "http://gateway'),
        (WORKING, "[summarizer.env]\nCLAUDE_CODE_USE_BEDROCK = 1"),
        (WORKING, "version = 2"),
    ],
)
def test_a_mistake_stops_the_summarizer_and_status_names_it(
    scratch_home, store, settings, variables
):
    write(scratch_home, settings, variables)
    assert load_settings().summarizer_backend is None
    assert ok(store, "note", "still saved") == "Saved as #0.\n"
    assert ".toml" in ok(store, "status")


@pytest.mark.parametrize("mistake", ["[search]\nsemantik = true", "[search]\nmodel = 5"])
def test_a_mistake_elsewhere_does_not(scratch_home, mistake):
    write(scratch_home, WORKING + mistake)
    assert load_settings().problem and load_settings().summarizer_backend == "command"
