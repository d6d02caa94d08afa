"""Finding out what stands in an item's way, for `model.admission` to weigh."""

import os
from collections.abc import Mapping

from matins.accounts import ledger
from matins.errors import Failure
from matins.model import profiles
from matins.model.admission import Obstacles, Spending
from matins.model.holds import Hold
from matins.model.item import Item
from matins.model.job import Job
from matins.store import Store, items, runs, settings


def of(store: Store, job: Job, item: Item) -> Obstacles:
    """Those that lie in the job's own state."""
    first = items.next_in_folder(store, job.key, item.folder)
    return Obstacles(
        paused_until=settings.paused_until(store, job),
        behind=first is not None and (first.position or 0) < (item.position or 0),
        busy=any(other.job_key == job.key for other in runs.running(store, job.id)),
        failing_until=items.streak(store, job.key, item.folder).rest_until,
    )


def agent_of(store: Store, job: Job) -> str | None:
    return job.spec.agent or profiles.in_force(job, settings.defaults(store)).agent


def spending(store: Store, job: Job, now: int, held: Mapping[str, Hold] | None = None) -> Spending:
    """Under the holds given, or else under this machine's."""
    if agent_of(store, job) == "shell":
        return Spending()
    if held is None:
        held = {hold.account: hold for hold in ledger.standing(store, now)}
    hold, cap = _hold_on(store, job, held), ledger.spent_cap(store, job, now)
    fallback = bool(hold and job.spec.fallback and not _hold_on(store, job, held, fallback=True))
    return Spending(hold, fallback, cap and cap.name, str(cap or ""))


def session_wait(store: Store, job: Job, now: int) -> int | None:
    """When to look again, if the job runs in a session that cannot be entered now."""
    if job.spec.deliver not in ("origin", "live"):
        return None
    from matins import sessions
    from matins.execute import environment

    own = profiles.resolve(job.spec, settings.defaults(store)).env
    return sessions.wait_until(store, job, {**os.environ, **environment.captured(job), **own}, now)


def tree(store: Store, job: Job, folder: str = "") -> str | None:
    """The git working tree that a headless agent of this job may write in."""
    if job.spec.worktree or job.spec.deliver == "live" or agent_of(store, job) == "shell":
        return None
    if profiles.in_force(job, settings.defaults(store)).access == "read":
        return None
    folder = os.path.realpath(folder or job.spec.cwd)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def tree_user(store: Store, path: str) -> str | None:
    return next((run.job_id for run in runs.running(store) if run.start.tree == path), None)


def _hold_on(store: Store, job: Job, held: Mapping[str, Hold], *, fallback: bool = False) -> Hold | None:
    if not held:
        return None
    from matins.accounts import identity
    from matins.execute import environment

    try:
        profile = profiles.resolve(job.spec, settings.defaults(store), fallback=fallback)
        return held.get(identity.account(profile, environment.build(store, job, profile, "")) or "")
    except Failure:
        return None  # Its runner will meet the same fault, and record it.
