"""Lengths of time, as text and as milliseconds."""

import re

lazy from matins.errors import BadInput, quote, suggest

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
LONGEST = 36525 * DAY

UNITS = {
    spelling: size
    for size, spellings in (
        (1, "ms msec msecs millisecond milliseconds"),
        (SECOND, "s sec secs second seconds"),
        (MINUTE, "m min mins minute minutes"),
        (HOUR, "h hr hrs hour hours"),
        (DAY, "d day days"),
        (WEEK, "w wk wks week weeks"),
    )
    for spelling in spellings.split()
}
_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
NUMBERS = {word: n for n, word in enumerate(_SMALL.split(), 1)} | {
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "sixty": 60,
    "ninety": 90,
}


def parse(text: str) -> int:
    if len(text) > 100:
        raise BadInput(f'{quote(text)} is too long for a duration; write one like "90s" or "1h30m"')
    plain = " ".join(text.lower().split()).removesuffix(".")
    if plain.isascii() and plain.replace(".", "", 1).isdigit():
        if float(plain) == 0:
            return 0
        raise BadInput(f'the duration {quote(text)} has no unit; write "{plain}s", "{plain}m" or "{plain}h"')
    plain = plain.replace("half an ", "0.5 ").replace("half a ", "0.5 ")
    words = [w for w in re.findall(r"[0-9]*\.?[0-9]+|[a-z]+|\S", plain) if w not in ("and", ",")]
    total, larger, hint = 0, LONGEST, ""
    for count, unit in zip(words[::2], words[1::2], strict=False):
        count = "1" if count in ("a", "an") else str(NUMBERS.get(count, count))
        if unit not in UNITS:
            hint = suggest(unit, ("seconds", "minutes", "hours", "days", "weeks")) if unit[:2] != "mo" else ""
            break
        if count[-1] not in "0123456789" or UNITS[unit] >= larger or re.search("[0-9],[0-9]", plain):
            break
        larger = UNITS[unit]
        total += scale(count, larger)
    else:
        if total > LONGEST:
            raise BadInput(f"the duration {quote(text)} is over 100 years")
        if words and len(words) % 2 == 0:
            return total
    hint = hint or '; write one like "90s", "10m", "1h30m" or "7d"'
    raise BadInput(f"cannot read {quote(text)} as a duration{hint}")


def scale(count: str, size: int) -> int:
    """A decimal number of units, rounded up so that a small one does not become none."""
    whole, _, fraction = count.partition(".")
    return -(-int(whole + fraction) * size // int(10 ** len(fraction)))


def show(ms: int) -> str:
    text = ""
    for unit in ("d", "h", "m", "s", "ms"):
        count, ms = divmod(ms, UNITS[unit])
        if count:
            text += f"{count}{unit}"
    return text or "0"
