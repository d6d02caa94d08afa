"""A run in a job's kept worktree, against a new worktree of the same repository."""

import itertools
from functools import partial

from bench import cases, world
from bench.report import Row, number

_FOLDERS, _FILES = 400, 50


def rows(plan):
    with world.empty(plan) as ours:
        git = partial(_git, ours)
        for folder in range(_FOLDERS):
            path = ours.work / f"package{folder // 20}" / f"module{folder}"
            path.mkdir(parents=True)
            for name in range(_FILES):
                (path / f"{name}.py").write_text(f"value_{folder}_{name} = compute({folder}, {name})\n" * 100)
        git("init", "--quiet", "--initial-branch=main")
        git("-c", "core.bigFileThreshold=1", "add", ".")  # Straight into a pack, as a clone has them.
        git("commit", "--quiet", "--message=First")
        git("clone", "--quiet", "--bare", ".", ours.root / "remote.git")
        git("remote", "add", "origin", ours.root / "remote.git")
        scripts = {"changes a file": "echo more >> package0/module0/0.py", "changes nothing": "true"}
        sides, count = [], itertools.count()
        for name, script in zip("ab", scripts.values(), strict=True):
            ours.matins("add", name, "--agent", "shell", "--when", "manual", "--worktree", "--prompt", script)
            ours.matins("run", name)
            sides.append(partial(ours.matins, "run", name))

        def add():
            return git("worktree", "add", "--quiet", "--detach", ours.root / f"plain{next(count)}")

        plain, *runs = cases.in_turns(plan.repeats, add, *sides, seconds=20)
        for what, run in zip(scripts, runs, strict=True):
            basis = f"half of `git worktree add`'s {number(plain.ms)}"
            size = f"{_FOLDERS * _FILES:,} files"
            yield Row(f"a later `--worktree` run that {what}", size, run.ms, "ms", plain.ms / 2, basis)


def _git(ours, *args):
    settings = ("user.name=Bench", "user.email=bench@example.org", "gc.auto=0")
    return ours.time(["/usr/bin/git", *(word for each in settings for word in ("-c", each)), *args])
