"""Many shell jobs that are due at one instant, under `serve` with the usual cap on parallel runs."""

import time
from datetime import datetime

from bench import world
from bench.report import Failed, Row, number
from matins import clock

_JOBS = 1000
_MARGIN = 20


def rows(plan):
    what, seconds = f"{_JOBS:,} shell jobs due at one instant, to the last one's end", _burst(plan)
    if plan.earlier:
        before = _burst(plan._replace(matins=plan.earlier))
        yield Row(what, "", seconds, "s", before / 2, f"half of the earlier release's {number(before)}")
    else:
        yield Row(what, "", seconds, "s")


def _burst(plan):
    with world.empty(plan) as ours, ours.started([plan.matins, "serve"], {"MATINS_TIMER": "none"}):
        ours.env["MATINS_TIMER"] = "none"
        due, ledger = int(time.time()) + _MARGIN, ours.root / "ledger"
        ledger.touch()
        script = f'echo "$MATINS_JOB" >> {ledger}'
        ours.apply({f"job-{n}": ("shell", clock.iso(due * 1000), script) for n in range(_JOBS)})
        if time.time() > due:
            raise Failed(f"making the jobs took more than {_MARGIN} s, so they were late before they began")
        # Asking matins would take a core from the jobs.
        world.until(lambda: len(ledger.read_text().split()) >= _JOBS, "the jobs")
        ends = [datetime.fromisoformat(run["finishedAt"]).timestamp() for run in ours.settled(_JOBS)]
        if sorted(ledger.read_text().split()) != sorted(f"job-{n}" for n in range(_JOBS)):
            raise Failed("a job ran twice, or not at all")
        return max(ends) - due
