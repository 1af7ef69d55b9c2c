"""macOS's flush, with its system calls stood in for."""

import errno
import os
from types import SimpleNamespace

import pytest

from optmemd.machine import disk

F_FULLFSYNC = 51


@pytest.fixture
def volume(monkeypatch):
    volume = SimpleNamespace(refusal=None, flushes=[])

    def fcntl(fd, command):
        assert command == F_FULLFSYNC
        if volume.refusal:
            raise OSError(volume.refusal, os.strerror(volume.refusal))
        volume.flushes.append("full")

    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(disk, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC=F_FULLFSYNC))
    monkeypatch.setattr(os, "fsync", lambda fd: volume.flushes.append("fsync"))
    return volume


def test_the_drives_cache_is_flushed_where_it_can_be(volume):
    disk.Disk().sync(0)
    assert volume.flushes == ["full"]


def test_a_published_file_and_its_name_are_both_flushed(volume, tmp_path):
    disk.Disk().publish(f"{tmp_path}/file", [b"text"])
    assert volume.flushes == ["full", "full"]


@pytest.mark.parametrize("refusal", [errno.ENOTSUP, errno.EINVAL, errno.ENOTTY, errno.ENODEV])
def test_a_volume_without_full_flushes_gets_fsync(volume, refusal):
    volume.refusal = refusal
    disk.Disk().sync(0)
    assert volume.flushes == ["fsync"]


@pytest.mark.parametrize("failure", [errno.EIO, errno.ENOSPC, errno.EDQUOT])
def test_a_failed_write_is_not_hidden_by_fsync(volume, failure):
    volume.refusal = failure
    with pytest.raises(OSError, match=os.strerror(failure)):
        disk.Disk().sync(0)
    assert volume.flushes == []
