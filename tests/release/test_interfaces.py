"""Programs written against the release keep working. It runs beside today's code to tell."""

import json
import re
import shutil

from tests.release.compare import assert_keeps
from tests.support.machine import BIN, REPOSITORY, memory_lines
from tests.support.pairs import LONG

MARKERS = re.compile(
    r"^(?:No memory at |Found|## Memory|No memories yet\.|You are awake\.|Not awake yet\. Run: "
    r"|Your memory, part \d+ of \d+|Saved as #\d+\.|Compress memories #\d+-\d+|Run: "
    r"|\d+ compressions? remain|\d+-\d+ saved\.|Nothing left to compress\.|Forgot "
    r"|\d+ match(?:es)?\.|No match\.|Newest \d+ of \d+ matches\.|Imported \d+ memories"
    r"|Retracted #\d+\.|Pinned #\d+\.|Unpinned #\d+\.|Redacted #\d+|No damage|No conflicts\.)"
    r"|Too long|one line|at most \d+ bytes|already settled|Wrong block|not compressed yet"
    r"|beyond the memory|\[pinned\]$|\[retracted\]$|\[replaced by #\d+\]$|It replaces #\d+\."
    r"|Your memory is OptMem",
    re.M,
)
HISTORY = "".join(f"2026-01-01 fact {number} {LONG}\n" for number in range(7))
SESSION = [
    ["wake"],
    ["init"],
    ["wake"],
    ["import", "-"],
    ["settings", "naps=eager"],
    ["note", f"the port is 5432 {LONG}"],
    ["note", "x" * 281],
    ["note", "two\nlines"],
    ["nap"],
    ["nap", "0-1", "first", "2-3", "second"],
    ["nap", "0-1", "again"],
    ["nap", "16-17", "too early"],
    ["nap", "--batch"],
    ["zoom", "0-7"],
    ["zoom", "16-17"],
    ["forget", "2-3"],
    ["pin", "3"],
    ["config", "PART_CHARS=700"],
    ["wake"],
    ["wake", "3", "8"],
    ["wake", "--bytes", "2000"],
    ["hook", "session-start"],
    # The wakes come first, since today's leave out what is withdrawn.
    ["amend", "7", "the port is 6543"],
    ["retract", "1"],
    ["show", "7"],
    ["unpin", "3"],
    ["recall", "fact"],
    ["recall", "6543"],
    ["recall", "absent"],
    ["search", "port", "-n", "3", "--since", "2020", "--until", "2099"],
    ["redact", "4", "--yes"],
    ["index", "--rebuild"],
    ["check", "--repair"],
    ["view", "--output", "page.html"],
    ["sync", "init", "folder", "--encrypt", "--key-file", "key"],
    ["sync", "join", "folder", "--key-file", "key", "--dry-run"],
    ["sync", "now"],
    ["sync", "status"],
    ["conflicts"],
    ["status"],
    ["sync", "off"],
    ["setup", "claude", "--dry-run"],
    ["doctor"],
]


def side_by_side(new_machine, release, *flags):
    machines = new_machine(), new_machine(program=release)
    for argv in SESSION:
        today, released = (machine.run(*argv, *flags, stdin=HISTORY) for machine in machines)
        assert today.returncode == released.returncode, (argv, today.stderr)
        yield argv, today, released


def test_every_marker_and_memory_line_is_where_it_was(new_machine, release):
    for argv, today, released in side_by_side(new_machine, release):
        for ours, theirs in (today.stdout, released.stdout), (today.stderr, released.stderr):
            assert MARKERS.findall(ours) == MARKERS.findall(theirs), argv
            assert memory_lines(ours) == memory_lines(theirs), argv


def test_every_json_field_is_still_there(new_machine, release):
    for argv, today, released in side_by_side(new_machine, release, "--json"):
        if released.stdout:
            ours, theirs = json.loads(today.stdout), json.loads(released.stdout)
            assert_keeps(ours, theirs, same_values=False, path=" ".join(argv))


def test_every_command_and_flag_is_still_there(new_machine, release, direct):
    released = new_machine(program=release)
    names = re.findall(r"^  (\S+(?: [a-z-]+)?)  ", released("--help"), re.M)
    assert len(names) > 35
    for group in {name.split()[0] for name in names}:
        usage = direct(group, "--help")
        for line in re.findall(r"^usage: memo (.*)", released(group, "--help"), re.M):
            name = re.match(r"[a-z-]+(?: [a-z-]+)?", line)[0]
            (ours,) = re.findall(rf"^usage: memo {name}\b.*", usage, re.M)
            assert all(flag in ours for flag in re.findall(r"\[-[\w-]+", line)), line


def test_the_released_client_is_served_by_todays_daemon(served, release):
    pid = served.daemon_pid()
    served.client.unlink()
    served.program = release
    assert served("note", "from the old client").startswith("Saved as #0.")
    assert served("amend", 0, "-", stdin="corrected\n").startswith("Saved as #1.")
    assert served("wake").endswith("corrected\nYou are awake.\n")
    assert "corrected" in served("search", "corrected") and served.daemon_pid() == pid


def test_todays_client_replaces_the_released_daemon(new_machine, release):
    machine = new_machine("daemon", program=release).init()
    machine("note", "before the upgrade")
    before = machine.json("status")
    machine.daemon_pid()
    machine.spawn([BIN / "memo", "init"]).communicate()
    assert machine("note", "after it").startswith("Saved as #1.")
    after = machine.json("status")
    assert after["mode"] == "daemon" and after["pid"] != before["pid"]


def test_the_released_launcher_runs_todays_installation(new_machine, release):
    """An upgrade in place replaces the packages, and leaves ~/.optmem/memo as it was."""
    machine = new_machine("daemon", program=release).init()
    source, upgraded = release.parents[2] / "source", machine.root / "upgraded"
    for package in ("optmemd", "client"):
        shutil.copytree(REPOSITORY / package, upgraded / package)
    launcher = machine.client.read_text().replace(str(source), str(upgraded))
    machine.client.write_text(launcher.replace(str(release.parent), str(BIN)))
    assert machine("note", "saved").startswith("Saved as #0.") and machine.daemon_pid()
    assert machine("export").endswith(" saved\n")
