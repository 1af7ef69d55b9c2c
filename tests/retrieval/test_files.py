"""Which notes a file brings: by a glob, and by its names."""

import json
import os
from unicodedata import normalize

import pytest

from optmemd.retrieval.hooks.names import names_of
from tests.support.machine import memory_lines
from tests.support.repositories import git, repository

INVOICE = '''"""This module provides totals, and the function calculates them."""
MAX_LINES = 40
logger = make()


class Ledger:
    def post(self):
        result = other_helper()

    def run(self): ...


async def apply_discount(order): ...
'''


def brought(machine, path, folder):
    event = {"tool_name": "Read", "tool_input": {"file_path": str(path)}, "cwd": str(folder)}
    output = machine("hook", "tool", "--reply", "text", stdin=json.dumps(event))
    return [line.split(" ", 2)[2] for line in memory_lines(output)]


def test_a_glob_counts_from_the_root_of_any_checkout(direct):
    top, other = repository(direct.root / "api"), repository(direct.root / "shop")
    git(top, "worktree", "add", worktree := direct.root / "branch")
    (worktree / "db").mkdir()
    globs = ["db/*.sql", "*.{tf,hcl}", "infra/", "web/**/[id].tsx", "./Makefile", "~/.ssh/config"]
    for number, glob in enumerate(globs):
        direct("note", "--here", f"rule {number}", "--file", glob, cwd=top)
    for path, number in {
        top / "db/a.sql": 0,
        worktree / "db/a.sql": 0,
        "a.sql": 0,
        top / "a/b/c.hcl": 1,
        top / "infra/a/b": 2,
        top / "web/[id].tsx": 3,
        top / "web/a/b/[id].tsx": 3,
        top / "Makefile": 4,
        direct.home / ".ssh/config": 5,
    }.items():
        assert brought(direct, path, worktree / "db") == [f"rule {number}"], path
    for path in ("db/old/a.sql", "vendor/db/a.sql", "a/Makefile", other / "db/a.sql", "/x/a.tf"):
        assert brought(direct, path, top) == [], path


def test_a_glob_holds_for_what_stands_and_without_a_repository(memo):
    (folder := memo.root / "plain").mkdir()
    memo("note", "old", "--file", "db/*.sql"), memo("amend", 0, "new")
    assert brought(memo, "db/a.sql", folder) == ["new"]
    assert "Files: db/*.sql" in memo("why")
    memo("retract", 1)
    assert brought(memo, "db/a.sql", folder) == []


def test_a_file_brings_the_notes_with_its_names_and_not_those_with_common_words(direct):
    top = repository(direct.root / "shop")
    (path := top / "src/billing/invoice.py").parent.mkdir(parents=True)
    path.write_text(INVOICE)
    about = [
        "MAX_LINES is what the printer takes.",
        "Only the Ledger may write entries.",
        "Call cart.apply_discount() after tax.",
        "billing.invoice is frozen until May.",
        "Everything in billing is kept in cents.",
    ]
    others = [
        "Always run the tests, and post the result in src.",
        "billing.tax and web/invoice are Sam's.",
        "The bank provides a file, and calculates fees.",
        "other_helper is slow, and so is the logger.",
        "apply_discounts is something else.",
    ]
    direct.fill([*about, *others])
    assert brought(direct, path, top) == about
    direct.fill(f"Meeting {number} was on billing." for number in range(12))
    assert brought(direct, path, top) == about[:-1]


def test_several_notes_may_name_a_file(direct):
    direct.fill(f"{name} has rule {n}." for name in ("fx.py", "index.ts") for n in range(4))
    assert len(brought(direct, "/a/fx.py", "/")) == 4 and not brought(direct, "/a/index.ts", "/")


@pytest.mark.parametrize(
    "line",
    [
        "func (s *Server) netPay(a int) error {",
        "type netPay struct {",
        "pub(crate) async fn netPay<T>(a: T) {",
        "export const netPay = (a) => {",
        "export default class netPay extends Base {",
        "    public static List<Row> netPay(int a) throws Oops {",
        "  async netPay(a: number): Promise<void> {",
        "static int *netPay(void) {",
        "  def self.netPay",
        "netPay: int = 3",
        "CREATE TABLE netPay (",
    ],
)
def test_a_definition_is_known_in_any_language(tmp_path, line):
    (tmp_path / "a").write_text(f"{line}\n    total = otherCall(a);\n    if (isReady) {{\n")
    assert names_of(str(tmp_path / "a"), "a").defined == ["netPay"]


def test_no_file_holds_the_hook_up(direct):
    direct("note", "See api/throttles.py")
    os.mkfifo(direct.root / "pipe")
    (direct.root / "wide").write_text((" " * 200 + "a(" * 19 + "\n") * 9000)
    for path in ("pipe", "wide", "/dev/zero", "a/" * 4000 + "api/throttles.py", "a\0b"):
        assert brought(direct, path, direct.root) == []
    assert brought(direct, "a/" * 1500 + "b.py", direct.root) == []


@pytest.mark.parametrize(("typed", "on_disk"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_name_fits_however_its_accents_are_encoded(direct, typed, on_disk):
    top = repository(direct.root / "api")
    named = normalize(typed, "résumé_export.py needs a locale.")
    direct("note", named), direct("note", "bound", "--file", normalize(typed, "データ/*.csv"))
    assert brought(direct, top / normalize(on_disk, "src/résumé_export.py"), top) == [named]
    assert brought(direct, top / normalize(on_disk, "データ/a.csv"), top) == ["bound"]
