"""What each notice says."""

from collections.abc import Sequence
lazy import shlex

from matins import clock, plain
from matins.model.job import Job
from matins.model.message import Incident, Notice
from matins.model.run import Run
lazy from matins.model.holds import Hold
lazy from matins.model.item import Item
lazy from matins.model.worktree import Worktree


def answer(run: Run) -> Notice:
    return Notice("info", _name(run), _plain(run.final_text) or "It ended ok.", facts(run), _show(run))


def refusal(run: Run) -> Notice:
    return Notice("warning", f"{_name(run)} was refused a tool", facts(run), _see(run))


def noted(run: Run) -> Notice:
    return Notice("warning", f"{_name(run)} ended ok, with a note", facts(run), _see(run))


def proposed(run: Run) -> Notice:
    return Notice("info", f"{_name(run)} has a proposal", facts(run))


def failure(run: Run, incident: Incident | None = None) -> Notice:
    title = f"{_name(run)} {'is still failing' if incident and incident.told else 'failed'}: {run.reason}"
    so_far = ""
    if incident and incident.runs > 1:
        so_far = f"{incident.runs} failed runs since {when(incident.since)}."
    ending = _lines(facts(run), so_far, _see(run))
    return Notice("failure", title, _plain(run.error or run.final_text), ending, _show(run))


def recovery(run: Run, ended: Sequence[Incident], *, with_answer: bool) -> Notice:
    news = [
        f"It works again, after {plain.count(incident.runs, 'failed run')} ({incident.kind}) "
        f"since {when(incident.since)}."
        for incident in ended
        if incident.subject.startswith("job ")
    ]
    title = f"{_name(run)} recovered" if news else f"{_account(run)} is no longer on hold"
    if len(news) < len(ended):
        news.append(f"{run.job_id} ran on {_account(run)}, so its hold is over.")
    said = _plain(run.final_text) if with_answer else ""
    return Notice("success", title, _lines(*news) + (f"\n\n{said}" if said else ""), facts(run), _show(run))


def hold(held: Hold) -> Notice:
    end = 'Its jobs wait until its login or credit is mended; then run "matins holds clear".'
    if held.until is not None:
        end = f"Its jobs wait until {when(held.until)}."
    title = f"{plain.line(held.account, 80)} is on hold: {held.reason}"
    return Notice("warning", title, plain.line(held.message, 500), end)


def budget(run: Run) -> Notice:
    whose, _, period = str(run.cause.budget).rpartition(" ")
    body = f"{run.job_id}: {_plain(run.error) or run.outcome}"
    return Notice(
        "warning", plain.line(f"The budget of {whose} for {period} is spent"), body, "See: matins usage"
    )


def overage(run: Run) -> Notice:
    body = _lines(
        f"Its plan's quota is used up, so {run.job_id} ran on paid overage, and its next runs will too.",
        f"To keep the job off that: matins edit {run.job_id} --reserve 0%",
    )
    return Notice("warning", f"{_account(run)} is being billed", body)


def missed(run: Run) -> Notice:
    due = f"It was due {when(run.due_at)}, and did not run." if run.due_at else "It did not run."
    step = f"To run it now: matins retry {run.job_id}"
    return Notice("warning", f"{run.job_id} was missed", _lines(due, _plain(run.error)), step)


def review(job: Job) -> Notice:
    steps = f"Read it: matins get {job.id}\nAllow it: matins enable {job.id}"
    return Notice("warning", f"{job.id} waits for your review", plain.line(job.review or "", 500), steps)


def set_aside(item: Item) -> Notice:
    steps = f"Run it: matins retry {item.job_id}\nDrop it: matins queue {item.job_id} --drop"
    return Notice("warning", f"{item.job_id} has work set aside", plain.line(item.why or "", 500), steps)


def kept_waiting(item: Item) -> Notice:
    body = _lines(plain.line(item.why or "", 500), f"See: matins queue {item.job_id}")
    return Notice("warning", f"{item.job_id} has waited for an hour", body)


def resting(item: Item, until: int) -> Notice:
    where = f" in {plain.folder(item.folder)}" if item.folder else ""
    body = _lines(
        f"Three in a row have failed{where} at a cost. It rests until {when(until)}, and twice as long after "
        "each further failure, until a run succeeds or it is edited.",
        f"See: matins show {item.job_id}",
    )
    return Notice("warning", f"{item.job_id} is backing off", body)


def broken(name: str, error: str) -> Notice:
    return Notice(
        "failure", f"{name} cannot be scheduled", _lines(plain.line(error, 500), f"See: matins get {name}")
    )


def followers_missed(run: Run, error: str) -> Notice:
    title = f"the jobs after {run.job_id} did not get its answer"
    return Notice("failure", title, _lines(plain.line(error, 500), _see(run)))


def unsent(shown_address: str, lost: int, error: str) -> Notice:
    body = f"Gave up on {plain.count(lost, 'message')} after a day: {error}\nTry it: matins notify test"
    return Notice("failure", plain.line(f"Cannot notify {shown_address}"), body)


def late(notice: Notice, made_at: int) -> Notice:
    return notice._replace(ending=_lines(notice.ending, f"(Delayed: this is from {when(made_at)}.)"))


def when(instant: int) -> str:
    return clock.local(instant, "%a %Y-%m-%d %H:%M")


def ago(instant: int, now: int) -> str:
    return f"{plain.span(now - instant)} ago" if now - instant >= 10 * clock.SECOND else "just now"


def _name(run: Run) -> str:
    return f"{run.job_id} in {plain.folder(run.work.folder)}" if run.work.folder else run.job_id


def _account(run: Run) -> str:
    return plain.line(run.account or "", 80)


def _see(run: Run) -> str:
    return f"See: {_show(run)}"


def _show(run: Run) -> str:
    return f"matins show {run.job_id} --run-id {run.id}"


def facts(run: Run) -> str:
    """What a reader should know of a run beside its answer."""
    lines = [_refused(run), *(f"Note: {plain.line(note, 300)}" for note in run.notes)]
    if run.blocked:
        lines.append(f"The sandbox refused: {plain.line(', '.join(run.blocked))}")
    if (worktree := run.worktree) and (summary := worktree.summary()):
        lines.append(plain.line(f"It left {summary}", 400))
        if run.remote.worker:
            lines += _on_a_worker(worktree, run.remote.worker)
        elif worktree.proposal:
            lines.append(f"Read it: matins diff {worktree.proposal}")
    return _lines(*lines)


def _on_a_worker(worktree: Worktree, worker: str) -> list[str]:
    diff = shlex.join(["git", "-C", worktree.repository, "diff", f"{worktree.base[:12]}...{worktree.branch}"])
    step = f"Read it: {worktree.pr}" if worktree.pr else f"Read it there: {diff}"
    return [
        plain.line(each, 1000)
        for each in (f"It is the branch {worktree.branch} on the worker {worker}.", step)
    ]


def _refused(run: Run) -> str:
    tools = run.denied
    return "Refused: " + plain.line(", ".join(map(str, tools)), 200) if tools else ""


def _plain(text: str | None) -> str:
    return plain.text((text or "").strip())


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
