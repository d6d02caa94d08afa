"""Keeping the quota readings that runs report, and holding a job's reserve against them."""

from collections.abc import Sequence

from matins.model.run import Run
from matins.store import Store, accounts, items
lazy from matins.model import holds, quota
lazy from matins.model.quota import Reading, Reserved


def keep(store: Store, run: Run, readings: Sequence[Reading], now: int) -> None:
    """Store those that a run's agent has reported."""
    if not (run.account and readings):
        return
    own = holds.own_model(run.agent, run.start.asked_model)
    with store.write():
        # One model's window is reported only while it binds, so one that is left out no longer does.
        for model in holds.models(run.agent, run.start.asked_model):
            accounts.remove_readings(store, run.account, model, before=max(each.at for each in readings))
        for each in readings:
            model = own if _binds_under_another_name(run, each) else each.model
            accounts.put_reading(store, each._replace(account=run.account, model=model), now)
        items.look_again(store, "reserve")


def reserved(store: Store, names: Sequence[str], reserve: str | None, now: int) -> Reserved | None:
    """For a job whose account and model have those `holds.names`."""
    if not reserve:
        return None
    return quota.reserved(
        (each for each in accounts.readings(store, now) if each.name in names), reserve, now
    )


def reason_to_stop(store: Store, run: Run, reserve: str | None, now: int) -> str | None:
    """The reserve is the person's, so a run that they asked for may use it. None goes on to paid overage."""
    found = reserved(store, holds.over(run), reserve, now)
    return found.why if found and (found.is_spent or not run.manual) else None


def _binds_under_another_name(run: Run, reading: Reading) -> bool:
    """The job names its model by an alias, or not at all, or a subagent of it used another."""
    if not reading.model or reading.model in holds.models(run.agent, run.start.asked_model):
        return False
    return reading.model in holds.models(run.agent, run.model) or run.billing == "overage"
