"""memo learn gives an agent what an import skipped."""

import re

from tests.support.repositories import repository
from tests.support.tool_data import written

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3oR6"


def long(word):
    return f"Never feed the {word}." + " It bites." * 30


def after(memo, batch, **options):
    return memo("learn", "--after", re.search(r"--after (\w+)\n\Z", batch)[1], **options)


def test_each_memory_gets_its_own_items_and_no_text_is_kept(direct):
    app, other = (repository(direct.home / name) for name in ("app", "other"))
    text = f"# Zoo\n- {long('quokka')}\n- TBD\n- Log in with {TOKEN}\n"
    assert "reword 2 skipped items" in direct("import", written(app / "AGENTS.md", text))
    direct("import", written(direct.home / "2026-03-04.md", f"- {long('wombat')}\n"))
    assert "Items that an import skipped: 3." in direct("learn", "--list", cwd=app)
    for folder in (other, direct.home):
        batch = direct("learn", cwd=folder)
        assert "wombat" in batch and "quokka" not in batch
    first = direct("learn", cwd=app)
    assert f"  Zoo: {long('quokka')}\n" in first and "Zoo: Log in with [masked]\n" in first
    assert "note --here" in first and "1 more to come" in first and "TBD" not in first
    second = after(direct, first, cwd=app)
    assert f"2026-03-04 (markdown)\n  {long('wombat')}\n" in second and "note --global" in second
    assert after(direct, second, cwd=app).startswith("Done")
    direct("import", app / "AGENTS.md")
    assert direct("learn", cwd=app).startswith("Done")
    assert direct("learn", "--restart", cwd=app) == first
    kept = b"".join(path.read_bytes() for path in direct.store.rglob("*") if path.is_file())
    assert not re.search(b"quokka|wombat|ghp_", kept)


def test_a_secret_across_lines_of_code_is_masked(direct):
    file = written(
        direct.home / "notes.md", "Set:\n```\npassword:\n  xK9fT2qLm7Zp4wR8\nport: 80\n```"
    )
    assert direct("import", file).startswith("Imported 0 memories")
    batch = direct("learn", cwd=direct.home)
    assert "[masked]" in batch and "port: 80" in batch and "xK9" not in batch


def test_batches_fit_and_cover_every_item(direct):
    items = [long(f"beast{n}") * (40 if n == 7 else 1) for n in range(60)]
    direct("import", written(direct.home / "notes.md", "\n\n".join(items)))
    batches = [direct("learn", cwd=direct.home)]
    while not batches[-1].startswith("Done"):
        batches.append(after(direct, batches[-1], cwd=direct.home))
    assert max(len(batch.encode()) for batch in batches) < 9000
    assert len(set(re.findall(r"beast\d+", "".join(batches)))) == 60


def test_a_private_places_items_reach_no_other_memory(direct):
    app, vault = (repository(direct.home / name) for name in ("app", "vault"))
    direct("import", written(vault / "early.md", long("quokka")))
    assert "quokka" in direct("learn", cwd=app)
    direct("projects", "private", cwd=vault)
    assert "private place" in direct.fails("import", written(vault / "late.md", long("numbat")))
    direct("import", written(vault / "AGENTS.md", long("wombat")))
    assert direct("learn", cwd=app).startswith("Done")
    batch = direct("learn", cwd=vault)
    assert "wombat" in batch and after(direct, batch, cwd=vault).startswith("Done")


def test_what_was_redacted_changed_or_never_imported_is_not_given(direct):
    app = repository(direct.home / "app")
    file = written(app / "AGENTS.md", f"{long('quokka')}\n\n{long('wombat')}\n")
    direct("import", file, "--dry-run")
    assert "learn" not in direct("import", "-", "--from", "markdown", stdin=long("numbat"))
    assert direct("learn", cwd=app).startswith("Done")
    direct("import", file)
    direct("note", "--global", "Never feed the quokka.")
    direct("redact", 0, "--yes")
    batch = direct("learn", cwd=app)
    assert "wombat" in batch and "quokka" not in batch
    written(file, f"{long('quokka')}\n\n{long('dingo')}\n")
    assert direct("learn", cwd=app).startswith("Done")
