import pytest

from tests.support.teams import Member, Remote

VPN = "Staging deploys need the office VPN, or they hang for ten minutes."
NO_VPN = "Staging deploys go through the bastion host, and need no VPN."
RATES = "Exchange rates are cached for one hour in src/rates.py."


@pytest.fixture
def remote(tmp_path):
    return Remote(tmp_path / "api.git")


@pytest.fixture
def new_member(new_machine, remote, alone):
    def make(name, *clone_options, mode="direct", remote=remote):
        return Member(new_machine(mode).init(), name, remote, *clone_options)

    return make


@pytest.fixture
def ada(new_member):
    return new_member("Ada")


@pytest.fixture
def team(ada, new_member):
    """Ada has shared two notes, and Bob has joined."""
    ada.share(VPN, RATES)
    (bob := new_member("Bob")).join()
    return ada, bob
