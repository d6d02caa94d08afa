"""iCalendar's recurrence rules (RFC 5545), as schedules that follow matins's rules when the clocks change."""

import re
from datetime import date, datetime

from matins.errors import BadInput, quote
from matins.schedule import cron, days, slots, wall, zones
from matins.schedule.clocks import USUAL_TIME
from matins.schedule.durations import DAY, HOUR, MINUTE, SECOND
from matins.schedule.model import FIRST_WEEKDAY, LAST, LAST_WEEKDAY, LEAST_INTERVAL, Pick, Plan, Schedule

_RULE = (
    r"(?i)(?:DTSTART(?:;VALUE=DATE(?:-TIME)?)?(?:;TZID=(?P<zone>[^:; ]+))?[:=](?P<start>[0-9TZ]+)(?:[ ;]|\\n))?"
    r"(?:RRULE[:=]? ?)?(?P<parts>[A-Z]+=[^ ;]+(?:; ?[A-Z]+=[^ ;]+)*);?(?: (?P<rest>.*))?"
)
_DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
_SHORT = {"HOURLY": HOUR, "MINUTELY": MINUTE, "SECONDLY": SECOND}
_LONG = {"DAILY": (1, "day"), "WEEKLY": (1, "week"), "MONTHLY": (1, "month"), "YEARLY": (12, "month")}
_TIMES = (("BYHOUR", HOUR, 24), ("BYMINUTE", MINUTE, 60), ("BYSECOND", SECOND, 60))
_EXAMPLE = 'write one like "RRULE:FREQ=WEEKLY;BYDAY=MO,FR;BYHOUR=9;BYMINUTE=30"'


class _Rule:
    """A rule's parts. Each is taken out as it is used, so that what is left at the end can be refused."""

    def __init__(self, text: str, parts: str) -> None:
        self.text = text
        pairs = [part.strip().split("=", 1) for part in parts.upper().split(";")]
        self.parts = dict(pairs)
        self.picked: set[Pick] = set()
        if len(self.parts) < len(pairs):
            raise self.refusal("has a part twice")

    def refusal(self, why: str) -> BadInput:
        return BadInput(f"the rule {quote(self.text)} {why}; {_EXAMPLE}")

    def numbers(self, name: str, low: int, high: int) -> list[int]:
        values = self.parts.pop(name).split(",") if name in self.parts else []
        for value in values:
            if not (
                re.fullmatch("[+-]?[0-9]{1,9}", value)
                and low <= int(value) <= high
                and (int(value) or not low)
            ):
                raise self.refusal(f"has {name}={value}, and matins takes {low} to {high} there")
        return sorted(set(map(int, values)))

    def number(self, name: str, low: int, high: int) -> int | None:
        values = self.numbers(name, low, high)
        if len(values) > 1:
            raise self.refusal(f"has several values for {name}")
        return values[0] if values else None

    def wall_time(self, value: str) -> int:
        try:
            if not re.fullmatch("(19[7-9]|2[0-9]{2})[0-9]{5}(T[0-9]{6}Z?)?", value):
                raise ValueError
            at = datetime.fromisoformat(value)
        except ValueError:
            raise self.refusal(f"has the bad date {quote(value)}") from None
        return wall.midnight(at.date()) + at.hour * HOUR + at.minute * MINUTE + at.second * SECOND


def parse(text: str, now: int, zone: str) -> tuple[Schedule, str]:
    """The schedule of a text that starts with a rule, and the words that follow it."""
    found = re.fullmatch(_RULE, text)
    if not found:
        raise BadInput(f"cannot read the rule {quote(text)}; {_EXAMPLE}")
    rule = _Rule(text, found["parts"])
    stamp = (found["start"] or rule.parts.pop("DTSTART", "")).upper()
    start = rule.wall_time(stamp) if stamp else None
    own_zone = "UTC" if stamp.endswith("Z") else zones.check(found["zone"]) if found["zone"] else None
    schedule = _repeating(rule, start, "T" in stamp)._replace(
        zone=own_zone, picked=tuple(sorted(rule.picked))
    )
    schedule = _with_end(schedule, rule, now, zone)
    if rule.parts:
        raise rule.refusal(f"has {quote(next(iter(rule.parts)))}, which matins cannot follow there")
    return schedule, found["rest"] or ""


def _repeating(rule: _Rule, start: int | None, has_time: bool) -> Schedule:
    frequency = rule.parts.pop("FREQ", "")
    if frequency not in _SHORT | _LONG:
        raise rule.refusal(f"needs FREQ, as one of {', '.join([*_SHORT, *_LONG])}")
    step = rule.number("INTERVAL", 1, 100_000 if frequency in _SHORT else 120) or 1
    week_start = rule.parts.pop("WKST", "MO")
    if week_start not in _DAYS:
        raise rule.refusal(f"has the bad day {quote(week_start)}")
    size = _SHORT.get(frequency, DAY)
    if size < DAY and not any(name.startswith("BY") for name in rule.parts):
        if size * step < LEAST_INTERVAL:
            raise rule.refusal("is under the least interval, 5 seconds")
        return Schedule("interval", every=size * step, starts=start)
    first_day = None if start is None else wall.date_of(start)
    schedule = _at_times(rule, size, step, start if has_time else None)
    schedule = _on_days(schedule, rule, frequency, first_day)._replace(starts=start)
    if size < DAY or step == 1:
        return schedule
    length, unit = _LONG[frequency]
    named = {*schedule.weekdays, *([first_day.weekday()] if first_day else [])}
    if unit == "week" and len({day < _DAYS.index(week_start) for day in named}) > 1:
        raise rule.refusal("counts weeks that do not start on Monday")
    if frequency == "YEARLY" and len(schedule.months) != 1:
        raise rule.refusal("skips years, so it must name one month")
    schedule = schedule._replace(stride=(length * step, unit))
    return schedule if start is None else _from_first_slot(schedule, start, frequency)


def _from_first_slot(schedule: Schedule, start: int, frequency: str) -> Schedule:
    """A rule counts its stride from DTSTART, and matins from the first slot, so start on that slot's day."""
    today = base = start - start % DAY
    if frequency == "YEARLY":
        base = wall.midnight(date(wall.date_of(start).year, schedule.months[0], 1))
    last = schedule.hours[-1] * HOUR + schedule.minutes[-1] * MINUTE + schedule.seconds[-1] * SECOND
    first = next((day for day in days.matching(schedule, today, base) if day + last >= start), wall.END - DAY)
    return schedule._replace(starts=max(start, first))


def _at_times(rule: _Rule, size: int, step: int, start: int | None) -> Schedule:
    fields = []
    for name, unit, count in _TIMES:
        values = rule.numbers(name, 0, count - 1)
        usual = (USUAL_TIME if start is None else start) // unit % count
        if unit == size:
            if count % step:
                raise rule.refusal(f"has BY parts, so its INTERVAL must divide {count}")
            origin = usual if start is not None else values[0] if values else 0
            values = [value for value in values or range(count) if (value - origin) % step == 0]
            if not values:
                raise rule.refusal("never fires")
        elif unit > size:
            values = values or list(range(count))
        elif not values and start is None and unit == HOUR:
            rule.picked.add("time")
        fields.append(values or [usual])
    return cron.at_times(rule.text, *fields)


def _on_days(schedule: Schedule, rule: _Rule, frequency: str, start: date | None) -> Schedule:
    months, monthdays = rule.numbers("BYMONTH", 1, 12), rule.numbers("BYMONTHDAY", LAST, 31)
    by_month = frequency == "MONTHLY" or (frequency == "YEARLY" and bool(months))
    weekdays, nth = set(), set()
    for value in rule.parts.pop("BYDAY").split(",") if "BYDAY" in rule.parts else []:
        found = re.fullmatch(rf"(\+?[1-5]|-1)?({'|'.join(_DAYS)})", value)
        if not found or (found[1] and not by_month):
            raise rule.refusal(f"has the day {quote(value)}, which matins cannot follow there")
        if found[1]:
            nth.add((int(found[1]), _DAYS.index(found[2])))
        else:
            weekdays.add(_DAYS.index(found[2]))
    one_time = len(schedule.hours + schedule.minutes + schedule.seconds) == 3
    if by_month and one_time and not (nth or monthdays) and (frequency == "MONTHLY" or len(months) == 1):
        if len(weekdays) == 1 and (places := rule.numbers("BYSETPOS", LAST, 5)):
            nth, weekdays = {(place, day) for place in places for day in weekdays}, set()
        elif weekdays == set(range(5)) and (places := rule.numbers("BYSETPOS", LAST, 1)):
            monthdays, weekdays = [FIRST_WEEKDAY if place == 1 else LAST_WEEKDAY for place in places], set()
    if not (weekdays or nth or monthdays) and frequency in ("WEEKLY", "MONTHLY", "YEARLY"):
        if start is None:
            rule.picked.add("day")
        if frequency == "WEEKLY":
            weekdays = {start.weekday() if start else 0}
        else:
            monthdays = [start.day if start else 1]
        if frequency == "YEARLY":
            months = months or [start.month if start else 1]
    return schedule._replace(
        weekdays=tuple(sorted(weekdays)) if len(weekdays) < 7 or nth else (),
        nth=tuple(sorted(nth)),
        monthdays=tuple(sorted(monthdays)),
        months=tuple(months) if len(months) < 12 else (),
    )


def _with_end(schedule: Schedule, rule: _Rule, now: int, zone: str) -> Schedule:
    if until := rule.parts.pop("UNTIL", ""):
        end = rule.wall_time(until) + (0 if "T" in until else DAY - 1)
        schedule = schedule._replace(until_at=end) if until.endswith("Z") else schedule._replace(until=end)
    count = rule.number("COUNT", 1, 10_000)
    if count is None or schedule.starts is None:
        return schedule._replace(times=count)
    # COUNT includes the slots since DTSTART, which may have passed.
    every = slots.upcoming(Plan(schedule, zone, now, now), -DAY, count)
    return schedule._replace(until=None, until_at=every[-1]) if every else schedule
