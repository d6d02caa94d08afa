"""From the due instant to the clock's reading in the process that the job starts.

Cron's slots are at second 0, and the first is too far off for anything but cron's tick to see to it.
`serve` has its own home, and its slots fill the rest of those minutes. Half of each are Pi jobs.
"""

import math
import time
from datetime import datetime
from statistics import median

from bench import world
from bench.report import Failed, Row, number
from matins import clock
from matins.engine import HORIZON

_AGENTS = ("shell", "pi")
_MARGIN = 5
"""Seconds for making the jobs."""


def rows(plan):
    with world.empty(plan) as by_cron, world.empty(plan) as served:
        served.env["MATINS_TIMER"] = "none"
        first = math.ceil((time.time() + HORIZON / 1000 + _MARGIN) / 60) * 60
        minutes = [first + 60 * n for n in range(plan.minutes)]
        if by_cron.cron:
            _schedule(by_cron, [(at, agent) for at in minutes for agent in _AGENTS])
        began = time.perf_counter()
        with served.started([plan.matins, "serve"]) as serve:
            if b"Serving" not in serve.stdout.readline():
                raise Failed("serve did not start")
            yield Row("`serve`, to its first line", "", (time.perf_counter() - began) * 1000, "ms")
            seconds = [at for at in range(int(time.time()) + _MARGIN, minutes[-1]) if 3 < at % 60 < 59]
            _schedule(served, [(at, _AGENTS[at % 2]) for at in seconds])
            time.sleep(minutes[-1] + 2 - time.time())
            yield _row("lateness under `serve`", served, len(seconds))
        if by_cron.cron:
            yield _row("lateness under cron, two jobs at second 0", by_cron, len(_AGENTS) * len(minutes))


def _schedule(ours, slots):
    stamp = f'echo "$MATINS_RUN_ID $(date +%s%N)" >> {ours.root}/stamps'
    ours.stand_in("pi", f"{stamp}\nexec cat {ours.root}/stream")
    ours.apply({f"{agent}-{at}": (agent, clock.iso(at * 1000), stamp) for at, agent in slots})


def _row(what, ours, count):
    log = ours.settled(count)
    stamps = dict(line.split() for line in (ours.root / "stamps").read_text().splitlines())
    late = sorted(
        int(stamps[run["runId"]]) / 1e6 - datetime.fromisoformat(run["dueAt"]).timestamp() * 1000
        for run in log
    )
    if late[0] < 0:
        raise Failed(f"a run started {-late[0]:.0f} ms early")
    basis = f"99th percentile of {count} runs; median {number(median(late))}, worst {number(late[-1])}"
    return Row(what, "", late[math.ceil(0.99 * count) - 1], "ms", 100, basis)
