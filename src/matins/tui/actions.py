"""What can be done to a job from any page that shows it or one of its runs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from textual.binding import Binding

from matins import clock
from matins.errors import Failure, quote
from matins.model.job import Job
from matins.model.run import Run
from matins.service import backend
from matins.store import Store, jobs, runs
from matins.tui import marks
from matins.tui.dialogs import Ask
from matins.tui.page import Gone, Page, job_at
lazy from matins.schedule import parse
lazy from matins.service import manual, operations, reopen
lazy from matins.service.operations import Change
lazy from matins.tui.app import Matins

_OF_BOTH = (
    Binding("r", "start", "run", tooltip="Run the job now, and watch it"),
    Binding("ctrl+k", "kill", "kill", tooltip="End the job's run"),
    Binding("R", "reply", "reply", tooltip="Go on in the run's session"),
    Binding("o", "reopen", "open in the agent", tooltip="Open the session of the job's last run"),
    Binding("l", "list_runs", "its runs"),
)
# None of a run's keys changes the job: someone who reads may well press space to turn the page.
RUN_KEYS = (
    Binding("t", "retry", "try again", tooltip="Run the failed work again, with its data"),
    *_OF_BOTH,
    Binding("i", "show_job", "its job"),
)
JOB_KEYS = (
    *_OF_BOTH,
    Binding("space", "enable", "enable"),
    Binding("space", "disable", "disable"),
    Binding("e", "edit", "edit"),
    Binding("p", "pause", "pause"),
    Binding("p", "resume", "resume"),
    Binding("ctrl+d", "delete", "delete"),
    Binding("u", "restore", "restore"),
)
ACTIONS = {binding.action for binding in (*RUN_KEYS, *JOB_KEYS)}


def in_footer(keys: tuple[Binding, ...], *actions: str) -> list[Binding]:
    """The footer has one line, so the others are listed by "?" and in the command palette."""
    return [replace(binding, show=binding.action in actions) for binding in keys]


class JobPage(Page):
    """A page that has a job in view, and perhaps one of its runs."""

    job: Job | None = None
    run: Run | None = None

    def view(self, job_key: int | None, run: Run | None = None) -> None:
        self.job, self.run = None, run
        with suppress(Gone):
            self.job = job_at(self.store, job_key) if job_key else None

    def offers(self, action: str) -> bool:
        if action not in ACTIONS:
            return super().offers(action)
        if (job := self.job) is None:
            return False
        if job.state == "deleted":
            return action in ("restore", "list_runs", "show_job")
        is_paused, status = (job.paused_until or 0) > self.app.now, self.app.status
        return {
            "kill": job.key in status.running or job.key in status.owing or bool(job.spec.on),
            "retry": self.run is not None and self.run.status in ("failed", "skipped"),
            "enable": job.state != "enabled",
            "disable": job.state == "enabled",
            "pause": not is_paused,
            "resume": is_paused,
            "restore": False,
        }.get(action, True)

    @property
    def _job(self) -> Job:
        assert self.job, "`offers` lets no key through without one"
        return self.job

    def action_show_job(self) -> None:
        self.app.show_job(self._job.key)

    def action_list_runs(self) -> None:
        self.app.show_runs(self._job.id)

    def action_edit(self) -> None:
        self.app.edit_job(self._job)

    def action_enable(self) -> None:
        job = self._job

        def enable(store: Store, name: str, now: int) -> Change:
            require_as_shown(store, job)
            return operations.enable(store, name, now)

        self._once_reviewed("Enable", job, self._operation("Enabling", "Enabled", enable))

    def action_disable(self) -> None:
        self._operation("Disabling", "Disabled", operations.disable)()

    def action_delete(self) -> None:
        also = " and end its run" if self._job.key in self.app.status.running else ""
        self.app.confirm(
            f"Delete {self._job.id}{also}? Its history stays, and it can be restored.",
            self._operation("Deleting", "Deleted", operations.delete),
        )

    def action_restore(self) -> None:
        self._operation("Restoring", "Restored", operations.restore)()

    def action_pause(self) -> None:
        pause(self.app, self._job)

    def action_resume(self) -> None:
        resume(self.app, self._job)

    def action_start(self) -> None:
        job = self._job
        self._launch(job, lambda store: manual.start(store, job, clock.now()))

    def action_retry(self) -> None:
        job, run_id = self._job, self.run and self.run.id
        self._launch(job, lambda store: manual.retry(store, job, run_id, clock.now()))

    def action_reply(self) -> None:
        job = self._job
        to = manual.last_session(self.store, job, self.run)
        began = marks.moment(marks.began(self.run or to), self.app.now)

        def reply(store: Store, text: str) -> Run:
            require_as_shown(store, job)
            return begun(manual.reply(store, job, text, clock.now(), to))

        question = f"Reply to {job.id}, in the session of its run of {began}"
        self._once_reviewed("Run", job, lambda: self.app.push_screen(Ask(question, reply, watcher(self.app))))

    def action_kill(self) -> None:
        app, job = self.app, self._job
        shown = _going(self.store, job)

        def work(store: Store) -> list[Run]:
            if shown and shown.isdisjoint(_going(store, job)):
                raise Failure(f"that run of {job.id} has ended meanwhile, so nothing was killed")
            return manual.kill(store, name_of(store, job), clock.now())

        def kill() -> None:
            app.background.change(
                f"Ending {job.id}",
                work,
                lambda ended: app.say(
                    f"Asked the run of {job.id} to end." if ended else f"{job.id} is not running."
                ),
            )

        is_other = shown and self.run and self.run.id not in shown
        which = " that is going, and not the one shown" if is_other else ""
        app.confirm(f"Kill the run of {job.id}{which}?", kill)

    def action_reopen(self) -> None:
        manual.last_session(self.store, self._job)
        # Textual 8.2 does not take the terminal back after an exception.
        with self.app.suspend(), self.app.reporting():
            reopen.reopen(self.store, self._job)

    def _operation(
        self, doing: str, done: str, call: Callable[[Store, str, int], Change]
    ) -> Callable[[], None]:
        job = self._job
        return partial(
            self.app.background.change,
            f"{doing} {job.id}",
            lambda store: call(store, name_of(store, job), clock.now()),
            partial(report, self.app, done),
        )

    def _launch(self, job: Job, ask: Callable[[Store], Run]) -> None:
        app, doing = self.app, f"Starting {job.id}"
        if doing in app.background.pending:
            raise Failure(f"a run of {job.id} was being started, so that key started no other")

        def work(store: Store) -> Run:
            require_as_shown(store, job)
            return begun(ask(store))

        self._once_reviewed("Run", job, lambda: app.background.change(doing, work, watcher(app)))

    def _once_reviewed(self, verb: str, job: Job, do: Callable[[], object]) -> None:
        """As the command does, show what an agent asked for."""
        if job.review:
            self.app.show_job(job.key)
            self.app.confirm(f"{job.id} waits for review, since {job.review}. {verb} it as shown above?", do)
        else:
            do()


def pause(app: Matins, job: Job | None) -> None:
    def work(store: Store, text: str) -> str:
        now = clock.now()
        until = parse.instant(text, now, clock.zone()) if text.strip() else None
        operations.pause(store, job and name_of(store, job), until, now)
        but = " Jobs on a queue go on; pause those by name." if not job and backend.is_set(store) else ""
        return f"Paused {which} until {clock.local(until) if until else 'resumed'}.{but}"

    which = job.id if job else "all jobs"
    app.push_screen(
        Ask(f'Pause {which} until when? "3d", "monday at 9am", or nothing for no end', work, app.say)
    )


def resume(app: Matins, job: Job | None) -> None:
    app.background.change(
        "Resuming",
        lambda store: operations.resume(store, job and name_of(store, job), clock.now()),
        lambda notes: app.say(f"Resumed {job.id if job else 'all jobs'}.", *notes),
    )


def name_of(store: Store, job: Job) -> str:
    """The core goes by name, and the name of a job that is done or deleted may be another's now."""
    if (holder := jobs.by_name(store, job.id)) and holder.key != job.key:
        raise Failure(f"the name {quote(job.id)} has passed to another job")
    return job.id


def _going(store: Store, job: Job) -> set[str]:
    return {run.id for run in runs.running_anywhere(store) if run.job_key == job.key}


def require_as_shown(store: Store, job: Job) -> None:
    """A review is of the job that was on the screen."""
    if (stored := job_at(store, job.key)).review and stored.spec != job.spec:
        raise Failure(f"{job.id} has changed since it was shown, and waits for review; look at it again")


def report(app: Matins, verb: str, change: Change) -> None:
    job = change.job
    coming = [f"It runs next {marks.moment(job.next_at, app.now)}."] if job.next_at else []
    app.say(f"{verb} {job.id}.", *coming, *change.notes)


def begun(run: Run) -> Run:
    if run.status == "skipped":
        raise Failure(f"{quote(run.job_id)} was not run ({run.reason}): {run.error}")
    return run


def watcher(app: Matins) -> Callable[[Run], None]:
    """Opens the run, unless the user has gone on to something else."""
    page = app.page

    def watch(run: Run) -> None:
        if app.screen is page:
            app.show_run(run)
        else:
            app.say(f"Started {run.job_id}.")

    return watch
