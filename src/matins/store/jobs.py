"""Queries on jobs."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
lazy import zlib

from matins.model.job import Job, Spec
from matins.store import Store

_PLAIN = Job._fields[:-2]
_SELECT = f"""SELECT {", ".join(f"jobs.{name}" for name in _PLAIN)}, context, secrets, body
    FROM jobs CROSS JOIN specs ON specs.id = spec_id"""
_LOCAL = "next_at IS NOT NULL AND queue IS NULL"


def by_key(store: Store, key: int) -> Job:
    return next(_select(store, "key = ?", key))


def by_name(store: Store, name: str) -> Job | None:
    """The job that holds a name or, if none does, the last that did."""
    order = "state IN ('enabled', 'disabled') DESC, updated_at DESC, key DESC"
    return next(_select(store, f"jobs.id = ? AND state != 'guest' ORDER BY {order} LIMIT 1", name), None)


def guest(store: Store, name: str) -> Job | None:
    return next(_select(store, "jobs.id = ? AND state = 'guest' LIMIT 1", name), None)


def listed(store: Store, *, done: bool = False, offset: int = 0, limit: int = -1) -> Iterator[Job]:
    # The order is an index's, so that a page costs the same however many jobs there are.
    source, order = ("jobs_id", "jobs.id, key") if done else ("jobs_name", "jobs.id")
    query = _SELECT.replace("FROM jobs", f"FROM jobs INDEXED BY {source}")
    query += f" WHERE state IN ({_states(done)}) ORDER BY {order} LIMIT ? OFFSET ?"
    return map(_job, store.db.execute(query, (limit, offset)))


def total(store: Store, *, done: bool = False) -> int:
    return int(store.db.execute(f"SELECT count(*) FROM jobs WHERE state IN ({_states(done)})").fetchone()[0])


def paused_here(store: Store) -> list[Job]:
    return list(_select(store, "paused_until IS NOT NULL AND +queue IS NULL AND +state != 'deleted'"))


def names(store: Store, *, done: bool = False) -> list[str]:
    query = f"SELECT DISTINCT id FROM jobs WHERE state IN ({_states(done)}) ORDER BY id"
    return [row[0] for row in store.db.execute(query)]


def due(store: Store, now: int, limit: int) -> list[int]:
    """Keys, so that a job which cannot be read stops no other."""
    query = f"SELECT key FROM jobs INDEXED BY jobs_due WHERE {_LOCAL} AND next_at <= ? ORDER BY next_at, key LIMIT ?"
    return [row[0] for row in store.db.execute(query, (now, limit))]


def name_of(store: Store, key: int) -> str:
    return str(store.db.execute("SELECT id FROM jobs WHERE key = ?", (key,)).fetchone()[0])


def soonest(store: Store, limit: int) -> list[Job]:
    where = f"key IN (SELECT key FROM jobs INDEXED BY jobs_due WHERE {_LOCAL} ORDER BY next_at LIMIT ?)"
    return list(_select(store, where + " ORDER BY next_at, key", limit))


def planned_after(store: Store, instant: int) -> list[Job]:
    return list(_select(store, f"{_LOCAL} AND planned_at > ?", instant))


def following(store: Store, name: str) -> list[Job]:
    return list(_select(store, "after_job = ? AND +state = 'enabled'", name))


def of_session(store: Store, session: str) -> list[Job]:
    return list(_select(store, "session = ? AND +state != 'deleted' ORDER BY key", session))


def alike(store: Store, name: str, spec: Spec) -> list[Job]:
    """Jobs in any state with this name, or with this prompt and folder."""
    found = _select(store, "jobs.id = ? OR content = ?", name, _content(spec))
    return [job for job in found if job.id == name or _essence(job.spec) == _essence(spec)]


def note_former(store: Store, old: Job, spec: Spec) -> None:
    if _content(old.spec) != _content(spec):
        store.db.execute("REPLACE INTO former_contents VALUES (?, ?)", (_content(old.spec), old.key))


def formerly(store: Store, spec: Spec) -> list[Job]:
    """Jobs that were noted as having had this prompt and folder."""
    return list(
        _select(store, "key IN (SELECT job_key FROM former_contents WHERE content = ?)", _content(spec))
    )


def with_transcripts(store: Store) -> list[int]:
    return [row[0] for row in store.db.execute("SELECT key FROM jobs WHERE transcript_bytes > 0")]


def count(store: Store) -> dict[str, int]:
    """How many jobs are enabled, and how many disabled."""
    query = "SELECT state, count(*) FROM jobs WHERE state IN ('enabled', 'disabled') GROUP BY state"
    return {"enabled": 0, "disabled": 0} | dict(store.db.execute(query))


def ever_made(store: Store) -> int:
    return store.db.execute("SELECT max(key) FROM jobs").fetchone()[0] or 0


def made_by_agents(store: Store) -> int:
    query = """SELECT count(*) FROM jobs INDEXED BY jobs_kept_by_agents
        WHERE state IN ('enabled', 'disabled') AND created_by != 'person'"""
    return int(store.db.execute(query).fetchone()[0])


def spec(store: Store, spec_id: int) -> Spec:
    """The options in force at some run, without secret values."""
    return _spec(store.db.execute("SELECT body FROM specs WHERE id = ?", (spec_id,)).fetchone()[0], None)


def save(store: Store, job: Job, old: Job | None = None) -> Job:
    """Store a new job, or one that was read as `old` in this transaction."""
    if old is None or job.spec != old.spec:
        body = {key: value for key, value in job.spec._asdict().items() if value != getattr(_BLANK, key)}
        body.pop("notify", None)
        if job.spec.env:
            body["env"] = dict.fromkeys(job.spec.env, "")
        added = store.db.execute("INSERT INTO specs (body) VALUES (?)", (json.dumps(body),))
        job = job._replace(spec_id=added.lastrowid or 0)
    secrets = {key: value for key in ("env", "notify") if (value := getattr(job.spec, key))}
    row = dict(zip(_PLAIN[1:], job[1:], strict=False)) | {
        "context": json.dumps(job.context),
        "secrets": json.dumps(secrets) if secrets else None,
        "content": _content(job.spec),
        "after_job": job.plan().schedule.after_job,
        "session": job.spec.session,
        "queue": job.spec.on,
    }
    if old is not None:
        update(store, job.key, **row)
        return job
    query = f"INSERT INTO jobs ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return job._replace(key=store.db.execute(query, list(row.values())).lastrowid or 0)


def update(store: Store, key: int, **columns: object) -> None:
    assignments = ", ".join(f"{name} = ?" for name in columns)
    store.db.execute(f"UPDATE jobs SET {assignments} WHERE key = ?", (*columns.values(), key))


def add_transcript_bytes(store: Store, key: int, size: int) -> None:
    store.db.execute("UPDATE jobs SET transcript_bytes = transcript_bytes + ? WHERE key = ?", (size, key))


_BLANK = Spec()


def _states(done: bool) -> str:
    return "'enabled', 'disabled', 'done'" if done else "'enabled', 'disabled'"


def _essence(spec: Spec) -> str:
    return spec.cwd + "\0" + " ".join(spec.prompt.lower().split())


def _content(spec: Spec) -> int:
    return zlib.crc32(_essence(spec).encode())


def _select(store: Store, where: str, *values: object) -> Iterator[Job]:
    return map(_job, store.db.execute(f"{_SELECT} WHERE {where}", values))


def _job(row: Sequence[Any]) -> Job:
    return Job._make((*row[:-3], json.loads(row[-3]), _spec(row[-1], row[-2])))


def _spec(body: str, secrets: str | None) -> Spec:
    fields = json.loads(body)
    if secrets:
        fields |= json.loads(secrets)
    fields |= {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
    return Spec(**fields)


def run_outcome(store: Store, run_id: str) -> tuple[str, str | None, int | None] | None:
    """A run's status, reason and end, for a list of many jobs."""
    query = "SELECT status, reason, finished_at FROM runs WHERE id = ?"
    row: tuple[str, str | None, int | None] | None = store.db.execute(query, (run_id,)).fetchone()
    return row
