"""What can be done to a job from any page that shows it or one of its runs."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from matins import clock
from matins.errors import Failure, quote
from matins.model.job import Job
from matins.model.run import Run
from matins.service import backend
from matins.store import Store, items, jobs
from matins.tui import marks
from matins.tui.desk import FAULTS, Desk
from matins.tui.page import Gone, Key, Typing, job_at

if TYPE_CHECKING:
    from matins.service.operations import Change


def keys(desk: Desk, job: Job, shown: str = "") -> list[Key]:
    """`shown` has the labels to put at the foot of the screen; by default, all that are of use now."""
    going, on = job.key in desk.status.running, job.state == "enabled"
    paused, gone = (job.paused_until or 0) > desk.now, job.state == "deleted"
    talks = job.spec.agent != "shell" and bool(job.last_run) and not going
    table: list[tuple[str, str, Callable[[Desk, Job], None], bool]] = [
        ("r", "run", _run, not going),
        ("ctrl+k", "kill", _kill, going),
        (" ", "disable" if on else "enable", _disable if on else _enable, True),
        ("e", "edit", _edit, True),
        ("R", "reply", _reply, talks),
        ("l", "runs", _list_runs, True),
        ("p", "resume" if paused else "pause", resume if paused else pause, on),
        ("ctrl+d", "delete", _delete, True),
        ("o", "open in the agent", _reopen, False),
        ("u", "restore", _restore, False),
    ]
    if gone:
        table = [(name, label, do, label in ("runs", "restore")) for name, label, do, _ in table]
    return [
        Key(name, label, partial(do, desk, job), useful and (not shown or label in shown.split()))
        for name, label, do, useful in table
    ]


def of_run(desk: Desk, job_key: int | None) -> list[Key]:
    """None of them changes the job: someone who reads may well press space to turn the page."""
    try:
        job = job_at(desk.store, job_key or 0)
    except Gone:
        return []
    own = [key for key in keys(desk, job, "run kill reply") if key.name in ("r", "ctrl+k", "R", "o", "l")]
    return [*own, Key("i", "its job", partial(show_job, desk, job.key))]


def new(desk: Desk) -> None:
    from matins.tui.pages.job_form import JobForm

    desk.open(JobForm(desk, None))


def show_job(desk: Desk, key: int) -> None:
    from matins.tui.pages.job import Detail

    if not (isinstance(desk.page, Detail) and desk.page.job.key == key):
        desk.open(Detail(desk, key))


def show_run(desk: Desk, run: Run | None) -> None:
    from matins.tui.pages.chat import Chat

    if run is None:
        raise Failure("there is no run to show")
    if isinstance(desk.page, Chat):
        desk.close(desk.page)
    desk.open(Chat(desk, run))


def pause(desk: Desk, job: Job | None) -> None:
    def work(store: Store, text: str) -> str:
        from matins.schedule import parse
        from matins.service import operations

        now = clock.now()
        until = parse.instant(text, now, clock.zone()) if text.strip() else None
        operations.pause(store, job and name_of(store, job), until, now)
        but = " Jobs on a queue go on; pause those by name." * (not job and backend.is_set(store))
        return f"Paused {which} until {clock.local(until) if until else 'resumed'}.{but}"

    which = job.id if job else "all jobs"
    desk.ask(
        f'Pause {which} until when? "3d", "monday at 9am", or nothing for no end', work, desk.say, Typing()
    )


def resume(desk: Desk, job: Job | None) -> None:
    from matins.service import operations

    desk.act(
        "Resuming",
        lambda store: operations.resume(store, job and name_of(store, job), clock.now()),
        lambda notes: desk.say(f"Resumed {job.id if job else 'all jobs'}.", *notes),
    )


def name_of(store: Store, job: Job) -> str:
    """The core goes by name, and the name of a job that is done or deleted may be another's now."""
    if (holder := jobs.by_name(store, job.id)) and holder.key != job.key:
        raise Failure(f"the name {quote(job.id)} has passed to another job")
    return job.id


def report(desk: Desk, verb: str, change: "Change") -> None:
    job = change.job
    coming = [f"It runs next {marks.moment(job.next_at, desk.now)}."] if job.next_at else []
    desk.say(f"{verb} {job.id}.", *coming, *change.notes)


def _operate(
    desk: Desk, job: Job, doing: str, done: str, call: "Callable[[Store, str, int], Change]"
) -> None:
    desk.act(
        f"{doing} {job.id}",
        lambda store: call(store, name_of(store, job), clock.now()),
        partial(report, desk, done),
    )


def _once_reviewed(desk: Desk, job: Job, verb: str, do: Callable[[], None]) -> None:
    """As the command does, show what an agent asked for."""
    if job.review:
        show_job(desk, job.key)
        desk.confirm(f"{job.id} waits for review, since {job.review}. {verb} it as shown above?", do)
    else:
        do()


def _enable(desk: Desk, job: Job) -> None:
    from matins.service import operations

    _once_reviewed(
        desk, job, "Enable", partial(_operate, desk, job, "Enabling", "Enabled", operations.enable)
    )


def _disable(desk: Desk, job: Job) -> None:
    from matins.service import operations

    _operate(desk, job, "Disabling", "Disabled", operations.disable)


def _delete(desk: Desk, job: Job) -> None:
    from matins.service import operations

    also = " and end its run" if job.key in desk.status.running else ""
    desk.confirm(
        f"Delete {job.id}{also}? Its history stays, and it can be restored.",
        partial(_operate, desk, job, "Deleting", "Deleted", operations.delete),
    )


def _restore(desk: Desk, job: Job) -> None:
    from matins.service import operations

    _operate(desk, job, "Restoring", "Restored", operations.restore)


def _edit(desk: Desk, job: Job) -> None:
    from matins.tui.pages.job_form import JobForm

    desk.open(JobForm(desk, job))


def _list_runs(desk: Desk, job: Job) -> None:
    from matins.tui.pages.runs import Runs

    if not (isinstance(desk.page, Runs) and desk.page.name == job.id):
        desk.open(Runs(desk, job.id))


def _run(desk: Desk, job: Job) -> None:
    from matins.service import manual

    def work(store: Store) -> Run:
        return _begun(store, manual.start(store, job, clock.now()))

    _once_reviewed(desk, job, "Run", lambda: desk.act(f"Starting {job.id}", work, _watcher(desk)))


def _reply(desk: Desk, job: Job) -> None:
    from matins.service import manual

    last = manual.last_session(desk.store, job)
    desk.ask(
        f"Reply to {job.id}, in the session of its run of {marks.moment(marks.began(last), desk.now)}",
        lambda store, text: _begun(store, manual.reply(store, job, text, clock.now())),
        _watcher(desk),
        Typing(),
    )


def _begun(store: Store, run: Run) -> Run:
    if run.status == "skipped":
        raise Failure(f"{quote(run.job_id)} was not run ({run.reason}): {run.error}")
    return run


def _watcher(desk: Desk) -> Callable[[Run], None]:
    """Opens the run, unless the user has gone on to something else."""
    page = desk.page

    def watch(run: Run) -> None:
        if desk.page is page and not desk.question:
            show_run(desk, run)
        else:
            desk.say(f"Started {run.job_id}.")

    return watch


def _kill(desk: Desk, job: Job) -> None:
    from matins.service import manual

    def kill() -> None:
        desk.act(
            f"Ending {job.id}",
            lambda store: manual.kill(store, name_of(store, job), clock.now()),
            lambda ended: desk.say(
                f"Asked the run of {job.id} to end." if ended else f"{job.id} is not running."
            ),
        )

    if not (job.spec.on or job.key in desk.status.running or items.count(desk.store, job.key)):
        raise Failure(f"{quote(job.id)} is not running")
    desk.confirm(f"Kill the run of {job.id}?", kill)


def _reopen(desk: Desk, job: Job) -> None:
    from matins.service import manual, reopen

    manual.last_session(desk.store, job)
    with desk.app.suspend():
        # Textual 8.2 does not take the terminal back after an exception.
        try:
            reopen.reopen(desk.store, job)
        except FAULTS as error:
            desk.fail(error)
