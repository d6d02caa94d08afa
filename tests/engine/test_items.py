"""What a job owes is never dropped in silence. The engine is real, and the test plays the processes."""

import subprocess

import pytest

from matins import sessions
from matins.clock import DAY, HOUR, MINUTE, SECOND
from matins.engine import transitions
from matins.errors import BadInput
from matins.model.item import MOST_PILED_UP
from matins.notify import inbox
from matins.service import manual, operations, owed
from matins.service.rules import Actor
from matins.store import items, jobs, runs
from tests.rig.engine import broken, instant, limit, offline


def stay_offline(world, name, minutes):
    """Returns the minutes at which it was tried."""
    tries = []
    for half in range(minutes * 2):
        if name in world.going:
            tries.append(half / 2)
            world.finish(name, offline)
        world.later(30 * SECOND)
    return tries


def test_what_a_gate_took_reaches_a_later_run_when_nothing_has_changed(world):
    world.add("a", "1h", gate="take", if_changed="look")
    world.queue["a"] = ["one", "two", "three"]
    world.later(HOUR)
    world.finish("a")
    for _ in range(3):
        world.later(HOUR)
    assert world.owed() == [("a", "unchanged")] and not world.going
    world.state["a"] = "moved"
    world.later(HOUR)
    assert world.data("a") == ["two", "three"]


def test_a_manual_run_takes_along_what_waits_for_a_change(world):
    job = world.add("a", "manual", gate="take", if_changed="look")
    world.queue["a"] = ["one", "two"]
    for state in ("", "", "moved"):
        world.state["a"] = state
        manual.start(world.store, job, world.now)
        world.take_up()
        given = world.going and world.data("a")
        if given:
            world.finish("a")
    assert given == ["two"] and world.owed() == []


@pytest.mark.parametrize("gate", ["take", None])
def test_a_retry_that_a_pause_covers_runs_after_it(world, gate):
    world.add("a", "daily at 9am", gate=gate)
    world.queue["a"] = ["one"]
    world.at("09:00")
    world.finish("a", offline)
    operations.pause(world.store, "a", world.now + MINUTE, world.now)
    world.later(45 * SECOND)
    assert world.owed() == [("a", "paused")] and world.inbox() == ["a failed: network"]
    world.later(15 * SECOND)
    assert world.data("a") == (["one"] if gate else [])
    world.finish("a")
    assert world.log() == ["failed: network", "ok"] and world.inbox() == ["a"]


@pytest.mark.parametrize("when", ["daily at 9am", "in 9h"])
def test_an_hour_offline_is_one_record_and_one_alert_and_then_the_job_runs(world, when):
    world.add("a", when)
    world.at("09:00")
    assert stay_offline(world, "a", 57) == [0, 0.5, 2.5, 12.5, 27.5, 42.5]
    assert world.job("a").state == "enabled" and world.alerts() == ["a failed: network"]
    world.later(MINUTE)
    world.finish("a")
    [failed, done] = runs.history(world.store)
    assert (failed.slots, failed.cause.tries, failed.attempt, done.status) == (1, 6, 1, "ok")
    assert world.attention() == [] and world.alerts()[1:] == ["a recovered"]


def test_slots_in_one_outage_share_its_record_and_each_is_counted(world):
    world.add("a", "5m")
    world.later(5 * MINUTE)
    stay_offline(world, "a", 30)
    [failed, going] = runs.history(world.store)
    assert (failed.slots, going.status, world.alerts()) == (6, "running", ["a failed: network"])


def test_a_one_shot_that_is_offline_for_its_whole_allowance_fails_aloud(world):
    world.add("a", "in 1h", late="20m")
    world.later(HOUR)
    assert stay_offline(world, "a", 40) == [0, 0.5, 2.5, 12.5]
    assert (world.job("a").state, world.inbox()) == ("done", ["a failed: network"])
    assert world.attention()
    inbox.mark_all_read(world.store, world.now)
    assert world.attention() == []


def test_a_gate_that_fails_is_tried_three_more_times(world):
    world.add("a", "daily at 9am", gate="take")
    world.queue["a"], world.gate_works = ["one"], False
    for time in ("09:00", "09:00:30", "09:02:30", "09:12:30", "10:00"):
        world.at(time)
    assert world.log() == ["failed: gate"] * 4 and world.owed() == []
    world.at("2030-01-02T09:00")
    world.gate_works = True
    world.later(30 * SECOND)
    assert world.data("a") == ["one"]


def lead(world, answers):
    for answer in answers:
        manual.start(world.store, world.job("leader"), world.now)
        world.take_up()
        world.finish("leader", answer=answer)


@pytest.mark.parametrize(("agent", "given"), [("shell", ["1", "2", "3", "4"]), ("pi", ["1", "234"])])
def test_a_busy_follower_gets_every_answer_in_order_with_no_tick(world, agent, given):
    world.add("leader", "manual")
    world.add("b", "after leader", agent)
    lead(world, "1234")
    seen = []
    while world.going:
        seen.append("".join(world.data("b")))
        world.finish("b")
    assert seen == given


def test_answers_past_the_limit_are_split_across_runs(world):
    world.add("leader", "manual")
    world.add("b", "after leader")
    lead(world, [digit * (MOST_PILED_UP // 2) for digit in "12345"])
    seen = []
    while world.going:
        seen.append([text[0] for text in world.data("b")])
        world.finish("b")
    assert seen == [["1"], ["2", "3"], ["4", "5"]]


def test_a_silent_leader_starts_a_script_and_no_agent(world):
    world.add("leader", "manual")
    world.add("paid", "after leader")
    world.add("free", "after leader", "shell")
    lead(world, ["[SILENT]"])
    assert list(world.going) == ["free"] and world.owed() == []


def test_a_failed_item_lets_the_next_start_and_can_be_retried_with_its_data(world):
    world.add("leader", "manual")
    world.add("b", "after leader", "shell")
    lead(world, "12")
    failed = world.finish("b", broken)
    assert world.data("b") == ["2"]
    world.finish("b")
    manual.retry(world.store, world.job("b"), failed.id, world.now)
    world.take_up()
    assert world.data("b") == ["1"]
    world.finish("b")
    for run_id, cause in ((failed.id, "its work was done since"), (None, "nothing that failed")):
        with pytest.raises(BadInput, match=cause):
            manual.retry(world.store, world.job("b"), run_id, world.now)


def test_what_is_dropped_by_request_has_a_record_and_comes_back_by_it(world):
    world.add("leader", "manual")
    world.add("b", "after leader", "shell")
    operations.pause(world.store, "b", None, world.now)
    lead(world, "12")
    assert len(owed.drop(world.store, "b", None, world.now)) == 2
    [first, _] = dropped = list(runs.history(world.store, "b"))
    assert [run.outcome for run in dropped] == ["skipped: dropped"] * 2
    manual.retry(world.store, world.job("b"), first.id, world.now)
    world.take_up()
    assert world.data("b") == ["1"]


def test_a_one_shot_that_falls_in_a_pause_runs_at_its_end(world):
    world.add("a", "in 1h")
    world.at("00:50")
    operations.pause(world.store, None, instant("01:10"), world.now)
    world.at("01:00")
    assert world.owed() == [("a", "paused")]
    world.at("01:10")
    assert list(world.going) == ["a"]


def test_disable_keeps_data_and_enable_says_so(world):
    world.add("a", "in 1h", gate="take")
    world.queue["a"] = ["one"]
    world.later(HOUR)
    operations.disable(world.store, "a", world.now)
    world.finish("a", offline)
    world.later(DAY)
    assert world.owed() == [("a", "disabled")]
    assert any("It owes 1 item" in note for note in operations.enable(world.store, "a", world.now).notes)
    world.later()
    assert world.data("a") == ["one"]


@pytest.mark.parametrize(
    ("when", "window"), [("every 30m from 18:00 to 23:00", None), ("daily at 23:00", "18:00-23:30")]
)
def test_a_resume_waits_for_the_window(world, when, window):
    world.at("22:45")
    world.add("a", when, window=window)
    world.at("23:00")
    world.finish("a", limit, reset=instant("2030-01-02T03:09"))
    for time in ("00:01", "03:09", "03:20", "17:59"):
        world.at(f"2030-01-02T{time}")
        assert world.owed() == [("a", "window")]
    world.at("2030-01-02T18:00")
    assert world.going["a"].run.trigger == "resume"


def test_slots_outside_a_window_join_and_run_once_when_it_opens(world):
    world.at("07:10")
    world.add("a", "0 * * * *", window="23:00-07:00")
    for _ in range(8, 23):
        world.later(HOUR)
    world.at("23:00")
    [skipped, going] = runs.history(world.store)
    assert (skipped.outcome, skipped.slots, going.status) == ("skipped: window", 15, "running")


def test_late_binds_under_a_hold(world):
    world.add("first", "daily at 8am")
    world.add("a", "daily at 08:10", late="20m")
    world.at("08:00")
    world.finish("first", limit, reset=instant("08:45"))
    for time in ("08:10", "08:31", "08:45"):
        world.at(time)
    assert list(world.going) == ["first"] and world.log("a") == ["skipped: quota", "skipped: missed"]


def test_work_owed_for_over_a_week_is_set_aside_with_one_alert_until_retry(world):
    world.add("a", "daily at 9am", gate="take")
    world.queue["a"] = ["one"]
    world.at("09:00")
    operations.pause(world.store, "a", None, world.now)
    world.finish("a", offline)
    for _ in range(9):
        world.later(DAY)
    operations.resume(world.store, "a", world.now)
    world.later()
    assert (world.owed(), world.alerts(), world.going) == ([("a", "aside")], ["a has work set aside"], {})
    manual.retry(world.store, world.job("a"), None, world.now)
    world.take_up()
    assert world.data("a") == ["one"]


@pytest.mark.parametrize("retries", [None, 3])
def test_a_job_that_fails_at_a_cost_backs_off_until_it_is_edited(world, retries):
    world.add("a", "30s", retries=retries)
    starts = []
    for half in range(1, 160):
        world.later(30 * SECOND)
        if world.going:
            starts.append(half / 2)
            world.finish("a", broken)
    assert starts == [0.5, 1, 1.5, 11.5, 31.5, 71.5]
    assert world.log()[-1] == "skipped: failing" and world.alerts().count("a is backing off") == 1
    operations.change(world.store, "a", {"prompt": "Better."}, world.now)
    world.later(30 * SECOND)
    assert list(world.going) == ["a"]


def test_two_writers_never_share_a_working_tree_and_the_later_takes_no_place(world, matins):
    subprocess.run(["git", "init", "-q"], check=True)
    (matins.folder / "inner").mkdir()
    matins("config", "set", "max-parallel", "2")
    world.add("a", "daily at 9am")
    world.add("b", "every 10m between 09:01 and 12:00", cwd="inner")
    world.add("reader", "daily at 09:02", access="read")
    for minute in range(70):
        world.at(f"{9 + minute // 60:02}:{minute % 60:02}")
    assert (list(world.going), world.owed()) == (["a", "reader"], [("b", "tree")])
    assert world.alerts() == ["b has waited for an hour"]
    world.finish("a")
    assert "b" in world.going


def test_a_fault_in_admitting_one_job_fails_only_that_job(world, monkeypatch):
    def unreadable(*_):
        raise PermissionError(13, "Permission denied", "/sessions")

    monkeypatch.setattr(sessions, "wait_until", unreadable)
    live = {"prompt": "Hi.", "when": "in 1h", "agent": "claude", "deliver": "live", "session": "s"}
    operations.create(world.store, "live", live, world.now, enable=True, actor=Actor("person", "claude", "s"))
    world.add("other", "in 1h")
    world.later(HOUR)
    assert world.finish("other").status == "ok"
    assert (world.log("live"), world.inbox()[0]) == (["failed: start"], "live failed: start")


def test_a_job_that_cannot_be_read_is_switched_off_aloud_and_stops_no_other(world):
    jobs.update(world.store, world.add("a", "1h").key, schedule="{")
    world.add("b", "1h")
    world.later(HOUR)
    assert list(world.going) == ["b"] and world.inbox() == ["a cannot be scheduled"]


def test_a_reply_neither_mends_a_failing_job_nor_breaks_a_sound_one(world):
    job = world.add("a", "daily at 9am")
    world.at("09:00")
    failed = world.finish("a", broken)
    manual.reply(world.store, job, "why did it fail?", world.now)
    world.take_up()
    world.finish("a")
    inbox.mark_all_read(world.store, world.now)
    assert world.job("a").last_run == failed.id and "a is failing" in world.attention()[0]
    world.later(DAY)
    world.finish("a")
    manual.reply(world.store, job, "and now?", world.now)
    world.take_up()
    world.finish("a", broken)
    inbox.mark_all_read(world.store, world.now)
    assert world.attention() == []


def test_a_move_that_the_table_lacks_or_a_stale_item_is_refused(world):
    world.add("a", "1h")
    world.later(HOUR)
    [item] = items.in_states(world.store, "running")
    for wrong, event in ((item, "start"), (item._replace(state="owed"), "wait")):
        with pytest.raises(transitions.WrongState):
            transitions.move(world.store, wrong, event)
