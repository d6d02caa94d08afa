"""The list of jobs, one job, and what the keys do to it."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from matins import clock
from matins.service import config, lookup, operations
from matins.service.rules import Actor
from matins.store import Store, jobs, runs, settings


async def test_first_steps_lead_to_a_job_that_runs(ui, store):
    async with ui() as user:
        await user.sees("Welcome", "○ Choose an agent")
        await user.press("enter", "enter", sees="✓ Choose an agent shell")
        await user.press("down", "enter", sees='none: run "matins serve"')
        await user.press("end", "enter")
        await user.type("hello\tdaily at 9am\techo good morning")
        await user.press("ctrl+s")
        await user.sees("Added hello.", "It is disabled.")
        await user.press("r")
        await user.sees("> echo good morning good morning", "✓ ok")
        await user.press("1", sees="hello disabled ✓ daily at 9am")
    assert settings.get(store, "default-agent") == "shell"


async def test_first_steps_store_keys_and_register_the_agent(ui, store, matins, server, monkeypatch):
    matins.use("pi", server)
    monkeypatch.setenv("PATH", matins.env["PATH"])
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    config.put(store, "default-agent", "pi")
    async with ui() as user:
        await user.press("down", "enter", "y", sees="Stored OPENAI_API_KEY.")
        await user.press("enter", "y", sees="✓ Let pi schedule jobs")
    assert matins.json("profile", "get", "default")[0]["env"] == ["OPENAI_API_KEY"]
    assert not matins.json("setup", "pi")[0]["changed"]


async def test_a_job_is_enabled_paused_resumed_and_disabled(ui, add, store):
    add("one")
    async with ui() as user:
        await user.press("space")
        await user.sees("Enabled one. It runs next", "one enabled")
        await user.type("pnever mind\n")
        await user.sees('"never', "never mind")
        await user.type("\b" * 10 + "3d\n", sees="one paused")
        assert 2.9 < (lookup.find(store, "one").paused_until - clock.now()) / clock.DAY <= 3.05
        await user.press("p", sees="Resumed one.")
        await user.type("P\n")
        await user.sees("all paused", "P resume all")
        assert settings.all_paused_until(store) == clock.NEVER
        await user.press("P", "space", sees="one disabled")
    assert settings.all_paused_until(store) == 0


async def test_deleting_asks_first_and_can_be_undone(ui, add, store):
    add("one")
    async with ui() as user:
        await user.press("ctrl+d", sees="Delete one?")
        await user.press("enter", "ctrl+d", "n")
        await user.rests()
        assert jobs.names(store) == ["one"]
        await user.press("ctrl+d", "y", sees="No jobs.")
        await user.press("a", sees="one deleted")
        await user.press("u", sees="Restored one.")
    assert jobs.names(store) == ["one"]


async def test_a_key_on_a_deleted_job_leaves_alone_the_job_that_took_its_name(ui, add, store):
    add("one")
    operations.delete(store, "one", clock.now())
    add("one")
    async with ui() as user:
        await user.press("a", "home", "u", sees='the name "one" has passed to another job')
    assert lookup.find(store, "one").state == "disabled"


async def test_a_job_in_review_is_shown_before_it_is_enabled(ui, store):
    changes = {"agent": "shell", "when": "1h", "prompt": "echo the-script", "check": "the-check"}
    operations.create(store, "theirs", changes, clock.now(), enable=True, actor=Actor("agent", "pi", "s"))
    async with ui() as user:
        await user.sees("theirs waits for your review", "theirs review")
        await user.press("space")
        await user.sees("Enable it as shown above?", "check the-check", "echo the-script")
        assert lookup.find(store, "theirs").state == "disabled"
        await user.pilot.resize_terminal(80, 12)
        await user.until(lambda: not user.has("the-script"))
        for _ in range(100):
            await user.press("down")
            if user.has("echo the-script"):
                break
        await user.sees("echo the-script")
        await user.press("y", sees="Enabled theirs.")


async def test_changes_made_elsewhere_appear_and_the_cursor_keeps_its_job(ui, add, matins):
    add("middle")
    add("zebra")
    async with ui() as user:
        matins.shell("aardvark", "echo from elsewhere; exit 3")
        matins("run", "aardvark", status=1)
        await user.sees("aardvark disabled ✗", "─ middle")
        await user.press("up", sees="✗ failed: agent")


async def test_jobs_are_searched_sorted_and_clicked(ui, add):
    add("late", "echo 100%", when="in 9 hours", enable=True)
    add("soon", "echo 1000", when="in 2 hours", enable=True)
    async with ui() as user:
        await user.type("/ECHO 100%\n")
        await user.sees('Jobs 1, with "ECHO 100%"', "late enabled")
        await user.press("escape", "s")
        await user.sees("Jobs 2, by next time", "─ soon")
        row = next(y for y, line in enumerate(user.lines) if line.startswith(" late"))
        await user.pilot.click(offset=(3, row))
        await user.sees("─ late")
        await user.pilot.click(offset=(3, row))
        await user.sees("read as", "── Prompt")
        await user.pilot.click(offset=(user.lines[0].index("Settings"), 0))
        await user.sees("max-parallel")


async def test_a_timer_that_stopped_and_came_back_is_shown(ui, add, matins):
    add("one", enable=True)
    async with ui() as user:
        await user.sees("✗ timer: not ticking")
        await user.press("!")
        await user.sees("there has been no tick", "matins doctor")
        matins.start("serve")
        await user.sees("✓ timer: matins serve", "Nothing does.")


async def test_keys_are_answered_while_a_change_waits_and_quitting_waits_for_it(ui, add, store):
    add("one")
    async with ui() as user:
        with closing(sqlite3.connect(store.path, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            await user.type(" 7q")
            await user.sees("Enabling one…", "max-parallel")
            assert user.app.return_code is None
        await user.until(lambda: user.app.return_code == 0)
    assert lookup.find(store, "one").state == "enabled"


async def test_a_run_may_change_nothing_through_the_interface(ui, add, store, monkeypatch):
    add("one")
    monkeypatch.setenv("MATINS_RUN_ID", "a-run")
    async with ui() as user:
        await user.press("r", sees="a run may not run a job")
        await user.press("space", sees="a run may not change or enable jobs")
    assert not list(runs.history(store))


if os.name == "posix":

    async def test_a_state_folder_that_is_deleted_leaves_a_fresh_start(ui, add, store):
        add("one")
        async with ui() as user:
            await user.press("enter")
            shutil.rmtree(store.home)
            await user.sees("Welcome")

    async def test_a_store_that_is_ruined_is_reported_and_left_as_it_is(ui, add, store, tmp_path):
        add("one")
        async with ui() as user:
            (tmp_path / "ruin").write_bytes(b"not a database" * 400)
            store.close()
            os.replace(tmp_path / "ruin", store.path)
            await user.sees("matins doctor --restore")
            await user.press("down", "ctrl+c")
            assert user.app.return_code == 0
        with open(store.path, "rb") as file:
            assert file.read() == b"not a database" * 400


@pytest.mark.parametrize("key", ["space", "r"])
async def test_a_job_in_review_that_changes_under_the_question_is_not_let_through(ui, store, key):
    agent, changes = Actor("agent", "pi", "s"), {"agent": "shell", "when": "1h", "prompt": "echo read"}
    operations.create(store, "theirs", changes, clock.now(), enable=True, actor=agent)
    async with ui() as user:
        await user.press(key, sees="it as shown above?")
        with closing(Store(store.home)) as elsewhere:
            operations.change(elsewhere, "theirs", {"prompt": "echo unread"}, clock.now(), actor=agent)
        await user.press("y")
        await user.rests()
        assert (lookup.find(store, "theirs").state, list(runs.history(store))) == ("disabled", [])
        await user.sees("has changed since it was shown", "echo unread")


async def test_work_is_not_tried_again_with_what_an_agent_changed_unseen(ui, store, matins):
    agent, changes = Actor("agent", "pi", "s"), {"agent": "shell", "when": "1h", "prompt": "exit 1"}
    operations.create(store, "theirs", changes, clock.now(), actor=agent)
    matins("run", "theirs", status=1)
    operations.change(store, "theirs", {"prompt": "echo unread"}, clock.now(), actor=agent)
    async with ui() as user:
        await user.press("2", "t")
        await user.rests()
        assert len(list(runs.history(store))) == 1
        await user.sees("Run it as shown above?", "echo unread")
        await user.press("y", sees="✓ ok")


async def test_a_key_that_repeats_starts_one_run(ui, add, store, matins):
    add("one")
    async with ui() as user:
        with store.write():
            await user.type("rr")
        await user.rests()
    assert len(matins.settled()) == 1
