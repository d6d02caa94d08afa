"""Does the Temporal server answer, and has each queue in use a worker?"""

from collections.abc import Iterator

from matins.doctor.finding import Finding, from_failure
from matins.errors import Failure, quote
from matins.model.job import Job
from matins.service import backend
from matins.store import Store, jobs, settings


def examine(store: Store, chosen: list[Job], now: int) -> Iterator[Finding]:
    """With no server set and no job on a queue, there is nothing to say."""
    on_queues = [job for job in chosen if job.spec.on]
    names = tuple(job.id for job in on_queues)
    if not settings.text(store, "temporal"):
        if on_queues:
            fix = 'run "matins config set temporal HOST:PORT"'
            yield Finding("fleet", "problem", "no Temporal server is set", fix, names)
        return
    try:
        backend.require_fleet()
    except Failure as error:
        yield from_failure("fleet", error, "")._replace(jobs=names)
        return
    survey = backend.survey(store, now)
    assert survey
    if survey.problem:
        fix = 'start the server, or correct the settings that "matins config" lists under temporal'
        yield from_failure("fleet", survey.problem, fix)._replace(jobs=names)
        return
    namespace = quote(settings.text(store, "temporal-namespace"))
    yield Finding(
        "fleet", "ok", f"the Temporal server {survey.server} answers, and has the namespace {namespace}"
    )

    backend.refresh(store)  # Another machine may have disabled or moved a job.
    users: dict[str, list[str]] = {}
    for job in (jobs.by_key(store, each.key) for each in on_queues):
        if job.state == "enabled" and job.spec.on:
            users.setdefault(job.spec.on, []).append(job.id)
    workers = {queue.name: queue.workers for queue in survey.queues}
    for queue, group in users.items():
        answers = {each["worker"]: each["running"] is not None for each in workers.get(queue, ())}
        yield _of_queue(queue, answers)._replace(jobs=tuple(group))


def _of_queue(queue: str, answers: dict[str, bool]) -> Finding:
    """`answers` is by worker."""
    if alive := [worker for worker, does in answers.items() if does]:
        return Finding("fleet", "ok", f"the queue {quote(queue)} is served by {', '.join(alive)}")
    silent = f" ({', '.join(answers)}: no answer)" if answers else ""
    message = f"the queue {quote(queue)} has no worker{silent}, so its jobs do not fire"
    return Finding("fleet", "problem", message, f'start one with "matins worker --queue {queue} --root DIR"')
