"""The instants at which a schedule fires.

Slots are found a day at a time, as sorted sequences that are searched and counted but never walked, so
the cost follows the number of days and not the number of slots.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
lazy from bisect import bisect_left, bisect_right

from matins.schedule.model import Plan, Schedule
lazy from matins.schedule import days, wall
lazy from matins.schedule.durations import DAY, MINUTE, SECOND

# Slots without jitter: an origin, and each one's distance from it. Never empty.
type _Batch = tuple[int, Sequence[int]]


def next_slot(plan: Plan, after: int) -> int | None:
    """The first slot strictly after an instant, without regard to `times`."""
    return next(_slots(plan, after), None)


def upcoming(plan: Plan, after: int, count: int, used: int = 0) -> list[int]:
    """The next slots, of a schedule that has had `used` of its `times`."""
    if plan.schedule.times is not None:
        count = min(count, plan.schedule.times - used)
    return list(islice(_slots(plan, after), max(count, 0)))


def passed(plan: Plan, first: int, now: int) -> tuple[int, int, int | None]:
    """How many slots lie in [first, now], the newest, and the one before it if that lies there too.

    `first` always counts, since it may have been worked out in a zone that the machine has left.
    """
    count, newest = 1, first
    previous = None
    for origin, distances in _batches(plan, first + 1 - plan.jitter, now - plan.jitter):
        count += len(distances)
        for distance in distances[-2:]:
            previous, newest = newest, origin + distance + plan.jitter
    return count, newest, previous


def in_window(plan: Plan, now: int) -> bool:
    """False outside a `between` window and its days. A window stays open through its last minute."""
    if plan.schedule.window is None:
        return True
    now -= plan.jitter
    grace = 0 if plan.schedule.window == (0, DAY) else MINUTE - 1
    return any(opens <= now for opens, _ in _windows(plan, now - grace, now))


def label(plan: Plan, slot: int) -> str:
    """A slot's identity. For a fixed time it is the wall time, which a change of zone leaves as it is."""
    slot -= plan.jitter
    if plan.schedule.kind in ("cron", "calendar") and not plan.schedule.wild:
        return wall.iso(wall.at(slot, _zone(plan)))
    return f"{wall.iso(slot)}.{slot % SECOND:03}Z"


def shortest_gap(plan: Plan, now: int) -> int | None:
    """The time between its closest slots, leaving aside its end and changes of the clocks."""
    schedule = plan.schedule
    if schedule.kind not in ("cron", "calendar") and schedule.window is None:
        return schedule.every
    clocks = _clocks(schedule)
    gaps = [b - a for a, b in pairwise(clocks)]
    today = _day(wall.at(now, _zone(plan)))
    for a, b in pairwise(islice(days.matching(schedule, today, _base(plan)), 30)):
        gaps.append(b + clocks[0] - a - clocks[-1])
    return min(gaps, default=None)


def auto_jitter_limit(plan: Plan, now: int) -> int:
    """A quarter of the period, and at most five minutes. Without a period there is no jitter."""
    return min((shortest_gap(plan, now) or 0) // 4, 5 * MINUTE)


def _zone(plan: Plan) -> str:
    return plan.schedule.zone or plan.zone


def _day(wall_time: int) -> int:
    return wall_time - wall_time % DAY


def _slots(plan: Plan, after: int) -> Iterator[int]:
    for origin, distances in _batches(plan, after + 1 - plan.jitter, wall.END):
        for distance in distances:
            yield origin + distance + plan.jitter


def _batches(plan: Plan, low: int, high: int) -> Iterator[_Batch]:
    """The slots in [low, high], in order."""
    schedule = plan.schedule
    start = _start(plan)
    low, high = max(low, start or low), min(high, _end(plan))
    if schedule.at is not None:
        yield from _within(0, (schedule.at,), low, high)
    elif schedule.every and schedule.window:
        for opens, closes in _windows(plan, low, high):
            yield from _within(0, range(opens, closes + 1, schedule.every), low, high)
    elif schedule.every:
        first = plan.anchor + schedule.every if start is None else start
        yield from _within(0, range(first, high + 1, schedule.every), low, high)
    elif schedule.kind in ("cron", "calendar"):
        yield from _by_the_clock(schedule, _zone(plan), _base(plan), low, high)


def _within(origin: int, distances: Sequence[int], low: int, high: int) -> Iterator[_Batch]:
    if kept := distances[bisect_left(distances, low - origin) : bisect_right(distances, high - origin)]:
        yield origin, kept


def _start(plan: Plan) -> int | None:
    """The first instant that may hold a slot, if the schedule names one."""
    schedule = plan.schedule
    return schedule.starts_at if schedule.starts is None else wall.instant(schedule.starts, _zone(plan))


def _end(plan: Plan) -> int:
    """The last instant that may hold a slot, before jitter."""
    schedule, zone = plan.schedule, _zone(plan)
    ends = [wall.END]
    if schedule.until_at is not None:
        ends.append(schedule.until_at)
    if schedule.until is not None:
        ends.append(
            wall.instant(schedule.until + 1, zone) - 1
            if (schedule.until + 1) % DAY == 0
            else wall.instant(schedule.until, zone)
        )
    if schedule.lasts:
        months, length = schedule.lasts
        on_grid = schedule.kind == "interval" and not schedule.window
        # A week of nights is seven of them, whatever the jitter and however the clocks change.
        start = plan.started if on_grid else plan.started - plan.jitter
        named = _start(plan)
        if named is not None:
            start = named
        if months or not (on_grid or length % DAY):
            end = wall.instant(wall.add_months(wall.at(start, zone), months) + length, zone)
        else:
            end = start + length
        # A named start may hold a slot itself, so its end does not.
        ends.append(end if named is None else end - 1)
    return min(ends)


def _windows(plan: Plan, low: int, high: int) -> Iterator[tuple[int, int]]:
    """The first and last instant of each window that touches [low, high]."""
    assert plan.schedule.window
    start, end = plan.schedule.window
    zone = _zone(plan)
    for day in days.matching(plan.schedule, _day(wall.at(low, zone)) - DAY):
        opens = wall.instant(day + start, zone)
        if opens > high:
            return
        closes = min(wall.instant(day + end, zone), wall.instant(day + DAY + start, zone) - 1)
        if closes >= low:
            yield opens, closes


def _base(plan: Plan) -> int | None:
    """The day from which a stride counts: that of the first slot after its start or its enabling."""
    if plan.schedule.stride is None:
        return None
    start = _start(plan)
    enabled = wall.reached(plan.anchor - plan.jitter if start is None else start - 1, _zone(plan))
    possible = days.matching(plan.schedule, _day(enabled))
    return next((day for day in possible if day + _clocks(plan.schedule)[-1] > enabled), None)


@lru_cache(maxsize=32)
def _clocks(schedule: Schedule) -> Sequence[int]:
    """Its times of day."""
    if schedule.window and schedule.every:
        start, end = schedule.window
        return range(start, min(end + 1, start + DAY), schedule.every)
    return schedule.clocks or [
        ((hour * 60 + minute) * 60 + second) * SECOND
        for hour in schedule.hours
        for minute in schedule.minutes
        for second in schedule.seconds
    ]


def _by_the_clock(schedule: Schedule, zone: str, base: int | None, low: int, high: int) -> Iterator[_Batch]:
    """Go through stretches of time that each lie within one local day and have one offset."""
    clocks = _clocks(schedule)
    coming = days.matching(schedule, _day(low) - 2 * DAY, base)
    near: list[int] = []
    while low <= high:
        shift = wall.offset(low, zone)
        today = _day(low + shift)
        near = [day for day in near if day >= today - DAY]
        while not near or near[-1] <= today:
            near.append(next(coming, wall.END + 9 * DAY))
        if near[0] > today + 2 * DAY:
            low = near[0] - DAY
            continue
        stop = today + DAY - shift
        if wall.offset(stop - 1, zone) != shift:
            stop = wall.change(low, stop - 1, zone)
        fresh = low + shift if schedule.wild else wall.reached(low - 1, zone) + 1
        if fresh < low + shift:
            # The clocks have just jumped. All the times that they jumped over fire now, as one.
            if any(any(_within(day, clocks, fresh, low + shift)) for day in near):
                yield low, (0,)
            fresh = low + shift + 1
        if today in near:
            yield from _within(today - shift, clocks, fresh - shift, min(stop - 1, high))
        low = stop
