"""matins is killed on each side of every git command that changes something."""

import itertools
import os
import shutil
import signal

import pytest

from tests.proposals.repository import night, notes, run

# The count goes down before and after each such command, and at nought this kills the process that ran it.
GIT = """#!/bin/sh
count() {{
  [ -s ~/countdown ] || return
  left=$(($(cat ~/countdown) - 1)); echo $left > ~/countdown
  [ $left = 0 ] && rm ~/countdown && kill -9 $PPID && exit 1
}}
case " $* " in
  *" update-ref "* | *" update-index "* | *" checkout "* | *" worktree add "* | *" merge "* | *" symbolic-ref HEAD "*)
    count; {git} "$@"; status=$?; count; exit $status ;;
esac
exec {git} "$@"
"""


@pytest.fixture
def countdown(matins):
    program = matins.user_home / "bin" / "git"
    program.parent.mkdir()
    program.write_text(GIT.format(git=shutil.which("git", path=matins.env["PATH"])))
    program.chmod(0o755)
    matins.env["PATH"] = f"{program.parent}{os.pathsep}{matins.env['PATH']}"
    return matins.user_home / "countdown"


def kill_at(point, countdown, matins, *command):
    """False once the command has no such point."""
    matins.until(lambda: not matins.processes())
    countdown.write_text(str(point))
    matins(*command, status=None)
    if countdown.exists():
        countdown.unlink()
        return False
    matins("tick")
    matins.settled()
    return True


@pytest.mark.parametrize("first_of", ["the proposal", "the night"])
def test_a_run_that_is_killed_loses_no_work_and_touches_nothing_of_the_persons(
    matins, repo, countdown, first_of
):
    repo.work_in_progress()
    repo.hook("pre-commit", "true")
    before, wrote = repo.all_that_is_theirs(), matins.user_home / "wrote"
    wrote.touch()
    night(matins, 'echo x > "run-$MATINS_RUN_ID"; echo "run-$MATINS_RUN_ID" >> ~/wrote', "--retries", "0")
    for point in itertools.count(1):
        if first_of == "the proposal":
            matins("discard", "job", status=None)
            wrote.write_text("")
            shutil.rmtree(matins.home / "worktrees")
        else:
            repo.move_remote({"news": f"{point}\n"})
        if not kill_at(point, countdown, matins, "run", "job"):
            break
        branches = repo.our_branches()
        assert [each["branch"] for each in matins.json("review")] == branches, point
        saved = {name for branch in branches for name in repo.files(branch) if name.startswith("run-")}
        assert saved == set(wrote.read_text().split()) and repo.all_that_is_theirs() == before, point
        assert "refs/heads/matins" not in repo("worktree", "list", "--porcelain"), point
        if first_of == "the proposal" and not branches:
            assert run(matins)["notes"] == [], point
    assert point > 10


@pytest.mark.parametrize("decision", ["merge", "discard"])
def test_a_decision_that_is_killed_is_made_or_is_not(matins, repo, countdown, decision):
    repo.work_in_progress()
    before = repo.all_that_is_theirs()
    for point in itertools.count(1):
        tip = repo("rev-parse", night(matins, f"echo {point} >> code")["worktree"]["branch"])
        main = repo("rev-parse", "main")
        if not kill_at(point, countdown, matins, decision, "job"):
            break
        assert repo.all_that_is_theirs()[:-1] == before[:-1] and repo("for-each-ref", "--contains", tip), (
            point
        )
        assert repo("rev-parse", "main") in (main, tip if decision == "merge" else main), point
        if matins.json("review"):
            matins(decision, "job")
        assert repo.our_branches() == [] and repo.has(tip, "main") == (decision == "merge"), point
    assert point > 4


@pytest.mark.parametrize("later", ["tok-5f1c09a7b3e2d4c6", "tok-0b7d44e1a9c3f258"], ids=["same", "changed"])
def test_a_dead_runs_work_is_held_back_if_its_secret_can_no_longer_be_looked_for(matins, repo, later):
    first, up = "tok-5f1c09a7b3e2d4c6", matins.user_home / "up"
    script = 'echo "$TOKEN" > key; echo four >> code; touch ~/up; sleep 600'
    matins.shell("job", script, "--worktree", "--env", f"TOKEN={first}")
    matins("run", "job", "--detach")
    matins.until(up.exists)
    matins("edit", "job", "--env", f"TOKEN={later}")
    os.kill(matins.json("log")[0]["runnerPid"], signal.SIGKILL)
    matins.until(lambda: matins("tick") and matins.json("log")[0]["status"] != "running")
    assert ("secrets changed" in notes(matins.settled()[0])) == (later != first)
    branch = matins.json("review")[0]["branch"]
    matins("edit", "job", "--prompt", "true", "--then", '[ -z "$MATINS_BRANCH" ] || git push origin HEAD')
    run(matins)
    assert first not in repo.remote("log", "-p", "--all")
    assert (branch in repo.remote("branch")) == (later == first)


def test_a_script_whose_work_cannot_be_committed_is_not_said_not_to_have_started(matins, repo):
    script = 'echo four >> code; touch "$(git rev-parse --git-common-dir)/$(git symbolic-ref HEAD).lock"'
    matins.shell("job", script, "--worktree")
    [ended] = matins.json("run", "job", status=1)
    assert ended["reason"] == "interrupted" and "could not be committed, and is in" in notes(ended)


def test_a_dead_runs_record_says_where_work_is_that_could_not_be_saved(matins, repo):
    up, variables = matins.user_home / "up", matins.user_home / "variables"
    variables.write_text("A=1\n")
    matins.shell(
        "job", "echo four >> code; touch ~/up; sleep 600", "--worktree", "--env-file", str(variables)
    )
    matins("run", "job", "--detach")
    matins.until(up.exists)
    variables.unlink()
    os.kill(matins.json("log")[0]["runnerPid"], signal.SIGKILL)
    matins.until(lambda: matins.json("log")[0]["status"] != "running")
    [dead] = matins.json("log")
    assert f"may be uncommitted, in {dead['worktree']['path']}" in notes(dead)
