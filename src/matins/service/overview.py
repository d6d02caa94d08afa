"""The state of things at a glance. No question here costs more as the runs add up."""

from typing import Any, NamedTuple

from matins import clock, plain
from matins.model.job import Job
from matins.model.run import OPEN, Run
from matins.model.run import as_json as run_json
from matins.notify import heartbeat, inbox, outbox, wording
from matins.service.health import health
from matins.store import Store, accounts, jobs, messages, runs, settings

ROWS = 5
_LOOK_BACK = 100


class Concern(NamedTuple):
    kind: str
    """timer, paused, hold, review, failing, unread, unsent or heartbeat."""
    text: str
    command: str
    """What to type to learn more or put it right."""


class Overview(NamedTuple):
    concerns: list[Concern]
    running: list[Run]
    ran: list[Run]
    """One for each job, so that a frequent job does not crowd out the rest. Newest last."""
    coming: list[tuple[Job, bool]]
    """With whether that slot is paused."""
    job_counts: dict[str, int]
    unread: inbox.Unread


def overview(store: Store, now: int) -> Overview:
    running = runs.running_anywhere(store)
    latest = {run.job_id: run for run in runs.history(store, limit=_LOOK_BACK) if run.status not in OPEN}
    ran = sorted(latest.values(), key=lambda run: run.position)[-ROWS:]
    coming = [
        (job, settings.paused_until(store, job) > (job.next_at or 0)) for job in jobs.soonest(store, ROWS)
    ]
    return Overview(concerns(store, now), running, ran, coming, jobs.count(store), inbox.unread(store))


def concerns(store: Store, now: int) -> list[Concern]:
    """What needs a person. Trouble that goes on stays here after its entry in the inbox is read."""
    found = []
    if problem := health(store, now).problem:
        found.append(Concern("timer", problem, "matins doctor"))
    if (until := settings.all_paused_until(store)) > now:
        end = f" until {wording.when(until)}" if until < clock.NEVER else ""
        found.append(Concern("paused", f"all jobs are paused{end}", "matins resume"))
    for hold in accounts.holds(store).values():
        if hold.stands(now):
            end = f" until {wording.when(hold.until)}" if hold.until else ""
            found.append(Concern("hold", f"{hold.account} is on hold{end}: {hold.reason}", "matins holds"))
    review = [
        Concern("review", f"{name} waits for your review: {why}", f"matins get {name}")
        for name, why in messages.in_review(store, ROWS + 1)
    ]
    found += _few(review, "more jobs wait for review", "matins list")
    found += _few(_failing(store), "more jobs are failing", "matins log --failed")
    found += _few(_unread(store, found), "more is unread", "matins inbox")
    for late in outbox.backlog(store):
        if late.error:
            text = f"{wording.count(late.messages, 'message')} not yet sent to {late.address}: {late.error}"
            found.append(Concern("unsent", text, "matins notify"))
    if problem := heartbeat.problem(store):
        found.append(Concern("heartbeat", problem, "matins notify test"))
    return [concern._replace(text=plain.line(concern.text, 300)) for concern in found]


def as_json(seen: Overview, home: str) -> dict[str, Any]:
    return {
        "attention": [concern._asdict() for concern in seen.concerns],
        "running": [run_json(run, home) for run in seen.running],
        "ran": [run_json(run, home) for run in seen.ran],
        "next": [
            {"jobId": job.id, "at": clock.iso(job.next_at), "paused": paused} for job, paused in seen.coming
        ],
        "jobs": seen.job_counts,
        "unread": seen.unread.total,
    }


def _failing(store: Store) -> list[Concern]:
    found = []
    for entry in messages.failing(store, ROWS + 1):
        if run := runs.get(store, entry.run_id or ""):
            where = f" in {entry.folder}" if entry.folder else ""
            cause = run.error or run.final_text or "no cause was given"
            text = f"{run.job_id} is failing{where} ({run.reason}): {cause}"
            found.append(Concern("failing", text, _show(run.job_id)))
    return found


def _unread(store: Store, named: list[Concern]) -> list[Concern]:
    """The trouble in the inbox that is not named already."""
    commands = {concern.command for concern in named}
    found = []
    for entry in inbox.entries(store, limit=len(named) + ROWS + 1):
        same = {"failure": _show(entry.job_id or ""), "hold": "matins holds"}.get(entry.kind)
        if entry.attention and entry.kind != "review" and same not in commands:
            times = f", {entry.repeats:,} times" if entry.repeats > 1 else ""
            found.append(
                Concern("unread", f"{entry.title} ({wording.when(entry.at)}{times})", "matins inbox")
            )
    return found


def _show(name: str) -> str:
    return f"matins show {name}"


def _few(found: list[Concern], more: str, command: str) -> list[Concern]:
    return found if len(found) <= ROWS else [*found[:ROWS], Concern(found[0].kind, more, command)]
