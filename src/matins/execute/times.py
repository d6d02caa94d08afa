"""Telling a run when it is. A run that is caught up may be days from its slot."""

lazy from datetime import datetime

from matins import clock
from matins.execute.attempt import Attempt
from matins.schedule import zones
from matins.store import runs


def variables(attempt: Attempt) -> dict[str, str]:
    return {
        "MATINS_DUE_AT": clock.iso(attempt.run.due_at) or "",
        "MATINS_LAST_OK_AT": clock.iso(_last_ok_at(attempt)) or "",
    }


def for_agent(attempt: Attempt, now: int) -> str:
    zone, due, last = attempt.job.zone, attempt.run.due_at, _last_ok_at(attempt)
    sentences = [f"The task's time zone is {zones.show(zone)}.", f"It is now {_dated(now, zone)}."]
    if due is not None:
        sentences.append(f"This run was due on {_dated(due, zone)}.")
    here = " on this machine" if attempt.job.state == "guest" else ""  # A worker knows only its own runs.
    if last is None:
        sentences.append(f"No earlier run of this task has ended ok{here}.")
    else:
        sentences.append(f"The last run that ended ok{here} began on {_dated(last, zone)}.")
    return " ".join(sentences)


def _last_ok_at(attempt: Attempt) -> int | None:
    """Its start, since it may not have seen what happened while it ran."""
    last = runs.last_ok(attempt.store, attempt.job, attempt.run.work.folder)
    return last.started_at if last else None


def _dated(instant: int, zone: str) -> str:
    local = datetime.fromtimestamp(instant // 1000, zones.get(zone))
    return f"{local:%A} {local.isoformat()}"
