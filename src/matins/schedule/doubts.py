"""Cron expressions that are valid but were probably meant another way."""

import re

from matins.errors import quote
from matins.schedule.model import Schedule
lazy from matins.schedule import cron, source, words

_WEEKS = {"1-7": 1, "8-14": 2, "15-21": 3, "22-28": 4}


def doubt(when: str, schedule: Schedule) -> str | None:
    """How often a job's schedule fires and what was probably meant, or None if it is not in doubt."""
    found = cron.split(source.tidy(when)) if schedule.cron else None
    if found is None:
        return None
    fields, rest = found

    def offer(fires: str, meant: str, expression: str) -> str:
        spelling = f"{expression} {rest}".strip()
        return f'{quote(when)} fires {fires}; for {meant}, write "{spelling}"'

    if len(fields) == 6 and schedule.wild:
        runs = len(schedule.hours) * len(schedule.minutes) * len(schedule.seconds)
        fires = f"{runs} times on each of its days, since six fields start with seconds"
        if cron.has_stray_question_mark(fields):
            return offer(fires, "AWS's meaning", f"cron({' '.join(fields)})")
        if fields[2:5] == ["*"] * 3 and fields[0].isdigit() and max(schedule.minutes) < 24:
            if fields[1].isdigit() and int(fields[1]) and fields[5] not in ("*", "?"):
                at = f"once a day at {fields[1]:0>2}:{fields[0]:0>2}"
                return offer(fires, at, " ".join(fields[:2] + fields[3:]))
    if (
        schedule.either
        and fields[-3] in _WEEKS
        and re.fullmatch("[0-7]|[A-Za-z]+day|[A-Za-z]{3}", fields[-1])
    ):
        nth, day = _WEEKS[fields[-3]], words.DAY_NAMES[schedule.weekdays[0]].title()
        return offer(
            f"on 10 or 11 days a month, since cron takes the days {fields[-3]} and also every {day}",
            f"the {('first', 'second', 'third', 'fourth')[nth - 1]} {day} only",
            " ".join([*fields[:-3], "*", fields[-2], f"{fields[-1]}#{nth}"]),
        )
    return None
