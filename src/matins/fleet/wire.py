"""What travels through Temporal, and under which names. No variable, address or profile is among it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matins.engine import upgrade
from matins.model import options
from matins.model.item import Item
from matins.model.job import Job, Spec, State
from matins.model.run import Run, Session
from matins.store import item_rows, rows
from matins.store.format1 import OldRun

Json = dict[str, Any]  # The converter of temporalio 1.39 cannot read an alias made with `type`.

JOB, LEDGER, WORKER = "matins.job", "matins.ledger", "matins.worker"
"""The types of workflow."""
MOST_DEFINITION = 512 * 1024
"""Bytes of JSON. Temporal refuses a payload over 2 MB."""
WORKER_LOST = "its worker {} died or was cut off before the run ended"
_MOST_TEXT = 16_000
_MOST_DATA = 64_000
_OF_JOB = (
    "id state schedule zone created_at updated_at created_by role jitter anchor started times_used next_at "
    "paused_until review draft_of deleted_from"
).split()
_SECRET = ("env", "notify")
_OF_ONE_STORE = ("job_key", "spec_id", "pid", "transcript", "transcript_bytes")
_CUT = "[the start is left out]\n"


def job_id(name: str) -> str:
    return f"matins/job/{name}"


def queue_id(queue: str) -> str:
    """Of its ledger, and of the task queue that carries its workflows."""
    return f"matins/queue/{queue}"


def runs_id(queue: str) -> str:
    """The task queue that a worker polls while it has a free place."""
    return f"matins/runs/{queue}"


def worker_id(worker: str) -> str:
    """Of a worker's own workflow, and of the task queue that only it polls."""
    return f"matins/worker/{worker}"


class Change(NamedTuple):
    definition: Json
    base: int
    """The revision that was changed; 0 for a job that is new to the server."""


class Progress(NamedTuple):
    """All that changes as a job fires. Its workflow publishes it as a memo, which needs no worker to read."""

    name: str
    queue: str
    created_at: int
    revision: int
    """Of the definition in force."""
    state: State
    next_at: int | None
    times_used: int
    wake_at: int | None
    stamp: int = 0
    """Grows with each step, and is near the time of the last."""
    through: int = 0
    """Every slot up to this instant has been claimed."""
    last_run: str | None = None
    open: Sequence[Json] = ()
    """The run that is going, if any, and then those that the log shows as waiting."""
    items: Sequence[Json] | None = None
    """The job's, with the last few that can be retried. None in format 1, whose `open` stands for them."""
    streak: Sequence[int] = ()
    intake: Json = {}
    seen: Sequence[int] = ()
    keeper: str | None = None
    """The worker that last told of a run as lost, and so has the alert to take back."""
    recent: Sequence[Json] = ()
    """The newest two records."""
    spend: Sequence[Sequence[Any]] = ()
    ready: bool = False
    """An item needs only a worker."""
    prefers: str | None = None
    """The worker that has that item's session, worktree or whole data."""
    worker: str | None = None
    """The one that has, or last had, a run of the job."""
    ticket: str | None = None
    """Of the offer under which a run is going now."""
    stop: str | None = None
    """Why that run is to be ended."""
    lost: Sequence[str] = ()
    """The tickets of runs that were given up, and whose workers may yet say how they ended."""

    @property
    def is_over(self) -> bool:
        """A job that is done may still owe an input, or another attempt at one."""
        return self.state in ("done", "deleted") and not (self.open or self.ready) and self.wake_at is None


def progress_of(fields: Mapping[str, Any]) -> Progress:
    return Progress(**{name: value for name, value in fields.items() if name in Progress._fields})


def first_progress(definition: Json) -> Progress:
    job = job_of(definition)
    start = (job.state, job.next_at, job.times_used, job.next_at)
    return Progress(job.id, job.spec.on or "", job.created_at, definition["revision"], *start)


def define(job: Job, revision: int, now: int) -> Json:
    """Options left as they are stay out, so that an older worker meets a new one only where it is used."""
    blank = Spec()._asdict()
    spec = {key: value for key, value in job.spec._asdict().items() if value != blank[key]}
    return {
        "revision": revision,
        "at": now,
        "job": {name: getattr(job, name) for name in _OF_JOB},
        "spec": {key: value for key, value in spec.items() if key not in _SECRET},
    }


def newest(definition: Json, events: list[Json]) -> Json:
    """The definition in force after some events."""
    put = [event["definition"] for event in events if event["kind"] == "put"]
    return max([definition, *put], key=lambda each: int(each["revision"]))


def job_of(definition: Json) -> Job:
    given = definition["spec"]
    known = {key: given[key] for key in Spec._fields if key in given and key not in _SECRET}
    spec = Spec._make(
        (Spec()._asdict() | {k: tuple(v) if isinstance(v, list) else v for k, v in known.items()}).values()
    )
    fields = {name: definition["job"][name] for name in _OF_JOB}
    options.name(fields["id"])  # It becomes part of paths.
    return Job(key=0, spec_id=0, spec=spec, **fields)


def pack(run: Run) -> Json:
    """Long texts are cut, and the transcript has them whole."""
    run = run._replace(
        error=_start_of(run.error),
        final_text=_start_of(run.final_text),
        start=run.start._replace(lifeline=None),
        session=Session(cwd=run.session.cwd, resumed=run.session.resumed),
    )
    usual = Run._field_defaults
    return {
        name: value
        for name, value in zip(rows.RUN_COLUMNS, run, strict=False)
        if name not in _OF_ONE_STORE and (name not in usual or value != usual[name])
    } | {"details": rows.details_of(run)}


def unpack(fields: Json, job_key: int) -> Run:
    known = {name: fields[name] for name in rows.RUN_COLUMNS if name in fields and name not in _OF_ONE_STORE}
    return rows.with_details(Run(job_key=job_key, spec_id=None, **known), fields.get("details", {}))


def pack_item(item: Item) -> Json:
    """Much data is cut. The worker that found it has it whole."""
    room = _MOST_DATA // max(1, len(item.data))
    if sum(len(each.text) for each in item.data) > _MOST_DATA:
        data = (
            each._replace(text=_CUT + each.text[-room:]) if len(each.text) > room else each
            for each in item.data
        )
        item = item._replace(data=tuple(data), is_cut=True)
    return item_rows.item_json(item._replace(position=None, job_key=0))


def unpack_item(fields: Json, job_key: int) -> Item:
    item = item_rows.item_from(fields)
    return item._replace(job_key=job_key, data=tuple(each._replace(file=None) for each in item.data))


def items_of(progress: Progress, job_key: int) -> list[Item]:
    if progress.items is None:
        return [format_1_item(run, job_key) for run in progress.open]
    return [unpack_item(each, job_key) for each in progress.items]


def format_1_item(fields: Json, job_key: int) -> Item:
    """That of a run which a worker of format 1 packed."""
    run = unpack(fields, job_key)
    item = upgrade.as_item(
        OldRun(run, fields.get("errand", {}), fields.get("not_before", 0), fields.get("held_by"))
    )
    return item._replace(state="running") if run.status == "running" else item


def _start_of(text: str | None) -> str | None:
    return (
        text[:_MOST_TEXT] + "\n[the rest is in the transcript]"
        if text and len(text) > 2 * _MOST_TEXT
        else text
    )
