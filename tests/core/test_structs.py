import copy
import pickle

import pytest

from optmemd.core.structs import Struct


class Span(Struct):
    first: int
    size: int = 1
    name: str = ""

    @property
    def end(self):
        return self.first + self.size


def test_a_struct_is_a_tuple_with_names_defaults_and_methods():
    span = Span(4, name="x")
    assert span == (4, 1, "x") == Span(name="x", first=4) and span.end == 5
    assert span._replace(size=2) == Span(4, 2, "x") and span._replace(first=0).end == 1
    assert span._asdict() == {"first": 4, "size": 1, "name": "x"}
    assert repr(span) == "Span(first=4, size=1, name='x')"
    assert repr(copy.deepcopy(span)) == repr(pickle.loads(pickle.dumps(span))) == repr(span)
    for name in ("first", "other"):
        with pytest.raises(AttributeError):
            setattr(span, name, 0)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Span(),
        lambda: Span(size=2),
        lambda: Span(1, 2, "x", 4),
        lambda: Span(1, first=2),
        lambda: Span(1, other=2),
        lambda: Span(1)._replace(other=2),
    ],
)
def test_wrong_fields_are_refused(misuse):
    with pytest.raises(TypeError, match="Span takes first, size, name"):
        misuse()
