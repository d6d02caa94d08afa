"""`list` and `get`."""

from collections.abc import Iterable
lazy from argparse import ArgumentParser, Namespace

from matins import clock, plain
from matins.cli import out
from matins.model import profiles
from matins.model.job import PERSON, Job
from matins.service import report
from matins.store import Store, jobs, pending, settings
lazy from matins import files
lazy from matins.model.options import OPTIONS
lazy from matins.service import health, logins, lookup


def list_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="also jobs whose schedule has ended")


def list_command(store: Store, args: Namespace) -> None:
    now, given, stale = clock.now(), settings.defaults(store), files.changed(store)
    listed = jobs.listed(store, done=args.all)
    if args.json:
        for job in listed:
            out.record({**report.as_json(store, job, given), "fileChanged": job.key in stale})
    else:
        _table(store, listed, given, stale, now)
    if not jobs.ever_made(store) and (trouble := report.store_trouble(store)):
        out.warn(trouble)
    if problem := health.health(store, now).problem:
        out.warn(problem)


def get_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")


def get_command(store: Store, args: Namespace) -> None:
    job = lookup.find(store, args.name)
    if args.json:
        out.record(report.as_json(store, job, settings.defaults(store)) | logins.as_json(store, job))
    else:
        whole(store, job)


def whole(store: Store, job: Job) -> None:
    now, shown = clock.now(), report.options_shown(job, settings.defaults(store))
    state = report.state(job, now, all_paused_until=settings.all_paused_until(store))
    rows = [("name", job.id), ("state", out.state(state) + (f": {job.review}" if job.review else ""))]
    for option in OPTIONS.values():
        value = shown[option.field]
        if option.key != "prompt" and (value or (value == 0 and option.shape == "number")):
            rows.append((option.flag, ", ".join(value) if isinstance(value, list | tuple) else str(value)))
        if option.key == "when":
            rows.append(("read as", report.reading(job)))
            rows += [("next", clock.local(job.next_at))] if job.next_at else []
    for name, fallback in (("login", False), ("its fallback", True)):
        if found := logins.of_job(store, job, fallback=fallback):
            rows.append((name, plain.line(str(found), 1000)))
    rows.append(
        (
            "made",
            f"by {'a person' if job.created_by == PERSON else job.created_by}, {clock.local(job.created_at)}",
        )
    )
    rows += [("last run", _last(store, job, now))] if job.last_run else []
    for name, text in rows:
        out.say(f"{out.paint(f'{name:<13}', 'dim')}{text}")
    out.say("\n" + job.spec.prompt.rstrip("\n"))


def _table(store: Store, listed: Iterable[Job], given: profiles.Defaults, stale: set[int], now: int) -> None:
    going, paused = pending.running_jobs(store), settings.all_paused_until(store)
    rows, in_review = [], False
    for job in listed:
        agent = job.spec.agent or profiles.in_force(job, given).agent or "-"
        in_review = in_review or bool(job.review)
        rows.append(
            [
                job.id + ("*" if job.key in stale else ""),
                out.state(report.state(job, now, running=job.key in going, all_paused_until=paused)),
                f"{agent}@{job.spec.on}" if job.spec.on else agent,
                job.created_by,
                "-" if job.next_at is None else _soon(job.next_at, now),
                _last(store, job, now),
                plain.line(job.spec.when),
            ]
        )
    if not rows:
        out.say('No jobs. Make one with: matins add NAME --when "daily at 9am" --prompt "..."')
        return
    head = ["NAME", "STATE", "AGENT", "BY", "NEXT", "LAST RUN", "WHEN"]
    if all(row[3] == PERSON for row in rows):
        for row in (head, *rows):
            del row[3]
    out.table(head, rows)
    if any(row[0].endswith("*") for row in rows):
        out.say('* Its file has changed since; "matins apply" takes the change.')
    if in_review:
        out.say('A job in review was made or changed by an agent. Read it with "matins get", then enable it.')


def _soon(instant: int, now: int) -> str:
    return clock.local(instant, "%a %H:%M" if abs(instant - now) < 6 * clock.DAY else "%Y-%m-%d")


def _last(store: Store, job: Job, now: int) -> str:
    found = jobs.run_outcome(store, job.last_run) if job.last_run else None
    if found is None:
        return "-"
    status, reason, at = found
    return out.state(f"{status}: {reason}" if reason else status) + f" {plain.span(now - (at or now))} ago"
