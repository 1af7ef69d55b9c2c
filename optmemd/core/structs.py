"""The base of the named tuples that direct mode loads. Other modules use `typing.NamedTuple`.

`typing`, with the `re` and `enum` that it imports and its checks of each annotation, would add
half to a direct call.
"""

from collections import namedtuple

__all__ = ["Struct"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple as Struct
else:

    class _AsNamedTuple(type):
        def __new__(cls, name, bases, body):
            if not bases:  # Struct itself
                return super().__new__(cls, name, bases, body)
            # Since Python 3.14, only a finished class may be able to tell its annotations.
            fields = body.get("__annotations__") or type(name, (), body).__annotations__
            defaults = [body[field] for field in fields if field in body]
            struct = namedtuple(name, fields, defaults=defaults)
            for member in body.keys() - fields:
                setattr(struct, member, body[member])
            return struct

    class Struct(metaclass=_AsNamedTuple):
        """A subclass is a `namedtuple` of its annotated fields, with its defaults and methods."""
