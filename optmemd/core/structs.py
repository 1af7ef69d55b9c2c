"""The base of the named tuples that direct mode loads. Other modules use `typing.NamedTuple`.

That imports `typing`, `re` and `enum`, and compiles a constructor for each class, which together
would add half to a direct call.
"""

from operator import itemgetter

__all__ = ["Struct"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple as Struct
else:

    class _WithFields(type):
        def __new__(cls, name, bases, body):
            struct = super().__new__(cls, name, bases, {**body, "__slots__": ()})
            struct._fields = tuple(struct.__annotations__)
            struct._field_defaults = {
                field: body[field] for field in struct._fields if field in body
            }
            for position, field in enumerate(struct._fields):
                setattr(struct, field, property(itemgetter(position)))
            return struct

    class Struct(tuple, metaclass=_WithFields):
        """A tuple whose items are named by the annotations of its class."""

        def __new__(cls, *values, **named):
            if named or len(values) != len(cls._fields):
                rest, given = cls._fields[len(values) :], cls._field_defaults | named
                values += tuple([given[field] for field in rest if field in given])
                if len(values) != len(cls._fields) or named.keys() - rest:
                    raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}")
            return tuple.__new__(cls, values)

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, **changes):
            values = list(map(changes.pop, self._fields, self))
            return type(self)(*values, **changes)  # a change that is left names no field

        def __getnewargs__(self):  # for copy and pickle
            return tuple(self)

        def __repr__(self):
            fields = (f"{field}={value!r}" for field, value in self._asdict().items())
            return f"{type(self).__name__}({', '.join(fields)})"
