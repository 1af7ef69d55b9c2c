"""Time and peak memory of memo learn on generated transcripts, of which one is a quarter of all."""

import argparse
import random
import re
from contextlib import chdir, closing
from itertools import cycle

from tests.benchmarks.harness import header, peak_mb_and_seconds, row, sentence
from tests.support.machine import Machine
from tests.support.repositories import repository
from tests.support.transcripts import WRITERS, write_session

_TURN_BYTES, _SESSION_BYTES = 52_000, 4_000_000


def turns(choose, size):
    files = ["\n".join(sentence(choose) for _ in range(40)) for _ in range(8)]
    for number in range(size // _TURN_BYTES):
        is_telling = number % 10 == 0
        yield {"user": ("No, never use " if is_telling else "Add ") + sentence(choose)}
        for name, text in enumerate(files):
            yield {"read": f"src/{name}.py", "content": text}
        error = "Permission denied" if is_telling else "AssertionError"
        yield {
            "command": "make test",
            "output": f"{files[0]}\n{error}: {sentence(choose)}",
            "exit": 1,
        }
        yield {"agent": sentence(choose)}
        yield {"edit": "src/1.py", "content": files[1][:2000]}
        yield {"command": "make test", "output": files[2][:1000], "exit": 0}
        yield {"agent": ". ".join(sentence(choose) for _ in range(5))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    total, choose = parser.parse_args().megabytes * 1_000_000, random.Random(1)
    with closing(Machine("direct", parent="/var/tmp")) as machine, closing(Machine()) as empty:
        folder = repository(machine.init().root / "api")
        sizes = [total // 4] + [_SESSION_BYTES] * (3 * total // 4 // _SESSION_BYTES)
        paths = {
            write_session(harness, machine.home, folder, "2026-03-04", turns(choose, size))
            for harness, size in zip(cycle(WRITERS), sizes)
        }
        print(f"{len(sizes)} sessions, {sum(path.stat().st_size for path in paths):,} bytes")
        header("learn", "Peak MB", "Seconds")
        with chdir(folder):
            row("With no transcripts", *peak_mb_and_seconds(empty.init(), "learn"))
            row("The first batch", *peak_mb_and_seconds(machine, "learn"))
            after = re.search(r"--after (\w+)\n", machine("learn", cwd=folder))[1]
            row("The next", *peak_mb_and_seconds(machine, "learn", "--after", after))
        print(machine("learn", "--list", cwd=folder))


if __name__ == "__main__":
    main()
