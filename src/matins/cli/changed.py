"""What a command says of a job that it has changed."""

from matins import clock
from matins.cli import out
from matins.model.job import Job
from matins.service import report
from matins.service.operations import Change
from matins.store import Store, settings
lazy from matins.cli.when import in_zone


def show(store: Store, verb: str, change: Change, now: int, as_json: bool, *, times: bool = True) -> None:
    job = change.job
    coming = report.coming(job, now) if times else []
    if as_json:
        reading = {"reading": report.reading(job), "nextTimes": list(map(clock.iso, coming))} if times else {}
        out.record({**report.as_json(store, job, settings.defaults(store)), **reading, "notes": change.notes})
        return
    out.say(f"{verb} {out.paint(job.id, 'bold')}" + (f": {report.reading(job)}" if times else "."))
    for number, instant in enumerate(coming):
        out.say(f"  {'then' if number else 'next'}  {moment(job, instant, now)}")
    for note in change.notes:
        out.say(note)


def moment(job: Job, instant: int, now: int) -> str:
    return in_zone(instant, job.plan().schedule.zone or job.zone, now)
