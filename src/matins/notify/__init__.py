"""Who hears of a finished run.

Deciding happens inside the transaction that records the run, so a crash can neither lose a message nor
double it. Sending happens later and elsewhere, so it cannot change the run.
"""

from matins.notify.alerts import (
    followers_missed,
    job_broken,
    kept_waiting,
    needs_review,
    resting,
    run_closed,
    set_aside,
)
from matins.notify.outbox import send

__all__ = [
    "followers_missed",
    "job_broken",
    "kept_waiting",
    "needs_review",
    "resting",
    "run_closed",
    "send",
    "set_aside",
]
