"""Queries on holds, on quota readings and on what was spent."""

from matins.clock import HOUR
from matins.store import Store
lazy from matins.model.budgets import ALL_JOBS, Spent
lazy from matins.model.holds import Hold
lazy from matins.model.quota import Reading
lazy from matins.store import spend_log


def holds(store: Store) -> dict[str, Hold]:
    """By name, with those that have run out but have not yet been followed by a success."""
    return {
        row[0]: Hold._make(row) for row in store.db.execute(f"SELECT {', '.join(Hold._fields)} FROM holds")
    }


def put_hold(store: Store, hold: Hold) -> None:
    store.db.execute(f"REPLACE INTO holds ({', '.join(Hold._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)", hold)


def remove_hold(store: Store, account: str) -> None:
    store.db.execute("DELETE FROM holds WHERE account = ?", (account,))
    store.db.execute("DELETE FROM hold_turns WHERE hold = ?", (account,))


def turns(store: Store, hold: str) -> list[str]:
    """The jobs that have run into a hold, the most recent last."""
    query = "SELECT job_id FROM hold_turns WHERE hold = ? ORDER BY rowid"
    return [row[0] for row in store.db.execute(query, (hold,))]


def add_turn(store: Store, hold: str, job_id: str) -> None:
    store.db.execute("REPLACE INTO hold_turns VALUES (?, ?)", (hold, job_id))


def is_anothers_turn(store: Store, hold: str, job_id: str) -> bool:
    """Does a job wait on the hold that has tried it less recently than this one, or never?"""
    query = """SELECT 1 FROM hold_turns own JOIN items ON state = 'owed' AND wait = 'hold' AND held_by = own.hold
        LEFT JOIN hold_turns other ON other.hold = own.hold AND other.job_id = items.job_id
        WHERE own.hold = ? AND own.job_id = ? AND coalesce(other.rowid, 0) < own.rowid LIMIT 1"""
    return store.db.execute(query, (hold, job_id)).fetchone() is not None


def readings(store: Store, now: int) -> list[Reading]:
    """Of the windows that have not reset since."""
    query = (
        f"SELECT {', '.join(Reading._fields)} FROM readings WHERE resets_at > ? ORDER BY account, model, 3"
    )
    return list(map(Reading._make, store.db.execute(query, (now,))))


def put_reading(store: Store, reading: Reading, now: int) -> None:
    """Unless a newer one is there. One from after `now` was taken by a clock that has since gone back."""
    store.db.execute(
        f"""INSERT INTO readings ({", ".join(Reading._fields)}) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET used = excluded.used, resets_at = excluded.resets_at, at = excluded.at
        WHERE at <= excluded.at OR at > ?""",
        (*reading, now + HOUR),
    )


def remove_full_readings(store: Store, hold: str) -> None:
    query = "DELETE FROM readings WHERE used >= 1 AND account || iif(model = '', '', '/' || model) = ?"
    store.db.execute(query, (hold,))


def remove_readings(store: Store, account: str, model: str, *, before: int) -> None:
    query = "DELETE FROM readings WHERE account = ? AND model = ? AND at < ?"
    store.db.execute(query, (account, model, before))


def add_spend(store: Store, name: str, day: str, tokens: int, cost: float | None) -> None:
    store.db.executemany(
        """INSERT INTO spend VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET tokens = tokens + excluded.tokens,
            cost = cost + excluded.cost, unpriced_tokens = unpriced_tokens + excluded.unpriced_tokens""",
        [(who, day, tokens, cost or 0, tokens if cost is None else 0) for who in (name, ALL_JOBS)],
    )
    spend_log.note(store, name, day)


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
