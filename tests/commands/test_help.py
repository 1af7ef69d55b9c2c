import re

from optmemd.commands.table import COMMANDS


def test_the_overview_starts_with_the_daily_commands_and_lists_all(direct):
    names = re.findall(r"^  (\S+(?: [a-z-]+)?)  ", direct("--help"), re.M)
    assert names[:5] == ["wake", "note", "search", "amend", "view"]
    assert sorted(names) == sorted(COMMANDS)


def test_each_command_explains_each_of_its_flags(direct):
    for name in COMMANDS:
        usage, *rest = direct(*name.split(), "--help").split("\nusage:")[0].splitlines()
        explained = [line.split()[0] for line in rest if line.startswith("  -")]
        assert explained == re.findall(r"\[(-[\w-]+)", usage), name
