"""A phrase that repeats, as an interval or a calendar schedule."""

from matins.schedule import picks
from matins.schedule.durations import DAY, HOUR, MINUTE, WEEK
from matins.schedule.model import LEAST_INTERVAL, Schedule
from matins.schedule.phrase import Phrase
from matins.schedule.words import DAY_NAMES
lazy from matins.schedule import clocks, cron

ENDS = "starts times lasts until zone"
_AROUND = 15 * MINUTE
_DAYS = "every weekdays except months monthdays nth period"


def build(phrase: Phrase, first_day: int | None) -> Schedule:
    """The schedule without its start, end and zone. A day that is left open follows `first_day`."""
    if phrase.year is not None:
        raise phrase.refusal("repeats, so it takes no year; end it with a date, after the word until")
    picked = picks.for_rate(phrase)
    if phrase.interval or phrase.minutes:
        return _within_days(phrase)
    period = phrase.period
    if period and period.counted and not period.months and first_day is None and not picked:
        if phrase.said.keys() <= {"every", "period", *ENDS.split()}:
            return Schedule("interval", every=_length(phrase, period.ms))
    if phrase.window and not (period or phrase.parts):
        raise phrase.unclear(
            "has a window but no interval", f"hourly {phrase.source.plain}", f"daily {phrase.source.plain}"
        )
    times_of_day = "window" if phrase.window else "clocks"
    phrase.allow(f"{_DAYS} {times_of_day} part {ENDS}", "a schedule that repeats")
    if not (period or phrase.weekdays or phrase.monthdays or phrase.nth or phrase.months or phrase.parts):
        if not (phrase.clocks and phrase.excepted):
            raise phrase.refusal('does not say how often; write one like "every 30m" or "every day at 9am"')
    picked |= picks.for_day(phrase, first_day)
    schedule = _strided(_on_days(Schedule("calendar"), phrase), phrase)
    if not (phrase.clocks or phrase.window):
        picked.add("time")
    return _at_times(schedule, phrase)._replace(picked=tuple(sorted(picked)))


def _at_times(schedule: Schedule, phrase: Phrase) -> Schedule:
    if phrase.window:
        opens, closes = clocks.window(phrase)
        times, schedule = [opens], schedule._replace(spread=min(closes - opens, DAY - MINUTE))
    else:
        times = clocks.times(phrase) or [clocks.USUAL_TIME]
    if times[-1] >= DAY and (schedule.weekdays or schedule.nth or schedule.monthdays or schedule.months):
        schedule = _past_midnight(schedule, phrase, times)
    times = sorted({time % DAY for time in times})
    if phrase.around:
        schedule = schedule._replace(spread=2 * _AROUND)
        times = sorted({max(time - _AROUND, 0) for time in times})
    if any(time % 1000 for time in times):
        raise phrase.refusal("has a fraction of a second; leave it out")
    for earlier, later in zip(times, [*times[1:], times[0] + DAY], strict=True):
        _length(phrase, later - earlier)
    return schedule._replace(clocks=tuple(times))


def _past_midnight(schedule: Schedule, phrase: Phrase, times: list[int]) -> Schedule:
    """The days of a schedule whose time lies in the small hours: 1am on Friday night is on Saturday."""
    if not (phrase.clocks or phrase.window or phrase.night_of_day):
        return schedule
    next_days = tuple(sorted((day + 1) % 7 for day in schedule.weekdays))
    splits_week = schedule.stride and len(next_days) > 1 and 0 in next_days
    if times[0] < DAY or schedule.nth or schedule.monthdays or schedule.months or splits_week:
        raise phrase.refusal(
            f"could mean either of two days; name the day on which it is {clocks.show(times[-1] - DAY)}, "
            "without the word night"
        )
    if phrase.night_of_day or not phrase.parts:
        return schedule._replace(weekdays=next_days)
    at = " and ".join(clocks.show(time - DAY) for time in times)
    at = f"{'around' if phrase.around else 'at'} {at}"
    if phrase.window:
        at = (
            f"daily between {clocks.show(times[0] - DAY)} and {clocks.show(times[0] - DAY + schedule.spread)}"
        )
    weeks = f"{schedule.stride[0]} weeks on " if schedule.stride else ""
    rest = " ".join(
        phrase.source.plain[slice(*phrase.places[end])] for end in ENDS.split() if end in phrase.said
    )
    lists = (",".join(DAY_NAMES[day][:3] for day in days) for days in (schedule.weekdays, next_days))
    raise phrase.unclear(
        "could mean the night before each day or the night after",
        *(f"every {weeks}{days} {at} {rest}".strip() for days in lists),
    )


def _length(phrase: Phrase, ms: int) -> int:
    if ms < LEAST_INTERVAL:
        raise phrase.refusal('is under the least interval, 5 seconds; write a longer one, like "5s"')
    return ms


def _on_days(schedule: Schedule, phrase: Phrase) -> Schedule:
    if phrase.nth and phrase.weekdays:
        raise phrase.refusal(
            'must count each weekday; write one like "first monday and first friday of the month"'
        )
    if phrase.monthdays and (phrase.weekdays or phrase.nth):
        raise phrase.refusal(
            "names days both of the week and of the month; keep one kind, or add a job for each"
        )
    if phrase.excepted and phrase.nth:
        phrase.allow(" ".join(phrase.said.keys() - {"except"}), "a counted weekday")
    weekdays = set(phrase.weekdays or range(7)) - set(phrase.excepted)
    if not weekdays:
        raise phrase.refusal("never fires: it leaves no day")
    if len(set(phrase.months)) == 1 and phrase.monthdays:
        longest = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)[phrase.months[0] - 1]
        if max(phrase.monthdays) > longest:
            raise phrase.refusal(f"never fires as written: that month has at most {longest} days")
    return schedule._replace(
        weekdays=tuple(sorted(weekdays)) if len(weekdays) < 7 else (),
        nth=tuple(sorted(set(phrase.nth))),
        monthdays=tuple(sorted(set(phrase.monthdays))),
        months=tuple(sorted(set(phrase.months))) if len(set(phrase.months)) < 12 else (),
    )


def _strided(schedule: Schedule, phrase: Phrase) -> Schedule:
    """Apply "every 2 weeks" and its kind, which must agree with the days that are named."""
    period = phrase.period
    in_month = bool(phrase.monthdays or phrase.nth)
    if period is None:
        return schedule
    if (period.months and period.ms) or period.months > 120 or period.ms > 3660 * DAY:
        raise phrase.refusal("needs a period in days, weeks or months alone, of at most 10 years")
    if period.months:
        yearly = period.months % 12 == 0
        if not in_month:
            counted = " and ".join(f"first {DAY_NAMES[day]}" for day in schedule.weekdays)
            spellings = [phrase.respelled("weekdays", counted)] if len(phrase.weekdays) == 1 else []
            raise phrase.unclear("does not say which day of the month", *spellings)
        if (
            phrase.months
            and period.months > 1
            and not (yearly and (period.months == 12 or len(schedule.months) == 1))
        ):
            raise phrase.refusal("both counts months and names them; keep one")
        if "quarter" in phrase.said["period"]:
            closing = any(day in (-1, -2) for day in [*phrase.monthdays, *(n for n, _ in phrase.nth)])
            if period.months > 3 or (closing and len(schedule.monthdays + schedule.nth) > 1):
                raise phrase.refusal('must name its months; write one like "every jan,jul on the 1st at 9am"')
            return schedule._replace(months=(3, 6, 9, 12) if closing else (1, 4, 7, 10))
        return schedule if period.months in (1, 12) else schedule._replace(stride=(period.months, "month"))
    _length(phrase, period.ms)
    if period.ms == DAY:
        return schedule
    if in_month:
        raise phrase.refusal("counts days or weeks but names a day of the month; leave one out")
    if period.ms % WEEK == 0 and phrase.weekdays:
        return schedule if period.ms == WEEK else schedule._replace(stride=(period.ms // WEEK, "week"))
    if phrase.weekdays or phrase.excepted:
        raise phrase.refusal(
            'both counts days and names them; name them alone, as in "every mon,wed,fri at 9am"'
        )
    return schedule._replace(stride=(period.ms // DAY, "day"))


def _within_days(phrase: Phrase) -> Schedule:
    if phrase.clocks:
        raise phrase.refusal(
            'has both an interval and a time of day; write one like "every 2h between 9am and 5pm", '
            '"every 2h starting at 9am", "every hour at :15" or "every day at 9am"'
        )
    hours = "business window" if "nonstop" not in phrase.said else "nonstop"
    phrase.allow(
        f"{_DAYS} interval minutes {hours} {ENDS}",
        'an interval; give the hours of the day as in "every 30m between 9am and 5pm"',
    )
    is_business = "business" in phrase.said
    if is_business and not (phrase.weekdays or phrase.monthdays or phrase.nth or phrase.period):
        phrase.weekdays += range(5)
    if is_business and not phrase.window:
        return _on_grid(phrase, clocks.BUSINESS_HOURS)._replace(picked=("hours",))
    return _on_grid(phrase, clocks.window(phrase) if phrase.window else None)


def _on_grid(phrase: Phrase, hours: tuple[int, int] | None) -> Schedule:
    period = phrase.period
    if period and not (
        period.ms == DAY
        or (period.ms == WEEK and phrase.weekdays)
        or (period.months == 1 and (phrase.monthdays or phrase.nth))
    ):
        raise phrase.refusal("has two periods; keep one")
    if not (phrase.interval or hours or phrase.said["minutes"].endswith("hour")):
        raise phrase.refusal(
            'names a minute but no hour; write one like "every hour at :30" or "every day at 9:30"'
        )
    every = _length(phrase, phrase.interval.ms) if phrase.interval else HOUR
    schedule = _on_days(Schedule("interval", every=every), phrase)
    some_days = schedule.weekdays or schedule.nth or schedule.monthdays or schedule.months
    window = hours or ((0, DAY) if some_days or phrase.minutes else None)
    if window and every > window[1] - window[0]:
        raise phrase.refusal(
            'has an interval longer than its window; name the time, as in "every weekday at 9am"'
        )
    if not phrase.minutes:
        return schedule._replace(window=window)
    assert window
    if every % HOUR or (DAY % every and not hours):
        raise phrase.refusal(
            "names minutes past the hour, so its interval must be whole hours that divide a day"
        )
    if hours or some_days and (schedule.nth or schedule.monthdays):
        if window[1] > DAY and some_days:
            raise phrase.refusal(
                "names minutes in a window over midnight; start the window on the minute, "
                'as in "hourly between 22:15 and 06:15"'
            )
        starts = range(window[0] - window[0] % HOUR, window[1] + 1, every)
        times = (hour + minute * MINUTE for hour in starts for minute in phrase.minutes)
        kept = {
            time % DAY for time in times if window[0] <= time <= window[1] and (time < DAY or not some_days)
        }
        if not kept:
            raise phrase.refusal("never fires: its window holds no such minute")
        return schedule._replace(kind="calendar", every=None, clocks=tuple(sorted(kept)))
    lists = (sorted(set(phrase.minutes)), schedule.months, [(day + 1) % 7 for day in schedule.weekdays])
    minutes, months, weekdays = (",".join(map(str, values)) or "*" for values in lists)
    return cron.parse(
        [minutes, "*" if every == HOUR else f"*/{every // HOUR}", "*", months, weekdays], phrase.text
    )
