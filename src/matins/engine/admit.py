"""Which items start now. All of this happens inside a transaction."""

from collections.abc import Iterator
from functools import partial

from matins import clock
from matins.engine import backlog, detach, faults, transitions
from matins.model import admission
from matins.model.admission import Delay, Drop, Go, Spending
from matins.model.item import MOST_PILED_UP, Item
from matins.model.job import Job
from matins.model.run import Cause, Run, Start, new_id
from matins.store import Store, items, jobs, pending, runs, settings
lazy from matins.engine import claim, close, intake, obstacles, planning, upgrade
lazy from matins.notify import alerts
lazy from matins.store import accounts, intakes

_MOST_LAUNCHES = 6
_TREE_ALERT_AFTER = clock.HOUR
_IN_LINE = Delay("place", "all the parallel places are taken")


def all_due(store: Store, now: int) -> None:
    """Those that need only a place come first, oldest first."""
    if pending.has_format_1(store):
        upgrade.adopt(store)
    position = 0
    while (item := items.next_for_a_place(store, position)) and _has_place(store):
        position = item.position or 0
        look_at(store, item, now)
    for item in each_due(store, now):
        look_at(store, item, now)


def each_due(store: Store, now: int) -> Iterator[Item]:
    """Once each, as it stands when its turn comes, and also those that become due meanwhile."""
    seen: set[int] = set()
    while unseen := [position for position in items.due(store, now) if position not in seen]:
        for position in unseen:
            seen.add(position)
            if (item := items.at(store, position)) and item.state in ("owed", "starting"):
                yield item


def look_at(store: Store, item: Item, now: int) -> None:
    """If that fails, the item has failed, and nothing else."""
    if error := faults.contained(
        store, partial(_launch_again if item.state == "starting" else _consider, store, item, now)
    ):
        run = (runs.get(store, item.run_id) or item.as_run()).failed("start", error)
        if faults.contained(store, lambda: close.close(store, run, now, item, final=True)):
            transitions.end(store, item, "fail", run, now)
            alerts.job_broken(store, item.job_key, error, now)


def check(
    store: Store, job: Job, item: Item, spending: Spending, tree_user: str | None, now: int
) -> Go | None:
    """How an item may start. If it may not, that has been stored."""
    found = obstacles.of(store, job, item)._replace(spending=spending, tree_used_by=tree_user)
    taken = intakes.get(store, job.key) if item.kind == "input" else None
    found = found._replace(
        full_until=intake.full_until(store, job, item, now),
        never_enabled=taken is not None and job.started is None and not taken.was_enabled,
        backlog_busy=backlog.is_busy(store, job),
    )
    verdict = admission.check(job, item, found, now)
    if isinstance(verdict, Drop):
        cause = Cause(budget=spending.budget if verdict.reason == "budget" else None)
        close.drop(store, job, item, verdict.reason, verdict.message, now, cause)
    elif isinstance(verdict, Delay):
        _delay(store, job, item, verdict, spending, now)
    else:
        return verdict
    planning.end_if_over(store, job.key, now)
    return None


def admitted(store: Store, job: Job, item: Item, go: Go, now: int) -> Item:
    """As its run is to take it: on the right account, and with the items that go along."""
    intake.count_start(store, job, item, now)
    if item.wait in ("hold", "reserve"):
        item = item._replace(allowance_from=now)
    if not item.asked and item.fallback != (go == "fall back"):
        # A session belongs to the account that it began on.
        item = item._replace(fallback=not item.fallback).afresh()
    if item.continuation or item.delivers:
        return item._replace(trigger="resume") if item.resumes else item
    if not item.gated:
        unchanged = items.waiting_for(store, job.key, "unchanged")
        for earlier in (
            each for each in reversed(unchanged) if each.folder == item.folder and each.id != item.id
        ):
            item = item._replace(data=(*earlier.data, *item.data), gate_passed=True)
            transitions.move(store, earlier, "merge")
    return _with_later_answers(store, job, item) if item.kind == "after" and not item.asked else item


def launch(store: Store, item: Item, run: Run, now: int) -> Run:
    """Store the run. Its runner starts once that is safely on disk."""
    item = item._replace(launches=1, not_before=now + 2 * clock.SECOND)
    store.after_commit(lambda: detach.start(store, "runner", run.id))
    return transitions.begin(store, item, run, "start", now)[1]


def _consider(store: Store, item: Item, now: int) -> None:
    job = backlog.in_force(store, jobs.by_key(store, item.job_key))
    if item.is_look(job):
        if check(store, job, item, Spending(), None, now):
            launch(store, item, item.as_run()._replace(spec_id=job.spec_id, start=Start(looks=True)), now)
        return
    session_until = obstacles.session_wait(store, job, now)
    # An open session has its own login, and whoever takes the message there checks the budgets.
    spending = Spending() if session_until else obstacles.spending(store, job, now)
    tree = None if session_until else obstacles.tree(store, job, item.folder)
    go = check(store, job, item, spending, tree and obstacles.tree_user(store, tree), now)
    if go is None:
        return
    if session_until:
        _delay(
            store, job, item, Delay("session", "its session cannot take it yet", session_until), spending, now
        )
    elif not (item.asked or _has_place(store)):
        _delay(store, job, item, _IN_LINE, spending, now)
    else:
        probe = spending.hold if go == "probe" else None
        if probe:
            accounts.put_hold(store, probe._replace(probe_at=now + clock.HOUR))
        item = admitted(store, job, item, go, now)
        start = Start(item.fallback, probe=probe and probe.account, tree=tree, backlog=backlog.is_in(job))
        launch(store, item, item.as_run()._replace(spec_id=job.spec_id, start=start), now)


def _has_place(store: Store) -> bool:
    return runs.places_taken(store) < int(settings.text(store, "max-parallel"))


def _delay(store: Store, job: Job, item: Item, delay: Delay, spending: Spending, now: int) -> None:
    hold = spending.hold if delay.wait == "hold" else None
    if delay.wait == "window":
        item = backlog.mind_sleep(store, job, item, now)
    elif delay.wait == "per-day":
        intake.note_full(store, job, now)
    waiting = item._replace(
        wait=delay.wait, why=delay.message, not_before=delay.until, held_by=hold and hold.account
    )
    if item.asked and delay.wait in ("budget", "reserve"):
        waiting = waiting._replace(asked=False)
    if item.wait in ("hold", "reserve"):
        waiting = waiting._replace(allowance_from=now)
    if delay.wait != item.wait:
        waiting = waiting._replace(waiting_since=now, alerted=False)
    if delay.wait == "aside":
        if not items.has_aside(store, job.key):
            alerts.set_aside(store, job, waiting, now)
        transitions.move(store, waiting, "set aside")
        return
    if delay.wait == "tree" and not waiting.alerted and now - waiting.waiting_since >= _TREE_ALERT_AFTER:
        waiting = waiting._replace(alerted=True)
        alerts.kept_waiting(store, job, waiting, now)
    if _is_news(job, item, delay):
        run = item.as_run()._replace(id=new_id(now), slot=None, account=hold and hold.owner)
        cause = Cause(hold=hold.account, until=hold.until) if hold else Cause(budget=spending.budget)
        run = run._replace(cause=cause)
        claim.note_skip(store, job, run.skipped(admission.skipped_as(delay.wait), delay.message), now)
        waiting = waiting._replace(
            listed=False, trigger="catch-up" if item.trigger == "schedule" else item.trigger
        )
    if waiting != item:
        transitions.move(store, waiting, "wait")


def _is_news(job: Job, item: Item, delay: Delay) -> bool:
    """Should the log show a skip, though the item is still owed?"""
    if delay.wait == "budget":
        return (item.listed or item.wait != "budget") and not job.plan().schedule.is_one_shot
    return delay.wait in ("hold", "failing") and item.listed and item.kind not in ("input", "event")


def _with_later_answers(store: Store, job: Job, item: Item) -> Item:
    """An agent gets the answers that have piled up together. A script gets one at a time."""
    if obstacles.agent_of(store, job) == "shell":
        return item
    while (later := items.next_in_folder(store, job.key, item.folder, item.position or 0)) and (
        later.kind == "after"
        and not (later.continuation or later.delivers)
        and item.size + later.size <= MOST_PILED_UP
    ):
        item = item._replace(data=(*item.data, *later.data))
        transitions.move(store, later, "merge")
    return item


def _launch_again(store: Store, item: Item, now: int) -> None:
    """No runner took it up, so nothing of it has happened. Only one of those started ever will."""
    if item.launches >= _MOST_LAUNCHES:
        run = runs.get(store, item.run_id) or item.as_run()
        close.close(
            store, run.failed("start", f"its runner did not start; see {detach.log(store)}"), now, item
        )
        return
    later = now + (2 * clock.SECOND << item.launches)
    transitions.move(store, item._replace(launches=item.launches + 1, not_before=later), "launch again")
    store.after_commit(lambda: detach.start(store, "runner", item.run_id))
