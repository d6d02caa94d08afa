"""The hours of the day in which a job may start."""

import re

from matins.errors import BadInput, quote
from matins.schedule import slots, wall
from matins.schedule.durations import DAY, HOUR, MINUTE
from matins.schedule.model import Schedule
lazy from matins.schedule import parse
lazy from matins.schedule.model import Plan


def read(text: str) -> str:
    """Hours as people write them, such as "11pm to 7am", in the form 23:00-07:00."""
    ends = re.split(r"\s*(?:[-–—]|\bto\b|\band\b|\buntil\b)\s*", re.sub(r"(?i)^(from|between) ", "", text))
    try:
        schedule = parse.parse(f"every 1m from {ends[0]} to {' '.join(ends[1:])}", 0, "UTC")
    except BadInput:
        schedule = Schedule("manual")
    if schedule.zone:
        raise BadInput(f"{quote(text)} names a zone; give the hours alone, and the job's zone as --tz")
    found = (
        schedule.window if schedule == Schedule("interval", every=MINUTE, window=schedule.window) else None
    )
    if not found or found[0] % DAY == found[1] % DAY:
        raise BadInput(f"{quote(text)} is not two different times of day, such as 23:00-07:00 or 11pm-7am")
    return "-".join(f"{at % DAY // HOUR:02}:{at % HOUR // MINUTE:02}" for at in found)


def opens(hours: str, zone: str, now: int) -> int:
    """Now if the window is open, or else when it next opens. It is closed from its last time on."""
    first, last = (int(end[:2]) * HOUR + int(end[3:]) * MINUTE for end in hours.split("-"))
    local = wall.at(now, zone)
    if (local - first) % DAY < (last - first) % DAY:
        return now
    # In a repeated hour, the opening may have been passed once already.
    return max(wall.instant(local + (first - local) % DAY, zone), now + MINUTE - now % MINUTE)


def schedule_opens(plan: Plan, now: int) -> int:
    """The same for a schedule's own `between`, which goes on binding after its last slot."""
    if slots.in_window(plan, now):
        return now
    endless = plan.schedule._replace(lasts=None, until=None, until_at=None)
    return slots.next_slot(plan._replace(schedule=endless), now) or now
