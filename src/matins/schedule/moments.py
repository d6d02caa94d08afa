"""A phrase that names one moment."""

from datetime import date
from typing import Literal, NamedTuple

from matins.schedule import clocks, wall
from matins.schedule.durations import DAY, HOUR
from matins.schedule.phrase import Phrase, Span
from matins.schedule.words import DAY_NAMES, MONTH_NAMES


class Moment(NamedTuple):
    instant: int
    wall: int | None = None
    """The wall time, unless the phrase fixes the instant whatever the zone."""
    whole_day: bool = False
    """No time was named, so this is the start of the day."""


def find(phrase: Phrase, now: int, zone: str, lean: Literal["ahead", "back"]) -> Moment:
    """`lean` says on which side of now to look for a weekday, a time or a date without a year."""
    phrase.allow(
        "once now ahead ago date today which weekdays months monthdays clocks part zone",
        "a single date or time",
    )
    if "now" in phrase.said:
        phrase.allow("now ahead once", '"now"')
        if not phrase.ahead:
            return Moment(now)
    span = phrase.ahead or phrase.ago
    if span and not (phrase.clocks and span.ms % DAY == 0 and (span.months or span.unit >= DAY)):
        phrase.allow("once now " + ("ahead" if phrase.ahead else "ago"), "a length of time from now")
        moved = _moved(wall.at(now, zone), span._replace(ms=0), phrase)
        start = wall.instant(moved, zone) if span.months else now
        return Moment(start + (span.ms if phrase.ahead else -span.ms))

    fixed = phrase.zone.value if phrase.zone and phrase.zone.kind == "offset" else None
    if phrase.zone and fixed is None:
        zone = phrase.zone.text
    local = wall.at(now, zone) if fixed is None else now + fixed
    times = clocks.times(phrase)
    if len(times) > 1:
        raise phrase.refusal("names several times for one run; add a job for each")
    time = times[0] if times else 0
    if time >= DAY and clocks.NIGHT in phrase.parts and phrase.days_on == 0:
        # Said in the small hours, "tonight at 2am" is the night that is under way.
        time -= DAY if local % DAY < time - DAY else 0
    moment = _day(phrase, local, time if times else None, lean) + time
    if moment >= wall.END - 24 * HOUR:
        raise phrase.refusal("is too far off; the last year is 9998")
    instant = wall.instant(moment, zone) if fixed is None else moment - fixed
    return Moment(instant, None if phrase.zone else moment, not times)


def coming(phrase: Phrase, now: int, zone: str) -> Moment:
    """The next such moment. Said on a Monday, "until monday" is a week off."""
    if phrase.said.keys() == {"weekdays"}:
        phrase.which = "next"
    return find(phrase, now, zone, "ahead")


def _moved(start: int, span: Span, phrase: Phrase) -> int:
    sign = 1 if phrase.ahead else -1
    return wall.add_months(start, sign * span.months) + sign * span.ms


def _day(phrase: Phrase, local: int, time: int | None, lean: str) -> int:
    today = local - local % DAY
    named = []
    if span := phrase.ahead or phrase.ago:
        named.append(_moved(today, span, phrase))
    if phrase.date is not None:
        named.append(phrase.date)
    if phrase.days_on is not None:
        named.append(today + phrase.days_on * DAY)
    if phrase.months or phrase.monthdays:
        named.append(_dated(phrase, today, lean))
    if len(set(named)) > 1 or len(set(phrase.weekdays)) > 1 or (phrase.ahead and phrase.ago):
        raise phrase.refusal("names more than one day; keep one")
    if named:
        day = wall.date_of(named[0])
        if phrase.weekdays and day.weekday() != phrase.weekdays[0]:
            raise phrase.refusal(f"names the wrong weekday: {day} is a {DAY_NAMES[day.weekday()].title()}")
        return named[0]
    if not phrase.weekdays and time is None:
        raise phrase.refusal('names no time; write one like "tomorrow at 9am" or "in 2 hours"')

    back = phrase.which == "last" or (lean == "back" and phrase.which is None)
    step = -DAY if back else DAY
    gone = time is not None and (today + time > local if back else today + time <= local)
    day_start = today + step if phrase.which in ("next", "last") or (gone and not phrase.which) else today
    while phrase.weekdays and wall.date_of(day_start).weekday() != phrase.weekdays[0]:
        day_start += step
    return day_start


def _dated(phrase: Phrase, today: int, lean: str) -> int:
    if len(set(phrase.months)) > 1 or len(set(phrase.monthdays)) > 1:
        raise phrase.refusal("names several days for one run; add a job for each")
    if not phrase.months or not phrase.monthdays or phrase.monthdays[0] < -1:
        raise phrase.refusal("needs both a month and a day; add the one that is missing")
    month, number, this_year = phrase.months[0], phrase.monthdays[0], wall.date_of(today).year
    if phrase.year is not None:
        if not 1970 <= phrase.year < 9999:
            raise phrase.refusal("is out of range; the years are 1970 to 9998")
        years = [phrase.year]
    else:
        years = [this_year, this_year - 1] if lean == "back" else [this_year - 1, this_year, this_year + 1]
    for year in years:
        length = wall.month_length(year, month)
        if number <= length:
            day = wall.midnight(date(year, month, number if number > 0 else length))
            # A date of the last month is more likely a slip than a plan for next year, so it stays past.
            if phrase.year or (day <= today if lean == "back" else day > today - 31 * DAY):
                return day
    raise phrase.refusal(f"names a day that {MONTH_NAMES[month - 1].title()} {years[-1]} does not have")
