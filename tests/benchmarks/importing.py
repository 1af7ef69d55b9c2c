"""Time and peak memory of an import, and of the same import again, at two sizes."""

import argparse
import json
import random
from contextlib import closing
from datetime import date, timedelta

from tests.benchmarks.harness import header, peak_mb_and_seconds, row, sentence
from tests.support.machine import Machine


def day(number):
    return date(2015, 1, 1) + timedelta(number // 40)


def dated_line(number, text):
    return f"{day(number)} {text}\n"


def diary(number, text):
    return (f"\n## {day(number)}\n\n" if number % 40 == 0 else "") + f"- {text}\n"


def table_row(number, text):
    return "date,text,project\n" * (number == 0) + f"{day(number)},{text},p{number % 10}\n"


def entity(number, text):
    fields = {"type": "entity", "name": f"e{number}", "entityType": "x", "observations": [text]}
    return json.dumps(fields) + "\n"


FILES = {"lines.txt": dated_line, "diary.md": diary, "table.csv": table_row, "mcp.jsonl": entity}


def measure(name, count):
    choose = random.Random(count)
    with closing(Machine("direct")) as machine:
        file = machine.init().root / name
        file.write_text("".join(FILES[name](n, sentence(choose)) for n in range(count)))
        peak, seconds = peak_mb_and_seconds(machine, "import", file)
        logs = list(machine.store.rglob("LOG.txt"))
        assert sum(log.read_bytes().count(b"\n") for log in logs) == count
        peak_again, seconds_again = peak_mb_and_seconds(machine, "import", file)
        assert sum(log.read_bytes().count(b"\n") for log in logs) == count
    row(name, count, seconds, peak, seconds_again, peak_again)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[25_000, 100_000])
    sizes = parser.parse_args().sizes
    header("File", "Items", "Seconds", "Peak MB", "Again, seconds", "Again, peak MB")
    for name in FILES:
        for size in sizes:
            measure(name, size)
