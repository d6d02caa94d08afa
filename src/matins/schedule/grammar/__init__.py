"""A text read clause by clause, in any order. Whether the clauses add up is judged later.

The function for a kind of clause reads one into the phrase and returns its name, or returns None and is
wound back.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from matins.errors import BadInput, quote
from matins.schedule import words
from matins.schedule.durations import DAY
from matins.schedule.grammar import dates, lengths, times
from matins.schedule.grammar.cursor import Cursor
from matins.schedule.phrase import Phrase, Span
from matins.schedule.source import normalise
from matins.schedule.unclear import Unclear

type _Clause = Callable[[Cursor, Phrase], str | None]

_DAYS = ("weekdays", "monthdays", "nth")
_NAMED_DAYS = ("weekday", "weekdays", "workday", "weekend")
_LISTS = ("every", "clocks", "part", "zone", "months", *_DAYS)


def read(text: str, own: Mapping[str, str], part: str | None = None, cron: bool = False) -> Phrase:
    """Read a text, or only a part of it. `own` has the job's zone under its abbreviations."""
    source = normalise(text, part)
    cursor = Cursor(source, words.cut(source, own))
    phrase = Phrase(source, cron)
    order: list[str] = []
    while cursor.peek():
        if name := _attempt(cursor, phrase, _CLAUSES):
            order.append(name)
        elif cursor.take_text("and") or cursor.take_text("&"):
            order.append("and")
        elif not cursor.take("filler", "and"):
            if not (cursor.peek(1) in ("filler", "month", "zone") and cursor.take("in")):
                raise _unread(cursor)
    if _is_two_schedules(phrase, [name for name in order if name != "every"]):
        raise phrase.refusal("gives different days their own times; add a job for each")
    return phrase


def _attempt(cursor: Cursor, phrase: Phrase, clauses: Sequence[_Clause]) -> str | None:
    start = cursor.at
    for clause in clauses:
        if name := clause(cursor, phrase):
            text = cursor.since(start)
            if name in phrase.said and name not in _LISTS:
                both = f"{quote(phrase.said[name])} and {quote(text)}"
                raise phrase.refusal(f"has both {both}; keep one, or add a job for each")
            phrase.said.pop(name, None)
            phrase.said[name] = text
            phrase.places[name] = cursor.words[start].start, cursor.word(-1).end
            return name
        cursor.at = start
    return None


def _is_two_schedules(phrase: Phrase, order: list[str]) -> bool:
    """Clauses narrow one another, which is not what "mon at 9am and fri at 5pm" means."""
    daily = bool(phrase.period and phrase.period.ms == DAY)
    sides = {**dict.fromkeys(_DAYS, "days"), "clocks" if phrase.clocks else "part": "clocks"}
    if daily and len(phrase.clocks) > 1:
        sides["period"] = "days"
    turns = [sides[name] for name in order if name in sides]
    if sum(a != b for a, b in pairwise(turns)) > 1:
        return True
    # "every day and on mondays", "every hour and at weekends": a second "how often" after an "and".
    often = {*_DAYS, "interval", *(["period"] if daily else [])}
    for index in range(1, len(order) - 1):
        before, joint, after = order[index - 1 : index + 2]
        if joint == "and" and after in often and not (before in _DAYS and after in _DAYS):
            if often.intersection(order[:index]):
                return True
    return False


def _unread(cursor: Cursor) -> BadInput:
    if cursor.peek() in ("at", "in", "for", "until", "start") and cursor.peek(1) == "":
        return Unclear(f"{cursor.naming(cursor.word().text)} needs a time after it", ())
    if cursor.take("at"):
        start, cursor.at = cursor.at, cursor.at + 1
        cursor.skip("number", "unit", "past", "to")
        return Unclear(f"{cursor.naming(cursor.since(start))} is not a time", ())
    if cursor.peek(1) == "number" and cursor.peek(2) == "":
        cursor.take("in", "+", "for", "until")
    start, word = cursor.at, cursor.word()
    if word.kind in ("number", "decimal"):
        if cursor.peek(1) in ("unit", "months"):
            length = cursor.naming(f"{word.text} {cursor.word(1).text}")
            return Unclear(f'the length {length} needs "every", "for" or "in" before it', ())
        if cursor.take_run("number", "to", "number") and (unit := cursor.take("unit", "months")):
            return Unclear(
                f"{cursor.naming(cursor.since(start))} is a range of lengths",
                (cursor.respelled(start, f"{end.text} {unit.text}") for end in (word, cursor.word(-2))),
            )
        cursor.at = start
        counts = cursor.peek(-1) in ("every", "in", "+", "for", "") and cursor.peek(1) == ""
        cursor.at += 1
        units = ("minutes", "hours", "days") if counts else ()
        return Unclear(
            f"the number {cursor.naming(word.text)} needs a unit, or am or pm",
            (cursor.respelled(start, f"{word.text} {unit}") for unit in units),
        )
    cursor.at += 2
    return Unclear(f"cannot read {cursor.naming(cursor.since(start))}", ())


def _frequency(cursor: Cursor, phrase: Phrase) -> str | None:
    """ "once" and "3 times", and their other sense in "once a day" and "3 times a day"."""
    cursor.take("most")
    word = cursor.take("twice", "once") or (cursor.take("number") if cursor.peek(1) == "times" else None)
    if word is None:
        return None
    cursor.take("times")
    # "3 times every day" could be either, so it counts as a rate, which the rest must bear out.
    if cursor.peek() in ("a", "per", "every", "unitly", "monthly"):
        cursor.take("a", "per")
        phrase.repeats = True
        phrase.rate = 1 if word.kind == "once" else word.value
        return "rate"
    if word.kind == "once":
        return "once"
    if not 0 < word.value <= 10**9:
        raise phrase.refusal("needs a number of times from 1 to 1000000000")
    phrase.times = word.value
    return "times"


def _lasting(cursor: Cursor, phrase: Phrase) -> str | None:
    if not cursor.take("for"):
        return None
    if cursor.peek(1) == "times":
        return _frequency(cursor, phrase)
    cursor.skip("filler", "next")
    if cursor.take_run("number", "part"):
        phrase.lasts = Span(0, min(cursor.word(-2).value, 36500) * DAY, DAY, True)
    else:
        phrase.lasts = lengths.span(cursor)
    return phrase.lasts and "lasts"


def _starts(cursor: Cursor, phrase: Phrase) -> str | None:
    if cursor.take("start"):
        cursor.take("from")
    elif not (
        cursor.take("from") and cursor.peek() in ("date", "today", "next", "month", "weekday", "ordinal")
    ):
        return None
    # In "daily starting at 6am" the time is the schedule's, since it has no other.
    if cursor.peek() == "at" and not (phrase.clocks or _has_own_time(cursor, phrase)):
        return "every"
    phrase.starts = _moment(cursor, phrase)
    return "starts" if phrase.starts.said else None


def _until(cursor: Cursor, phrase: Phrase) -> str | None:
    through = cursor.peek(1) == "date" or cursor.word().text in ("through", "thru") or phrase.starts
    if not (cursor.take("until") or (through and cursor.take("to"))):
        return None
    phrase.until = _moment(cursor, phrase)
    return "until" if phrase.until.said else None


def _moment(cursor: Cursor, phrase: Phrase) -> Phrase:
    """The day or time at which a schedule starts or ends."""
    moment = Phrase(phrase.source)
    while True:
        mark = cursor.at
        cursor.skip("filler")
        clauses: list[_Clause] = []
        dated = moment.said.keys() - {"clocks", "zone", "part"}
        if not dated:
            clauses += [lengths.relative, dates.months, dates.monthdays, dates.one_weekday]
        elif dated == {"monthdays"} or (dated == {"weekdays"} and cursor.peek() == "month"):
            clauses.append(dates.months)
        # In "daily until friday at 9am" the time is the schedule's, since it has no other.
        if not moment.clocks and (not dated or phrase.clocks or _has_own_time(cursor, phrase)):
            clauses.append(times.clocks)
        if cursor.peek() in ("today", "tonight", "zone", "offset", "date") or (
            dated and cursor.peek() == "part"
        ):
            clauses.append(_single)
        if not _attempt(cursor, moment, clauses):
            cursor.at = mark
            return moment


def _has_own_time(cursor: Cursor, phrase: Phrase) -> bool:
    """Whether the schedule can do without the time of day that comes next."""
    if phrase.cron or phrase.interval or phrase.minutes:
        return True
    rest = cursor.words[cursor.at :]
    clocks = sum(word.kind in ("clock", "noon") for word in rest) + sum(
        (a.kind, b.kind) == ("number", "meridiem") for a, b in pairwise(rest)
    )
    short = any(word.kind in ("unit", "unitly") and word.value < DAY for word in rest)
    return short or (clocks > 1 and not phrase.said and not any(word.kind == "and" for word in rest))


def _single(cursor: Cursor, phrase: Phrase) -> str | None:
    """The clauses of one word."""
    today = cursor.peek(1) == "part" and cursor.take("this")
    if cursor.peek(1) in ("part", "every", "date", "zone"):
        cursor.take("at")
    word = cursor.word()
    cursor.at += 1
    if word.kind == "every":
        phrase.repeats = True
    elif word.kind == "date":
        phrase.date = word.value
    elif word.kind == "today":
        phrase.days_on = word.value
    elif word.kind in ("part", "tonight", "weeknight"):
        phrase.parts += [word.value] if word.value not in phrase.parts else []
        phrase.night_of_day |= word.kind == "weeknight" or cursor.peek(-2) in _NAMED_DAYS
        phrase.repeats |= word.text.endswith(("s", "ly")) or word.kind == "weeknight"
        phrase.weekdays += range(5 if word.kind == "weeknight" else 0)
        if not (today or word.kind == "tonight"):
            return "part"
        phrase.days_on = 0
        return "today"
    elif word.kind in ("zone", "offset", "local"):
        zone = None if word.kind == "local" else word
        cursor.skip("local", "timezone")
        cursor.take_text("time")
        if "zone" in phrase.said and (zone and zone[:3]) != (phrase.zone and phrase.zone[:3]):
            raise phrase.refusal("names two time zones; keep one")
        phrase.zone = zone
        return "zone"
    elif word.kind != "now":
        return None
    return word.kind


_CLAUSES: Sequence[_Clause] = (
    _lasting,
    _until,
    _frequency,
    lengths.relative,
    times.restated,
    times.hours,
    times.window,
    times.minutes,
    dates.months,
    dates.edge,
    dates.monthdays,
    dates.excepted,
    dates.weekdays,
    _starts,
    lengths.period,
    times.clocks,
    _single,
)
