"""The clauses that name days: "mon-fri", "except sunday", "the 1st and 15th", "jan 22"."""

from matins.errors import BadInput
from matins.schedule.durations import DAY
from matins.schedule.grammar.cursor import Cursor
from matins.schedule.model import FIRST_WEEKDAY, LAST, LAST_WEEKDAY
from matins.schedule.phrase import Phrase
from matins.schedule.words import DAY_NAMES

_DAY = ("weekday", "weekdays")
_OWN_DAYS = "gives different months their own days; add a job for each"


def weekdays(cursor: Cursor, phrase: Phrase) -> str | None:
    which = cursor.take("next", "this", "last")
    if which and which.kind == "this":
        cursor.take("next")
    found = _days_of_week(cursor)
    if not found or (which and len(found) > 1):
        return None
    phrase.weekdays += found
    if which:
        phrase.which = which.kind
        return "which"
    phrase.repeats |= len(phrase.weekdays) > 1 or cursor.peek(-1) == "weekdays"
    return "weekdays"


def one_weekday(cursor: Cursor, phrase: Phrase) -> str | None:
    """The day of a start or an end, where "monday until friday" is no range."""
    which = cursor.take("next", "this", "last")
    if which and which.kind == "this":
        cursor.take("next")
    if not (day := cursor.take("weekday")):
        return None
    phrase.weekdays.append(day.value)
    phrase.which = which and which.kind
    return "which" if which else "weekdays"


def excepted(cursor: Cursor, phrase: Phrase) -> str | None:
    if not cursor.take("except"):
        return None
    cursor.skip("filler", "for")
    found = _days_of_week(cursor)
    if not found:
        return None
    while found:
        phrase.excepted += found
        mark = cursor.at
        cursor.skip("and")
        if cursor.word(-1).text == "and":
            cursor.skip("filler")
        found = _days_of_week(cursor) if cursor.peek() in (*_DAY, "weekend") else []
    cursor.at = mark
    return "except"


def _days_of_week(cursor: Cursor) -> list[int]:
    if cursor.take("workday") or (cursor.is_unit(DAY, 1) and cursor.take_run("business", "unit")):
        return [0, 1, 2, 3, 4]
    if cursor.take("weekend"):
        cursor.take_unit(DAY)
        return [5, 6]
    opened = cursor.peek(1) in _DAY and cursor.peek(2) in ("to", "until") and cursor.take("from")
    first = cursor.take(*_DAY)
    if first is None:
        return []
    if cursor.peek(1) in _DAY and cursor.take("to", "until") and (last := cursor.take(*_DAY)):
        return _around(first.value, last.value, 7)
    return [] if opened else [first.value]


def _around(first: int, last: int, size: int) -> list[int]:
    """A range that may wrap round the end of the week or the year."""
    return [(first + n) % size for n in range((last - first) % size + 1)]


def months(cursor: Cursor, phrase: Phrase) -> str | None:
    """A month or a range of them, with the days and the year that follow it."""
    if cursor.peek(2) == "to":
        cursor.take("from")
    month = cursor.take("month")
    if month is None:
        return None
    last = cursor.word(-1) if cursor.take_run("to", "month") else month
    days = _ordinals(cursor, bare=True) if cursor.peek() != "last" else []
    if days and phrase.months and phrase.monthdays and set(days) != set(phrase.monthdays):
        raise phrase.refusal(_OWN_DAYS)
    phrase.months += [n + 1 for n in _around(month.value - 1, last.value - 1, 12)]
    phrase.monthdays += days
    mark = cursor.at
    cursor.take("and")
    year = cursor.take("number")
    if year and len(year.text) == 4 and year.text.isdigit() and phrase.year is None:
        phrase.year = year.value
    else:
        cursor.at = mark
    return "months"


def edge(cursor: Cursor, phrase: Phrase) -> str | None:
    """The start or the end of the month, which is left to be read as the period."""
    if cursor.take("at"):
        cursor.skip("filler")
    word = cursor.take("end", "start")
    if word is None or cursor.peek() != "filler":
        return None
    cursor.skip("filler", "every")
    if cursor.peek() != "months":
        return None
    phrase.monthdays.append(LAST if word.kind == "end" else 1)
    return "monthdays"


def monthdays(cursor: Cursor, phrase: Phrase) -> str | None:
    """Days of the month, and the weekdays counted within one."""
    after_day = cursor.peek(-1) == "filler" and cursor.peek(1) == "number" and cursor.take_unit(DAY)
    found = _ordinals(cursor, bare=after_day or cursor.peek(1) == "month" or cursor.word(-1).text == "the")
    if not found:
        return None
    in_month = cursor.has("months", "monthly", "month")
    if cursor.peek() in _DAY:
        return _counted_weekday(cursor, phrase, found, in_month)
    if cursor.peek() in ("workday", "business"):
        if not (set(found) <= {1, LAST} and _days_of_week(cursor)):
            return None
        found = [FIRST_WEEKDAY if n == 1 else LAST_WEEKDAY for n in found]
    elif cursor.peek() == "unit":
        if not (in_month and cursor.take_unit(DAY)):
            return None
    elif cursor.peek() in ("months", "part", "weekend") or (
        cursor.word(-1).text == "second" and not in_month
    ):
        return None
    if phrase.months and phrase.monthdays and set(found) != set(phrase.monthdays):
        raise phrase.refusal(_OWN_DAYS)
    phrase.monthdays += found
    return "monthdays"


def _counted_weekday(cursor: Cursor, phrase: Phrase, counts: list[int], in_month: bool) -> str | None:
    if not in_month and counts == [LAST] and not phrase.repeats:
        return None
    if max(counts) > 5:
        raise phrase.refusal("never fires: a month has at most five of each weekday")
    day = cursor.word().value
    if not in_month and len(counts) == 1 and counts[0] > 1:
        count, name = cursor.word(-1), cursor.word()
        raise phrase.unclear(
            "has two meanings",
            cursor.source.respelled(count.start, name.end, f"{counts[0]} weeks on {DAY_NAMES[day]}"),
            cursor.source.respelled(name.end, name.end, " of the month"),
        )
    cursor.at += 1
    phrase.nth += [(n, day) for n in counts]
    return "nth"


def _ordinals(cursor: Cursor, bare: bool) -> list[int]:
    """Such as "1st and 15th", "first and last" and "1st-5th"; with `bare`, plain numbers too."""
    found: list[int] = []
    while True:
        mark = cursor.at
        joint = cursor.take("and", "to") if found else None
        if joint:
            cursor.skip("and", "filler")
        word = cursor.word()
        number = 2 if word.text == "second" else word.value
        plain = word.kind == "number" and cursor.peek(1) not in (
            "meridiem",
            "times",
            "unit",
            "months",
            "oclock",
        )
        is_day = word.kind in ("ordinal", "last") or word.text == "second" or (bare and plain)
        if not is_day or (found and not joint) or number > 999:
            break
        if number == 0 or number > 31:
            raise BadInput(f"no month has the day {cursor.naming(word.text)}")
        if joint and joint.kind == "to":
            if not 0 < found[-1] < number:
                break
            found += range(found[-1] + 1, number)
        found.append(number)
        cursor.at += 1
    cursor.at = mark
    return found
