"""Queries on holds and on what was spent."""

from matins.model.budgets import ALL_JOBS, Spent
from matins.model.holds import Hold
from matins.store import Store


def holds(store: Store) -> dict[str, Hold]:
    """By account, with those that have run out but have not yet been followed by a success."""
    return {
        row[0]: Hold._make(row) for row in store.db.execute(f"SELECT {', '.join(Hold._fields)} FROM holds")
    }


def put_hold(store: Store, hold: Hold) -> None:
    store.db.execute(f"REPLACE INTO holds ({', '.join(Hold._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)", hold)


def remove_hold(store: Store, account: str) -> None:
    store.db.execute("DELETE FROM holds WHERE account = ?", (account,))


def add_spend(store: Store, name: str, day: str, tokens: int, cost: float | None) -> None:
    store.db.executemany(
        """INSERT INTO spend VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET tokens = tokens + excluded.tokens,
            cost = cost + excluded.cost, unpriced_tokens = unpriced_tokens + excluded.unpriced_tokens""",
        [(who, day, tokens, cost or 0, tokens if cost is None else 0) for who in (name, ALL_JOBS)],
    )


def spent(store: Store, name: str, period: str) -> Spent:
    """In a day (2027-01-04) or a month (2027-01)."""
    query = "SELECT total(tokens), total(cost) FROM spend WHERE job_id = ?1 AND day >= ?2 AND day < ?2 || '~'"
    tokens, cost = store.db.execute(query, (name, period)).fetchone()
    return Spent(int(tokens), cost)


def by_day(store: Store, name: str, first_day: str) -> list[tuple[str, int, float, int]]:
    """(Day, tokens, cost, tokens with no price)."""
    query = "SELECT day, tokens, cost, unpriced_tokens FROM spend WHERE job_id = ? AND day >= ? ORDER BY day"
    return store.db.execute(query, (name, first_day)).fetchall()


def by_job(store: Store, first_day: str) -> list[tuple[str, int, float, int]]:
    """(Job, tokens, cost, tokens with no price), the dearest first."""
    query = """SELECT job_id, sum(tokens), sum(cost), sum(unpriced_tokens) FROM spend INDEXED BY spend_day
        WHERE day >= ? AND job_id != ? GROUP BY job_id ORDER BY 3 DESC, 2 DESC"""
    return store.db.execute(query, (first_day, ALL_JOBS)).fetchall()


def by_job_and_day(store: Store, name: str | None, first_day: str) -> list[tuple[str, str, int, float, int]]:
    query = """SELECT job_id, day, tokens, cost, unpriced_tokens FROM spend INDEXED BY spend_day
        WHERE day >= ? AND job_id != ? AND job_id = coalesce(?, job_id) ORDER BY day, job_id"""
    return store.db.execute(query, (first_day, ALL_JOBS, name)).fetchall()
