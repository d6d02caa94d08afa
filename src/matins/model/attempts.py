"""What follows a failed attempt at an item, and what a job's failures may cost."""

from matins.clock import MINUTE, SECOND
from matins.model.item import Continuation, Data, Item
from matins.model.job import Job
from matins.model.run import Run, new_id
lazy from matins.model import budgets, lateness

RETRY_AFTER = (30 * SECOND, 2 * MINUTE, 10 * MINUTE)
OFFLINE_EVERY = 15 * MINUTE
_MEND = "The check that decides whether your work is done has failed. Mend what it reports."


def failed_at_a_cost(run: Run) -> bool:
    """A limit, a budget for all jobs and a person's `kill` are no faults of the work."""
    is_own_fault = run.reason != "killed" and not run.was_cut_off and not run.cause.budget
    return run.status == "failed" and bool(run.tokens or run.cost) and is_own_fault and run.trigger != "reply"


def following(item: Item, now: int) -> Item:
    """The item as its next attempt is to take it."""
    return item._replace(run_id=new_id(now), attempt=item.attempt + 1, trigger="retry", listed=False)


def sequel(job: Job, item: Item, run: Run, now: int) -> Item | None:
    """The item as it is owed after a failed run, if it still is. It has that run's spending."""
    if run.status != "failed" or run.reason == "killed" or run.start.inside or item.kind == "reply":
        return None
    if (run.met_outage or run.was_cut_off) and item.outlasts_asking(job):
        item = item._replace(asked=False)
    if not _is_wanted(job, item, run) or _has_spent_its_budget(job, item):
        return None
    item = following(item, now)._replace(waiting_since=now)
    if run.was_cut_off:
        return None if item.asked else _after_a_limit(item, run, now)
    if run.reason == "budget":
        return None
    retried, most = item.retried, job.spec.retries or 0
    item = item._replace(retried=retried + 1, why=f"attempt {run.attempt} failed: {run.reason}")
    by_default = not item.asked and job.spec.retries != 0
    if run.met_outage and by_default:
        due = now + (RETRY_AFTER[retried] if retried < len(RETRY_AFTER) else OFFLINE_EVERY)
        if retried < most:
            return item._replace(wait="retry", not_before=due)
        return item._replace(wait="network", not_before=due) if due <= lateness.deadline(job, item) else None
    if run.reason in ("gate", "pr") and by_default:
        most = max(most, len(RETRY_AFTER))
    if retried >= most:
        return None
    if run.cause.check_output is not None and run.session_id:
        output = [Data("the failed check", run.cause.check_output)]
        item = item._replace(continuation=Continuation("check", run.session_id, _MEND, output))
    at_once = item.asked or run.cause.check_output is not None
    due = now if at_once else now + RETRY_AFTER[min(retried, len(RETRY_AFTER) - 1)]
    return item._replace(wait="retry", not_before=due)


def joined(owed: Item, slot: Item) -> Item:
    """The slot that a job owes, once a newer one has joined it. The gate is asked again, for today's news."""
    item = slot._replace(id=owed.id, position=owed.position)
    if owed.wait == "tree":
        item = item._replace(wait="tree", waiting_since=owed.waiting_since, alerted=owed.alerted)
    if owed.resumes:
        item = item.with_findings(owed)._replace(continuation=owed.continuation, fallback=owed.fallback)
        return item._replace(since=owed.since, tokens=owed.tokens, cost=owed.cost)
    if owed.has_data and not owed.delivers:
        return item._replace(
            since=owed.since, data=owed.data, is_cut=owed.is_cut, gate_passed=owed.gate_passed
        )
    return item


def _is_wanted(job: Job, item: Item, run: Run) -> bool:
    if item.asked:
        return job.state != "deleted" and job.updated_at <= item.since
    if job.state == "disabled":  # It waits for `enable`.
        is_cut_off = run.was_cut_off and run.answered
        return not item.is_bare or is_cut_off or job.plan().schedule.is_one_shot
    return job.state != "deleted"


def _has_spent_its_budget(job: Job, item: Item) -> bool:
    if not job.spec.budget_run or not (item.tokens or item.cost):
        return False
    return budgets.parse(job.spec.budget_run).left(budgets.Spent(item.tokens, item.cost)) <= 0


def _after_a_limit(item: Item, run: Run, now: int) -> Item:
    if run.answered and run.session_id:
        item = item._replace(continuation=Continuation("resume", run.session_id, "proceed"))
    item = item._replace(trigger="resume" if item.resumes else "retry", not_before=now, why=run.error)
    return item._replace(wait="reserve" if run.reason == "reserve" else "hold")
