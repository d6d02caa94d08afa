"""The stored side of accounts: what runs have spent, and which accounts they have found closed."""

import os
lazy from contextlib import suppress
lazy from datetime import datetime

from matins import clock
from matins.store import Store
lazy from matins.errors import BadInput
lazy from matins.model import budgets, holds
lazy from matins.model.budgets import Cap
lazy from matins.model.job import Job
lazy from matins.model.run import Run
lazy from matins.schedule import zones
lazy from matins.store import accounts, items, jobs, runs, values


def day(now: int, job: Job | None = None) -> str:
    """A timer does not see the shell's TZ, and must count a job's spending to the same day as the shell does."""
    if job and job.context.get("TZ") and not os.environ.get("TZ"):
        with suppress(BadInput):  # A job with a zone of its own may have been made under any TZ.
            return str(datetime.fromtimestamp(now // 1000, zones.get(clock.zone(job.context["TZ"]))).date())
    return clock.local(now, "%Y-%m-%d")


def caps(store: Store, job: Job, now: int) -> list[Cap]:
    return budgets.caps(job.id, job.spec, values.every(store, "settings"), day(now, job))


def left(store: Store, cap: Cap) -> float:
    return cap.budget.left(accounts.spent(store, cap.who, cap.period))


def spent_cap(store: Store, job: Job, now: int) -> Cap | None:
    return next((cap for cap in caps(store, job, now) if left(store, cap) <= 0), None)


def book(store: Store, run: Run, now: int) -> None:
    """Add to the running totals what a run has spent since it was last stored. Call it before storing it."""
    before = runs.get(store, run.id) or run
    tokens = (run.tokens or 0) - (before.tokens or 0)
    cost = None if run.cost is None else run.cost - (before.cost or 0)
    if tokens or cost:
        accounts.add_spend(store, run.job_id, day(now, jobs.by_key(store, run.job_key)), tokens, cost)


def learn(store: Store, run: Run, now: int) -> Run:
    """Begin a hold on a finished run's account or model, or lift those that it got past."""
    if not run.account or run.start.inside:
        return run
    held = accounts.holds(store)
    if run.closed_account:
        hold = held[run.hold_name] = holds.begin(held.get(run.hold_name), run, now)
        accounts.put_hold(store, hold)
        run = run._replace(cause=run.cause._replace(until=hold.until))
    served = run.answered and (run.status == "ok" or run.reason in ("reported", "check", "denied", "reserve"))
    for name in held.keys() & holds.over(run):
        if served and holds.is_lifted_by(held[name], run.started_at or now, now):
            lift(store, name)
        else:
            accounts.add_turn(store, name, run.job_id)
    return run


def pass_probe_on(store: Store, run: Run, now: int) -> None:
    """A probe has ended. One that never reached its agent has learnt nothing, so another may go at once."""
    hold = accounts.holds(store).get(run.start.probe or "")
    if hold and run.reason in ("gate", "start"):
        accounts.put_hold(store, hold._replace(probe_at=min(hold.probe_at, now)))
    if hold:
        items.look_again(store, "hold", account=hold.account)


def standing(store: Store, now: int) -> list[holds.Hold]:
    return [hold for hold in accounts.holds(store).values() if hold.stands(now)]


def lift(store: Store, account: str) -> None:
    accounts.remove_hold(store, account)
    items.look_again(store, "hold", account=account)
