"""Queries on what jobs have taken in, and on the keys that they have seen."""

import json
from collections.abc import Iterable, Sequence

from matins.model.intake import Intake
from matins.store import Store


def get(store: Store, job_key: int) -> Intake:
    row = store.db.execute("SELECT body FROM intakes WHERE job_key = ?", (job_key,)).fetchone()
    return Intake(**json.loads(row[0])) if row else Intake()


def put(store: Store, job_key: int, intake: Intake, *, each_tick: bool | None = None) -> None:
    query = """INSERT INTO intakes VALUES (?1, coalesce(?2, 0), ?3)
        ON CONFLICT DO UPDATE SET each_tick = coalesce(?2, each_tick), body = ?3"""
    store.db.execute(query, (job_key, each_tick, json.dumps(intake._asdict())))


def of_each_tick(store: Store) -> list[int]:
    return [row[0] for row in store.db.execute("SELECT job_key FROM intakes WHERE each_tick")]


def unseen(store: Store, job_key: int, digests: Sequence[int]) -> set[int]:
    query = "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM seen WHERE job_key = ? AND digest = value)"
    return {row[0] for row in store.db.execute(query, (json.dumps(digests), job_key))}


def remember(store: Store, job_key: int, digests: Iterable[int]) -> None:
    store.db.executemany("INSERT INTO seen VALUES (?, ?)", ((job_key, each) for each in digests))


def seen(store: Store, job_key: int) -> list[int]:
    return [row[0] for row in store.db.execute("SELECT digest FROM seen WHERE job_key = ?", (job_key,))]
