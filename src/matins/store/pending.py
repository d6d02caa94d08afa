"""The few questions that an idle tick and the quick commands ask. Each is answered from an index."""

from matins.clock import NEVER
from matins.store import Store

_DUE = "state IN ('owed', 'starting') AND wait != 'place'"
_OF_FORMAT_1 = """EXISTS (SELECT 1 FROM runs WHERE status IN ('waiting', 'planned'))
    OR EXISTS (SELECT 1 FROM runs WHERE status = 'running' AND pid IS NULL AND launches > 0)
    OR EXISTS (SELECT 1 FROM facts WHERE name = 'upgraded')"""


def next_work(store: Store, after: int = -1) -> int | None:
    """When a slot or an item is next due, leaving out items that were looked at by `after`."""
    when: int | None = store.db.execute(
        f"""SELECT min(at) FROM (
            SELECT min(next_at) AS at FROM jobs INDEXED BY jobs_due
                WHERE next_at IS NOT NULL AND queue IS NULL
            UNION ALL SELECT min(not_before) FROM items INDEXED BY items_due WHERE {_DUE} AND not_before > ?1
            UNION ALL SELECT 0 WHERE ?1 < 0 AND EXISTS (SELECT 1 FROM items WHERE state = 'owed' AND wait = 'place')
            UNION ALL SELECT 0 WHERE {_OF_FORMAT_1}
        )""",
        (after,),
    ).fetchone()[0]
    return when


def owes(store: Store) -> bool:
    """Is any item owed? Most often none is, and then no reader needs their code."""
    return store.db.execute("SELECT 1 FROM items WHERE state = 'owed' LIMIT 1").fetchone() is not None


def has_to_admit(store: Store) -> bool:
    """Is any item owed or on its way to a runner?"""
    query = f"SELECT EXISTS (SELECT 1 FROM items WHERE state IN ('owed', 'starting')) OR {_OF_FORMAT_1}"
    return bool(store.db.execute(query).fetchone()[0])


def has_to_revisit(store: Store, job_key: int) -> bool:
    """Could a change to the job bear on an item, or on a streak of failures?"""
    query = """SELECT 1 FROM items WHERE job_key = ?1 AND state IN ('owed', 'aside')
        UNION ALL SELECT 1 FROM streaks WHERE job_key = ?1 LIMIT 1"""
    return store.db.execute(query, (job_key,)).fetchone() is not None


def is_busy(store: Store, job_key: int) -> bool:
    """Does the job owe an item, or work on one?"""
    query = "SELECT 1 FROM items WHERE job_key = ? AND state IN ('owed', 'aside', 'starting', 'running')"
    return store.db.execute(query, (job_key,)).fetchone() is not None


def has_format_1(store: Store) -> bool:
    """Has format 1 left work that is not yet an item?"""
    return bool(store.db.execute(f"SELECT {_OF_FORMAT_1}").fetchone()[0])


def next_message(store: Store) -> int | None:
    when: int | None = store.db.execute("SELECT min(next_at) FROM messages").fetchone()[0]
    return when


def has_looks_each_tick(store: Store) -> bool:
    return store.db.execute("SELECT 1 FROM intakes WHERE each_tick LIMIT 1").fetchone() is not None


def clock_went_back(store: Store, now: int) -> bool:
    """Was anything planned at a later reading of the clock? A little later is only another process."""
    query = """SELECT EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_planned
            WHERE next_at IS NOT NULL AND queue IS NULL AND planned_at > ?1)
        OR EXISTS (SELECT 1 FROM items WHERE state = 'owed' AND since > ?1)"""
    return bool(store.db.execute(query, (now + 2000,)).fetchone()[0])


def begun(store: Store) -> list[str]:
    """The runs that a runner has taken up."""
    query = "SELECT id FROM runs WHERE status = 'running' AND pid IS NOT NULL"
    return [row[0] for row in store.db.execute(query)]


def is_idle(store: Store) -> bool:
    return not store.db.execute(
        f"""SELECT EXISTS (SELECT 1 FROM jobs WHERE state = 'enabled' AND queue IS NULL)
            OR EXISTS (SELECT 1 FROM runs WHERE status = 'running')
            OR EXISTS (SELECT 1 FROM items WHERE {_DUE} AND not_before < {NEVER})
            OR EXISTS (SELECT 1 FROM runs WHERE status IN ('waiting', 'planned'))
            OR EXISTS (SELECT 1 FROM messages WHERE next_at IS NOT NULL)"""
    ).fetchone()[0]


def has_enabled(store: Store) -> bool:
    query = "SELECT EXISTS (SELECT 1 FROM jobs WHERE state = 'enabled' AND queue IS NULL)"
    return bool(store.db.execute(query).fetchone()[0])


def running_jobs(store: Store) -> set[int]:
    """Their keys. Those on a queue's workers too."""
    query = """SELECT job_key FROM runs WHERE status = 'running'
        UNION ALL SELECT job_key FROM runs WHERE status = 'remote running'"""
    return {row[0] for row in store.db.execute(query)}


def is_claimed(store: Store, job_key: int, slot: str) -> bool:
    query = """SELECT 1 FROM runs WHERE job_key = ?1 AND slot = ?2
        UNION ALL SELECT 1 FROM items WHERE job_key = ?1 AND kind = 'slot' AND key = ?2"""
    return store.db.execute(query, (job_key, slot)).fetchone() is not None


def owing(store: Store) -> list[str]:
    """The job's name for each item that is owed, in the order of the line."""
    return [
        row[0] for row in store.db.execute("SELECT job_id FROM items WHERE state = 'owed' ORDER BY +position")
    ]
