"""A phrase cut into words, each of which is known."""

import re
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple
lazy import difflib

from matins.errors import BadInput
from matins.schedule import wall, zones
from matins.schedule.durations import DAY, HOUR, MINUTE, NUMBERS, SECOND, UNITS, WEEK
from matins.schedule.source import Source
from matins.schedule.unclear import Unclear, UnknownWord
lazy from matins.schedule import places

DAY_NAMES = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
MONTH_NAMES = "january february march april may june july august september october november december".split()
WEEKDAYS = {name[:size]: n for n, name in enumerate(DAY_NAMES) for size in (3, 9)} | {
    "tues": 1,
    "weds": 2,
    "thur": 3,
    "thurs": 3,
}
MONTHS = {name[:size]: n for n, name in enumerate(MONTH_NAMES, 1) for size in (3, 9)} | {"sept": 9}


class Word(NamedTuple):
    kind: str
    """A class of words, such as "weekday", or for a keyword its usual spelling."""
    value: int
    text: str
    start: int = 0
    end: int = 0


_KNOWN: dict[str, tuple[str, int]] = {
    **{name: ("weekday", n) for name, n in WEEKDAYS.items()},
    **{name + "s": ("weekdays", n) for n, name in enumerate(DAY_NAMES)},
    **{name: ("month", n) for name, n in MONTHS.items()},
    **{name: ("unit", size) for name, size in UNITS.items()},
    **{name: ("number", n) for name, n in NUMBERS.items()},
    **{name: ("ordinal", n) for n, name in ((1, "first"), (3, "third"), (4, "fourth"), (5, "fifth"))},
    **{
        spelling: (kind, value)
        for kind, value, spellings in (
            ("unit", 2 * WEEK, "fortnight fortnights"),
            ("months", 1, "mo month months"),
            ("months", 3, "quarter quarters"),
            ("months", 12, "y yr yrs year years"),
            ("unitly", MINUTE, "minutely"),
            ("unitly", HOUR, "hourly"),
            ("unitly", DAY, "daily everyday"),
            ("unitly", WEEK, "weekly"),
            ("unitly", 2 * WEEK, "fortnightly"),
            ("monthly", 1, "monthly"),
            ("monthly", 3, "quarterly"),
            ("monthly", 12, "yearly annually annual"),
            ("monthly", 6, "semiannually"),
            ("workday", 0, "weekday weekdays workday workdays"),
            ("weekend", 0, "weekend weekends"),
            ("business", 0, "business working work office"),
            ("part", 0, "morning mornings"),
            ("part", 1, "afternoon afternoons"),
            ("part", 2, "evening evenings"),
            ("part", 3, "night nights nightly overnight"),
            ("weeknight", 3, "weeknight weeknights"),
            ("tonight", 3, "tonight"),
            ("today", -1, "yesterday"),
            ("today", 0, "today"),
            ("today", 1, "tomorrow tmrw"),
            ("today", 2, "overmorrow"),
            ("noon", 12, "noon midday"),
            ("noon", 0, "midnight"),
            ("meridiem", 0, "am"),
            ("meridiem", 12, "pm"),
            ("twice", 2, "twice"),
            ("twice", 3, "thrice"),
            ("every", 0, "every each"),
            ("a", 1, "a an"),
            ("at", 0, "at @"),
            ("and", 0, "and , & / ;"),
            ("to", 0, "to - through thru"),
            ("until", 0, "until till til ending"),
            ("times", 0, "time times x runs"),
            ("except", 0, "except excluding but"),
            ("most", 0, "max"),
            ("filler", 0, "the on of during only run repeat repeats trigger triggers sharp ( )"),
            ("start", 0, "starting starts start beginning"),
            ("around", 0, "around about approximately approx roughly ~"),
            ("local", 0, "local server system machine my"),
            ("next", 0, "next coming"),
            ("last", -1, "last"),
        )
        for spelling in spellings.split()
    },
    **{
        word: (word, 0)
        for word in "in + for from between other half this once per now ago later after before end past "
        "oclock nonstop timezone".split()
    },
}
_TWO_MEANINGS = {
    "biweekly": ("fortnightly", "twice a week"),
    "bimonthly": ("every other month", "twice a month"),
    "biannually": ("every other year", "twice a year"),
}
_PLACE = r"[^\W\d_]+(?:[ _][^\W\d_]+){%d}(?![^\W\d_])"
_PATTERN = (
    r"(?P<date>[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}(?![0-9]))(?P<t>t(?=[0-9]))?"
    r"|(?P<unclear>[0-9]+/[0-9]+(?:/[0-9]+)?|[0-9]+(?:-[0-9]+-|\.[0-9]+\.)[0-9]+)"
    r"|(?P<clock>[0-9]{1,2}(?::[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?|\.[0-9]{2}(?= ?[ap]m))(?![0-9]))"
    r"|(?P<minute>:[0-9]{2}(?![0-9]))"
    r"|(?P<ordinal>[0-9]+)(?:st|nd|rd|th)(?![a-z])"
    r"|(?P<number>[0-9]*\.?[0-9]+)"
    r"|(?P<zone>(?:africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|etc|us|canada)"
    r"/[a-z0-9_/+-]+)"
    r"|(?P<utc>(?:utc|gmt|z)(?![a-z])(?:(?:[+-]| ?\+ ?)[0-9]{1,2}(?::?[0-9]{2})?)?)"
    r"|(?P<word>[^\W\d_]+)\.?|\S"
)


def cut(source: Source, own: Mapping[str, str]) -> list[Word]:
    """The words of a text. `own` has the job's zone under its abbreviations."""
    words: list[Word] = []
    for found in re.finditer(_PATTERN, source.plain):
        if words and found.start() < words[-1].end:
            continue
        word = _place(found, source, own) or _word(found, source)._replace(
            start=found.start(), end=found.end()
        )
        if word.kind == "number" and word.text in NUMBERS and word.value < 10:
            joint = 2 if words and words[-1].text == "-" else 1
            if len(words) >= joint and (tens := words[-joint]).text in NUMBERS and tens.value >= 20:
                word = Word(
                    "number", tens.value + word.value, str(tens.value + word.value), tens.start, word.end
                )
                del words[-joint:]
        words.append(word)
    return words


def _place(found: re.Match[str], source: Source, own: Mapping[str, str]) -> Word | None:
    """The zone that is named by up to three words from here."""
    if not found["word"] or found["word"] in _KNOWN:
        return None
    start = found.start()
    for more in (2, 1, 0):
        name = re.match(_PLACE % more, source.plain[start:])
        if name and (meant := [own[name[0]]] if name[0] in own else places.zones(name[0])):
            end = start + name.end()
            if len(meant) > 1:
                cause = f"{source.naming(name[0])} stands for several time zones"
                raise Unclear(cause, (source.respelled(start, end, zone) for zone in meant))
            return Word("zone", 0, meant[0], start, end)
    return None


def _word(found: re.Match[str], source: Source) -> Word:
    word = found["word"] or found["date"] or found[0]
    where = source.naming(word)
    if found["date"]:
        try:
            day = date(*map(int, word.replace("/", "-").split("-")))
        except ValueError:
            raise BadInput(f"there is no date {where}") from None
        if not 1970 <= day.year < 9999:
            raise BadInput(f"the date {where} is out of range; the years are 1970 to 9998")
        return Word("date", wall.midnight(day), word)
    if found["unclear"]:
        return _numeric_date(found, source)
    if found["clock"]:
        hour, minute, second, fraction, *_ = *re.split("[:.]", word), "0", "0"
        value = (
            int(hour) * HOUR + int(minute) * MINUTE + int(second) * SECOND + int(fraction.ljust(3, "0")[:3])
        )
        if int(minute) > 59 or int(second) > 59 or value > DAY:
            raise BadInput(f"there is no time {where}")
        return Word("clock", value, word)
    if found["minute"]:
        return Word("minute", int(word[1:]), word)
    if found["ordinal"]:
        return Word("ordinal", int(found["ordinal"]), word)
    if found["number"]:
        return Word("decimal", 0, word) if "." in word else Word("number", int(word), word)
    if found["zone"]:
        return _zone(found, source)
    if found["utc"]:
        return _offset(word.replace(" ", ""), where)
    if word in _KNOWN:
        return Word(_KNOWN[word][0], _KNOWN[word][1], word)
    if word in _TWO_MEANINGS:
        spellings = (source.respelled(*found.span(), new) for new in _TWO_MEANINGS[word])
        raise Unclear(f"{where} has two meanings", spellings)
    near = _near(word)
    hint = f'; did you mean "{near[0]}"?' if near and near[0] in DAY_NAMES else ""
    raise UnknownWord(f"unknown word {where}{hint}", (source.respelled(*found.span(), new) for new in near))


def _numeric_date(found: re.Match[str], source: Source) -> Word:
    """Such as 22.01.2027, which is read only if its year is whole and its day cannot be a month."""
    a, b, year, *_ = *re.split("[-/.]", found[0]), ""
    orders = dict.fromkeys((int(m), int(d)) for m, d in ((a, b), (b, a)) if 0 < int(m) <= 12)
    century = "20" if len(year) == 2 else ""
    dates = [f"{century}{year}-{m:02}-{d:02}" if year else f"{MONTH_NAMES[m - 1]} {d}" for m, d in orders]
    if len(dates) == 1 and len(year) == 4 and (iso := re.match(_PATTERN, dates[0])) and iso["date"]:
        return _word(iso, source)
    cause = f"the order of day and month is unclear for {source.naming(found[0])}"
    raise Unclear(cause, (source.respelled(*found.span(), each) for each in dates))


def _zone(found: re.Match[str], source: Source) -> Word:
    try:
        return Word("zone", 0, zones.check(found[0]))
    except BadInput:
        spellings = (source.respelled(*found.span(), zone) for zone in zones.likely(found[0]))
        raise Unclear(f"unknown time zone {source.naming(found[0])}", spellings) from None


def _offset(word: str, where: str) -> Word:
    found = re.search(r"([+-])([0-9]{1,2}?):?([0-9]{2})?$", word) if word[-1].isdigit() else None
    if not found:
        return Word("zone", 0, "UTC")
    hours, minutes = int(found[2]), int(found[3] or 0)
    if len(found[0]) == 3:
        hours, minutes = int(found[0][1:]), 0
    if hours > 14 or minutes > 59:
        raise BadInput(f"there is no offset {where}")
    return Word("offset", (hours * HOUR + minutes * MINUTE) * (-1 if found[1] == "-" else 1), word)


def _near(word: str) -> list[str]:
    """The known words of which this may be a slip of the keyboard."""
    alike = [known for known in _KNOWN if len(known) > 3 and known[0] == word[0]]
    return difflib.get_close_matches(word, alike, n=2, cutoff=0.8)
