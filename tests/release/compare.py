"""What a program written against the release may rely on."""


def assert_keeps(today, released, same_values=True, path="result"):
    """Every released field is still there with its type. Fields may be added."""
    if released is None and not same_values:
        return
    assert type(today) is type(released), path
    if isinstance(released, dict):
        for name, value in released.items():
            assert name in today, f"{path}.{name}"
            assert_keeps(today[name], value, same_values, f"{path}.{name}")
    elif isinstance(released, list):
        assert len(today) == len(released) if same_values else today or not released, path
        for position, (ours, theirs) in enumerate(zip(today, released, strict=False)):
            assert_keeps(ours, theirs, same_values, f"{path}[{position}]")
    elif same_values:
        assert today == released, path


def assert_reads_alike(argv, today, released):
    """Like `assert_keeps`. But a wake lacks withdrawn notes, and splits blocks in their room."""
    if argv[0] == "wake":
        marks = {"retracted", "replaced_by", "redacted"}
        standing = [line for line in released["lines"] if marks.isdisjoint(line)]
        kept = [line for line in standing if _name(line) in map(_name, today["lines"])]
        halves = [line for line in today["lines"] if _name(line) not in map(_name, kept)]
        split = [line for line in standing if line not in kept]
        assert _notes(halves) == _notes(split) and len(halves) >= 2 * len(split), argv
        today = today | {"lines": [line for line in today["lines"] if line not in halves]}
        released = released | {"lines": kept}
    assert_keeps(today, released, path=" ".join(argv))


def _name(line):
    return line.get("project"), line["first"], line["last"]


def _notes(lines):
    return [(name, n) for name, first, last in map(_name, lines) for n in range(first, last + 1)]
