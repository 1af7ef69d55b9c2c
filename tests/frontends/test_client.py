import ast
import sys
from pathlib import Path

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

import optmem_client

pytestmark = pytest.mark.processes

values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=20) | st.dictionaries(st.text(), inner, max_size=20),
)


@given(values)
def test_the_library_reads_what_the_client_packs(value):
    assert msgpack.unpackb(optmem_client.pack(value)) == value


@given(values)
def test_the_client_reads_what_the_library_packs(value):
    packed = msgpack.packb(value)
    assert optmem_client.unpack(packed + b"trailing") == (value, len(packed))


def test_every_width_of_every_form():
    for size in (0, 15, 16, 31, 32, 127, 128, 255, 256, 65535, 65536):
        forms = [size, -size, size**4 // 2, "x" * size, b"x" * size, [0] * size]
        for value in [*forms, dict.fromkeys(map(str, range(size)))]:
            assert optmem_client.unpack(msgpack.packb(value))[0] == value


def test_the_client_is_stdlib_source_for_old_pythons(direct):
    for path in (direct.client, Path(optmem_client.__file__)):
        module = ast.parse(path.read_text(), feature_version=(3, 9))
        imports = [node for node in module.body if isinstance(node, ast.Import)]
        assert imports and {node.names[0].name for node in imports} <= sys.stdlib_module_names


def test_a_client_without_its_package_says_what_to_do(direct):
    direct.client.write_text(direct.client.read_text().replace("sys.path +=", "_ ="))
    assert "Install it again" in direct.fails("wake")


@pytest.mark.parametrize("name", optmem_client.HARNESSES)
def test_two_sessions_in_one_folder_are_two_callers_without_proc(name, monkeypatch):
    def without_proc(pid):
        raise FileNotFoundError

    monkeypatch.setattr(optmem_client, "is_one_command_shell", without_proc)
    signs, session, *_ = optmem_client.HARNESSES[name]
    for session_id in "one", "two":
        variables = dict.fromkeys(signs, "1") | {session: session_id, "PWD": "/work"}
        monkeypatch.setattr(optmem_client, "variable", lambda key, got=variables: got.get(key, ""))
        assert optmem_client.caller() == session_id
