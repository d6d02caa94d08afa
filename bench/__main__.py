"""Times an installed matins as whole processes, and prints each figure beside its target, the worst first.

It exits 1 if anything that it timed failed. A missed target only shows in the table.
"""

import argparse
import json
import random
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import pytest

from bench import report, world
from bench.plan import SIZES, Plan, Size, install
from tests.rig import command

# Those that need an idle machine come first, before the disk is busy with large stores.
SUITES = (
    "lateness",
    "burst",
    "earlier",
    "streams",
    "pi",
    "moving",
    "commands",
    "tick",
    "tools",
    "history",
    "screens",
    "worktrees",
    "events",
)
EVERY_SUITE = (*SUITES, "fleet")
"""The fleet's takes six minutes by itself, so it runs only when asked for."""
_SUITES_HELP = f"by default {', '.join(SUITES)}; also fleet, or all"


def main():
    args = _arguments()
    matins = args.matins.absolute() if args.matins else install()
    command.BIN = matins.parent  # The fleet's suite starts matins through the test rig.
    rows, seed = [], random.randrange(10**6) if args.seed is None else args.seed
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="matins-bench-")))
        choices = (args.pi_tick, args.earlier, args.sizes, args.repeats, args.minutes, args.match, seed)
        plan = Plan(matins, *choices, int(time.time() * 1000), root, stack, {})
        machine = report.machine(plan.python)
        print(f"{machine}. Seed {seed}, medians of up to {args.repeats}.", flush=True)
        if why := world.why_no_cron():
            print(f"\nWhat writes a crontab is left out, and the timer is `none`: a private cron {why}.")
        for suite in args.only:
            _measure(plan, suite, rows)
    print(report.markdown(rows))
    if args.json:
        whole = {"machine": machine, "seed": seed, "rows": [row.as_json() for row in rows]}
        args.json.write_text(json.dumps(whole, indent=1) + "\n")
    return int(any(row.figure is None for row in rows))


def _measure(plan, suite, rows):
    began = time.monotonic()
    try:
        for row in import_module(f"bench.{suite}").rows(plan):
            rows.append(row)
    except pytest.skip.Exception as why:  # How the test rigs say that a program is missing.
        print(f"\nThe suite {suite} was cut short: {why}.")
    except Exception as error:
        traceback.print_exc()
        rows.append(report.failure(f"the suite {suite}", "", error))
    print(f"{suite}: {time.monotonic() - began:.0f} s", file=sys.stderr)


def _arguments():
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    flag = parser.add_argument
    flag("--pi-tick", type=_pi_tick, metavar="PATH", help="a copy of pi-tick, to time in turns with matins")
    flag(
        "--matins", type=Path, metavar="PATH", help="a venv's bin/matins (default: a wheel of this checkout)"
    )
    flag(
        "--earlier", type=Path, metavar="PATH", help="the bin/matins of an earlier release, to time in turns"
    )
    flag("--only", type=_suites, default=SUITES, metavar="SUITE,...", help=_SUITES_HELP)
    flag("--match", default="", metavar="WORD,...", help="in commands and history, only cases that begin so")
    flag("--sizes", type=_sizes, default=SIZES, metavar="N,...", help="of 5, 100, 1000, 10000; or JOBS/RUNS")
    flag("--repeats", type=int, default=7, metavar="N", help="samples to a median (default: 7)")
    flag("--minutes", type=int, default=2, metavar="N", help="slots at second 0 to wait for (default: 2)")
    flag("--seed", type=int, help="of the data (default: a new one)")
    flag("--json", type=Path, metavar="FILE", help="also write the rows there")
    if sys.platform != "linux":
        parser.error("the benchmark runs on Linux")
    return parser.parse_args()


def _pi_tick(text):
    for folder in (Path(text, "extensions/tick/bin"), Path(text), Path(text).parent):
        if (folder / "pi-tick.mjs").exists():
            return folder.absolute()
    raise argparse.ArgumentTypeError(f"{text} has no extensions/tick/bin/pi-tick.mjs")


def _suites(text):
    if text == "all":
        return EVERY_SUITE
    if unknown := set(text.split(",")) - set(EVERY_SUITE):
        raise argparse.ArgumentTypeError(f"no suite {min(unknown)}; there are {', '.join(EVERY_SUITE)}")
    return text.split(",")


def _sizes(text):
    usual = {str(size.jobs): size for size in SIZES}
    sizes = [usual.get(word) or Size(*map(int, word.split("/"))) for word in text.split(",")]
    if any(size.jobs < 3 or size.runs < 2 * size.jobs for size in sizes):
        raise argparse.ArgumentTypeError("a size needs 3 jobs, and 2 runs for each")
    return sizes


if __name__ == "__main__":
    sys.exit(main())
