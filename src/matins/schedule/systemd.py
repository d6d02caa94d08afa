"""systemd's OnCalendar expressions, whose fields the oncalendar package reads."""

import re
from datetime import datetime

from oncalendar import RANGES, BaseIterator, Field, OnCalendarError

from matins.errors import BadInput, quote
from matins.schedule import cron
from matins.schedule.model import LAST, Schedule

_DAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_EXPRESSION = (
    r"(?i)(?:oncalendar ?= ?(?P<word>[a-z]+ly)(?: |$)|(?:oncalendar ?= ?)?(?P<fields>"
    rf"(?:{_DAY}(?:(?:,|-|\.\.){_DAY})*,?(?: |$))?"
    r"(?:[0-9*][0-9*.,/]*[-~][0-9*.,/~-]+(?: |$))?"
    r"(?:[0-9*][0-9*.,/]*:[0-9*.,/:]+(?: |$))?"
    r"))(?P<rest>.*)"
)


def parse(text: str) -> tuple[Schedule, str] | None:
    """The schedule of a text that starts with an expression, and the words that follow it."""
    found = re.fullmatch(_EXPRESSION, text)
    if not found or not (expression := (found["word"] or found["fields"]).strip()):
        return None
    try:
        fields = BaseIterator(expression, datetime.min)
    except OnCalendarError as error:
        raise BadInput(
            f'{str(error).lower()} in the OnCalendar expression {quote(text)}; write one like "Mon..Fri *-*-* 09:00"'
        ) from None
    schedule = cron.at_times(text, fields.hours, fields.minutes, fields.seconds)
    # oncalendar 1.2 counts "~7/1" up to a day 0, which no month has.
    schedule = _on_days(schedule, sorted(fields.weekdays), sorted(fields.days - {0}), text)
    if len(fields.months) < 12:
        schedule = schedule._replace(months=tuple(sorted(fields.months)))
    if len(fields.years) < len(RANGES[Field.YEAR]):
        first, last = min(fields.years), max(fields.years)
        if len(fields.years) <= last - first:
            raise BadInput(f"{quote(text)} skips years; give one year or a range of years")
        schedule = cron.in_years(schedule, first, last)
    return schedule, found["rest"]


def _on_days(schedule: Schedule, weekdays: list[int], days: list[int], text: str) -> Schedule:
    # systemd has no "first Monday": it is written as a Monday among the days 1 to 7.
    weeks = {nth: list(range(7 * nth - 6, 7 * nth + 1)) for nth in (1, 2, 3, 4)} | {LAST: list(range(-7, 0))}
    for nth, week in weeks.items():
        if days == week and len(weekdays) < 7:
            return schedule._replace(nth=tuple((nth, day) for day in weekdays))
    if days[0] < LAST:
        raise BadInput(
            f"{quote(text)} counts back from the end of the month, which works only for its last day or week; "
            'write one like "*-*~1 09:00" or "Fri *-*~7/1 09:00"'
        )
    return schedule._replace(
        weekdays=tuple(weekdays) if len(weekdays) < 7 else (), monthdays=tuple(days) if len(days) < 31 else ()
    )
