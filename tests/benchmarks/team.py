"""Joining a team beside importing its notes, a small fetch, and a hook with nothing new."""

import itertools
import json
import random

from tests.benchmarks.harness import bench, header, medians, row, sentence, timed
from tests.support.teams import Member, Remote

_choose = random.Random(5)
_names = (f"notes/{n % 256:02x}/{n}.txt" for n in itertools.count())
_PER_COMMIT = 10


def publish(remote, texts):
    for at in range(0, len(texts), _PER_COMMIT):
        files = {next(_names): f"{t}\n\ndate: 2026-01-01\n" for t in texts[at : at + _PER_COMMIT]}
        remote.edit(files)


def new_team(run, size):
    remote = Remote(run.machine(mode="direct").root / "api.git")
    publish(remote, texts := [sentence(_choose) for _ in range(size)])
    (lines := remote.path.with_name("notes.txt")).write_text(
        "".join(f"2026-01-01 {text}\n" for text in texts)
    )
    return remote, texts, lines


def in_clone(member, *argv, stdin=None):
    script = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', member.clone]
    return timed([*script, *member.machine.command(*argv)], member.machine.env, stdin)


def hook(member, prompt):
    (event := member.home / "event.json").write_text(
        json.dumps({"prompt": prompt, "cwd": str(member.clone)})
    )
    return timed(member.machine.command("hook", "prompt"), member.machine.env, event)


def ready(member):
    member("index"), member.hook("session-start")
    return member


def after_a_fetch(member, remote):
    publish(remote, texts := [sentence(_choose) for _ in range(10)])
    member.fetch()
    ms = hook(member, texts[0])
    assert texts[0] in team_log(member).read_text()
    return ms


def team_log(member):
    (log,) = member.machine.store.glob("projects/*-team/LOG.txt")
    return log


def main():
    with bench(__doc__, [5000]) as run:
        size, runs = run.options.sizes[0], run.options.runs
        (remote, texts, lines), (small, *_) = new_team(run, size), new_team(run, size // 10)

        def fresh(at=remote):
            return Member(run.machine(), "Bob", at)

        ms = medians(
            3,
            importing=lambda: in_clone(fresh(), "import", "--here", lines),
            joining=lambda: in_clone(fresh(), "team", "join"),
        )
        header("Notes", "`import` ms", "`team join` ms", "Join / import")
        row(size, *ms.values(), ms["joining"] / ms["importing"])

        member, alone, in_small = fresh(), fresh(), fresh(small)
        member.join(), in_small.join(), alone("import", "--here", lines)
        for each in member, alone:
            each.note(sentence(_choose))
        ready(member), ready(alone), ready(in_small)
        prompts = [" ".join(_choose.choice(texts).split()[:12]) for _ in range(runs + 1)]
        prompts[::2] = [sentence(_choose, 14) for _ in prompts[::2]]
        ours, theirs = iter(prompts), iter(prompts)
        ms = medians(
            runs, own=lambda: hook(alone, next(ours)), team=lambda: hook(member, next(theirs))
        )
        header("Notes", "Hook, own notes, ms", "Hook, the team's, ms", "Team / own")
        row(size, *ms.values(), ms["team"] / ms["own"])

        ms = medians(
            max(runs // 5, 3),
            small=lambda: after_a_fetch(in_small, small),
            large=lambda: after_a_fetch(member, remote),
        )
        header(f"Hook after a fetch of ten, {size // 10} notes, ms", f"{size} notes, ms", "Ratio")
        row(*ms.values(), ms["large"] / ms["small"])


if __name__ == "__main__":
    main()
