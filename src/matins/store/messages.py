"""Queries on unsent messages, incidents and the inbox."""

from collections.abc import Iterable, Sequence
from typing import Any
lazy import json

from matins.model.message import Entry, Incident, Message, Notice
from matins.store import Store

_MESSAGE = f"SELECT {', '.join((*Message._fields[:-1], *Notice._fields))} FROM messages"
_INCIDENT = f"SELECT {', '.join(Incident._fields)} FROM incidents"
_ENTRY = f"SELECT {', '.join(Entry._fields)} FROM inbox"
_IN_REVIEW = "state = 'disabled' AND review IS NOT NULL"
UNREAD = f"""read_at IS NULL
    AND (kind != 'review' OR EXISTS (SELECT 1 FROM jobs WHERE key = job_key AND {_IN_REVIEW}))"""


def queue(store: Store, address: str, job_key: int, notice: Notice, now: int) -> None:
    store.db.execute(
        f"""INSERT INTO messages (address, job_key, {", ".join(Notice._fields)}, created_at, next_at)
            VALUES (?, ?, {"?, " * len(notice)}?, ?)""",
        (address, job_key, *notice, now, now),
    )


def addresses_due(store: Store, now: int) -> list[str]:
    query = "SELECT DISTINCT address FROM messages INDEXED BY messages_due WHERE next_at <= ?"
    return [row[0] for row in store.db.execute(query, (now,))]


def taken_at(store: Store, address: str) -> int | None:
    query = "SELECT max(taken_at) FROM messages WHERE address = ? AND taken_at IS NOT NULL"
    when: int | None = store.db.execute(query, (address,)).fetchone()[0]
    return when


def oldest(store: Store, address: str, *, after: int = 0, untried: bool = False) -> Message | None:
    query = f"{_MESSAGE} WHERE address = ? AND id > ? AND (NOT ? OR error IS NULL) ORDER BY id LIMIT 1"
    row = store.db.execute(query, (address, after, untried)).fetchone()
    return _message(row) if row else None


def take(store: Store, message: Message, now: int) -> None:
    store.db.execute("UPDATE messages SET taken_at = ? WHERE id = ?", (now, message.id))


def put_back(store: Store, message: Message, error: str) -> None:
    store.db.execute("UPDATE messages SET taken_at = NULL, error = ? WHERE id = ?", (error, message.id))


def put_off(store: Store, address: str, until: int) -> None:
    """Those of an address's messages that are due sooner."""
    store.db.execute("UPDATE messages SET next_at = ?2 WHERE address = ?1 AND next_at < ?2", (address, until))


def plan(store: Store, address: str, when: int) -> None:
    store.db.execute("UPDATE messages SET next_at = ? WHERE address = ?", (when, address))


def remove(store: Store, message: Message) -> None:
    store.db.execute("DELETE FROM messages WHERE id = ?", (message.id,))


def remove_tried(store: Store, address: str, made_by: int) -> int:
    query = "DELETE FROM messages WHERE address = ? AND created_at <= ? AND error IS NOT NULL"
    return store.db.execute(query, (address, made_by)).rowcount


def backlog(store: Store) -> list[tuple[int, Message]]:
    """For each address, how many messages wait, and the oldest."""
    query = "SELECT address, count(*) FROM messages GROUP BY address"
    counts = store.db.execute(query).fetchall()
    return [(count, first) for address, count in counts if (first := oldest(store, address))]


def incidents(store: Store, subject: str) -> list[Incident]:
    return list(map(_incident, store.db.execute(f"{_INCIDENT} WHERE subject = ? ORDER BY since", (subject,))))


def failing(store: Store) -> list[Entry]:
    """The newest unmended failure of each job and folder that has more work to come, the oldest first."""
    newest = """SELECT max(inbox.id) FROM inbox INDEXED BY inbox_failing CROSS JOIN jobs ON jobs.key = job_key
        WHERE attention AND kind = 'failure' AND topic NOT GLOB 'incidental *' AND state = 'enabled'
        AND (next_at IS NOT NULL OR after_job IS NOT NULL OR EXISTS (
            SELECT 1 FROM items WHERE items.job_key = jobs.key AND items.state IN ('owed', 'starting', 'running')
        )) GROUP BY job_key, folder"""
    return _entries(store, f"?1 IS NULL AND id IN ({newest}) ORDER BY id", None, -1)


def mend(store: Store, name: str, job_key: int, folder: str) -> None:
    """A job's failures in a folder need no more attention."""
    query = """UPDATE inbox SET attention = 0 WHERE job_id = ? AND +job_key = ? AND folder = ? AND attention
        AND kind IN ('failure', 'missed')"""
    store.db.execute(query, (name, job_key, folder))


def mend_topic(store: Store, topic: str) -> None:
    store.db.execute("UPDATE inbox SET attention = 0 WHERE topic = ? AND attention", (topic,))


def put_incident(store: Store, incident: Incident) -> None:
    query = f"REPLACE INTO incidents ({', '.join(Incident._fields)}) VALUES (?, ?, ?, ?, ?, ?)"
    store.db.execute(query, (*incident[:-1], json.dumps(incident.told)))


def end_incidents(store: Store, subject: str) -> None:
    store.db.execute("DELETE FROM incidents WHERE subject = ?", (subject,))


def forget_budgets(store: Store, before: int) -> None:
    store.db.execute("DELETE FROM incidents WHERE subject GLOB 'budget *' AND since < ?", (before,))


def swap_answer(store: Store, job_key: int, digest: str) -> str | None:
    """Returns the digest that it replaces."""
    row = store.db.execute("SELECT digest FROM last_answers WHERE job_key = ?", (job_key,)).fetchone()
    store.db.execute("REPLACE INTO last_answers VALUES (?, ?)", (job_key, digest))
    return row[0] if row else None


def in_review(store: Store) -> list[tuple[str, str]]:
    """(Job, why)."""
    return store.db.execute(f"SELECT id, review FROM jobs WHERE {_IN_REVIEW}").fetchall()


def add_entry(store: Store, entry: Entry) -> None:
    query = f"INSERT INTO inbox ({', '.join(Entry._fields[1:])}) VALUES ({', '.join('?' * len(entry[1:]))})"
    store.db.execute(query, entry[1:])


def of_topic(store: Store, topic: str) -> list[tuple[int, int, bool]]:
    """(Id, repeats, whether unread), newest first."""
    query = "SELECT id, repeats, read_at IS NULL FROM inbox WHERE topic = ? ORDER BY id DESC"
    return store.db.execute(query, (topic,)).fetchall()


def add_repeats(store: Store, entry_id: int, more: int) -> None:
    store.db.execute("UPDATE inbox SET repeats = repeats + ? WHERE id = ?", (more, entry_id))


def remove_entries(store: Store, ids: Iterable[int]) -> None:
    store.db.executemany("DELETE FROM inbox WHERE id = ?", [(each,) for each in ids])


def forget_read(store: Store, before: int) -> None:
    store.db.execute(
        "DELETE FROM inbox WHERE read_at < ? AND NOT (attention AND kind = 'failure')", (before,)
    )


def unread(store: Store, name: str | None, limit: int) -> list[Entry]:
    return _entries(store, f"{UNREAD} AND {_of_job(name)} ORDER BY attention DESC, id DESC", name, limit)


def unread_trouble(store: Store) -> list[Entry]:
    return _entries(store, f"{UNREAD} AND attention = 1 AND ?1 IS NULL ORDER BY id DESC", None, -1)


def already_read(store: Store, name: str | None, limit: int) -> list[Entry]:
    return _entries(
        store, f"read_at IS NOT NULL AND {_of_job(name)} ORDER BY read_at DESC, id DESC", name, limit
    )


def count_unread(store: Store, name: str | None) -> tuple[int, int]:
    """(All, those that need attention)."""
    query = f"SELECT count(*), total(attention) FROM inbox WHERE {UNREAD} AND {_of_job(name)}"
    every, attention = store.db.execute(query, (name,)).fetchone()
    return every, int(attention)


def mark(store: Store, ids: Iterable[int], read_at: int | None) -> None:
    store.db.executemany("UPDATE inbox SET read_at = ? WHERE id = ?", [(read_at, each) for each in ids])


def mark_all(store: Store, name: str | None, now: int) -> None:
    store.db.execute(f"UPDATE inbox SET read_at = ?2 WHERE read_at IS NULL AND {_of_job(name)}", (name, now))


def unread_of_run(store: Store, run_id: str) -> list[int]:
    """Without those that also stand for other runs."""
    query = "SELECT id FROM inbox WHERE run_id = ? AND +read_at IS NULL AND repeats = 1"
    return [row[0] for row in store.db.execute(query, (run_id,))]


def _of_job(name: str | None) -> str:
    return "?1 IS NULL" if name is None else "job_id = ?1"


def _entries(store: Store, where: str, name: str | None, limit: int) -> list[Entry]:
    rows = store.db.execute(f"{_ENTRY} WHERE {where} LIMIT ?2", (name, limit))
    return [entry._replace(attention=bool(entry.attention)) for entry in map(Entry._make, rows)]


def _message(row: Sequence[Any]) -> Message:
    own = len(Message._fields) - 1
    return Message._make((*row[:own], Notice._make(row[own:])))


def _incident(row: Sequence[Any]) -> Incident:
    return Incident._make((*row[:-1], json.loads(row[-1])))
