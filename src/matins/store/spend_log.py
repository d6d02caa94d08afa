"""What was spent since the last backup, kept outside the store so that a restore reopens no budget."""

import json
import os
from contextlib import suppress

from matins import home
from matins.model.budgets import ALL_JOBS
from matins.store import Store


def note(store: Store, name: str, day: str) -> None:
    """Call it in the transaction that adds to a job's totals for a day."""
    query = "SELECT job_id, day, tokens, cost, unpriced_tokens FROM spend WHERE job_id IN (?, ?) AND day = ?"
    totals = store.db.execute(query, (name, ALL_JOBS, day)).fetchall()

    def append() -> None:
        # A line that is lost is made up for by the next, and must not fail the run.
        with suppress(OSError), open(os.path.join(home.make(_folder(store)), day), "a") as file:
            file.write("".join(f"\n{json.dumps(row)}" for row in totals))

    if os.path.exists(store.path):  # A queue's step has its store in memory.
        store.after_commit(append)


def replay(store: Store) -> None:
    """Raise a restored store's totals to the highest that were noted."""
    query = """INSERT INTO spend (job_id, day, tokens, cost, unpriced_tokens) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET tokens = max(tokens, excluded.tokens), cost = max(cost, excluded.cost),
        unpriced_tokens = max(unpriced_tokens, excluded.unpriced_tokens)"""
    with store.write():
        for day in _days(store):
            with open(os.path.join(_folder(store), day), "rb") as file:
                for line in file:
                    with suppress(ValueError):  # A full disk may have cut a line short.
                        store.db.execute(query, json.loads(line))


def forget_before(store: Store, first_day: str) -> None:
    for day in _days(store):
        if day < first_day:
            os.remove(os.path.join(_folder(store), day))


def _folder(store: Store) -> str:
    return os.path.join(store.home, "spent")


def _days(store: Store) -> list[str]:
    names = os.listdir(_folder(store)) if os.path.isdir(_folder(store)) else []
    return [name for name in names if name[0].isdigit()]
