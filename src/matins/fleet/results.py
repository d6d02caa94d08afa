"""A queue's results, in the inbox of the machine that made the job.

Records arrive in any order, and more than once. Each is noted as it arrives, and they are filed in the order
of their ends once none is missing, since a success mends only the failures before it.
"""

from matins import clock
from matins.notify import alerts
from matins.store import Store, fleet, jobs, runs

_CLOCKS_DIFFER = 5 * clock.MINUTE


def subscribe(store: Store, job_key: int, now: int) -> None:
    """The server may still have the records of an earlier job of that name."""
    fleet.put_made(store, job_key, now - _CLOCKS_DIFFER)


def may_have_gap(store: Store, name: str) -> bool:
    """A job's progress has its last two records. If both are new here, there may be more before them."""
    return len(fleet.unfiled(store, name)) > 1


def file(store: Store, name: str | None) -> None:
    """Those of one job, or of all."""
    if not fleet.unfiled(store, name):
        return
    with store.write():
        for run_id in fleet.unfiled(store, name):
            if run := runs.get(store, run_id):
                is_newest = fleet.mark_filed(store, run)
                alerts.run_heard_of(store, jobs.by_key(store, run.job_key), run, is_newest=is_newest)
