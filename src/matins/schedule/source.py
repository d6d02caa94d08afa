"""A schedule's text, brought to one spelling before it is cut into words."""

import re
from typing import NamedTuple
lazy import unicodedata

from matins.errors import quote

_IDIOMS = {
    "m-f": "mon-fri",
    "half-hourly": "every 30m",
    "half hourly": "every 30m",
    "a quarter of an hour": "15m",
    "quarter of an hour": "15m",
    "a quarter hour": "15m",
    "quarter hour": "15m",
    "quarter-hour": "15m",
    "quarter past": "15 past",
    "day after tomorrow": "overmorrow",
    "from now until": "until",
    "at most": "max",
    "up to": "max",
    "but not": "except",
    "around the clock": "nonstop",
    "round the clock": "nonstop",
    "all day": "nonstop",
    "24/7": "nonstop",
    "mwf": "mon,wed,fri",
    "semi-annually": "semiannually",
    "bi-weekly": "biweekly",
    "bi-monthly": "bimonthly",
    "as of": "starting",
    "time zone": "timezone",
    "standard time": "time",
    "daylight time": "time",
    "at the top of the hour": "on the hour",
    "top of every hour": "every hour on the hour",
}


class Source(NamedTuple):
    """A text as typed, and the plain form of it in which words have their places."""

    text: str
    plain: str

    def respelled(self, start: int, end: int, new: str) -> str:
        return " ".join(f"{self.plain[:start]}{new}{self.plain[end:]}".split())

    def naming(self, part: str) -> str:
        """A part of the text as an error names it."""
        return quote(part) if part == self.text.lower() else f"{quote(part)} in {quote(self.text)}"


def tidy(text: str) -> str:
    """The text without what keyboards, chat programs and sentences put in and around it."""
    if not text.isascii():
        marks = dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-") | dict.fromkeys(
            "\u2018\u2019", "'"
        )
        marks |= dict.fromkeys("\u201c\u201d\u201e", '"') | dict.fromkeys(
            "\u200b\u200e\u200f\u2060\ufeff", ""
        )
        text = unicodedata.normalize("NFKC", text).translate(str.maketrans(marks))
    return " ".join(text.split()).lstrip("\"'` ").rstrip("\"'`.! ")


def normalise(text: str, part: str | None = None) -> Source:
    """A text, or only a part of it, in lower case and with each idiom in its usual spelling."""
    plain = (text if part is None else part).lower()
    if "." in plain:
        plain = re.sub(r"(?<![a-z])([ap])\. ?m(?![a-z])\.?", r"\1m", plain)
    plain = re.sub(r"^rate ?\(([^()]+)\)", r"every \1", plain) if "(" in plain else plain
    plain = plain.removeprefix("runs ")
    # 930am, 5p and 9h30, which after "at" is no length.
    plain = re.sub(r"(?<![0-9:.-])(0?[1-9]|1[0-2])([0-5][0-9]) ?([ap]m)\b", r"\1:\2\3", plain)
    plain = re.sub(r"(?<=[0-9])([ap])\b", r"\1m", plain)
    plain = re.sub(
        r"\bat ([01]?[0-9]|2[0-3])h([0-5][0-9])?\b", lambda at: f"at {at[1]:0>2}:{at[2] or '00'}", plain
    )
    plain = re.sub(r"\bat ([01][0-9]|2[0-3])([0-5][0-9])(?![0-9/-])", r"at \1:\2", plain)
    if idioms := "|".join(idiom for idiom in _IDIOMS if idiom in plain):
        plain = re.sub(rf"(?<![^ (,])(?:{idioms})(?![^ ),])", lambda found: _IDIOMS[found[0]], plain)
    plain = plain.replace("o'clock", "oclock").replace("week day", "weekday").replace("half-h", "half h")
    if ":" in plain and ("+" in plain or "-" in plain):
        # An offset is told from the end of a window, as in 09:00-11:00, by the "T" or the seconds before it.
        plain = re.sub(
            r"((?:[0-9]t[0-9]{2}|:[0-9]{2}):[0-9]{2}(?:\.[0-9]+)? ?(?=-)"
            r"|[0-9]:[0-9]{2}(?:\.[0-9]+)? ?(?=\+)|[0-9]:[0-9]{2} (?=-[0-9]{4}))"
            r"(?=[+-][0-9]{2}(?::?[0-9]{2})?(?![0-9:]))",
            r"\1 utc",
            plain,
        )
    return Source(text, plain)
