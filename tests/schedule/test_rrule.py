"""Recurrence rules against dateutil, in UTC, where the two have no clock changes to differ on."""

import random
from datetime import datetime
from itertools import islice

import pytest
from dateutil.rrule import rrulestr

from matins.errors import BadInput
from tests.schedule.cases import MONDAY, coming

DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]


def rule(rng):
    def some(values):
        return ",".join(map(str, rng.sample(values, rng.randint(1, 2))))

    frequency = rng.choice(
        ["MINUTELY", "HOURLY", "DAILY", "WEEKLY", "WEEKLY", "MONTHLY", "MONTHLY", "YEARLY"]
    )
    days = [f"BYDAY={some(DAYS)}", f"BYMONTHDAY={some([1, 15, 28, -1])}"]
    if frequency in ("MONTHLY", "YEARLY"):
        days += [
            "BYMONTHDAY=31,5",
            f"BYDAY={some(['1MO', '+2TU', '-1FR'])}",
            f"BYDAY={rng.choice(['WE', 'MO,TU,WE,TH,FR'])};BYSETPOS={some([1, -1])}",
        ]
    parts = [
        f"INTERVAL={rng.choice([2, 3, 5])}",
        rng.choice(days),
        f"BYHOUR={some(range(24))}",
        f"BYMINUTE={some(range(60))}",
        f"BYMONTH={some(range(1, 13))}" if frequency != "MINUTELY" else "BYSECOND=30",
        rng.choice(["COUNT=12", "UNTIL=20280301T000000Z"]),
        f"WKST={rng.choice(DAYS)}",
    ]
    start = f"{rng.choice([202612, 202701, 202703])}{rng.randint(1, 28):02}T{rng.randrange(24):02}3000Z"
    kept = [part for part in parts if rng.random() < 0.4]
    return f"DTSTART:{start}\nRRULE:" + ";".join([f"FREQ={frequency}", *kept])


def test_a_rule_that_is_accepted_fires_when_dateutil_says():
    rng, accepted, now = random.Random(5), 0, datetime.fromisoformat(MONDAY)
    for _ in range(300):
        text = rule(rng)
        try:
            ours = coming(text, 15)
        except BadInput:
            continue
        accepted += 1
        theirs = islice(rrulestr(text).xafter(now), 15)
        assert ours == [at.strftime("%Y-%m-%dT%H:%M:%SZ") for at in theirs], text
    assert accepted > 200


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("RRULE:BYDAY=MO", "needs FREQ"),
        ("FREQ=DAILY;BYHOUR=24", "BYHOUR=24"),
        ("FREQ=DAILY;FREQ=WEEKLY", "twice"),
        ("FREQ=MONTHLY;BYMONTHDAY=-2", "BYMONTHDAY=-2"),
        ("FREQ=WEEKLY;BYDAY=1MO", '"1MO"'),
        ("FREQ=MONTHLY;BYDAY=MO,TU;BYSETPOS=2", "BYSETPOS"),
        ("FREQ=DAILY;UNTIL=20270230", "bad date"),
        ("FREQ=DAILY;UNTIL=20261231", "never fires"),
        ("FREQ=SECONDLY", "least interval"),
        ("FREQ=DAILY;COUNT=3 5 times", "keep one"),
    ],
)
def test_a_rule_that_cannot_be_followed_whole_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        coming(text, 1)
