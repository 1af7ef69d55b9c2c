import subprocess
import sys

import pytest

from optmemd.retrieval.embedding.profiles import BUILT_IN
from tests.support.hub import Hub
from tests.support.machine import model_hub_variables

_DOWNLOAD = """
from optmemd.retrieval.embedding import files, profiles
for name in profiles.BUILT_IN:
    files.model_files(name, download=True)
"""


@pytest.fixture(scope="session")
def real_home(tmp_path_factory):
    """A home to which both built-in models have been downloaded, from Hugging Face."""
    pytest.importorskip("onnx")
    home = tmp_path_factory.mktemp("models")
    env = model_hub_variables() | {"HOME": str(home)}
    subprocess.run([sys.executable, "-c", _DOWNLOAD], env=env, check=True)
    return home


@pytest.fixture(scope="session")
def real_folders(real_home):
    """By the model's name."""
    snapshots = {path.name: path for path in real_home.glob(".optmem/cache/models/*/snapshots/*")}
    return {name: snapshots[model.revision] for name, model in BUILT_IN.items()}


@pytest.fixture
def hub(real_folders):
    """Has the built-in models."""
    server = Hub()
    for name, model in BUILT_IN.items():
        server.files |= {(name, file): real_folders[name] / file for file in model.sha256}
    yield server
    server.close()
