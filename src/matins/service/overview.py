"""All that has happened since the person last looked, and what waits for them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

from matins import clock, plain
from matins.errors import Failure
from matins.model.budgets import ALL_JOBS, Spent
from matins.model.job import Job
from matins.model.message import Entry
from matins.model.quota import Reading
from matins.model.run import Run, Wait
from matins.model.run import as_json as run_json
from matins.notify import heartbeat, inbox, outbox, wording
from matins.service import backend, report
from matins.service.health import health
from matins.store import Store, accounts, jobs, messages, proposals, runs, settings
from matins.store import overview as queries
from matins.store.overview import Mark, Owed, Ran
lazy from matins.model.proposal import Proposal

ROWS = 12
"""Of one kind. The rest are counted."""
SAME_LOOK = 10 * clock.MINUTE
"""An overview this soon after the last one counts from where that did, so that none is lost by looking twice."""
_COMING = 5
_REMEDIES: dict[Wait, str] = {
    "disabled": "matins enable {}",
    "backfill": "matins enable {} --backfill",
    "hold": "matins holds",
    "budget": "matins usage",
    "reserve": "matins usage",
    "failing": "matins show {}",
}
# The overview says how these stand now, which their entries in the inbox do not know.
_OF_OWED_ITEMS = ("aside ", "waiting ", "resting ")

type Kind = Literal[
    "store", "timer", "paused", "hold", "proposal", "review", "failing", "aside", "unread", "unsent", "heartbeat"
]  # fmt: skip


class Concern(NamedTuple):
    kind: Kind
    text: str
    command: str
    """What to type to learn more or put it right."""


class Overview(NamedTuple):
    since: Mark
    concerns: list[Concern]
    owed: list[Owed]
    running: list[Run]
    ran: list[Ran]
    latest: list[Run]
    """One for each of up to `ROWS` jobs, those with a failure before the rest. Newest last."""
    month: Spent
    quota: list[Reading]
    coming: list[tuple[Job, bool]]
    """With whether that slot is paused."""
    job_counts: dict[str, int]
    unread: inbox.Unread

    @property
    def spent(self) -> Spent:
        return Spent(sum(each.tokens for each in self.ran), sum(each.cost for each in self.ran))


def overview(store: Store, now: int) -> Overview:
    since = _since(store, now)
    running = [run for run in runs.running_anywhere(store) if not run.start.looks]
    ran = queries.ran(store, since)
    # A run's id begins with its time.
    told = sorted(
        (each for each in ran if each.ok or each.failed or each.skipped),
        key=lambda each: (each.failed > 0, each.ok > 0, each.run_id),
    )
    latest = [run for each in told[-ROWS:] if (run := runs.get(store, each.run_id))]
    coming = [
        (job, settings.paused_until(store, job) > (job.next_at or 0)) for job in jobs.soonest(store, _COMING)
    ]
    return Overview(
        since,
        concerns(store, now),
        queries.owed(store, "owed") + _owed_on_queues(store),
        running,
        ran,
        sorted(latest, key=lambda run: run.finished_at or 0),
        accounts.spent(store, ALL_JOBS, clock.local(now, "%Y-%m")),
        accounts.readings(store, now),
        coming,
        jobs.count(store),
        inbox.unread(store),
    )


def note_look(store: Store, seen: Overview, now: int) -> None:
    """A person has been shown that overview, which was made at `now`."""
    with store.write():
        queries.put_marks(store, seen.since, Mark(now, min([now, *(run.position for run in seen.running)])))


def concerns(store: Store, now: int) -> list[Concern]:
    """What needs a person. Trouble that goes on stays here after its entry in the inbox is read."""
    failing, review = messages.failing(store), messages.in_review(store)
    found = [
        *_of_the_machine(store, now),
        *_few(proposals.all_open(store), partial(_proposal, store), "more proposal", "matins review"),
        *_few(review, _review, "more job", "matins list", " to review"),
        *_few(failing, lambda entry: _failing(store, entry), "more failing job", "matins log --failed"),
        *_few(queries.owed(store, "aside"), _aside, "more job", "matins queue", " with work set aside"),
        *_few(_unread(store, failing), _entry, "more alert", "matins inbox"),
        *_of_sending(store),
    ]
    return [concern._replace(text=plain.line(concern.text, 300)) for concern in found]


def remedy(owed: Owed) -> str:
    return _REMEDIES.get(owed.wait, "matins queue {}").format(owed.job_id)


def as_json(seen: Overview, home: str) -> dict[str, Any]:
    owed = [
        {"jobId": name, "reason": wait, "count": count, "since": clock.iso(since), "message": why}
        for name, wait, count, since, why in seen.owed
    ]
    counts = [
        {"jobId": each.job_id, "ok": each.ok, "failed": each.failed, "skipped": each.skipped}
        for each in seen.ran
    ]
    return {
        "since": clock.iso(seen.since.at),
        "attention": [concern._asdict() for concern in seen.concerns],
        "owed": owed,
        "running": [run_json(run, home) for run in seen.running],
        "ran": [run_json(run, home) for run in seen.latest],
        "counts": counts,
        "spent": {"tokens": seen.spent.tokens, "costUsd": seen.spent.cost},
        "month": {"tokens": seen.month.tokens, "costUsd": seen.month.cost},
        "quota": [reading.as_json() for reading in seen.quota],
        "next": [
            {"jobId": job.id, "at": clock.iso(job.next_at), "paused": paused} for job, paused in seen.coming
        ],
        "jobs": seen.job_counts,
        "unread": seen.unread.total,
    }


def _since(store: Store, now: int) -> Mark:
    """A mark that lies ahead was made by a clock that has since gone back."""
    match queries.marks(store):
        case [since, shown] if shown.at <= now:
            return since if now - shown.at < SAME_LOOK else shown
    return Mark(now - clock.DAY, now - clock.DAY)


def _owed_on_queues(store: Store) -> list[Owed]:
    found: dict[tuple[str, Wait], Owed] = {}
    with suppress(Failure):  # The command has warned already that the server does not answer.
        for item in backend.owed_on_queues(store):
            first = found.get(key := (item.job_id, item.wait), Owed(*key, 0, item.since, item.why))
            found[key] = first._replace(items=first.items + 1)
    return list(found.values())


def _of_the_machine(store: Store, now: int) -> Iterator[Concern]:
    if trouble := report.store_trouble(store):
        yield Concern("store", trouble, "matins doctor")
    if problem := health(store, now).problem:
        yield Concern("timer", problem, "matins doctor")
    if (until := settings.all_paused_until(store)) > now:
        end = f" until {wording.when(until)}" if until < clock.NEVER else ""
        yield Concern("paused", f"all jobs are paused{end}", "matins resume")
    for hold in accounts.holds(store).values():
        if hold.stands(now):
            end = f" until {wording.when(hold.until)}" if hold.until else ""
            yield Concern("hold", f"{hold.account} is on hold{end}: {hold.reason}", "matins holds")


def _of_sending(store: Store) -> Iterator[Concern]:
    for late in outbox.backlog(store):
        if late.error:
            text = f"{plain.count(late.messages, 'message')} not yet sent to {late.address}: {late.error}"
            yield Concern("unsent", text, "matins notify")
    if problem := heartbeat.problem(store):
        yield Concern("heartbeat", problem, "matins notify test")


def _proposal(store: Store, proposal: Proposal) -> Concern:
    run = runs.get(store, proposal.run_id)
    text = f"{proposal.job_id}{_where(run)} has {proposal.in_worktree('').summary()}; on {proposal.branch}"
    return Concern("proposal", text, f"matins diff {proposal.id}")


def _where(run: Run | None) -> str:
    return f" in {plain.folder(run.work.folder)}" if run and run.work.folder else ""


def _review(job: tuple[str, str]) -> Concern:
    name, why = job
    return Concern("review", f"{name} waits for your review: {why}", f"matins get {name}")


def _failing(store: Store, entry: Entry) -> Concern:
    run = runs.get(store, entry.run_id or "")
    cause = f" ({run.reason}): {run.error or run.final_text or 'no cause was given'}" if run else ""
    which = f" --run-id {entry.run_id}" if entry.folder else ""
    return Concern(
        "failing", f"{entry.job_id} is failing{_where(run)}{cause}", f"matins show {entry.job_id}{which}"
    )


def _aside(owed: Owed) -> Concern:
    text = f"{owed.job_id} has {plain.count(owed.items, 'item')} set aside: {owed.why}"
    return Concern("aside", text, f"matins retry {owed.job_id}")


def _unread(store: Store, failing: list[Entry]) -> list[Entry]:
    """The trouble in the inbox that no other concern stands for."""
    named = {(entry.job_key, entry.folder) for entry in failing}
    return [
        entry
        for entry in messages.unread_trouble(store)
        if entry.kind not in ("review", "hold")
        and not entry.topic.startswith(_OF_OWED_ITEMS)
        and not (entry.kind == "failure" and (entry.job_key, entry.folder) in named)
    ]


def _entry(entry: Entry) -> Concern:
    times = f", {entry.repeats:,} times" if entry.repeats > 1 else ""
    return Concern("unread", f"{entry.title} ({wording.when(entry.at)}{times})", "matins inbox")


def _few[Thing](
    things: Sequence[Thing], word: Callable[[Thing], Concern], noun: str, command: str, after: str = ""
) -> list[Concern]:
    found = list(map(word, things[:ROWS]))
    if more := len(things[ROWS:]):
        found.append(Concern(found[0].kind, f"and {plain.count(more, noun)}{after}", command))
    return found
