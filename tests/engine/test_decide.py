from datetime import datetime

import pytest

from matins.clock import DAY, HOUR, MINUTE
from matins.model import admission, holds
from matins.model.admission import Obstacles
from matins.model.job import Spec
from matins.model.run import Run
from matins.schedule import parse, slots


def at(text):
    return int(datetime.fromisoformat(f"2027-01-{text}Z").timestamp() * 1000)


START = at("04T00:00")
RUN = Run("r", 1, "a", 1, "schedule", "waiting", START, due_at=START)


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
    plan = slots.Plan(parse.parse(when, START, "UTC"), "UTC", START, START)
    due = admission.due(plan, Spec(**spec), slots.next_slot(plan, START), at(now))
    assert due[:4] == (slot and at(slot), trigger, skipped, reason)


def test_a_slot_inside_a_pause_is_not_caught_up_after_it():
    plan = slots.Plan(parse.parse("daily at 9am", START, "UTC"), "UTC", START, START)
    due = admission.due(plan, Spec(), at("04T09:00"), at("05T12:00"), paused_until=at("05T10:00"))
    assert (due.slot, due.skipped, due.reason) == (None, 2, "paused")


HOLD = holds.begin(None, "x", "quota", START + 5 * HOUR, "", START, START)


@pytest.mark.parametrize(
    ("run", "once", "found", "later", "action", "reason"),
    [
        (RUN, False, Obstacles(busy=True), 0, "skip", "overlap"),
        (RUN, True, Obstacles(busy=True), DAY, "wait", "overlap"),
        (RUN, True, Obstacles(budget="b"), DAY + 1, "skip", "once_missed"),
        (RUN._replace(status="planned"), True, Obstacles(budget="b"), 9 * DAY, "wait", "budget"),
        (RUN, False, Obstacles(budget="b"), 0, "skip", "budget"),
        (RUN, False, Obstacles(hold=HOLD), 59 * MINUTE, "park", "quota"),
        (RUN, False, Obstacles(hold=HOLD), HOUR, "probe", ""),
        (RUN, False, Obstacles(hold=HOLD, fallback=True), 0, "fall back", ""),
        (RUN._replace(manual=True), False, Obstacles(hold=HOLD, paused=True), 0, "start", ""),
        (RUN._replace(manual=True), True, Obstacles(busy=True), 0, "skip", "overlap"),
    ],
)
def test_admission(run, once, found, later, action, reason):
    assert admission.admission(Spec(), run, once, found, START + later)[:2] == (action, reason)


def delays(spec, run):
    found = []
    while (sequel := admission.sequel(spec, run, 0)) and len(found) < 10:
        found.append(sequel.not_before // 1000)
        run = run._replace(errand=sequel.errand)
    return found


def test_only_a_run_that_cannot_have_done_work_is_retried_by_default():
    offline = RUN.failed("network", "").noting(passing=True)
    assert delays(Spec(), offline) == [30, 120, 600]
    assert delays(Spec(), offline.noting(answered=True)) == []
    assert delays(Spec(), offline._replace(manual=True)) == []
    assert delays(Spec(retries=0), offline) == []
    assert delays(Spec(), RUN.failed("interrupted", "")) == []
    assert delays(Spec(retries=2), RUN.failed("interrupted", "")) == [30, 120]
    assert delays(Spec(retries=2), RUN.failed("killed", "")) == []


def test_a_limit_with_no_time_backs_off_from_five_minutes_to_an_hour():
    hold, now, waits = None, START, []
    for _ in range(6):
        hold = holds.begin(hold, "x", "quota", None, "", now, now)
        # Runs that were already going meet the same limit, and add nothing to it.
        assert holds.begin(hold, "x", "quota", None, "", now - 1, now + 1) == hold
        waits.append((hold.until - now) // MINUTE)
        now = hold.until
    assert waits == [5, 10, 20, 40, 60, 60]
