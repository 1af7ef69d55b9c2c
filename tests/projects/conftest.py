import pytest

from tests.support.repositories import repository


@pytest.fixture
def api(tmp_path):
    return repository(tmp_path / "ledger-api", "git@example.com:acme/ledger-api.git")


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", "https://example.com/other/shop")
