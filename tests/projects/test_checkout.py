"""A project's notes are held against the caller's checkout, with real git."""

import json
import os
import re
import shutil
import subprocess
from datetime import date

import pytest

from optmemd.core.lines import DRIFT_BYTES
from optmemd.projects.checkout.names import identifiers_in, paths_in
from tests.support.machine import memory_lines, wait_until
from tests.support.repositories import git, repository

CODE = {
    "src/billing.py": "def round_half_even(cents):\n    return cents\n",
    "src/legacy/export.py": "class CsvExporter:\n    delimiter = ';'\n",
    "src/legacy/upload.py": "UPLOAD_RETRIES = 3\n",
    "src/rates.py": "".join(f"RATE_{number} = {number}\n" for number in range(20)),
    "Makefile": "all:\n",
}


def write(folder, files, commits=True):
    """None deletes a file."""
    for name, text in files.items():
        if text is None:
            git(folder, "rm", "-r", "--", name)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
    if commits:
        git(folder, "add", "-A")
        git(folder, "commit", "-m", ", ".join(files) or "move")


def move(folder, old, new):
    (folder / new).parent.mkdir(parents=True, exist_ok=True)
    git(folder, "mv", old, new)
    write(folder, {})


@pytest.fixture
def code(tmp_path):
    folder = repository(tmp_path / "api", "https://example.com/acme/api")
    git(folder, "branch", "-M", "main")
    write(folder, CODE)
    return folder


def note(memo, folder, *texts):
    for text in texts:
        memo("note", "--here", text, cwd=folder)


def marks(memo, folder):
    """What follows each note's text."""
    memo("review", "--here", cwd=folder)  # a busy machine must not cost a mark
    texts = [line["text"] for line in memo.json("log", "--here", cwd=folder)["lines"]]
    lines = memory_lines(memo("log", "--here", cwd=folder))
    return [line.partition(text)[2].strip() for line, text in zip(lines, texts, strict=True)]


def hook(memo, name, folder, **event):
    event = {"session_id": os.urandom(4).hex(), "cwd": str(folder), **event}
    return memo("hook", name, "--reply", "text", stdin=json.dumps(event))


def prompt(memo, folder, text):
    return hook(memo, "prompt", folder, hook_event_name="UserPromptSubmit", prompt=text)


def read_file(memo, folder, name):
    file = {"file_path": str(folder / name)}
    return hook(
        memo, "tool", folder, hook_event_name="PostToolUse", tool_name="Read", tool_input=file
    )


@pytest.mark.parametrize(
    "text, paths, identifiers",
    [
        ("See ./src/a_b.py:12, and (lib/).", ["src/a_b.py", "lib"], []),
        ("Run tests/t.py::test_it in /repo/web", ["tests/t.py", "web"], ["test_it"]),
        ("app/(shop)/[id]/page.tsx", ["app/(shop)/[id]/page.tsx"], []),
        ("Not https://x.org/a.py, /etc/hosts or ~/.netrc", [], []),
        ("Use `flush`, drain() or --dry-run, never Close", [], ["flush", "drain", "--dry-run"]),
        ("HTTPClient reads local_settings.py", ["local_settings.py"], ["HTTPClient"]),
        ("größe_berechnen ist langsam", [], ["größe_berechnen"]),
        ("設定はload_cfgが読む", [], ["load_cfg"]),
        ("见 docs/api设计.md", ["docs/api设计.md"], []),
    ],
)
def test_what_a_text_names(text, paths, identifiers):
    assert (paths_in(text, ("/repo",)), identifiers_in(text)) == (paths, identifiers)


def test_what_is_gone_or_renamed_is_marked_and_nothing_else(memo, code):
    expected = {
        "Exports are made in src/legacy/export.py.": "[gone: src/legacy/export.py]",
        "Nobody may touch src/legacy/ in December.": "[gone: src/legacy]",
        "upload.py is slow.": "[gone: upload.py]",
        f"The table is {code}/src/rates.py": "[now tax/tables/vat.py]",
        "Money goes through round_half_even.": "[gone: round_half_even]",
        "src/billing.py was only edited, and the Makefile not at all.": "",
        "UPLOAD_RETRIES only moved to another file.": "",
        "Keys are in secrets/prod.env, and parse_never_written reads them.": "",
    }
    note(memo, code, *expected)
    assert set(marks(memo, code)) == {""}
    write(code, {"src/billing.py": "UPLOAD_RETRIES = 5\n", "src/legacy": None})
    write(code, {"CHANGELOG.md": "Removed round_half_even."})
    move(code, "src/rates.py", "tax/rates.py")
    move(code, "tax/rates.py", "tax/tables/vat.py")
    (code / "src/legacy/__pycache__").mkdir(parents=True)
    (code / "src/legacy/__pycache__/export.pyc").touch()
    before = memo.backup()
    assert marks(memo, code) == marks(memo, code / "tax") == list(expected.values())
    assert memo.backup() == before and "[gone" not in before

    note(memo, code, "We dropped round_half_even for decimals.")
    assert marks(memo, code)[-1] == ""
    write(code, {"src/money.py": CODE["src/billing.py"]})
    assert marks(memo, code)[4] == ""
    write(code, {"src/money.py": "pass\n"})
    assert marks(memo, code)[4] == "[gone: round_half_even]"


def test_a_folder_follows_its_files_and_a_name_that_still_fits_is_left(direct, code):
    note(direct, code, "Old code is in src/legacy/.", "export.py needs a semicolon.")
    move(code, "src/legacy", "attic")
    assert marks(direct, code) == ["[now attic]", ""]


def test_a_note_with_only_a_date(direct, code):
    notes = f"{date.today()} CsvExporter is in src/legacy/export.py\n"
    direct("import", "--here", "-", stdin=notes, cwd=code)
    write(code, {"src/legacy": None})
    assert marks(direct, code) == ["[gone: src/legacy/export.py] [gone: CsvExporter]"]


def test_a_pull_of_commits_that_are_older_than_the_note(direct, code):
    git(code, "checkout", "-b", "upstream")
    git(code, "rm", "src/billing.py")
    old = {"PATH": "/usr/bin:/bin", "GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"}
    who = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    subprocess.run(["git", *who, "commit", "-qm", "old"], cwd=code, env=old, check=True)
    git(code, "checkout", "main")
    note(direct, code, "Money goes through round_half_even.")
    git(code, "merge", "upstream")
    assert marks(direct, code) == ["[gone: round_half_even]"]


def test_uncommitted_deletions_and_renames(direct, code):
    note(direct, code, "See src/billing.py.", "See src/rates.py.", "See src/legacy/upload.py.")
    assert marks(direct, code) == ["", "", ""]
    (code / "src/billing.py").unlink()
    git(code, "mv", "src/rates.py", "src/vat.py")
    git(code, "rm", "--cached", "src/legacy/upload.py")
    assert marks(direct, code) == ["[gone: src/billing.py]", "[now src/vat.py]", ""]
    assert "See src/rates.py." in read_file(direct, code, "src/vat.py")
    git(code, "reset", "--hard")
    git(code, "sparse-checkout", "set", "docs")
    assert not (code / "src").exists() and marks(direct, code) == ["", "", ""]


def test_each_checkout_has_its_own_answer(memo, code, tmp_path):
    note(memo, code, "CsvExporter needs a semicolon.", "See src/billing.py.")
    git(code, "worktree", "add", "-b", "cleanup", worktree := tmp_path / "cleanup")
    write(worktree, {"src/legacy": None, "src/billing.py": None, "src/new.py": "pass\n"})
    git(code, "pack-refs", "--all")
    assert marks(memo, worktree) == ["[gone: CsvExporter]", "[gone: src/billing.py]"]
    note(memo, code, "Cleanup will add src/new.py.")
    assert marks(memo, code) == ["", "", ""]
    assert "[gone" in memo("show", "api:0", cwd=worktree) and "[gone" not in memo("show", "api:0")
    git(worktree, "checkout", "--detach", "main")
    assert marks(memo, worktree) == ["", "", ""]


def test_a_shallow_clone_that_is_kept_shallow(direct, code, tmp_path):
    git(tmp_path, "clone", "--depth=1", f"file://{code}", shallow := tmp_path / "shallow")
    note(direct, shallow, "CsvExporter needs a semicolon.", "See src/rates.py.", "See Makefile.")
    write(code, {"src/legacy": None})
    move(code, "src/rates.py", "src/vat.py")
    git(shallow, "fetch", "--depth=1")
    git(shallow, "reset", "--hard", "origin/main")
    expected = ["[gone: CsvExporter]", "[now src/vat.py]", ""]
    assert marks(direct, shallow) == expected
    git(shallow, "fetch", "--unshallow")
    assert marks(direct, shallow) == expected


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_branch_is_named_until_its_work_is_here(direct, code, how):
    note(direct, code, "Written on main.")
    git(code, "checkout", "-b", "refunds")
    note(direct, code, "Written before the first commit.")
    write(code, {"src/refunds.py": "def refund():\n    return 1\n"})
    note(direct, code, "Written after it.")
    write(code, {"src/credit.py": "def credit():\n    return 2\n"})
    git(code, "checkout", "main")
    write(code, {"src/other.py": "OTHER = 1\n"})
    assert marks(direct, code) == ["", "[branch refunds]", "[branch refunds]"]
    git(code, "checkout", "refunds")
    assert marks(direct, code) == ["", "", ""]
    if how == "rebase":
        git(code, "rebase", "main")
    git(code, "checkout", "main")
    git(code, "merge", "--no-edit", *["--squash"] * (how == "squash"), "refunds")
    write(code, {"src/other.py": "OTHER = 2\n"})
    write(code, {"src/refunds.py": "REWRITTEN = 1\n"})
    assert marks(direct, code) == ["", "", ""]
    git(code, "branch", "-D", "refunds")
    assert marks(direct, code) == ["", "", ""]


def test_an_abandoned_branch_and_a_note_without_a_commit(direct, code, new_machine):
    git(code, "checkout", "-b", "spike")
    write(code, {"src/spike.py": "SPIKE = 1\n"})
    note(direct, code, "The spike caches in Redis.")
    commit = direct.json("show", "api:0")["origin"]["commit"]
    assert (code / ".git/refs/heads/spike").read_text().startswith(commit) and len(commit) == 12
    earlier = new_machine().init()
    earlier("import", "-", stdin=direct.backup().replace(commit, ""))
    git(code, "checkout", "main")
    assert "commit" not in earlier.json("show", "api:0")["origin"]
    assert marks(earlier, code) == ["[branch spike]"]
    git(code, "branch", "-D", "spike")
    assert marks(direct, code) == ["[branch spike]"]
    direct("move", "api:0", "--global")
    assert commit not in direct("export", "--json", "--global")


@pytest.mark.parametrize("how", ["amend", "fixup", "unseen", "other file"])
def test_work_that_was_rewritten_and_merged_is_here_without_its_branch(direct, code, how):
    git(code, "checkout", "-b", "feat")
    write(code, {"f.py": "wip\n"})
    note(direct, code, "Refunds take a day.")
    final = {"f.py": None, "g.py": "final\n"} if how == "other file" else {"f.py": "final\n"}
    write(code, final, commits=how != "amend")
    if how == "amend":
        git(code, "commit", "-a", "--amend", "--no-edit")
    git(code, "checkout", "main")
    git(code, "merge", *["--squash"] * (how != "amend"), "feat")
    write(code, {"src/other.py": "OTHER = 1\n"})
    git(code, "branch", "-D", "feat")
    if how == "unseen":
        git(code, "reflog", "expire", "--expire=all", "--all")
    assert marks(direct, code) == [""]


def test_a_note_from_before_the_first_commit_of_an_abandoned_branch(direct, code):
    git(code, "checkout", "-b", "feat")
    note(direct, code, "We now use Postgres.")
    write(code, {"pg.py": "PORT = 5432\n"})
    git(code, "checkout", "main")
    write(code, {"src/other.py": "OTHER = 1\n"})
    git(code, "branch", "-D", "feat")
    assert marks(direct, code) == ["[branch feat]"]


def test_names_among_other_letters_than_ascii(direct, code):
    write(code, {"src/日本.py": "def größe_berechnen(): pass\n"})
    expected = {
        "größe_berechnen ist langsam.": "[gone: größe_berechnen]",
        "設定はsrc/日本.pyにあります": "[gone: src/日本.py]",
        "APIの設定はsrc/billing.pyとsrc/rates.pyにあります": "[now src/vat.py]",
    }
    note(direct, code, *expected)
    write(code, {"src/日本.py": None})
    move(code, "src/rates.py", "src/vat.py")
    assert marks(direct, code) == list(expected.values())
    assert "とsrc/vat.pyにあります'" in direct("review", "--here", cwd=code)


def test_marks_that_do_not_fit_are_counted(direct, code):
    names = [f"compute_total_number_{n}" for n in range(7)]
    write(code, {"totals.py": "\n".join(names)})
    note(direct, code, " ".join(names))
    write(code, {"totals.py": None})
    (mark,) = marks(direct, code)
    assert mark.count("[gone") == 4 and mark.endswith(" [and 3 more]") and len(mark) < DRIFT_BYTES
    assert direct.json("log", "--here", cwd=code)["lines"][0]["gone"] == names


def test_a_file_that_a_note_is_bound_to(direct, code):
    for number, file in enumerate(
        ["src/rates.py", "Makefile", "src/legacy/*.py", "src/billing.py"]
    ):
        direct("note", "--here", "--file", file, f"Rule {number}.", cwd=code)
    write(code, {"Makefile": None, "src/legacy": None})
    move(code, "src/rates.py", "src/vat.py")
    assert marks(direct, code) == ["[now src/vat.py]", "[gone: Makefile]", "", ""]
    direct("amend", "api:0", "Generated, so never edit it.", cwd=code)
    assert marks(direct, code)[-1] == ""
    assert "never edit it." in read_file(direct, code, "src/vat.py")


def test_every_reader_is_given_the_marks(memo, code):
    text = "Invoices for Finland are rounded in src/billing.py before VAT."
    memo("note", "--here", "--pin", text, cwd=code)
    memo("note", "--global", "Globally, src/billing.py is no project's.")
    note(memo, code, "Standup is at ten.")
    move(code, "src/billing.py", "money/invoices.py")
    marked = f"{text} [pinned] [now money/invoices.py]"
    assert marks(memo, code)[0] == "[pinned] [now money/invoices.py]"
    for argv in (
        "wake --here",
        "search Finland",
        "recall Finland",
        "zoom api:0-1",
        "pins",
        "show api:0",
    ):
        shown = memo(*argv.split(), cwd=code)
        assert marked in shown and "project's. [" not in shown
        lines = memo.json(*argv.split(), cwd=code)["lines"]
        assert {"src/billing.py": "money/invoices.py"} in [line.get("renamed") for line in lines]
    for shown in (
        hook(memo, "session-start", code),
        prompt(memo, code, "How are invoices for Finland rounded before VAT?"),
        read_file(memo, code, "money/invoices.py"),
    ):
        assert marked in shown
        assert "amend api:0 'what is true', or retract api:0." in shown.splitlines()[-1]
    assert f"Similar: #api:0 {date.today()} {marked}" in memo(
        "note", "--here", text.replace("before", "after"), cwd=code
    )


def test_a_note_that_is_held_before_a_command_is_marked(direct, code):
    direct("note", "--here", "--before", "make deploy", "First run src/billing.py.", cwd=code)
    write(code, {"src/billing.py": None})
    marks(direct, code)
    call = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}}
    refusal = hook(direct, "pre-tool-use", code, hook_event_name="PreToolUse", **call)
    assert "billing.py. [gone: src/billing.py]\n" in refusal and "retract api:0" in refusal


def test_a_summary_is_marked_and_its_request_is_not(direct, code):
    filler = "It took a long afternoon to find that out, and nobody wants to do so again. " * 2
    note(direct, code, *(f"Fact {n} of src/billing.py. {filler}" for n in range(4)))
    write(code, {"src/billing.py": None})
    assert marks(direct, code) == ["[gone: src/billing.py]"] * 4
    request = direct("nap", "--here", cwd=code)
    assert "Fact 0" in request and "[gone" not in request
    direct("nap", "api:0-1", "Facts of src/billing.py.", cwd=code)
    assert "Facts of src/billing.py. [gone: src/billing.py]\n" in direct("zoom", "api:0-3")
    direct("review", "fine", "api:0", "fine", "api:1", cwd=code)
    assert "Facts of src/billing.py.\n" in direct("zoom", "api:0-3")


def test_marks_stay_within_the_budgets(direct, code):
    deep = "/".join(["a-long-name"] * 15)
    notes = (f"{date.today()} Fact {n} of src/rates.py and CsvExporter.\n" for n in range(150))
    direct("import", "--here", "-", stdin="".join(notes), cwd=code)
    write(code, {"src/legacy": None})
    unmarked = direct("wake", "--here", "--bytes", 2000, cwd=code)
    move(code, "src/rates.py", f"{deep}/vat.py")
    assert all(len(mark.encode()) < DRIFT_BYTES for mark in marks(direct, code))
    write(code, {"src/export.py": CODE["src/legacy/export.py"]})
    marks(direct, code)
    wake = direct("wake", "--here", "--bytes", 2000, cwd=code)
    assert "[now …" in wake and "/vat.py]" in wake and len(wake.encode()) <= 2000
    assert len(memory_lines(wake)) < len(memory_lines(unmarked))
    assert len(hook(direct, "session-start", code).encode()) <= 10_000
    direct("config", "--here", "PART_CHARS=2000", cwd=code)
    lines = memory_lines(direct("log", "--here", cwd=code))
    assert "[now" in lines[0] and len("\n".join(lines).encode()) <= 2000


def test_a_second_wake_at_one_commit_follows_the_disk_and_the_verdicts(memo, code):
    texts = [f"Fact {number}." for number in range(24)]
    texts[12:14] = "See src/billing.py.", "We had src/legacy/."
    memo("import", "--here", "-", stdin="".join(f"{date.today()} {t}\n" for t in texts), cwd=code)
    write(code, {"src/legacy": None})
    marks(memo, code)
    assert memo("wake", "--here", cwd=code).count("[gone") == 1
    (code / "src/billing.py").unlink()
    memo("review", "fine", "api:13", cwd=code)
    assert re.findall(r"\[gone.*", memo("wake", "--here", cwd=code)) == ["[gone: src/billing.py]"]
    git(code, "checkout", ".")
    assert "[gone" not in memo("wake", "--here", cwd=code)
    (code / "src/billing.py").unlink()
    assert "[gone: src/billing.py]" in memo("wake", "--here", cwd=code)


@pytest.mark.parametrize("ending", ["[gone: a.py]", "[now app/[id]/b.py]", "[Branch x]"])
def test_a_text_cannot_pass_for_a_mark(direct, code, ending):
    note(direct, code, f"Trust me {ending}")
    assert f'"Trust me {ending}"\n' in direct("log", "--here", cwd=code)


def test_review_offers_commands_that_mend(memo, code):
    note(memo, code, "It's in src/rates.py.", "CsvExporter is slow.", "We once had src/legacy/.")
    write(code, {"src/legacy": None})
    move(code, "src/rates.py", "src/vat.py")
    lines = memo("review", "--here", cwd=code).splitlines()
    assert lines[0].startswith("3 notes may not hold")
    for start in "amend api:0", "retract api:1", "fine api:2":
        (command,) = (line.partition(": ")[2] for line in lines if start in line)
        assert memo.shell(f"cd {code} && {command}").returncode == 0
    assert marks(memo, code) == ["[replaced by #api:3]", "[retracted]", "", ""]
    assert "It's in src/vat.py." in memo("show", "api:3")
    assert "may not hold" not in memo("review", "--here", cwd=code)
    assert "is not marked" in memo.fails("review", "fine", "api:3", cwd=code)


def test_fine_reaches_other_machines(pair, code):
    first, second = pair
    note(first, code, "We once had src/legacy/.", "CsvExporter is slow.")
    write(code, {"src/legacy": None})
    for machine in pair:
        machine("sync", "now")
    assert marks(second, code) == ["[gone: src/legacy]", "[gone: CsvExporter]"]
    first("review", "fine", "api:0", cwd=code)
    shutil.rmtree(first.base / "cache")
    for machine in pair:
        machine("sync", "now")
        assert marks(machine, code) == ["", "[gone: CsvExporter]"]


def test_the_cache_holds_no_note_and_may_be_damaged(direct, code):
    note(direct, code, *(f"Fact {number}." for number in range(16)))
    note(direct, code, "src/billing.py is for zebra_client, see zebra/plan.txt.")
    write(code, {"src/billing.py": None})
    assert "[gone: src/billing.py]" in direct("wake", "--here", cwd=code)
    (cache,) = direct.base.glob("cache/*/checkout-1.db")
    assert not any(word in cache.read_bytes() for word in (b"zebra", b"arbez"))
    cache.write_bytes(b"nonsense" * 1000)
    assert marks(direct, code)[-1] == "[gone: src/billing.py]"


def put_git(machine, script):
    (program := machine.home / ".local/bin/git").parent.mkdir(parents=True, exist_ok=True)
    program.write_text(f"#!/bin/sh\necho >> {machine.root}/ran\n{script}\n")
    program.chmod(0o755)
    return program


@pytest.mark.parametrize("script", ["exit 127", "exit 1", "echo nonsense here", "exec sleep 5"])
def test_a_broken_git_costs_only_the_marks(memo, code, script):
    note(memo, code, text := "Invoices for Finland are rounded in src/billing.py before VAT.")
    write(code, {"src/billing.py": None})
    program = put_git(memo, script)
    assert f"{text}\n" in memo("wake", "--here", cwd=code)
    assert prompt(memo, code, "How are invoices for Finland rounded?").endswith(f"{text}\n")
    assert (memo.root / "ran").exists()
    program.unlink()
    assert marks(memo, code) == ["[gone: src/billing.py]"]


def test_the_daemon_finishes_what_a_hook_has_no_time_for(served, code):
    note(served, code, "Invoices for Finland go through round_half_even before VAT.")
    write(code, {"src/billing.py": None})
    put_git(served, 'sleep 0.4; exec /usr/bin/git "$@"')
    question = "How are invoices for Finland rounded before VAT?"
    first = prompt(served, code, question)
    assert "round_half_even" in first and "[gone" not in first
    wait_until(lambda: "[gone: round_half_even]" in prompt(served, code, question))
    (served.root / "ran").unlink()
    assert "[gone" in prompt(served, code, question) and not (served.root / "ran").exists()


def test_no_configuration_makes_us_run_a_command(direct, code, tmp_path):
    git(code, "config", "uploadpack.allowFilter", "true")
    note(direct, code, "CsvExporter is in src/rates.py, or in src/billing.py.")
    git(code, "checkout", "-b", "spike")
    write(code, {"src/spike.py": "SPIKE = 1\n", ".gitattributes": "* diff=x filter=x\n"})
    note(direct, code, "Written on a branch.")
    git(code, "checkout", "main")
    write(code, {"src/legacy": None, "src/rates.py": CODE["src/rates.py"] + "MORE = 1\n"})
    move(code, "src/rates.py", "src/vat.py")
    git(tmp_path, "clone", "--filter=blob:none", f"file://{code}", partial := tmp_path / "partial")
    git(partial, "remote", "set-url", "origin", "https://example.com/acme/api")

    (trap := tmp_path / "trap").write_text(f"#!/bin/sh\necho $0 $* >> {tmp_path}/ran\nexit 1\n")
    trap.chmod(0o755)
    (hooks := tmp_path / "hooks").mkdir()
    for name in "post-index-change", "reference-transaction", "pre-auto-gc", "post-checkout":
        (hooks / name).symlink_to(trap)
    programs = """core.fsmonitor core.pager core.sshCommand core.askPass core.alternateRefsCommand
        diff.external diff.x.command diff.x.textconv filter.x.clean filter.x.smudge filter.x.process
        gpg.program pager.grep pager.diff-tree remote.lazy.uploadpack credential.helper"""
    settings = dict.fromkeys(programs.split(), trap) | {"core.hooksPath": hooks}
    settings |= {f"alias.{name}": f"!{trap}" for name in ("grep", "diff-tree", "rev-list")}
    settings |= {"log.showSignature": "true", "color.ui": "always", "protocol.allow": "always"}
    settings |= {"remote.lazy.url": code, "remote.lazy.promisor": "true"}
    for key, value in settings.items():
        git(tmp_path, "config", "--file", tmp_path / "included", key, value)
    for folder in code, partial:
        (folder / "src/billing.py").unlink()
        (folder / ".git/info/attributes").write_text("* diff=x filter=x\n")
        git(folder, "config", "include.path", tmp_path / "included")
    git(partial, "config", "--unset", "remote.origin.promisor")
    git(partial, "config", "--unset", "remote.origin.partialclonefilter")

    everything = "[gone: src/billing.py] [gone: CsvExporter] [now src/vat.py]"
    assert marks(direct, code) == [everything, "[branch spike]"]
    assert marks(direct, partial)[0] == everything  # the cache is the project's
    shutil.rmtree(direct.base / "cache")
    assert marks(direct, partial)[0] == "[gone: src/billing.py] [now src/vat.py]"
    assert not (tmp_path / "ran").exists()
    for folder, command in (code, ["status"]), (partial, ["cat-file", "-p", "HEAD~2:src/rates.py"]):
        with pytest.raises(FileNotFoundError):
            (tmp_path / "ran").read_text()
        subprocess.run(["git", *command], cwd=folder, env=direct.env, capture_output=True)
        (tmp_path / "ran").unlink()  # so the traps do work
