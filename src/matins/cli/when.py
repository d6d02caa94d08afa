"""`next`."""

import os
from argparse import ArgumentParser, Namespace
from datetime import datetime

from matins import clock, plain
from matins.cli import out
from matins.errors import BadInput
from matins.model import options
from matins.model.job import Job, Spec
from matins.schedule import zones
from matins.service import report
from matins.store import Store
lazy from matins.model import timing
lazy from matins.schedule import doubts, parse
lazy from matins.store import jobs


def next_flags(parser: ArgumentParser) -> None:
    parser.add_argument("when", nargs="+", metavar="WHEN", help="a schedule, or the name of a job")
    parser.add_argument("--after", metavar="ISO", help="take this instant as now")
    parser.add_argument("--tz", metavar="ZONE", help="read it in this zone")
    parser.add_argument("--count", metavar="N", default="5", help="how many times to show (default: 5)")


def next_command(store: Store, args: Namespace) -> None:
    text, count = " ".join(args.when), options.number(args.count, 1, 100_000)
    job = _job(store, text)
    zone = zones.check(args.tz) if args.tz else job.zone if job else clock.zone()
    now = parse.iso_instant(args.after, zone) if args.after else clock.now()
    if job is None:
        if not text.strip():
            raise BadInput('the schedule is empty; write one like "daily at 9am"')
        job = timing.scheduled(Job(0, "", "disabled", 0, "", zone, now, now, spec=Spec(when=text)), now)
    job = timing.moved(job, zone)
    if not args.json:
        out.say(report.reading(job))
    for instant in report.coming(job, now, count):
        if args.json:
            out.record({"at": clock.iso(instant)})
        else:
            out.say("  " + in_zone(instant, job.plan().schedule.zone or zone, now))
    if doubt := doubts.doubt(job.spec.when, job.plan().schedule):
        out.warn(doubt)


def in_zone(instant: int, zone: str, now: int) -> str:
    shown = datetime.fromtimestamp(instant // 1000, zones.get(zone)).strftime("%a %Y-%m-%d %H:%M:%S %Z")
    return f"{shown}  {out.paint('in ' + plain.span(instant - now), 'dim')}"


def _job(store: Store, text: str) -> Job | None:
    could_be = " " not in text and text.isprintable() and os.path.exists(store.path)
    job = jobs.by_name(store, text) if could_be else None
    return job if job and job.state != "deleted" else None
