"""The times of day in a phrase, settled or refused as ambiguous."""

from itertools import pairwise

from matins.errors import BadInput, quote
from matins.schedule.durations import DAY, HOUR, MINUTE, SECOND
from matins.schedule.phrase import Clock, Phrase
from matins.schedule.unclear import Unclear

NIGHT = 3
# The hours of morning, afternoon, evening and night. The night runs on into the next day.
_PARTS = ((0, 12), (12, 19), (16, 24), (18, 30))
# The hour that matins picks in each of them, and in a day when none is named.
_USUAL_HOURS = (8, 14, 18, 26)
USUAL_TIME = 9 * HOUR
BUSINESS_HOURS = (9 * HOUR, 17 * HOUR)


def show(ms: int) -> str:
    text = f"{ms // HOUR:02}:{ms % HOUR // MINUTE:02}"
    return f"{text}:{ms % MINUTE // SECOND:02}" if ms % MINUTE >= SECOND else text


def times(phrase: Phrase) -> list[int]:
    """Its times of day. One that falls past the midnight at the end of its day is more than a day."""
    if not phrase.clocks:
        return sorted(_USUAL_HOURS[part] * HOUR for part in phrase.parts)
    if len(phrase.parts) > 1:
        raise phrase.refusal(
            'names two parts of the day beside its times; give the times alone, as in "daily at 9am and 6pm"'
        )
    found = []
    for index, clock in enumerate(phrase.clocks):
        if phrase.parts:
            found.append(_in_part(phrase, clock, phrase.parts[0]))
            continue
        is_bare = clock.style == "bare" and not _ascends_past_noon(phrase.clocks)
        if is_bare or any(_shares_pm(clock, later) for later in phrase.clocks[index + 1 :]):
            raise _ambiguous(phrase, clock)
        if clock.style == "short" and found and clock.ms < found[-1] < clock.ms + 12 * HOUR:
            if phrase.clocks[index - 1].text.endswith("m"):
                raise _ambiguous(phrase, clock)
        found.append(clock.ms)
    return sorted(set(found))


def window(phrase: Phrase) -> tuple[int, int]:
    assert phrase.window
    start, end = phrase.window
    if phrase.parts:
        first, last = (_in_part(phrase, clock, phrase.parts[0]) for clock in phrase.window)
        if first >= last or len(phrase.parts) > 1:
            raise phrase.refusal("has a window that is not within one part of the day; give the times alone")
        return first, last
    if _is_working_day(start, end):
        return start.ms, end.ms % (12 * HOUR) + 12 * HOUR
    # "9-17" and "22-6" can only be 24-hour times.
    for clock, other in ((start, end), (end, start)):
        if clock.style == "bare" and not _is_24_hour(other):
            raise _ambiguous(phrase, clock)
    if _shares_pm(start, end):
        raise _ambiguous(phrase, start)
    if end.style == "short" and end.ms <= start.ms < end.ms + 12 * HOUR and not _is_24_hour(start):
        raise _ambiguous(phrase, end)
    if (start.ms, end.ms) == (0, DAY):
        return 0, DAY
    first, last = start.ms % DAY, end.ms % DAY
    if first == last:
        raise phrase.refusal("has a window that ends when it starts; for the whole day, leave it out")
    return first, last if last > first else last + DAY


def _ascends_past_noon(listed: list[Clock]) -> bool:
    """Such as "9, 12 and 15", which can only be 24-hour times."""
    return _is_24_hour(listed[-1]) and all(a.ms < b.ms for a, b in pairwise(listed))


def _is_working_day(start: Clock, end: Clock) -> bool:
    """Such as "9-5", "8:30 to 6pm" and "9am-5", which nobody means as a night."""
    is_afternoon = end.style in ("bare", "short") or end.text.endswith("pm")
    return 6 * HOUR <= start.ms < 10 * HOUR and is_afternoon and end.ms % (12 * HOUR) < start.ms


def _is_24_hour(clock: Clock) -> bool:
    return clock.style == "sure" and clock.text[-1].isdigit()


def _shares_pm(clock: Clock, later: Clock) -> bool:
    """Whether one "pm" may be meant for both, as in "1:30 and 5:30pm"."""
    return clock.style == "short" and later.text.endswith("pm") and clock.ms + 12 * HOUR < later.ms


def _in_part(phrase: Phrase, clock: Clock, part: int) -> int:
    low, high = _PARTS[part]
    shifts = (0, DAY) if clock.style in ("sure", "padded") else (0, 12 * HOUR, DAY, -12 * HOUR)
    for shift in shifts:
        if low * HOUR <= clock.ms + shift <= high * HOUR - (part == 0):
            return clock.ms + shift
    name = ("in the morning", "in the afternoon", "in the evening", "at night")[part]
    raise BadInput(f"{quote(clock.text)} in {quote(phrase.text)} is not {name}; give the time alone")


def _ambiguous(phrase: Phrase, clock: Clock) -> BadInput:
    return Unclear(
        f"{phrase.source.naming(clock.text)} could be morning or evening",
        (phrase.source.respelled(clock.end, clock.end, half) for half in ("am", "pm")),
    )
