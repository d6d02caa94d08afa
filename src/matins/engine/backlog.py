"""The jobs of `matins later`. Each owes one item from when it is enabled."""

from matins.model.job import Job
from matins.store import Store, settings, values
lazy from matins.engine import alerts
lazy from matins.model.item import Item
lazy from matins.store import runs


def is_in(job: Job) -> bool:
    return job.plan().schedule.kind == "later"


def in_force(store: Store, job: Job) -> Job:
    """With the backlog's window and reserve, where the job is in it and has none of its own."""
    if not is_in(job):
        return job
    window = job.spec.window or settings.text(store, "later-window")
    reserve = job.spec.reserve or settings.text(store, "later-reserve")
    is_unreserved = job.spec.agent == "shell"
    return job._replace(spec=job.spec._replace(window=window, reserve=None if is_unreserved else reserve))


def is_busy(store: Store, job: Job) -> bool:
    return is_in(job) and any(run.start.backlog for run in runs.running(store))


def mind_sleep(store: Store, job: Job, item: Item, now: int) -> Item:
    """For an item that finds its window closed. If it waited for an opening that has passed, nothing looked."""
    if not (is_in(job) and item.wait == "window" and 0 < item.not_before <= now) or item.alerted:
        return item
    if values.get(store, "facts", "slept_through") != str(item.not_before):
        values.put(store, "facts", "slept_through", str(item.not_before))
        alerts.slept_through(store, job, now)
    return item._replace(alerted=True)
