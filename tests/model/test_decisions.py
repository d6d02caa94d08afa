from datetime import datetime

import pytest

from matins.clock import DAY, HOUR, MINUTE, NEVER
from matins.errors import BadInput
from matins.model import admission, attempts, holds, lateness, timing
from matins.model.admission import Drop, Obstacles, Spending
from matins.model.item import Data, Streak, new_item
from matins.model.job import Job, Spec
from matins.model.run import Cause
from matins.schedule import parse, slots, window
from matins.schedule.model import Plan


def at(text):
    return int(datetime.fromisoformat(f"2027-01-{text}Z").timestamp() * 1000)


START = at("04T00:00")


@pytest.mark.parametrize(
    ("when", "spec", "now", "slot", "trigger", "skipped", "reason"),
    [
        ("daily at 9am", {}, "04T09:00:02", "04T09:00", "schedule", 0, "missed"),
        ("daily at 9am", {}, "07T12:00", "07T09:00", "catch-up", 3, "missed"),
        ("daily at 9am", {}, "05T06:30", "04T09:00", "catch-up", 0, "missed"),
        ("daily at 9am", {}, "05T06:40", None, "catch-up", 1, "missed"),
        ("daily at 9am", {"late": "0"}, "04T09:00:59", "04T09:00", "schedule", 0, "missed"),
        ("daily at 9am", {"late": "0"}, "04T09:01", None, "catch-up", 1, "missed"),
        ("daily at 9am", {"late": "2h"}, "04T11:01", None, "catch-up", 1, "missed"),
        ("every 1h between 09:00 and 17:00", {}, "04T16:30", "04T16:00", "catch-up", 7, "missed"),
        ("every 1h between 09:00 and 17:00", {}, "04T20:00", None, "catch-up", 9, "missed"),
        ("in 1h", {}, "05T01:00", "04T01:00", "catch-up", 0, "missed"),
        ("in 1h", {}, "05T01:01", None, "catch-up", 1, "once_missed"),
        ("in 1h", {"late": "3d"}, "06T01:00", "04T01:00", "catch-up", 0, "missed"),
        ("in 1h", {"deliver": "live"}, "30T00:00", "04T01:00", "catch-up", 0, "missed"),
    ],
)
def test_late_is_better_than_never_within_reason(when, spec, now, slot, trigger, skipped, reason):
    plan = Plan(parse.parse(when, START, "UTC"), "UTC", START, START)
    due = lateness.due(plan, Spec(**spec), slots.next_slot(plan, START), at(now))
    assert due[:4] == (slot and at(slot), trigger, skipped, reason)


def test_a_slot_inside_a_pause_is_not_caught_up_after_it():
    plan = Plan(parse.parse("daily at 9am", START, "UTC"), "UTC", START, START)
    due = lateness.due(plan, Spec(), at("04T09:00"), at("05T12:00"), paused_until=at("05T10:00"))
    assert (due.slot, due.skipped, due.reason) == (None, 2, "paused")


HOLD = holds.Hold("x", "quota", START, START + 5 * HOUR, START + HOUR, 0, "")


def job_of(when="daily at 00:00", **options):
    job = Job(1, "a", "enabled", 1, "", "UTC", START - 1, START - 1, spec=Spec(when=when, **options))
    return timing.scheduled(job, START - HOUR)._replace(anchor=START - 1)


DAILY, ONCE = job_of(), job_of("in 1h")
SLOT = new_item(DAILY, "slot", "schedule", START)._replace(due_at=START)
TRIED, FULL = SLOT._replace(listed=False, wait="network"), SLOT._replace(data=[Data("gate", "7", "gate")])
ASKED = new_item(DAILY, "manual", "manual", START)
PAUSED, SPENT = Obstacles(paused_until=NEVER), Obstacles(spending=Spending(budget="b"))
HELD = Obstacles(spending=Spending(HOLD))


@pytest.mark.parametrize(
    ("job", "item", "found", "later", "verdict"),
    [
        (DAILY, SLOT, Obstacles(busy=True), 0, "drop overlap"),
        (DAILY, FULL, Obstacles(busy=True), 0, "wait overlap"),
        (ONCE, SLOT, Obstacles(busy=True), DAY, "wait overlap"),
        (ONCE, SLOT, SPENT, DAY + 1, "drop once_missed"),
        (ONCE, FULL, SPENT, DAY + 1, "wait budget"),
        (ONCE, SLOT._replace(wait="hold"), SPENT, 6 * DAY, "wait budget"),
        (ONCE, SLOT, PAUSED, HOUR, "wait paused"),
        (DAILY, SLOT, SPENT, 0, "drop budget"),
        (DAILY, SLOT, PAUSED, 0, "drop paused"),
        (DAILY, TRIED, PAUSED, HOUR, "wait paused"),
        (DAILY, TRIED, PAUSED, DAY + 1, "drop paused"),
        (DAILY, FULL, PAUSED, 7 * DAY, "wait paused"),
        (DAILY, FULL, PAUSED, 7 * DAY + 1, "wait aside"),
        (DAILY, FULL._replace(kind="after"), PAUSED, 9 * DAY, "wait paused"),
        (DAILY._replace(state="disabled"), FULL, Obstacles(), 9 * DAY, "wait disabled"),
        (DAILY, SLOT, HELD, 59 * MINUTE, "wait hold"),
        (job_of(late="30m"), SLOT, HELD, 31 * MINUTE, "drop missed"),
        (job_of(late="30m"), FULL, HELD, 31 * MINUTE, "wait hold"),
        (job_of(late="0"), SLOT._replace(wait="place"), Obstacles(), HOUR, "start"),
        (DAILY, SLOT, HELD, HOUR, "probe"),
        (DAILY, SLOT, Obstacles(spending=Spending(HOLD, fallback=True)), 0, "fall back"),
        (DAILY, SLOT, Obstacles(failing_until=NEVER), 0, "drop failing"),
        (DAILY, FULL, Obstacles(failing_until=NEVER), 0, "wait failing"),
        (DAILY, TRIED._replace(counted=True), Obstacles(failing_until=NEVER), 0, "start"),
        (job_of(window="23:00-07:00"), SLOT, Obstacles(), 7 * HOUR - 1, "start"),
        (job_of(window="23:00-07:00"), SLOT, Obstacles(), 7 * HOUR, "wait window"),
        (job_of(window="09:00-10:00"), ASKED, HELD._replace(paused_until=NEVER), 0, "start"),
        (ONCE, ASKED, Obstacles(busy=True), 0, "drop overlap"),
        (DAILY, ASKED, SPENT, 0, "drop budget"),
    ],
)
def test_admission(job, item, found, later, verdict):
    said = admission.check(job, item, found, START + later)
    assert (
        said if isinstance(said, str) else f"{'drop' if isinstance(said, Drop) else 'wait'} {said[0]}"
    ) == verdict


def delays(job, run, item=SLOT):
    found, now = [], START
    while (item := attempts.sequel(job, item, run, now)) and len(found) < 6:
        found.append((item.not_before - now) // 1000)
        now = item.not_before
    return found


def test_only_a_run_that_cannot_have_done_work_is_retried_by_default():
    run = SLOT.as_run()
    offline = run.failed("network", "")._replace(cause=Cause(passing=True))
    assert delays(DAILY, offline) == [30, 120, 600, 900, 900, 900]
    assert delays(job_of(late="15m"), offline) == [30, 120, 600]
    assert delays(job_of(late="15m"), offline, FULL) == [30, 120, 600, 900, 900, 900]
    assert delays(DAILY, offline._replace(answered=True)) == []
    assert delays(DAILY, offline, ASKED) == []
    assert delays(job_of(retries=0), offline) == []
    assert delays(DAILY, run.failed("gate", "")) == [30, 120, 600]
    assert delays(DAILY, run.failed("interrupted", "")) == []
    assert delays(job_of(retries=2), run.failed("interrupted", "")) == [30, 120]
    assert delays(job_of(retries=2), run.failed("killed", "")) == []


def test_a_job_rests_from_ten_minutes_doubling_to_a_day():
    streak, rests = Streak(), []
    for _ in range(12):
        streak = streak.longer(0)
        rests.append(streak.rest_until // MINUTE)
    assert rests == [0, 0, 10, 20, 40, 80, 160, 320, 640, 1280, 1440, 1440]


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("23:00-07:00", "23:00-07:00"),
        ("11pm to 7am", "23:00-07:00"),
        ("9:30 – 17:00", "09:30-17:00"),
        ("between 1am and 5am", "01:00-05:00"),
        ("22:00-24:00", "22:00-00:00"),
    ],
)
def test_a_window_is_read_as_people_write_it(text, hours):
    assert window.read(text) == hours


@pytest.mark.parametrize(
    "text", ["23:00", "night", "07:00-07:00", "25:00-03:00", "9am-5pm ET", "9am-5pm on mondays"]
)
def test_a_window_that_is_not_two_times_is_refused(text):
    with pytest.raises(BadInput, match=text):
        window.read(text)


def test_a_limit_with_no_time_backs_off_from_five_minutes_to_an_hour():
    hold, now, waits, limited = None, START, [], SLOT.as_run().failed("quota", "429")
    for _ in range(6):
        hold = holds.begin(hold, limited._replace(started_at=now), now)
        # Runs that were already going meet the same limit, and add nothing to it.
        assert holds.begin(hold, limited._replace(started_at=now - 1), now + 1) == hold
        waits.append((hold.until - now) // MINUTE)
        now = hold.until
    assert waits == [5, 10, 20, 40, 60, 60]
