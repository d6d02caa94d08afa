"""The instant at which an error's words say that a limit lifts."""

import re
from datetime import date

from matins.errors import BadInput
from matins.schedule import durations, places, wall, zones
from matins.schedule.durations import DAY, HOUR, MINUTE, SECOND, UNITS
from matins.schedule.words import MONTHS, WEEKDAYS

# No provider counts over more than a month, so a later time is a misreading.
_FURTHEST = 35 * DAY
_JUST_PASSED = HOUR

_CUE = r"\b(?:resets?|try again|retry|retrying|wait|until|regain access|available again|refreshed|renews)\b"
_NUMBER = r"(\d{1,9}(?:\.\d{1,12})?)"
_LENGTH = rf"{_NUMBER} ?({'|'.join(sorted(UNITS, key=len, reverse=True))})(?![a-z])"
_STAMP = r"(?:\||resets?.?at\W{1,4}|ratelimit-(?:\w{1,20}-)?reset\W{1,4})(\d{10}|\d{13})(?!\d)"
_FIELD = rf"(?:resets_in_seconds|retry.?after(?:_seconds)?|retrydelay|resetdelay)\"?: ?\"?{_NUMBER}(ms)?"
_ISO_DAY = r"(?P<iso>\d{4}-\d\d-\d\d)"
_NAMED_DAY = (
    rf"(?P<month>{'|'.join(MONTHS)})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?(?:,? (?P<year>\d{{4}}))?(?!\d)"
)
_CLOCK = (
    r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d{1,9})?)?)?"
    r"(?: ?(?P<half>[ap])m)?"
)
_ZONE = (
    r" ?\(?(?:(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d)"
    r"|(?P<zone>[a-z]{2,12}/[a-z0-9_/+-]{1,40}|(?:z|utc|gmt|[a-z]{1,3}[sd]t|[cew]et|[ecmp]t)\b))"
)
_MOMENT = (
    rf"(?:(?P<weekday>{'|'.join(WEEKDAYS)}|tomorrow)\b,? )?(?:{_ISO_DAY}|{_NAMED_DAY})?"
    rf"(?:(?:t|,? )?(?:at )?{_CLOCK}(?:{_ZONE})?)?"
)


def believed(instant: int | None, now: int) -> int | None:
    return instant if instant is not None and now < instant <= now + _FURTHEST else None


def find(text: str, now: int, zone: str, any_date: bool = False) -> int | None:
    """Read a short text in lower case. With `any_date`, no English word need lead to the time."""
    if (stamp := re.search(_STAMP, text)) and (at := believed(int(stamp[1].ljust(13, "0")), now)):
        return at
    if field := re.search(_FIELD, text):
        return believed(now + durations.scale(field[1], 1 if field[2] else SECOND), now)
    leads = _CUE + r"[ :\"]{0,3}(?:(?:in|after|for|at|on) )?(?:about |~)?"
    for lead in re.finditer(leads + (r"|(?=\d{4}-\d\d-\d\d)" if any_date else ""), text):
        rest = text[lead.end() : lead.end() + 100]
        if lengths := re.match(rf"(?:{_LENGTH},? ?(?:and )?)+", rest):
            parts = re.findall(_LENGTH, lengths[0])
            return believed(now + sum(durations.scale(count, UNITS[unit]) for count, unit in parts), now)
        said = re.match(_MOMENT, rest)
        if said and (said["hour"] or said["iso"] or said["month"]):
            try:
                return believed(_moment(said, now, zone), now)
            except ValueError, BadInput:
                # No such date, or a zone that cannot be told: backing off beats holding to a wrong time.
                return None
    return None


def _moment(said: re.Match[str], now: int, zone: str) -> int:
    """The first instant that fits, counting one that has just passed: that means soon, not tomorrow."""
    hour, minute, second = (int(said[name] or 0) for name in ("hour", "minute", "second"))
    if hour > (12 if said["half"] else 23) or minute > 59 or second > 59:
        raise ValueError
    if said["half"]:
        hour = hour % 12 + 12 * (said["half"] == "p")
    clock = hour * HOUR + minute * MINUTE + second * SECOND
    shift = 0
    if said["sign"]:
        zone = "UTC"
        shift = int(said["sign"] + "1") * (int(said["hours"]) * HOUR + int(said["minutes"] or 0) * MINUTE)
    elif said["zone"]:
        zone = _zone(said["zone"], now, zone)
    today = (wall.at(now, zone) + shift) // DAY * DAY
    this_year = wall.date_of(today).year

    if said["iso"]:
        days = [wall.midnight(date.fromisoformat(said["iso"]))]
    elif said["month"]:
        month = MONTHS[said["month"]]
        year = int(said["year"] or this_year + (month < wall.date_of(today).month))
        days = [wall.midnight(date(year, month, int(said["day"])))]
    elif said["weekday"] == "tomorrow":
        days = [today + DAY]
    else:
        wanted = WEEKDAYS.get(said["weekday"])
        days = [
            d for d in range(today - DAY, today + 8 * DAY, DAY) if wanted in (None, wall.date_of(d).weekday())
        ]
    instants = (wall.instant(day + clock, zone) - shift for day in days)
    return next((instant for instant in instants if instant > now - _JUST_PASSED), now)


def _zone(name: str, now: int, own: str) -> str:
    if name in ("z", "utc", "gmt"):
        return "UTC"
    if "/" in name:
        return zones.check(name)
    # An agent formats times in the machine's zone, and an abbreviation may stand for several.
    if name == wall.abbreviation(now, own).lower():
        return own
    return zones.check([*places.zones(name), name][0])
