"""A schedule in plain words, so that a person can see how it was read."""

from collections.abc import Sequence

from matins.schedule import events
from matins.schedule.durations import DAY, HOUR, MINUTE, SECOND
from matins.schedule.model import FIRST_WEEKDAY, LAST, LAST_WEEKDAY, Schedule
lazy from matins.schedule import wall, zones

_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_MONTHS = "January February March April May June July August September October November December".split()
_NTH = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", LAST: "last"}
_SPECIAL = {LAST: "last day", LAST_WEEKDAY: "last weekday", FIRST_WEEKDAY: "first weekday"}


def describe(schedule: Schedule, zone: str) -> str:
    text = _reading(schedule, schedule.zone or zone)
    if schedule.picked:
        return f"{text}; matins picked {_list(['the ' + pick for pick in schedule.picked])}"
    return text


def _reading(schedule: Schedule, zone: str) -> str:
    if event := events.describe(schedule):
        return event
    if schedule.kind == "manual":
        return "only when run by hand"
    if schedule.kind == "after":
        return f"after each ok run of {schedule.after_job}"
    if schedule.at is not None:
        return f"once, on {_moment(wall.at(schedule.at, zone))} ({zones.show(zone)})"
    if schedule.every:
        # "every day" would hide that it counts elapsed time, and so moves when the clocks change.
        length = "24 hours" if schedule.every == DAY else _length(0, schedule.every)
        text = "every " + (length if " and " in length else length.removeprefix("1 "))
        if schedule.window == (0, DAY):
            text += " from midnight"
        elif schedule.window:
            start, end = schedule.window
            text += f" from {_clock(start)} to {_clock(end % DAY)}" + (" the next day" if end >= DAY else "")
        text += _filter(schedule)
    elif schedule.spread:
        ranges = [f"between {_clock(at)} and {_clock(at + schedule.spread)}" for at in schedule.clocks]
        text = f"{_calendar(schedule)} at one fixed time {' and one '.join(ranges)}"
    elif schedule.clocks or len(schedule.hours) * len(schedule.minutes) * len(schedule.seconds) <= 6:
        clocks = schedule.clocks or [
            h * HOUR + m * MINUTE + s * SECOND
            for h in schedule.hours
            for m in schedule.minutes
            for s in schedule.seconds
        ]
        text = f"{_calendar(schedule)} at {_list([_clock(clock) for clock in clocks])}"
    else:
        text = _cron_times(schedule) + (f", {_calendar(schedule)}" if schedule.stride else _filter(schedule))

    starts = schedule.starts if schedule.starts_at is None else wall.at(schedule.starts_at, zone)
    if starts is not None:
        text += f", starting {_moment(starts) if starts % DAY or schedule.every else _date(starts)}"
    ends = []
    if schedule.lasts:
        ends.append("for " + _length(*schedule.lasts))
    if schedule.until is not None:
        whole_day = (schedule.until + 1) % DAY == 0
        ends.append(
            "until " + (f"the end of {_date(schedule.until)}" if whole_day else _moment(schedule.until))
        )
    if schedule.until_at is not None:
        ends.append("until " + _moment(wall.at(schedule.until_at, zone)))
    if schedule.times:
        ends.append(("at most " if ends else "") + _count(schedule.times, "time"))
    by_clock = schedule.kind != "interval" or schedule.window or schedule.until or schedule.until_at
    return ", ".join([text, *ends]) + (f" ({zones.show(zone)})" if by_clock or starts is not None else "")


def _calendar(schedule: Schedule) -> str:
    if schedule.stride:
        return f"every {_count(*schedule.stride)}{_filter(schedule)}"
    if schedule.monthdays or schedule.nth:
        return _filter(schedule).lstrip()
    if not schedule.weekdays:
        return "every day" + _filter(schedule)
    days = "weekday" if schedule.weekdays == (0, 1, 2, 3, 4) else _list([_DAYS[d] for d in schedule.weekdays])
    return f"every {days}{_filter(schedule._replace(weekdays=()))}"


def _filter(schedule: Schedule) -> str:
    """Its days and months, as words to append."""
    months = _list([_MONTHS[month - 1] for month in schedule.months])
    weekly = [_DAYS[day] + "s" for day in schedule.weekdays]
    if schedule.weekdays == (0, 1, 2, 3, 4):
        weekly = ["weekdays"]
    if not (schedule.monthdays or schedule.nth):
        return (f" on {_list(weekly)}" if weekly else "") + (f" in {months}" if months else "")
    counted = [f"the {_NTH[n]} {_DAYS[day]}" for n, day in schedule.nth]
    numbers = [_ordinal(day) for day in schedule.monthdays if day > 0]
    dates = _list(numbers + [_SPECIAL[day] for day in schedule.monthdays if day < 0])
    of = f" of {months or 'the month'}"
    if not dates:
        return f" on {_list(weekly + counted)}{of}"
    text = f" on the {dates}{of}"
    if schedule.kind != "cron" and any(
        schedule.monthdays[-1] > wall.month_length(2001, month) for month in schedule.months or (2,)
    ):
        text += " (or the last day of a shorter month)"
    if not (weekly or counted):
        return text
    if schedule.either:
        return f"{text} and also on {_list(weekly + counted)}" + (f" in {months}" if months else "")
    return f"{text}, but only on {_list(weekly + counted)},"


def _cron_times(schedule: Schedule) -> str:
    hours, minutes, seconds = schedule.hours, schedule.minutes, schedule.seconds
    if seconds == (0,):
        text = _field(minutes, 60, "minute")
    else:
        text = _field(seconds, 60, "second")
        if len(minutes) < 60 or text.startswith("at"):
            text += " of " + _field(minutes, 60, "minute").removeprefix("at ")
    if len(hours) == 24:
        return text if "every" in text and " of minute" not in text else text + " of every hour"
    if len(hours) == hours[-1] - hours[0] + 1:
        first = hours[0] * HOUR + minutes[0] * MINUTE + seconds[0] * SECOND
        last = hours[-1] * HOUR + minutes[-1] * MINUTE + seconds[-1] * SECOND
        return (
            f"{text}{' of every hour' if 'every' not in text else ''} from {_clock(first)} to {_clock(last)}"
        )
    return f"{text} of hours {_list([str(hour) for hour in hours])}"


def _field(values: Sequence[int], size: int, unit: str) -> str:
    step = size // len(values)
    if len(values) > 1 and list(values) == list(range(0, size, step)) and size % step == 0:
        return "every " + _count(step, unit).removeprefix("1 ")
    return f"at {unit}{'s' if len(values) > 1 else ''} {_list([str(value) for value in values])}"


def _length(months: int, ms: int) -> str:
    parts = [_count(months, "month")] if months else []
    for size, unit in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        count, ms = divmod(ms, size)
        if count:
            parts.append(_count(count, unit))
    if ms:
        parts.append(f"{ms / SECOND:g} second{'s' if ms != SECOND else ''}")
    return _list(parts)


def _count(count: int, unit: str) -> str:
    return f"{count} {unit}{'' if count == 1 else 's'}"


def _ordinal(number: int) -> str:
    return str(number) + ("th" if 10 < number < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th"))


def _list(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def _clock(ms: int) -> str:
    return wall.iso(ms)[11:].removesuffix(":00")


def _date(wall_time: int) -> str:
    day = wall.date_of(wall_time)
    return f"{_DAYS[day.weekday()]} {day}"


def _moment(wall_time: int) -> str:
    return f"{_date(wall_time)} at {_clock(wall_time % DAY)}"
