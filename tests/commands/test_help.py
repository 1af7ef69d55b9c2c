import re

from optmemd.commands.table import COMMANDS


def test_the_first_help_fits_a_screen_and_names_real_commands(direct):
    lines = direct("--help").splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80 and "memo help --all" in lines[-1]
    names = re.findall(r"^  (\w+)  ", "\n".join(lines), re.M)
    assert len(names) == 12 and set(names) < set(COMMANDS)


def test_the_overview_starts_with_the_daily_commands_and_lists_all(direct):
    names = re.findall(r"^  (\S+(?: [a-z-]+)?)  ", direct("help", "--all"), re.M)
    assert names[:5] == ["wake", "note", "search", "amend", "view"]
    assert sorted(names) == sorted(COMMANDS)


def test_each_command_explains_each_of_its_flags(direct):
    for name in COMMANDS:
        usage, *rest = direct(*name.split(), "--help").split("\nusage:")[0].splitlines()
        explained = [line.split()[0] for line in rest if line.startswith("  -")]
        assert explained == re.findall(r"\[(-[\w-]+)", usage), name
