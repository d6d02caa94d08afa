"""Making items of the work that format 1 owed, as runs with an errand.

It is done whenever such a run is found, and not only by the migration. A runner of format 1 that is alive
closes its run in its own way, and a queue's workflow has such runs until its next step.
"""

from collections.abc import Mapping
from typing import Any

from matins.engine import transitions
from matins.model.item import Continuation, Data, Item, Kind
from matins.model.run import Run, Wait
from matins.store import Store, format1, items, pending, values
from matins.store.format1 import OldRun


def adopt(store: Store) -> None:
    """Inside a transaction."""
    if not pending.has_format_1(store):
        return
    values.put(store, "facts", "upgraded", None)
    for old in format1.unstarted(store):
        transitions.replace_format_1(store, old.run.id, as_item(old))


def item_of(store: Store, run: Run) -> Item:
    """The item of a stored run, which is made now if the run is of format 1."""
    if item := items.of_run(store, run.id):
        return item
    item = as_item(format1.get(store, run.id))._replace(state="running")
    return transitions.claim(store, item) or item


def as_item(old: OldRun) -> Item:
    run, errand = old.run, old.errand
    planned = str(run.status) == "planned"
    kind: Kind = "slot" if run.slot else "manual" if run.manual else "after"
    wait: Wait = "hold" if old.held_by else "retry" if planned else "due"
    passed = bool(errand.get("gated") or errand.get("owed")) and run.trigger != "reply"
    data = tuple(Data(source, text) for source, text in errand.get("data", ()))
    return Item(
        run.id,
        run.job_key,
        run.job_id,
        "reply" if run.trigger == "reply" else kind,
        run.slot or run.id,
        run.created_at,
        run.id,
        asked=bool(run.manual),
        listed=not planned,
        wait=wait,
        not_before=old.not_before if wait == "retry" else 0,
        held_by=old.held_by,
        trigger=run.trigger,
        attempt=run.attempt,
        due_at=run.due_at,
        agent=run.agent,
        allowance_from=errand.get("blocked_at") or (run.created_at if planned else run.due_at or 0),
        data=data,
        gated=bool(errand.get("gated")),
        gate_passed=passed,
        seen=errand.get("seen"),
        continuation=_continuation(run, errand),
        workspace=errand.get("workspace"),
        fallback=bool(errand.get("fallback")),
        retried=errand.get("retried", 0),
    )


def _continuation(run: Run, errand: Mapping[str, Any]) -> Continuation | None:
    if "session" not in errand:
        return None
    data = tuple(Data(*each) for each in errand.get("with_prompt", ()))
    if run.trigger == "reply":
        return Continuation("reply", errand["session"], errand["prompt"])
    return Continuation("check" if data else "resume", errand["session"], errand["prompt"], data)
