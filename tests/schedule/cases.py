"""Instants as ISO text, so that a reader can check them."""

from datetime import UTC, datetime
from pathlib import Path

from matins.schedule.model import Plan
from matins.schedule.parse import parse
from matins.schedule.slots import upcoming

BERLIN = "Europe/Berlin"
MONDAY = "2027-01-04T12:00:00Z"


def ms(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def iso(instant):
    return datetime.fromtimestamp(instant / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


NOW = ms(MONDAY)


def rows(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")][1:]


def plan(when, now=NOW, zone="UTC", jitter=0):
    return Plan(parse(when, now, zone), zone, now, now, jitter)


def coming(when, count, after=MONDAY, zone="UTC", jitter=0):
    return [iso(slot) for slot in upcoming(plan(when, ms(after), zone, jitter), ms(after), count)]
