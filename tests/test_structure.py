"""Rules about the source that neither mypy nor import-linter can see."""

import ast
import inspect
import re
from graphlib import TopologicalSorter
from typing import get_args, get_origin, get_type_hints

import grimp
import pytest

from optmemd.commands.arguments import parse
from optmemd.commands.notes.note import NoteCall
from optmemd.commands.table import COMMANDS
from optmemd.core import results
from optmemd.state.schema import MIGRATIONS
from tests.support.machine import REPOSITORY


def command_line(name, usage):
    """Gives a value for everything in the usage."""
    words = (word.strip("[].") for word in usage.split())
    values = (w if w.startswith("-") else "0-1" if w == "BLOCK" else "1" for w in words)
    return [*name.split(), *values]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_loads_and_its_usage_matches_its_parameters(name):
    command = COMMANDS[name]
    function = NoteCall if name == "note" else command.function
    signature = inspect.signature(function)
    hints = get_type_hints(function, localns=vars(results))
    inspect.signature(command.renderer).bind("result", "wording")
    everything = parse(command_line(name, command.usage)).arguments
    assert everything.keys() == set(list(signature.parameters)[1:])
    for parameter, value in everything.items():
        hint = hints[parameter]
        assert type(value) in (hint, get_origin(hint), *get_args(hint)), parameter
    required = re.sub(r"\[.*?\]", "", command.usage)
    signature.bind("context", **parse(command_line(name, required)).arguments)


def test_only_the_state_package_has_sql_on_the_state():
    tables = "|".join(re.findall(r"CREATE TABLE (\w+)", "".join(MIGRATIONS)))
    on_a_table = re.compile(rf"\b(FROM|INTO|UPDATE|JOIN|TABLE) ({tables})\b")
    package, with_sql, with_sqlite, with_queries = REPOSITORY / "optmemd", set(), set(), set()
    for path in package.rglob("*.py"):
        name, source = str(path.relative_to(package)), path.read_text()
        texts = [node.value for node in ast.walk(ast.parse(source)) if type(node) is ast.Constant]
        if any(on_a_table.search(str(text)) for text in texts):
            with_sql.add(name)
        if re.search(r'sqlite3\.connect\((?!":memory:")', source):
            with_sqlite.add(name)
        if re.search(r"state\.(rows|value|execute|execute_many|_connection)\b|\._db\b", source):
            with_queries.add(name)

    def outside(names):
        assert any(name.startswith("state/") for name in names)
        return {name for name in names if not name.startswith("state/")}

    # The search indexes are other files, and have a table `meta` of their own.
    assert outside(with_sql) == {"retrieval/index/log_index.py", "retrieval/index/words.py"}
    assert outside(with_sqlite) == {
        "projects/checkout/history.py",
        "retrieval/index/log_index.py",
        "importers/input/databases.py",
    }  # other tools'
    assert outside(with_queries) == set()


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("optmemd", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
