"""The zone, the start and the end of a schedule that repeats."""

from matins.errors import quote
from matins.schedule import repeats, slots, wall, zones
from matins.schedule.durations import DAY
from matins.schedule.model import Plan, Schedule
from matins.schedule.phrase import Phrase
from matins.schedule.words import Word
lazy from matins.schedule import clocks, moments

_DATE_OR_WINDOW = 'give a date, or a window as in "hourly between 9am and 5pm"'


def apply(given: Schedule | None, said: Phrase, now: int, zone: str) -> Schedule:
    """The schedule that was given in a notation, or else the phrase's, with its zone, start and end."""
    for clause, fields in (
        ("zone", given and (given.zone,)),
        ("starts", given and (given.starts, given.starts_at)),
        ("until", given and (given.until, given.until_at)),
        ("times", given and (given.times,)),
    ):
        if clause in said.said and any(fields or ()):
            raise said.refusal(f"already says what {quote(said.said[clause])} would; keep one")
    # In "daily at 9am starting friday UTC", the zone is the whole schedule's.
    named = said.zone or (said.starts.zone if said.starts and not said.starts.clocks else None)
    own = _zone_name(named) if named else given.zone if given else None
    start = moments.find(said.starts, now, own or zone, "ahead") if said.starts else None
    schedule = given or repeats.build(said, start and wall.at(start.instant, own or zone))
    if said.starts and said.starts.said.keys() <= {"clocks", "zone"}:
        has_hours = said.until and said.until.said.keys() <= {"clocks", "zone"}
        if has_hours or schedule.window or schedule.weekdays or schedule.clocks:
            raise said.refusal(f"could start each day or only once; {_DATE_OR_WINDOW}")
    if start and start.wall is None:
        schedule = schedule._replace(starts_at=start.instant)
    elif start:
        schedule = schedule._replace(starts=start.wall)
    schedule = _with_end(schedule._replace(zone=own), said, now, zone)
    if slots.next_slot(Plan(schedule, zone, now, now), now) is None:
        raise said.refusal(
            "never fires: it ends before its first time" if schedule.has_end else "never fires"
        )
    return schedule


def _with_end(schedule: Schedule, said: Phrase, now: int, zone: str) -> Schedule:
    schedule = schedule._replace(
        times=said.times or schedule.times, lasts=said.lasts and (said.lasts.months, said.lasts.ms)
    )
    if said.until is None:
        return schedule
    if said.until.said.keys() <= {"clocks", "zone"} and (said.weekdays or said.period or said.monthdays):
        raise said.refusal(f"could end each day or for good; {_DATE_OR_WINDOW}")
    # "starting next monday until friday" ends on the Friday after that Monday.
    start = schedule.starts_at or (schedule.starts and wall.instant(schedule.starts, schedule.zone or zone))
    follows_start = said.until.said.keys() <= {"weekdays", "months", "monthdays", "clocks", "part", "zone"}
    end = moments.coming(
        said.until, max(now, start) if start and follows_start else now, schedule.zone or zone
    )
    rest = DAY - 1 if end.whole_day else 0
    if end.instant + rest <= now:
        raise said.refusal("has an end that is in the past; name a later one")
    if end.wall is None:
        if (
            said.until.zone
            and not said.zone
            and (schedule.kind != "interval" or schedule.window)
            and said.until.date is None
        ):
            raise said.refusal("leaves unclear what its zone applies to; put the zone before the end")
        return schedule._replace(until_at=end.instant + rest)
    return schedule._replace(until=end.wall + rest)


def check_restated(said: Phrase, now: int, zone: str) -> None:
    """A time that is given in two zones must be one time, for at least a part of the year."""
    if said.restated is None:
        return
    clock, other = said.restated
    first, second = _zone_name(said.zone) if said.zone else zone, _zone_name(other)
    apart = {wall.offset(at, second) - wall.offset(at, first) for at in wall.seasons(now)}
    if len(said.clocks) > 1 or all((clocks.times(said)[0] + gap - clock.ms) % DAY for gap in apart):
        raise said.refusal("gives times in two zones that are not the same time; keep one")
    del said.said["restated"]


def _zone_name(word: Word) -> str:
    return zones.fixed(word.value) if word.kind == "offset" else word.text
