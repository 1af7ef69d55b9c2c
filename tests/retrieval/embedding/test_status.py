"""The status knows where the markers of the extra leave ONNX Runtime out."""

import os
import runpy
from types import SimpleNamespace

import pytest

from optmemd.retrieval.embedding import status
from tests.support.machine import REPOSITORY

WHEELS = runpy.run_path(str(REPOSITORY / ".ci/mac-wheels"))


@pytest.mark.parametrize(("processor", "macos", "python", "has_meaning"), WHEELS["MACS"])
def test_no_mac_is_told_to_install_what_it_cannot(
    monkeypatch, processor, macos, python, has_meaning
):
    system = SimpleNamespace(machine=processor, release=f"{WHEELS['DARWIN'][macos]}.6.0")
    version = tuple(map(int, python.split(".")))
    monkeypatch.setattr(os, "uname", lambda: system)
    monkeypatch.setattr(status, "sys", SimpleNamespace(platform="darwin", version_info=version))
    monkeypatch.setattr(status, "has_libraries", lambda: False)
    assert ("Add it with" in status.without_libraries()) == has_meaning
