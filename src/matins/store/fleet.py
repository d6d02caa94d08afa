"""Queries of the fleet: on the copies of a queue's jobs and runs, and on what a worker owes its queue."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from matins.model.run import OPEN, Run
from matins.store import Store, rows, runs
lazy from matins.store.migrate import in_memory

type SpendRow = Sequence[Any]
"""Day, tokens, cost, and tokens with no price."""


class Scratch(Store):
    """An empty store in memory, on which the engine's rules act without starting or stopping anything.

    All is done in one transaction that closing undoes, so the next can use the connection and its compiled queries.
    """

    def __init__(self) -> None:
        super().__init__(".")

    def after_commit(self, action: Callable[[], object]) -> None:
        pass

    def close(self) -> None:
        if self._db is not None:
            self._db.rollback()
            _spare.append(self._db)
            self._db = None

    @property
    def is_writing(self) -> bool:
        return True

    def _connect(self) -> sqlite3.Connection:
        try:
            db = _spare.pop()
        except IndexError:
            db = _empty()
        db.execute("BEGIN")
        return db


_spare: list[sqlite3.Connection] = []


def _empty() -> sqlite3.Connection:
    db = in_memory()
    db.execute("INSERT INTO settings VALUES ('notify-desktop', 'false')")
    return db


class Link(NamedTuple):
    job_key: int
    revision: int = 0
    stamp: int = 0
    sender: str | None = None
    changed_at: int | None = None
    before: str | None = None


class Copy(NamedTuple):
    """A linked job, without the weight of its options."""

    name: str
    created_at: int
    state: str
    link: Link


def link(store: Store, job_key: int) -> Link:
    row = store.db.execute("SELECT * FROM fleet_jobs WHERE job_key = ?", (job_key,)).fetchone()
    return Link._make(row or Link(job_key))


def put_link(store: Store, new: Link) -> None:
    store.db.execute("REPLACE INTO fleet_jobs VALUES (?, ?, ?, ?, ?, ?)", new)


def unlink(store: Store, job_key: int) -> None:
    for table in ("fleet_jobs", "fleet_made"):
        store.db.execute(f"DELETE FROM {table} WHERE job_key = ?", (job_key,))


def unsent(store: Store) -> list[Link]:
    return list(map(Link._make, store.db.execute("SELECT * FROM fleet_jobs WHERE sender IS NOT NULL")))


def still_sending(store: Store, sender: str, now: int) -> None:
    store.db.execute("UPDATE fleet_jobs SET changed_at = ? WHERE sender = ?", (now, sender))


def copies(store: Store, name: str | None = None) -> list[Copy]:
    """Oldest first."""
    query = "SELECT id, created_at, state, fleet_jobs.* FROM fleet_jobs JOIN jobs ON key = job_key"
    where, values = ("", ()) if name is None else (" WHERE id = ?", (name,))
    found = store.db.execute(f"{query}{where} ORDER BY created_at", values)
    return [Copy(row[0], row[1], row[2], Link._make(row[3:])) for row in found]


def enabled_by_queue(store: Store) -> dict[str, int]:
    query = "SELECT queue, count(*) FROM jobs WHERE state = 'enabled' AND queue IS NOT NULL GROUP BY queue"
    return dict(store.db.execute(query))


def remove_job(store: Store, job_key: int) -> None:
    """One that the server never took, and that so has no run."""
    unlink(store, job_key)
    store.db.execute("DELETE FROM jobs WHERE key = ?", (job_key,))


def forget(store: Store) -> None:
    """On leaving a server. Its jobs go on there, and here `restore` can hand them to another."""
    store.db.execute(
        """UPDATE jobs SET deleted_from = state, state = 'deleted', next_at = NULL
        WHERE state IN ('enabled', 'disabled') AND queue IS NOT NULL"""
    )
    store.db.execute("UPDATE fleet_jobs SET revision = 0, stamp = 0")
    store.db.execute("DELETE FROM facts WHERE name LIKE 'fleet %'")
    for status in ("remote running", "remote waiting"):
        store.db.execute(f"DELETE FROM runs WHERE status = '{status}'")


def put_open_runs(store: Store, name: str, going: Iterable[Run]) -> None:
    """In place of those that were stored for the job."""
    for status in ("remote running", "remote waiting"):
        store.db.execute(f"DELETE FROM runs WHERE status = '{status}' AND job_id = ?", (name,))
    runs.add_copies(store, (Run._make((*run[:5], rows.REMOTE + run.status, *run[6:])) for run in going))


def put_copy(store: Store, run: Run) -> None:
    """A record that a queue made, in place of the one with its id."""
    remove_copy(store, run.id)
    runs.add_copies(store, [run])


def remove_copy(store: Store, run_id: str) -> None:
    store.db.execute("DELETE FROM runs WHERE id = ?", (run_id,))


def put_made(store: Store, job_key: int, since: int) -> None:
    store.db.execute("REPLACE INTO fleet_made (job_key, since) VALUES (?, ?)", (job_key, since))


def note_result(store: Store, run: Run) -> None:
    """If this machine made its job. A run is news once, and again if it turns out to have ended ok."""
    query = """INSERT INTO fleet_results (run_id, job_key, ok)
        SELECT ?, job_key, ? FROM fleet_made WHERE job_key = ? AND since <= ?
        ON CONFLICT DO UPDATE SET ok = 1, filed = 0 WHERE excluded.ok AND NOT ok"""
    store.db.execute(query, (run.id, run.status == "ok", run.job_key, run.finished_at))


def unfiled(store: Store, name: str | None) -> list[str]:
    """The ids of the noted runs that the inbox has yet to get, in the order of their ends."""
    query = """SELECT run_id FROM fleet_results INDEXED BY fleet_results_unfiled CROSS JOIN runs ON runs.id = run_id
        WHERE NOT filed AND job_id = coalesce(?, job_id) ORDER BY finished_at, position"""
    return [row[0] for row in store.db.execute(query, (name,))]


def mark_filed(store: Store, run: Run) -> bool:
    """False if a later run of its job was filed before it."""
    store.db.execute("UPDATE fleet_results SET filed = 1 WHERE run_id = ?", (run.id,))
    query = "UPDATE fleet_made SET through = iif(?3, through, ?1) WHERE job_key = ?2 AND through <= ?1"
    return bool(store.db.execute(query, (run.finished_at, run.job_key, run.status == "skipped")).rowcount)


def finished_guests(store: Store, name: str | None, after: int, limit: int) -> list[Run]:
    """A worker's records past a position, up to the first that may yet change."""
    query = f"""SELECT id FROM runs WHERE {"job_id = ?1" if name else "?1 IS NULL"} AND position > ?2
        AND json_extract(details, '$.queue') IS NULL ORDER BY position LIMIT ?3"""
    found = []
    for (run_id,) in store.db.execute(query, (name, after, limit)).fetchall():
        if run := runs.get(store, run_id):
            if run.status in OPEN:
                break
            found.append(run)
    return found


def raise_spend(store: Store, name: str, totals: Iterable[SpendRow]) -> None:
    """To totals that were counted elsewhere, and include what was counted here."""
    store.db.executemany(
        """INSERT INTO spend VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET tokens = max(tokens, excluded.tokens),
            cost = max(cost, excluded.cost), unpriced_tokens = max(unpriced_tokens, excluded.unpriced_tokens)""",
        [(name, *row) for row in totals],
    )


def owed(store: Store) -> dict[str, str]:
    """Run ids by ticket."""
    return dict(store.db.execute("SELECT ticket, run_id FROM fleet_owed"))


def owe(store: Store, ticket: str, run_id: str) -> None:
    store.db.execute("INSERT INTO fleet_owed VALUES (?, ?)", (ticket, run_id))


def settle(store: Store, ticket: str) -> None:
    store.db.execute("DELETE FROM fleet_owed WHERE ticket = ?", (ticket,))
