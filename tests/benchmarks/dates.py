"""What going by date costs a direct wake: in date order, after a join, and without the index."""

from datetime import date, timedelta

from optmemd.core.records import NOTE_WIDTH
from tests.benchmarks.harness import bench, header, medians, row

DAYS = 3650


def spread_dates(log, count, stretches):
    """Each stretch of the log runs through the same ten years."""
    days = [str(date(2015, 1, 1) + timedelta(day)).encode() for day in range(DAYS)]
    with log.open("r+b", buffering=0) as file:
        for number in range(count):
            file.seek(number * NOTE_WIDTH + len(str(number)) + 2)
            file.write(days[number * stretches * DAYS // count % DAYS])


def measure(benchmark, count, name, stretches):
    machine = benchmark.machine(count, "direct")
    spread_dates(machine.log, count, stretches)

    def without_index():
        (machine.store / ".dates").unlink(missing_ok=True)
        return benchmark.ours(machine, "wake", direct=True)

    times = medians(
        benchmark.options.runs,
        original=lambda: benchmark.original(machine, "wake"),
        direct=lambda: benchmark.ours(machine, "wake", direct=True),
        without_index=without_index,
    )
    row(count, name, *times.values(), times["direct"] / times["original"])


if __name__ == "__main__":
    with bench(__doc__, [1_000_000]) as benchmark:
        header("Notes", "Log", "Original ms", "Direct ms", "No index ms", "Direct / original")
        for size in benchmark.options.sizes:
            measure(benchmark, size, "In date order", 1)
            measure(benchmark, size, "Two machines, joined", 2)
