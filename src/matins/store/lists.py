"""Queries for long lists on a screen. They give keys, so that only the rows in sight are read whole."""

from typing import Literal

from matins.model.message import Entry
from matins.model.run import Run
from matins.store import Store, messages
from matins.store.rows import REMOTE
from matins.store.runs import NOT_LOOKING

type Order = Literal["name", "next time", "failures first"]

_ORDERS: dict[Order, str] = {
    "name": "",
    "next time": "next_at IS NULL, next_at,",
    "failures first": "(SELECT status FROM runs WHERE runs.id = last_run) IS NOT 'failed', review IS NULL,",
}
_OF_JOB = "jobs.id || ' ' || state || ' ' || (SELECT group_concat(value, ' ') FROM json_each(body))"
_OF_RUN = "printf('%s %s %s: %s %s %s %s', id, job_id, status, reason, trigger, error, final_text)"


def job_keys(store: Store, order: Order, words: str = "", *, gone: bool = False) -> list[int]:
    """With `gone`, also the jobs that are done or deleted."""
    states = "state != 'guest'" if gone else "state IN ('enabled', 'disabled')"
    source = "jobs CROSS JOIN specs ON specs.id = spec_id" if words.split() else "jobs"
    holding, patterns = _holding(_OF_JOB, words)
    query = f"SELECT key FROM {source} WHERE {states} {holding} ORDER BY {_ORDERS[order]} jobs.id, key"
    return [row[0] for row in store.db.execute(query, patterns)]


def job_names(store: Store) -> list[tuple[int, str]]:
    return store.db.execute("SELECT key, id FROM jobs WHERE state IN ('enabled', 'disabled')").fetchall()


def longest_name(store: Store) -> int:
    return store.db.execute("SELECT max(length(id)) FROM jobs").fetchone()[0] or 0


def due_by(store: Store, instant: int, words: str = "") -> list[int]:
    """The enabled jobs with a slot by then, soonest first."""
    holding, patterns = _holding("id", words)
    query = f"""SELECT key FROM jobs WHERE state = 'enabled' AND next_at <= ? {holding}
        ORDER BY next_at, id"""
    return [row[0] for row in store.db.execute(query, (instant, *patterns))]


def run_ids(
    store: Store, name: str | None, limit: int, words: str = "", *, failed: bool = False
) -> list[str]:
    """Newest first."""
    holding, patterns = _holding(_OF_RUN, words)
    query = f"""SELECT id FROM runs WHERE {"status = 'failed'" if failed else NOT_LOOKING}
        AND {"job_id = ?" if name else "? IS NULL"} {holding} ORDER BY position DESC, rowid DESC LIMIT ?"""
    return [row[0] for row in store.db.execute(query, (name, *patterns, limit))]


def recent(store: Store, name: str, key: int, limit: int) -> list[tuple[str, int | None]]:
    """The status and tokens of a job's newest runs, oldest first."""
    query = f"""SELECT replace(status, '{REMOTE}', ''), input_tokens + coalesce(output_tokens, 0)
        + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0)
        FROM runs WHERE job_id = ? AND +job_key = ? AND {NOT_LOOKING}
        ORDER BY position DESC, rowid DESC LIMIT ?"""
    return store.db.execute(query, (name, key, limit)).fetchall()[::-1]


def owed_by_job(store: Store) -> dict[int, int]:
    query = "SELECT job_key, count(*) FROM items WHERE state IN ('owed', 'aside') GROUP BY job_key"
    return dict(store.db.execute(query).fetchall())


def owed_ids(store: Store, words: str = "") -> list[str]:
    """Of the items that wait or were set aside, in the order of the line."""
    holding, patterns = _holding("printf('%s %s %s %s', job_id, key, wait, folder)", words)
    query = f"SELECT id FROM items WHERE state IN ('owed', 'aside') {holding} ORDER BY +position"
    return [row[0] for row in store.db.execute(query, patterns)]


def turns_of_session(store: Store, run: Run, limit: int, *, later: bool = False) -> list[str]:
    """The ids of the job's runs in the same session, before this one or after it, nearest first.

    Only the job's next thousand records are looked at, so a long history costs nothing.
    """
    side, order = (">", "ASC") if later else ("<", "DESC")
    query = f"""SELECT id FROM (SELECT id, job_key, session_id, position FROM runs WHERE job_id = ?
        AND position {side} ? ORDER BY position {order} LIMIT 1000)
        WHERE job_key = ? AND session_id = ? ORDER BY position {order} LIMIT ?"""
    values = (run.job_id, run.position, run.job_key, run.session_id, limit)
    return [row[0] for row in store.db.execute(query, values)]


def inbox_ids(store: Store, words: str = "", *, read: bool = False) -> list[int]:
    """In the order of `notify.inbox.entries`."""
    holding, patterns = _holding("title || ' ' || text", words)
    parts = [f"{messages.UNREAD} {holding} ORDER BY attention DESC"]
    if read:
        parts.append(f"read_at IS NOT NULL {holding} ORDER BY read_at DESC")
    return [
        row[0]
        for part in parts
        for row in store.db.execute(f"SELECT id FROM inbox WHERE {part}, id DESC", patterns)
    ]


def inbox_entry(store: Store, entry_id: int) -> Entry | None:
    row = store.db.execute(
        f"SELECT {', '.join(Entry._fields)} FROM inbox WHERE id = ?", (entry_id,)
    ).fetchone()
    return Entry._make(row) if row else None


def _holding(text: str, words: str) -> tuple[str, list[str]]:
    """Terms that want every word in the text, and their values."""
    patterns = [
        "%" + word.replace("!", "!!").replace("%", "!%").replace("_", "!_") + "%"
        for word in words[:500].split()
    ]
    return f"AND {text} LIKE ? ESCAPE '!' " * len(patterns), patterns
