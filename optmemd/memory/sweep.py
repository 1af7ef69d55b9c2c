"""Finds the notes of one memory that its store has erased. Each write does so, if need be."""

from contextlib import suppress

from optmemd.machine import paths
from optmemd.machine.disk import signature
from optmemd.memory.memory import Memory
from optmemd.store.erased import read_erased


def is_swept(memory: Memory, basis: str) -> bool:
    with suppress(OSError), open(f"{memory.path}/.swept", "rb", buffering=0) as hint:
        return hint.read() == basis.encode()
    return False


def set_swept(memory: Memory, basis: str) -> None:
    """A hint: without it, the log is only read once more."""
    with suppress(OSError):
        fd = memory.disk.open_for_writing(f"{memory.path}/.swept")
        with open(fd, "wb") as hint:
            hint.truncate()
            hint.write(basis.encode())


def erasures_now(memory: Memory) -> str:
    """Changes with each erasure in the store."""
    return str(signature(paths.erased(memory.store_root)))


def basis_of_sweep(memory: Memory, erasures: str) -> str:
    """Our own writes let no erased text in. Another program's, or a restore, starts an epoch."""
    return f"1 {erasures} {memory.store.epochs().log}"


def notes_to_erase(memory: Memory) -> list[int]:
    erased, redacted = read_erased(memory.store_root), memory.corrections.redacted
    records = memory.log.file.records(0, memory.log.count)
    # Not by `body_of`, whose checks would double the time under the lock.
    bodies = ((n, record[record.find(b" ") + 1 :].rstrip()) for n, record in records)
    return [n for n, body in bodies if erased.holds(body) and n not in redacted]
