"""Writing jobs as files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from matins.errors import BadInput, Failure, quote
from matins.files import folder, form, plan
from matins.model.job import Job
from matins.service import lookup
from matins.store import Store, jobs, sources
from matins.store.sources import Source


class Export(NamedTuple):
    job: Job
    path: str
    written: bool
    """False if the file said so already."""


def export(store: Store, names: Sequence[str], target: str | None, *, force: bool = False) -> list[Export]:
    """With no names, every job but the reminders, loops and timers of sessions."""
    place = os.path.realpath(os.path.expanduser(target) if target else form.nearest())
    chosen = [lookup.find(store, name) for name in dict.fromkeys(names)]
    chosen = chosen or [job for job in jobs.listed(store) if job.role == "job"]
    paths = _paths(store, chosen, place)
    exports = [Export(job, paths[job.key], not _says(paths[job.key], job)) for job in chosen]
    in_the_way = [folder.shown(each.path) for each in exports if each.written and os.path.lexists(each.path)]
    if in_the_way and not force:
        raise folder.refusal([f"{path} differs from its job; --force replaces it" for path in in_the_way])
    for job, path, written in exports:
        try:
            if written:
                os.makedirs(place, exist_ok=True)
                with open(path, "w", encoding="utf-8", newline="") as file:
                    file.write(form.write(job, folder=place, named=os.path.basename(path) != f"{job.id}.md"))
        except OSError as error:
            raise Failure(f"cannot write {quote(path)} ({error.strerror})") from None
    read_back = [_read(each.path) for each in exports]
    with store.write():
        for (job, path, _), parsed in zip(exports, read_back, strict=True):
            applied = any(each.applied and each.path == path for each in sources.of_job(store, job.key))
            sources.put(store, Source(job.key, path, applied, parsed.stamps, form.said(parsed)))
    return exports


def _paths(store: Store, chosen: Sequence[Job], place: str) -> dict[int, str]:
    paths = {
        job.key: source.path
        for job in chosen
        for source in sorted(sources.of_job(store, job.key), key=lambda each: each.applied)
        if os.path.dirname(source.path) == place
    }
    # Names that differ only in case are one file on macOS and Windows.
    taken = {os.path.basename(path).lower() for path in paths.values()}
    for job in chosen:
        if job.key not in paths:
            stem = job.id
            while f"{stem}.md".lower() in taken or form.is_ignored(f"{stem}.md"):
                stem = f"job-{stem}"
            taken.add(f"{stem}.md".lower())
            paths[job.key] = os.path.join(place, f"{stem}.md")
    return paths


def _read(path: str) -> form.Form:
    text, stamps = form.read(path)
    return form.parse(text, path, stamps)


def _says(path: str, job: Job) -> bool:
    with suppress(BadInput):
        file = _read(path)
        request = plan.request(file, job, None)
        return file.name in (None, job.id) and not (request.changes or request.enable is not None)
    return False
