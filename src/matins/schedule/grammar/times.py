"""The clauses that hold times of day: "at 9am", "between 9am and 5pm", "at :15"."""

from matins.errors import BadInput
from matins.schedule.durations import DAY, HOUR, MINUTE
from matins.schedule.grammar.cursor import Cursor
from matins.schedule.phrase import Clock, Phrase

_EXAMPLE = 'write one like "daily at 9:30am" or "daily at 17:30"'


def clocks(cursor: Cursor, phrase: Phrase) -> str | None:
    listed = cursor.peek(-1) == "and" and list(phrase.said)[-1:] == ["clocks"]
    at, around = cursor.take("at"), cursor.take("around")
    led = at or around or listed
    if cursor.peek() == "number" and not led and cursor.peek(1) not in ("meridiem", "oclock", "noon"):
        return None
    if clock := _clock(cursor):
        phrase.clocks.append(clock)
        phrase.around |= bool(around)
    return clock and "clocks"


def window(cursor: Cursor, phrase: Phrase) -> str | None:
    opener = cursor.take("between", "from")
    if not opener:
        cursor.take("at")
    joints = ("to",) if not opener else ("to", "and") if opener.kind == "between" else ("to", "until")
    if cursor.peek() == "number" and cursor.word().value > 24:
        return None
    if (start := _clock(cursor)) and cursor.take(*joints) and (end := _clock(cursor)):
        phrase.window = start, end
        return "window"
    return None


def restated(cursor: Cursor, phrase: Phrase) -> str | None:
    """Such as the end of "9am ET (14:00 UTC)" and of "6am PT / 9am ET"."""
    bracket = cursor.take_text("(")
    if len(phrase.clocks) != 1 or not (bracket or (phrase.zone and cursor.take_text("/"))):
        return None
    clock, zone = _clock(cursor), cursor.take("zone", "offset")
    cursor.take_text("time")
    if (
        not (clock and zone)
        or (phrase.zone and phrase.zone[:3] == zone[:3])
        or (bracket and not cursor.take_text(")"))
    ):
        return None
    phrase.restated = clock, zone
    return "restated"


def hours(cursor: Cursor, phrase: Phrase) -> str | None:
    """ "business hours", and its opposite, "around the clock"."""
    if cursor.take("nonstop"):
        return "nonstop"
    cursor.take("in")
    return "business" if cursor.take("business") and cursor.take_unit(HOUR) else None


def minutes(cursor: Cursor, phrase: Phrase) -> str | None:
    """Such as "at :15 and :45", "at 15 minutes past the hour" and "on the hour"."""
    if cursor.take_text("on the hour"):
        phrase.minutes = [0]
        return "minutes"
    cursor.take("at")
    named = cursor.peek(1) == "number" and cursor.take_unit(MINUTE)
    found = []
    while word := cursor.take("minute", "number", "half"):
        found.append(30 if word.kind == "half" else word.value)
        named = named or word.kind == "minute"
        if cursor.peek(1) not in ("minute", "number") or not cursor.take("and"):
            break
    if cursor.peek(1) == "past":
        cursor.take_unit(MINUTE)
    if cursor.take("past"):
        named = cursor.peek() not in ("number", "clock", "noon")
        cursor.take_text("the hour")
    if not (found and named) or max(found) > 59:
        return None
    phrase.minutes = found
    return "minutes"


def _clock(cursor: Cursor) -> Clock | None:
    if word := cursor.take("noon"):
        return Clock(word.value * HOUR, "sure", word.text)
    word = cursor.take("clock", "number")
    if word is None or (word.kind == "number" and cursor.peek() in ("unit", "months", "times", "past")):
        return None
    ms = word.value if word.kind == "clock" else word.value * HOUR
    text = word.text if word.text[0].isdigit() else str(word.value)
    cursor.take("oclock")
    end = cursor.word(-1).end
    if ms == 12 * HOUR and (named := cursor.take("noon")):
        return Clock(named.value * HOUR, "sure", named.text)
    if half := cursor.take("meridiem"):
        if ms >= DAY or (ms < HOUR and half.value) or (ms >= 13 * HOUR and not half.value):
            raise BadInput(f"there is no time {cursor.naming(text + half.text)}; {_EXAMPLE}")
        return Clock(ms % (12 * HOUR) + half.value * HOUR, "sure", text + half.text)
    if ms > DAY:
        raise BadInput(f"{cursor.naming(word.text)} is not a time; {_EXAMPLE}")
    if word.kind == "clock" and cursor.is_unit(HOUR):
        return None
    if not HOUR <= ms < 13 * HOUR:
        return Clock(ms, "sure", text)
    return Clock(ms, "bare" if word.kind == "number" else "padded" if text[0] == "0" else "short", text, end)
