"""What each notice says."""

from collections.abc import Sequence

from matins import clock, plain
from matins.model.holds import Hold
from matins.model.item import Item
from matins.model.job import Job
from matins.model.message import Incident, Notice
from matins.model.run import Run

MAX_TEXT = 3500
"""With the lines around it, this fits Telegram's 4,096 characters and ntfy's 4,096 bytes of ASCII."""


def answer(run: Run) -> Notice:
    return Notice("info", run.job_id, _lines(_cut(run.final_text, run) or "It ended ok.", _refused(run)))


def refusal(run: Run) -> Notice:
    return Notice("warning", f"{run.job_id} was refused a tool", _lines(_refused(run), _see(run)))


def failure(run: Run, incident: Incident | None = None) -> Notice:
    title = f"{run.job_id} {'is still failing' if incident and incident.told else 'failed'}: {run.reason}"
    so_far = ""
    if incident and incident.runs > 1:
        so_far = f"{incident.runs} failed runs since {when(incident.since)}."
    cause = _cut(run.error or run.final_text, run)
    return Notice("failure", title, _lines(cause, _refused(run), so_far, _see(run)))


def recovery(run: Run, ended: Sequence[Incident], *, with_answer: bool) -> Notice:
    news = [
        f"It works again, after {count(incident.runs, 'failed run')} ({incident.kind}) "
        f"since {when(incident.since)}."
        for incident in ended
        if incident.subject.startswith("job ")
    ]
    title = f"{run.job_id} recovered" if news else f"{_account(run)} is no longer on hold"
    if len(news) < len(ended):
        news.append(f"{run.job_id} ran on {_account(run)}, so its hold is over.")
    said = _cut(run.final_text, run) if with_answer else ""
    return Notice("success", title, _lines(*news, _refused(run)) + (f"\n\n{said}" if said else ""))


def hold(held: Hold) -> Notice:
    end = 'Its jobs wait until its login or credit is mended; then run "matins holds clear".'
    if held.until is not None:
        end = f"Its jobs wait until {when(held.until)}."
    body = _lines(plain.line(held.message, 500), end)
    return Notice("warning", f"{plain.line(held.account, 80)} is on hold: {held.reason}", body)


def budget(run: Run) -> Notice:
    whose, _, period = str(run.cause.budget).rpartition(" ")
    body = _lines(f"{run.job_id}: {_cut(run.error, run) or run.outcome}", "See: matins usage")
    return Notice("warning", plain.line(f"The budget of {whose} for {period} is spent"), body)


def overage(run: Run) -> Notice:
    body = _lines(
        f"Its plan's quota is used up, so {run.job_id} ran on paid overage, and its next runs will too.",
        f"To keep the job off that: matins edit {run.job_id} --reserve 0%",
    )
    return Notice("warning", f"{_account(run)} is being billed", body)


def missed(run: Run) -> Notice:
    due = f"It was due {when(run.due_at)}, and did not run." if run.due_at else "It did not run."
    body = _lines(due, _cut(run.error, run), f"To run it now: matins retry {run.job_id}")
    return Notice("warning", f"{run.job_id} was missed", body)


def review(job: Job) -> Notice:
    steps = f"Read it: matins get {job.id}\nAllow it: matins enable {job.id}"
    return Notice(
        "warning", f"{job.id} waits for your review", _lines(plain.line(job.review or "", 500), steps)
    )


def set_aside(item: Item) -> Notice:
    steps = f"Run it: matins retry {item.job_id}\nDrop it: matins queue {item.job_id} --drop"
    return Notice(
        "warning", f"{item.job_id} has work set aside", _lines(plain.line(item.why or "", 500), steps)
    )


def kept_waiting(item: Item) -> Notice:
    body = _lines(plain.line(item.why or "", 500), f"See: matins queue {item.job_id}")
    return Notice("warning", f"{item.job_id} has waited for an hour", body)


def resting(item: Item, until: int) -> Notice:
    where = f" in {plain.line(item.folder)}" if item.folder else ""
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
    body = f"Gave up on {count(lost, 'message')} after a day: {error}\nTry it: matins notify test"
    return Notice("failure", plain.line(f"Cannot notify {shown_address}"), body)


def late(notice: Notice, made_at: int) -> Notice:
    return notice._replace(body=f"{notice.body}\n(Delayed: this is from {when(made_at)}.)")


def when(instant: int) -> str:
    return clock.local(instant, "%a %Y-%m-%d %H:%M")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _account(run: Run) -> str:
    return plain.line(run.account or "", 80)


def _see(run: Run) -> str:
    return f"See: matins show {run.job_id} --run-id {run.id}"


def _refused(run: Run) -> str:
    tools = run.denied
    return "Refused: " + plain.line(", ".join(map(str, tools)), 200) if tools else ""


def _cut(text: str | None, run: Run) -> str:
    whole = (text or "").strip()
    shown = plain.text(whole[: MAX_TEXT + 1])
    if max(len(shown), len(whole)) <= MAX_TEXT:
        return shown
    return f"{shown[:MAX_TEXT]}…\nThe rest: matins show {run.job_id} --run-id {run.id}"


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
