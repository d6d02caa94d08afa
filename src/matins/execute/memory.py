"""Notes that a job keeps from one run to the next. They travel in the answer, so no tool is needed."""

import os
from contextlib import suppress

from matins import clock, home, plain
from matins.execute.attempt import Attempt
from matins.model.job import Job
from matins.store import Store, runs

_UNFINISHED = "failed to finish"
LIMIT = 16 * 1024
INSTRUCTIONS = (
    "You keep notes from one run of this task to the next. To replace them, end your last message with the "
    f"whole new notes, in under {LIMIT // 2} characters, between <memory> and </memory>. That part is stored, "
    "and is not shown to the user. Leave it out to keep the notes as they are."
)


def path(store: Store, job: Job) -> str:
    return os.path.join(home.make(job.folder(store.home)), "memory.md")


def recall(store: Store, job: Job) -> list[tuple[str, str]]:
    data = []
    if notes := _read(path(store, job)):
        source = "your notes from earlier runs"
        if doubt := _read(_doubt_path(store, job)):
            source += f". The run that wrote them then {doubt}, so work that they call done may not be"
        data.append((source, notes))
    if last := runs.last_answer(store, job.id, job.key):
        source = f"the answer of the last run, at {clock.iso(last.started_at)} ({last.outcome})"
        data.append((source, (last.final_text or "")[:LIMIT]))
    return data


def keep(attempt: Attempt) -> None:
    """Store the notes that end an answer, and take them out of it. They are in doubt until the run ends ok."""
    store, job, answer = attempt.store, attempt.job, (attempt.run.final_text or "").rstrip()
    rest, found, notes = answer.removesuffix("</memory>").rpartition("<memory>")
    if not found or not answer.endswith("</memory>"):
        return
    home.write(_doubt_path(store, job), _UNFINISHED)
    home.write(path(store, job), notes.strip()[:LIMIT] + "\n")
    attempt.run = attempt.run._replace(final_text=rest.rstrip())
    if len(notes) > LIMIT:
        attempt.run = attempt.run.with_note("the notes were cut at their limit of 16 KiB")
    attempt.wrote_notes = True


def note_outcome(attempt: Attempt) -> None:
    """An ok attempt in the same session bears out the notes of the one before."""
    run, doubt = attempt.run, _doubt_path(attempt.store, attempt.job)
    goes_on = attempt.item.continuation is not None and attempt.item.kind != "reply"
    with suppress(OSError):
        if run.status == "ok" and (attempt.wrote_notes or goes_on):
            os.remove(doubt)
        elif attempt.wrote_notes:
            error = plain.line(attempt.transcript.mask.text(run.error or ""), 300)
            home.write(doubt, f"failed ({run.reason}: {error})")


def _doubt_path(store: Store, job: Job) -> str:
    return os.path.join(job.folder(store.home), "memory.doubt")


def _read(file_path: str) -> str:
    with suppress(FileNotFoundError), open(file_path, encoding="utf-8", errors="replace") as file:
        return file.read(LIMIT)
    return ""
