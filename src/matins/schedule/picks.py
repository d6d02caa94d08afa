"""The days and times that matins picks for a phrase that leaves them open. Each is written into the phrase."""

from matins.schedule import wall
from matins.schedule.durations import DAY, MINUTE, SECOND, WEEK
from matins.schedule.model import Pick
from matins.schedule.phrase import Clock, Phrase
lazy from matins.schedule import clocks

_WEEKDAYS = {2: [0, 3], 3: [0, 2, 4], 5: [0, 1, 2, 3, 4]}


def for_rate(phrase: Phrase) -> set[Pick]:
    """Spread the runs of "twice a day" and its kind, or check the count against those that it names."""
    rate, period, interval = phrase.rate, phrase.period, phrase.interval
    if rate is None:
        return set()
    del phrase.said["rate"]
    is_daily = bool(period and period[:2] == (0, DAY))
    if rate == 1 and (is_daily or interval or not period):
        return set()
    days = 1 if is_daily else len(set(phrase.weekdays)) + len(set(phrase.monthdays)) + len(set(phrase.nth))
    times = len(phrase.clocks or phrase.parts)
    months = len(set(phrase.months)) if period and period.months > 1 else 1
    if interval:
        if phrase.minutes and len(set(phrase.minutes)) == rate:
            return set()
        # "3 times every 10m" may as well be three runs in all.
        if rate and not (interval.counted or phrase.minutes or interval.ms % (rate * SECOND)):
            phrase.interval = interval._replace(ms=interval.ms // rate)
            return set()
    elif period and (days or 1) * (times or 1) * (months or 1) == rate:
        return set()
    elif is_daily and not (times or phrase.window) and rate and DAY % (rate * MINUTE) == 0:
        spread = ((clocks.USUAL_TIME + run * DAY // rate) % DAY for run in range(rate))
        phrase.clocks += [Clock(time, "sure", clocks.show(time)) for time in spread]
        return {"time"}
    elif period and not days and times <= 1:
        if period[:2] == (0, WEEK) and rate in _WEEKDAYS and not phrase.excepted:
            phrase.weekdays += _WEEKDAYS[rate]
            return {"day"}
        if period[:2] == (1, 0) and rate == 2:
            phrase.monthdays += [1, 15]
            return {"day"}
        if period[:2] == (12, 0) and rate in (2, 3, 4, 6) and not phrase.months:
            phrase.months += range(1, 13, 12 // rate)
            return {"day"}
    raise phrase.refusal(
        f"does not say when its {rate} run{'s are' if rate != 1 else ' is'}; write one like "
        '"every day at 9am and 5pm", "every 12h" or "every 10m 3 times"'
    )


def for_day(phrase: Phrase, first_day: int | None) -> set[Pick]:
    """The day of "weekly", "monthly" or "every march": that of the start, or else the first."""
    period = phrase.period
    start = None if first_day is None else wall.date_of(first_day)
    before = len(phrase.weekdays + phrase.monthdays + phrase.months)
    has_day = phrase.weekdays or phrase.monthdays or phrase.nth
    if period and not period.months:
        if period.unit >= WEEK and not has_day:
            phrase.weekdays.append(start.weekday() if start else 0)
    elif period or (phrase.months and not (phrase.parts or phrase.excepted)):
        if not has_day:
            phrase.monthdays.append(start.day if start else 1)
        if period and period.months % 12 == 0 and not phrase.months:
            phrase.months.append(start.month if start else 1)
    return {"day"} if len(phrase.weekdays + phrase.monthdays + phrase.months) > before else set()
