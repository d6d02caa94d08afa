"""The clauses that hold a length of time: "every 90 minutes", "in 2 hours"."""

from matins.errors import BadInput, quote
from matins.schedule import durations
from matins.schedule.durations import DAY, HOUR, LONGEST, MINUTE, WEEK
from matins.schedule.grammar.cursor import Cursor
from matins.schedule.phrase import Phrase, Span


def relative(cursor: Cursor, phrase: Phrase) -> str | None:
    if cursor.peek(-1) == "every":
        return None
    led = cursor.take("in", "+")
    length = span(cursor) if cursor.peek() in ("number", "decimal", "a", "half") else None
    if length is None:
        return None
    if not led and cursor.take("ago"):
        phrase.ago = length
        return "ago"
    if cursor.take("later") or cursor.take_run("from", "now") or led:
        phrase.ahead = length
        return "ahead"
    return None


def period(cursor: Cursor, phrase: Phrase) -> str | None:
    if word := cursor.take("unitly", "monthly"):
        months = word.kind == "monthly"
        length: Span | None = (
            Span(word.value, 0, 0, False) if months else Span(0, word.value, word.value, False)
        )
    else:
        length = _multiple(cursor) or _plain(cursor)
    if length is None:
        return None
    phrase.repeats = True
    # "monthly on the 1st of the month" says its period twice.
    if any(known and known[:2] == length[:2] for known in (phrase.period, phrase.interval)):
        return "every"
    if length.months or (length.unit >= DAY and length.ms % DAY == 0):
        phrase.period = length
        return "period"
    phrase.interval = length
    return "interval"


def _multiple(cursor: Cursor) -> Span | None:
    """Such as "other day" and "3rd week"."""
    word, unit = cursor.word(), cursor.word(1)
    if word.kind == "other" or (word.text == "second" and cursor.peek(-1) == "every"):
        count = 2
    elif word.kind == "ordinal" and cursor.peek(-1) == "every":
        count = word.value
    else:
        return None
    if unit.kind in ("unit", "months"):
        cursor.at += 2
        if unit.kind == "months":
            return _bounded(cursor, Span(count * unit.value, 0, 0, False)) if count else None
        return _bounded(cursor, Span(0, count * unit.value, unit.value, False))
    # The day, or the part of one, stays to be read as a clause of its own.
    if unit.kind in ("weekday", "weekdays", "weekend", "part") and cursor.take("other"):
        size = DAY if unit.kind == "part" else WEEK
        return Span(0, 2 * size, size, False)
    return None


def _plain(cursor: Cursor) -> Span | None:
    before = cursor.word(-1)
    length = span(cursor)
    if length is None or (before.text == "the" and not length.months):
        return None
    # Unless a word leads to it, the "9h" of "mondays 9h" is a time of day, and the "2 weeks" of
    # "weekdays at 9am 2 weeks" an end.
    led = before.kind in ("every", "per", "filler", "a", "") or not length.counted
    windowed = cursor.has("between", "from", "to")
    return length if led or (0 < length.unit < (DAY if windowed else HOUR) and before.kind != "at") else None


def span(cursor: Cursor) -> Span | None:
    """A length such as "1h30m", "an hour and a half" or a lone unit."""
    start, months, ms, smallest, counted = cursor.at, 0, 0, LONGEST, False
    while True:
        mark = cursor.at
        if mark > start:
            cursor.take("and")
        count = _count(cursor)
        unit = cursor.take("unit", "months") if count or mark == start else None
        size = 0 if unit is None else unit.value * (1 if unit.kind == "unit" else 31 * DAY)
        if not unit or size >= smallest:
            cursor.at = mark
            break
        smallest, counted = size, counted or bool(count and cursor.words[mark].kind != "a")
        if unit.kind == "unit":
            ms += durations.scale(count or "1", unit.value)
            if cursor.take_run("and", "a", "half"):
                ms += unit.value // 2
        elif count and "." in count:
            return None
        else:
            months += int(count or 1) * unit.value
        # "hour and 30 minutes" is one length, and "day 30m" is two.
        if not count and not (size == HOUR and cursor.peek() == "and" and cursor.is_unit(MINUTE, 2)):
            break
    if cursor.at == start:
        return None
    return _bounded(cursor, Span(months, ms, smallest if ms or not months else 0, counted))


def _bounded(cursor: Cursor, length: Span) -> Span:
    if length.ms + length.months * 30 * DAY > LONGEST:
        raise BadInput(f"{quote(cursor.source.text)} names a length of over 100 years")
    return length


def _count(cursor: Cursor) -> str | None:
    if cursor.take("half") or cursor.take_run("a", "half"):
        cursor.take("a")
        return "0.5"
    if cursor.take_run("number", "and", "a", "half"):
        return f"{cursor.word(-4).value}.5"
    word = cursor.take("number", "decimal", "a")
    return word and (word.text if word.kind == "decimal" else str(word.value))
