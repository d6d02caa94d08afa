"""A schedule as it was read, its stored form, and the plan that places it in time."""

import json
from functools import lru_cache
from typing import Literal, NamedTuple

LEAST_INTERVAL = 5000

LAST = -1
"""Among `monthdays`, the month's last day. In `nth`, the last such weekday."""
LAST_WEEKDAY = -2
FIRST_WEEKDAY = -3

type Pick = Literal["day", "time", "hours"]


class Schedule(NamedTuple):
    """Times are milliseconds. Lists are sorted, and an empty list of days or months allows all."""

    kind: Literal["cron", "interval", "once", "calendar", "manual", "after", "later", "file"]
    after_job: str | None = None
    at: int | None = None
    """A one-shot's instant."""
    every: int | None = None
    """An interval's length."""
    window: tuple[int, int] | None = None
    """An interval's first and last time of day. Over midnight, the last is more than a day."""
    clocks: tuple[int, ...] = ()
    """A calendar schedule's times of day."""
    spread: int = 0
    """How long after each of `clocks` a slot may lie. The job's jitter picks the place, once."""
    cron: str | None = None
    """The expression, for describing only: the fields below hold its meaning."""
    hours: tuple[int, ...] = ()
    minutes: tuple[int, ...] = ()
    seconds: tuple[int, ...] = ()
    wild: bool = False
    """The hour is a wildcard, so a repeated hour fires again and a skipped one does not fire."""
    weekdays: tuple[int, ...] = ()
    """Monday is 0."""
    nth: tuple[tuple[int, int], ...] = ()
    """(Which one in its month, weekday). These count beside `weekdays`."""
    monthdays: tuple[int, ...] = ()
    months: tuple[int, ...] = ()
    either: bool = False
    """A day needs to match only one of the day of the week and the day of the month."""
    stride: tuple[int, str] | None = None
    """Only every so many of "day", "week" or "month"."""
    zone: str | None = None
    """A zone named in the text, which comes before the job's."""
    starts: int | None = None
    """The first wall time that may hold a slot. Grids, strides and `lasts` count from it."""
    starts_at: int | None = None
    """The same, for a start that is an instant."""
    times: int | None = None
    """The number of runs after which it ends. The caller counts them."""
    lasts: tuple[int, int] | None = None
    """Months and milliseconds from the first enable."""
    until: int | None = None
    """The last wall time that may hold a slot."""
    until_at: int | None = None
    """The last instant that may hold a slot."""
    picked: tuple[Pick, ...] = ()
    """What the text left open and matins chose. For describing only."""
    file: str | None = None
    """The pattern of `on file`."""
    push: str | None = None
    """The remote and branch of `on push`, whose slots are its polls."""

    @property
    def is_one_shot(self) -> bool:
        return self.kind in ("once", "later")

    @property
    def has_slots(self) -> bool:
        return self.kind not in ("manual", "after", "later", "file")

    @property
    def has_end(self) -> bool:
        """Whether its slots run out, as a one-shot's do too."""
        return any(end is not None for end in (self.at, self.times, self.lasts, self.until, self.until_at))


class Plan(NamedTuple):
    """A schedule with all that fixes its slots. Instants going in and out include the jitter."""

    schedule: Schedule
    zone: str
    anchor: int
    """When the job was last enabled: the start of an interval's grid, and the base of `every 2 weeks`."""
    started: int
    """When it was first enabled: the base of `for`."""
    jitter: int = 0


def dump(schedule: Schedule) -> str:
    """Fields at their defaults are left out, so that adding a field changes no stored text."""
    defaults = Schedule._field_defaults
    given = {k: v for k, v in schedule._asdict().items() if k not in defaults or v != defaults[k]}
    return json.dumps(given, sort_keys=True, separators=(",", ":"))


@lru_cache(maxsize=64)
def load(text: str) -> Schedule:
    fields = json.loads(text)
    for name, value in fields.items():
        if isinstance(value, list):
            fields[name] = tuple(tuple(item) if isinstance(item, list) else item for item in value)
    return Schedule(**fields)
