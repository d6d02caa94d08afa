"""Between instants and wall times. A wall time is what a local clock shows, counted as if it were UTC."""

from datetime import UTC, date, datetime, timedelta

from matins.schedule import zones
from matins.schedule.durations import DAY, SECOND

END = 253370764800000
"""The start of the year 9999. Nothing is scheduled past it, which keeps sums within `datetime`'s range."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MS = timedelta(milliseconds=1)


def offset(instant: int, zone: str) -> int:
    moment = _EPOCH + _MS * max(0, min(instant, END))
    return (moment.astimezone(zones.get(zone)).utcoffset() or timedelta()) // _MS


def abbreviation(instant: int, zone: str) -> str:
    return (_EPOCH + _MS * instant).astimezone(zones.get(zone)).tzname() or ""


def own_abbreviations(now: int, zone: str) -> dict[str, str]:
    """The zone, under each lower-case abbreviation that it goes by in the coming year."""
    return {abbreviation(at, zone).lower(): zone for at in seasons(now)}


def seasons(now: int) -> list[int]:
    """Instants of the coming year, among which are both summer time and winter time."""
    return [min(now + days * DAY, END) for days in (0, 120, 240)]


def at(instant: int, zone: str) -> int:
    return instant + offset(instant, zone)


def change(before: int, after: int, zone: str) -> int:
    """The instant at which the clocks change, between two whose offsets differ."""
    old = offset(before, zone)
    low, high = before // SECOND, after // SECOND
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if offset(middle * SECOND, zone) == old else (low, middle)
    return high * SECOND


def instant(wall: int, zone: str) -> int:
    """When the clock first reaches a wall time: the first pass of a fold, or the end of a gap."""
    old, new = offset(wall - DAY, zone), offset(wall + DAY, zone)
    for shift in (old, new):
        if old == new or offset(wall - shift, zone) == shift:
            return wall - shift
    return change(wall - DAY, wall + DAY, zone)


def reached(instant: int, zone: str) -> int:
    """The latest wall time shown so far, which stands still while an hour is repeated."""
    old, new = offset(instant - DAY, zone), offset(instant, zone)
    if old <= new:
        return instant + new
    return max(instant + new, change(instant - DAY, instant, zone) + old - 1)


def date_of(wall: int) -> date:
    return date.fromordinal(_EPOCH.toordinal() + wall // DAY)


def midnight(day: date) -> int:
    return (day.toordinal() - _EPOCH.toordinal()) * DAY


def month_length(year: int, month: int) -> int:
    return 31 if month == 12 else (date(year, month + 1, 1) - date(year, month, 1)).days


def add_months(wall: int, months: int) -> int:
    day = date_of(wall)
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    if year >= 9999:
        return END
    return midnight(date(year, month + 1, min(day.day, month_length(year, month + 1)))) + wall % DAY


def iso(wall: int) -> str:
    return (_EPOCH + _MS * wall).replace(tzinfo=None).isoformat(timespec="seconds")
