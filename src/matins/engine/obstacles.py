"""Finding out what stands in an item's way, for `model.admission` to weigh."""

import os
from collections.abc import Mapping

from matins.clock import MINUTE
from matins.model import holds
from matins.model.admission import Obstacles, Spending
from matins.model.holds import Hold
from matins.model.item import Item
from matins.model.job import Job
from matins.store import Store, items, runs, settings
lazy from matins import sessions
lazy from matins.accounts import identity, ledger, readings
lazy from matins.errors import Failure
lazy from matins.execute import environment
lazy from matins.model import profiles
lazy from matins.store import accounts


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
        held = {hold.account: _in_turn(store, job, hold, now) for hold in ledger.standing(store, now)}
    names = _hold_names(store, job) if held or job.spec.reserve else []
    # Of several, the one that may be tried last. So a probe goes only when each of them allows it.
    hold = max(
        (held[name] for name in names if name in held),
        key=lambda each: (not each.may_probe(now), each.next_try),
        default=None,
    )
    fallback = False
    if hold and job.spec.fallback:
        spare = _hold_names(store, job, fallback=True)
        fallback = held.keys().isdisjoint(spare) and not readings.reserved(
            store, spare, job.spec.reserve, now
        )
    cap, reserved = ledger.spent_cap(store, job, now), readings.reserved(store, names, job.spec.reserve, now)
    return Spending(hold, fallback, cap and cap.name, str(cap or ""), reserved)


def session_wait(store: Store, job: Job, now: int) -> int | None:
    """When to look again, if the job runs in a session that cannot be entered now."""
    if job.spec.deliver not in ("origin", "live"):
        return None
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


def _in_turn(store: Store, job: Job, hold: Hold, now: int) -> Hold:
    """The hold as one job meets it. If the job whose turn it is cannot start, this one asks again soon."""
    if hold.may_probe(now) and accounts.is_anothers_turn(store, hold.account, job.id):
        return hold._replace(probe_at=now + MINUTE)
    return hold


def _hold_names(store: Store, job: Job, *, fallback: bool = False) -> list[str]:
    try:
        profile = profiles.resolve(job.spec, settings.defaults(store), fallback=fallback)
        account = identity.account(profile, environment.build(store, job, profile, ""))
    except Failure:
        return []  # Its runner will meet the same fault, and record it.
    return holds.names(account, profile.agent, profile.model)
