"""How late a slot may still run."""

from typing import Literal, NamedTuple

from matins.clock import DAY, MINUTE, NEVER, SECOND
from matins.model.item import Item
from matins.model.job import Job, Spec
from matins.schedule import durations, slots
lazy from matins.schedule.model import Plan


class Due(NamedTuple):
    """What becomes of the slots that have passed."""

    slot: int | None
    """The one to run."""
    trigger: Literal["schedule", "catch-up"]
    skipped: int
    """How many do not run. They start with the first that passed."""
    reason: Literal["paused", "missed", "once_missed"]
    next_at: int | None


def due(plan: Plan, spec: Spec, first: int, now: int, paused_until: int = 0) -> Due:
    """For the slots from `first` to now. At most the newest runs. A one-shot waits for the end of a pause."""
    count, newest, _ = slots.passed(plan, first, now)
    following, once = slots.next_slot(plan, now), plan.schedule.kind == "once"
    behind = now - newest
    late = behind >= MINUTE or (count > 1 and behind > 5 * SECOND)
    trigger: Literal["schedule", "catch-up"] = "catch-up" if late else "schedule"
    if newest < paused_until and not once:
        return Due(None, trigger, count, "paused", following)
    too_late = behind > _allowance(spec, last=following is None)
    if late and following is not None:
        too_late = too_late or (following - now) * 10 < following - newest
    if spec.deliver != "live" and (too_late or (late and not slots.in_window(plan, now))):
        return Due(None, trigger, count, "once_missed" if once else "missed", following)
    return Due(newest, trigger, count - 1, "paused" if first < paused_until else "missed", following)


def deadline(job: Job, item: Item, *, held: bool = False) -> int:
    """The last instant at which a bare slot may start after a delay. Any other item waits for good."""
    if item.kind != "slot" or item.has_data or job.spec.deliver == "live":
        return NEVER
    if job.plan().schedule.kind == "later":
        return NEVER
    if job.spec.late is not None:
        return (item.due_at or item.since) + _allowance(job.spec, last=False)
    if held:
        return NEVER
    return slots.next_slot(job.plan(), item.allowance_from) or item.allowance_from + DAY


def _allowance(spec: Spec, *, last: bool) -> int:
    if spec.late is not None:
        return durations.parse(spec.late) or MINUTE - 1
    return DAY if last else NEVER
