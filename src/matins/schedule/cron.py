"""Cron expressions, read by cronsim once the forms that it lacks are rewritten."""

import re
from collections.abc import Collection
from datetime import date, datetime
from itertools import pairwise
lazy import difflib

lazy from cronsim import CronSim, CronSimError

from matins.errors import BadInput, quote
from matins.schedule import wall, zones
from matins.schedule.model import LAST, LAST_WEEKDAY, LEAST_INTERVAL, Schedule
from matins.schedule.unclear import Unclear
from matins.schedule.words import MONTHS, WEEKDAYS
lazy from matins import plain

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = {
    "second": "0-59",
    "minute": "0-59",
    "hour": "0-23",
    "day-of-month": "1-31, L or LW",
    "month": "1-12 or JAN-DEC",
    "day-of-week": "0-7 or SUN-SAT, as in 1-5, 5L or MON#2",
}


def read(text: str) -> tuple[Schedule, str] | None:
    """The schedule of a text that starts with a cron expression, and the words that follow it."""
    if found := re.fullmatch(r"(?i)(?:CRON_)?TZ=(\S+) (.+)", text):
        inner = read(found[2])
        return inner and (inner[0]._replace(zone=zones.check(found[1])), inner[1])
    if found := re.fullmatch(r"(?i)cron ?\(([^()]*)\) ?(.*)", text):
        fields = found[1].split()
        return (_quartz(["0", *fields], text) if len(fields) == 6 else parse(fields, text)), found[2]
    if not (parts := split(text)):
        return None
    fields, rest = parts
    if len(fields) == 7 and "?" in (fields[3], fields[5]):
        return _quartz(fields, text), rest
    if has_stray_question_mark(fields):
        raise Unclear(
            f"{quote(text)} has a question mark outside the two day fields, since six fields start with seconds",
            [f"cron({' '.join(fields)}) {rest}".strip()] if len(fields) == 6 else [],
        )
    return parse(fields, text), rest


def has_stray_question_mark(fields: list[str]) -> bool:
    """So it is when AWS's six fields, which end with the year, are read as six that start with seconds."""
    return len(fields) == 6 and "?" in (fields[2], fields[4])


def _quartz(fields: list[str], text: str) -> Schedule:
    """The seven fields of Quartz, and so of AWS: the year comes last, and Sunday is 1."""
    *fields, weekday, year = fields
    if re.search(r"(?<![#/0-9])(?:[089]|[0-9]{2})", weekday):
        raise BadInput(f"bad day-of-week {quote(weekday)} in {quote(text)}; write 1-7 or SUN-SAT")
    weekday = re.sub(r"(?<![#/])[1-7]", lambda day: str(int(day[0]) - 1), weekday)
    # A step with no end stops at Saturday, and not at the 7 that is Sunday again.
    weekday = "6" if weekday.upper() == "L" else re.sub(r"(?<![^,])([0-6])/", r"\1-6/", weekday)
    schedule = parse([*fields, weekday], text)
    if year in ("*", "?"):
        return schedule
    if not (years := re.fullmatch(r"(2[0-9]{3})(?:-(2[0-9]{3}))?", year)):
        raise BadInput(f"bad year {quote(year)} in {quote(text)}; write *, one year or a range of years")
    return in_years(schedule, int(years[1]), int(years[2] or years[1]))


def in_years(schedule: Schedule, first: int, last: int) -> Schedule:
    return schedule._replace(
        starts=wall.midnight(date(first, 1, 1)), until=wall.midnight(date(last + 1, 1, 1)) - 1
    )


def at_times(
    text: str, hours: Collection[int], minutes: Collection[int], seconds: Collection[int]
) -> Schedule:
    """A schedule that fires every day, whenever the clock shows one of each."""
    ordered = sorted(seconds)
    next_minute = [ordered[0] + 60] if any((minute + 1) % 60 in minutes for minute in minutes) else []
    if any((b - a) * 1000 < LEAST_INTERVAL for a, b in pairwise(ordered + next_minute)):
        raise BadInput(f"{quote(text)} fires more often than every 5 seconds, the least interval")
    return Schedule(
        "cron",
        hours=tuple(sorted(hours)),
        minutes=tuple(sorted(minutes)),
        seconds=tuple(ordered),
        wild=len(hours) == 24,
    )


def split(text: str) -> tuple[list[str], str] | None:
    """The fields of a text that starts with a cron expression, and the words that follow them."""
    parts = text.split()
    if len(parts) > 1 and parts[0].lower() in ("cron", "cron:"):
        del parts[0]
    if parts[0].lower() in _MACROS:
        return _MACROS[parts[0].lower()].split(), " ".join(parts[1:])
    if re.fullmatch("@[A-Za-z]+", parts[0]) and parts[0].lower() != "@every":
        cause = f"unknown cron shorthand {quote(parts[0])}"
        if near := difflib.get_close_matches(parts[0].lower(), _MACROS, n=1, cutoff=0.8):
            raise Unclear(cause, [" ".join([*near, *parts[1:]])])
        raise BadInput(f"{cause}; the known ones are {', '.join(_MACROS)}")
    if not all(re.fullmatch(r"[0-9*?/,-]+", part) for part in parts[:2]):
        return None
    # Neither a lone number nor a date is cron.
    if parts[0][0] != "*" and (len(parts) == 1 or re.search("[0-9]{4}", parts[0])):
        return None
    count = 0
    for part in parts:
        names = re.findall("[a-z]+", part.lower())
        starred = count < 5 and any("*" in other or "?" in other for other in parts[count:])
        if not (starred or all(n in ("l", "lw", "w") or n in WEEKDAYS or n in MONTHS for n in names)):
            break
        count += 1
    if parts[count : count + 1] and parts[count].lower().rstrip(".") in ("time", "times", "runs"):
        count -= 1
    elif count == 4 and len(parts) == 5:
        count = 5
    return parts[:count], " ".join(parts[count:])


def parse(fields: list[str], text: str) -> Schedule:
    if len(fields) not in (5, 6):
        raise BadInput(
            f"the cron expression {quote(text)} has {plain.count(len(fields), 'field')}; "
            'write five (minute, hour, day, month, weekday), as in "0 9 * * 1-5",'
            " or six with seconds first"
        )
    given = dict(zip(_FIELDS, ["0", *fields][-6:], strict=True))
    parts = [_rewrite(name, field.lower()).upper() for name, field in given.items()]
    for index, name in enumerate(_FIELDS):
        # One field at a time, since cronsim's errors leave out the value.
        alone = ["0", "0", "0", "1", "1", "0"]
        alone[index] = parts[index]
        try:
            if re.search("L.?/|/[^,]*/", parts[index]):
                raise CronSimError
            CronSim(" ".join(alone), datetime.min)
        except CronSimError, ValueError, TypeError, AssertionError:
            raise BadInput(
                f"bad {name} {quote(given[name])} in {quote(text)}; write {_FIELDS[name]}"
            ) from None
    for name, size in (("second", 60), ("minute", 60), ("hour", 24)):
        step = re.fullmatch(r"[*0]/([0-9]+)", given[name])
        if step and int(step[1]) > size:
            others = [field for other, field in given.items() if other != name]
            is_plain = all(field in ("*", "0") for field in others[:2]) and set(others[2:]) == {"*"}
            is_plain = is_plain and text.endswith(fields[-1]) and len(text.split()) == len(fields)
            raise Unclear(
                f"a step of {step[1]} does not fit the {name} field of {quote(text)}",
                [f"every {step[1]} {name}s"] if is_plain and (name == "hour" or given["hour"] == "*") else [],
            )
    try:
        sim = CronSim(" ".join(parts), datetime.min)
    except CronSimError:
        raise BadInput(f"{quote(text)} never fires: none of its months has such a day") from None

    schedule = at_times(text, sim.hours, sim.minutes, sim.seconds)
    special = {CronSim.LAST: LAST, CronSim.LAST_WEEKDAY: LAST_WEEKDAY}
    monthdays = {special.get(day, day) for day in sim.days}
    weekdays = {(day - 1) % 7 for day in sim.weekdays if isinstance(day, int)}
    nth = {(special.get(day[1], day[1]), (day[0] - 1) % 7) for day in sim.weekdays if isinstance(day, tuple)}
    all_month, all_week = monthdays >= set(range(1, 32)), len(weekdays) == 7
    if not sim.day_and and (all_month or all_week):
        all_month = all_week = True
    return schedule._replace(
        cron=" ".join(parts[1:] if schedule.seconds == (0,) else parts),
        wild=parts[2].startswith("*") or schedule.wild,
        weekdays=() if all_week else tuple(sorted(weekdays)),
        nth=() if all_week else tuple(sorted(nth)),
        monthdays=() if all_month else tuple(sorted(monthdays)),
        months=() if len(sim.months) == 12 else tuple(sorted(sim.months)),
        either=not (sim.day_and or all_month),
    )


def _rewrite(name: str, field: str) -> str:
    """Turn `?`, names and ranges that wrap round, such as FRI-MON, into what cronsim 2.7 reads."""
    if field == "?":
        return "*"
    if name == "day-of-week":
        field = re.sub(
            "[a-z]{3,}?(?=l?(?![a-z]))",
            lambda m: str((WEEKDAYS[m[0]] + 1) % 7) if m[0] in WEEKDAYS else m[0],
            field,
        )
    elif name == "month":
        field = re.sub("[a-z]+", lambda m: str(MONTHS.get(m[0], m[0])), field)
    low, high = {"hour": (0, 23), "day-of-month": (1, 31), "month": (1, 12), "day-of-week": (0, 6)}.get(
        name, (0, 59)
    )
    terms = []
    for term in field.split(","):
        wraps = re.fullmatch(r"([0-9]+)-([0-9]+)(?:/([1-9][0-9]?))?", term)
        if wraps and low <= int(wraps[2]) < int(wraps[1]) <= high + (name == "day-of-week"):
            values = [*range(int(wraps[1]), high + 1), *range(low, int(wraps[2]) + 1)]
            term = ",".join(map(str, values[:: int(wraps[3] or 1)]))
        terms.append(term)
    return ",".join(terms)
