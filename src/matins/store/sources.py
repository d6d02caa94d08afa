"""Queries on where jobs came from: Markdown files, and other tools."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from matins.store import Store


class Source(NamedTuple):
    job_key: int
    path: str
    applied: bool
    """False if the job was only exported there."""
    stamps: Mapping[str, Sequence[str]]
    """For the file, and its `prompt-file`: the stamp and the digest."""
    said: Mapping[str, str]
    """A digest of each key's value."""
    pruned: bool = False
    """The job was deleted because the file was gone."""


def of_job(store: Store, key: int) -> list[Source]:
    rows = store.db.execute(
        "SELECT path, applied, stamps, said, pruned FROM sources WHERE job_key = ?", (key,)
    )
    return [
        Source(key, row[0], bool(row[1]), json.loads(row[2]), json.loads(row[3]), bool(row[4]))
        for row in rows
    ]


def stamps(store: Store) -> Iterator[tuple[int, Mapping[str, Sequence[str]]]]:
    query = """SELECT job_key, stamps FROM sources CROSS JOIN jobs ON key = job_key
        WHERE applied AND state != 'deleted'"""
    return ((key, json.loads(text)) for key, text in store.db.execute(query))


def applied(store: Store) -> list[tuple[int, str]]:
    """The key and file of each job that has one."""
    return store.db.execute("SELECT job_key, path FROM sources WHERE applied").fetchall()


def put(store: Store, source: Source) -> None:
    """An applied source takes the place of the job's last."""
    row = (*source[:3], json.dumps(source.stamps), json.dumps(source.said), source.pruned)
    store.db.execute("REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)", row)


def mark_pruned(store: Store, key: int) -> None:
    store.db.execute("UPDATE sources SET pruned = 1 WHERE job_key = ? AND applied", (key,))


def forget(store: Store, key: int) -> None:
    store.db.execute("DELETE FROM sources WHERE job_key = ?", (key,))


def imported(store: Store, origin: str) -> str | None:
    row = store.db.execute("SELECT became FROM imported WHERE origin = ?", (origin,)).fetchone()
    return row[0] if row else None


def mark_imported(store: Store, origin: str, became: str = "") -> None:
    store.db.execute("REPLACE INTO imported VALUES (?, ?)", (origin, became))


def widen_cache(store: Store) -> None:
    """Runs enter each index in no order, and would push each other's pages out of the usual 2 MB."""
    store.db.execute("PRAGMA cache_size = -65536")


def run_starts(store: Store, run_ids: Sequence[str]) -> dict[str, int]:
    """When each of these runs started, for those that are in the store."""
    query = "SELECT id, started_at FROM runs WHERE id IN (SELECT value FROM json_each(?))"
    return dict(store.db.execute(query, (json.dumps(run_ids),)))


def set_last_run(store: Store, key: int, name: str) -> None:
    """Point a job at its newest finished run."""
    query = """UPDATE jobs SET last_run = (SELECT id FROM runs WHERE job_id = ?2 AND +job_key = ?1
        AND status IN ('ok', 'failed', 'skipped') ORDER BY position DESC LIMIT 1) WHERE key = ?1"""
    store.db.execute(query, (key, name))
