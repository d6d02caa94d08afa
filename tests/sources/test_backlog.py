"""`matins later`."""

import subprocess

from matins.clock import DAY, MINUTE
from matins.service import config, later, manual
from tests.rig.engine import broken, instant, limit


def add(world, *chores):
    return [
        later.add(world.store, {"prompt": chore, "agent": "pi", "tz": "UTC"}, world.now).job.id
        for chore in chores
    ]


def test_chores_run_one_at_a_time_oldest_first_past_a_failure_and_only_in_the_window(world):
    world.at("20:00")
    names = add(world, "Tidy imports", "Mend links", "Add tests")
    world.later(MINUTE)
    assert not world.going
    world.at("2030-01-02T00:00")
    assert list(world.going) == names[:1]
    world.finish(names[0], broken)
    world.finish(names[1], limit, reset=instant("2030-01-02T07:00"))
    world.at("2030-01-02T07:00")
    assert not world.going
    world.at("2030-01-03T00:00")
    for name in names[1:]:
        assert list(world.going) == [name]
        world.finish(name)
    assert [world.job(name).state for name in names] == ["done"] * 3 and world.owed() == []


def test_a_window_that_was_slept_through_alerts_once_and_nothing_expires(world):
    world.at("20:00")
    first, second = add(world, "Tidy imports", "Mend links")
    for _ in range(10):
        world.later()
        world.now += DAY
    assert world.alerts() == ["The backlog missed its window"]
    manual.start(world.store, world.job(second), world.now)
    world.take_up()
    world.finish(second)
    config.put(world.store, "later-window", "19:00-21:00")
    world.later()
    assert list(world.going) == [first] and world.job(second).state == "done"


def test_a_chore_that_waits_follows_a_change_of_the_window(world):
    world.at("20:00")
    names = add(world, "Tidy imports")
    world.later(MINUTE)
    config.put(world.store, "later-window", "19:00-21:00")
    world.later(MINUTE)
    assert list(world.going) == names


def test_later_names_the_job_and_in_a_repository_edits_a_worktree(matins, server):
    flags = matins.use("pi", server).flags
    [plain] = matins.json("later", "Sum up the notes", *flags)
    git = "git init -q; git -c user.name=t -c user.email=t@localhost commit -q --allow-empty -m First"
    subprocess.run(git, shell=True, cwd=matins.folder, env=matins.env, check=True)
    [usual] = matins.json("later", "Fix the flaky login test", *flags)
    [told] = matins.json("later", "Fix the flaky login test", *flags, "--no-worktree", "--access", "read")
    assert [(job["worktree"], job["access"]) for job in (plain, usual, told)] == [
        (False, "inherit"),
        (True, "edit"),
        (False, "read"),
    ]
    assert (usual["enabled"], usual["when"]) == (True, "later") and "flaky" in usual["id"] != told["id"]
    assert any("No reserve applies" in note for note in usual["notes"])
