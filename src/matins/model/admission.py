"""Whether an item may start. One machine and the fleet share this."""

from typing import Literal, NamedTuple

from matins.clock import DAY, MINUTE, NEVER, local
from matins.model.holds import Hold
from matins.model.item import Item
from matins.model.job import Job
from matins.model.quota import Reserved
from matins.model.run import Reason, Wait
lazy from matins.model import lateness
lazy from matins.schedule import window

SET_ASIDE_AFTER = 7 * DAY

# Time spent on these counts against a slot's allowance. Waiting in line does not.
_DELAYS: tuple[Wait, ...] = (
    "network",
    "hold",
    "reserve",
    "budget",
    "paused",
    "disabled",
    "window",
    "failing",
)
_SKIPPED_AS: dict[Wait, Reason] = {
    "hold": "quota",
    "reserve": "reserve",
    "budget": "budget",
    "paused": "paused",
    "disabled": "paused",
    "window": "window",
    "failing": "failing",
    "network": "missed",
}


class Spending(NamedTuple):
    """How a job's account and budgets stand. On a queue, a worker says how."""

    hold: Hold | None = None
    """On the job's account, and standing."""
    fallback: bool = False
    """The job's fallback profile has an account that is not held."""
    budget: str | None = None
    """The name of one that is spent."""
    budget_in_words: str = ""
    reserved: Reserved | None = None


class Obstacles(NamedTuple):
    paused_until: int = 0
    behind: bool = False
    """An earlier item of the same job and folder is owed."""
    busy: bool = False
    """A run of the same job is going."""
    failing_until: int = 0
    spending: Spending = Spending()
    full_until: int = 0
    """The job has started its day's worth of events and inputs."""
    never_enabled: bool = False
    backlog_busy: bool = False
    """This is a `later` job, and another's run is going."""
    tree_used_by: str | None = None
    """The job whose run may be writing in the same git working tree."""


class Delay(NamedTuple):
    wait: Wait
    message: str
    until: int = 0
    """When to look again. With 0, at each tick and at the end of each run."""


class Drop(NamedTuple):
    reason: Reason
    message: str


type Go = Literal["start", "fall back", "probe"]


def check(job: Job, item: Item, found: Obstacles, now: int) -> Go | Delay | Drop:
    """Leaving aside the parallel cap, and whether a session is free."""
    if item.asked:
        return _asked(job, item, found, now)
    go, delay = _first_obstacle(job, item, found, now)
    is_once = job.plan().schedule.is_one_shot
    if item.is_look(job) and not (delay and delay.wait in ("disabled", "paused")):
        # Looking costs nothing, and what is not seen now may be gone by the end of a hold or a window.
        return Delay("overlap", "a run of this job is still going") if found.busy else "start"
    if delay and item.is_bare and not is_once and _skips(item, delay):
        return Drop(skipped_as(delay.wait), delay.message)
    deadline = NEVER
    waits = (item.wait, delay.wait if delay else item.wait)
    if any(wait in _DELAYS or (is_once and wait == "overlap") for wait in waits):
        deadline = lateness.deadline(job, item, held="hold" in waits or "reserve" in waits)
    if now > deadline:
        why = f"it could not start in time: {delay.message if delay else item.why}"
        return Drop("once_missed" if is_once else "paused" if "paused" in waits else "missed", why)
    if now > set_aside_at(job, item):
        return Delay("aside", f"it was owed for over 7 days: {delay.message if delay else item.why}", NEVER)
    if delay is None:
        return go
    if delay.wait in ("turn", "disabled"):
        return delay
    return delay._replace(until=min(delay.until, deadline + 1, set_aside_at(job, item) + 1))


def set_aside_at(job: Job, item: Item) -> int:
    """A message for a session waits for as long as that is closed."""
    goes_stale = item.kind in ("slot", "input", "event") and job.spec.deliver != "live"
    goes_stale = goes_stale and not item.is_backlog and job.plan().schedule.kind != "later"
    return item.since + SET_ASIDE_AFTER if goes_stale and job.state != "disabled" else NEVER


def skipped_as(wait: Wait) -> Reason:
    """The reason in the record of a slot that was not run because of that wait."""
    return _SKIPPED_AS.get(wait, "overlap")


def _asked(job: Job, item: Item, found: Obstacles, now: int) -> Go | Delay | Drop:
    is_kept = item.outlasts_asking(job)
    if found.busy:
        why = "a run of this job is still going"
        return Drop("overlap", why) if item.listed and not is_kept else Delay("overlap", why)
    if found.spending.budget:
        why = f"{found.spending.budget_in_words} is spent"
        return Delay("budget", why, now + MINUTE) if is_kept else Drop("budget", why)
    if (reserved := found.spending.reserved) and reserved.is_spent:
        return Delay("reserve", reserved.why, reserved.until) if is_kept else Drop("reserve", reserved.why)
    return "start"


def _skips(item: Item, delay: Delay) -> bool:
    """For a bare slot of a job that has more to come.

    One that has been tried outlasts a pause, and a folder's waits for the other folders.
    """
    if delay.wait == "overlap":
        return item.listed and not item.folder
    return delay.wait in ("disabled", "budget", "failing") or (delay.wait == "paused" and item.listed)


def _first_obstacle(job: Job, item: Item, found: Obstacles, now: int) -> tuple[Go, Delay | None]:
    go: Go = "start"
    hold, reserved = found.spending.hold, found.spending.reserved
    is_a_trial = item.kind == "input" and job.state == "disabled" and found.never_enabled and not job.review
    if job.state not in ("enabled", "done") and not is_a_trial:
        return go, Delay("disabled", f"the job was {job.state}", NEVER)
    if found.paused_until > now:
        return go, Delay("paused", "the job is paused", found.paused_until)
    if found.behind:
        return go, Delay("turn", "an earlier item of this job comes first", NEVER)
    if found.busy:
        return go, Delay("overlap", "a run of this job is still going")
    if (opens := _window_opens(job, item, now)) > now:
        return go, Delay("window", f"the job's window is closed until {local(opens)}", opens)
    if found.full_until > now:
        return go, Delay(
            "per-day", "the job has started as many events as --per-day allows", found.full_until
        )
    if found.failing_until > now and not item.counted:
        why = f"the job keeps failing at a cost, so it rests until {local(found.failing_until)} or an edit"
        return go, Delay("failing", why, found.failing_until)
    if hold and hold.may_probe(now) and not reserved:
        go = "probe"
    elif hold and found.spending.fallback and not item.resumes:
        go = "fall back"
    elif reserved:
        return go, Delay("reserve", reserved.why, reserved.until)
    elif hold:
        return go, Delay("hold", str(hold), hold.next_try)
    if found.spending.budget:
        return go, Delay("budget", f"{found.spending.budget_in_words} is spent", now + MINUTE)
    if found.backlog_busy:
        return go, Delay("backlog", "an earlier job of the backlog is running")
    if found.tree_used_by:
        return go, Delay("tree", f"a run of {found.tree_used_by} is using the same git working tree")
    return go, None


def _window_opens(job: Job, item: Item, now: int) -> int:
    if item.trigger == "input":  # Someone asked for it.
        return now
    if job.spec.window:
        return window.opens(job.spec.window, job.plan().schedule.zone or job.zone, now)
    is_on_time = item.trigger == "schedule" and now - (item.due_at or 0) < MINUTE
    return now if is_on_time else window.schedule_opens(job.plan(), now)
