import json
import sys


def problems(machine):
    done = machine.run("doctor", "--json")
    found = [f for f in json.loads(done.stdout) if f["level"] == "problem"]
    assert done.returncode == bool(found) and all(finding["fix"] for finding in found)
    return {finding["area"]: finding["fix"] for finding in found}


def test_a_fresh_installation_is_healthy(memo):
    assert problems(memo) == {}


def test_before_init_the_fix_is_init(new_machine):
    assert problems(new_machine()) == {"install": "memo init", "store": "memo init"}


def test_each_finding_has_a_fix_that_works(direct, folder):
    direct("setup", "claude"), direct("sync", "init", folder, "--plain")
    direct("settings", "summarizer.command=no-such-program")
    direct.fails("summarize", "--test")
    (direct.home / ".claude/settings.json").unlink()
    (units := direct.home / ".config/systemd/user").mkdir(parents=True)
    (units / "optmemd.service").write_text("from another installation")
    away = folder.rename(folder.with_name("away"))
    direct.base.chmod(0o755)
    found = problems(direct)
    assert found.keys() >= {"permissions", "harness", "summarizer", "sync"}
    assert "service" in found or sys.platform == "darwin"
    for area in ("permissions", "harness"):
        assert direct.shell(f"PATH=$HOME/.optmem:$PATH; {found[area]}").returncode == 0
    away.rename(folder)
    assert problems(direct).keys() <= {"summarizer", "service"}


def test_a_foreign_folder_is_one_problem_with_memory_dir(direct):
    (docs := direct.home / "docs").mkdir(mode=0o755)
    (docs / "letter.txt").write_text("Dear Ines")
    for path in (docs, docs / "letter.txt"):
        done = direct.run("doctor", "--json", env={"MEMORY_DIR": str(path)})
        (finding,) = json.loads(done.stdout)
        assert done.returncode == 1 and "MEMORY_DIR" in finding["fix"]
