"""`tick`, `serve` and `status`."""

import os
import sys
from contextlib import suppress
lazy import signal
lazy from argparse import ArgumentParser, Namespace

from matins import clock, plain
from matins.cli import out
from matins.service import backend, timer
from matins.store import Store, pending, settings
lazy from matins.accounts import ledger
lazy from matins.model.run import as_json
lazy from matins.service import health
lazy from matins.store import jobs, runs


def tick_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--home", metavar="DIR", help="the state folder, as the OS entry gives it")


def tick_command(store: Store, args: Namespace) -> None:
    if args.home:
        store.move(args.home)
    timer.tick(store, from_entry=bool(args.home))


def serve_flags(parser: ArgumentParser) -> None:
    parser.epilog = "For a container, or a machine with no timer. Runs that are going outlive it."


def serve_command(store: Store, args: Namespace) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    def began() -> None:
        out.record({"serving": store.home}) if args.json else out.say(
            f"Serving {store.home}. Ctrl-C ends it."
        )
        sys.stdout.flush()

    with suppress(KeyboardInterrupt):
        timer.serve(store, began, lambda failure: out.warn(str(failure)))
        store.close()
        os.execv(sys.executable, [sys.executable, "-P", "-m", "matins", *sys.argv[1:]])


def status_flags(parser: ArgumentParser) -> None:
    pass


def status_command(store: Store, args: Namespace) -> None:
    now, setting = clock.now(), settings.text(store, "timer")
    found, counts, soonest = health.health(store, now), jobs.count(store), jobs.soonest(store, 1)
    going, queued, holds = (
        runs.running_anywhere(store),
        pending.owing(store),
        ledger.standing(store, now),
    )
    paused, fleet = settings.all_paused_until(store), backend.survey(store, now)
    if args.json:
        about = {
            "setting": setting,
            "installed": found.kind,
            "serving": found.serving,
            "problem": found.problem,
        }
        out.record(
            {
                "home": store.home,
                "timer": {**about, "lastTickAt": clock.iso(found.last_tick)},
                "jobs": counts,
                "nextAt": clock.iso(soonest[0].next_at) if soonest else None,
                "paused": paused > now,
                "running": [as_json(run, store.home) for run in going],
                "waiting": len(queued),
                "holds": [hold.as_json() for hold in holds],
                "fleet": fleet and fleet.as_json(),
            }
        )
        return
    idle = "none" if setting == "none" else "no entry, since nothing is pending"
    timer_text = "matins serve" if found.serving else found.kind or ("no entry" if found.problem else idle)
    rows = [
        (
            "timer",
            timer_text + (f"; last tick {plain.span(now - found.last_tick)} ago" if found.last_tick else ""),
        )
    ]
    rows += [("problem", out.paint(found.problem, "red"))] if found.problem else []
    rows.append(("jobs", f"{counts['enabled']} enabled, {counts['disabled']} disabled"))
    if paused > now:
        rows.append(
            ("paused", "all jobs, until " + ("resumed" if paused == clock.NEVER else clock.local(paused)))
        )
    rows += [("next", f"{job.id}, {clock.local(job.next_at or 0)}") for job in soonest]
    rows += [("running", f"{run.job_id}, for {plain.span(now - (run.started_at or now))}") for run in going]
    if queued:
        rows.append(("waiting", ", ".join(queued[:10]) + (", …" if len(queued) > 10 else "")))
    rows += [("hold", str(hold)) for hold in holds] + (fleet.rows() if fleet else [])
    for name, text in [*rows, ("state", store.home)]:
        out.say(f"{out.paint(f'{name:<9}', 'dim')}{text}")
