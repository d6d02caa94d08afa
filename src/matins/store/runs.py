"""Reading runs. One that waits has no row: it is the next attempt at an item that is owed."""

from collections.abc import Iterable, Iterator
from itertools import chain

from matins.model.run import Run
from matins.store import Store, pending, rows
lazy from matins.model.job import Job
lazy from matins.store import items

_COLUMNS = ", ".join((*rows.RUN_COLUMNS, "details", "errand"))
NOT_LOOKING = "(status IN ('ok', 'failed', 'skipped') OR json_extract(details, '$.looks') IS NULL)"
"""A look at a source is in no log while it goes."""
_NEWEST = "ORDER BY position DESC, rowid DESC"


def get(store: Store, run_id: str) -> Run | None:
    if run := _first(store, "id = ?", run_id):
        return run
    if not pending.owes(store):
        return None
    item = items.of_run(store, run_id)
    return item.as_run() if item and item.state == "owed" else None


def add_copies(store: Store, runs: Iterable[Run]) -> int:
    """Records that were made elsewhere, by a queue or another tool. Returns how many were new."""
    # To bind None takes sqlite3 (3.15) nearly twice as long as a number, so empty columns are left out.
    columns = zip((*rows.RUN_COLUMNS, "details"), zip(*map(rows.run_row, runs), strict=True), strict=False)
    filled = {name: cells for name, cells in columns if cells.count(None) < len(cells)}
    query = f"""INSERT INTO runs ({", ".join(filled)}, not_before, launches) VALUES ({"?, " * len(filled)}0, 0)
        ON CONFLICT DO NOTHING"""
    return store.db.executemany(query, zip(*filled.values(), strict=True)).rowcount if filled else 0


def next_position(store: Store, now: int) -> int:
    return max(now, (store.db.execute("SELECT max(position) FROM runs").fetchone()[0] or 0) + 1)


def claimed_between(store: Store, name: str, first: int, last: int) -> int:
    query = """SELECT count(DISTINCT slot) FROM runs WHERE job_id = ?1 AND position >= ?2
        AND due_at BETWEEN ?2 AND ?3"""
    return int(store.db.execute(query, (name, first, last)).fetchone()[0])


def running(store: Store, name: str | None = None) -> list[Run]:
    if name is None:
        return list(_select(store, "status = 'running'"))
    return list(_select(store, "status = 'running' AND job_id = ?", name, index="runs_running"))


def places_taken(store: Store) -> int:
    """By scheduled runs that have a runner."""
    query = """SELECT count(*) FROM runs INDEXED BY runs_running WHERE status = 'running' AND NOT manual
        AND json_extract(details, '$.inside') IS NULL AND json_extract(details, '$.looks') IS NULL"""
    return int(store.db.execute(query).fetchone()[0])


def running_anywhere(store: Store) -> list[Run]:
    """To show: those on a queue's workers too."""
    return running(store) + list(_select(store, "status = 'remote running'"))


def history(
    store: Store,
    name: str | None = None,
    *,
    failed: bool = False,
    since: int | None = None,
    before: int | None = None,
    limit: int | None = None,
) -> Iterator[Run]:
    """Oldest first, then those that wait. With a limit, the newest that many. `before` is a position."""
    terms: dict[str, object] = {"job_id = ?": name, "position < ?": before, "position >= ?": since}
    terms["coalesce(finished_at, started_at, created_at) >= ?"] = since
    values = [value for value in terms.values() if value is not None]
    where = " AND ".join(
        ["status = 'failed'" if failed else NOT_LOOKING]
        + [term for term, value in terms.items() if value is not None]
    )
    waiting = [] if failed or before else _waiting(store, name, since, limit)
    if limit is None:
        return chain(_select(store, where + " ORDER BY position, rowid", *values), waiting)
    newest = _select(store, f"{where} {_NEWEST} LIMIT ?", *values, limit - len(waiting))
    return chain(reversed(list(newest)), waiting)


def last_record(store: Store, name: str, *, other_than: str = "") -> Run | None:
    """The newest record that is not of a run that waits."""
    return _first(store, f"job_id = ? AND id != ? {_NEWEST}", name, other_than)


def last_ok(store: Store, job: Job, folder: str = "") -> Run | None:
    """The job's own work, so not a reply."""
    where = f"""job_key = ? AND status = 'ok' AND trigger != 'reply'
        AND coalesce(json_extract(details, '$.folder'), '') = ? {_NEWEST}"""
    return _first(store, where, job.key, folder)


def forget_transcript(store: Store, run_id: str) -> None:
    store.db.execute("UPDATE runs SET transcript = NULL, transcript_bytes = 0 WHERE id = ?", (run_id,))


def started(store: Store, name: str, *, back: int = 0) -> Run | None:
    """The newest run that did start, or the one `back` places before it."""
    where = f"""job_id = ? AND status IN ('running', 'remote running', 'ok', 'failed') AND {NOT_LOOKING}
        {_NEWEST} LIMIT 1 OFFSET ?"""
    return next(_select(store, where, name, back), None)


def last_with_session(store: Store, name: str, job_key: int, session: str | None = None) -> Run | None:
    """The job's newest finished run in which the model answered: in that session, or in any."""
    where = f"""job_id = ? AND +job_key = ? AND session_id = coalesce(?, session_id) AND status != 'running'
        AND json_extract(details, '$.answered') {_NEWEST}"""
    return _first(store, where, name, job_key, session)


def recent_tokens(store: Store, name: str, limit: int) -> list[int]:
    """The tokens of those among the job's newest runs that ended ok. Imported ones were counted otherwise."""
    query = f"""SELECT status = 'ok' AND spec_id IS NOT NULL,
        input_tokens + output_tokens + coalesce(cache_read_tokens, 0)
        + coalesce(cache_write_tokens, 0) FROM runs WHERE job_id = ? {_NEWEST} LIMIT ?"""
    return [tokens for counts, tokens in store.db.execute(query, (name, limit)) if counts and tokens]


def oldest_transcripts(store: Store, job_key: int, limit: int) -> list[Run]:
    where = "job_key = ? AND transcript IS NOT NULL ORDER BY position LIMIT ?"
    return list(_select(store, where, job_key, limit))


def newest_transcript(store: Store, job: Job, *, failed: bool) -> Run | None:
    if failed:
        return _first(store, f"status = 'failed' AND job_id = ? AND +job_key = ? {_NEWEST}", job.id, job.key)
    where = "job_key = ? AND transcript IS NOT NULL AND status != 'running' ORDER BY position DESC"
    return _first(store, where, job.key)


def uses_sessions(store: Store, job_key: int, folder: str) -> bool:
    """Does one of the job's oldest kept runs? Those that share a folder follow each other."""
    query = """SELECT 1 FROM (SELECT details FROM runs WHERE job_key = ? AND transcript IS NOT NULL
        ORDER BY position LIMIT 100) WHERE json_extract(details, '$.sessions') = ?"""
    return store.db.execute(query, (job_key, folder)).fetchone() is not None


def last_answer(store: Store, name: str, job_key: int) -> Run | None:
    return _first(store, f"job_id = ? AND +job_key = ? AND final_text != '' {_NEWEST}", name, job_key)


def _waiting(store: Store, name: str | None, since: int | None, limit: int | None) -> list[Run]:
    if not pending.owes(store):
        return []
    owed = items.listed(store, name, -1 if limit is None else limit)
    return [item.as_run() for item in owed if item.since >= (since or 0)]


def _first(store: Store, where: str, *values: object) -> Run | None:
    return next(iter(list(_select(store, where + " LIMIT 1", *values))), None)


def _select(store: Store, where: str, *values: object, index: str = "") -> Iterator[Run]:
    source = f"runs INDEXED BY {index}" if index else "runs"
    return map(rows.run_of, store.db.execute(f"SELECT {_COLUMNS} FROM {source} WHERE {where}", values))
