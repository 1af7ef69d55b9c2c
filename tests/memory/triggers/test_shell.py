"""Which commands a script runs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optmemd.memory.triggers.shell import commands_in, pattern_of, runs


def is_run(pattern, script):
    return runs(commands_in(script), pattern_of(pattern))


@pytest.mark.parametrize(
    "script",
    [
        "terraform apply",
        "terraform  'apply' -auto-approve 2>&1 | tail -5",
        "TF_LOG=1 A='b c' /usr/local/bin/terraform -chdir=infra apply",
        "sudo -u deploy env -i X=1 timeout 5m ./terraform apply",
        "cd infra && terraform init; terraform \\\n  apply",
        "(cd infra\nterraform apply) > log",
        "if true; then terraform -chdir=$(pwd) apply; fi",
        'echo "done: $(terraform apply)"',
        "out=`terraform apply`",
        "bash -lc 'cd infra; terraform apply'",
        "cat <<'END' > a\nit's text\nEND\nterraform apply # now",
        "echo $((1 << 2))\n>log terraform apply",
        "for d in a b; do { terraform apply; }; done",
        "uv run terraform apply",
    ],
)
def test_a_command_is_found_however_it_is_reached(script):
    assert is_run("terraform apply", script)


@pytest.mark.parametrize(
    "script",
    [
        "terraform plan",
        "terraform plan -out apply",
        "terraform-docs apply",
        "echo terraform apply",
        "echo $(date) terraform apply",
        "git commit -m 'fix; terraform apply'",
        'grep "x && terraform apply" notes',
        "ls # ; terraform apply",
        "cat <<-END\nterraform apply\n\tEND",
        "git commit -m \"$(cat <<'END'\nIt's (not)\nterraform apply\nEND\n)\"",
        "terraform plan | grep apply",
        "terraform show > apply",
        "sudo echo terraform apply",
        "command -v terraform apply",
        "terraform apply 'left open",
    ],
)
def test_text_and_other_commands_are_not(script):
    assert not is_run("terraform apply", script)


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("git push", "git -C api push origin", "git stash push"),
        ("git push --force", "git push origin main --force", "git push --force-with-lease"),
        ("rm -rf", "rm -f -r build", "rm -f build"),
        ("kubectl delete -n prod", "kubectl -n=prod delete pod a", "kubectl delete -n dev pod a"),
        ("python manage.py migrate", ".venv/bin/python3.12 ./manage.py migrate", "python a.py"),
        ("./scripts/deploy.sh", "bash scripts/deploy.sh prod", "cat scripts/deploy.sh"),
        ("pytest", "python -m pytest -q", "pip install pytest"),
    ],
)
def test_all_of_a_patterns_words_count(pattern, yes, no):
    assert is_run(pattern, yes) and not is_run(pattern, no)


@given(st.text("ab -=;&|<>()'\"`$\\#\n{}", max_size=40))
def test_any_text_can_be_read(script):
    assert all(command.words for command in commands_in(script))
    runs(commands_in(script), pattern_of(script))
