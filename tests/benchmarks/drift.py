"""How well notes are marked after a year of a real repository's history.

Give it clones of the repositories that tests/data/drift has notes for, each in a folder of that
name. They are only read.
"""

import argparse
import io
import re
import subprocess
import tarfile
from datetime import date, timedelta
from pathlib import Path

from tests.benchmarks.harness import header, row
from tests.support.machine import REPOSITORY, Machine
from tests.support.repositories import git

NAMED = re.compile(r"\{([^}=]+)(?:=([^}]+))?\}")  # {as written}, or {as written=the thing's name}


def read(repository, *arguments):
    return subprocess.check_output(["git", "-C", repository, *arguments])


class Tree:
    """A commit's paths and words, from its archive. It shares no code with what is measured."""

    def __init__(self, repository, commit):
        self.paths, self.code = set(), ""
        with tarfile.open(fileobj=io.BytesIO(read(repository, "archive", commit))) as archive:
            for member in archive:
                self.paths.add(member.name)
                if member.isfile() and not member.name.endswith((".md", ".rst")):
                    self.code += archive.extractfile(member).read().decode("latin-1") + "\n"

    def has_path_ending_in(self, name):
        return any(f"/{path}".endswith(f"/{name}") for path in self.paths)

    def has_word(self, name):
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.code))


def is_gone(name, old, new):
    if name in old.paths:
        return name not in new.paths
    if old.has_path_ending_in(name):
        return not new.has_path_ending_in(name)
    return old.has_word(name) and not new.has_word(name)


def marked(machine, source, first, last, day, texts, with_commit):
    """Writes the notes at the first commit, and tells which are marked at the last."""
    checkout = machine.root / "checkout"
    git(machine.root, "clone", "--shared", "--no-checkout", source, checkout)
    git(checkout, "checkout", "-B", "measured", first)
    if with_commit:
        for text in texts:
            machine("note", "--here", "--", text, cwd=checkout)
    else:
        (dated := machine.root / "notes.txt").write_text("".join(f"{day} {t}\n" for t in texts))
        machine("import", "--here", dated, cwd=checkout)
    git(checkout, "merge", "--ff-only", last)
    machine("review", "--here", cwd=checkout)  # waits for git, as the daemon would
    shown = machine("log", "--here", cwd=checkout).splitlines()
    lines = [line.split(" ", 2)[2] for line in shown if line.startswith("#")]
    assert len(lines) == len(texts)
    return [line.removeprefix(text) for line, text in zip(lines, texts, strict=True)]


def measure(source, is_verbose):
    first, *notes = (REPOSITORY / f"tests/data/drift/{source.name}.txt").read_text().splitlines()
    day = date.fromisoformat(read(source, "log", "-1", "--format=%cs", first).decode().strip())
    until = f"--until={day + timedelta(365)} 23:59:59 +0000"
    last = read(source, "rev-list", "-1", "--first-parent", until, "HEAD").decode().strip()
    old, new = Tree(source, first), Tree(source, last)
    names = [[(name or shown).rstrip("/") for shown, name in NAMED.findall(n)] for n in notes]
    stale = [any(is_gone(name, old, new) for name in each) for each in names]
    texts = [NAMED.sub(r"\1", note) for note in notes]
    for with_commit in True, False:
        machine = Machine("direct").init()
        try:
            marks = marked(machine, source, first, last, day, texts, with_commit)
        finally:
            machine.close()
        found = sum(bool(mark) for mark, is_stale in zip(marks, stale, strict=True) if is_stale)
        wrong = sum(map(bool, marks)) - found
        known = "commit" if with_commit else "date"
        counts = f"{found} of {sum(stale)}", f"{wrong} of {len(notes) - sum(stale)}"
        row(source.name, f"{first[:7]} to {last[:7]}", known, *counts)
        for text, mark, is_stale in zip(texts, marks, stale, strict=True):
            if is_verbose and (mark or is_stale):
                print("   ", "right" if bool(mark) == is_stale else "WRONG", text + mark)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--verbose", action="store_true", help="print the stale and marked notes")
    options = parser.parse_args()
    header("Repository", "Commits", "Known of a note", "Stale notes marked", "Others marked")
    for source in options.repositories:
        measure(source, options.verbose)


if __name__ == "__main__":
    main()
