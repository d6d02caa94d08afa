"""The figures of `bench.ui`, taken of the installed matins and put beside their targets."""

import json

from bench import world
from bench.plan import CHECKOUT, SIZES
from bench.report import Row

_FIGURES = {
    "first_draw_ms": ("first draw", "ms", 1000),
    "first_draw_cpu_ms": ("first draw, processor time", "ms", 1000),
    "key_median_ms": ("a key, the median", "ms", 100),
    "key_slowest_ms": ("a key, the slowest", "ms", 100),
    "key_slowest_cpu_ms": ("a key, the slowest, processor time", "ms", 100),
    "idle_cpu_percent": ("idle", "% of a core", 1),
    "transcript_open_ms": ("opening a transcript of 100 MB", "ms", 1000),
    "memory_mb": ("memory", "MB", None),
}


def rows(plan):
    size = SIZES[2]  # Its tour of keys needs pages to turn.
    ours = world.filled(plan, size)
    output = ours.time([plan.python, "-m", "bench.ui", ours.state], env={"PYTHONPATH": str(CHECKOUT)}).output
    figures = json.loads(output)
    for key, (what, unit, target) in _FIGURES.items():
        yield Row(f"`ui`: {what}", size, figures[key], unit, target)
