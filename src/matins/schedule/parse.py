"""Text to a schedule or to an instant. Every word is understood, or the text is refused."""

import re
from functools import lru_cache

from matins.errors import BadInput, quote
from matins.schedule import bounds, events, grammar, once, repeats, source, unclear, wall
from matins.schedule.durations import UNITS
from matins.schedule.model import Schedule
from matins.schedule.phrase import Phrase
from matins.schedule.unclear import Unclear
lazy from matins.schedule import cron, moments, rrule, systemd

LONGEST_TEXT = 500
_NOTATION_MARKS = ("=", "*", "/", "..", "cron", "rrule", "dtstart", "oncalendar")
"""A notation that starts with a letter has one of these."""


@lru_cache(maxsize=256)  # An import reads the same few schedules many times.
def parse(text: str, now: int, zone: str) -> Schedule:
    return unclear.checked(lambda each: _parse(each, now, zone), text)


def _parse(text: str, now: int, zone: str) -> Schedule:
    raw, text = text, _tidy(text)
    if event := events.read(raw) or events.read(text):
        return event
    if text.lower() in ("manual", "manually", "on demand"):
        return Schedule("manual")
    if text.lower().startswith("manual"):
        raise BadInput(f'{quote(text)} has more than the word "manual", which stands alone')
    if text.lower().split()[0] == "after":
        return _after(text)
    if found := _notation(text, now, zone):
        return _with_words(text, *found, now, zone)
    said = grammar.read(text, wall.own_abbreviations(now, zone))
    bounds.check_restated(said, now, zone)
    if once.is_meant(said):
        return once.build(said, now, zone)
    return bounds.apply(None, said, now, zone)


def _notation(text: str, now: int, zone: str) -> tuple[Schedule, str] | None:
    """The schedule of a text that starts in another program's notation, and the words after that."""
    if text[0].isalpha() and not any(mark in text.lower() for mark in _NOTATION_MARKS):
        return None
    if re.match(r"(?i)rrule\b|dtstart[;:=]|(?:[a-z]+=[^ ;]+;)*freq=", text):
        return rrule.parse(text, now, zone)
    if re.search(r"(?i)^oncalendar|\*[-:~]|[-:]\*|[a-z0-9]\.\.[a-z0-9]|:[0-9]+/[0-9]", text):
        if found := systemd.parse(text):
            return found
    return cron.read(text)


def _with_words(text: str, schedule: Schedule, rest: str, now: int, zone: str) -> Schedule:
    try:
        said = grammar.read(text, wall.own_abbreviations(now, zone), rest, cron=True)
        said.allow(repeats.ENDS, "the expression before it")
        return bounds.apply(schedule, said, now, zone)
    except Unclear as refusal:
        lead = text.removesuffix(rest)
        raise type(refusal)(refusal.cause, (lead + each for each in refusal.spellings)) from None


def instant(text: str, now: int, zone: str) -> int:
    """A moment to come. A bare duration counts from now, and a bare day means its start."""

    def read(text: str) -> int:
        said = _moment(text, "ahead", now, zone)
        found = moments.coming(said, now, zone)
        if found.instant <= now:
            raise once.past(said, found.instant, now, zone)
        return found.instant

    return unclear.checked(read, text)


def past_instant(text: str, now: int, zone: str) -> int:
    """A moment to look back to. A bare duration counts back from now, and a bare day means its start."""
    return unclear.checked(
        lambda each: moments.find(_moment(each, "ago", now, zone), now, zone, "back").instant, text
    )


def iso_instant(text: str, zone: str) -> int:
    return unclear.checked(lambda each: _iso_instant(each, zone), text)


def _iso_instant(text: str, zone: str) -> int:
    said = grammar.read(_tidy(text), {})
    if said.date is None:
        raise said.refusal('is not an ISO date or time; write one like "2027-01-22T15:30:00Z"')
    said.allow("date clocks zone", "an ISO date or time")
    return moments.find(said, said.date, zone, "ahead").instant


def from_flags(
    kind: str | None,
    time: str | None,
    days: str | None,
    at: str | None,
    minutes: str | None,
    seconds: str | None,
) -> str:
    """The schedule text for pi-tick's flags."""
    flags = {"time": time, "days": days, "at": at, "minutes": minutes, "seconds": seconds}
    given = {name: value.strip() for name, value in flags.items() if value is not None}
    kinds = {
        "interval": ("minutes", "seconds"),
        "daily": ("time",),
        "weekly": ("days", "time"),
        "once": ("at",),
    }
    if kind is None:
        flag = f"--{next(iter(given))} needs" if given else "give --when, or"
        raise BadInput(f"{flag} --kind, one of {', '.join(kinds)}")
    name = kind.strip().lower()
    if name not in kinds:
        raise BadInput(f"unknown --kind {quote(kind)}; write one of {', '.join(kinds)}, or use --when")
    for flag in given:
        if flag not in kinds[name]:
            raise BadInput(
                f"--{flag} does not go with --kind {name}, which takes --{' and --'.join(kinds[name])}"
            )
    if name == "interval":
        for flag, value in given.items():
            if not re.fullmatch("[0-9]{1,9}", value):
                raise BadInput(f"--{flag} takes a whole number, not {quote(value)}")
        lengths = [f"{int(value)}{flag[0]}" for flag, value in given.items() if int(value)]
        if not lengths:
            raise BadInput("--kind interval needs --minutes or --seconds, above 0")
        return "every " + "".join(lengths)
    examples = {"time": "08:30", "days": "mon,wed,fri", "at": "2027-01-22T15:30:00Z"}
    clauses = {
        "time": "clocks",
        "days": "weekdays",
        "at": "date today which weekdays months monthdays ahead clocks part zone",
    }
    for flag in kinds[name]:
        if not given.get(flag):
            raise BadInput(f"--kind {name} needs --{flag}, as in --{flag} {examples[flag]}")
        said = unclear.checked(_time_flag if flag == "time" else _flag, given[flag])
        if not said.said or said.said.keys() - set(clauses[flag].split()) or (flag == "at" and said.repeats):
            raise BadInput(f"--{flag} takes a value like {examples[flag]}, not {quote(given[flag])}")
    return given["at"] if name == "once" else f"every {given.get('days', 'day')} at {given['time']}"


def _flag(value: str) -> Phrase:
    return grammar.read(_tidy(value), {})


def _time_flag(value: str) -> Phrase:
    return grammar.read(_tidy(value), {}, "at " + _tidy(value).removeprefix("at "))


def _tidy(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise BadInput(
            f"{quote(text)} has {len(text)} characters; a schedule or time has at most {LONGEST_TEXT}"
        )
    if tidy := source.tidy(text):
        return tidy
    raise BadInput('the schedule or time is empty; write one like "every day at 9am" or "in 2 hours"')


def _moment(text: str, direction: str, now: int, zone: str) -> Phrase:
    """Read a phrase in which a bare duration stands for one that is ahead, or ago."""
    said = grammar.read(_tidy(text), wall.own_abbreviations(now, zone))
    if said.said.keys() in ({"interval"}, {"period"}) and not said.text.lower().endswith("ly"):
        span = said.interval or said.period
        said.ahead, said.ago = (span, None) if direction == "ahead" else (None, span)
        said.said = {direction: said.text}
    return said


def _after(text: str) -> Schedule:
    name = text[6:].strip("\"'` ")
    if re.fullmatch(r"[0-9]+ ?([a-z]+)", name) and name.lstrip("0123456789 ") in UNITS:
        raise Unclear(f"{quote(text)} names a length of time and not a job", (f"in {name}", f"every {name}"))
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise BadInput(
            f'{quote(text)} must name one job and nothing else; write one like "after nightly-build"'
        )
    return Schedule("after", after_job=name)
