"""What every page needs to know of the state of things."""

from collections.abc import Mapping
from typing import NamedTuple

from matins.model.job import Job
from matins.notify import inbox
from matins.service import report
from matins.service.health import Health, health
from matins.store import Store, jobs, lists, proposals, runs, settings


class Status(NamedTuple):
    health: Health
    timer_setting: str
    unread: inbox.Unread
    running: frozenset[int]
    """Keys of jobs."""
    paused_until: int
    has_had_jobs: bool
    proposals: int
    owing: Mapping[int, int]
    """How many items each job owes, by its key."""

    def state_of(self, job: Job, now: int) -> str:
        return report.state(job, now, running=job.key in self.running, all_paused_until=self.paused_until)


def read(store: Store, now: int) -> Status:
    return Status(
        health(store, now),
        settings.text(store, "timer"),
        inbox.unread(store),
        frozenset(run.job_key for run in runs.running_anywhere(store)),
        settings.all_paused_until(store),
        bool(jobs.ever_made(store)),
        len(proposals.all_open(store)),
        lists.owed_by_job(store),
    )
