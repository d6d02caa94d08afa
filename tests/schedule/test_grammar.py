import re
from itertools import permutations

import pytest

from matins.errors import BadInput
from matins.schedule import model
from matins.schedule.describe import describe
from matins.schedule.model import Plan
from matins.schedule.parse import from_flags, instant, iso_instant, parse, past_instant
from matins.schedule.slots import upcoming
from tests.schedule.cases import BERLIN, NOW, coming, iso, rows


@pytest.mark.parametrize(("when", "zone", "after", "expected"), [row[:4] for row in rows("schedules.tsv")])
def test_a_schedule_fires_at_the_labelled_instants(when, zone, after, expected):
    if expected == "REFUSED":
        with pytest.raises(BadInput, match=re.escape(when)):
            coming(when, 1, after, zone)
    else:
        instants = expected.split()
        assert coming(when, len(instants), after, zone) == [at for at in instants if at != "END"]


@pytest.mark.parametrize(("when", "expected"), rows("phrases.tsv"))
def test_a_phrase_is_read_as_meant_or_refused_with_its_cause(when, expected):
    if expected.startswith("REFUSED "):
        with pytest.raises(BadInput) as refusal:
            parse(when, NOW, BERLIN)
        assert expected.removeprefix("REFUSED ") in str(refusal.value)
    else:
        schedule = parse(when, NOW, BERLIN)
        assert describe(schedule, BERLIN).replace(f" ({BERLIN})", "") == expected
        assert model.load(model.dump(schedule)) == schedule


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("3/5 * * * *", "01-04T12:03:00 01-04T12:08:00"),
        ("0 9 L * ?", "01-31T09:00:00 02-28T09:00:00"),
        ("0 9 LW * *", "01-29T09:00:00 02-26T09:00:00"),
        ("0 9 ? * FRIL", "01-29T09:00:00 02-26T09:00:00"),
        ("0 9 * feb mon#2", "02-08T09:00:00"),
        ("0 9 31 * *", "01-31T09:00:00 03-31T09:00:00"),
        ("0 9 */2 * 1", "01-11T09:00:00 01-25T09:00:00"),
        ("30s", "01-04T12:00:30 01-04T12:01:00"),
        ("1h30m", "01-04T13:30:00 01-04T15:00:00"),
        ("1d", "01-05T12:00:00 01-06T12:00:00"),
        ("2027-01-22T15:30:00Z", "01-22T15:30:00"),
        ("next friday at 5pm", "01-08T17:00:00"),
        ("next monday at 5pm", "01-11T17:00:00"),
        ("daily at 08:30", "01-05T08:30:00 01-06T08:30:00"),
        ("every mon,wed,fri at 17:30", "01-04T17:30:00 01-06T17:30:00 01-08T17:30:00 01-11T17:30:00"),
        ("monthly on the 1st at 9am", "02-01T09:00:00 03-01T09:00:00"),
        ("monthly on the 31st at 9am", "01-31T09:00:00 02-28T09:00:00 03-31T09:00:00 04-30T09:00:00"),
        ("first weekday of the month at 9am", "02-01T09:00:00 03-01T09:00:00 04-01T09:00:00 05-03T09:00:00"),
        ("every 2 weeks on monday at 9am", "01-11T09:00:00 01-25T09:00:00 02-08T09:00:00"),
        ("every 2 weeks on monday at 5pm", "01-04T17:00:00 01-18T17:00:00"),
        ("every other day at 9am", "01-05T09:00:00 01-07T09:00:00"),
        ("every 2 months on the 1st at 9am", "02-01T09:00:00 04-01T09:00:00"),
        ("every 3h from 10pm to 2am on fridays", "01-08T22:00:00 01-09T01:00:00 01-15T22:00:00"),
        ("daily at 9am Asia/Tokyo", "01-05T00:00:00"),
    ],
)
def test_each_kind_of_schedule_fires_when_it_says(when, expected):
    assert coming(when, len(expected.split())) == [f"2027-{at}Z" for at in expected.split()]


@pytest.mark.parametrize("when", ["manual", "after build"])
def test_a_job_without_times_has_no_slots(when):
    assert coming(when, 1) == []


@pytest.mark.parametrize(
    "clauses",
    [
        "every 30m|between 09:00 and 17:00|on weekdays",
        "30m|between 09:00 and 17:00|on weekdays",
        "every 2h|from 9am to 5pm|for 3 days",
        "90 minutes|on weekends|3 times",
        "every 10m|until 2027-02-01",
        "every day|at 9am and 5:30pm",
        "every weekday|at 9am|until 2027-02-01",
        "every mon,wed,fri|at 17:30|for a week",
        "monthly|on the 1st|at 9am",
        "last day of the month|at 18:00",
        "first monday of the month|at noon|3 times",
        "every 2 weeks|on monday|at 9am",
        "every night|at 2am|for a week",
        "daily|at 08:30|3 times",
        "daily|at 9am|until friday",
        "daily|at 9am|except sundays|Asia/Tokyo",
        "next friday|at 5pm",
        "tomorrow|at 9am|UTC",
    ],
)
def test_word_order_case_and_spacing_do_not_matter(clauses):
    expected = parse(clauses.replace("|", " "), NOW, BERLIN)
    for order in permutations(clauses.split("|")):
        text = " ".join(order)
        # That is a rate, and is refused.
        if re.search("3 times (daily|every)", text):
            continue
        assert parse(text, NOW, BERLIN) == expected, text
        assert parse(f' "{text.upper().replace(" ", "   ")}".\n', NOW, BERLIN) == expected, text


@pytest.mark.parametrize(("when", "stored", "first", "count", "last"), rows("released.tsv"))
def test_a_schedule_that_the_release_stored_fires_when_it_did(when, stored, first, count, last):
    found = upcoming(Plan(model.load(stored), BERLIN, NOW, NOW), NOW, 300)
    assert (iso(found[0]), len(found), iso(found[-1])) == (first, int(count), last)
    assert model.dump(model.load(stored)) == stored


def test_the_limits_lie_where_they_are_said_to():
    assert parse("5s".ljust(500), NOW, BERLIN).every == 5000
    for text, cause in [("5s".ljust(501), "at most 500"), ("4999ms", "least interval"), (" ", "empty")]:
        with pytest.raises(BadInput, match=cause):
            parse(text, NOW, BERLIN)


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (instant, "2h", "2027-01-04T14:00:00Z"),
        (instant, "monday", "2027-01-10T23:00:00Z"),
        (instant, "9am", "2027-01-05T08:00:00Z"),
        (instant, "2027-02-01", "2027-01-31T23:00:00Z"),
        (past_instant, "7d", "2026-12-28T12:00:00Z"),
        (past_instant, "2 hours ago", "2027-01-04T10:00:00Z"),
        (past_instant, "yesterday", "2027-01-02T23:00:00Z"),
        (past_instant, "friday", "2026-12-31T23:00:00Z"),
        (past_instant, "5pm", "2027-01-03T16:00:00Z"),
        (past_instant, "dec 25", "2026-12-24T23:00:00Z"),
    ],
)
def test_a_moment_leans_to_the_side_that_is_asked_for(read, text, expected):
    assert iso(read(text, NOW, BERLIN)) == expected


def test_an_iso_instant_takes_its_own_offset_or_else_the_zone():
    assert iso(iso_instant("2020-07-01T12:00", BERLIN)) == "2020-07-01T10:00:00Z"
    assert iso(iso_instant("2020-07-01T12:00:00-03:30", BERLIN)) == "2020-07-01T15:30:00Z"
    with pytest.raises(BadInput, match="ISO"):
        iso_instant("tomorrow", BERLIN)


def flags(**given):
    return from_flags(**dict.fromkeys(["kind", "time", "days", "at", "minutes", "seconds"]) | given)


def test_pi_ticks_flags_become_schedule_text():
    assert flags(kind="interval", minutes="1", seconds="30") == "every 1m30s"
    assert flags(kind="daily", time="08:30") == "every day at 08:30"
    assert flags(kind="weekly", days="mon,fri", time="8:30") == "every mon,fri at 8:30"
    assert flags(kind="once", at="2027-01-22T15:30:00Z") == "2027-01-22T15:30:00Z"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"time": "08:30"}, "--time needs --kind"),
        ({"kind": "hourly"}, '"hourly"'),
        ({"kind": "daily"}, "needs --time"),
        ({"kind": "daily", "time": "08:30", "days": "mon"}, "--days does not go"),
        ({"kind": "daily", "time": "25:00"}, "25:00"),
        ({"kind": "daily", "time": "08:30 for a week"}, "--time takes"),
        ({"kind": "interval", "minutes": "1.5"}, "whole number"),
        ({"kind": "interval", "minutes": "0"}, "above 0"),
        ({"kind": "once", "at": "5m"}, "--at takes"),
    ],
)
def test_flags_that_do_not_add_up_are_refused(given, cause):
    with pytest.raises(BadInput, match=cause):
        flags(**given)
