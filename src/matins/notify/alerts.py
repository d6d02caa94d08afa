"""What a finished run puts in the inbox, and whom it tells."""

from collections.abc import Sequence
lazy import hashlib

from matins import clock
from matins.model import holds
from matins.model.attempts import RETRY_AFTER
from matins.model.holds import Hold
from matins.model.item import Item
from matins.model.job import Job
from matins.model.message import Incident, Notice
from matins.model.run import Run
from matins.store import Store, jobs, messages, runs
lazy from matins.notify import inbox, outbox, wording
lazy from matins.store import accounts

REMIND_AFTER = clock.DAY


def run_closed(store: Store, job: Job, run: Run, now: int) -> None:
    """Call it inside the transaction that records a finished or skipped run."""
    _mind_overage(store, job, run, now)
    if run.reason == "reserve" and run.next:
        return  # It stopped as it was told to, and goes on after the reset.
    if run.status == "ok":
        _succeeded(store, job, run, now)
    elif run.reason == "once_missed":
        notice = wording.missed(run)
        inbox.file(store, "missed", f"missed {job.key}", notice, now, job, run)
        _tell(store, job, _audience(store, job, run), notice, now, run)
    elif run.reason == "budget" and run.cause.budget:
        _over_budget(store, job, run, now)
    elif hold := _hold_met(store, run):
        _held(store, job, run, hold, now)
    elif run.status == "failed":
        _failed(store, job, run, now)


def run_heard_of(store: Store, job: Job, run: Run, *, is_newest: bool) -> None:
    """A record that a queue made. It is filed and not sent, since a worker has sent it."""
    at = run.finished_at or run.created_at
    if run.status == "ok":
        messages.remove_entries(store, messages.unread_of_run(store, run.id))  # It was taken for lost.
        _file_success(store, job, run, at)
        if run.attempt > 1:
            inbox.withdraw(store, _trying(run))
        if is_newest:
            messages.mend(store, job.id, job.key, run.scope)
    elif run.reason == "once_missed":
        inbox.file(store, "missed", f"missed {job.key}", wording.missed(run), at, job, run)
    elif run.status == "failed" and not (run.reason == "reserve" and run.next):
        _file_failure(store, job, run, at)
        if not is_newest and (last := runs.last_record(store, job.id)) and last.status == "ok":
            messages.mend(store, job.id, job.key, run.scope)
    elif run.reason == "budget" and run.cause.budget:
        topic = f"budget {job.key} {run.cause.budget}"
        inbox.file(store, "budget", topic, wording.budget(run), at, job, run)


def needs_review(store: Store, job: Job, now: int) -> None:
    """Call it inside the transaction in which an agent's change leaves a job waiting for review."""
    notice, topic = wording.review(job), f"review {job.key}"
    # The job's own addresses and --notify-on may be the very change that awaits review, so neither counts.
    if not inbox.has_unread(store, topic):
        _tell(store, job, outbox.addresses(store), notice, now)
    inbox.file(store, "review", topic, notice, now, job)


def run_corrected(store: Store, job: Job, run: Run, now: int) -> None:
    """A run that was given up for lost has ended ok. Whoever heard of the loss hears of that."""
    inbox.withdraw(store, _trying(run))
    messages.mend(store, job.id, job.key, run.scope)
    _recovered(store, job, run, (), now)


def set_aside(store: Store, job: Job, item: Item, now: int) -> None:
    alert_once(store, job, f"aside {job.key}", wording.set_aside(item), now)


def kept_waiting(store: Store, job: Job, item: Item, now: int) -> None:
    alert_once(store, job, f"waiting {job.key}", wording.kept_waiting(item), now)


def resting(store: Store, job: Job, item: Item, until: int, now: int) -> None:
    alert_once(store, job, f"resting {job.key} {item.folder}", wording.resting(item, until), now)


def followers_missed(store: Store, job: Job, run: Run, error: str, now: int) -> None:
    alert_once(store, job, f"followers {job.key}", wording.followers_missed(run, error), now)


def job_broken(store: Store, job_key: int, error: str, now: int) -> None:
    """For a job that cannot even be read."""
    notice = wording.broken(jobs.name_of(store, job_key), error)
    inbox.file(store, "owed", f"broken {job_key}", notice, now)
    for address in outbox.addresses(store):
        outbox.queue(store, address, job_key, notice, None, now)


def policy(job: Job, run: Run) -> str:
    """The value of --notify-on that is in force for a run."""
    if job.spec.notify_on:
        return job.spec.notify_on
    if run.manual and not run.detached:
        return "never"
    # A prompt delivered inside an open session is answered there.
    return "failure" if _is_shell(job, run) or run.start.inside else "always"


def _succeeded(store: Store, job: Job, run: Run, now: int) -> None:
    _file_success(store, job, run, now)
    if run.trigger != "reply":
        if run.attempt > 1:
            inbox.withdraw(store, _trying(run))
        messages.mend(store, job.id, job.key, run.scope)
    if _is_rehearsal(job, run):
        return

    said = (run.final_text or "").strip()
    wanted = policy(job, run) == "always" or (policy(job, run) == "change" and _is_new(store, job, said))
    readers = _audience(store, job, run) if wanted and not run.is_silent else []
    _recovered(store, job, run, readers, now)


def _recovered(store: Store, job: Job, run: Run, readers: Sequence[str], now: int) -> None:
    ended = [] if run.trigger == "reply" else _end(store, _subject(job, run))
    for name in set(holds.over(run)) - accounts.holds(store).keys():
        ended += _end(store, f"account {name}")
        messages.mend_topic(store, f"account {name}")
    # Whoever heard of the trouble hears of its end, in the same message as the answer.
    alerted = {address: job_key for incident in ended for address, (_, job_key) in incident.told.items()}
    for address, job_key in alerted.items():
        known = [incident for incident in ended if address in incident.told]
        notice = wording.recovery(run, known, with_answer=address in readers)
        outbox.queue(store, address, job_key, notice, run, now)
    _tell(
        store, job, [address for address in readers if address not in alerted], wording.answer(run), now, run
    )


def _failed(store: Store, job: Job, run: Run, now: int) -> None:
    _file_failure(store, job, run, now)
    if run.trigger == "reply":
        _tell(store, job, _audience(store, job, run), wording.failure(run), now, run)
    if run.trigger == "reply" or _is_rehearsal(job, run):
        return
    # A newer slot may join an item before each retry, and then no failure would ever be final.
    overtaken = run.attempt == 1 and bool(messages.incidents(store, _subject(job, run)))
    incident = _meet(store, _subject(job, run), run.reason or "agent", job, now)
    if (
        overtaken
        or not run.next
        or run.reason == "source"
        or (run.met_outage and run.attempt > len(RETRY_AFTER))
    ):
        incident = _alert(store, job, run, incident, wording.failure(run, incident), now, remind=True)
    messages.put_incident(store, incident)


def _hold_met(store: Store, run: Run) -> Hold | None:
    met = run.closed_account or (run.status, run.reason) == ("skipped", "quota")
    return accounts.holds(store).get(run.hold_name) if met and not run.start.inside else None


def _held(store: Store, job: Job, run: Run, hold: Hold, now: int) -> None:
    if run.status == "failed" and (not run.next or _is_rehearsal(job, run)):
        _file_failure(store, job, run, now)
    if _is_rehearsal(job, run):
        return
    incident = _meet(store, f"account {hold.account}", hold.reason, job, now)
    if incident.runs == 1 or run.status == "failed":
        inbox.file(store, "hold", incident.subject, wording.hold(hold), now)
    # Skips under a hold whose end is known are no news. A fresh failure, or a hold with no end, is.
    remind = run.status == "failed" or hold.until is None
    incident = _alert(store, job, run, incident, wording.hold(hold), now, remind=remind)
    messages.put_incident(store, incident)


def _mind_overage(store: Store, job: Job, run: Run, now: int) -> None:
    """One alert for an account, until a run of it comes out of the plan again."""
    subject = f"overage {run.account}"
    if run.billing == "plan" and run.answered:
        _end(store, subject)
    elif run.billing == "overage":
        incident = _meet(store, subject, "overage", job, now)
        if incident.runs == 1:
            inbox.file(store, "budget", subject, wording.overage(run), now, job, run)
        messages.put_incident(
            store, _alert(store, job, run, incident, wording.overage(run), now, remind=False)
        )


def _over_budget(store: Store, job: Job, run: Run, now: int) -> None:
    if run.status == "failed":
        _file_failure(store, job, run, now)
    if _is_rehearsal(job, run):
        return
    incident = _meet(store, f"budget {run.cause.budget}", "budget", job, now)
    if incident.runs == 1:
        messages.forget_budgets(store, now - 32 * clock.DAY)
        inbox.file(store, "budget", incident.subject, wording.budget(run), now, job, run)
    incident = _alert(store, job, run, incident, wording.budget(run), now, remind=False)
    messages.put_incident(store, incident)


def alert_once(store: Store, job: Job, topic: str, notice: Notice, now: int) -> None:
    inbox.file(store, "owed", topic, notice, now, job)
    _tell(store, job, [] if job.spec.notify_on == "never" else outbox.addresses(store, job), notice, now)


def _subject(job: Job, run: Run) -> str:
    return f"job {job.key} {run.scope}".rstrip()


def _trying(run: Run) -> str:
    """The topic of an item's failures while it has attempts to come."""
    return f"trying {run.work.item_id}"


def _meet(store: Store, subject: str, kind: str, job: Job, now: int) -> Incident:
    known = (incident for incident in messages.incidents(store, subject) if incident.kind == kind)
    incident = next(known, Incident(subject, kind, job.key, now))
    return incident._replace(runs=incident.runs + 1)


def _alert(
    store: Store, job: Job, run: Run, incident: Incident, notice: Notice, now: int, *, remind: bool
) -> Incident:
    """Counted by address, since jobs that share a hold or a budget may report to different people."""
    told = incident.told
    owed = [
        address
        for address in _audience(store, job, run)
        if address not in told or (remind and _is_time_to_remind(told[address][0], now))
    ]
    _tell(store, job, owed, notice, now, run)
    return incident._replace(told={**told, **dict.fromkeys(owed, (now, job.key))})


def _is_time_to_remind(told_at: int, now: int) -> bool:
    # Without the margin, a daily job that fails a little sooner than yesterday would remind every other day.
    return abs(now - told_at) >= REMIND_AFTER - clock.HOUR - 5 * clock.MINUTE


def _end(store: Store, subject: str) -> list[Incident]:
    if ended := messages.incidents(store, subject):
        messages.end_incidents(store, subject)
    return ended


def _file_success(store: Store, job: Job, run: Run, now: int) -> None:
    proposal = run.worktree and run.worktree.diffstat and f"proposal {job.key} {run.worktree.branch}"
    if (run.final_text or "").strip() and not run.is_silent and not run.start.inside:
        keep = 1 if _is_shell(job, run) else inbox.ANSWERS_KEPT
        # Only the inbox lists a queue's proposals, so no later answer may take the place of one.
        topic = (run.remote.queue and proposal) or f"answer {job.key}"
        inbox.file(store, "answer", topic, wording.answer(run), now, job, run, keep=keep)
    elif proposal:
        inbox.file(store, "answer", proposal, wording.proposed(run), now, job, run)
    elif run.denied:
        inbox.file(store, "answer", f"refusal {job.key}", wording.refusal(run), now, job, run)
    elif run.notes or run.blocked:
        inbox.file(store, "answer", f"notes {job.key}", wording.noted(run), now, job, run)


def _file_failure(store: Store, job: Job, run: Run, now: int) -> None:
    """A reply that fails, or a run that is killed, says nothing of whether the job works."""
    kind = "incidental" if run.trigger == "reply" or run.reason == "killed" else "failure"
    topic = f"{kind} {job.key} {run.reason} {run.scope}".rstrip()
    if not run.next and run.attempt > 1:
        inbox.withdraw(store, _trying(run))
    inbox.file(store, "failure", _trying(run) if run.next else topic, wording.failure(run), now, job, run)


def _is_new(store: Store, job: Job, answer: str) -> bool:
    digest = hashlib.sha256(answer.encode(errors="replace")).hexdigest()
    return messages.swap_answer(store, job.key, digest) != digest


def _is_rehearsal(job: Job, run: Run) -> bool:
    """A silent manual run neither starts an incident nor ends one: nobody would hear of either."""
    return bool(run.manual) and policy(job, run) == "never"


def _is_shell(job: Job, run: Run) -> bool:
    return (run.agent or job.spec.agent) == "shell"


def _audience(store: Store, job: Job, run: Run) -> list[str]:
    return [] if policy(job, run) == "never" else outbox.addresses(store, job)


def _tell(
    store: Store, job: Job, addresses: Sequence[str], notice: Notice, now: int, run: Run | None = None
) -> None:
    for address in addresses:
        outbox.queue(store, address, job.key, notice, run, now)
