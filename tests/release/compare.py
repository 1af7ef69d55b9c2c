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
