"""Schedules as people write them, and what matins says when it will not guess."""

import re

import pytest

from matins.errors import BadInput
from matins.schedule.describe import describe
from matins.schedule.doubts import doubt
from matins.schedule.durations import HOUR, MINUTE
from matins.schedule.model import Plan
from matins.schedule.parse import parse
from matins.schedule.slots import upcoming
from matins.schedule.unclear import Unclear
from tests.schedule.cases import BERLIN, NOW, coming, iso, ms, rows

WRITTEN = [row[:2] for row in rows("written.tsv") + rows("collected.tsv")]
NOT_READ = {
    "every 2 weeks on the 1st and the 15th of every month at 1:30 AM",
    "Run every hour at 7:06 - 16:06 PDT (in UTC) Mon-Fri",
    "Run on odd days at 9:01PST (17:01 UTC)",
}
REFUSED = sorted(
    {row[0] for row in WRITTEN + rows("phrases.tsv") if row[1].startswith("REFUSED")}
    | {row[0] for row in rows("schedules.tsv") if row[3] == "REFUSED"}
    | NOT_READ
)
MEANINGS = dict(rows("meanings.tsv"))


def instants(when, zone=BERLIN):
    return coming(when, 200, zone=zone)


@pytest.mark.parametrize(("when", "means"), [row for row in WRITTEN if row[0] not in NOT_READ])
def test_what_people_wrote_is_read_as_they_meant_it(when, means):
    if means == "REFUSED":
        with pytest.raises(Unclear, match='; write "'):
            instants(when)
    else:
        assert instants(when) == instants(means)


@pytest.mark.parametrize("when", REFUSED)
def test_every_suggestion_is_accepted_and_means_what_was_typed(when):
    with pytest.raises(BadInput) as refusal:
        parse(when, NOW, BERLIN)
    advice = str(refusal.value).replace(when, "", 1).partition("; ")[2].rpartition('"? ')[2]
    offered = [instants(text) for text in re.findall('"([^"]+)"', advice)]
    if when in MEANINGS:
        assert offered == [instants(meaning) for meaning in MEANINGS[when].split(" | ")]
    else:
        # Whatever else is quoted must be plainly an example, and no reading of the text.
        assert not offered or re.search(r"\b(like|as in)\b", advice.partition('"')[0])


@pytest.mark.parametrize(
    ("when", "at", "expected"),
    [
        ("tonight", "2027-01-04T12:00:00Z", "2027-01-05T02:00:00Z"),
        ("tonight", "2027-01-05T00:30:00Z", "2027-01-05T02:00:00Z"),
        ("tonight", "2027-01-05T03:00:00Z", "2027-01-06T02:00:00Z"),
        ("every friday night at 1am", "2027-01-09T00:30:00Z", "2027-01-09T01:00:00Z"),
    ],
)
def test_a_night_runs_on_into_the_next_day(when, at, expected):
    assert coming(when, 1, at) == [expected]


@pytest.mark.parametrize(
    ("short", "zone"),
    [("IST", "Asia/Kolkata"), ("IST", "Europe/Dublin"), ("CST", "Asia/Shanghai"), ("EAT", "Africa/Nairobi")],
)
def test_an_abbreviation_of_the_jobs_own_zone_means_that_zone(short, zone):
    assert instants(f"daily at 9am {short}", zone) == instants("daily at 9am", zone)


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("every 7h starting tomorrow at 8am for 21 hours", "01-05T08:00 01-05T15:00 01-05T22:00"),
        ("daily at midnight starting feb 1 for 2 days", "02-01T00:00 02-02T00:00"),
        ("every 2 weeks on monday starting 2026-12-28 until feb 1", "01-11T09:00 01-25T09:00"),
        ("every 2 weeks on monday starting 2027-01-12 until feb 1", "01-18T09:00 02-01T09:00"),
        ("every 4h between 9am and 5pm from jan 6 to jan 6", "01-06T09:00 01-06T13:00 01-06T17:00"),
    ],
)
def test_a_start_fixes_the_slots_whenever_the_job_is_enabled(when, expected):
    for enabled in (NOW, NOW + 7 * HOUR + 13 * MINUTE):
        found = upcoming(Plan(parse(when, NOW, "UTC"), "UTC", enabled, enabled), enabled, 9)
        assert found == [ms(f"2027-{at}Z") for at in expected.split()]


@pytest.mark.parametrize(
    ("when", "earliest", "latest"),
    [("daily around 7am", "05T06:45", "05T07:15"), ("daily between 9:00 and 17:00", "05T09:00", "04T17:00")],
)
def test_a_range_of_times_is_one_slot_a_day_that_the_jobs_jitter_places(when, earliest, latest):
    schedule = parse(when, NOW, "UTC")
    for jitter, expected in ((0, earliest), (schedule.spread, latest)):
        first, second = upcoming(Plan(schedule, "UTC", NOW, NOW, jitter), NOW, 2)
        assert (iso(first), second - first) == (f"2027-01-{expected}:00Z", 24 * HOUR)


@pytest.mark.parametrize(
    ("when", "fires", "meant"),
    [
        ("0 8 * * * 1-5", "24 times on each of its days", "every weekday at 08:00"),
        ("0 8 1-7 * 1", "10 or 11 days a month", "on the first Monday of the month at 08:00"),
        ("30 8 8-14 * FRI 3 times", "every Friday", "on the second Friday of the month at 08:30, 3 times"),
    ],
)
def test_a_cron_expression_that_was_likely_a_slip_is_questioned(when, fires, meant):
    said = doubt(when, parse(when, NOW, "UTC"))
    offered = re.findall('"([^"]+)"', said)[-1]
    assert fires in said
    assert describe(parse(offered, NOW, "UTC"), "UTC") == f"{meant} (UTC)"


def test_a_stored_expression_with_a_question_mark_for_the_hour_is_questioned():
    said = doubt("0 9 ? * 2-6 *", parse("0 9 * * 2-6 *", NOW, "UTC"))
    assert "24 times" in said and said.endswith('write "cron(0 9 ? * 2-6 *)"')


@pytest.mark.parametrize(
    "when",
    ["0 8 * * 1-5", "0 0 13 * 5", "0 15 * * * *", "*/20 * * * * *", "@daily", "daily", "cron(0 9 1-7 * ? *)"]
    + ["every hour at :15 on weekdays", "TZ=UTC 0 9 * * *", "0 0 9 ? * MON-FRI *", "*:0/15", "0 15 * * * ?"],
)
def test_other_schedules_are_not_questioned(when):
    assert doubt(when, parse(when, NOW, "UTC")) is None


def test_each_term_of_a_cron_field_may_have_one_step():
    assert instants("10-16/2,51-58/3 1-5/2,12-23/6 * * *") == instants(
        "10,12,14,16,51,54,57 1,3,5,12,18 * * *"
    )
    with pytest.raises(BadInput, match="bad minute"):
        instants("*/2/3 * * * *")
