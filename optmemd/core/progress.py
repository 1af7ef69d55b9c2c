"""How long work reports on itself, without knowing who watches."""

from collections.abc import Callable

Advance = Callable[[int], object]  # called with each amount done


def unwatched(done: int) -> None:
    pass
