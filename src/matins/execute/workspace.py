"""A git worktree and branch for one run, so that the user's own checkout is never touched."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from matins import home
from matins.errors import Failure, quote
from matins.execute.attempt import Attempt
from matins.model.proposal import Worktree
from matins.model.run import Run
from matins.store import Store, items, runs

# Our own commit only saves what the run left, so no hook or passphrase may stand in its way.
_OWN_COMMIT = ("user.name=matins", "user.email=matins@localhost", "commit.gpgsign=false")


def head(folder: str, env: Mapping[str, str]) -> str:
    return _git(folder, env, "rev-parse", "--verify", "HEAD")


def enter(attempt: Attempt) -> None:
    """A later attempt goes on in the worktree of the first. The record names it before it is made."""
    env, repository = attempt.env, attempt.cwd
    before = runs.get(attempt.store, attempt.item.workspace or "")
    name = os.path.basename(before.worktree.path) if before and before.worktree else attempt.run.id
    branch, base = f"matins/{attempt.job.id.replace('.', '-')}/{name}", head(repository, env)
    if exists := _has(repository, env, branch):
        base = _git(repository, env, "merge-base", base, branch)
    path = os.path.join(attempt.store.home, "worktrees", name)
    attempt.item = attempt.item._replace(workspace=attempt.run.id)
    attempt.run = attempt.run._replace(worktree=Worktree(path, branch, base, repository))
    attempt.save()
    if not os.path.isdir(path):
        home.make(os.path.dirname(path))
        where = (path, branch) if exists else ("-b", branch, path, base)
        _git(repository, env, "worktree", "add", "--quiet", "--force", *where)
    inner = _git(repository, env, "rev-parse", "--show-prefix")
    attempt.cwd = home.make(os.path.normpath(os.path.join(path, inner)))


def leave(run: Run, env: Mapping[str, str]) -> Run:
    """Commit what the run changed to its branch, or remove worktree and branch if it changed nothing."""
    assert run.worktree
    path, branch, base, repository, _ = run.worktree
    try:
        if not os.path.exists(os.path.join(path, ".git")):
            raise Failure("it is gone, or was never made")
        if _is_dirty(path, env):
            _git(path, env, "add", "--all")
            _git(
                path,
                env,
                "commit",
                "--quiet",
                "--allow-empty",
                "-m",
                f"{run.job_id}: changes of run {run.id}",
            )
        if {head(path, env), _git(path, env, "rev-parse", branch)} == {base}:
            _git(repository, env, "worktree", "remove", "--force", path)
            _git(repository, env, "branch", "--quiet", "-D", branch)
            return run._replace(worktree=None)
        if not (current := _git(path, env, "branch", "--show-current")):
            current = f"{branch}-detached"
            _git(path, env, "switch", "--quiet", "-C", current)
        branch = branch if head(path, env) == base else current
        diffstat = _git(path, env, "diff", "--shortstat", base, branch) or "no net change"
    except Failure as error:
        return run.with_note(f"the worktree {path} was left as it is: {error}")
    return run._replace(worktree=Worktree(path, branch, base, repository, diffstat))


def trim(store: Store, most: int, env: Mapping[str, str]) -> None:
    """Remove the oldest folders while all take more than that. Their branches stay, as does unsaved work."""
    root = os.path.join(store.home, "worktrees")
    in_use = {item.workspace for item in items.in_states(store, "owed", "starting", "running")}
    sizes = {name: _size(os.path.join(root, name)) for name in sorted(os.listdir(root))}
    total = sum(sizes.values())
    for name, size in sizes.items():
        path = os.path.join(root, name)
        with suppress(Failure):
            if total > most and name not in in_use and os.path.exists(os.path.join(path, ".git")):
                # Without --force, git itself refuses a folder with changes. A detached head has no branch to stay.
                _git(path, env, "symbolic-ref", "HEAD")
                _git(path, env, "worktree", "remove", path)
                total -= size


def _size(path: str) -> int:
    total = 0
    for folder, _, names in os.walk(path):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(folder, name)).st_size
    return total


def _is_dirty(path: str, env: Mapping[str, str]) -> bool:
    return bool(_git(path, env, "status", "--porcelain"))


def _has(repository: str, env: Mapping[str, str], branch: str) -> bool:
    return bool(_git(repository, env, "branch", "--list", branch))


def _git(folder: str, env: Mapping[str, str], *args: str) -> str:
    settings = (f"core.hooksPath={os.devnull}", "status.showUntrackedFiles=normal", "gc.auto=0", *_OWN_COMMIT)
    command = ["git", *(word for setting in settings for word in ("-c", setting)), "-C", folder, *args]
    # GIT_DIR and its like would point these commands at the user's checkout.
    clean = {name: value for name, value in env.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(command, env=clean, input=b"", capture_output=True, timeout=600)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(f"cannot run git: {error}") from None
    if done.returncode:
        raise Failure(
            f"git {args[0]} in {quote(folder)} failed: {done.stderr.decode(errors='replace').strip()[:500]}"
        )
    return os.fsdecode(done.stdout).strip()
