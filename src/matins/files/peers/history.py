"""Taking another tool's runs and transcripts into the store."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from matins import home
from matins.files.peers.found import Found, Leftover, OldRun, Peer
from matins.model import profiles
from matins.model.job import Job
from matins.model.mask import Mask
from matins.model.run import Run
from matins.store import Store, jobs, runs, settings, sources

# One transaction each, so that memory is bounded and a tick never waits long for the store.
BATCH = 20_000


class Count(NamedTuple):
    runs: int
    transcripts: int
    known: int
    """Runs that were here already."""


def import_runs(
    store: Store, peer: Peer, found: Found, owner: Callable[[str], Job], *, dry_run: bool
) -> Count:
    """`owner` gives the job for the tool's own id of one."""
    added = transcripts = seen = 0
    places: dict[int, tuple[str, Mask]] = {}
    sources.widen_cache(store)
    while batch := list(islice(found.runs, BATCH)):
        seen += len(batch)
        fresh = []
        sizes: Counter[tuple[int, str]] = Counter()
        for old in _new(store, batch):
            job = owner(old.run.job_id)
            run = old.run
            if old.output and not dry_run:
                if job.key not in places:
                    places[job.key] = _place(store, job)
                run = _carried(store, peer, old, *places[job.key], found.leftovers)
            transcripts += bool(old.output if dry_run else run.transcript)
            sizes[job.key, job.id] += run.transcript_bytes
            fresh.append(Run._make((run.id, job.key, job.id, *run[3:])))
        with store.write():
            added += runs.add_copies(store, fresh)
            for (key, name), size in sizes.items():
                jobs.add_transcript_bytes(store, key, size)
                sources.set_last_run(store, key, name)
    return Count(added, transcripts, seen - added)


def _new(store: Store, batch: Sequence[OldRun]) -> list[OldRun]:
    """A run keeps its id unless another has it: among 100,000 ids of 32 bits, two are likely the same."""
    starts = sources.run_starts(store, [old.run.id for old in batch])
    new = []
    for old in batch:
        run = old.run
        if starts.get(run.id, run.created_at) != run.created_at:
            run = run._replace(id=f"{run.created_at:x}{run.id}")
            old = old._replace(run=run)
            starts |= sources.run_starts(store, [run.id])
        if run.id not in starts:
            starts[run.id] = run.created_at
            new.append(old)
    return new


def _place(store: Store, job: Job) -> tuple[str, Mask]:
    """The job's folder of transcripts inside the state folder, and the values to keep out of them."""
    profile = settings.all_profiles(store).get(job.spec.profile or "", profiles.Profile())
    folder = home.make(job.folder(store.home), "runs")
    return os.path.relpath(folder, store.home), Mask([*job.spec.env.values(), *profile.env.values()])


def _carried(
    store: Store, peer: Peer, old: OldRun, folder: str, mask: Mask, leftovers: list[Leftover]
) -> Run:
    inside = f"{folder}{os.sep}{old.run.id}.jsonl"
    path = f"{store.home}{os.sep}{inside}"
    try:
        return peer.carry(old, path, mask)._replace(transcript=inside, transcript_bytes=os.stat(path).st_size)
    except OSError as error:
        leftovers.append(
            Leftover(str(old.output), f"the run is imported without its transcript ({error.strerror})")
        )
        return old.run
