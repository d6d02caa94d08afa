"""Importing 1,000 jobs with 100,000 runs."""

from functools import partial

from bench import cases, world
from bench.plan import SIZES, Size
from bench.report import Failed, Row
from tests.rig import peers


def rows(plan):
    size = max((size for size in plan.sizes if size <= SIZES[2]), default=SIZES[2])
    with world.empty(plan) as source:
        source.fill("pi-tick", size)
        # Tide has a folder for each run, and making 100,000 of them takes minutes.
        fewer = Size(size.jobs, size.runs // 10)
        for tool, amount, folder, target in (
            ("pi-tick", size, source.home / ".pi/agent/tick", 5),
            ("tide", fewer, peers.many_tide(source.home, jobs=fewer.jobs, runs=fewer.runs), None),
        ):
            (taken,) = cases.in_turns(plan.few, partial(_import, plan, amount, source, tool, folder))
            yield Row(f"`import {tool}`", amount, taken.ms / 1000, "s", target)
            yield Row(f"`import {tool}`", amount, taken.mib, "MiB")


def _import(plan, size, source, tool, folder):
    with world.empty(plan) as ours:
        ours.env |= {"HOME": str(source.home), "MATINS_HOME": str(ours.state), "MATINS_TIMER": "none"}
        taken = ours.matins("import", tool, "--from", folder, says=f" {size.runs:,} runs")
        if len(ours.json("list")) != size.jobs:
            raise Failed(f"not all of {tool}'s jobs came")
        return taken
