"""A phrase that does not repeat, as a one-shot."""

from matins.errors import BadInput
from matins.schedule import wall
from matins.schedule.model import Schedule
from matins.schedule.phrase import Clock, Phrase
from matins.schedule.words import MONTH_NAMES
lazy from matins.schedule import clocks, moments

_DATED = {"once", "ahead", "ago", "date", "today", "which", "months"}


def is_meant(said: Phrase) -> bool:
    if "once" in said.said:
        return True
    several_days = len(said.monthdays + said.nth) > 1 and not said.months
    # "monday at 9am for 3 weeks" has no "every", but only what repeats has an end.
    has_end = said.weekdays and said.said.keys() & {"starts", "times", "lasts", "until"}
    return not (said.repeats or several_days or (has_end and not said.said.keys() & _DATED))


def build(said: Phrase, now: int, zone: str) -> Schedule:
    if "now" in said.said and not said.ahead:
        raise said.refusal('is no time to come; use matins run, or write one like "in 10s"')
    if not said.said.keys() & _DATED:
        raise _undated(said, wall.date_of(wall.at(now, zone)).month)
    found = moments.find(said, now, zone, "ahead")
    is_picked = not said.clocks and bool(found.whole_day or said.parts)
    if found.whole_day:
        said.clocks.append(Clock(clocks.USUAL_TIME, "sure", "9am"))
        found = moments.find(said, now, zone, "ahead")
    if found.instant <= now:
        raise past(said, found.instant, now, zone)
    return Schedule("once", at=found.instant, picked=("time",) if is_picked else ())


def past(said: Phrase, then: int, now: int, zone: str) -> BadInput:
    shown = [wall.iso(wall.at(moment, zone))[:16].replace("T", " ") for moment in (then, now)]
    return said.refusal(
        f"is in the past: that is {shown[0]}, and it is now {shown[1]} ({zone}); name a later time"
    )


def _undated(said: Phrase, month: int) -> BadInput:
    text = said.source.plain
    if not said.said.keys() & {"clocks", "weekdays", "monthdays", "nth", "part"}:
        return said.unclear("does not say when")
    if said.weekdays:
        start, end = said.places["weekdays"]
        before, day, after = text[:start].removesuffix("on "), text[start:end], text[end:]
        spellings = [f"{before}{lead} {day}{after}" for lead in ("next", "every")]
    elif said.monthdays or said.nth:
        end = said.places["monthdays" if said.monthdays else "nth"][1]
        coming = (MONTH_NAMES[month - 1], MONTH_NAMES[month % 12])
        spellings = [*(said.source.respelled(end, end, f" of {name}") for name in coming), f"monthly {text}"]
    else:
        at = "at " if said.clocks and said.places["clocks"][0] == 0 and not text.startswith("at ") else ""
        spellings = [f"{lead} {at}{text}" for lead in ("today", "tomorrow", "every day")]
    return said.unclear("could mean once or repeatedly", *spellings)
