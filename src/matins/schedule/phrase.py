"""What the words of a phrase say, before it is judged whether they add up."""

from typing import NamedTuple

from matins.errors import BadInput, quote
from matins.schedule.source import Source
from matins.schedule.unclear import Unclear
from matins.schedule.words import Word


class Span(NamedTuple):
    months: int
    ms: int
    unit: int
    """The size of its smallest unit; 0 for months."""
    counted: bool
    """It has a number: "1d" and "2 days" do, and "daily" does not."""


class Clock(NamedTuple):
    """A time of day as typed."""

    ms: int
    style: str
    """"sure" (9am, noon, 17), "bare" (9), "short" (9:30) or "padded" (09:30)."""
    text: str
    end: int = 0
    """Where its number ends in the source, which is where "am" or "pm" would go."""


class Phrase:
    def __init__(self, source: Source, cron: bool = False) -> None:
        self.source = source
        self.text = source.text
        self.cron = cron
        """It is what follows a cron expression."""
        self.said: dict[str, str] = {}
        """For each kind of clause that it has, the words."""
        self.places: dict[str, tuple[int, int]] = {}
        """For each kind of clause that it has, where the last one starts and ends in the source."""
        self.repeats = False
        self.rate: int | None = None
        """The 3 of "3 times a day"."""
        self.interval: Span | None = None
        """A period in hours or less."""
        self.period: Span | None = None
        """A period in days or more."""
        self.ahead: Span | None = None
        self.ago: Span | None = None
        self.lasts: Span | None = None
        self.clocks: list[Clock] = []
        self.window: tuple[Clock, Clock] | None = None
        self.minutes: list[int] = []
        """Past each hour."""
        self.parts: list[int] = []
        """Morning, afternoon, evening or night, from 0."""
        self.night_of_day = False
        """The night is that of a named day, as in "friday night", and so runs on into the next day."""
        self.around = False
        """Its times of day are approximate."""
        self.weekdays: list[int] = []
        self.excepted: list[int] = []
        self.nth: list[tuple[int, int]] = []
        self.monthdays: list[int] = []
        self.months: list[int] = []
        self.year: int | None = None
        self.date: int | None = None
        self.days_on: int | None = None
        """0 for today, 1 for tomorrow."""
        self.which: str | None = None
        """"next", "this" or "last", before a weekday."""
        self.zone: Word | None = None
        self.restated: tuple[Clock, Word] | None = None
        """Its time of day again, in another zone: the "(14:00 UTC)" of "9am ET (14:00 UTC)"."""
        self.times: int | None = None
        self.starts: Phrase | None = None
        self.until: Phrase | None = None

    def refusal(self, why: str) -> BadInput:
        return BadInput(f"{quote(self.text)} {why}")

    def unclear(self, why: str, *spellings: str) -> Unclear:
        return Unclear(f"{quote(self.text)} {why}", spellings)

    def respelled(self, clause: str, new: str) -> str:
        """The text with one clause replaced."""
        return self.source.respelled(*self.places[clause], new)

    def allow(self, clauses: str, where: str) -> None:
        """Refuse any other clause, so that no word is silently dropped."""
        for clause, text in self.said.items():
            if clause not in clauses.split():
                raise BadInput(f"{quote(text)} in {quote(self.text)} does not go with {where}")
