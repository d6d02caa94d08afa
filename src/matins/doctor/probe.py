"""Have the OS timer start a one-line prompt in each job's surroundings.

The copies live in a state folder of their own, with its own entry. So no command from a terminal can start
them in the timer's stead, and the jobs' logs, sessions, holds and notifications are left alone.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

lazy import psutil

from matins import clock, locks, plain, timers
from matins.doctor import readiness, timer
from matins.doctor.finding import Finding, from_failure
from matins.engine import requests, tick, wake
from matins.errors import BadInput, Failure
from matins.execute import environment
from matins.model import profiles
from matins.model.job import Job, Spec
from matins.model.run import Run
from matins.schedule import model
from matins.service import manual, rules
from matins.store import Store, jobs, runs, settings, values

MOST = 10
PROMPT = "This is a test of the scheduler. Use no tool, and answer with the one word: ready"
# Listing the folder is what macOS may refuse to a timer.
SCRIPT = "ls >/dev/null && echo ready"
# Two ticks: a cron daemon may read a new crontab only at the first.
PATIENCE = 135
FIXES = {
    "auth": "give the job a key with --env, since the timer cannot use this login",
    "quota": "wait for the limit to lift, or add credit",
    "network": "give the job the proxy and certificate variables that it needs with --env",
    "timeout": 'try "matins run JOB"; if that works, the agent may be waiting on a keychain dialog',
}


def examine(store: Store, chosen: list[Job], progress: Callable[[str], None]) -> Iterator[Finding]:
    rules.outside_run("start the doctor's test runs")
    groups = _alike(store, chosen)
    if not groups:
        yield Finding(
            "live", "problem", "there is no job to try", 'add one with "matins add"; it may stay disabled'
        )
        return
    if len(groups) > MOST:
        raise BadInput(f"that would take {len(groups)} prompts, and the limit is {MOST}; name a job to try")
    lock = locks.Lock(os.path.join(store.home, "probe.lock"))
    if not lock.take(wait=False):
        raise Failure('another "matins doctor --live" is under way; wait for it')
    scratch = Store(os.path.join(store.home, "probe"))
    try:
        _clear(scratch)
        kind = _timer(store)
        _fill(scratch, store, [group[0] for group in groups], kind, clock.now())
        if fault := _start(scratch, kind, progress):
            yield fault
            return
        for group in groups:
            run = manual.wait(scratch, _first_run(scratch, group[0].id), 180)
            found = _verdict(run, "started from here" if kind == "none" else f"started by {kind}")
            yield found._replace(jobs=tuple(job.id for job in group))
        if kind == "none":
            fix = 'run this in the surroundings of "matins serve", or choose a timer'
            yield Finding("live", "note", "no OS timer is in use, so none was tried", fix)
    finally:
        _clear(scratch)
        lock.release()


def _alike(store: Store, chosen: list[Job]) -> list[list[Job]]:
    """Jobs that one prompt answers for."""
    given = settings.defaults(store)
    groups: dict[object, list[Job]] = {}
    for job in chosen:
        # One that cannot be set up has been reported already.
        with suppress(Failure):
            if not readiness.left_out(job):
                profile = profiles.resolve(job.spec, given)
                env = readiness.surroundings(environment.build(store, job, profile, ""))
                groups.setdefault(
                    (job.spec.cwd, repr(profile), env, job.spec.sandbox, tuple(job.spec.net)), []
                ).append(job)
    return list(groups.values())


def _timer(store: Store) -> str:
    entry = timers.inspect(store.home, settings.text(store, "timer"))
    return "none" if not entry.installed and locks.is_held(wake.serve_lock(store)) else entry.kind


def _fill(scratch: Store, store: Store, originals: list[Job], kind: str, now: int) -> None:
    given = settings.defaults(store)
    own = {"default-agent": given.agent, "default-model": given.model, "max-parallel": str(MOST)}
    with scratch.write():
        for name, value in (own | {"notify-desktop": "false", "timer": kind}).items():
            values.put(scratch, "settings", name, value)
        for name, body in values.every(store, "profiles").items():
            values.put(scratch, "profiles", name, body)
        values.put(scratch, "facts", "sockets", values.get(store, "facts", "sockets"))
        once = model.dump(model.Schedule("once", at=now))
        for job in originals:
            kept = (
                "cwd",
                "agent",
                "model",
                "profile",
                "env",
                "env_file",
                "access",
                "allow",
                "sandbox",
                "net",
                "read",
            )
            prompt = SCRIPT if profiles.resolve(job.spec, given).agent == "shell" else PROMPT
            spec = Spec(prompt, "once", timeout="2m", retries=0, notify_on="never")
            spec = spec._replace(**{key: getattr(job.spec, key) for key in kept})
            copy = Job(0, job.id, "enabled", 0, once, job.zone, now - 1, now, context=job.context, spec=spec)
            jobs.save(scratch, copy._replace(next_at=now, planned_at=now))


def _start(scratch: Store, kind: str, progress: Callable[[str], None]) -> Finding | None:
    """Return once the copies are claimed, or with the reason why they were not."""
    if kind == "none":
        tick.advance(scratch)
        return None
    try:
        with timers.installed(scratch.home, kind):
            pass
    except Failure as failure:
        return Finding("live", "problem", "the timer's entry could not be installed", str(failure))
    progress(f"Waiting for {kind} to tick, which takes up to a minute.")
    deadline, complained = time.monotonic() + PATIENCE, 0.0
    while jobs.soonest(scratch, 1):
        error = timers.last_error(scratch.home)
        complained = (complained or time.monotonic()) if error else 0
        # It may be the first line of a traceback, or a warning from a tick that goes on.
        if error and time.monotonic() > complained + 5:
            said = f"the tick that {kind} started failed: {error}"
            return from_failure("live", said, "mend that, or install matins again")
        if time.monotonic() > deadline:
            return Finding(
                "live", "problem", f"{kind} did not tick in {PATIENCE} seconds", timer.silent(kind)
            )
        time.sleep(0.2)
    return None


def _first_run(scratch: Store, name: str) -> Run:
    return next(runs.history(scratch, name))


def _verdict(run: Run, how: str) -> Finding:
    who = f"{run.agent or 'the run'}, {how},"
    if run.status == "ok":
        cost = f" for {plain.dollars(run.cost, run.estimated)}" if run.cost is not None else ""
        return Finding("live", "ok", f"{who} answered{cost}: {plain.line(run.final_text or '', 60)}")
    fix = FIXES.get(
        run.reason or "", 'mend that; "matins run JOB" shows whether it also fails from a terminal'
    )
    return Finding(
        "live", "problem", f"{who} {run.outcome}: {plain.line(run.error or 'it did not end', 400)}", fix
    )


def _clear(scratch: Store) -> None:
    """If the doctor is killed before this, the entry still goes by itself once the copies have run."""
    if not os.path.exists(scratch.path):
        return
    with scratch.write():
        for job in list(jobs.listed(scratch)):
            jobs.update(scratch, job.key, state="deleted", next_at=None)
            requests.kill(scratch, job, "the doctor was stopped", clock.now())
    timers.release(scratch.home, lambda: True)
    scratch.close()
    deadline = time.monotonic() + 15
    while _is_in_use(scratch) and time.monotonic() < deadline:
        time.sleep(0.1)
    shutil.rmtree(scratch.home, ignore_errors=True)


def _is_in_use(scratch: Store) -> bool:
    """Runners and dispatchers work in their state folder, and one still tidying up would make it anew."""
    folder = os.path.realpath(scratch.home)
    return any(process.info["cwd"] == folder for process in psutil.process_iter(["cwd"]))
