"""Removing old transcripts with their sessions, and cutting old answers short. Run records stay."""

import os
from contextlib import suppress
lazy import shutil

from matins.model.job import Job
from matins.model.run import Run
from matins.model.settings import size
from matins.schedule import durations
from matins.store import Store, answers, items, jobs, runs, settings
lazy from matins.proposals import kept, worktree

_BATCH = 200


def everything(store: Store, now: int) -> None:
    most = size(settings.text(store, "retention-size"))
    for key in {*jobs.with_transcripts(store), *answers.jobs_over(store, most)}:
        job = jobs.by_key(store, key)
        one_job(store, job, now)
        _remove_cache(store, job, most)


def one_job(store: Store, job: Job, now: int) -> None:
    _remove_data(store, job)
    oldest = now - durations.parse(settings.text(store, "retention"))
    most = size(settings.text(store, "retention-size"))
    answers.cut_oldest(store, job.key, most)
    # Most calls end here, with no write.
    if job.transcript_bytes <= most and not any(_began(run) < oldest for run in _spare(store, job, 3)):
        return
    while True:
        with store.write():
            total, gone = jobs.by_key(store, job.key).transcript_bytes, []
            for run in _spare(store, job, _BATCH):
                if total <= most and _began(run) >= oldest:
                    break
                total -= run.transcript_bytes
                gone.append(run)
                _remove_transcript(store, run)
                runs.forget_transcript(store, run.id)
            jobs.update(store, job.key, transcript_bytes=max(0, total))
        if not gone:
            return
        _remove_sessions(store, job, {run.session.sessions for run in gone if run.session.sessions})


def remove_files(store: Store, job: Job, run: Run) -> None:
    """Those of an attempt that has no record of its own."""
    with suppress(OSError):
        _remove_transcript(store, run)
    if run.session.sessions and not run.session.resumed:
        _remove_sessions(store, job, {run.session.sessions})


def _remove_transcript(store: Store, run: Run) -> None:
    """With the files that were kept beside it."""
    path = os.path.join(store.home, run.transcript or "")
    with suppress(FileNotFoundError):
        os.remove(path)
    if os.path.isdir(kept := path.removesuffix(".jsonl") + ".kept"):
        shutil.rmtree(kept, ignore_errors=True)


def _remove_cache(store: Store, job: Job, most_bytes: int) -> None:
    """A sandbox's package caches, which its next run fills again."""
    if not os.path.isdir(cache := os.path.join(job.folder(store.home), "cache")):
        return
    if os.path.exists(aside := cache + ".old"):
        worktree.remove(aside)
    if job.state in ("deleted", "done") or kept.size(cache) > most_bytes:
        with store.write():  # No run starts meanwhile.
            if not runs.running(store, job.id):
                os.rename(cache, aside)
        worktree.remove(aside)


def _remove_data(store: Store, job: Job) -> None:
    """The files of items that are gone. Under the lock, since an item's file is written before it is stored."""
    if os.path.isdir(folder := os.path.join(job.folder(store.home), "items")) and os.listdir(folder):
        with store.write():
            for name in os.listdir(folder):
                if not items.get(store, name):
                    os.remove(os.path.join(folder, name))


def _began(run: Run) -> int:
    return run.started_at or run.created_at


def _spare(store: Store, job: Job, limit: int) -> list[Run]:
    """The oldest, but never the newest, the newest that failed, or one being written."""
    kept = {run.id for failed in (False, True) if (run := runs.newest_transcript(store, job, failed=failed))}
    found = runs.oldest_transcripts(store, job.key, limit)
    return [run for run in found if run.id not in kept and run.status != "running"]


def _remove_sessions(store: Store, job: Job, folders: set[str]) -> None:
    if not folders:
        return
    last = runs.last_with_session(store, job.id, job.key)
    for folder in folders - {last.session.sessions if last else None}:
        if not runs.uses_sessions(store, job.key, folder):
            shutil.rmtree(os.path.join(job.folder(store.home), "sessions", folder), ignore_errors=True)
