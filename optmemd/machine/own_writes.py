"""Tells listeners in this process of its writes to a store.

A watch cannot. macOS reports a write only when the file is closed, and a memory keeps its files
open.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Listener = Callable[[str], object]  # is given the file's path, on the writer's thread

_listeners: list[Listener] = []


def announce(path: str) -> None:
    for listener in _listeners.copy():
        listener(path)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
