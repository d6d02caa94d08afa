"""Whatever is typed, it is a sound schedule or a clean refusal."""

import os
import random
import re
from datetime import datetime
from itertools import islice, pairwise

import pytest
from cronsim import CronSim

from matins.errors import BadInput
from matins.schedule import durations, model, slots, zones
from matins.schedule.describe import describe
from matins.schedule.model import Plan
from matins.schedule.parse import instant, iso_instant, parse, past_instant
from matins.schedule.unclear import Unclear
from tests.schedule.cases import MONDAY, NOW, plan, rows

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 5000))
TEXTS = [row[0] for row in rows("phrases.tsv") + rows("schedules.tsv") + rows("written.tsv")]
WORDS = sorted({word for text in TEXTS for word in text.split()})
ODD = [
    *"0-+/,.:*?#@L'\0\x1b²٣İß\ud800",
    "00",
    "60",
    "24:00",
    "9" * 30,
    "9998-12-31",
    "1970-01-01",
    "99 years",
    "0th",
]
FIELD = ["", *"* * ? 0 0 1 1 2 3 5 7 12 23 31 59 60 L LW 5L MON JAN".split()]
START = datetime.fromisoformat(MONDAY)
ZONES = ["UTC", "Europe/Berlin", "Pacific/Kiritimati", "America/St_Johns"]


def mangled(rng):
    parts = re.findall(r"[0-9]+|[a-z]+|.", rng.choice(TEXTS))
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(parts) + 1)
        new = rng.choice([f" {rng.choice(WORDS)} ", f" {rng.choice(TEXTS)} ", rng.choice(ODD), ""])
        parts[at : at + rng.randrange(2)] = [new]
    return "".join(parts)


def salad(rng):
    return " ".join(rng.choice(rng.choice([WORDS] * 9 + [ODD])) for _ in range(rng.randint(1, 5)))


def cron(rng):
    def field():
        terms = rng.choices(FIELD, k=rng.choice([1, 1, 1, 2, 3]))
        return "".join(rng.choice(",,-/#") + term for term in terms)[1:]

    return " ".join(rng.choice(["*", "5", field()]) for _ in range(rng.randint(5, 6)))


def attempt(read, text, *more):
    try:
        return read(text, *more)
    except BadInput as refusal:
        assert str(refusal).isprintable() and len(str(refusal)) < 1200, text
        for spelling in refusal.spellings if isinstance(refusal, Unclear) else ():
            read(spelling, *more)
    except Exception as error:
        raise AssertionError(text) from error
    return None


@pytest.mark.parametrize("make", [mangled, salad, cron])
def test_a_schedule_that_is_accepted_fires_and_can_be_stored_and_described(make):
    rng, accepted = random.Random(2), 0
    for _ in range(ROUNDS):
        text, zone = make(rng), rng.choice(ZONES)
        schedule = attempt(parse, text, NOW, zone)
        if schedule is None or schedule.kind in ("manual", "after"):
            continue
        accepted += 1
        made = Plan(schedule, zone, NOW, NOW)
        coming = slots.upcoming(made, NOW, 4)
        assert coming and coming[0] > NOW, text
        assert all(b - a >= model.LEAST_INTERVAL for a, b in pairwise(coming)), text
        assert slots.passed(made, coming[0], coming[-1])[:2] == (len(coming), coming[-1]), text
        assert 0 <= slots.auto_jitter_limit(made, NOW) <= 5 * durations.MINUTE, text
        assert model.load(model.dump(schedule)) == schedule, text
        assert describe(schedule, zone).isprintable(), text
    assert accepted > ROUNDS // 100


@pytest.mark.parametrize("make", [mangled, salad])
def test_moments_durations_and_zones_are_read_or_cleanly_refused(make):
    rng = random.Random(3)
    for index in range(ROUNDS // 2):
        text, zone = make(rng), rng.choice(ZONES)
        ahead = attempt(instant, text, NOW, zone)
        assert ahead is None or ahead > NOW, text
        attempt(past_instant, text, NOW, zone)
        attempt(iso_instant, text, zone)
        length = attempt(durations.parse, text)
        assert length is None or durations.parse(durations.show(length)) == length, text
        if index % 20 == 0:
            attempt(zones.check, text)


def test_cron_expressions_fire_when_cronsim_says():
    """We take only its reading of the fields, so its own search is a second opinion on ours."""
    rng = random.Random(4)

    def field(low, high):
        a, b = sorted(rng.sample(range(low, high + 1), 2))
        step = rng.randint(2, 7)
        return rng.choice(
            ["*", f"{a}", f"{b},{a}", f"{a}-{b}", f"*/{step}", f"{a}/{step}", f"{a}-{b}/{step}"]
        )

    for _ in range(ROUNDS // 10):
        day = rng.choice(["*", field(1, 28), field(1, 28), "L", "LW", "1,L"])
        weekday = rng.choice(["*", field(0, 7), field(0, 7), "5L", "1#2", "0#5,3"])
        text = f"{field(0, 59)} {field(0, 23)} {day} {rng.choice(['*', field(1, 12)])} {weekday}"
        theirs = [round(at.timestamp() * 1000) for at in islice(CronSim(text, START), 12)]
        if theirs:
            assert slots.upcoming(plan(text), NOW, len(theirs)) == theirs, text
