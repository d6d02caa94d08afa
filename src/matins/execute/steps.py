"""The steps of one run, from its environment to its outcome."""

import os
from contextlib import suppress
lazy import traceback

from matins.accounts import identity
from matins.errors import Failure, quote
from matins.execute import confine, delivery, environment, gate, times, transcript, tree, turn
from matins.execute.active import Active
from matins.execute.attempt import Attempt
from matins.model.mask import Mask
from matins.model.run import Run
from matins.store import Store, jobs
lazy from matins.execute import memory, prune, workspace


def perform(attempt: Attempt) -> None:
    """Never raises: a fault of ours is an outcome too."""
    try:
        _take_steps(attempt)
    except (Failure, OSError) as error:
        has_worked = attempt.run.answered or attempt.run.exit_code is not None
        attempt.run = attempt.run.failed("interrupted" if has_worked else "start", str(error))
    except Exception as error:
        traceback.print_exc()
        attempt.run = attempt.run.failed("interrupted", f"matins itself failed: {error!r}")
    if attempt.job.spec.memory:
        memory.note_outcome(attempt)
    _finish(attempt)


def after_death(store: Store, run: Run, place: Active) -> Run:
    """End what a run has left going, now that its runner has died, and save its work."""
    tree.end(lambda: tree.left_by(run.id, place.children()))
    run = confine.after_death(run, place.scratch())
    if not run.worktree:
        return run
    return workspace.after_death(store, jobs.by_key(store, run.job_key), run)


def tidy(store: Store, run: Run, now: int) -> None:
    """Once a run is recorded, bring its job's files back within their limits."""
    job = jobs.by_key(store, run.job_key)
    prune.one_job(store, job, now)
    if job.spec.worktree:
        workspace.tidy(store, job, now)


def _take_steps(attempt: Attempt) -> None:
    _prepare(attempt)
    if not attempt.job.spec.worktree:
        if _passes_gates(attempt):
            _work(attempt)
            delivery.deliver(attempt, None)
        return
    workspace.skip_while_open(attempt)
    if not attempt.is_going or not _passes_gates(attempt):
        return
    space = workspace.Workspace(attempt)
    try:
        space.enter()
        if attempt.is_going:
            _work(attempt)
            delivery.deliver(attempt, space.commit())
    finally:
        space.leave()


def _passes_gates(attempt: Attempt) -> bool:
    gate.before(attempt)
    if attempt.is_going and (stop := attempt.watch.beat()):
        attempt.run = attempt.run.failed(*stop)
    return attempt.is_going


def _work(attempt: Attempt) -> None:
    if attempt.item.delivers:
        delivery.take_up(attempt)
        return
    turn.take(attempt)
    if attempt.job.spec.memory and attempt.profile.agent != "shell":
        memory.keep(attempt)
    gate.after(attempt)


def _prepare(attempt: Attempt) -> None:
    store, job, profile = attempt.store, attempt.job, attempt.profile
    attempt.env = environment.of_commands(store, job, profile, attempt.run.id)
    os.umask(int(job.context.get(environment.UMASK, "022"), 8))
    attempt.env |= times.variables(attempt)
    attempt.transcript.mask = Mask(environment.secrets(store, job, profile))
    attempt.run = attempt.run._replace(
        account=identity.account(profile, environment.with_login(attempt.env, job, profile))
    )
    if not os.path.isdir(attempt.cwd):
        raise Failure(
            f'the folder {quote(attempt.cwd)} is gone; give another with "matins edit {job.id} --cwd"'
        )
    attempt.watch.timeout = turn.limit(job.spec.timeout)


def _finish(attempt: Attempt) -> None:
    store, run, writer = attempt.store, attempt.run, attempt.transcript
    if run.reason in ("auth", "start") and (
        advice := environment.unseen_key(attempt.job, attempt.profile, attempt.env)
    ):
        run = run._replace(error=f"{run.error}\n{advice}")
    writer.close()
    if run.status in ("skipped", "waiting"):
        with suppress(OSError):
            os.remove(os.path.join(store.home, run.transcript or ""))
        run = run._replace(transcript=None)
    run = run.with_note(writer.cut) if writer.cut else run
    size = run.transcript_bytes + transcript.size(store, run)  # The first is that of the files kept with it.
    attempt.run = _masked(run._replace(transcript_bytes=size), writer.mask)


def _masked(run: Run, mask: Mask) -> Run:
    def clean(text: str) -> str:
        # A path that is not UTF-8 may be in an error, and SQLite could not store it.
        return mask.text(text).encode(errors="replace").decode()

    return run._replace(
        error=run.error and clean(run.error),
        final_text=run.final_text and clean(run.final_text),
        notes=tuple(map(clean, run.notes)),
        denied=tuple(map(clean, run.denied)),
    )
