"""What an agent's sandbox does to a command, done for real in a child process."""

import ctypes
import errno
import os
import platform
import struct
import sys

import pytest

_SYSCALLS = {"x86_64": {"socket": 41, "connect": 42}, "aarch64": {"socket": 198, "connect": 203}}
_SET_NO_NEW_PRIVS, _SET_SECCOMP, _CAPBSET_DROP = 38, 22, 24
_DAC_READ_SEARCH = 2
_DAC_OVERRIDE = 1

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def _prctl(*arguments):
    assert ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, [*arguments, 0, 0, 0][:5])) == 0


def denying(syscall):
    """A preexec_fn that makes one system call fail with EPERM."""

    def install():
        program = [
            (0x20, 0, 0, 0),  # load the call's number
            (0x15, 0, 1, _SYSCALLS[platform.machine()][syscall]),
            (0x06, 0, 0, 0x00050000 | errno.EPERM),
            (0x06, 0, 0, 0x7FFF0000),  # allow
        ]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *op) for op in program))
        header = ctypes.create_string_buffer(struct.pack("HP", 4, ctypes.addressof(code)))
        _prctl(_SET_NO_NEW_PRIVS, 1)
        _prctl(_SET_SECCOMP, 2, ctypes.addressof(header))

    return install


def obeying_file_modes():
    """A preexec_fn under which even root cannot write a read-only folder."""
    if os.getuid() == 0:
        _prctl(_CAPBSET_DROP, _DAC_OVERRIDE)


def set_writable(folder, writable):
    for path in [folder, *folder.rglob("*")]:
        mode = path.stat().st_mode
        path.chmod(mode | 0o200 if writable else mode & ~0o222)


def reading_by_file_modes():
    """A preexec_fn under which even root cannot read a file whose mode forbids it."""
    obeying_file_modes()
    if os.getuid() == 0:
        _prctl(_CAPBSET_DROP, _DAC_READ_SEARCH)
