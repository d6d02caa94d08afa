"""`matins doctor`."""

import argparse
import sys
from itertools import chain

from matins import clock, doctor, plain
from matins.cli import out
from matins.doctor.finding import Finding
from matins.store import Store

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}
_NAMED = 5


def doctor_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="JOB", help="check this job alone (default: all)")
    parser.add_argument(
        "--live",
        action="store_true",
        help="have the OS timer start a one-line prompt as each job would; takes a minute and a few tokens",
    )
    parser.add_argument(
        "--restore", action="store_true", help="first go back to the backup, and set the present store aside"
    )


def doctor_command(store: Store, args: argparse.Namespace) -> int:
    restored = [doctor.storage.restore(store, clock.now())] if args.restore else []
    problems = 0
    for finding in chain(restored, doctor.examine(store, args.name, live=args.live, progress=_progress)):
        problems += finding.status == "problem"
        if args.json:
            out.record(finding._asdict())
        else:
            _show(finding)
        sys.stdout.flush()
    if not args.json:
        out.say(f"\n{plain.count(problems, 'problem')} found." if problems else "\nNo problem found.")
    return 1 if problems else 0


def _show(finding: Finding) -> None:
    names = ", ".join(finding.jobs[:_NAMED])
    if len(finding.jobs) > _NAMED:
        names += f" and {len(finding.jobs) - _NAMED} more"
    mark = out.paint(f"{finding.status:8}", _COLOURS[finding.status])
    out.say(
        f"{mark} {finding.check:8} {plain.line(finding.message, 1000)}" + (f"  [{names}]" if names else "")
    )
    if finding.fix:
        out.say(f"{'':8} {'fix':8} {plain.line(finding.fix, 1000)}")


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(text, file=sys.stderr)
