"""Queries on what belongs to an agent's session."""

from matins.model.job import Job
from matins.store import Store, jobs


def next_slot(store: Store, session: str) -> int | None:
    when: int | None = store.db.execute(
        "SELECT min(+next_at) FROM jobs WHERE session = ?", (session,)
    ).fetchone()[0]
    return when


def deliveries(store: Store, session: str, now: int) -> list[str]:
    """The runs that wait for the session, oldest first."""
    query = """SELECT run_id FROM jobs CROSS JOIN items ON job_key = jobs.key AND items.state = 'owed'
        WHERE session = ? AND (wait = 'session' OR not_before <= ?)
        AND coalesce(json_extract(body, '$.continuation[1]'), session) = session ORDER BY position"""
    return [row[0] for row in store.db.execute(query, (session, now))]


def last_timer(store: Store, session: str) -> Job | None:
    """In any state: a cancelled timer is a deleted job."""
    query = "SELECT max(+key) FROM jobs WHERE session = ? AND role = 'timer'"
    key = store.db.execute(query, (session,)).fetchone()[0]
    return jobs.by_key(store, key) if key else None


def made_by_jobs(store: Store, agent: str) -> set[str]:
    """The sessions that recent runs began."""
    query = """SELECT session_id FROM
        (SELECT job_key, agent, session_id FROM runs ORDER BY position DESC LIMIT 20000)
        JOIN jobs ON jobs.key = job_key WHERE agent = ? AND session_id IS NOT jobs.session"""
    return {row[0] for row in store.db.execute(query, (agent,))}
