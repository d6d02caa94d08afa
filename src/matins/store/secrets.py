"""Erasing what deleted jobs had stored: their variables, their addresses and a proxy's password."""

import json

from matins.model.job import Job
from matins.store import Store, jobs


def of_deleted_jobs(store: Store, before: int, name: str | None = None) -> list[int]:
    """The keys of the jobs that still have some."""
    query = """SELECT key FROM jobs WHERE state = 'deleted' AND updated_at <= ? AND id = coalesce(?, id)
        AND (secrets IS NOT NULL OR context LIKE '%://%@%')"""
    return [row[0] for row in store.db.execute(query, (before, name))]


def erase(store: Store, key: int) -> None:
    """Its variables keep their names, with no value."""
    job = jobs.by_key(store, key)
    context = {name: value for name, value in job.context.items() if not ("://" in value and "@" in value)}
    jobs.update(store, key, secrets=None, context=json.dumps(context))
    for address in job.spec.notify:
        store.db.execute("DELETE FROM messages WHERE job_key = ? AND address = ?", (key, address))
    for subject, kind, told in store.db.execute("SELECT subject, kind, told FROM incidents").fetchall():
        kept = {address: heard for address, heard in json.loads(told).items() if heard[1] != key}
        query = "UPDATE incidents SET told = ? WHERE subject = ? AND kind = ?"
        store.db.execute(query, (json.dumps(kept), subject, kind))


def erased_names(store: Store, job: Job) -> list[str]:
    is_erased = store.db.execute("SELECT secrets IS NULL FROM jobs WHERE key = ?", (job.key,)).fetchone()[0]
    return sorted(job.spec.env) if is_erased else []
