"""Where two features meet, nothing that a job owes is lost, doubled or stuck."""

import subprocess

import pytest

from matins.clock import DAY, HOUR, MINUTE, SECOND
from matins.engine import recover
from matins.model.intake import digest
from matins.model.item import Event, Finds
from matins.model.run import Cause
from matins.service import inputs, later, manual, operations, owed
from matins.store import items, values
from tests.rig.engine import limit, offline, paid


def look(world, name, keys):
    going = world.going[name]
    assert going.run.start.looks
    events = [Event(key, key, digest("each", key)) for key in keys]
    going.item = going.item._replace(finds=Finds(events, {}, going.job.watched))
    world.finish(name, lambda run: run.succeeded())


def ask(world, name):
    manual.start(world.store, world.job(name), world.now)
    world.take_up()


def retry(world, name):
    manual.retry(world.store, world.job(name), None, world.now)
    world.take_up()


def give(world, name, text):
    inputs.give(world.store, world.job(name), text.encode(), None, world.now)
    world.take_up()


def drain(world, name):
    """The data of each run, until none starts."""
    got = []
    while name in world.going:
        if world.going[name].run.start.looks:
            look(world, name, [])
        else:
            got += world.data(name)
            world.finish(name)
    return got


def chore(world, name):
    later.add(world.store, {"prompt": name, "agent": "pi", "tz": "UTC"}, world.now, name)
    world.later()


def test_an_answer_does_not_join_an_item_that_only_has_to_be_delivered(world):
    world.add("leader", "manual")
    world.add("a", "after leader", then="false", retries=1)
    ask(world, "leader")
    world.finish("leader", answer="one")
    going = world.going["a"]
    going.item = going.item._replace(delivers=going.run.id)
    world.finish("a", lambda run: paid(run).failed("then", "no"))
    ask(world, "leader")
    world.finish("leader", answer="two")
    world.later(31 * SECOND)
    assert world.data("a") == ["one"]
    world.finish("a")
    assert (world.data("a"), world.going["a"].item.delivers) == (["two"], None)


@pytest.mark.parametrize("outcome", [offline, limit])
def test_a_chore_that_is_asked_for_and_cannot_be_done_stays_in_the_backlog(world, outcome):
    world.at("12:00")
    chore(world, "a")
    ask(world, "a")
    world.finish("a", outcome)
    assert world.job("a").state == "enabled" and len(world.owed()) == len(world.inbox()) == 1


def test_a_spent_budget_drops_no_chore_and_no_event_that_is_asked_for(world):
    world.at("12:00")
    values.put(world.store, "settings", "budget-day", "1")
    world.add("spender", "manual")
    ask(world, "spender")
    world.finish("spender", lambda run: paid(run, 2).succeeded())
    chore(world, "a")
    ask(world, "a")
    world.add("b", "manual", each="x")
    ask(world, "b")
    look(world, "b", ["1", "2"])
    assert world.owed() == [("a", "budget"), ("b", "budget"), ("b", "turn")]
    world.later(DAY)
    assert world.data("b") == ["1"]


def test_a_retry_by_hand_that_is_offline_too_keeps_the_later_tries(world):
    world.add("a", "manual")
    give(world, "a", "data")
    world.finish("a", offline)
    retry(world, "a")
    world.finish("a", offline)
    world.later(HOUR)
    assert drain(world, "a") == ["data"]


def test_a_backfill_is_worked_through_however_many_days_it_takes(world):
    world.add("a", "daily at 9am", each="x", per_day=2)
    world.at("09:00")
    look(world, "a", keys := [str(n) for n in range(24)])
    inputs.choose_first_finds(world.store, world.job("a"), "backfill", world.now)
    days = []
    for _ in range(12):
        world.later(DAY if days else 0)
        days.append(drain(world, "a"))
    assert days == [keys[n : n + 2] for n in range(0, 24, 2)]


def test_what_was_set_aside_or_dropped_together_is_retried_together_within_the_days_cap(world):
    world.add("a", "manual", per_day=2)
    operations.pause(world.store, "a", None, world.now)
    for text in "abcde":
        give(world, "a", text)
    owed.drop(world.store, "a", None, world.now)
    operations.resume(world.store, "a", world.now)
    retry(world, "a")
    assert drain(world, "a") == ["a", "b", "c"]  # The first was asked for.
    world.later(DAY)
    assert drain(world, "a") == ["d", "e"]


def test_a_look_that_outlasts_its_interval_does_not_starve_its_events(world):
    world.add("a", "every 1m", each="x")
    world.later(MINUTE)
    world.later(MINUTE + SECOND)
    look(world, "a", ["1"])
    assert world.data("a") == ["1"]


def test_an_input_does_not_wait_behind_a_source_that_is_broken(world):
    world.add("a", "daily at 9am", each="x")
    world.at("09:00")
    world.finish("a", lambda run: run.failed("source", "no")._replace(cause=Cause(passing=True)))
    give(world, "a", "urgent")
    assert world.data("a") == ["urgent"]


def test_from_now_passes_over_what_a_trial_run_found(world):
    operations.create(world.store, "a", {"prompt": "p", "when": "1h", "agent": "pi", "each": "x"}, world.now)
    ask(world, "a")
    look(world, "a", list("abcde"))
    world.finish("a")
    inputs.choose_first_finds(world.store, world.job("a"), "from-now", world.now)
    operations.enable(world.store, "a", world.now)
    world.later()
    assert (world.owed(), world.going) == ([], {})


@pytest.mark.parametrize("found", ["12", "123"])
def test_run_takes_the_event_that_is_first_in_line(world, found):
    world.add("a", "1h", each="x", window="03:00-04:00", jitter="0")
    world.later(HOUR)
    look(world, "a", list("12"))
    ask(world, "a")
    look(world, "a", list(found))
    assert drain(world, "a") == ["1"] and len(world.owed()) == len(found) - 1


def test_pushes_join_behind_one_that_has_been_tried(world):
    subprocess.run(["git", "init", "-q", "."], check=True)
    changes = {"prompt": "p", "when": "on push every 10m", "agent": "pi"}
    notes = operations.create(world.store, "a", changes, world.now, enable=True).notes
    assert not any("It owes" in note for note in notes)
    world.later()
    look(world, "a", [])
    world.later(10 * MINUTE)
    look(world, "a", ["A..B"])
    world.finish("a", limit, reset=world.now + 5 * HOUR, answered=False)
    for span in ("B..C", "B..D"):
        world.later(10 * MINUTE)
        look(world, "a", [span])
    assert [item.key for item in items.in_states(world.store, "owed")] == ["A..B", "B..D"]


def test_what_a_source_found_before_it_was_edited_is_not_taken(world):
    world.add("a", "daily at 9am", each="old")
    world.at("09:00")
    operations.change(world.store, "a", {"each": "new"}, world.now)
    look(world, "a", ["of the old"])
    look(world, "a", ["of the new"])
    assert drain(world, "a") == ["of the new"]


def test_first_finds_are_not_stranded_when_the_source_goes(world):
    world.add("a", "daily at 9am", each="x", per_day=1)
    world.at("09:00")
    look(world, "a", ["1", "2"])
    operations.change(world.store, "a", {"each": None}, world.now)
    world.later()
    assert drain(world, "a") == ["1"]


def test_a_running_job_that_is_put_in_the_backlog_is_owed(world):
    world.add("a", "daily at 9am")
    world.at("09:00")
    operations.change(world.store, "a", {"when": "later"}, world.now)
    world.finish("a")
    assert world.job("a").state == "enabled" and world.owed() == [("a", "window")]


def test_a_restore_tells_of_each_chore_that_it_ends(world):
    world.at("12:00")
    chore(world, "a")
    recover.after_restore(world.store, world.now)
    assert world.log() == ["skipped: once_missed"] and len(world.inbox()) == 1


def test_slots_that_are_retried_together_each_keep_what_their_gate_took(world):
    world.add("a", "daily at 9am", gate="take")
    world.at("09:00")
    for token in ("one", "two", "three"):
        world.queue["a"] = [token]
        world.later(DAY)
        world.finish("a", offline)
        operations.pause(world.store, "a", None, world.now)
        world.later(8 * DAY)
        operations.resume(world.store, "a", world.now)
    assert world.owed() == [("a", "aside")] * 3
    retry(world, "a")
    assert [item.kind for item in items.in_states(world.store, "owed")].count("slot") == 1
    world.finish("a", offline)
    world.later(HOUR)
    assert sorted(drain(world, "a")) == ["one", "three", "two"]
