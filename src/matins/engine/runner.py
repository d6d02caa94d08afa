"""The process that a run has to itself, from taking the run up to dispatching the next.

When runs are short and more are in line, it takes the next itself: a new process costs more than a short run.
"""

import os
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module

from matins import clock
from matins.accounts import ledger
from matins.engine import backlog, detach, transitions
from matins.errors import Failure
from matins.execute import steps, transcript, tree
from matins.execute.active import Active
from matins.execute.attempt import Attempt
from matins.execute.watch import Stop, Watch
from matins.model import profiles
from matins.model.item import Item
from matins.model.job import Job
from matins.model.profiles import Profile
from matins.model.run import Run
from matins.store import Error, Store, items, jobs, pending, runs, settings
lazy from matins.engine import admit, chores, close, idle, wake
lazy from matins.execute import look

_PATIENCE = 24 * 3600
_TAKES_MORE_FOR_SECONDS = 10
STARTING = ("ctypes", "matins.agents.text")
_CLOSING = ("matins.engine.close", "matins.execute.outcome", "matins.notify.inbox", "matins.notify.wording")
_TIDYING = ("matins.engine.admit", "matins.engine.chores", "matins.execute.prune")
_NEVER_NEEDED = ("matins.cli", "matins.fleet", "matins.schedule.parse", "matins.service")


def main(store: Store, run_id: str) -> None:
    until = time.monotonic() + _TAKES_MORE_FOR_SECONDS
    kept = [run_id]
    try:
        while kept and (run := carry_out(store, kept.pop(), kept)):
            if kept and not (time.monotonic() < until and _is_free(store, run)):
                detach.start(store, "runner", kept.pop())
            if settings.text(store, "timer") != "none":
                wake.leave_dispatcher(store, clock.now(), looked=0)
            steps.tidy(store, run, clock.now())
            if not kept:
                chores.main(store)
            if items.count(store, run.job_key):
                wake.ensure_timer(store)
            store.reopen_if_replaced()
    finally:
        if kept:  # A fault that followed one run must not hold up the next.
            detach.start(store, "runner", kept.pop())


def _is_free(store: Store, run: Run) -> bool:
    """Has that run left no thread and no process here, and nothing slow to do after it?"""
    return (
        run.status in ("ok", "skipped")
        and detach.has_one_thread()
        and not tree.reap(but=None)
        and not jobs.by_key(store, run.job_key).spec.worktree
        and not idle.has_chores(store, clock.now())
    )


def preload(*stages: Iterable[str]) -> None:
    """By default for every stage of a run. What is left is the agent's own module."""
    for stage in stages or (STARTING, _CLOSING, _TIDYING):
        for name in stage:
            import_module(name)


def carry_out(store: Store, run_id: str, kept: list[str] | None = None) -> Run | None:
    """Returns the run as recorded, or None if it was not this process's to run.

    Given `kept`, the first run that its end lets start is put there, and gets no runner.
    """
    place = Active(store, run_id)
    if not place.take():
        return None
    begun = take_up(store, run_id, clock.now())
    if begun is None:
        place.let_go()
        return None
    job, item, run, profile = begun
    watch = Watch(run_id, place, tree.adopt_orphans(True), lambda: _settle_in(store))
    watch.lifeline, watch.while_waiting = run.start.lifeline, lambda: preload(_CLOSING)
    before = signal.signal(signal.SIGTERM, lambda *_: _interrupt(watch))
    with ExitStack() as held:
        held.callback(place.release)
        output = None
        if isinstance(profile, Failure):
            run = run.failed("start", str(profile))._replace(transcript=None)
        elif run.start.looks:
            item, run = look.perform(store, job, item, run, profile, watch)
        else:
            attempt = Attempt(store, job, item, run, profile, watch, held, partial(save, store))
            steps.perform(attempt)
            item, run, output = attempt.item, attempt.run, attempt.output
        watch.let_sleep()
        tree.adopt_orphans(False)
        signal.signal(signal.SIGTERM, before)
        with detach.keeping_first_run(kept):
            return record(store, item, run, output, place, held)


def take_up(store: Store, run_id: str, now: int) -> tuple[Job, Item, Run, Profile | Failure] | None:
    """Only one runner gets past this, however many were started."""
    with store.write():
        item, run = items.of_run(store, run_id), runs.get(store, run_id)
        if item is None or run is None or item.state != "starting":
            return None
        job = backlog.in_force(store, jobs.by_key(store, run.job_key))
        profile: Profile | Failure
        try:
            if job.review and job.spec_id != run.spec_id:
                raise Failure("an agent changed the job as this run began, and it now waits for review")
            profile = profiles.resolve(job.spec, settings.defaults(store), fallback=item.fallback)
            start = run.start._replace(asked_model=profile.model)
            run = run._replace(agent=profile.agent, model=profile.model, start=start)
        except Failure as error:
            profile = error
        run = run._replace(pid=os.getpid(), spec_id=job.spec_id, started_at=now)
        run = run._replace(transcript=None if run.start.looks else transcript.place(job, run_id))
        return job, transitions.go_on(store, item, run, "take up"), run, profile


def save(store: Store, item: Item, run: Run) -> None:
    """Store what a run has found out and spent so far, which must not die with its runner."""
    with store.write():
        ledger.book(store, run, clock.now())
        transitions.go_on(store, item, run, "progress")


def record(store: Store, item: Item, run: Run, output: str | None, place: Active, held: ExitStack) -> Run:
    """A store that is locked or full is waited for: while the lock is held, nobody calls the run lost."""
    ended, gives_up = clock.now(), time.monotonic() + _PATIENCE
    while True:
        try:
            with store.write():
                # The run's locks go after its record is safe, and before any runner is forked.
                store.after_commit(held.close)
                recorded = close.close(store, _unless_killed(run, place), ended, item, output=output)
                if pending.has_to_admit(store):
                    admit.all_due(store, clock.now())
            return recorded
        except Error:
            if time.monotonic() > gives_up or not os.path.exists(store.path):
                raise
            store.close()
            time.sleep(2)


def _unless_killed(run: Run, place: Active) -> Run:
    """Asked to end while it was failing or going back to wait, it must not be tried again."""
    if run.status in ("failed", "waiting") and run.reason != "killed" and (why := place.stop_request()):
        return (run.with_note(run.error) if run.error else run).failed("killed", why)
    return run


def _interrupt(watch: Watch) -> None:
    watch.stop = watch.stop or Stop(
        "interrupted", "its runner was told to end, as when the machine shuts down"
    )


def _settle_in(store: Store) -> None:
    """The run is a long one, so a tick must notice if it dies, and matins may be upgraded under it.

    So each module that it has imported lazily is loaded now, while that is of the same version.
    """
    tried: set[str] = set()
    while lazy := {name for name in sys.lazy_modules if name.startswith("matins.")} - tried:
        tried |= lazy
        for name in lazy:
            if not name.startswith(_NEVER_NEEDED):
                with suppress(ModuleNotFoundError):  # The name is of something inside a module.
                    import_module(name)
    with suppress(Error, OSError):
        wake.ensure_timer(store)
