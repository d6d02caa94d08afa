"""Giving a job an input, and choosing what becomes of its source's first finds."""

from matins.errors import BadInput, quote
from matins.model import intake
from matins.model.intake import FirstFinds
from matins.model.item import Data, Item, new_item
from matins.model.job import Job
from matins.model.run import Run
from matins.service import backend, manual, rules
from matins.store import Store

_LONGEST_KEY = 1000


def limit(job: Job) -> int:
    """Bytes of one input."""
    return (intake.ON_A_QUEUE if job.spec.on else intake.HERE).payload


def give(store: Store, job: Job, payload: bytes, key: str | None, now: int) -> Run:
    """Owe a run for an input. It waits out whatever would hold a slot back, but for a window."""
    return manual.ask(store, job, _as_item(job, payload, key, now), rules.A_PERSON, now)


def _as_item(job: Job, payload: bytes, key: str | None, now: int) -> Item:
    if len(payload) > limit(job):
        where = " on a queue" if job.spec.on else ""
        raise BadInput(
            f"the input is over the limit of {limit(job):,} bytes{where}; save it, and give its path"
        )
    try:
        text = payload.decode("utf-8-sig")
    except UnicodeError:
        raise BadInput(
            "the input is not UTF-8 text; save it as that, or give its path as the input"
        ) from None
    if "\0" in text:
        raise BadInput("the input is not UTF-8 text; save it as that, or give its path as the input")
    if key is not None and not (key.strip() and key.isprintable() and len(key) <= _LONGEST_KEY):
        raise BadInput(f"--key {quote(key)} is not one line of up to {_LONGEST_KEY:,} characters")
    if job.spec.folders:
        raise BadInput(f"{quote(job.id)} has --folders, and an input does not say which of them it is for")
    return new_item(job, "input", "input", now, key)._replace(data=(Data("an input to this job", text),))


def choose_first_finds(store: Store, job: Job, choice: FirstFinds, now: int) -> list[str]:
    """What to do with what a job's first look finds, or has found. Returns notes."""
    rules.outside_run("enable jobs")
    if job.source not in ("each", "file"):
        raise BadInput(f'--{choice} is for a job with --each or "on file", and {quote(job.id)} has neither')
    count = backend.of_job(job).choose_first_finds(store, job, choice, now)
    fate = "will be worked through" if choice == "backfill" else "passed over"
    return (
        [f"The {count:,} that its first look found {'are ' if choice == 'from-now' else ''}{fate}."]
        if count
        else []
    )
